"""A lead's changes to many runs at once. Each is one entry in the history, and can be taken back.

The number of queries grows only with the number of different values, and by one per `CHUNK` runs.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from pydantic import Field, TypeAdapter, ValidationError

from benchmark.inputs import BadInput
from benchmark.studies.actions import LevelBook
from benchmark.studies.labels import LONGEST_BATCH, checked_batch
from benchmark.studies.models import Availability, Criterion, Factor, Run, RunLevel, Study
from benchmark.wording import count
from grading.accounts.models import Person
from grading.reports.data.selection import match
from grading.scoring.assignment import ahead, lineup
from grading.scoring.assignment.availability import reasons
from grading.scoring.models import Calibration, Grading, HistoryEntry, Mark
from grading.scoring.refusals import typed
from grading.scoring.rubric_changes import ask_for_missing_marks, tell_graders
from grading.studies import factors, repricing

CHUNK = 10_000
LEVEL = "level:"  # Before a factor's name, it stands where the name of a run's field would.
TAKEN_BACK, REDONE = "took back a change to runs", "made a change to runs again"
EXCLUDED, INCLUDED, BATCH, RENAMED = (
    "excluded runs",
    "included runs again",
    "set the batch of runs",
    "renamed a batch",
)
LEVELLED, COSTED = "set the level of runs", "set whether costs are comparable"
OPENINGS = {
    Availability.OPEN.value: "opened runs for grading",
    Availability.CLOSED.value: "closed runs for grading",
    "": "left it to the default whether runs are open",
}
ORDERS = {"first": "put runs first", "last": "put runs last", "": "put runs in the usual order"}
ACTIONS = [TAKEN_BACK, REDONE, EXCLUDED, INCLUDED, BATCH, RENAMED, LEVELLED, COSTED]
ACTIONS += [*OPENINGS.values(), *ORDERS.values()]

# All that a change to many runs can set, and what each may hold.
_VALUES: dict[str, Any] = {
    "excluded_because": str,
    "batch": Annotated[str, Field(max_length=LONGEST_BATCH)],
    "cost_comparable": bool,
    "availability": Literal["open", "closed", ""],
    "priority": Annotated[int, Field(gt=-(2**31), lt=2**31)],
    LEVEL: Annotated[str, Field(max_length=200)],
}

Ids = Collection[int]


@dataclass(frozen=True)
class Done:
    changed: int
    entry: HistoryEntry | None
    remark: str  # On the runs that could not be changed.


@contextmanager
def runs_held(study: Study) -> Iterator[None]:
    """Around choosing runs and changing them: no other change or claim comes in between."""
    with transaction.atomic():
        lineup.take_turn(study.pk)
        yield


@transaction.atomic
def exclude(study: Study, ids: Ids, reason: str, *, actor: Person | None) -> Done:
    """A run that is excluded already keeps its reason."""
    if not (reason := typed(reason).strip()):
        raise BadInput("Give a reason for excluding the runs. Reports show it.")
    column = _Column(study, "excluded_because")
    wanted = {pk: column.values[pk] or reason for pk in ids if pk in column.values}
    return column.write(wanted, EXCLUDED, actor, reason=reason)


@transaction.atomic
def include(study: Study, ids: Ids, *, actor: Person | None) -> Done:
    return _Column(study, "excluded_because").write(dict.fromkeys(ids, ""), INCLUDED, actor)


@transaction.atomic
def set_batch(
    study: Study, ids: Ids, name: str, *, actor: Person | None, action: str = BATCH
) -> Done:
    """A name that other runs have, in any case or spacing, joins their batch."""
    column, name, chosen = _Column(study, "batch"), checked_batch(name), set(ids)
    others = {batch for pk, batch in column.values.items() if pk not in chosen}
    return column.write(dict.fromkeys(ids, match(name, others) or name), action, actor)


@transaction.atomic
def set_level(study: Study, ids: Ids, factor: str, name: str, *, actor: Person | None) -> Done:
    """A blank level is unknown."""
    column = _Column(study, LEVEL + factor)
    name = column.present(name.strip() and factors.level_name(name))
    return column.write(dict.fromkeys(ids, name), LEVELLED, actor)


@transaction.atomic
def set_cost_comparable(study: Study, ids: Ids, value: bool, *, actor: Person | None) -> Done:
    return _Column(study, "cost_comparable").write(dict.fromkeys(ids, value), COSTED, actor)


@transaction.atomic
def set_availability(study: Study, ids: Ids, value: str, *, actor: Person | None) -> Done:
    """Open gradings go on, and the runs stay in the figures."""
    done = _Column(study, "availability").write(dict.fromkeys(ids, value), OPENINGS[value], actor)
    why = reasons(study) if value == Availability.OPEN else {}
    shut = Counter(why[pk] for pk in ids if pk in why and not why[pk].is_open)
    remarks = (
        f"Graders still do not get {count(n, 'run')}, {each.why}." for each, n in shut.items()
    )
    return replace(done, remark=" ".join(remarks))


@transaction.atomic
def set_order(study: Study, ids: Ids, place: str, *, actor: Person | None) -> Done:
    """Before or after all other runs, or with a blank `place` among those that have no order."""
    column, chosen = _Column(study, "priority"), set(ids)
    others = {0, *(priority for pk, priority in column.values.items() if pk not in chosen)}
    priority = {"first": max(others) + 1, "last": min(others) - 1, "": 0}[place]
    return column.write(dict.fromkeys(ids, priority), ORDERS[place], actor)


def changes_of(study: Study) -> QuerySet[HistoryEntry]:
    """Those that can be taken back, the newest first."""
    return study.history.filter(grading=None, action__in=ACTIONS).order_by("-pk")


@transaction.atomic
def take_back(entry: HistoryEntry, *, actor: Person | None) -> Done:
    """A run that has been changed again since keeps the later value."""
    field, moves = _undo_of(entry)
    column = _Column(entry.study, field)
    ids = {uid: pk for pk, uid in column.uids.items()}
    wanted, missed = dict[int, Any](), 0
    for before, after, uids in moves:
        before, after = column.present(before), column.present(after)
        untouched = [ids[uid] for uid in uids if uid in ids and column.values[ids[uid]] == after]
        wanted |= dict.fromkeys(untouched, before)
        missed += len(uids) - len(untouched)
    since = f"{count(missed, 'run')} had been changed or deleted since. " if missed else ""
    is_redo = entry.action == TAKEN_BACK
    original = entry.reason if entry.action in (TAKEN_BACK, REDONE) else entry.action.capitalize()
    if not is_redo and original.lower() == OPENINGS[Availability.OPEN]:
        # Left to the default, one regraded run would hold its whole batch open.
        begun = {pk for pk in _regraded_since(entry) if wanted.get(pk) == ""}
        wanted = {pk: value for pk, value in wanted.items() if pk not in begun}
        since += f"{count(len(begun), 'run')} stayed open, as grading has begun since." * bool(
            begun
        )
    done = column.write(wanted, REDONE if is_redo else TAKEN_BACK, actor, reason=original)
    return Done(done.changed, done.entry, (since + done.remark).strip())


def _regraded_since(entry: HistoryEntry) -> Iterable[int]:
    later = entry.study.gradings.filter(imported=False, created_at__gte=entry.at)
    return later.filter(run__gradings__imported=True).values_list("run", flat=True)


def _undo_of(entry: HistoryEntry) -> tuple[str, list[tuple[Any, Any, list[str]]]]:
    """The entry may have come in a bundle, whose history can hold anything."""
    match entry.after:
        case {"undo": {"field": str(field), "moves": moves}}:
            if value := _VALUES.get(LEVEL if field.startswith(LEVEL) else field):
                shape: Any = list[tuple[value, value, list[str]]]  # type: ignore[valid-type]
                with suppress(ValidationError):
                    return field, TypeAdapter(shape).validate_python(moves)
    raise BadInput("The history does not say which runs that change was made to.")


class _Column:
    """One field, or one factor, of all a study's runs. Making it takes the study's turn."""

    def __init__(self, study: Study, field: str) -> None:
        self._study, self._field = lineup.take_turn(study.pk), field
        self._factor: Factor | None = None
        runs = study.runs.order_by("pk")
        rows = list(runs.values_list("pk", "uid", "name", "batch"))
        self.uids = {pk: uid for pk, uid, _, _ in rows}
        self._names = {pk: name for pk, _, name, _ in rows}
        self._batches = {pk: batch for pk, _, _, batch in rows}
        self.values: dict[int, Any] = dict.fromkeys(self.uids, "")
        if not field.startswith(LEVEL):
            self.values |= dict(runs.values_list("pk", field))
            return
        name = field.removeprefix(LEVEL)
        self._factor, self._book = factors.named(study, name), LevelBook(study)
        if self._factor is None:
            raise BadInput(f"The study has no factor “{name[:100]}”. Add it under Factors.")
        self.values |= dict(
            RunLevel.objects.filter(factor=self._factor).values_list("run", "level__name")
        )

    def present(self, value: Any) -> Any:
        """A level may have been renamed, or be spelt another way."""
        return self._book.present_names(self._factor.name, value)[1] if self._factor else value

    def write(
        self, wanted: dict[int, Any], action: str, actor: Person | None, reason: str = ""
    ) -> Done:
        fixed, why = self._fixed()
        differing = [pk for pk in self.uids if pk in wanted and wanted[pk] != self.values[pk]]
        changed = [pk for pk in differing if pk not in fixed]
        kept = len(differing) - len(changed)
        remark = f"{count(kept, 'run')} stayed unchanged: {why}" if kept else ""
        if not changed:
            return Done(0, None, remark)
        moves, by_value = defaultdict(list), defaultdict(list)
        for pk in changed:
            moves[self.values[pk], wanted[pk]].append(self.uids[pk])
            by_value[wanted[pk]].append(pk)
        for value, ids in by_value.items():
            for chunk in _chunks(ids):
                self._store(chunk, value, actor)
        label = self._factor.name if self._factor else self._field
        before = factors.by_level(
            [(self._names[pk], self._shown(self.values[pk])) for pk in changed]
        )
        undo = {"field": self._field, "moves": [[*move, uids] for move, uids in moves.items()]}
        after = {label: [self._shown(value) for value in by_value][: factors.MOST_NAMED]}
        batches = {self._batches[pk] for pk in changed}
        where = f" of {min(batches)}" if len(batches) == 1 and any(batches) else ""
        subject = count(len(changed), "run") + where
        factors.log(
            self._study,
            actor,
            action,
            subject,
            before=before,
            after=after | {"undo": undo},
            reason=reason,
        )
        ahead.prepare_again(self._study)
        tell_graders(self._study)
        return Done(len(changed), changes_of(self._study).defer("after").first(), remark)

    def _shown(self, value: Any) -> str:
        if isinstance(value, bool):
            return "comparable" if value else "not comparable"
        blanks = {"excluded_because": "included", "batch": "no batch", "availability": "default"}
        return blanks.get(self._field, "unknown") if value == "" else str(value)

    def _fixed(self) -> tuple[set[int], str]:
        """The runs that keep their value, and why."""
        if self._factor:
            drawn = factors.assigned_by_plans(self._study.runs.all(), self._factor)
            return drawn, f"a plan drew the {self._factor.name} at random."
        if self._field == "excluded_because":
            calibrating = Calibration.objects.filter(run__study=self._study)
            ids = set(calibrating.values_list("run", flat=True))
            return ids, "calibration runs are always excluded."
        return set(), ""

    def _store(self, ids: list[int], value: Any, actor: Person | None) -> None:
        runs = Run.objects.filter(pk__in=ids)
        if self._factor:
            RunLevel.objects.filter(factor=self._factor, run__in=ids).delete()
            for row in self._book.rows(Run(pk=ids[0]), {self._factor.name: value}):
                RunLevel.objects.bulk_create(
                    RunLevel(run_id=pk, factor=row.factor, level=row.level) for pk in ids
                )
            repricing.reprice(runs)
        else:
            runs.update(**{self._field: value})
        if self._field == "excluded_because" and not value:
            ask_for_missing_marks(_lacking_marks(ids), actor)


def _lacking_marks(run_ids: list[int]) -> QuerySet[Grading]:
    """A criterion may have been added while the runs were excluded."""
    marks = Mark.objects.filter(grading=OuterRef(OuterRef("pk")), criterion=OuterRef("pk"))
    unmarked = Criterion.objects.active().filter(
        ~Exists(marks.exclude(outcome="")), task=OuterRef("run__task")
    )
    return Grading.objects.filter(Exists(unmarked), run__in=run_ids)


def _chunks(ids: list[int]) -> Iterator[list[int]]:
    return (ids[start : start + CHUNK] for start in range(0, len(ids), CHUNK))
