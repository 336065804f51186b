"""Rows for tests, with defaults for whatever a test does not care about."""

from dataclasses import asdict

from django.utils import timezone

from benchmark.artifacts import store
from benchmark.jobs import queue
from benchmark.jobs.models import Job
from benchmark.jobs.registry import CAPACITY
from benchmark.jobs.running import perform
from benchmark.studies import rubric
from benchmark.studies.actions import LevelBook, add_task
from benchmark.studies.models import RunLevel, Study, Usage
from grading.accounts.models import Person
from grading.blinding.gradings import OwnGrading
from grading.scoring.assignment import claims
from grading.scoring.models import Grading, Mark


def make_task(study, key, scale="pass-partial-fail", criteria=3, **fields):
    """`scale` is a name or a list of outcomes. The criteria's keys are 1, 2 and so on."""
    content = {"key": key, "scale" if isinstance(scale, str) else "outcomes": scale, **fields}
    content["criteria"] = [{"title": f"Check {number + 1}"} for number in range(criteria)]
    return add_task(study, rubric.from_mapping(content, key))


def make_study(slug="retro", *, scale=None, **fields):
    """With a `scale`, its task is `make_task`'s, with the key "app"."""
    study = Study.objects.create(slug=slug, **{"name": slug.title(), **fields})
    if scale:
        make_task(study, "app", scale)
    else:
        add_task(study, rubric.built_in("retro-board"))
    return study


def make_person(username, study=None, *roles, **fields):
    person = Person(username=username, **fields)
    person.set_password("a long test password")
    person.save()
    for role in roles:
        person.memberships.create(study=study, role=role)
    return person


def make_run(study, name, levels=None, *, files=None, spend=None, task=None, **fields):
    """With `files`, a dict of paths to text or bytes, it gets a revision 0. Nothing is built."""
    run = study.runs.create(name=name, task=task or study.tasks.first(), **fields)
    RunLevel.objects.bulk_create(LevelBook(study).rows(run, levels or {}))
    if files is not None:
        contents = {
            path: content.encode() if isinstance(content, str) else content
            for path, content in files.items()
        }
        run.revisions.create(artifact=store.save_contents(contents))
    if spend is not None:
        run.usages.create(scope=Usage.Scope.TOTAL, **asdict(spend))
    return run


def make_submitted(run, outcomes=None, *, grader=None, **fields):
    """The best outcome but for `outcomes`. It is imported, or blind if it has a grader."""
    defaults = {
        "grader_name": grader.username if grader else "sheet",
        "imported": grader is None,
        "blind": grader is not None,
        "state": Grading.State.SUBMITTED,
        "submitted_at": timezone.now(),
    }
    grading = run.gradings.create(study=run.study, grader=grader, **{**defaults, **fields})
    Mark.objects.bulk_create(
        Mark(
            grading=grading,
            criterion=criterion,
            outcome=(outcomes or {}).get(criterion.key, run.task.scale.best),
        )
        for criterion in run.task.criteria.all()
    )
    return grading


def open_next(study, person, **options):
    """Claims a run, and asks for its launches as the workbench does on opening."""
    grading = claims.next_grading(study, person, **options)
    OwnGrading(person, grading.code).start_launches()
    return grading


def claim_job(name):
    return queue.claim(Job.objects.filter(queue=name))


def do_next_job(*queues):
    """Says whether there was one."""
    job = next(filter(None, map(claim_job, queues or CAPACITY)), None)
    if job:
        perform(job)
    return bool(job)


def do_jobs(*queues):
    """Does the jobs that are due, in this thread."""
    while do_next_job(*queues):
        pass
