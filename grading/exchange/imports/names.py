"""The study's own names for the factors and levels that files give."""

from collections.abc import Iterable

from benchmark.studies.actions import LevelBook, level_key
from benchmark.studies.models import Study
from benchmark.studies.near_misses import near_misses


class KnownNames:
    def __init__(self, study: Study | None) -> None:
        self._book = LevelBook(study) if study else None
        factors = study.factors.prefetch_related("levels") if study else []
        self.levels = {each.name: [level.name for level in each.levels.all()] for each in factors}
        self._found: dict[tuple[str, str], tuple[str, str]] = {}
        self._spellings: dict[tuple[str, str], str] = {}

    def present(self, factor: str, level: str = "") -> tuple[str, str]:
        """Former names lead to present ones. A new level goes by its first spelling."""
        given = (factor, level)
        if given not in self._found:
            factor, level = self._book.present_names(*given) if self._book else given
            spelling = self._spellings.setdefault((factor, level_key(level)), level)
            self._found[given] = factor, spelling
        return self._found[given]

    def near_misses(self, factor: str, given: Iterable[str]) -> list[tuple[str, str]]:
        """Those that a new level is part of. The lead has been told of the others."""
        known = dict.fromkeys(self.levels.get(factor, []))
        return [
            pair
            for pair in near_misses([*known, *filter(None, given)])
            if not all(name in known for name in pair)
        ]
