"""The import: read everything, report every problem, then write all or nothing."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction

from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.places import Place
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.sandbox.actions import smoke_test
from benchmark.studies.models import Run, Study
from benchmark.transcripts.reading import read_files
from grading.accounts.models import Person
from grading.exchange.imports.changes import Changes
from grading.exchange.imports.plan import Plan
from grading.exchange.imports.reading import Sources, read_plan
from grading.exchange.imports.stored import Stored, rubric_of, tasks_of
from grading.exchange.imports.writing import write
from grading.scoring import history


@dataclass(frozen=True)
class Summary:
    added: dict[str, int]  # By the name of one such thing. Empty if nothing changed.
    final: int  # How many of the artifacts already have fixes in them.
    warnings: list[str]

    @property
    def phrases(self) -> list[str]:
        return [f"{count:,} {name}{'s' * (count != 1)}" for name, count in self.added.items()]


def import_study(
    slug: str, sources: Sources, scratch: Scratch, *, actor: Person | None, dry_run: bool = False
) -> Summary:
    """Creates or extends the study. `scratch` holds what is unpacked, until this returns."""
    study = Study.objects.filter(slug__iexact=slug).first()
    plan = Plan(
        rubrics={key: rubric_of(task) for key, task in tasks_of(study).items()},
        task_of=dict(Run.objects.filter(study__slug__iexact=slug).values_list("name", "task__key")),
    )
    try:
        Study._meta.get_field("slug").clean(slug, None)
    except ValidationError:
        plan.problems.append(
            f"'{slug}' cannot name a study. Use 1 to 60 of a to z, digits, hyphens and underscores."
        )
    read_plan(sources, plan, scratch)
    changes = _checked(plan, study)
    if changes.counts() and not dry_run:
        # Files are stored and parsed first, so that the database is not locked meanwhile.
        for run in changes.runs:
            run.contents.store_blobs()
            read_files(run.contents.transcripts)
        names = [each.name if isinstance(each, Place) else each for each in vars(sources).values()]
        changes = _write(slug, plan, ", ".join(filter(None, names)), actor)
    final = sum(run.final for run in changes.runs)
    return Summary(changes.counts(), final, [*plan.warnings, *changes.warnings])


def _checked(plan: Plan, study: Study | None) -> Changes:
    changes = Changes(plan, Stored(study))
    if problems := [*plan.problems, *changes.conflicts]:
        raise BadInput(*dict.fromkeys(problems))
    return changes


@transaction.atomic
def _write(slug: str, plan: Plan, subject: str, actor: Person | None) -> Changes:
    study = Study.objects.select_for_update().filter(slug__iexact=slug).first()
    changes = _checked(plan, study)  # Again: another import may have come in between.
    if counts := changes.counts():
        study = study or Study.objects.create(
            slug=slug, name=plan.name or slug, description=plan.description
        )
        for revision in write(study, changes):
            smoke_test(revision)
        history.record(study, actor, "imported", subject, after=counts)
        announce(study_topic(study.pk))
    return changes
