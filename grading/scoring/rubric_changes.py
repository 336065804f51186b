"""Changing a rubric once grading may have begun."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from operator import countOf
from typing import Any

from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery
from django.utils import timezone

from benchmark.artifacts import absent
from benchmark.inputs import BadInput
from benchmark.jobs import notices
from benchmark.sandbox import actions as sandbox
from benchmark.studies.models import Criterion, Mode, Study, Task
from benchmark.studies.rubric import CriterionSpec
from benchmark.studies.scales import UNJUDGED
from grading.accounts.models import Person, Role
from grading.scoring import corrections, history, misses, probes
from grading.scoring.assignment import lineup
from grading.scoring.assignment.availability import Reason, reasons
from grading.scoring.assignment.seals import grades_blind
from grading.scoring.gradings import announce, grader_topic, locked
from grading.scoring.models import Grading, HistoryEntry, Mark
from grading.scoring.refusals import Refused
from grading.scoring.rules import Scorecard

WORDING = {"title", "steps", "passing", "failing"}
SETUP = {"layer", "weight", "mode", "panes", "depends_on"}
REOPENED = "reopened for a criterion"

State = Grading.State


@dataclass(frozen=True)
class Effect:
    """What a criterion that they lack does to a task's submitted gradings."""

    reopened: int
    unblinded: int  # Of those, as their graders can by now see configurations.
    lacking: int  # Imported, or their grader or their files are not here: nobody can be sent back.
    opened: int = 0  # Runs that were closed only because their imported marks were complete.


@transaction.atomic
def change(criterion: Criterion, *, actor: Person | None, **values: Any) -> None:
    """Its wording or its set-up. Marks stay as they are."""
    criterion = _current(criterion)
    _check_dependencies(criterion.task, criterion.key, values.get("depends_on", []))
    for names, action in ((WORDING, "reworded a criterion"), (SETUP, "changed a criterion")):
        before = {name: getattr(criterion, name) for name in values if name in names}
        if after := {name: values[name] for name in before if values[name] != before[name]}:
            before = {name: before[name] for name in after}
            Criterion.objects.filter(pk=criterion.pk).update(**after)
            _log(criterion, actor, action, before=before, after=after)
    probes.hold_back(Criterion.objects.get(pk=criterion.pk), before=criterion)
    if values.get("mode") == Mode.DEV:
        _smoke_test_dev_mode(criterion.task)


def _smoke_test_dev_mode(task: Task) -> None:
    """Artifacts are tested in that mode only once a criterion asks for it."""
    sandbox.reconsider(task.runs.exclude(revisions__smoke_tests__mode=Mode.DEV), [])


def _check_dependencies(task: Task, key: str, depends_on: list[str]) -> None:
    graph = dict(task.criteria.values_list("key", "depends_on"))
    for other in depends_on:
        if other not in graph:
            raise BadInput(f"There is no criterion {other} to depend on. Choose from the rubric's.")
    try:
        TopologicalSorter({**graph, key: depends_on}).prepare()
    except CycleError as error:
        circle = " → ".join(reversed(error.args[1]))
        raise BadInput(f"That would make a circle: {circle}. Leave one of them out.") from None


@transaction.atomic
def add(task: Task, spec: CriterionSpec, *, actor: Person | None) -> Effect:
    take_turn(task.pk)
    keys = dict(task.criteria.values_list("key", "retired_at"))
    if spec.key in keys:
        cure = "It is retired: restore it, or choose" if keys[spec.key] else "Choose"
        raise BadInput(f"The task has a criterion {spec.key} already. {cure} another key.")
    _check_dependencies(task, spec.key, spec.depends_on)
    last = task.criteria.aggregate(last=Max("position"))["last"] or 0
    effect = effect_on(task)
    criterion = task.criteria.create(position=last + 1, **asdict(spec))
    _reopen_for(criterion, actor, Q())
    probes.hold_back(criterion)
    if spec.mode == Mode.DEV:
        _smoke_test_dev_mode(task)
    _log(criterion, actor, "added a criterion", after=asdict(spec))
    return effect


@transaction.atomic
def retire(criterion: Criterion, *, actor: Person | None) -> None:
    """Its marks are kept, and so is the reason why those that it blocked are broken."""
    criterion = _current(criterion)
    active = Criterion.objects.active().filter(task=criterion.task)
    if criterion.retired_at:
        raise BadInput(f"Criterion {criterion.key} is retired already.")
    if active.count() == 1:
        raise BadInput(f"Criterion {criterion.key} is the task's last. Add another one first.")
    criterion.retired_at = timezone.now()
    criterion.save(update_fields=["retired_at"])
    _log(criterion, actor, "retired a criterion")
    _call_off(criterion.task, set(active.values_list("key", flat=True)), actor)


