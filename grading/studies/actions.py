"""A lead's changes to a study."""

from typing import Any

from django.db import transaction

from benchmark.agents.resuming import why_not_resumable, with_first_transcripts
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies import actions as studies
from benchmark.studies.actions import check_slug
from benchmark.studies.models import Route, Study, Task
from benchmark.studies.rubric import Rubric
from grading.access.roles import add_role
from grading.accounts.models import Person, Role
from grading.exchange import rubric_probes
from grading.reports.data.criteria import criteria_of
from grading.reports.data.measures import main_measure, material_of, measures_of
from grading.scoring import history
from grading.scoring.assignment.availability import deliveries
from grading.scoring.probes import add_built_in
from grading.scoring.rubric_changes import tell_graders


@transaction.atomic
def create_study(
    slug: str, name: str, *, actor: Person | None, rubric: Rubric | None = None, **fields: Any
) -> Study:
    """The actor becomes its lead. A rubric becomes its first task."""
    check_slug(slug)
    if Study.objects.filter(slug__iexact=slug).exists():
        raise BadInput(f"There is already a study with the slug '{slug}'. Choose another.")
    study = Study.objects.create(slug=slug, name=name, **fields)
    history.record(study, actor, "created the study", slug, after={"name": name})
    if actor:
        add_role(study, actor.username, Role.LEAD, actor=actor)
    if rubric:
        add_task(study, rubric, actor=actor)
    return study


@transaction.atomic
def add_task(study: Study, rubric: Rubric, *, actor: Person | None) -> Task:
    task = studies.add_task(study, rubric)
    history.record(study, actor, "added a task", task.key, after={"title": task.title})
    if rubric.probe:
        rubric_probes.add_to(task, rubric.probe, actor)
    add_built_in(task, actor)
    announce(study_topic(study.pk))
    return task


def may_be_automatic(study: Study) -> bool:
    """Whether there is an agent to resume for every run that can be launched."""
    delivered = study.runs.filter(pk__in=deliveries().values("run"))
    if not delivered.exists() or delivered.filter(agent="").exists():
        return False
    return not any(map(why_not_resumable, with_first_transcripts(delivered)))


def measure_choices(study: Study) -> dict[str, str]:
    """The titles, by name, of all that could be the main measure. The default's name is blank."""
    material = material_of(study, criteria_of(study), None)
    measures = measures_of(material, [])
    default = main_measure(measures, material, "").title
    return {"": f"the default, now {default}"} | {
        name: each.title for name, each in measures.items()
    }


@transaction.atomic
def change_settings(study: Study, *, actor: Person | None, **values: Any) -> None:
    study.refresh_from_db()
    after = {name: value for name, value in values.items() if getattr(study, name) != value}
    if after.get("route") == Route.AUTOMATIC and not may_be_automatic(study):
        raise BadInput(
            "The automatic route needs an agent for every run that has an artifact, "
            "and the agent's own session file."
        )
    if after:
        before = {name: getattr(study, name) for name in after}
        Study.objects.filter(pk=study.pk).update(**after)
        study.refresh_from_db()
        history.record(study, actor, "changed settings", before=before, after=after)
        announce(study_topic(study.pk))
        if "records_evidence" in after:
            tell_graders(study)
