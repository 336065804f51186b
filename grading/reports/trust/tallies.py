"""Findings beside marks, counted."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from functools import cached_property
from math import ceil

from benchmark.stats.shares import Share


class Match(StrEnum):
    """A finding beside what the person saw."""

    CAUGHT = "caught"
    MISSED = "missed"
    UNKNOWN_FAILURE = "unknown_on_failures"
    FALSE_ALARM = "false_alarms"
    AGREED = "agreed_passes"
    UNKNOWN_PASS = "unknown_on_passes"


class Apart(StrEnum):
    """Why a mark of a failure or a pass is set against no finding."""

    OTHER_MODE = "other_mode"
    UNTRIED_FAILURE = "failures_not_tried"
    UNTRIED_PASS = "passes_not_tried"
    REWORDED_FAILURE = "failures_reworded"
    REWORDED_PASS = "passes_reworded"


MATCHES = tuple(Match)
FAILURES = (Match.CAUGHT, Match.MISSED, Match.UNKNOWN_FAILURE)
WRONG = (Match.MISSED, Match.FALSE_ALARM)
DEFINITE = (Match.CAUGHT, Match.AGREED, *WRONG)  # The probe said `works` or `fails`.

Shape = tuple[int, ...]  # How many of each of MATCHES a run has.


class Cells:
    """By criterion key, a `Match` or why there is none. Runs that are alike share one."""

    def __init__(self, by_key: dict[str, str]) -> None:
        self.by_key = by_key
        self.shape = _shape(list(by_key.values()))

    def shape_within(self, keys: Collection[str]) -> Shape:
        return _shape([kind for key, kind in self.by_key.items() if key in keys])


def _shape(kinds: list[str]) -> Shape:
    return tuple(map(kinds.count, MATCHES))


class Tally:
    def __init__(self, shapes: Mapping[Shape, int]) -> None:
        """By shape, how many runs have it."""
        self._shapes = {shape: runs for shape, runs in shapes.items() if any(shape)}
        self.runs = sum(self._shapes.values())

    @classmethod
    def of(cls, runs: Iterable[Cells], keys: Collection[str] | None = None) -> "Tally":
        shapes = Counter[Shape]()
        for cells, times in Counter(runs).items():
            shapes[cells.shape if keys is None else cells.shape_within(keys)] += times
        return cls(shapes)

    @cached_property
    def counts(self) -> dict[Match, int]:
        return {
            match: sum(shape[place] * runs for shape, runs in self._shapes.items())
            for place, match in enumerate(MATCHES)
        }

    @property
    def failures(self) -> int:
        return sum(self.counts[each] for each in FAILURES)

    @cached_property
    def catches(self) -> Share:
        """Of all failures, so that saying `unknown` earns nothing."""
        return self._share([Match.CAUGHT], FAILURES)

    @cached_property
    def false_alarms(self) -> Share:
        """Of the passes on which it said `works` or `fails`, for the same reason."""
        return self._share([Match.FALSE_ALARM], [Match.FALSE_ALARM, Match.AGREED])

    @cached_property
    def wrong_runs(self) -> Share:
        """Of the runs of which it said `works` or `fails`, those where it was ever wrong."""
        return self._share(WRONG, DEFINITE, most=1)

    @property
    def runs_needed(self) -> int | None:
        """Roughly, for enough failures, if they go on coming at this rate."""
        if not self.failures:
            return None
        runs = ceil(self.catches.needed * self.runs / self.failures)
        return round(runs, 2 - len(str(runs)))

    def _share(
        self, hits: Iterable[Match], cases: Iterable[Match], most: int | None = None
    ) -> Share:
        places = [[MATCHES.index(each) for each in kinds] for kinds in (hits, cases)]
        runs = Counter[tuple[int, int]]()
        for shape, times in self._shapes.items():
            part, whole = (sum(shape[place] for place in each) for each in places)
            runs[(min(part, most), min(whole, most)) if most else (part, whole)] += times
        return Share(runs)


def kinds_by_criterion(runs: Iterable[Cells]) -> dict[str, Counter[str]]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for cells, times in Counter(runs).items():
        for key, kind in cells.by_key.items():
            found[key][kind] += times
    return found


def tally_of_one_criterion(kinds: Mapping[str, int]) -> Tally:
    return Tally({_shape([kind]): runs for kind, runs in kinds.items()})
