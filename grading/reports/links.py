"""Where a figure leads: to the runs behind it."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlencode

from django.urls import reverse

from grading.reports.groups import Group, Tally
from grading.reports.report import Report
from grading.reports.selection import where_to_query


class Links:
    """Each is blank for a reader who may not see runs, and in a file."""

    def __init__(self, report: Report, *, enabled: bool) -> None:
        self._where = report.where
        self._runs = reverse("runs", args=[report.study.slug]) if enabled else ""

    def to_runs(self, levels: Mapping[str, str] | None = None, failed: Iterable[str] = ()) -> str:
        """Those with these levels that failed any of these criteria or layers, if any are named."""
        where = {**self._where, **{factor: [level] for factor, level in (levels or {}).items()}}
        return self._to([*where_to_query(where), *(("failed", name) for name in failed)])

    def to_group(self, group: Group) -> str:
        return self.to_runs(group.levels)

    def to_failures(self, key_or_layer: str, tally: Tally) -> str:
        return self.to_runs(failed=[key_or_layer]) if tally.first_try_failures else ""

    def _to(self, query: Iterable[tuple[str, str]]) -> str:
        return f"{self._runs}?{urlencode(list(query))}".rstrip("?") if self._runs else ""
