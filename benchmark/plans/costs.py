"""What a plan is likely to cost, and what it has cost. Unknown is None, never zero."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean
from typing import Any, NamedTuple

from benchmark.plans.models import Attempt, Cell, Plan
from benchmark.studies.actions import level_key
from benchmark.studies.models import RunLevel, Usage


class Basis(StrEnum):
    SAME_CONFIGURATION = "same-configuration"
    SAME_LEVELS = "same-levels"
    STUDY = "study"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Estimate:
    """Of one first delivery."""

    basis: Basis
    runs: int = 0
    mean: float | None = None
    highest: float | None = None
    with_corrections: bool = False  # Some of those runs have only a total on record.

    @property
    def room_needed(self) -> float | None:
        """Under a cap. The dearest run of a whole study says little about this cell."""
        return self.mean if self.basis is Basis.STUDY else self.highest


class _Earlier(NamedTuple):
    task_id: int
    configuration: tuple[str, dict[str, Any], str | None]
    levels: set[tuple[str, str]]
    cost: float
    is_total: bool


class Estimator:
    def __init__(self, plan: Plan) -> None:
        self._task_id = plan.task_id
        levels = defaultdict(set)
        rows = RunLevel.objects.filter(run__study=plan.study_id)
        for run_id, factor, level in rows.values_list("run_id", "factor__name", "level__name"):
            levels[run_id].add((factor, level_key(level)))
        usages = Usage.objects.filter(
            run__study=plan.study_id, run__cost_comparable=True, run__excluded_because=""
        ).exclude(scope=Usage.Scope.CORRECTION)
        self._runs: dict[int, _Earlier] = {}
        for run_id, task_id, agent, settings, prompt, scope, cost in usages.values_list(
            "run_id",
            "run__task_id",
            "run__agent",
            "run__agent_settings",
            "run__planned__cell__prompt",
            "scope",
            "cost",
        ):
            is_total = scope == Usage.Scope.TOTAL
            if cost is not None and not (is_total and run_id in self._runs):
                configuration = (agent, settings, prompt)
                self._runs[run_id] = _Earlier(
                    task_id, configuration, levels[run_id], cost, is_total
                )

    def of(self, cell: Cell) -> Estimate:
        of_task = [run for run in self._runs.values() if run.task_id == self._task_id]
        configuration = (cell.agent, cell.settings, cell.prompt)
        levels = {(factor, level_key(level)) for factor, level in cell.levels}
        return (
            _of(Basis.SAME_CONFIGURATION, (r for r in of_task if r.configuration == configuration))
            or _of(Basis.SAME_LEVELS, (run for run in of_task if levels and levels <= run.levels))
            or _of(Basis.STUDY, of_task or self._runs.values())
            or Estimate(Basis.UNKNOWN)
        )


def _of(basis: Basis, earlier: Iterable[_Earlier]) -> Estimate | None:
    if not (runs := list(earlier)):
        return None
    costs = [run.cost for run in runs]
    return Estimate(basis, len(runs), fmean(costs), max(costs), any(run.is_total for run in runs))


@dataclass(frozen=True)
class Ledger:
    """Every attempt counts, whether or not a run came of it."""

    known: float
    without_run: float  # The part of `known` that faults used.
    unknown_attempts: int
    in_flight: int
    set_aside: float | None  # For those in flight. None: one of them has no allowance.


def ledger_of(plan: Plan) -> Ledger:
    attempts = Attempt.objects.filter(planned__plan=plan)
    ended = list(attempts.exclude(ended_at=None).values_list("cost", "delivered"))
    allowances = list(attempts.filter(ended_at=None).values_list("allowance", flat=True))
    return Ledger(
        known=sum(cost or 0 for cost, _ in ended),
        without_run=sum(cost or 0 for cost, delivered in ended if not delivered),
        unknown_attempts=sum(cost is None for cost, _ in ended),
        in_flight=len(allowances),
        set_aside=None if None in allowances else sum(filter(None, allowances)),
    )