def is_unused(task: Task) -> bool:
    """Whether nobody has begun to grade by its rubric."""
    return not Grading.objects.filter(run__task=task).exists()


@transaction.atomic
def remove(criterion: Criterion, *, actor: Person | None) -> None:
    """For a slip in a rubric that is still being written."""
    criterion = _current(criterion)
    task, key = criterion.task, criterion.key
    if not is_unused(task):
        raise BadInput(f"Grading has begun, so criterion {key} can only be retired.")
    if not Criterion.objects.active().filter(task=task).exclude(key=key).exists():
        raise BadInput(f"Criterion {key} is the task's last. Add another one first.")
    for other in task.criteria.all():
        if key in other.depends_on:
            inherited = dict.fromkeys([*other.depends_on, *criterion.depends_on])
            other.depends_on = [each for each in inherited if each != key]
            other.save(update_fields=["depends_on"])
    criterion.delete()
    _log(criterion, actor, "removed a criterion", before={"title": criterion.title})


@transaction.atomic
def restore(criterion: Criterion, *, actor: Person | None) -> Effect:
    """To a grading that was submitted without it, this is the same as adding it."""
    criterion = _current(criterion)
    if not criterion.retired_at:
        raise BadInput(f"Criterion {criterion.key} is not retired.")
    effect = effect_on(criterion.task, criterion)
    criterion.retired_at = None
    criterion.save(update_fields=["retired_at"])
    _reopen_for(criterion, actor, Q())
    _log(criterion, actor, "restored a criterion")
    return effect


def effect_on(task: Task, restored: Criterion | None = None) -> Effect:
    """What adding a criterion would do, or restoring that one."""
    lacking = _submitted_without(task, restored)
    reopened = _with_a_grader(lacking, task)
    count = reopened.count()
    unblinded = reopened.filter(blind=True, grader__in=_sighted(reopened, task)).count()
    marked = Mark.objects.filter(criterion=restored, grading__imported=True)
    unmarked = task.runs.exclude(pk__in=marked.exclude(outcome__in=UNJUDGED).values("grading__run"))
    opened = countOf(reasons(task.study, unmarked).values(), Reason.IMPORTED)
    return Effect(count, unblinded, lacking.count() - count, opened)


def _current(criterion: Criterion) -> Criterion:
    return take_turn(criterion.task_id).criteria.get(pk=criterion.pk)


def take_turn(task_id: int) -> Task:
    """Changes to one rubric take turns, also with claims and with the gradings that are open.

    Else one could be submitted without a criterion that is just being added, and not be reopened.
    """
    task = Task.objects.get(pk=task_id)
    lineup.take_turn(task.study_id)
    under_way = Grading.objects.filter(study=task.study_id, state=State.OPEN)
    list(under_way.select_for_update(no_key=True).values_list("pk"))
    return task


def _submitted_without(task: Task, criterion: Criterion | None) -> QuerySet[Grading]:
    """Of those that are results. One with only ratings never stood for its run."""
    marks = Mark.objects.filter(grading=OuterRef("pk"))
    found = Grading.objects.filter(
        Exists(marks),
        run__task=task,
        run__excluded_because="",
        kind=Grading.Kind.REGULAR,
        state=State.SUBMITTED,
    )
    if criterion:
        return found.exclude(Exists(marks.filter(criterion=criterion).exclude(outcome="")))
    return found


def _with_a_grader(gradings: QuerySet[Grading], task: Task) -> QuerySet[Grading]:
    graders = task.study.memberships.filter(role=Role.GRADER).values("person")
    made_here = gradings.filter(imported=False, grader__in=graders)
    return made_here.exclude(run__revisions__artifact=absent.DIGEST)


def _sighted(gradings: QuerySet[Grading], task: Task) -> list[int]:
    people = Person.objects.filter(pk__in=gradings.values("grader"))
    return [person.pk for person in people if not grades_blind(person, task.study)]


def _sent_back(task: Task) -> QuerySet[Grading]:
    return Grading.objects.filter(run__task=task, state=State.OPEN).exclude(reopened_for=[])


