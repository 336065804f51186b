from string import ascii_letters

import pytest
from django.db import connection

from benchmark.artifacts.models import Revision
from benchmark.sandbox.models import Launch
from benchmark.studies.models import Run, Study
from grading.blinding.masking import HIDDEN
from grading.scoring import gradings, history, notes
from grading.scoring.assignment import claims
from grading.scoring.assignment.pool import Pool
from grading.scoring.models import Grading
from tests.scoring.test_preparing_ahead import do_preparing
from tests.support.factories import make_person, make_submitted, open_next
from tests.support.http_grader import digests_in
from tests.support.queries import counting_queries


def add_in_bulk(like, names):
    runs = Run.objects.bulk_create(Run(study=like.study, task=like.task, name=n) for n in names)
    artifact = like.revisions.get().artifact
    Revision.objects.bulk_create(Revision(run=run, artifact=artifact) for run in runs)
    return runs


def test_the_pool_follows_runs_and_gradings_that_others_write(study, run):
    grader, other = (make_person(name, study, "grader") for name in ("grader", "other"))

    def unclaimed():
        return Pool(study, grader).unclaimed

    assert unclaimed() == 1
    graded, excluded, deleted, copied = add_in_bulk(run, "abcd")
    make_submitted(graded, grader=other, place=0)
    assert unclaimed() == 4
    Run.objects.filter(pk=excluded.pk).update(excluded_because="A pilot.")
    deleted.delete()
    history.record(study, None, "changed runs")
    assert unclaimed() == 2

    make_submitted(copied, grader=other, place=0)  # With no word to anyone.
    first = claims.next_grading(study, grader)
    assert (first.run, claims.next_grading(study, grader, passing="any")) == (run, first)
    assert unclaimed() == 0
    gradings.abandon(first, other, "Back to the pool.")
    assert unclaimed() == 1
    study.graders_per_run = 2
    study.save()
    assert (unclaimed(), Pool(study, other).unclaimed) == (3, 1)


def grade_one(client):
    """Returns the most queries that each kind of request made."""
    counts, shown = {}, {}

    def ask(name, path, fields=None):
        with counting_queries() as queries:
            reply = (client.get if fields is None else client.post)(path, fields, headers=shown)
        assert reply.status_code in (200, 302)
        if name not in ("list", "claim"):
            shown["Shown-Parts"] = digests_in(reply.text)
        counts[name] = max(len(queries), counts.get(name, 0))
        return reply

    ask("list", "/studies/retro/grade/")
    do_preparing()
    page = ask("claim", "/studies/retro/grade/next/", {}).url
    ask("open", page)
    ask("state", f"{page}state/")
    for key in range(1, 15):
        ask("mark", f"{page}mark/", {"key": key, "version": 0, "revision": 0, "kind": "first-try"})
    ask("submit", f"{page}submit/", {})
    return counts


@pytest.mark.parametrize("seed", range(8))  # Some draws pass their cell's last ticket.
def test_a_graders_requests_make_few_queries(study, run, client_of, seed):
    Study.objects.update(seed=seed)
    add_in_bulk(run, "abc")
    client = client_of(make_person("grader", study, "grader"))
    grade_one(client)  # The first after a change brings the lineup up to date.
    most = {"list": 20, "claim": 24, "open": 20, "state": 6, "mark": 9, "submit": 17}
    assert {name: count for name, count in grade_one(client).items() if count > most[name]} == {}


@pytest.mark.parametrize("is_owner", [False, True])
def test_a_mark_of_any_kind_makes_nine_queries(study, run, client_of, is_owner):
    person = make_person("grader", study, "grader", is_owner=is_owner)
    client, grading = client_of(person), open_next(study, person, accepts_seal=True)
    for image in (b"GIF89a one", b"GIF89a two"):
        notes.add_screenshot(grading, "14", image)
    counts, page = {}, f"/grade/{grading.code}/"
    shown = {"Shown-Parts": digests_in(client.get(page).text)}
    for version, kind in enumerate(["first-try", "fails", "broken", "not-judged", "clear"]):
        fields = {"key": 14, "version": version, "revision": 0, "kind": kind, "reason": "Seen."}
        with counting_queries() as queries:
            reply = client.post(f"{page}mark/", fields, headers=shown | {"Idempotency-Key": kind})
        assert reply.status_code == 200
        counts[kind] = len(queries)
    assert {kind: count for kind, count in counts.items() if count > 9} == {}


def test_a_diagnosis_to_be_masked_costs_a_mark_nothing(study, run, client_of):
    person = make_person("grader", study, "grader")
    client, page = client_of(person), f"/grade/{open_next(study, person).code}/"
    Launch.objects.update(status="build-failed", diagnosis="No file by Claude.")
    html = client.get(page).text
    assert f"No file by {HIDDEN}" in html
    fields = {"key": 1, "version": 0, "revision": 0, "kind": "first-try"}
    with counting_queries() as queries:
        reply = client.post(f"{page}mark/", fields, headers={"Shown-Parts": digests_in(html)})
    assert reply.status_code == 200
    assert len(queries) <= 9


def test_a_graders_requests_read_no_more_in_a_larger_study(study, run, client_of):
    add_in_bulk(run, ascii_letters)

    def work_for(username):
        """The queries, and SQLite's own steps, which a read of every run would add thousands to."""
        steps, client = [], client_of(make_person(username, study, "grader"))
        grade_one(client)
        if connection.vendor == "sqlite":
            connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        try:
            return sum(grade_one(client).values()), len(steps)
        finally:
            if connection.vendor == "sqlite":
                connection.connection.set_progress_handler(None, 1)

    queries_before, steps_before = work_for("first")
    many = add_in_bulk(run, range(1000))
    Grading.objects.bulk_create(
        Grading(study=study, run=each, place=0, state="submitted") for each in many[:500]
    )
    queries, steps = work_for("second")
    assert queries <= queries_before
    assert steps < steps_before + 1000
