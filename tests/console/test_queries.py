"""No page makes a query for each thing that it lists."""

from dataclasses import replace

import pytest
from django.urls import reverse
from django.utils import timezone

from benchmark.sandbox.accommodations import grant_port
from benchmark.studies import rubric
from benchmark.studies.actions import add_task
from grading.scoring import history
from grading.scoring.models import Calibration
from tests.support.factories import make_person, make_run, make_study, make_submitted, open_next
from tests.support.probes import add_findings, make_probe
from tests.support.queries import counting_queries
from tests.support.transcripts import claude_turn, lines, stored

LISTS = ["runs", "factors", "prices", "launches", "launch-setup", "relay-queue", "agents"]
LISTS += ["rubric", "blinding", "progress", "history", "assignment", "people", "batches"]
LISTS += ["probes", "misses"]


def queries_of(client, path):
    client.get(path)  # The first after a change derives the lineup and the terms again.
    with counting_queries() as queries:
        assert client.get(path).status_code == 200
    return len(queries)


@pytest.mark.parametrize("is_owner", [False, True])
def test_the_home_page_makes_no_more_queries_for_more_studies(db, client_of, is_owner):
    person = make_person("someone", is_owner=is_owner)

    def add_studies(number):
        for roles in (["lead"], ["grader"], ["exporter", "adjudicator"], ["lead", "grader"]):
            study = make_study(f"{'-'.join(roles)}-{number}")
            make_submitted(make_run(study, "graded"))
            make_run(study, "waiting", files={"Dockerfile": "FROM scratch"})
            for role in roles:
                person.memberships.create(study=study, role=role)
            if "grader" in roles:
                open_next(study, person, accepts_seal=True)

    add_studies(0)
    client = client_of(person)
    few = queries_of(client, "/")
    add_studies(1)
    assert queries_of(client, "/") == few
    assert client.get("/").text.count("1 of 2 runs graded") == 4  # Not where the person is sealed.


def add_one_of_everything(study, lead, number):
    task = add_task(study, replace(rubric.built_in("retro-board"), key=f"task-{number}"))
    levels = {f"factor{number}": "some", "model": f"model-{number}"}
    files = {"Dockerfile": f"FROM scratch\n# model-{number}"}
    run = make_run(
        study,
        f"run-{number}",
        levels,
        files=files,
        task=task,
        batch=str(number),
        agent="claude-code",
    )
    revision = run.revisions.get()
    revision.smoke_tests.create(mode="container", status="ready")
    run.transcripts.create(**vars(stored(lines(*claude_turn(number)))))
    grant_port(run, 3001, reason="Its README says so", by="lead")
    study.prices.create(model=f"model-{number}", input=1, output=2)
    grader = make_person(f"grader-{number}", study, "grader", "exporter")
    Calibration.objects.create(run=run, known=make_submitted(run))
    grading = make_submitted(run, grader=grader, state="open", revision=revision, place=0)
    correction = grading.corrections.create(
        number=1, state="sent", route="relay", asked_of=revision, sent_at=timezone.now()
    )
    correction.criteria.set(task.criteria.all()[:2])
    probe = make_probe(task)
    add_findings(probe, revision, {"3": "works", "4": "fails"}, evidence=True)
    probe.misses.create(criterion=task.criteria.get(key="3"), grading=grading)
    history.record(grading, grader, "wrote a note", "1", after="Seen.")
    history.record(study, lead, "changed a run", run.name)


def test_no_list_of_a_study_makes_more_queries_for_more_rows(study, lead, as_lead):
    def counts():
        return {name: queries_of(as_lead, reverse(name, args=[study.slug])) for name in LISTS}

    add_one_of_everything(study, lead, 1)
    few = counts()
    for number in (2, 3):
        add_one_of_everything(study, lead, number)
    assert counts() == few
