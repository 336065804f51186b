"""Costs that an earlier version worked out from transcripts are worked out again."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from benchmark.artifacts import blobs, store
from benchmark.jobs.models import Job
from benchmark.studies.models import Run, Usage
from benchmark.transcripts import index
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.bundles.writing import write_bundle
from tests.promises.kept import EVERY_VERSION
from tests.support import more_agents as logs
from tests.support.factories import make_run
from tests.support.transcripts import SONNET, SONNET_TURN, claude_session, stored


def upgrade():
    editor = SimpleNamespace(connection=connection)
    import_module("benchmark.migrations.0012_lower_bounds").queue_recounts(apps, editor)
    import_module("benchmark.migrations.0015_logs_left_in_artifacts").queue_reading(apps, editor)


def counted_wrongly(study, name, data, **fields):
    run = make_run(study, name)
    run.transcripts.create(**vars(stored(data)))
    return run.usages.create(scope="delivery", cost=9, **{"from_transcripts": True} | fields)


def test_the_first_export_after_an_upgrade_has_the_right_costs(study, capsys):
    damaged = counted_wrongly(study, "damaged", claude_session(3, result="lost"))
    blobs.path_of(damaged.run.transcripts.get().blob).unlink()
    given = counted_wrongly(study, "given", claude_session(1), from_transcripts=False)
    wrong = counted_wrongly(study, "wrong", claude_session(2, result="upgraded"))
    blob = wrong.run.transcripts.get().blob
    old_index = index.path_of(blob).with_name(f"{blob}.3.sqlite3")
    old_index.parent.mkdir(exist_ok=True)
    old_index.touch()
    upgrade()
    call_command("export", study.slug, "--table", "runs")
    assert f",{2 * SONNET_TURN}," in capsys.readouterr().out
    costs = [usage.run.usages.get().cost for usage in (damaged, given, wrong)]
    assert costs == [9, 9, pytest.approx(2 * SONNET_TURN)]
    assert not Job.objects.filter(name="studies.mend-costs").exists()
    assert not old_index.exists()


def test_a_command_that_gives_no_figures_leaves_the_work_to_others(study, capsys):
    counted_wrongly(study, "wrong", claude_session(2))
    upgrade()
    call_command("invite", study.slug, "grader-a", "--role", "grader")
    assert "upgrade" not in capsys.readouterr().err
    assert Usage.objects.get().cost == 9


def test_a_fault_in_that_work_is_told_once_and_stops_no_command(study, capsys, monkeypatch):
    counted_wrongly(study, "wrong", claude_session(2))
    upgrade()
    monkeypatch.setattr("benchmark.jobs.queue.TRIES", 1)
    monkeypatch.setattr("grading.scoring.costs.mend", lambda runs: 1 / 0)
    for times in (1, 0):
        call_command("export", study.slug, "--table", "runs")
        out, err = capsys.readouterr()
        assert ("wrong," in out, err.count("because of a fault: ZeroDivision")) == (True, times)


def test_levels_are_checked_though_a_person_gave_the_cost(study):
    run = make_run(study, "given", {"model": "Opus 4.7"})
    run.transcripts.create(**vars(stored(claude_session(1))))
    run.usages.create(scope="delivery", cost=9)
    upgrade()
    call_command("report", study.slug)
    assert (run.contradictions.get().ran, run.usages.get().cost) == (SONNET, 9)


@pytest.mark.parametrize("way", ["migration", "bundle"])
def test_a_log_that_was_left_in_an_artifact_is_read_and_nothing_is_lost(
    study, way, tmp_path, monkeypatch
):
    files = {"index.html": "<h1>Board</h1>", "out.jsonl": logs.opencode_stream(1).decode()}
    run = make_run(study, "a", files=files)
    if way == "migration":
        upgrade()
        call_command("report", study.slug)
    else:
        with monkeypatch.context() as first, (path := tmp_path / "old.zip").open("wb") as file:
            first.setattr("grading.exchange.bundles.parts.VERSION", 1)
            write_bundle(study, file)
        monkeypatch.setattr("grading.exchange.bundles.parts.UPGRADES", {})
        import_bundle(path, "old")
        run = Run.objects.get(study__slug="old")
    assert (run.transcripts.get().name, run.usages.get().cost) == ("out.jsonl", logs.TURN)
    assert [each.path for each in store.entries(run.revisions.get().artifact)] == [*files]


def test_a_bundle_from_the_first_version_gains_the_costs_that_it_could_not_read(db, monkeypatch):
    monkeypatch.setattr("grading.scoring.costs.FIRST_FORMATS", "text")
    [first] = (kept for kept in EVERY_VERSION if kept.name == "0.1.0")
    import_bundle(first / "bundle.zip", "old")
    assert Usage.objects.get(from_transcripts=True).cost == SONNET_TURN
