"""Matching: which runs of two levels are alike in task and in every other factor."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from benchmark.stats.exact import Counts
from grading.reports.results import RunResult
from grading.reports.selection import TASK, Factors

Key = tuple[str, ...]  # A level of each factor that is matched on. A blank one is unknown.


class Side:
    """The runs of one configuration. It is counted once, however many comparisons it is in."""

    def __init__(self, results: list[RunResult]) -> None:
        self.results = results
        self.counted = [each for each in results if each.left_out is None]
        self.runs = len(self.counted)
        self.perfect = sum([not each.failed for each in self.counted])

    @cached_property
    def costs(self) -> list[float]:
        return [cost for each in self.counted if (cost := each.comparable_cost) is not None]

    @cached_property
    def sole_failures(self) -> Counter[str]:
        """By criterion, the runs that would be perfect but for it."""
        return Counter(each.failed[0] for each in self.counted if len(each.failed) == 1)


class Stratum(NamedTuple):
    key: Key
    a: Side
    b: Side

    @property
    def counts(self) -> Counts:
        return Counts(self.a.perfect, self.a.runs, self.b.perfect, self.b.runs)


class Matching:
    """Runs by their level of one factor, and then by all the rest."""

    def __init__(
        self, factor: str, factors: Factors, results: Iterable[RunResult], ignored: Collection[str]
    ) -> None:
        self.factor = factor
        by_task = factors.task_is_factor
        self.others = [
            name
            for name in factors.levels
            if name != factor and name not in ignored and not (by_task and name == TASK)
        ]
        names = list(self.others)
        compares_tasks = by_task and factor == TASK
        # Runs of different tasks never match, even where a factor has taken the name `task`.
        if not compares_tasks:
            self.others.append(TASK if by_task else f"{TASK} (rubric)")
        members: dict[str, dict[Key, list[RunResult]]] = defaultdict(lambda: defaultdict(list))
        for result in results:
            levels = result.levels
            key = [levels.get(name, "") for name in names]
            if compares_tasks:
                members[result.task][tuple(key)].append(result)
            else:
                members[levels.get(factor, "")][(*key, result.task)].append(result)
        self._sides = {
            level: {key: Side(runs) for key, runs in sides.items()}
            for level, sides in members.items()
        }
        self._counting = {
            level: {key for key, side in sides.items() if side.runs}
            for level, sides in self._sides.items()
        }

    def sides(self, level: str) -> dict[Key, Side]:
        return self._sides.get(level, {})

    def results(self, level: str) -> list[RunResult]:
        return list(chain.from_iterable(side.results for side in self.sides(level).values()))

    def runs(self, level: str) -> int:
        return sum(side.runs for side in self.sides(level).values())

    def strata(self, a: str, b: str) -> list[Stratum]:
        """Those in which both levels have a run that counts."""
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
