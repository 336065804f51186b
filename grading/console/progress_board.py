"""The Progress page's figures. For a sealed lead they hold no run, level or kind of grading."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet, Subquery

from benchmark.studies.models import RunLevel, Study
from grading.accounts.models import Role
from grading.blinding.masking import masker_for
from grading.scoring.models import Correction, Grading, HistoryEntry, Repeat
from grading.scoring.quotas import Quotas

State = Grading.State
MOST_LISTED = 100


class GraderRow(NamedTuple):
    name: str
    submitted: int = 0
    open: int = 0
    waiting: int = 0
    passed_on: int = 0
    returned: int = 0
    not_results: int = 0  # Of those submitted: calibration and repeats.
    active_at: datetime | None = None


@dataclass(frozen=True)
class Claim:
    id: int
    grader: str
    active_at: datetime
    waiting: bool
    reopened: bool
    reason: str
    run_id: int | None
    run: str


@dataclass
class Workload:
    """How far some runs are from having all the gradings that they need."""

    runs: int = 0
    finished: int = 0
    needed: int = 0
    submitted: int = 0
    open: int = 0

    @property
    def unclaimed(self) -> int:
        return self.needed - self.submitted - self.open

    def add(self, quota: int, submitted: int, open_claims: int) -> None:
        self.runs += 1
        self.finished += submitted >= quota
        self.needed += max(quota, submitted + open_claims)  # A quota may have been lowered.
        self.submitted += submitted
        self.open += open_claims


@dataclass(frozen=True)
class Board:
    whole: Workload
    graders: list[GraderRow]
    claims: list[Claim]
    passed_on: list[Claim]
    factors: list[str]
    configurations: list[tuple[tuple[str, ...], Workload]]


def board_of(study: Study, *, configurations: bool) -> Board:
    in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
    gradings = study.gradings.filter(imported=False).annotate(waiting=Exists(in_flight))
    factors = list(study.factors.values_list("name", flat=True)) if configurations else []
    whole, groups = _workloads(study, factors)
    if not configurations:
        _add_repeats(study, whole)
    mask = None if configurations else masker_for(study).mask
    return Board(
        whole,
        _graders(study, gradings, kinds=configurations),
        _claims(gradings.filter(state=State.OPEN).order_by("active_at", "pk"), mask),
        _claims(gradings.filter(state=State.PASSED_ON).order_by("-active_at", "-pk"), mask),
        factors,
        sorted(groups.items()) if factors else [],
    )


def _add_repeats(study: Study, whole: Workload) -> None:
    """Else a claim that left the totals as they were would show itself to be a repeat."""
    states = Counter(
        study.gradings.filter(kind=Grading.Kind.REPEAT).values_list("state", flat=True)
    )
    whole.submitted += states[State.SUBMITTED]
    whole.open += states[State.OPEN]
    drawn = Repeat.objects.filter(of__study=study).count()
    whole.needed += max(drawn, states[State.SUBMITTED] + states[State.OPEN])


def _workloads(
    study: Study, factors: list[str]
) -> tuple[Workload, dict[tuple[str, ...], Workload]]:
    quotas = Quotas(study)
    placed = study.gradings.filter(run__excluded_because="").exclude(place=None)
    held = Counter(placed.values_list("run", "state"))
    levels: dict[int, dict[str, str]] = defaultdict(dict)
    if factors:
        rows = RunLevel.objects.filter(run__study=study)
        for run_id, factor, level in rows.values_list("run", "factor__name", "level__name"):
            levels[run_id][factor] = level
    whole, groups = Workload(), defaultdict[tuple[str, ...], Workload](Workload)
    for run_id in {*quotas.names, *(run_id for run_id, _ in held)}:
        configuration = tuple(levels[run_id].get(factor, "") for factor in factors)
        for each in (whole, groups[configuration]):
            each.add(quotas.of(run_id), held[run_id, State.SUBMITTED], held[run_id, State.OPEN])
    return whole, groups


def _graders(study: Study, gradings: QuerySet[Grading], *, kinds: bool) -> list[GraderRow]:
    """Without `kinds`, a sealed lead cannot work out which of their own gradings are repeats."""
    submitted = Q(state=State.SUBMITTED)
    conditions = {
        "n_submitted": submitted,
        "n_open": Q(state=State.OPEN, waiting=False),
        "n_waiting": Q(state=State.OPEN, waiting=True),
        "n_passed_on": Q(state=State.PASSED_ON),
        "n_returned": Q(state=State.ABANDONED),
        "n_not_results": submitted & ~Q(kind=Grading.Kind.REGULAR),
    }
    counts = {name: Count("pk", filter=condition) for name, condition in conditions.items()}
    # Reopening a grading, or returning it to the pool, moves `active_at` with no grader at work.
    own_work = ~Q(state=State.ABANDONED) & ~Q(state=State.OPEN, submitted_at__isnull=False)
    found = gradings.order_by().values_list("grader_name")
    names = study.memberships.filter(role=Role.GRADER).values_list("person__username", flat=True)
    rows = {name: GraderRow(name) for name in names}
    for values in found.annotate(**counts, last=Max("active_at", filter=own_work)):
        row = GraderRow(*values)
        rows[row.name] = row if kinds else row._replace(not_results=0)
    return sorted(rows.values(), key=lambda row: row.name.casefold())


def _claims(gradings: QuerySet[Grading], mask: Callable[[str], str] | None) -> list[Claim]:
    """With `mask`, they are for a sealed lead."""
    passing = HistoryEntry.objects.filter(grading=OuterRef("pk"), action="passed on")
    rows = gradings.annotate(why=Subquery(passing.values("reason")[:1])).values(
        "pk", "grader_name", "active_at", "waiting", "submitted_at", "why", "run", "run__name"
    )
    return [
        Claim(
            id=row["pk"],
            grader=row["grader_name"],
            active_at=row["active_at"],
            waiting=row["waiting"],
            reopened=row["submitted_at"] is not None,
            reason=(mask or str)(row["why"] or ""),
            run_id=None if mask else row["run"],
            run="" if mask else row["run__name"],
        )
        for row in rows[:MOST_LISTED]
    ]