def ask_for_missing_marks(gradings: QuerySet[Grading], actor: Person | None) -> None:
    """For those that were passed over when a criterion was added, as an excluded run's are."""
    submitted = gradings.filter(state=State.SUBMITTED, imported=False)
    among = list(submitted.values_list("pk", flat=True))
    for task in Task.objects.filter(runs__gradings__in=among).distinct():
        for criterion in task.criteria.active():
            _reopen_for(criterion, actor, Q(pk__in=among))
        tell_graders(task.study)


def _reopen_for(criterion: Criterion, actor: Person | None, among: Q) -> None:
    task, key = criterion.task, criterion.key
    submitted = _with_a_grader(_submitted_without(task, criterion), task).filter(among)
    # Asked first: once a grading is open again, a seal that was due to lift would hold.
    sighted = _sighted(submitted, task)
    marked = Mark.objects.filter(criterion=criterion).exclude(outcome="").values("grading")
    gradings = [*submitted, *_sent_back(task).filter(among).exclude(pk__in=marked)]
    entries = []
    for grading in gradings:
        entry = _entry(grading, actor, REOPENED, key)
        if grading.blind and grading.grader_id in sighted:
            grading.blind = False
            entry.before, entry.after = {"blind": True}, {"blind": False}
        grading.state, grading.active_at = State.OPEN, timezone.now()
        grading.reopened_for = list(dict.fromkeys([*grading.reopened_for, key]))
        entries.append(entry)
    fields = ["state", "blind", "active_at", "reopened_for"]
    Grading.objects.bulk_update(gradings, fields, batch_size=200)
    HistoryEntry.objects.bulk_create(entries)


def _call_off(task: Task, active: set[str], actor: Person | None) -> None:
    """Puts back as they were the untouched gradings that have nothing left to be reopened for."""
    newest = HistoryEntry.objects.filter(grading=OuterRef("pk")).order_by("-pk")
    untouched = _sent_back(task).alias(last=Subquery(newest.values("action")[:1]))
    for grading in untouched.filter(last=REOPENED):
        if active.isdisjoint(grading.reopened_for):
            grading.blind = grading.blind or _reopening_unblinded(grading.history.order_by("-pk"))
            grading.state, grading.reopened_for = State.SUBMITTED, []
            grading.save(update_fields=["state", "blind", "reopened_for"])
            history.record(grading, actor, "locked again", reason="The criterion was retired.")
            sandbox.release(grading.owner_key)
            notices.announce(notices.owner_topic(grading.owner_key))


def _reopening_unblinded(newest_first: Iterable[HistoryEntry]) -> bool:
    for entry in newest_first:
        if entry.action != REOPENED:
            break
        if entry.before:
            return True
    return False


def _entry(grading: Grading, actor: Person | None, action: str, subject: str) -> HistoryEntry:
    name = actor.username if actor else ""
    return HistoryEntry(
        study_id=grading.study_id, grading=grading, actor=name, action=action, subject=subject
    )


def _log(criterion: Criterion, actor: Person | None, action: str, **sides: Any) -> None:
    log(criterion.task, criterion.key, actor, action, **sides)


def log(task: Task, key: str, actor: Person | None, action: str, **sides: Any) -> None:
    """`key` is a criterion's or a rating's, or blank for the task itself."""
    history.record(task.study, actor, action, f"{task.key}/{key}" if key else task.key, **sides)
    notices.announce(notices.study_topic(task.study_id))
    tell_graders(task.study)


def last_changed(criterion: Criterion) -> datetime:
    """The study's own beginning, if the history has no change of it."""
    study, subject = criterion.task.study, f"{criterion.task.key}/{criterion.key}"
    last = study.history.filter(grading=None, subject=subject).order_by("at").last()
    return last.at if last else study.created_at


def tell_graders(study: Study) -> None:
    for person_id in study.memberships.filter(role=Role.GRADER).values_list("person"):
        notices.announce(grader_topic(*person_id))


@transaction.atomic
def lock_again(grading: Grading, actor: Person | None, reason: str) -> None:
    """Ends a reopening, with the marks as they now stand."""
    grading = locked(grading)
    if grading.state != State.OPEN or not grading.submitted_at:
        raise Refused("Only a grading that was reopened can be locked again.")
    grading.state, grading.reopened_for = State.SUBMITTED, []
    grading.save(update_fields=["state", "reopened_for"])
    corrections.withdraw_all(Scorecard(grading))
    history.record(grading, actor, "locked again", reason=reason)
    misses.record(Grading.objects.filter(pk=grading.pk))
    sandbox.release(grading.owner_key)
    announce(grading)
