"""Where a figure leads: to the runs behind it."""

from collections.abc import Iterable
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

    def to_group(self, group: Group) -> str:
        levels = {factor: [level] for factor, level in group.levels.items()}
        return self._to(where_to_query({**self._where, **levels}))

    def to_failures(self, key_or_layer: str, tally: Tally) -> str:
        query = [*where_to_query(self._where), ("failed", key_or_layer)]
        return self._to(query) if tally.first_try_failures else ""

    def _to(self, query: Iterable[tuple[str, str]]) -> str:
        return f"{self._runs}?{urlencode(list(query))}".rstrip("?") if self._runs else ""
