"""Evidence in exports, the API, backups and deletions."""

import csv
import io

import pytest
from django.core.management import CommandError, call_command
from django.db.migrations.executor import MigrationExecutor
from django.test import Client

from benchmark.agents.models import Sent
from benchmark.artifacts import blobs
from grading.accounts import tokens
from grading.blinding.masking import HIDDEN
from grading.exchange import stored_files
from grading.exchange.backups.databases import side_database
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from grading.scoring.models import Evidence
from grading.studies import deleting
from tests.support.evidence import record
from tests.support.factories import make_run, make_submitted
from tests.support.pictures import add_picture
from tests.support.transcripts import PNG


def exported(study, **terms):
    text = b"".join(export(study, "evidence", "csv", **terms)).decode()
    return list(csv.DictReader(io.StringIO(text)))


def test_the_table_has_a_row_for_each_thing_in_the_order_of_the_rubric(case, monkeypatch):
    monkeypatch.setattr("grading.exchange.exports.evidence.GRADINGS_AT_ONCE", 1)
    record(case.second, "12", "step", "=Restarted the app", pane=0)
    rows = exported(case.study)
    assert [(row["criterion"], row["kind"], row["round"]) for row in rows] == [
        *(("5", kind, "0") for kind in ("step", "picture")),
        *(("7", kind, "0") for kind in ("step", "console", "request", "picture")),
        *(("7", kind, "1") for kind in ("step", "download", "picture")),
        *((key, "step", "0") for key in ("7", "12")),
    ]
    last = [rows[-1][name] for name in ("run", "grading", "grader", "text", "pane", "file")]
    assert last == ["plover-run", f"g-{case.second.uid}", "tomas", "'=Restarted the app", "", ""]


def test_a_blinded_table_has_no_picture_file_time_or_name(case):
    record(case.second, "7", "console", "kestrel-board crashed")
    rows = exported(case.study, blinded=True)
    assert len(rows) == TABLES["evidence"].count(case.study, blinded=True) == 8
    assert {row["kind"] for row in rows} == {"step", "console", "request", "download"}
    assert rows[0].keys().isdisjoint({"at", "file", "content_type"})
    assert rows[-1]["text"] == f"{HIDDEN} crashed"
    assert [each for each in ("plover", case.first.uid) if each in str(rows)] == []


def test_a_script_fetches_the_files_that_the_table_names(case):
    api = Client(headers={"Authorization": f"Bearer {tokens.create(case.lead, 'test')}"})
    rows = api.get("/api/v1/studies/retro/tables/evidence").json()["items"]
    files = [
        api.get(f"/api/v1/studies/retro/gradings/{row['grading']}/files/{row['file']}")
        for row in rows
        if row["file"]
    ]
    expected = [PNG, PNG + b"before", b"card\nagain\n", PNG + b"after"]
    assert [each.content for each in files] == expected
    assert [each["Content-Type"][:5] for each in files] == ["image", "image", "text/", "image"]


@pytest.mark.django_db(transaction=True)
def test_it_is_counted_and_goes_with_its_run_but_for_a_file_that_another_has(case, capsys):
    kept = record(make_submitted(make_run(case.study, "other")), "1", "picture", "The same", PNG)
    first_page = add_picture(case.run.revisions.get())
    case.run.sent.create(model="kestrel")
    files = set(Evidence.objects.exclude(blob="").values_list("blob", flat=True))
    files |= {first_page.desktop, first_page.phone, first_page.thumbnail}
    with pytest.raises(CommandError, match="Add --yes"):
        call_command("delete", "retro", "--run=plover-run")
    said = capsys.readouterr().out
    assert ("10 evidence records" in said, "1 smoke-test picture" in said) == (True, True)
    call_command("delete", "retro", "--run=plover-run", "--yes")
    assert (list(Evidence.objects.all()), Sent.objects.count()) == ([kept], 0)
    assert [each for each in files if blobs.path_of(each).exists()] == [kept.blob]
    call_command("delete", "retro", "--yes")
    assert (Evidence.objects.count(), blobs.path_of(kept.blob).exists()) == (0, False)


@pytest.mark.django_db(transaction=True)
def test_deleting_an_account_takes_the_name_out_of_its_steps_and_downloads(case):
    step = record(case.first, "3", "step", "Typed 'Ingrid Berg' in 'Your name'")
    download = record(case.first, "14", "download", "Downloaded 'a.csv'", b"hello,Ingrid\n")
    earlier = download.blob
    deleting.delete_account(case.first.grader, actor=None)
    for each in (step, download):
        each.refresh_from_db()
    assert step.text == f"Typed '{HIDDEN}' in 'Your name'"
    assert blobs.read(download.blob).decode() == f"hello,{HIDDEN}\n"
    assert not blobs.path_of(earlier).exists()


def test_verify_names_what_a_lost_picture_belongs_to(case):
    lost = record(case.first, "9", "picture", "At the mark", PNG + b"lost")
    blobs.path_of(lost.blob).unlink()
    blobs.path_of(add_picture(case.run.revisions.get()).phone).unlink()
    assert sorted(str(use) for damage in stored_files.verify()[1] for use in damage.uses) == [
        "retro, plover-run: the evidence for criterion 9",
        "retro, plover-run: the phone picture of revision 0",
    ]


def test_the_files_of_a_database_from_before_there_was_evidence_can_be_listed(db, tmp_path):
    with side_database(tmp_path / "old.sqlite3") as side:
        MigrationExecutor(side).migrate([("grading", "0001_initial")])
        assert Evidence._meta.db_table not in side.introspection.table_names()
        assert stored_files.Uses(using=side.alias).digests == set()
