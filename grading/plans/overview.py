"""What a plan's page and the `plan` command show."""

import json
import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from statistics import stdev

from benchmark.agents.rehearsing import Rehearsal
from benchmark.inputs import BadInput
from benchmark.plans import checking
from benchmark.plans.costs import Basis, Estimate, Estimator, ledger_of
from benchmark.plans.design import FULL_FACTORIAL, Definition, FactorSpec
from benchmark.plans.models import Cell, Plan, PlannedRun
from benchmark.stats.power import Detectable, detectable_difference, detectable_errors
from benchmark.studies.actions import level_key
from benchmark.studies.models import Study
from benchmark.wording import count, dollars
from grading.reports.data.measures import score_share
from grading.reports.data.results import RunResult, run_results

# With nothing known, the rate at which outcomes vary most.
DEFAULT_RATE = 0.5
FEWEST_SCORES = 5


def plans_named(study: Study, name: str | None) -> list[Plan]:
    """With no name, all of them."""
    plans = list(study.plans.all())
    named = [plan for plan in plans if name is None or plan.name == name.lower()]
    if name is not None and not named:
        known = ", ".join(plan.name for plan in plans)
        cure = f"Choose from: {known}." if known else "Save one with `firsttry plan`."
        raise BadInput(f"The study '{study.slug}' has no plan '{name}'. {cure}")
    return named


@dataclass(frozen=True)
class CellRow:
    cell: Cell
    estimate: Estimate
    delivered: int
    has_corrections: bool

    @property
    def settings(self) -> list[tuple[str, str]]:
        return [
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for name, value in self.cell.settings.items()
        ]

    @property
    def would_send(self) -> str:
        return Rehearsal(**self.cell.rehearsal).in_words if self.cell.rehearsal else ""

    @property
    def likely_cost(self) -> str:
        return dollars(self.estimate.mean)

    @property
    def basis(self) -> str:
        runs = count(self.estimate.runs, "run")
        words = {
            Basis.SAME_CONFIGURATION: f"mean of {runs} of this configuration",
            Basis.SAME_LEVELS: f"mean of {runs} with these levels",
            Basis.STUDY: f"none matches, so the mean of the study's {runs}",
            Basis.UNKNOWN: "no earlier run has a cost",
        }[self.estimate.basis]
        included = self.estimate.with_corrections and self.has_corrections
        return f"{words}, corrections included" if included else words


@dataclass(frozen=True)
class PowerRow:
    factor: str
    baseline: str
    runs_per_level: int
    rate: float
    rate_from: str  # plan, level, task or default.
    earlier_runs: int
    detectable: Detectable
    in_score: float | None  # As a share of the highest score. None if no spread is known.

    @property
    def score_in_words(self) -> str:
        if self.in_score is None:
            return f"unknown until {FEWEST_SCORES} earlier runs are graded, and differ"
        if self.in_score > 1:
            return "none"
        return f"{math.ceil(self.in_score * 100 - 1e-3)} percentage points"

    @property
    def assumption(self) -> str:
        runs = count(self.earlier_runs, "earlier run")
        return (
            f"{self.rate:.0%}, "
            + {
                "plan": "as the plan states",
                "level": f"from {runs} with {self.factor}={self.baseline}",
                "task": f"from {runs} of the task",
                "default": "assumed, as no earlier run is graded",
            }[self.rate_from]
        )

    @property
    def in_words(self) -> str:
        found = " or ".join(
            f"a {way} of {math.ceil(size * 100 - 1e-3)}"
            for way, size in self.detectable._asdict().items()
            if size is not None
        )
        return f"{found} percentage points" if found else "none, from this baseline rate"


def _detectable_score(earlier: list[RunResult], runs: int) -> float | None:
    """By a t test with so many runs a level, whose scores spread as the earlier ones do."""
    scores = [score for score in map(score_share, earlier) if score is not None]
    if len(scores) < FEWEST_SCORES or len(set(scores)) < 2:
        return None
    if runs < 2:
        return math.inf
    return detectable_errors(2 * runs - 2) * stdev(scores) * math.sqrt(2 / runs)


