"""The figures of a set of runs. Each is worked out when it is first asked for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean, median

from benchmark.stats.intervals import Interval, median_interval, wilson
from grading.reports.criteria import CountedCriterion
from grading.reports.results import BROKEN, CORRECTED, FIRST_TRY, LeftOut, RunResult
from grading.reports.selection import TASK


class Sample:
    """The known values of one measure."""

    def __init__(self, values: Iterable[float | None]) -> None:
        self.values = [value for value in values if value is not None]
        self.n = len(self.values)
        self.mean = fmean(self.values) if self.values else None
        self.median = median(self.values) if self.values else None


@dataclass(frozen=True)
class Tally:
    """The marks of one criterion, or of one layer."""

    first_try: int
    after_one_correction: int
    broken: int
    blocked: int  # Those of `broken` that another criterion's failure caused.
    runs: int
    runs_affected: int

    @property
    def first_try_failures(self) -> int:
        return self.after_one_correction + self.broken

    @property
    def marks(self) -> int:
        return self.first_try + self.first_try_failures


class Group:
    def __init__(
        self,
        levels: dict[str, str],
        results: list[RunResult],
        criteria: list[CountedCriterion],
        seed: int,
    ) -> None:
        self.levels = levels  # A blank level is unknown.
        self.results = results
        # Run-level figures use `counted`; those per criterion and layer use `marked`.
        self.counted = [result for result in results if result.left_out is None]
        self.marked = [each for each in results if each.left_out in (None, LeftOut.INCOMPLETE)]
        self.runs = len(self.counted)
        tasks = {result.task for result in results}
        self.rubric = [criterion for criterion in criteria if criterion.task in tasks]
        self.seed = seed

    @cached_property
    def left_out(self) -> Counter[LeftOut]:
        return Counter(result.left_out for result in self.results if result.left_out)

    @cached_property
    def first_try_perfect(self) -> int:
        return sum(bool(result.first_try_perfect) for result in self.counted)

    @property
    def rate(self) -> float | None:
        return self.first_try_perfect / self.runs if self.runs else None

    @property
    def rate_interval(self) -> Interval | None:
        return wilson(self.first_try_perfect, self.runs)

    @cached_property
    def first_try_failures(self) -> int:
        return sum(result.first_try_failures for result in self.marked)

    @cached_property
    def corrections(self) -> int:
        return sum(result.corrections or 0 for result in self.counted)

    @property
    def corrections_per_run(self) -> float | None:
        return self.corrections / self.runs if self.runs else None

    @cached_property
    def runs_inferred(self) -> int:
        return sum(result.corrections_inferred for result in self.counted)

    @cached_property
    def score(self) -> Sample:
        return Sample(result.score for result in self.counted)

    @cached_property
    def score_share(self) -> Sample:
        return Sample(map(score_share, self.counted))

    @cached_property
    def max_score(self) -> float | None:
        """None where the runs' tasks differ in it."""
        maxima = {result.max_score for result in self.counted or self.results}
        return maxima.pop() if len(maxima) == 1 else None

    @cached_property
    def cost(self) -> Sample:
        return Sample(result.comparable_cost for result in self.counted)

    @cached_property
    def cost_interval(self) -> Interval | None:
        return median_interval(self.cost.values, self.seed)

    @cached_property
    def delivery_cost(self) -> Sample:
        return Sample(each.delivery_spend.cost for each in self.counted if each.cost_comparable)

    @cached_property
    def output_tokens(self) -> Sample:
        return Sample(result.spend.output_tokens for result in self.counted)

    @cached_property
    def cache_read_tokens(self) -> Sample:
        return Sample(result.spend.cache_read_tokens for result in self.counted)

    @cached_property
    def ratings(self) -> dict[str, Sample]:
        """By the scale's key. A rating needs no marks, so only excluded runs are left out."""
        values = defaultdict(list)
        for result in self.results:
            if result.left_out != LeftOut.EXCLUDED:
                for key, value in result.ratings.items():
                    values[key].append(value)
        return {key: Sample(values[key]) for key in sorted(values)}

    @cached_property
    def criteria(self) -> dict[str, Tally]:
        marks = Counter(chain.from_iterable(result.outcomes.items() for result in self.marked))
        blocked = Counter(chain.from_iterable(result.blocked for result in self.marked))
        tallies = {}
        for key in (criterion.key for criterion in self.rubric):
            first, second, third = (marks[key, each] for each in (FIRST_TRY, CORRECTED, BROKEN))
            judged = first + second + third
            tallies[key] = Tally(first, second, third, blocked[key], judged, second + third)
        return tallies

    @cached_property
    def layers(self) -> dict[str, Tally]:
        """Those with the most failures first."""
        keys = defaultdict(set)
        for criterion in self.rubric:
            keys[criterion.layer].add(criterion.key)
        tallies = [(layer, self._tally_of(keys[layer])) for layer in keys]
        return dict(sorted(tallies, key=lambda pair: -pair[1].first_try_failures))

    def _tally_of(self, keys: set[str]) -> Tally:
        parts = [self.criteria[key] for key in keys]
        return Tally(
            first_try=sum(part.first_try for part in parts),
            after_one_correction=sum(part.after_one_correction for part in parts),
            broken=sum(part.broken for part in parts),
            blocked=sum(part.blocked for part in parts),
            runs=sum(result.is_judged_on(keys) for result in self.marked),
            runs_affected=sum(not keys.isdisjoint(result.failed) for result in self.marked),
        )

    def split(self, by: Sequence[str], task_is_factor: bool) -> list["Group"]:
        """One group for each combination of these factors' levels that occurs."""
        if not by:
            return [self]
        members = defaultdict(list)
        for result in self.results:
            levels = levels_of(result, task_is_factor)
            members[tuple([levels.get(factor, "") for factor in by])].append(result)
        return [
            Group(dict(zip(by, key, strict=True)), results, self.rubric, self.seed)
            for key, results in members.items()
        ]


def levels_of(result: RunResult, task_is_factor: bool) -> dict[str, str]:
    return {**result.levels, TASK: result.task} if task_is_factor else result.levels


def score_share(result: RunResult) -> float | None:
    if result.score is None or not result.max_score:
        return None
    return result.score / result.max_score
