"""Which runs a grader may take, and in what order.

It reads the lineup, the open claims and the grader's own work, and never all of a study's runs.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property, partial
from operator import countOf
from typing import Any, NamedTuple, TypeVar

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone

from benchmark.artifacts.models import Revision
from benchmark.probes.models import Probe
from benchmark.studies.models import Study
from grading.accounts.models import Person, Role
from grading.scoring.assignment import lineup
from grading.scoring.assignment.availability import deliveries
from grading.scoring.assignment.models import Cell, Ticket
from grading.scoring.assignment.quotas import seeded_fraction, seeded_integer
from grading.scoring.disputes.models import Adjudication
from grading.scoring.models import Calibration, Correction, Grading, Repeat

Kind, State = Grading.Kind, Grading.State
Rows = TypeVar("Rows", bound=QuerySet[Any, Any])

# A run whose claim lapsed may be taken again; one that was passed on may not.
HAD = Q(imported=False, state__in=(State.OPEN, State.SUBMITTED, State.PASSED_ON))


def idle_claims(study: Study) -> QuerySet[Grading]:
    """They lapse only when someone else wants the run, so a weekend off costs nobody's work."""
    graders = study.memberships.filter(role=Role.GRADER).values("person")
    in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
    quiet = Q(active_at__lt=timezone.now() - timedelta(hours=study.claim_hours))
    quiet &= ~Exists(in_flight) & Q(submitted_at=None)
    return study.gradings.filter(quiet | ~Q(grader__in=graders), state=State.OPEN)


def _has_had(run: str, person: Person, kind: Grading.Kind) -> Exists:
    # Adding nothing keeps the database from starting at the grader, who has far more than the run.
    of_run = Grading.objects.filter(HAD, run=OuterRef(run), kind=kind)
    return Exists(of_run.alias(who=F("grader") + 0).filter(who=person.pk))


class _InUse(NamedTuple):
    """Most installations have none of these, and one question then spares three longer ones."""

    calibrations: bool
    repeats: bool
    adjudications: bool


@dataclass(frozen=True)
class NextRun:
    run_id: int
    kind: Grading.Kind = Kind.REGULAR
    place: int | None = None  # A free one is chosen by the claim.
    displaces: int | None = None  # The id of an idle claim that taking this would end.
    cell_id: int | None = None  # Of any but a calibration run.

    def delivered(self) -> Revision:
        """It says whether graders are `offered_findings`, which spares each claim a query."""
        shown = Probe.objects.filter(task=OuterRef("run__task"), shown=True)
        revisions = Revision.objects.select_related("run__task")
        revisions = revisions.annotate(offered_findings=Exists(shown))
        return revisions.filter(run=self.run_id, owner="").earliest("number")


