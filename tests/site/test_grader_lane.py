"""What makes graders' requests quick must give what the plain way gives."""

import threading
import time

import pytest
from django.db import connection, transaction
from django.db.models import F

from benchmark import prepared, right_of_way
from benchmark.jobs.models import Job
from grading.scoring.models import Grading, HistoryEntry, Mark
from grading.site.sqlite import base
from tests.support.factories import make_person, make_run, make_submitted
from tests.support.http_grader import KEYS


def fields_of(row):
    return row and {name: each for name, each in vars(row).items() if name != "_state"}


def test_a_prepared_query_gives_the_orms_rows_with_their_related_ones(study):
    def gradings(study_id):
        found = Grading.objects.filter(study=study_id).select_related("run__task", "grader")
        return found.annotate(copy=F("write_keys"))

    make_submitted(make_run(study, "a"), grader=make_person("grader"))
    make_submitted(make_run(study, "b"))
    Grading.objects.filter(run__name="b").update(grader=None, write_keys=["x"])
    quick, plain = (
        [list(map(fields_of, (each, each.run, each.run.task, each.grader))) for each in rows]
        for rows in (prepared.prepared(gradings)(study.pk), gradings(study.pk))
    )
    assert quick == plain
    assert [bool(each[3]) for each in quick] == [True, False]


def test_prepared_writes_store_what_the_orm_reads_back(study):
    entry = HistoryEntry(study=study, action="tried", subject="100%s", before={"é": [1]})
    prepared.save(entry)
    assert fields_of(HistoryEntry.objects.get(pk=entry.pk)) == fields_of(entry)
    job, _ = (Job.objects.create(name=name) for name in "ab")
    job.arguments, job.error = {"a": None}, "not named, so not stored"
    prepared.save(job, "arguments")
    prepared.update(Job, job.pk, priority=3)
    stored = Job.objects.order_by("pk").values_list("arguments", "error", "priority")
    assert list(stored) == [({"a": None}, "", 3), ({}, "", 0)]

    one, two = prepared.blank(Mark), prepared.blank(Mark)
    assert fields_of(one) == fields_of(Mark(updated_at=one.updated_at))
    assert one.failed_rounds is not two.failed_rounds


def test_the_reply_to_a_write_is_the_state_that_is_stored(study, client_of):
    make_run(study, "a", files={"Dockerfile": "FROM scratch"})
    client = client_of(make_person("grader", study, "grader"))
    page = client.post("/studies/retro/grade/next/").url
    seen = {"version": 0, "revision": 0}
    client.post(f"{page}mark/", {"key": 3, "kind": "broken", "reason": "No.", "blocks": 1, **seen})
    # This also frees what it blocked.
    reply = client.post(f"{page}mark/", {"key": 3, "kind": "first-try", **seen, "version": 1})
    assert (reply.status_code, reply.text) == (200, client.get(f"{page}state/").text)
    versions = dict(Mark.objects.values_list("criterion__key", "version"))
    assert len(versions) > 1
    for key in KEYS:
        fields = {"key": key, "kind": "first-try", **seen, "version": versions.get(key, 0)}
        client.post(f"{page}mark/", fields)
    reply = client.post(f"{page}submit/")
    assert (reply.status_code, reply.text) == (200, client.get(f"{page}state/").text)


def test_a_job_waits_for_a_grader_but_not_for_ever_nor_in_a_transaction(monkeypatch, db):
    naps = []
    monkeypatch.setattr(right_of_way, "LONGEST_PAUSE", 0.02)
    nap = time.sleep
    monkeypatch.setattr(time, "sleep", lambda s: (naps.append(threading.get_ident()), nap(s)))

    def pauses(work):
        naps.clear()
        work()
        return threading.get_ident() in naps

    with right_of_way.taken():
        assert not pauses(right_of_way.give_way)
        with right_of_way.yielded():
            assert pauses(right_of_way.give_way)
            with transaction.atomic():
                assert not pauses(Job.objects.count)
    nap(2 * right_of_way.GAP)
    with right_of_way.yielded():
        assert not pauses(right_of_way.give_way)


@pytest.mark.django_db
def test_a_kept_connection_holds_no_old_snapshot_for_its_next_user(tmp_path):
    options = {"init_command": "PRAGMA journal_mode=WAL"}
    own = {"NAME": tmp_path / "kept.sqlite3", "OPTIONS": options, "KEEP_IDLE": 1}
    first, second, writer = (
        base.DatabaseWrapper(connection.settings_dict | own, "default") for _ in range(3)
    )
    write = writer.cursor().execute
    write("CREATE TABLE numbers AS SELECT 1 UNION SELECT 2 UNION SELECT 3")
    unfinished = first.cursor()
    unfinished.execute("SELECT * FROM numbers")
    kept = first.connection
    first.close()
    write("INSERT INTO numbers VALUES (4)")
    assert second.cursor().execute("SELECT count(*) FROM numbers").fetchone() == (4,)
    assert second.connection is kept
    for each in (second, writer):
        each.connection.close()
