"""An installation with a row in every table: a whole study, and what no bundle carries."""

from django.contrib.sessions.models import Session
from django.utils import timezone

from benchmark.jobs.models import Job, Worker
from benchmark.sandbox.models import Build, Launch
from benchmark.transcripts.models import Transcript
from grading.accounts.models import Deletion, Person
from grading.blinding import scan
from grading.blinding.models import NamedModels
from grading.exchange.exports.models import PreparedExport
from grading.exchange.imports.models import Upload
from grading.scoring.assignment.models import Cell, Lineup, Ticket
from grading.scoring.models import WithheldShare
from tests.support.factories import make_run, make_submitted, make_task
from tests.support.whole_study import make_whole_study

OWN_SCALE = [
    {"key": "full", "label": "Complete", "points": 3},
    {"key": "some", "label": "Barely works", "points": 0.5},
    {"key": "none", "label": "Missing", "points": 0},
]


def make_promised_study():
    """The whole study, and a task on a scale of its own, with batches, measures and a decision."""
    study = make_whole_study()
    task = make_task(study, "shop", OWN_SCALE)
    ann, bo, judge = (Person.objects.get(username=f"retro-{n}") for n in ("ann", "bo", "judge"))
    for number in range(4):
        run = make_run(
            study,
            f"shop-{number}",
            {"model": "Zephyr", "effort": ["High", "low"][number % 2]},
            task=task,
            batch=["May", "June"][number // 2],
            measures={"steps": 10 + number**2, "reward": number / 4},
            availability=["closed", "open"][number // 2],
            priority=number // 2,
        )
        first = make_submitted(run, dict.fromkeys("123"[:number], "some"), grader=ann)
    second = make_submitted(run, {"1": "none", "2": "some"}, grader=bo)
    marks = [each.marks.get(criterion__key="1") for each in (first, second)]
    among = [(each.pk, each.outcome) for each in marks]
    chosen = {"mark": marks[1], "criterion": marks[1].criterion, "outcome": "none"}
    run.decisions.create(**chosen, among=among, adjudicator=judge, blind=True)
    study.measure = "score"
    study.save(update_fields=["measure"])
    return study


def make_installation():
    study, now = make_promised_study(), timezone.now()
    person = Person.objects.get(username="retro-judge")
    person.links.create(token_hash="0" * 64, expires_at=now)
    person.tokens.create(name="Notebook", token_hash="0" * 64, ending="0000")
    scan.scan(study)
    Deletion.objects.create(actor="retro-judge", what="the study trial, with 1 task")
    NamedModels.objects.get_or_create(transcript=Transcript.objects.first())
    Upload.objects.create(study=study, person=person, state="refused", problems=["No runs."])
    PreparedExport.objects.create(study=study, person=person, table="runs", format="csv")
    Lineup.objects.create(study=study, stamp="outdated")
    cell = Cell.objects.create(study=study, key="0" * 64, size=1)
    Ticket.objects.create(run=study.runs.first(), cell=cell, lot=1, quota=2, vacant=False)
    WithheldShare.objects.create(study=study, configuration="0" * 64, percent=42.5)
    Job.objects.create(name="sandbox.build", key="build", queue="build", state="failed")
    Worker.objects.create(name="first", address="worker:7000", most_builds=1, most_apps=4)
    Build.objects.create(key="0" * 32, artifact=Launch.objects.get().revision.artifact, spec={})
    session = Session.objects.create(session_key="ended", expire_date=now)
    Launch.objects.get().panes.create(number=1).visits.create(session=session)
    return study
