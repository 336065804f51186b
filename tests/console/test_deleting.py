"""Deleting runs, studies and accounts, and renaming runs: by page, API and command."""

import hashlib
import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Artifact
from benchmark.jobs.models import Job
from benchmark.probes.actions import ask_for
from benchmark.probes.models import FindingEvidence
from benchmark.studies.models import Study
from grading.accounts import tokens
from grading.accounts.models import Deletion, Person
from grading.blinding.masking import HIDDEN, masker_for
from grading.exchange import stored_files
from grading.scoring import notes, rubric_changes
from grading.scoring.models import Grading, HistoryEntry, Mark
from grading.studies import deleting
from tests.blinding.planted import plant
from tests.support.factories import do_jobs, make_person, make_run, make_study, make_submitted
from tests.support.probes import add_findings, make_probe

pytestmark = pytest.mark.django_db(transaction=True)


def said(*words):
    call_command(*words, stdout=(output := StringIO()))
    return output.getvalue()


def is_stored(content):
    return blobs.path_of(hashlib.sha256(content).hexdigest()).exists()


def test_the_command_says_first_what_would_go_and_reports_count_graded_runs(study, capsys):
    make_submitted(make_run(study, "a", files={"own": "only a's", "shared": "everyone's"}))
    make_run(study, "b", files={"own": "only b's"})
    make_submitted(make_run(study, "c", files={"shared": "everyone's"}))
    with pytest.raises(CommandError, match="Add --yes"):
        call_command("delete", "retro", "--run=a", "--run=b")
    assert "2 runs, 2 revisions, 1 submitted grading, 14 marks." in capsys.readouterr().out
    with pytest.raises(CommandError, match="no run 'x'"):
        call_command("delete", "retro", "--run=a", "--run=x", "--yes")
    assert study.runs.count() == 3

    said("delete", "retro", "--run=a", "--run=b", "--yes")
    assert [run.name for run in study.runs.all()] == ["c"]
    assert list(map(is_stored, [b"only a's", b"only b's", b"everyone's"])) == [False, False, True]
    assert list(study.history.values_list("action", "subject")) == [
        ("deleted a run", "a"),
        ("deleted a run", "b"),
    ]
    assert "Deleted from the study after grading: 1 run." in said("report", "retro")
    assert json.loads(said("report", "retro", "--format=json"))["deleted_graded_runs"] == 1
    assert "All are sound" in said("verify")


def test_findings_go_with_their_pictures_and_their_jobs_give_way(study):
    probe, files = make_probe(study.tasks.get()), {}
    for name in "abc":
        revision = make_run(study, name, files={"index.html": name}).revisions.get()
        add_findings(probe, revision, {"3": "works", "13": "fails"}, evidence=True)
        rows = FindingEvidence.objects.filter(finding__probing__revision=revision, kind="picture")
        files[name] = [blobs.path_of(each.blob) for each in rows]
    ask_for(probe, study.runs.get(name="a").revisions.all(), again=True)
    files["c"][0].write_bytes(b"Damaged")
    (damage,) = stored_files.verify()[1]
    assert "retro, c: the finding for criterion 3" in str(damage)

    printed = said("delete", "retro", "--run=a", "--yes")
    assert "2 findings, 2 probe pictures, 1 unfinished probe job" in printed
    do_jobs("browser")
    assert not Job.objects.filter(name="probes.script").exists()
    rubric_changes.remove(probe.task.criteria.get(key="13"), actor=None)
    assert [each.exists() for each in files["a"] + files["b"]] == [False, False, True, False]
    assert "1 probe, 2 runs" in said("delete", "retro", "--yes")
    assert not files["b"][0].exists()


@pytest.mark.parametrize("kind", ["run", "study"])
def test_one_with_everything_in_it_is_deleted_from_its_page(client_of, kind):
    planted = plant()
    lead, files = client_of(planted.people["lead"]), stored_files.Uses().digests
    address, name = "/studies/retro/settings/delete/", "retro"
    if kind == "run":
        address, name = f"/studies/retro/runs/{planted.run.pk}/delete/", planted.run.name
    assert "2 submitted gradings" in lead.get(address).text
    assert "another name" in lead.post(address, {"name": "other"}).text
    assert f"The {kind} {name} is deleted" in lead.post(address, {"name": name}, follow=True).text
    assert (Mark.objects.count(), Artifact.objects.count()) == (0, 0)
    assert [each for each in files if blobs.path_of(each).exists()] == []
    assert Job.objects.filter(name="sandbox.launch").count() >= 3
    assert Deletion.objects.filter(actor="lead").count() == (kind == "study")
    assert Study.objects.filter(slug="retro").exists() == (kind == "run")