class Overview:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.definition = Definition.from_stored(plan.definition)
        self.ledger = ledger_of(plan)
        self.order = list(plan.planned_runs.select_related("run").prefetch_related("cell"))
        self.tally = Counter(planned.state for planned in self.order)
        self.delivered = self.tally[PlannedRun.State.DELIVERED]
        self.faulty = self.tally[PlannedRun.State.FAULT]

    @property
    def has_corrections(self) -> bool:
        return self.plan.task.scale.has_corrections

    @property
    def rate_name(self) -> str:
        return "first-try-perfect rate" if self.has_corrections else "perfect rate"

    @property
    def shape(self) -> str:
        cells, replicates = self.definition.cell_count, self.definition.replicates
        full = self.definition.design == FULL_FACTORIAL
        return (
            f"{'Full factorial' if full else 'One factor at a time'}: "
            f"{count(cells, 'cell')}, {count(replicates, 'replicate')}"
        )

    @cached_property
    def cells(self) -> list[CellRow]:
        estimator = Estimator(self.plan)
        delivered = Counter(planned.cell_id for planned in self.order if planned.run_id)
        return [
            CellRow(cell, estimator.of(cell), delivered[cell.pk], self.has_corrections)
            for cell in self.plan.cells.all()
        ]

    @property
    def likely_cost(self) -> float | None:
        """Of the first deliveries still to come."""
        total = 0.0
        for row in self.cells:
            if to_come := self.definition.replicates - row.delivered:
                if row.estimate.mean is None:
                    return None
                total += to_come * row.estimate.mean
        return total

    @cached_property
    def power(self) -> list[PowerRow]:
        # The plan's own runs stay out: power worked out from the result says nothing new.
        others = self.plan.task.runs.exclude(planned__plan=self.plan)
        earlier = [each for each in run_results(self.plan.study, others) if not each.left_out]
        compared = [factor for factor in self.definition.factors if len(factor.levels) > 1]
        return [self._power_of(factor, earlier) for factor in compared]

    def _power_of(self, factor: FactorSpec, earlier: list[RunResult]) -> PowerRow:
        baseline = factor.levels[0].name
        at_baseline = [
            run
            for run in earlier
            if level_key(run.levels.get(factor.name, "")) == level_key(baseline)
        ]
        rate, rate_from, used = DEFAULT_RATE, "default", []
        if self.definition.baseline_rate is not None:
            rate, rate_from = self.definition.baseline_rate, "plan"
        elif earlier:
            used, rate_from = at_baseline or earlier, "level" if at_baseline else "task"
            rate = sum(bool(run.first_try_perfect) for run in used) / len(used)
        runs = self.definition.runs_per_level(factor)
        detectable = detectable_difference(runs, runs, rate)
        alike = at_baseline if len(at_baseline) >= FEWEST_SCORES else earlier
        in_score = None if self.has_corrections else _detectable_score(alike, runs)
        return PowerRow(
            factor.name, baseline, runs, rate, rate_from, len(used), detectable, in_score
        )

    @property
    def warnings(self) -> list[str]:
        found = [
            f"With {count(row.runs_per_level, 'run')} per level, no effect of "
            f"'{row.factor}' is likely to show. Add replicates."
            for row in self.power
            if row.detectable.smallest is None and (row.in_score or 1) >= 1
        ]
        if self.plan.state != Plan.State.STOPPED:  # Or the check has said it.
            cells = [row.cell for row in self.cells]
            found += checking.alike_as_written(self.definition, cells)[:1]
        return found

    @cached_property
    def checking(self) -> str:
        """How far the check before the runs has come. Blank unless it is under way."""
        if self.plan.state != Plan.State.RUNNING or not (left := checking.unchecked(self.plan)):
            return ""
        total = self.definition.cell_count
        return f"Checking what the cells would send: {total - len(left):,} of {total:,} done"

    @property
    def spent(self) -> str:
        ledger, unknown = self.ledger, self.ledger.unknown_attempts
        if unknown and not ledger.known:
            return "unknown"
        return f"{'at least ' if unknown else ''}{dollars(ledger.known)}"
