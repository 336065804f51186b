"""The figures of a set of runs. Each is worked out when it is first asked for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from math import fsum
from operator import attrgetter
from statistics import fmean, median
from typing import NamedTuple

from benchmark.stats.clusters import Clusters, clustered_cost_per_success
from benchmark.stats.intervals import (
    CostPerSuccess,
    Interval,
    cost_per_success,
    median_interval,
    wilson,
)
from benchmark.studies.scales import Scale
from benchmark.studies.spend import AMOUNTS
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.measures import FIRST_TRY, Measure, score_share
from grading.reports.data.results import LeftOut, RunResult
from grading.reports.data.selection import BATCH, TASK, Factors
from grading.reports.data.tallies import Tally, criterion_tallies, layer_tallies

MARKED = (None, LeftOut.INCOMPLETE)


class Sample:
    """The known values of one measure."""

    def __init__(self, values: Iterable[float | None]) -> None:
        self.values = [value for value in values if value is not None]
        self.n = len(self.values)

    @cached_property
    def mean(self) -> float | None:
        return fmean(self.values) if self.values else None

    @cached_property
    def median(self) -> float | None:
        return median(self.values) if self.values else None


class Group:
    def __init__(
        self,
        levels: dict[str, str],
        results: list[RunResult],
        criteria: list[CountedCriterion],
        seed: int,
        unmarked: bool = False,
    ) -> None:
        """In an `unmarked` report no run has all its marks, and the measure needs none."""
        self.levels = levels  # A blank level is unknown.
        self.results = results
        # Run-level figures use `counted`; those per criterion and layer use `marked`.
        self.counted = [result for result in results if result.left_out is None]
        self.marked = [each for each in results if each.left_out in MARKED]
        self.runs = len(self.counted)
        self.unmarked = unmarked
        # The runs whose cost and tokens count.
        self.spenders = self.included if unmarked else self.counted
        self._criteria = criteria
        self.seed = seed
        self._samples: dict[str, Sample] = {}
        self._intervals: dict[str, Interval | None] = {}

    @cached_property
    def included(self) -> list[RunResult]:
        return [each for each in self.results if each.left_out is not LeftOut.EXCLUDED]

    @cached_property
    def rubric(self) -> list[CountedCriterion]:
        tasks = {result.task for result in self.results}
        return [criterion for criterion in self._criteria if criterion.task in tasks]

    @cached_property
    def scales(self) -> list[Scale]:
        """Each once. That of a task with no criteria counts only for want of any other."""
        by_task = {each.task: each.scale for each in self.rubric}
        if not by_task and not self.unmarked:
            by_task = {each.task: each.scale for each in self.results}
        return list(dict.fromkeys(by_task.values()))

    @cached_property
    def has_corrections(self) -> bool:
        if not self.results:
            return any(each.scale.has_corrections for each in self._criteria)
        return any(scale.has_corrections for scale in self.scales)

    @cached_property
    def is_of_tries(self) -> bool:
        """Whether all its scales have a first try, so that its figures may be called by that."""
        return self.has_corrections and all(scale.has_corrections for scale in self.scales)

    @cached_property
    def left_out(self) -> Counter[LeftOut]:
        return Counter(result.left_out for result in self.results if result.left_out)

    @property
    def not_counted(self) -> Counter[LeftOut]:
        """`left_out`, but that a report without marks misses none."""
        excluded = Counter({LeftOut.EXCLUDED: self.left_out[LeftOut.EXCLUDED]})
        return +excluded if self.unmarked else self.left_out

    @cached_property
    def contradicted(self) -> Counter[str]:
        """By factor, the runs whose level was not what ran. Excluded runs count nowhere."""
        doubted = (x for x in self.results if x.contradicted and x.left_out is not LeftOut.EXCLUDED)
        return Counter(factor for result in doubted for factor in result.contradicted)

    @cached_property
    def first_try_perfect(self) -> int:
        return sum(bool(result.first_try_perfect) for result in self.counted)

    @property
    def rate(self) -> float | None:
        return self.first_try_perfect / self.runs if self.runs else None

    @cached_property
    def rate_interval(self) -> Interval | None:
        if tasks := task_clusters(self.counted, attrgetter("first_try_perfect")):
            return tasks.interval((0, 1))
        return wilson(self.first_try_perfect, self.runs)

    @cached_property
    def worked_in_the_end(self) -> int:
        return sum(bool(result.worked_in_the_end) for result in self.counted)

    @cached_property
    def alike(self) -> list[tuple[RunResult, int]]:
        """One of `marked` for each set of marks, with how many have it. That saves counting."""
        sets = [id(result.outcomes) for result in self.marked]
        examples = dict(zip(sets, self.marked, strict=True))
        return [(examples[marks], runs) for marks, runs in Counter(sets).items()]

    @cached_property
    def first_try_failures(self) -> int:
        return sum(result.first_try_failures * runs for result, runs in self.alike)

    @cached_property
    def failures_of_incomplete_runs(self) -> int:
        """These are in `first_try_failures`, though their runs are not in `runs`."""
        return sum(each.first_try_failures * runs for each, runs in self.alike if not each.complete)

    @cached_property
    def corrections_each(self) -> Sample:
        return Sample(result.corrections for result in self.counted)

    @cached_property
    def corrections(self) -> int:
        return int(sum(self.corrections_each.values))

    @property
    def corrections_per_run(self) -> float | None:
        """Of the runs whose scale has corrections."""
        return self.corrections_each.mean

    @cached_property
    def runs_inferred(self) -> int:
        return sum(result.corrections_inferred for result in self.counted)

    @cached_property
    def score(self) -> Sample:
        return Sample(result.score for result in self.counted)

    @cached_property
    def score_share(self) -> Sample:
        return Sample(map(score_share, self.counted))

    def sample_of(self, measure: Measure) -> Sample:
        if measure.name not in self._samples:
            self._samples[measure.name] = Sample(map(measure.of, self.results))
        return self._samples[measure.name]

    def interval_of(self, measure: Measure) -> Interval | None:
        """Of its mean. With one task, each run is a cluster of its own."""
        if measure.name == FIRST_TRY:
            return self.rate_interval
        if measure.name not in self._intervals:
            values = self.sample_of(measure).values
            clusters = task_clusters(self.results, measure.of)
            if clusters is None and len(values) > 1:
                clusters = Clusters([[value] for value in values])
            self._intervals[measure.name] = clusters.interval(measure.bounds) if clusters else None
        return self._intervals[measure.name]

    def size(self, measure: Measure) -> int:
        """The n of its row in a report of this measure."""
        return self.runs if measure.needs_marks else self.sample_of(measure).n

    def tasks_with(self, measure: Measure) -> Counter[str]:
        """How many runs of each task have a value."""
        return Counter(each.task for each in self.results if measure.of(each) is not None)

    @cached_property
    def best_share(self) -> Sample:
        """Of each run's marks, the share that have the best outcome."""
        return Sample(1 - len(each.failed) / len(each.outcomes) for each in self.counted)

    @cached_property
    def points_share(self) -> float | None:
        """All points earned over all points possible, so a task with more criteria weighs more."""
        return self.points / self.points_possible if self.points_possible else None

    @property
    def points(self) -> float:
        return fsum(self.score.values)

    @cached_property
    def points_possible(self) -> float:
        return fsum(result.max_score for result in self.counted)

    @cached_property
    def max_score(self) -> float | None:
        """None where the runs' tasks differ in it."""
        maxima = {result.max_score for result in self.counted or self.results}
        return maxima.pop() if len(maxima) == 1 else None

    @cached_property
    def cost(self) -> Sample:
        return Sample(result.comparable_cost for result in self.spenders)

    @cached_property
    def cost_interval(self) -> Interval | None:
        if tasks := task_clusters(self.spenders, attrgetter("comparable_cost")):
            return tasks.median_interval()
        return median_interval(self.cost.values, self.seed)

    @cached_property
    def delivery_cost(self) -> Sample:
        return Sample(each.delivery_spend.cost for each in self.spenders if each.cost_comparable)

    @cached_property
    def not_comparable(self) -> list[RunResult]:
        """The runs whose cost a lead has set apart."""
        return [result for result in self.spenders if not result.cost_comparable]

    @cached_property
    def cost_per_perfect(self) -> CostPerSuccess:
        """Of the runs with a cost: all that they cost, over the first-try-perfect ones."""
        priced = [each for each in self.counted if each.comparable_cost is not None]
        spent = task_clusters(priced, attrgetter("comparable_cost"))
        if spent and (perfect := task_clusters(priced, attrgetter("first_try_perfect"))):
            return clustered_cost_per_success(spent, perfect)
        costs: dict[bool | None, list[float]] = {True: [], False: []}
        for result in priced:
            costs[result.first_try_perfect].append(result.comparable_cost or 0)
        return cost_per_success(costs[True], costs[False])

    @cached_property
    def tokens(self) -> dict[str, Sample]:
        """By the name of the kind in `Spend`."""
        spends = [result.spend for result in self.spenders]
        return {kind: Sample(map(attrgetter(kind), spends)) for kind in AMOUNTS if kind != "cost"}

    @property
    def output_tokens(self) -> Sample:
        return self.tokens["output_tokens"]

    @property
    def cache_read_tokens(self) -> Sample:
        return self.tokens["cache_read_tokens"]

    @cached_property
    def ratings(self) -> dict[str, Sample]:
        """By the scale's key. A rating needs no marks, so only excluded runs are left out."""
        rated = [each.ratings for each in self.included]
        keys = sorted(set().union(*rated))
        return {key: Sample([each.get(key) for each in rated]) for key in keys}

    @cached_property
    def criteria(self) -> dict[str, Tally]:
        return criterion_tallies(self.rubric, self.alike)

    @cached_property
    def layers(self) -> dict[str, Tally]:
        """Those with the most failures first."""
        return layer_tallies(self.rubric, self.alike)

    def part(self, levels: dict[str, str], results: list[RunResult]) -> "Group":
        return Group(levels, results, self._criteria, self.seed, self.unmarked)

    def split(self, by: Sequence[str], factors: Factors) -> list["Group"]:
        """One group for each combination of these factors' levels that occurs."""
        if not by:
            return [self]
        members = defaultdict(list)
        keys: dict[tuple[int, str, str], tuple[str, ...]] = {}
        for result in self.results:
            if (configuration := (id(result.levels), result.task, result.batch)) not in keys:
                levels = levels_of(result, factors.task_is_factor)
                if factors.batch_is_label:
                    levels = {**levels, BATCH: result.batch}
                keys[configuration] = tuple([levels.get(factor, "") for factor in by])
            members[keys[configuration]].append(result)
        return [
            self.part(dict(zip(by, key, strict=True)), results) for key, results in members.items()
        ]


def task_clusters(
    results: Iterable[RunResult], read: Callable[[RunResult], float | None]
) -> Clusters | None:
    """The known values by task, if several tasks have some."""
    values = defaultdict(list)
    for result in results:
        if (value := read(result)) is not None:
            values[result.task].append(value)
    return Clusters(list(values.values())) if len(values) > 1 else None


def levels_of(result: RunResult, task_is_factor: bool) -> dict[str, str]:
    return {**result.levels, TASK: result.task} if task_is_factor else result.levels


class Split(NamedTuple):
    """Means, since medians would not add up to the whole."""

    n: int
    delivery: float
    corrections: float

    @property
    def share(self) -> float | None:
        whole = self.delivery + self.corrections
        return self.corrections / whole if whole else None


def split_of(group: Group) -> Split | None:
    """Of the runs where both are known. A total below its first delivery fits neither."""
    pairs = [
        (first, whole - first)
        for each in group.counted
        if (whole := each.comparable_cost) is not None
        and (first := each.delivery_spend.cost) is not None
        and whole >= first
    ]
    return Split(len(pairs), *map(fmean, zip(*pairs, strict=True))) if pairs else None
