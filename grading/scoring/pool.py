"""Which runs a grader may take, and in what order.

It reads the lineup, the open claims and the grader's own work, and never all of a study's runs.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

from django.db.models import QuerySet
from django.utils import timezone

from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.scoring import lineup, pool_reads
from grading.scoring.lineup_models import Cell
from grading.scoring.models import Grading
from grading.scoring.quotas import lot, whole_lot

Kind, State = Grading.Kind, Grading.State


@dataclass(frozen=True)
class Offer:
    run_id: int
    kind: Grading.Kind = Kind.REGULAR
    place: int | None = None  # A free one is chosen by the claim.
    displaces: int | None = None  # The id of an idle claim that taking this would end.


class Pool:
    """What is left for one person. `lined_up` says that the lineup was just brought up to date."""

    def __init__(self, study: Study, person: Person, *, lined_up: bool = False) -> None:
        if not lined_up:
            lineup.bring_up_to_date(study)
        self._study, self._person = study, person
        self._draw = partial(lot, study, person.username)
        self._ids = study.pk, person.pk

    def first(self) -> Offer | None:
        """Calibration first, and others' idle claims last.

        In between, the configuration of which the grader has had the smallest share comes next,
        with a seeded jitter. That spreads configurations evenly over graders and over time.
        """
        if self._calibrations:
            return Offer(self._calibrations[0], Kind.CALIBRATION)
        for cell in self._cells_in_turn():
            repeats, vacant = self._due_repeats.get(cell.pk, []), self._vacant_in(cell)
            start = self._draw("start", cell.key, self._had[cell.pk])
            if (pick := int(start * (len(repeats) + vacant))) < len(repeats):
                return Offer(repeats[pick], Kind.REPEAT)
            if vacant and (run_id := self._next_vacant(cell)):
                return Offer(run_id)
        for cell in self._cells_in_turn():
            if lapsed := self._lapsed.get(cell.pk):
                return next(iter(lapsed.values()))
        return None

    @property
    def unclaimed(self) -> int:
        waiting = [self._calibrations, *self._due_repeats.values(), *self._lapsed.values()]
        return sum(map(self._vacant_in, self._cells)) + sum(map(len, waiting))

    @property
    def held_by_others(self) -> int:
        held = self._on_full_runs(self._study.gradings.filter(state=State.OPEN))
        return len(set(held.values_list("run", flat=True))) - sum(map(len, self._lapsed.values()))

    @property
    def due_later(self) -> int:
        return len(self._repeats) - sum(map(len, self._due_repeats.values()))

    @cached_property
    def _cells(self) -> list[Cell]:
        return pool_reads.cells(self._study.pk)

    def _cells_in_turn(self) -> list[Cell]:
        def turn(cell: Cell) -> float:
            had = self._had[cell.pk]
            return (had + self._draw(cell.key, had)) / cell.size

        return sorted(self._cells, key=turn)

    def _vacant_in(self, cell: Cell) -> int:
        return max(0, cell.vacant - self._tally[cell.pk, True, Kind.REGULAR])

    def _next_vacant(self, cell: Cell) -> int | None:
        """Tickets lie round a circle by their lots, and each draw starts at a point of its own."""
        start = whole_lot(self._study, self._person.username, cell.key, self._had[cell.pk], "from")
        found = pool_reads.next_vacant(*self._ids, cell.pk, start)
        return next(iter(found or pool_reads.next_vacant(*self._ids, cell.pk, 0)), None)

    @cached_property
    def _tally(self) -> Counter[tuple[int, bool, str]]:
        """The runs that the person has had: by cell, by whether they are vacant, and by kind."""
        rows = (row for row in pool_reads.tally(*self._ids) if row[0] is not None)
        tally = Counter({(where // 2, bool(where % 2), kind): n for where, kind, n in rows})
        tally.update((*each, Kind.REGULAR) for each in pool_reads.adjudicated_tickets(*self._ids))
        return tally

    @cached_property
    def _had(self) -> Counter[int]:
        had = Counter[int]()
        for (cell_id, _, _), count in self._tally.items():
            had[cell_id] += count
        return had

    @cached_property
    def _calibrations(self) -> list[int]:
        rows = pool_reads.calibrations(self._person.pk)
        return [run_id for run_id, study_id in rows if study_id == self._study.pk]

    @cached_property
    def _repeats(self) -> list[tuple[int, int, datetime]]:
        return pool_reads.repeats(*self._ids) if pool_reads.any_repeat() else []

    @cached_property
    def _due_repeats(self) -> dict[int, list[int]]:
        now, due = timezone.now(), defaultdict(list)
        for run_id, cell_id, due_at in self._repeats:
            if due_at <= now:
                due[cell_id].append(run_id)
        return due

    def _on_full_runs(self, claims: QuerySet[Grading]) -> QuerySet[Grading]:
        full = claims.filter(place__isnull=False, run__ticket__vacant=False).order_by()
        return pool_reads.not_had(full, *self._ids)

    @cached_property
    def _lapsed(self) -> dict[int, dict[int, Offer]]:
        """By cell and then by run."""
        rows = self._on_full_runs(pool_reads.idle_claims(self._study)).values_list(
            "run__ticket__lot", "pk", "run", "place", "run__ticket__cell"
        )
        lapsed: dict[int, dict[int, Offer]] = defaultdict(dict)
        for _, pk, run_id, place, cell_id in sorted(rows):
            lapsed[cell_id].setdefault(run_id, Offer(run_id, Kind.REGULAR, place, pk))
        return lapsed
