import json
import zipfile

import pytest

from benchmark.artifacts import blobs
from benchmark.inputs import BadInput
from benchmark.jobs.models import Job
from benchmark.studies import scales
from benchmark.studies.models import Study
from grading.exchange import checked_zip
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.bundles.detect import is_bundle
from grading.scoring.models import Correction
from tests.support.factories import make_run, make_study, make_submitted, make_task


def test_a_damaged_or_newer_bundle_is_refused_and_changes_nothing(
    whole, bundle_of, unpacked, everything, tmp_path
):
    path = bundle_of(whole)
    elsewhere = blobs.put(b"Another study's transcript")
    script = unpacked(path).records("artifacts")
    file = next(entry["file"] for each in script for entry in each["files"] if "file" in entry)
    elsewhere_in_it = [{"path": "Dockerfile", "file": file, "executable": False}]
    left_out = {"path": "a", "reason": "agent", "put_back": False, "files": elsewhere_in_it}
    make_study("empty")
    before = everything()

    def refused(changed, message, slug="copy"):
        assert is_bundle(changed)
        with pytest.raises(BadInput, match=message):
            import_bundle(changed, slug, label="it.zip")

    (tmp_path / "cut.zip").write_bytes(path.read_bytes()[:5000])
    refused(tmp_path / "cut.zip", "it.zip: this bundle is damaged: it is cut short")
    newer = json.dumps({"format": "firsttry-bundle", "version": 99})
    for name, content, message in [
        ("bundle.json", newer, "newer version.* is 99"),
        ("bundle.json", "[]", "does not name the format"),
        ("tables/marks.csv", "run", "tables/marks.csv does not match its checksum"),
        ("../extra", "", "is not in SHA256SUMS"),
        (f"files/{file}", None, f"{file} is missing"),
        ("SHA256SUMS", None, "SHA256SUMS is missing"),
    ]:
        members = unpacked(path)
        members[name] = content
        if content is None:
            del members[name]
        refused(members.pack(sums=False), message)

    def named(name):
        return {"path": name, "file": file, "executable": False}

    best, worst = scales.NAMED["pass-fail"].stored()
    for part, fields, message in [
        ("people", {"is_owner": True}, "line 3: 'is_owner' is not one of its fields"),
        ("people", {"username": "a b"}, "valid username"),
        ("transcripts", {"file": elsewhere}, "one of the bundle's files"),
        ("transcripts", {"file": "../../installation.json"}, "one of the bundle's files"),
        ("screenshots", {"content_type": "text/html"}, "image/png"),
        ("evidence", {"content_type": "image/svg+xml"}, "image/webp"),
        ("evidence", {"content_type": "text/plain"}, "a picture with the file and"),
        ("evidence", {"file": None}, "a picture with the file and"),
        ("evidence", {"kind": "download"}, "a download with the file and"),
        ("artifacts", {"files": [named("../up")]}, "leads outside"),
        ("artifacts", {"files": [{"path": "up", "link": "../x"}]}, "lead outside"),
        ("artifacts", {"files": [{"path": "a", "link": "."}, named("a/b")]}, "both a folder"),
        ("artifacts", {"files": [{"folder": "../up", "mode": 0o755}]}, "leads outside"),
        ("artifacts", {"files": [named("a") | {"mode": 0o4755}]}, "'files' must be"),
        ("artifacts", {"files": [named("a"), {"folder": "a/b", "mode": 0}]}, "both a folder"),
        ("revisions", {"removed": {"root": "../", "paths": []}}, "leads outside"),
        ("revisions", {"removed": {"root": "", "paths": [left_out]}}, "outside their path"),
        ("tasks", {"recipe": {"base_image": "a\nRUN b"}}, "name of an image"),
        ("accommodations", {"name": "a\nRUN b"}, "could have granted"),
        ("accommodations", {"kind": "recipe", "value": "[]", "run": 1}, "could have granted"),
        ("smoke_tests", {"status": "queued"}, "'status' must be"),
        ("plans", {"definition": {}}, "'definition' must be valid"),
        ("criteria", {"steps": [1]}, "list of text"),
        ("runs", {"name": "a-0"}, "only one with its name"),
        ("runs", {"created_at": "yesterday"}, "must be a time"),
        ("runs", {"created_at": 1_700_000_000}, "must be a time"),
        ("runs", {"created_at": "2030-01-31T12:00:00"}, "must be a time"),
        ("runs", {"final": 1}, "'final' must be true or false"),
        ("runs", {"uid": "abc\n"}, "'uid' must be text of the form"),
        ("runs", {"task": True}, "'task' must be an id in tasks"),
        ("marks", {"failed_rounds": ["1"]}, "list of whole number"),
        ("usages", {"input_tokens": 1.0}, "must be a whole number"),
        ("usages", {"cost": "1"}, "must be a number"),
        ("usages", {"cost": float("nan")}, "must be a number"),
        ("marks", {"grading": 999}, "gradings.jsonl, line 999"),
        ("marks", {"note": None}, "marks.jsonl, line 168: 'note' must be given"),
        ("marks", {"outcome": "pass"}, r"line 168: .* scale .first-try, .*, not 'pass'"),
        ("decisions", {"outcome": "First try"}, "decisions.jsonl, line 1: .* not 'First try'"),
        ("tasks", {"outcomes": []}, "a scale has 2 to 10 outcomes"),
        ("tasks", {"outcomes": [best, best]}, "points must fall"),
        ("tasks", {"outcomes": [best, {"key": "no"}]}, "a key, a label and a number"),
        ("tasks", {"outcomes": [best, worst | {"points": False}]}, "a key, a label and a number"),
        ("tasks", {"outcomes": [best, worst | {"points": 10**400}]}, "'outcomes' must be valid"),
        ("tasks", {"outcomes": [best, worst | {"points": float("nan")}]}, "must be valid"),
        ("tasks", {"outcomes": [best, worst | {"key": "<b>"}]}, "cannot be an outcome's key"),
        ("tasks", {"outcomes": [best, worst]}, "marks.jsonl, line 1: .* not 'first-try'"),
        ("runs", {"measures": {"steps": "9"}}, "object of number"),
        ("runs", {"measures": {"steps": True}}, "object of number"),
        ("runs", {"measures": {"steps": float("inf")}}, "'measures' must be"),
        ("runs", {"measures": {"steps": 10**400}}, "'measures' must be"),
        ("runs", {"measures": {"steps": 1e200}}, "give 'steps' a number from"),
        ("ratings", {"value": 6}, "from 1 to 5"),
        ("revisions", {"parent": 2}, "must come before"),
        ("run_levels", {"level": 1}, "level.factor is not its factor"),
    ]:
        refused(unpacked(path).change(part, **fields).pack(), message)
    # Only the database sees this one, after the empty study's task has been deleted.
    refused(unpacked(path).change("usages", scope="total").pack(), "contradict", "empty")
    assert everything() == before


