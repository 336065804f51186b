"""The address of a comparison, with the reader's filters kept."""

from collections.abc import Iterable
from urllib.parse import urlencode

from django.http import QueryDict

KEPT = ("by", "where", "without", "ignore")


class Addresses:
    """Each is blank without a query, as in a file."""

    def __init__(self, query: QueryDict | None = None) -> None:
        self._query = query

    def to_overview(self) -> str:
        return self._to([])

    def to_factor(self, factor: str) -> str:
        return self._to([("factor", factor)])

    def to_comparison(self, factor: str, a: str, b: str, *more: tuple[str, str]) -> str:
        return self._to([("factor", factor), ("a", a), ("b", b), *more])

    def _to(self, more: Iterable[tuple[str, str]]) -> str:
        if self._query is None:
            return ""
        kept = [(name, value) for name in KEPT for value in self._query.getlist(name)]
        return f"?{urlencode([*more, *kept])}"
