"""Times importing and exporting the findings of 1,000 runs, and asking for probes."""

import io
import random
import time
from functools import partial

import pytest
from django.core.management import call_command

from benchmark.artifacts import store
from benchmark.artifacts.models import Revision
from benchmark.probes import actions
from benchmark.probes.models import Finding
from benchmark.studies.models import Run
from tests.performance.importing import write_tables
from tests.support.probes import make_probe

pytestmark = [pytest.mark.benchmark, pytest.mark.django_db(transaction=True)]

RUNS = 1_000
REVISIONS = 5_000
TARGET_SECONDS = 5  # For each step.


def test_findings_come_and_go_in_time(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path, RUNS, "long")
    draw = random.Random(1)
    rows = (
        f"run-{run},{key},{'failed' if draw.random() < 0.03 else 'passed'},Step {run * key} ended."
        for run in range(RUNS)
        for key in range(1, 15)
    )
    (tmp_path / "found.csv").write_text("\n".join(["run,criterion,finding,why", *rows]))

    def seconds(words):
        start, processor = time.perf_counter(), time.process_time()
        call_command(*words.split(), stdout=io.StringIO(), stderr=io.StringIO())
        return time.perf_counter() - start, time.process_time() - processor

    seconds("import runs.csv --study retro --rubric retro-board --grades marks.csv")
    steps = {
        "import a table": "import found.csv --study retro",
        "import it again": "import found.csv --study retro",
        "export the table": "export retro --table findings -o findings.csv",
        "export it blinded": "export retro --table findings --blinded -o blinded.csv",
        "export a bundle": "export retro --bundle -o retro.zip",
        "import the bundle": "import retro.zip --study copy",
    }
    times = {name: seconds(words) for name, words in steps.items()}
    with capsys.disabled():
        print(f"\n{RUNS * 14:,} findings of {RUNS:,} graded runs (target {TARGET_SECONDS} s each):")
        for name, (taken, processor) in times.items():
            print(f"  {name}: {taken:.1f} s, {processor:.1f} s of processor time")
    assert Finding.objects.count() == 2 * RUNS * 14
    assert max(taken for taken, _ in times.values()) < TARGET_SECONDS


def test_a_probe_is_asked_for_thousands_of_revisions_at_once(study, capsys):
    task, artifact = study.tasks.get(), store.save_contents({"index.html": b"A board"})
    runs = Run.objects.bulk_create(
        Run(study=study, task=task, name=f"run-{number}") for number in range(REVISIONS)
    )
    revisions = Revision.objects.bulk_create(Revision(run=run, artifact=artifact) for run in runs)
    probe, taken = make_probe(task), []
    for action in (partial(actions.ask_for, probe, revisions), partial(actions.stop, probe)):
        start = time.process_time()
        assert action() == REVISIONS
        taken.append(time.process_time() - start)
    with capsys.disabled():
        print(f"\n{REVISIONS:,} revisions: {taken[0]:.1f} s to ask, {taken[1]:.1f} s to stop")
    assert max(taken) < 2