def test_a_study_whose_plan_is_running_is_not_deleted():
    plant().study.plans.update(state="running")
    with pytest.raises(CommandError, match="Pause it"):
        call_command("delete", "retro", "--yes")


def test_a_file_that_other_work_is_about_to_use_waits(study):
    make_run(study, "a", files={"own": "wanted again"})
    with blobs.storing():
        blobs.put(b"wanted again")
        deleting.delete_runs(study, study.runs.all(), actor=None)
        assert is_stored(b"wanted again")
    stored_files.remove_or_retry(**Job.objects.get(name=stored_files.JOB).arguments)
    assert not is_stored(b"wanted again")


def test_no_file_goes_while_it_is_unknown_what_another_run_uses(study):
    make_run(study, "a", files={"one": "in both"})
    other = make_run(make_study("other"), "b", files={"two": "in both"})
    blobs.path_of(other.revisions.get().artifact_id).unlink()
    deleting.delete_study(study, actor=None)
    assert is_stored(b"in both")


def test_an_accounts_marks_stay_without_the_name(client_of):
    planted = plant()
    person = planted.people["grader"]
    Person.objects.filter(pk=person.pk).update(username="priya")
    HistoryEntry._base_manager.filter(actor="grader").update(actor="priya")
    person.refresh_from_db()
    person.gradings.update(grader_name="priya")
    done = make_submitted(make_run(planted.study, "done"), grader=person)
    notes.write_note(person.gradings.get(state="open"), "1", "Priya here.", replacing="")
    theirs, owner = client_of(person), client_of(planted.people["sealed"])
    address = f"/accounts/{person.pk}/delete/"
    assert "1 unfinished grading" in owner.get(address).text
    assert "now go by deleted-" in owner.post(address, {"name": "priya"}, follow=True).text

    assert done.marks.count() == 14
    assert set(person.gradings.values_list("state", flat=True)) == {"abandoned", "submitted"}
    assert theirs.get("/").status_code == 302
    assert "priya" not in said("dumpdata", "grading", "benchmark", "--all").lower()
    assert Grading.objects.get(pk=done.pk).grader_name.startswith("deleted-")
    itself = f"/accounts/{planted.people['sealed'].pk}/delete/"
    assert "cannot be deleted" in owner.post(itself, {"name": "sealed"}).text


def test_the_api_renames_and_deletes(study, client):
    run = make_submitted(make_run(study, "quokka")).run
    make_run(study, "taken")
    make_person("leaver", study, "grader")
    bearer = {"Authorization": f"Bearer {tokens.create(make_person('own', is_owner=True), 'a')}"}
    address = f"/api/v1/studies/retro/runs/{run.pk}"

    def rename(name):
        return client.post(f"{address}/rename", {"name": name}, "application/json", headers=bearer)

    assert [rename(each).status_code for each in ("taken", " ", "a\nb")] == [422] * 3
    assert rename("wombat").json()["name"] == "wombat"
    assert masker_for(study).mask("quokka and wombat") == f"{HIDDEN} and {HIDDEN}"
    for each, kind in (
        (address, "submitted_gradings"),
        ("/api/v1/accounts/leaver", "roles"),
        ("/api/v1/studies/retro", "runs"),
    ):
        would_go = client.get(f"{each}/deletion", headers=bearer).json()
        assert would_go["counts"][kind] == 1
        assert client.delete(each, headers=bearer).json() == would_go
        assert client.delete(each, headers=bearer).status_code == 404


def test_a_run_is_renamed_on_its_form(study, client_of):
    run, lead = make_run(study, "old"), client_of(make_person("lead", study, "lead"))
    lead.post(f"/studies/retro/runs/{run.pk}/edit/", {"name": "new", "initial-name": "old"})
    assert list(study.history.values_list("action", "before", "after")) == [
        ("renamed a run", "old", "new")
    ]
    assert study.runs.get().name == "new"
