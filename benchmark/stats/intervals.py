"""95% intervals. Each is None where the data cannot give one."""

import math
import random
from collections.abc import Collection
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)
RESAMPLES = 2_000


class Interval(NamedTuple):
    low: float
    high: float


def wilson(successes: int, trials: int) -> Interval | None:
    """The score interval of a rate, with no continuity correction."""
    if not 0 <= successes <= trials:
        raise ValueError(f"{successes} successes in {trials} trials are impossible.")
    if trials == 0:
        return None
    centre = (successes + Z**2 / 2) / (trials + Z**2)
    reach = Z * math.sqrt(successes * (trials - successes) / trials + Z**2 / 4) / (trials + Z**2)
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    return Interval(
        0.0 if successes == 0 else centre - reach, 1.0 if successes == trials else centre + reach
    )


def median_interval(values: Collection[float], seed: int) -> Interval | None:
    """A percentile bootstrap. One value says nothing of spread, so it gives none."""
    if len(values) < 2:
        return None
    medians = sorted(resampled_medians(values, seed))
    tail = round(RESAMPLES * 0.025)
    return Interval(medians[tail], medians[-1 - tail])


def resampled_medians(values: Collection[float], seed: int) -> list[float]:
    ordered = sorted(values)
    return [(ordered[low] + ordered[high]) / 2 for low, high in _middles(len(ordered), seed)]


@lru_cache(maxsize=64)
def _middles(size: int, seed: int) -> list[tuple[int, int]]:
    """Where each resample's two middle values lie among the sorted data.

    A resample is `size` uniform draws, and the k-th smallest of those is Beta(k, size - k + 1).
    Drawing only the middle ones gives the same distribution at a cost that does not grow with size.
    """
    generator = random.Random(seed)
    rank = (size + 1) // 2
    middles = []
    for _ in range(RESAMPLES):
        low = high = generator.betavariate(rank, size - rank + 1)
        if size % 2 == 0:
            high += (1 - low) * generator.betavariate(1, size - rank)
        middles.append((min(int(low * size), size - 1), min(int(high * size), size - 1)))
    return middles