def test_each_task_is_held_to_its_own_scale(study, bundle_of, unpacked):
    make_submitted(make_run(study, "default")).corrections.create(number=1, message="Mend it")
    make_submitted(make_run(study, "other", task=make_task(study, "app")), {"3": "not-judged"})
    path = bundle_of(study)
    assert import_bundle(path, "copy", dry_run=True).added["correction"] == 1
    with pytest.raises(BadInput, match=r"\(pass, partial, fail\), not 'broken'"):
        import_bundle(unpacked(path).change("marks", outcome="broken").pack(), "copy")
    with pytest.raises(BadInput, match=r"line 1: .* a task whose scale has corrections"):
        import_bundle(unpacked(path).change("corrections", grading=2).pack(), "copy")


def test_a_bundle_of_too_many_files_is_neither_read_nor_written(study, bundle_of, monkeypatch):
    with zipfile.ZipFile(path := bundle_of(study)) as archive:
        archive.extractall(folder := path.with_suffix(""))
        most = len(archive.namelist())
    monkeypatch.setitem(checked_zip.MOST_FILES, "bundle", most)
    assert import_bundle(bundle_of(study), "copy", dry_run=True).added
    monkeypatch.setitem(checked_zip.MOST_FILES, "bundle", most - 1)
    for each in (path, folder):
        with pytest.raises(BadInput, match=f"more than {most - 1} (entries|files)"):
            import_bundle(each, "copy")
    with pytest.raises(BadInput, match="could not be read back"):
        bundle_of(study)


def test_work_that_was_under_way_arrives_stopped(whole, bundle_of, unpacked):
    members = unpacked(bundle_of(whole))
    members.change("study", route="automatic", outbound_network=True)
    members.change("plans", state="running").change("planned_runs", state="under-way")
    members.change("corrections", state="sent", route="automatic", message="a\0b")
    members.change("launches", status="building", released_at=None)
    Job.objects.all().delete()
    said = " ".join(import_bundle(members.pack(), "copy").warnings)

    copy = Study.objects.get(slug="copy")
    plan, correction = copy.plans.get(), Correction.objects.get(grading__study=copy)
    assert (copy.route, copy.outbound_network, plan.state) == ("relay", False, "paused")
    assert {each.state for each in plan.planned_runs.all()} == {"waiting"}
    assert (correction.route, correction.message) == ("relay", "a\ufffdb")
    assert correction.result.launches.exclude(released_at=None).get().status == "stopped"
    assert not Job.objects.exists()
    for words in ("relay them", "turned off", "now paused", "will run: 'npm install'", "NUL"):
        assert words in said
