"""Matching: which runs of two levels are alike in task and in every other factor."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from benchmark.stats.differences import Strata
from benchmark.stats.exact import Counts
from benchmark.stats.means import Array
from benchmark.stats.verdict import MeasureTest
from grading.reports.data.measures import Measure, Unit
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut, RunResult
from grading.reports.data.selection import TASK

Key = tuple[str, ...]  # A level of each factor that is matched on. A blank one is unknown.


def takes_part(result: RunResult, measure: Measure) -> bool:
    """Whether its marks count, or it has a value of a measure that needs none."""
    return result.left_out is None or measure.of(result) is not None


class Side:
    """The runs of one configuration. It is counted once, however many comparisons it is in."""

    __slots__ = "costs", "counted", "perfect", "results", "runs", "size", "sole_failures", "start"

    def __init__(self, results: list[RunResult], start: int, report: Report) -> None:
        # There may be a side for every run, so each keeps as few lists as it can.
        counted = [each for each in results if each.left_out is None]
        self.results = results
        self.start = start  # The place of its first run among those of all sides.
        self.counted = results if len(counted) == len(results) else counted
        self.size = self.runs = len(self.counted)
        if self.runs < len(results):
            self.size = sum([takes_part(each, report.measure) for each in results])
        self.perfect = [each.failed for each in counted].count(())
        # For each run that would be perfect but for one criterion, its key.
        self.sole_failures = tuple([each.failed[0] for each in counted if len(each.failed) == 1])
        if report.whole.unmarked:
            counted = [each for each in results if each.left_out is not LeftOut.EXCLUDED]
        self.costs = tuple([cost for each in counted if (cost := each.comparable_cost) is not None])


class Configurations:
    """Runs by their level of every factor that is not ignored, and last by their task.

    Those whose level of the `compared` factor is contradicted are set apart. In a comparison of
    another factor, such a run is matched by its declared level.
    """

    def __init__(self, report: Report, ignored: Collection[str], compared: str = "") -> None:
        factors = report.factors
        own = [name for name in factors.levels if name != TASK or not factors.task_is_factor]
        names = [name for name in own if name not in ignored]
        # Runs of different tasks never match, even where a factor has taken the name `task`.
        self.factors = [*names, TASK if factors.task_is_factor else f"{TASK} (rubric)"]
        members: dict[Key, list[RunResult]] = defaultdict(list)
        self.contradicted: dict[Key, list[RunResult]] = defaultdict(list)
        blanks = [""] * len(names)
        for result in report.whole.results:
            key = (*map(result.declared.get, names, blanks), result.task)
            (self.contradicted if compared in result.contradicted else members)[key].append(result)
        self.results: list[RunResult] = []  # Side by side.
        self.sides: dict[Key, Side] = {}
        for key, runs in members.items():
            self.sides[key] = Side(runs, len(self.results), report)
            self.results += runs
        self.tasks = sorted({key[-1] for key in members})
        numbers = {task: number for number, task in enumerate(self.tasks)}
        self.task_numbers = np.array([numbers[each.task] for each in self.results], dtype=int)
        self._values: dict[str, Array] = {}

    def values(self, measure: Measure) -> Array:
        """One for each of `results`, which is NaN where there is none."""
        if measure.name not in self._values:
            self._values[measure.name] = np.array([*map(measure.of, self.results)], dtype=float)
        return self._values[measure.name]


class Stratum(NamedTuple):
    key: Key
    a: Side
    b: Side

    @property
    def counts(self) -> Counts:
        return Counts(self.a.perfect, self.a.runs, self.b.perfect, self.b.runs)


class MatchedRuns:
    """Where the runs of some strata lie in their configurations' arrays."""

    def __init__(self, configurations: Configurations, strata: Sequence[Stratum]) -> None:
        self._configurations = configurations
        sides = [side for stratum in strata for side in stratum[1:]]
        starts = np.array([side.start for side in sides], dtype=int)
        sizes = np.array([len(side.results) for side in sides], dtype=int)
        self._sides = np.arange(len(sides)).repeat(sizes)
        self._places = np.arange(sizes.sum()) + (starts - sizes.cumsum() + sizes).repeat(sizes)
        self._tasks = configurations.task_numbers[starts[::2]]

    def test(self, measure: Measure, *, may_be_rate: bool = True) -> MeasureTest | None:
        """None if no stratum has a value for both levels."""
        strata = Strata(self._configurations.values(measure)[self._places], self._sides)
        if not strata.sizes.size:
            return None
        of_shares = measure.unit is Unit.SHARE or measure.bounds == (0, 1)
        return MeasureTest(
            strata,
            self._tasks,
            of_shares=of_shares,
            may_be_rate=may_be_rate and measure.unit is not Unit.DOLLARS,
            may_be_skewed=of_shares or not measure.bounds,  # A rating has no long tail.
        )


