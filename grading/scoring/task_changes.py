"""Changing a task itself, its ratings, and the order of its rubric."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q
from django.utils.text import slugify

from benchmark.inputs import BadInput
from benchmark.jobs import notices
from benchmark.studies import scales
from benchmark.studies.models import Criterion, RatingScale, Study, Task
from benchmark.studies.scales import Scale
from benchmark.wording import some
from grading.accounts.models import Person
from grading.scoring import history
from grading.scoring.models import Correction, Grading, Mark
from grading.scoring.rubric_changes import log, take_turn, tell_graders

_MEANINGFUL = ~Q(outcome__in=scales.UNJUDGED) | ~Q(failed_rounds=[])


def is_marked(task: Task) -> bool:
    """Whether anything is on record that only its present outcomes give a meaning."""
    marks = Mark.objects.filter(criterion__task=task)
    return (
        marks.filter(_MEANINGFUL).exists()
        or Correction.objects.filter(grading__run__task=task).exists()
    )


def marked_tasks(study: Study) -> set[int]:
    """The ids of those that `is_marked` holds for."""
    marks = Mark.objects.filter(_MEANINGFUL, criterion__task=OuterRef("pk"))
    corrections = Correction.objects.filter(grading__run__task=OuterRef("pk"))
    return set(study.tasks.filter(Exists(marks) | Exists(corrections)).values_list("pk", flat=True))


@transaction.atomic
def give_scale(study: Study, tasks: Sequence[Task], scale: Scale, *, actor: Person | None) -> None:
    """To many tasks that have no marks, as one entry in the history."""
    if not (tasks := [task for task in tasks if task.scale != scale]):
        return
    take_turn(tasks[0].pk)
    scales.check_stored(scale.stored())
    marked = marked_tasks(study)
    if keys := [task.key for task in tasks if task.pk in marked]:
        raise BadInput(f"These tasks now have marks, so nothing was changed: {some(keys)}.")
    rekeyed = [task.pk for task in tasks if task.scale.keys != scale.keys]
    Grading.objects.filter(run__task__in=rekeyed).update(first_delivery_only=False)
    study.tasks.filter(pk__in=[task.pk for task in tasks]).update(outcomes=scale.stored())
    before = [line for each in dict.fromkeys(t.scale for t in tasks) for line in _in_words(each)]
    subject = some([task.key for task in tasks])
    history.record(study, actor, "changed a scale", subject, before=before, after=_in_words(scale))
    notices.announce(notices.study_topic(study.pk))
    tell_graders(study)


@transaction.atomic
def change(task: Task, *, actor: Person | None, scale: Scale | None = None, **values: Any) -> None:
    """Marks hold keys, so new points and labels count for old gradings too."""
    take_turn(task.pk)
    task = _current(task)
    _update(task, task, "", actor, "changed a task", values)
    if scale and scale != task.scale:
        _change_scale(task, scale, actor)


def _change_scale(task: Task, scale: Scale, actor: Person | None) -> None:
    before = task.scale
    scales.check_stored(scale.stored())
    if scale.keys != before.keys:
        if is_marked(task):
            raise BadInput(
                f"The task has marks, so it keeps its outcomes: {', '.join(before.keys)}. "
                "For another scale, write another task."
            )
        Grading.objects.filter(run__task=task).update(first_delivery_only=False)  # Now all are.
    task.outcomes = scale.stored()
    task.save(update_fields=["outcomes"])
    log(task, "", actor, "changed a scale", before=_in_words(before), after=_in_words(scale))


def _in_words(scale: Scale) -> list[str]:
    return [f"{each.label} ({each.key}): {each.points:.10g}" for each in scale.outcomes]


@transaction.atomic
def remove(task: Task, *, actor: Person | None) -> None:
    task = _current(task)
    if task.runs.exists() or task.plans.exists():
        raise BadInput("Only a task that has no runs and no plans can be removed.")
    before = {"title": task.title}
    if probes := ", ".join(task.probes.values_list("name", flat=True)):
        before["probes"] = probes
    log(task, "", actor, "removed a task", before=before)
    task.delete()


@transaction.atomic
def move(row: Criterion | RatingScale, *, up: bool, actor: Person | None) -> None:
    """By one place, if there is one."""
    task = _current(row.task)
    siblings: Any = task.criteria if isinstance(row, Criterion) else task.rating_scales
    rows = list(siblings.all())
    if row not in rows:
        return
    before = [each.key for each in rows]
    place = rows.index(row)
    if 0 <= (other := place - 1 if up else place + 1) < len(rows):
        rows[place], rows[other] = rows[other], rows[place]
        for position, each in enumerate(rows):
            each.position = position
        siblings.bulk_update(rows, ["position"])
        after = [each.key for each in rows]
        log(task, row.key, actor, "reordered the rubric", before=before, after=after)


@transaction.atomic
def add_rating(task: Task, title: str, guidance: str, *, actor: Person | None) -> RatingScale:
    """Ratings are optional, so no grading is reopened for it."""
    task = _current(task)
    key = slugify(title, allow_unicode=True)[:40]
    if not key:
        raise BadInput("Give the rating a title with a letter or a digit in it.")
    if twin := task.rating_scales.filter(key=key).first():
        raise BadInput(f"The rating “{twin.title}” has the key {key}. Choose another title.")
    last = task.rating_scales.aggregate(last=Max("position"))["last"] or 0
    scale = task.rating_scales.create(key=key, position=last + 1, title=title, guidance=guidance)
    log(task, key, actor, "added a rating", after={"title": title, "guidance": guidance})
    return scale


@transaction.atomic
def reword_rating(scale: RatingScale, title: str, guidance: str, *, actor: Person | None) -> None:
    values = {"title": title, "guidance": guidance}
    _update(scale, _current(scale.task), scale.key, actor, "reworded a rating", values)


@transaction.atomic
def remove_rating(scale: RatingScale, *, actor: Person | None) -> None:
    task = _current(scale.task)
    if scale.ratings.exists():
        raise BadInput(f"Runs have been rated on “{scale.title}”, so it can only be reworded.")
    scale.delete()
    log(task, scale.key, actor, "removed a rating", before={"title": scale.title})


def _current(task: Task) -> Task:
    return Task.objects.select_for_update().get(pk=task.pk)


def _update(
    row: Task | RatingScale,
    task: Task,
    key: str,
    actor: Person | None,
    action: str,
    values: dict[str, Any],
) -> None:
    if after := {name: value for name, value in values.items() if getattr(row, name) != value}:
        before = {name: getattr(row, name) for name in after}
        type(row).objects.filter(pk=row.pk).update(**after)
        log(task, key, actor, action, before=before, after=after)
