"""Level B against level A on matched strata. Each figure is worked out when first asked for."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from benchmark.stats.differences import Estimate, Strata, median_ratio
from benchmark.stats.exact import Counts
from benchmark.stats.power import ALPHA
from benchmark.stats.rates import Rates
from benchmark.stats.verdict import MeasureTest, clear_among, striking_among
from grading.reports.comparing.strata import Key, MatchedRuns, Matching, Side, Stratum, takes_part
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.groups import Group
from grading.reports.data.measures import CORRECTIONS, SCORE, Measure
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut, RunResult
from grading.reports.data.selection import TASK

UNMATCHED, CONTRADICTED = "unmatched", "contradicted"
# A result rests on a criterion if less than this share of it remains without that one...
REMAINS = 0.5
# ...or less than this, and a test no longer shows it. A bare p < 0.05 is lost to any change.
REMAINS_UNSHOWN = 0.75


class Tested(NamedTuple):
    measure: Measure
    test: MeasureTest

    @property
    def b_is_better(self) -> bool | None:
        """None where nobody has said which way is up."""
        up = self.measure.higher_is_better
        return None if up is None else up == (self.test.difference.value > 0)


class Reliance(NamedTuple):
    criterion: CountedCriterion
    rest: Rates  # First-try perfect on the other criteria.


class LeftOutRun(NamedTuple):
    result: RunResult
    level: str
    key: Key
    reason: str  # UNMATCHED, CONTRADICTED, or a `LeftOut`.


def ignorable(report: Report) -> list[str]:
    factors = report.factors
    return [name for name in factors.levels if name != TASK or not factors.task_is_factor]


class Comparison:
    def __init__(self, report: Report, matching: Matching, level_a: str, level_b: str) -> None:
        self.report = report
        self.matching = matching
        self.factor = matching.factor
        self.levels = self.level_a, self.level_b = level_a, level_b
        self.strata = matching.strata(level_a, level_b)
        self._tested: dict[str, Tested | None] = {}

    @cached_property
    def perfect(self) -> Rates:
        return Rates([stratum.counts for stratum in self.strata])

    @cached_property
    def marked(self) -> list[Stratum]:
        """The strata in which both levels have marks that count."""
        return [each for each in self.strata if each.a.runs and each.b.runs]

    @property
    def sizes(self) -> tuple[int, int]:
        """The matched runs of A and of B."""
        return sum(each.a.size for each in self.strata), sum(each.b.size for each in self.strata)

    def tested(self, measure: Measure) -> Tested | None:
        if measure.name not in self._tested:
            test = self._runs.test(measure)
            self._tested[measure.name] = Tested(measure, test) if test else None
        return self._tested[measure.name]

    def test_within(self, tested: Tested, strata: list[Stratum]) -> MeasureTest | None:
        """The same kind of test, on these strata alone."""
        runs = MatchedRuns(self.matching.configurations, strata)
        return runs.test(tested.measure, may_be_rate=tested.test.is_rate)

    @property
    def main(self) -> Tested | None:
        """In the report's measure."""
        return self.tested(self.report.measure)

    @cached_property
    def others(self) -> list[Tested]:
        """Score and corrections, which a verdict on another measure must not pass over."""
        measures, main = self.report.measures, self.report.measure.name
        names = [name for name in (SCORE, CORRECTIONS) if name in measures and name != main]
        return [found for name in names if (found := self.tested(measures[name]))]

    def clear(self, comparisons: int = 1) -> list[Tested]:
        """Those of `others` that differ clearly, if this is one of so many comparisons."""
        tests = [each.test for each in self.others]
        clear = clear_among(tests, self.main.test if self.main else None, comparisons)
        return [each for each in self.others if each.test in clear]

    @cached_property
    def striking(self) -> list[Tested]:
        """Those of `others` that forbid saying "no difference", even if they give no verdict."""
        striking = striking_among([each.test for each in self.others])
        return [each for each in self.others if each.test in striking]

    @cached_property
    def leading(self) -> Tested | None:
        """What the verdict is about: the main measure, unless only another shows a difference."""
        if self.main and self.main.test.is_shown:
            return self.main
        return next(iter(self.clear()), self.main)

    @cached_property
    def _runs(self) -> MatchedRuns:
        return MatchedRuns(self.matching.configurations, self.strata)

    @cached_property
    def a(self) -> Group:
        return self._group(self.level_a, [stratum.a for stratum in self.strata])

    @cached_property
    def b(self) -> Group:
        return self._group(self.level_b, [stratum.b for stratum in self.strata])

    @cached_property
    def both(self) -> Group:
        return self.report.whole.part({}, self.a.results + self.b.results)

    @cached_property
    def unmatched(self) -> list[Group]:
        """All runs of each level, as a report grouped by this factor has them."""
        return [self._group(each, list(self.matching.sides(each).values())) for each in self.levels]

    @cached_property
    def confounded_with(self) -> list[str]:
        return self.matching.confounders(*self.levels)

    @property
    def to_ignore(self) -> list[str]:
        """The factors without which confounded levels would match, unless their tasks differ."""
        obstacles = self.matching.obstacles(*self.levels) if self.confounded_with else []
        return obstacles if set(obstacles) <= set(ignorable(self.report)) else []

    @cached_property
    def left_out(self) -> list[LeftOutRun]:
        matched = {stratum.key for stratum in self.strata}
        found = []
        for level in self.levels:
            for key, side in sorted(self.matching.sides(level).items()):
                if key in matched and side.size == len(side.results):
                    continue
                for result in side.results:
                    why = None if takes_part(result, self.report.measure) else result.left_out
                    if why or key not in matched:
                        found.append(LeftOutRun(result, level, key, why or UNMATCHED))
            for key, result in self.matching.contradicted(level):
                is_excluded = result.left_out is LeftOut.EXCLUDED
                reason = LeftOut.EXCLUDED if is_excluded else CONTRADICTED
                found.append(LeftOutRun(result, level, key, reason))
        return found

    @property
    def contradicted(self) -> int:
        """The runs that are left out because they did not run with their level."""
        runs = (result for level in self.levels for _, result in self.matching.contradicted(level))
        return sum(result.left_out is not LeftOut.EXCLUDED for result in runs)

    @cached_property
    def cost_ratio(self) -> Estimate | None:
        """With no interval, which would slow an overview down."""
        return median_ratio(Strata.of((a.costs, b.costs) for _, a, b in self.strata), None)

    @cached_property
    def rests_on(self) -> Reliance | None:
        """The criterion without which a difference that was shown mostly goes."""
        whole = self.perfect.difference
        if not self.perfect.is_shown or whole is None or not whole.value:
            return None
        gains: dict[str, float] = defaultdict(float)
        for _, a, b in self.marked:
            # Each run's weight in the difference, but for a constant.
            for side, weight in ((a, b.runs), (b, -a.runs)):
                for key in side.sole_failures:
                    gains[key] += weight / (a.runs + b.runs)
        rubric = self.report.whole.rubric
        if len(rubric) < 2:
            return None
        criterion = max(rubric, key=lambda each: gains[each.key] * whole.value)

        def forgiven(side: Side) -> tuple[int, int]:
            return side.perfect + side.sole_failures.count(criterion.key), side.runs

        rest = Rates([Counts(*forgiven(a), *forgiven(b)) for _, a, b in self.marked])
        remains = rest.difference.value / whole.value if rest.difference else 1
        doubted = rest.is_even and (rest.p_fisher or 0) > ALPHA
        limit = REMAINS if rest.is_shown and not doubted else REMAINS_UNSHOWN
        return Reliance(criterion, rest) if remains < limit else None

    def _group(self, level: str, sides: list[Side]) -> Group:
        results = [result for side in sides for result in side.results]
        return self.report.whole.part({self.factor: level}, results)
