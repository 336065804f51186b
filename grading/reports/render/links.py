"""Where a figure leads: to the runs behind it, or to another page with the same selection."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from urllib.parse import urlencode

from django.urls import reverse

from grading.reports.data.groups import Group
from grading.reports.data.report import Report
from grading.reports.data.tallies import Tally
from grading.reports.options import Pair, Selection

MOST_NAMED_RUNS = 300


@lru_cache(maxsize=1024)  # A page has hundreds of links, made of a few dozen parts.
def _encoded(pair: Pair) -> str:
    return urlencode([pair])


class Links:
    """Each is blank in a file."""

    def __init__(
        self, report: Report, selection: Selection | None = None, *, enabled: bool
    ) -> None:
        self.selection = selection or Selection.of(report)
        self._slug = report.study.slug
        self._measure = report.measure
        self._runs = reverse("report-runs", args=[self._slug]) if enabled else ""

    def to_page(self, route: str, *more: Pair) -> str:
        return self._runs and reverse(route, args=[self._slug]) + self.selection.query(*more)

    def to_runs(
        self, levels: Mapping[str, str] | None = None, failed: Iterable[str] = (), **more: str
    ) -> str:
        """Those with these levels that failed any of these criteria or layers, if any are named.

        `more` narrows them further: see `grading.reports.sections.narrowing`.
        """
        if not self._runs:
            return ""
        selection = self.selection.narrowed(levels) if levels else self.selection
        if "measure" in more or more.get("show") == "measured":
            selection = replace(selection, measure=more.pop("measure", self._measure.name))
        query = [*selection.pairs, *(("failed", name) for name in failed), *more.items()]
        return f"{self._runs}?{'&'.join(map(_encoded, query))}".rstrip("?")

    def to_these(self, ids: Collection[int]) -> str:
        """Blank for more runs than an address can name."""
        if not self._runs or len(ids) > MOST_NAMED_RUNS:
            return ""
        query = [*self.selection.pairs, *(("run", str(pk)) for pk in ids)]
        return f"{self._runs}?{'&'.join(map(_encoded, query))}"

    def to_run(self, run_id: int) -> str:
        return self.to_runs(run=str(run_id))

    def to_group(self, group: Group) -> str:
        """The runs that its figures count."""
        show = "counted" if self._measure.needs_marks else "measured"
        return self.to_runs(group.levels, show=show)

    def to_failures(self, key_or_layer: str, tally: Tally, group: Group | None = None) -> str:
        levels = group.levels if group else None
        return self.to_runs(levels, [key_or_layer]) if tally.first_try_failures else ""
