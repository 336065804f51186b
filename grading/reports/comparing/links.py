"""Where a comparison's figures lead: to other comparisons, and to exactly the runs that they count.

No filter on levels can name the matched runs. So the run list asks `matched_runs` for them.
"""

from collections.abc import Callable, Iterable, Mapping
from urllib.parse import urlencode

from django.http import QueryDict

from benchmark.inputs import BadInput
from grading.reports.comparing.comparison import Comparison
from grading.reports.comparing.figures import amounts_in
from grading.reports.comparing.overview import Overview
from grading.reports.comparing.sentences import names
from grading.reports.data.report import Report
from grading.reports.data.results import RunResult
from grading.reports.options import Pair, Selection
from grading.reports.render.links import Links

# The kinds of runs. TESTED and LEFT_OUT are followed by a measure's name and by a reason. The
# others are followed by the key of an amount, or else mean the runs whose marks count.
TESTED, MATCHED, ALL, LEFT_OUT = "tested", "matched", "all", "left-out"
MARKED = "marked"  # All runs of the strata where both levels have marks.


def to_comparison(links: Links, factor: str, a: str, b: str, *more: Pair) -> str:
    return links.to_page("compare", ("factor", factor), ("a", a), ("b", b), *more)


class RunLinks:
    """Each is blank in a file."""

    def __init__(self, comparison: Comparison, links: Links) -> None:
        a, b = comparison.levels
        self._start = links.to_runs(factor=comparison.factor, a=a, b=b)

    def to(
        self, kind: str, which: str = "", levels: Mapping[str, str] | None = None, *more: Pair
    ) -> str:
        parts = [f"{kind}:{which}", *(f"{name}={x}" for name, x in (levels or {}).items())]
        query = urlencode([*(("matched", part) for part in parts), *more])
        return self._start and f"{self._start}&{query}"


def matched_runs(report: Report, query: QueryDict) -> tuple[set[int], str]:
    """The ids of the runs that a `RunLinks` address names, and the same in words."""
    selection = Selection.from_query(query)
    overview = Overview(report, selection.ignore)
    comparison = overview.compare(selection.factor, selection.a, selection.b)
    asked, *narrowing = query.getlist("matched")
    kind, _, which = asked.partition(":")
    configurations = comparison.matching.configurations
    factors = configurations.factors
    members = [(key, side.results) for key, side in configurations.sides.items()]
    inside = {
        run.run_id
        for key, runs in (*members, *configurations.contradicted.items())
        if set(narrowing) <= {f"{name}={level}" for name, level in zip(factors, key, strict=True)}
        for run in runs
    }
    a, b = names(comparison)
    verb = {ALL: "of", LEFT_OUT: "left out of the comparison of"}.get(kind, "matched to compare")
    words = f"{verb} {b} and {a}" + (f" ({', '.join(narrowing)})" if narrowing else "")
    return {run.run_id for run in _runs_of(comparison, kind, which)} & inside, words


def _runs_of(comparison: Comparison, kind: str, which: str) -> Iterable[RunResult]:
    def known(runs: list[RunResult], of: Callable[[RunResult], object]) -> list[RunResult]:
        return [run for run in runs if of(run) is not None]

    measures, amounts = comparison.report.measures, {x.key: x for x in amounts_in(comparison)}
    if kind == TESTED and which in measures:
        of = measures[which].of
        pairs = [(known(a.results, of), known(b.results, of)) for _, a, b in comparison.strata]
        return [run for a, b in pairs if a and b for run in a + b]
    if kind == MARKED:
        return [run for _, a, b in comparison.marked for run in a.results + b.results]
    if kind == LEFT_OUT:
        return [each.result for each in comparison.left_out if each.reason == which]
    if kind in (MATCHED, ALL) and (not which or which in amounts):
        a, b = comparison.unmatched if kind == ALL else (comparison.a, comparison.b)
        return known(a.results + b.results, amounts[which].of) if which else a.counted + b.counted
    raise BadInput(f"The comparison has no runs called '{kind}:{which}'. Open it again.")