class Matching:
    """Runs by their level of one factor, and then by all the rest."""

    def __init__(self, factor: str, configurations: Configurations) -> None:
        self.factor = factor
        self.configurations = configurations
        place = configurations.factors.index(factor)
        self.others = [name for name in configurations.factors if name != factor]
        self._sides: dict[str, dict[Key, Side]] = defaultdict(dict)
        for key, side in configurations.sides.items():
            self._sides[key[place]][key[:place] + key[place + 1 :]] = side
        self._counting = {
            level: {key for key, side in sides.items() if side.size}
            for level, sides in self._sides.items()
        }

    def contradicted(self, level: str) -> list[tuple[Key, RunResult]]:
        """The runs that have this level, but did not run with it."""
        place = self.configurations.factors.index(self.factor)
        return [
            (key[:place] + key[place + 1 :], result)
            for key, results in sorted(self.configurations.contradicted.items())
            if key[place] == level
            for result in results
        ]

    def sides(self, level: str) -> dict[Key, Side]:
        return self._sides.get(level, {})

    def runs(self, level: str) -> int:
        return sum(side.size for side in self.sides(level).values())

    def strata(self, a: str, b: str) -> list[Stratum]:
        """Those in which both levels have a run that takes part."""
        shared = self._keys(a) & self._keys(b)
        return [Stratum(key, self._sides[a][key], self._sides[b][key]) for key in sorted(shared)]

    def confounders(self, a: str, b: str) -> list[str]:
        """The factors that each keep two levels apart, or else those that do so together."""
        if not self._keys(a) or not self._keys(b) or not self._keys(a).isdisjoint(self._keys(b)):
            return []
        places = list(range(len(self.others)))
        apart = {place for place in places if not self._meet(a, b, [place])}
        if not apart:
            for start in places:
                apart.update(self._obstacles(a, b, places[start:] + places[:start]))
        return [self.others[place] for place in sorted(apart)]

    def obstacles(self, a: str, b: str) -> list[str]:
        """Factors that must all be ignored for two levels to match. The task is the last resort."""
        places = self._obstacles(a, b, sorted(range(len(self.others)), reverse=True))
        return [self.others[place] for place in sorted(places)]

    def _obstacles(self, a: str, b: str, places: list[int]) -> set[int]:
        kept: list[int] = []
        for place in places:
            if self._meet(a, b, [*kept, place]):
                kept.append(place)
        return set(places) - set(kept)

    def _meet(self, a: str, b: str, places: list[int]) -> bool:
        part = itemgetter(*places)
        return not set(map(part, self._keys(a))).isdisjoint(map(part, self._keys(b)))

    def varying(self, keys: Collection[Key]) -> list[str]:
        """The factors in which these keys differ."""
        return [name for at, name in enumerate(self.others) if len({key[at] for key in keys}) > 1]

    def levels_in(self, key: Key) -> dict[str, str]:
        return dict(zip(self.others, key, strict=True))

    def _keys(self, level: str) -> set[Key]:
        return self._counting.get(level, set())
