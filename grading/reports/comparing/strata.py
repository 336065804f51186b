"""Matching: which runs of two levels are alike in task and in every other factor."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain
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
        """The factors that keep two levels from sharing any stratum."""
        keys_a, keys_b = self._keys(a), self._keys(b)
        if not keys_a or not keys_b or not keys_a.isdisjoint(keys_b):
            return []

        def meet(places: list[int]) -> bool:
            seen = {tuple([key[place] for place in places]) for key in keys_a}
            return any(tuple([key[place] for place in places]) in seen for key in keys_b)

        places = range(len(self.others))
        shared = [place for place in places if meet([place])]
        apart = set(places) - set(shared)
        if not meet(shared):
            # Some part the levels only in combination. Starting from each finds all of those.
            for start in range(len(shared)):
                kept: list[int] = []
                for place in shared[start:] + shared[:start]:
                    if meet([*kept, place]):
                        kept.append(place)
                    else:
                        apart.add(place)
        return [self.others[place] for place in sorted(apart)]

    def varying(self, keys: Collection[Key]) -> list[str]:
        """The factors in which these keys differ."""
        return [name for at, name in enumerate(self.others) if len({key[at] for key in keys}) > 1]

    def levels_in(self, key: Key) -> dict[str, str]:
        return dict(zip(self.others, key, strict=True))

    def _keys(self, level: str) -> set[Key]:
        return self._counting.get(level, set())
