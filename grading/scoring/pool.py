"""Which runs a grader may take, and in what order.

It reads the lineup, the open claims and the grader's own work, and never all of a study's runs.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmark.studies.models import Study
from grading.accounts.models import Person, Role
from grading.scoring import lineup
from grading.scoring.lineup_models import Cell, Ticket
from grading.scoring.models import Calibration, Correction, Grading, Repeat
from grading.scoring.quotas import lot

Kind, State = Grading.Kind, Grading.State


@dataclass(frozen=True)
class Offer:
    run_id: int
    kind: Grading.Kind = Kind.REGULAR
    place: int | None = None  # A free one is chosen by the claim.
    displaces: int | None = None  # The id of an idle claim that taking this would end.


def idle_claims(study: Study) -> QuerySet[Grading]:
    """They lapse only when someone else wants the run, so a weekend off costs nobody's work."""
    graders = study.memberships.filter(role=Role.GRADER).values("person")
    in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
    quiet = Q(active_at__lt=timezone.now() - timedelta(hours=study.claim_hours))
    quiet &= ~Exists(in_flight) & Q(submitted_at=None)
    return study.gradings.filter(quiet | ~Q(grader__in=graders), state=State.OPEN)


class Pool:
    """What is left for one person. `lined_up` says that the lineup was just brought up to date."""

    def __init__(self, study: Study, person: Person, *, lined_up: bool = False) -> None:
        if not lined_up:
            lineup.bring_up_to_date(study)
        self._study, self._person = study, person
        self._draw = partial(lot, study, person.username)
        # A run whose claim lapsed may be taken again; one that was passed on may not.
        had = (State.OPEN, State.SUBMITTED, State.PASSED_ON)
        self._own = Grading.with_previews.filter(
            grader=person, study=study, state__in=had, imported=False
        ).order_by()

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
        return list(Cell.objects.filter(study=self._study))

    def _cells_in_turn(self) -> list[Cell]:
        def turn(cell: Cell) -> float:
            had = self._had[cell.pk]
            return (had + self._draw(cell.key, had)) / cell.size

        return sorted(self._cells, key=turn)

    def _vacant_in(self, cell: Cell) -> int:
        return max(0, cell.vacant - self._tally[cell.pk, True, Kind.REGULAR])

    def _next_vacant(self, cell: Cell) -> int | None:
        """Tickets lie round a circle by their lots, and each draw starts at a point of its own."""
        start = self._draw("ticket", cell.key, self._had[cell.pk])
        tickets = Ticket.objects.filter(cell=cell.pk, vacant=True)
        if self._tally[cell.pk, True, Kind.REGULAR]:
            tickets = tickets.exclude(self._had_run("run")).exclude(run__in=self._adjudicated)
        in_order = tickets.order_by("lot").values_list("pk", flat=True)
        return in_order.filter(lot__gte=start).first() or in_order.first()

    def _had_run(self, field: str, kind: Grading.Kind = Kind.REGULAR) -> Q:
        return Q(**{f"{field}__in": self._own.filter(kind=kind).values("run")})

    @cached_property
    def _adjudicated(self) -> dict[int, tuple[int, bool]]:
        """Whoever has opened a run's dispute knows its marks, and can no longer grade it."""
        opened = self._person.adjudications.filter(opened_at__isnull=False)
        rows = opened.filter(run__study=self._study).values_list(
            "run", "run__ticket__cell", "run__ticket__vacant"
        )
        return {run_id: (cell_id, vacant) for run_id, cell_id, vacant in rows}

    @cached_property
    def _tally(self) -> Counter[tuple[int, bool, str]]:
        """The runs that the person has had: by cell, by whether they are vacant, and by kind."""
        rows = self._own.exclude(kind=Kind.PREVIEW).values_list(
            "run__ticket__cell", "run__ticket__vacant", "kind"
        )
        tally = Counter({row[:3]: row[3] for row in rows.annotate(Count("pk"))})
        tally.update((*ticket, Kind.REGULAR) for ticket in self._adjudicated.values())
        return tally

    @cached_property
    def _had(self) -> Counter[int]:
        had = Counter[int]()
        for (cell_id, _, _), count in self._tally.items():
            had[cell_id] += count
        return had

    @cached_property
    def _calibrations(self) -> list[int]:
        # There are few in all, and a filter by study would have the database walk its runs.
        rows = Calibration.objects.order_by("run").values_list("run", "run__study", "known__grader")
        run_ids = [
            run_id
            for run_id, study_id, grader_id in rows
            if study_id == self._study.pk and grader_id != self._person.pk
        ]
        if not run_ids:
            return []
        done = set(self._own.filter(kind=Kind.CALIBRATION).values_list("run", flat=True))
        return [run_id for run_id in run_ids if run_id not in done]

    @cached_property
    def _repeats(self) -> list[tuple[int, int, datetime]]:
        drawn = Repeat.objects.filter(of__grader=self._person, of__study=self._study)
        columns = ("of__run", "of__run__ticket__cell", "due_at", "of__run__ticket__lot")
        rows = [row for row in drawn.values_list(*columns) if row[1]]
        if not rows:
            return []
        done = set(self._own.filter(kind=Kind.REPEAT).values_list("run", flat=True))
        return [row[:3] for row in sorted(rows, key=lambda row: row[3]) if row[0] not in done]

    @cached_property
    def _due_repeats(self) -> dict[int, list[int]]:
        now, due = timezone.now(), defaultdict(list)
        for run_id, cell_id, due_at in self._repeats:
            if due_at <= now:
                due[cell_id].append(run_id)
        return due

    def _on_full_runs(self, claims: QuerySet[Grading]) -> QuerySet[Grading]:
        full = claims.filter(place__isnull=False, run__ticket__vacant=False).order_by()
        return full.exclude(self._had_run("run")).exclude(run__in=self._adjudicated)

    @cached_property
    def _lapsed(self) -> dict[int, dict[int, Offer]]:
        """By cell and then by run."""
        rows = self._on_full_runs(idle_claims(self._study)).values_list(
            "run__ticket__lot", "pk", "run", "place", "run__ticket__cell"
        )
        lapsed: dict[int, dict[int, Offer]] = defaultdict(dict)
        for _, pk, run_id, place, cell_id in sorted(rows):
            lapsed[cell_id].setdefault(run_id, Offer(run_id, Kind.REGULAR, place, pk))
        return lapsed
