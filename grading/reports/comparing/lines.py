"""A row of a forest plot: a stratum, all strata, or a whole comparison."""

from typing import NamedTuple

from benchmark.stats.differences import Estimate
from benchmark.stats.exact import Counts
from grading.reports.comparing.numbers import fraction

DATA_COLUMNS = [
    *("perfect_a", "runs_a", "perfect_b", "runs_b"),
    *("difference", "difference_low", "difference_high"),
    *("cost_ratio", "cost_ratio_low", "cost_ratio_high"),
]


class Line(NamedTuple):
    label: str
    link: str
    counts: Counts
    difference: Estimate | None
    cost: Estimate | None
    medians: tuple[float | None, ...] = ()  # A's cost and B's.
    stands_out: bool = False

    @property
    def cells(self) -> list[str]:
        """Its runs, and the perfect ones of A and of B."""
        perfect_a, runs_a, perfect_b, runs_b = self.counts
        return [f"{runs_a + runs_b:,}", fraction(perfect_a, runs_a), fraction(perfect_b, runs_b)]

    @property
    def data(self) -> list[float | None]:
        """Unrounded, under DATA_COLUMNS."""
        values: list[float | None] = list(self.counts)
        for found in (self.difference, self.cost):
            values += [found.value, *(found.interval or (None, None))] if found else [None] * 3
        return values