class Pool:
    """What is left for one person. `lined_up` says that the lineup was just brought up to date."""

    def __init__(self, study: Study, person: Person, *, lined_up: bool = False) -> None:
        if not lined_up:
            lineup.bring_up_to_date(study)
        self._study, self._person = study, person
        self._draw = partial(seeded_fraction, study, person.username)
        self._supposed_gone: dict[int, int] = {}  # In a forecast: vacant runs, and their cells.

    def first(self) -> NextRun | None:
        """Calibration first, and others' idle claims last.

        In between, the lead's order holds. Among runs of one priority, the configuration of which
        the grader has had the smallest share comes next, with a seeded jitter. That spreads
        configurations evenly over graders and over time.
        """
        if self._calibrations:
            return NextRun(self._calibrations[0], Kind.CALIBRATION)
        for cell in self._in_turn(c for c in self._cells if c.vacant or c.pk in self._due_repeats):
            repeats, vacant = self._due_repeats.get(cell.pk, []), self._vacant_in(cell)
            start = self._draw("start", cell.key, self._had[cell.pk])
            if (pick := int(start * (len(repeats) + vacant))) < len(repeats):
                return NextRun(repeats[pick], Kind.REPEAT, cell_id=cell.pk)
            if vacant and (run_id := self._next_vacant(cell)):
                return NextRun(run_id, cell_id=cell.pk)
        for cell in self._in_turn(c for c in self._cells if c.pk in self._lapsed):
            if lapsed := self._lapsed.get(cell.pk):
                return next(iter(lapsed.values()))
        return None

    def forecast(self, count: int, *, gone: Collection[int] = ()) -> list[NextRun]:
        """What so many claims in a row would give, if others took the vacant runs that are `gone`.

        The pool is of no further use afterwards.
        """
        if gone:
            open_to_person = self._not_had(Ticket.objects.filter(pk__in=gone))
            self._supposed_gone = dict(open_to_person.values_list("pk", "cell"))
        found: list[NextRun] = []
        while len(found) < count and (next_run := self.first()):
            found.append(next_run)
            self._suppose_claimed(next_run)
        return found

    def _suppose_claimed(self, next_run: NextRun) -> None:
        run_id, cell_id = next_run.run_id, next_run.cell_id
        if cell_id is None:
            self._calibrations.remove(run_id)
            self._had.update(Ticket.objects.filter(pk=run_id).values_list("cell", flat=True))
            return
        self._had[cell_id] += 1
        if next_run.kind == Kind.REPEAT:
            self._due_repeats[cell_id].remove(run_id)
        elif next_run.displaces:
            del self._lapsed[cell_id][run_id]
        else:
            self._supposed_gone[run_id] = cell_id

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

    def _in_turn(self, cells: Iterable[Cell]) -> list[Cell]:
        def turn(cell: Cell) -> tuple[int, float]:
            had = self._had[cell.pk]
            return -cell.priority, (had + self._draw(cell.key, had)) / cell.size

        return sorted(cells, key=turn)

    def _vacant_in(self, cell: Cell) -> int:
        gone = countOf(self._supposed_gone.values(), cell.pk)
        return max(0, cell.vacant - self._tally[cell.pk, True, Kind.REGULAR] - gone)

    def _next_vacant(self, cell: Cell) -> int | None:
        """Tickets lie round a circle by their lots, and each draw starts at a point of its own."""
        had = self._had[cell.pk]
        start = seeded_integer(self._study, self._person.username, cell.key, had, "from")
        vacant = self._not_had(Ticket.objects.filter(cell=cell, vacant=True))
        if self._supposed_gone:
            vacant = vacant.exclude(pk__in=self._supposed_gone)
        run_ids = vacant.order_by("lot").values_list("pk", flat=True)
        return run_ids.filter(lot__gte=start).first() or run_ids.first()

    @cached_property
    def _in_use(self) -> _InUse:
        kinds = (Calibration.objects.all(), Repeat.objects.all(), self._person.adjudications.all())
        return _InUse(*Study.objects.values_list(*map(Exists, kinds)).get(pk=self._study.pk))

    def _adjudicated(self) -> QuerySet[Adjudication]:
        """Whoever has opened a run's dispute knows its marks, and can no longer grade it."""
        return self._person.adjudications.filter(opened_at__isnull=False, run__study=self._study)

    def _not_had(self, rows: Rows) -> Rows:
        if self._in_use.adjudications:
            rows = rows.filter(~Exists(self._adjudicated().filter(run=OuterRef("run"))))
        return rows.filter(~_has_had("run", self._person, Kind.REGULAR))

    @cached_property
    def _tally(self) -> Counter[tuple[int, bool, str]]:
        """The runs that the person has had: by cell, by whether they are vacant, and by kind."""
        own = Grading.objects.filter(HAD, grader=self._person, study=self._study).order_by()
        # A join would go through the runs, and read a page of the disk for each. A subquery has
        # one column, so this is twice the cell's id, plus one if the run is vacant.
        both = 2 * F("cell") + Case(When(vacant=True, then=1), default=0)
        ticket = Subquery(Ticket.objects.filter(pk=OuterRef("run")).values_list(both))
        rows = own.annotate(where=ticket).values_list("where", "kind").annotate(Count("pk"))
        tally = Counter(
            {(where // 2, bool(where % 2), kind): n for where, kind, n in rows if where}
        )
        if self._in_use.adjudications:
            known = self._adjudicated().values_list("run__ticket__cell", "run__ticket__vacant")
            tally.update((*each, Kind.REGULAR) for each in known)
        return tally

    @cached_property
    def _had(self) -> Counter[int]:
        had = Counter[int]()
        for (cell_id, _, _), count in self._tally.items():
            had[cell_id] += count
        return had

    @cached_property
    def _calibrations(self) -> list[int]:
        if not self._in_use.calibrations:
            return []
        # Of every study: there are few, and a filter by study has the database walk all its runs.
        has_files = Exists(deliveries().filter(run=OuterRef("run")))
        due = Calibration.objects.filter(
            has_files, ~_has_had("run", self._person, Kind.CALIBRATION)
        )
        rows = (
            due.exclude(known__grader=self._person).order_by("run").values_list("run", "run__study")
        )
        return [run_id for run_id, study_id in rows if study_id == self._study.pk]

    @cached_property
    def _repeats(self) -> list[tuple[int, int, datetime]]:
        """The run, its cell and when it is due."""
        if not self._in_use.repeats:
            return []
        drawn = Repeat.objects.filter(
            ~_has_had("of__run", self._person, Kind.REPEAT),
            of__grader=self._person,
            of__study=self._study,
            of__run__ticket__isnull=False,
        ).order_by("of__run__ticket__lot")
        return list(drawn.values_list("of__run", "of__run__ticket__cell", "due_at"))

    @cached_property
    def _due_repeats(self) -> dict[int, list[int]]:
        now, due = timezone.now(), defaultdict(list)
        for run_id, cell_id, due_at in self._repeats:
            if due_at <= now:
                due[cell_id].append(run_id)
        return due

    def _on_full_runs(self, claims: QuerySet[Grading]) -> QuerySet[Grading]:
        full = claims.filter(place__isnull=False, run__ticket__vacant=False).order_by()
        return self._not_had(full)

    @cached_property
    def _lapsed(self) -> dict[int, dict[int, NextRun]]:
        """By cell and then by run."""
        rows = self._on_full_runs(idle_claims(self._study)).values_list(
            "run__ticket__lot", "pk", "run", "place", "run__ticket__cell"
        )
        lapsed: dict[int, dict[int, NextRun]] = defaultdict(dict)
        for _, pk, run_id, place, cell_id in sorted(rows):
            lapsed[cell_id].setdefault(run_id, NextRun(run_id, Kind.REGULAR, place, pk, cell_id))
        return lapsed
