"""Which tasks get the script that comes with a built-in rubric."""

from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import call_command

from benchmark.jobs.models import Job
from benchmark.probes import scripts, upkeep
from benchmark.probes.models import Probe, Probing
from benchmark.sandbox.models import SmokeTest
from benchmark.studies import rubric
from benchmark.studies.models import Task
from grading.studies.actions import add_task, create_study
from tests.console.probe_pages import said, url
from tests.support.factories import do_jobs
from tests.support.files import write_folder
from tests.support.probes import make_probe


def test_a_task_made_from_the_built_in_rubric_gets_its_script(db):
    built_in = rubric.built_in("retro-board")
    study = create_study("new", "New", actor=None, rubric=built_in)
    probe = study.tasks.get().probes.get()
    assert (probe.script, probe.shown, probe.paused) == (
        scripts.built_in("retro-board"),
        True,
        False,
    )
    assert add_task(study, replace(built_in, key="again"), actor=None).probes.exists()
    criteria = [replace(each, steps=["Otherwise."]) for each in built_in.criteria]
    changed = add_task(study, replace(built_in, key="changed", criteria=criteria), actor=None)
    assert not changed.probes.exists()


def test_an_earlier_task_is_offered_the_script_for_the_criteria_that_it_still_has(as_lead, study):
    task, offer = study.tasks.get(), "Use the built-in script"
    task.criteria.filter(key="7").update(passing="Something else.")
    task.criteria.filter(key="14").delete()
    make_probe(task)
    assert offer in as_lead.get(url("probes")).text
    for _ in range(2):
        as_lead.post(url("add-probe", task.key, kind="built-in"))
    _, added = task.probes.all()
    assert (added.script, added.shown) == (scripts.built_in("retro-board"), False)
    assert added.outdated_for.get().key == "7"
    assert offer not in as_lead.get(url("probes")).text


@pytest.mark.parametrize("how", [{"rubric": "retro-board"}, {}], ids=["flag", "study-file"])
def test_an_import_adds_it_and_with_no_engine_nothing_is_queued_or_said(
    as_lead, no_engine, settings, monkeypatch, tmp_path, how
):
    settings.BROWSER_IMAGE = "a-browser"
    monkeypatch.setattr("benchmark.sandbox.work.PAUSE_SECONDS", 0)
    files = {} if how else {"study.toml": '[[tasks]]\nrubric = "retro-board"\nruns = "apps"'}
    app = "one/Dockerfile" if how else "apps/one/Dockerfile"
    write_folder(tmp_path / "runs", files | {app: "FROM scratch"})
    Task.objects.all().delete()
    call_command("import", str(tmp_path / "runs"), study="retro", stdout=StringIO(), **how)
    assert Probe.objects.get().script == scripts.built_in("retro-board")
    do_jobs()
    upkeep.catch_up()
    assert SmokeTest.objects.get(headline=True).status == "environment-fault"
    assert not Probing.objects.exists()
    assert not Job.objects.filter(name="probes.script").exists()
    assert said(as_lead.get(url("runs"))).lower().count("probe") == 1  # The tab.
