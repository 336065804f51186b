"""Every factor's comparisons, and the family of tests among which each is adjusted."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import combinations

from benchmark.inputs import BadInput
from benchmark.stats.exact import holm
from grading.reports.comparing.comparison import Comparison
from grading.reports.comparing.strata import Configurations, Matching
from grading.reports.data.measures import FIRST_TRY, Measure
from grading.reports.data.report import Report
from grading.reports.data.selection import TASK

ALL_PAIRS_UP_TO = 8  # Levels. With more, each is set against the commonest.
MOST_LEVELS = 30


class Overview:
    def __init__(self, report: Report, ignored: Collection[str] = ()) -> None:
        """`ignored` names factors that are not matched on. Unknown names are BadInput."""
        self.report = report
        factors = report.factors
        self.ignored = list(dict.fromkeys(map(factors.factor_named, ignored)))
        if factors.task_is_factor and TASK in self.ignored:
            raise BadInput("Runs of different tasks cannot be matched. Ignore only other factors.")
        self._matchings: dict[str, Matching] = {}

    def compare(self, factor: str, level_a: str, level_b: str) -> Comparison:
        factors = self.report.factors
        factor = factors.factor_named(factor)
        a, b = (factors.level_named(factor, level) for level in (level_a, level_b))
        if not a or not b or a == b:
            known = ", ".join(factors.levels[factor])
            raise BadInput(f"Compare two different levels of '{factor}'. Choose from: {known}.")
        return Comparison(self.report, self._matching(factor), a, b)

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Of each factor that varies, those with a run that counts, the commonest first."""
        found = {}
        for factor, levels in self.report.factors.levels.items():
            if len(levels) > 1:
                runs = dict(zip(levels, map(self._matching(factor).runs, levels), strict=True))
                found[factor] = sorted(filter(runs.get, levels), key=lambda each: -runs[each])
        return {factor: levels for factor, levels in found.items() if len(levels) > 1}

    @cached_property
    def factors(self) -> list[str]:
        """Those whose levels are compared unasked.

        Tasks are what the levels are tried on, and their pairs would drown the factors' own.
        """
        own = [x for x in self.levels if x != TASK or not self.report.factors.task_is_factor]
        return own or [x for x, tasks in self.levels.items() if len(tasks) <= ALL_PAIRS_UP_TO]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [
            Comparison(self.report, self._matching(factor), a, b)
            for factor in self.factors
            for a, b in _pairs(self.levels[factor])
        ]

    def testable(self, measure: Measure) -> list[Comparison]:
        """The rest could show nothing, and would only make Holm's adjustment harsher."""

        def could_be_shown(comparison: Comparison) -> bool:
            if measure.name == FIRST_TRY:
                return comparison.perfect.could_be_shown
            tested = comparison.tested(measure)
            return tested is not None and tested.test.could_be_shown

        return list(filter(could_be_shown, self.comparisons))

    def best_pair(self, factor: str) -> tuple[str, str] | None:
        """Its two levels with the most matched runs."""
        if own := [each for each in self.comparisons if each.factor == factor]:
            return max(own, key=lambda each: min(each.sizes)).levels
        return next(_pairs(self.levels.get(factor, [])), None)

    def typical(self) -> Comparison | None:
        """The one with the most matched runs."""
        return max(self.comparisons, key=lambda each: min(each.sizes), default=None)

    def family(self, comparison: Comparison, measure: Measure) -> list[Comparison]:
        """The tests among which it is adjusted, itself first."""
        pair = (comparison.factor, {*comparison.levels})
        others = [each for each in self.testable(measure) if (each.factor, {*each.levels}) != pair]
        return [comparison, *others]

    @cached_property
    def _configurations(self) -> Configurations:
        return Configurations(self.report, self.ignored)

    def _matching(self, factor: str) -> Matching:
        if factor not in self._matchings:
            configurations = self._configurations
            if factor in self.ignored or factor in self.report.whole.contradicted:
                others = [name for name in self.ignored if name != factor]
                configurations = Configurations(self.report, others, factor)
            self._matchings[factor] = Matching(factor, configurations)
        return self._matchings[factor]


def adjusted(comparisons: list[Comparison], measure: Measure) -> list[float]:
    """Holm's p of each. All must have one."""

    def p_of(comparison: Comparison) -> float | None:
        if measure.name == FIRST_TRY:
            return comparison.perfect.p
        tested = comparison.tested(measure)
        return tested.test.p if tested else None

    return holm([p for p in map(p_of, comparisons) if p is not None])


def _pairs(levels: list[str]) -> Iterator[tuple[str, str]]:
    if len(levels) <= ALL_PAIRS_UP_TO:
        return combinations(levels, 2)
    return ((levels[0], level) for level in levels[1:MOST_LEVELS])
