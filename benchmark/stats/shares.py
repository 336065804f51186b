"""Shares of things that come several to a run, such as the failures that a probe caught."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property

from benchmark.stats.clusters import Clusters
from benchmark.stats.intervals import RESAMPLES, Interval, wilson_of_rate

# With this many independent cases, a share is known to within about 20 points, whatever it is.
ENOUGH = 20


class Share:
    """The runs are the sample, since the cases of one run tend to go alike."""

    def __init__(self, runs: Mapping[tuple[int, int], int]) -> None:
        """By their hits and their cases, how many runs there are."""
        self._runs = {shape: times for shape, times in runs.items() if shape[1] and times}
        self.runs = sum(self._runs.values())
        self.hits = sum(hits * times for (hits, _), times in self._runs.items())
        self.cases = sum(cases * times for (_, cases), times in self._runs.items())

    @property
    def value(self) -> float | None:
        return self.hits / self.cases if self.cases else None

    @cached_property
    def interval(self) -> Interval | None:
        if self.value is None:
            return None
        if self.runs in (1, self.cases):
            return wilson_of_rate(self.value, self.runs)
        clusters = []
        for (hits, cases), times in sorted(self._runs.items()):
            clusters += [[1.0] * hits + [0.0] * (cases - hits)] * times
        return Clusters(clusters).interval((0, 1))

    @property
    def needed(self) -> int:
        """The cases, spread over runs as these are, that are worth ENOUGH independent ones."""
        squares = sum(cases**2 * times for (_, cases), times in self._runs.items())
        return math.ceil(ENOUGH * squares / self.cases) if self.cases else ENOUGH

    @property
    def is_known(self) -> bool:
        return self.cases >= self.needed


def p_of_equal_rates(groups: Sequence[tuple[int, int]], seed: int) -> float | None:
    """Each group is its hits and its runs. None: there is nothing that could differ.

    It is Pearson's statistic, set against the hits dealt out at random. His table of p does not
    hold for a few hits in many groups.
    """
    import numpy as np  # Late: most pages need no NumPy.

    groups = sorted(each for each in groups if each[1])
    total, runs = sum(hits for hits, _ in groups), sum(size for _, size in groups)
    if len(groups) < 2 or total in (0, runs):
        return None
    hits, sizes = np.array(groups).T
    dealt = np.random.default_rng(seed).multivariate_hypergeometric(sizes, total, RESAMPLES)
    as_far = (dealt**2 / sizes).sum(axis=1) >= (hits**2 / sizes).sum() * (1 - 1e-12)
    return (int(as_far.sum()) + 1) / (RESAMPLES + 1)
