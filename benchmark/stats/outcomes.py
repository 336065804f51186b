"""Every possible outcome of two sets of runs: how likely it is, and what Fisher's test says."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from benchmark.stats.exact import TIE


def binomial(trials: int, rate: float) -> NDArray[np.float64]:
    counts = np.arange(trials + 1)
    if rate in (0, 1):
        return np.asarray(counts == trials * rate, dtype=float)
    logs = _log_ways(trials) + counts * math.log(rate) + (trials - counts) * math.log1p(-rate)
    return np.asarray(np.exp(logs))


@lru_cache(maxsize=32)
def significant(runs_a: int, runs_b: int, alpha: float) -> NDArray[np.bool_]:
    """By A's count and B's: whether the outcomes no likelier than that one sum to alpha or less."""
    if runs_a > runs_b:
        return significant(runs_b, runs_a, alpha).T
    a, b = np.ogrid[: runs_a + 1, : runs_b + 1]
    chances = np.exp(
        _log_ways(runs_a)[a] + _log_ways(runs_b)[b] - _log_ways(runs_a + runs_b)[a + b]
    )
    by_total = np.zeros((runs_a + runs_b + 1, runs_a + 1))
    by_total[a + b, a] = chances
    by_total.sort(axis=1)
    in_tail = by_total.cumsum(axis=1) <= alpha * (1 + 1e-9)
    first_kept = np.where(in_tail, np.inf, by_total).min(axis=1)
    return np.asarray(chances * TIE <= first_kept[a + b])


@lru_cache(maxsize=32)
def _log_ways(trials: int) -> NDArray[np.float64]:
    factorials = np.array([math.lgamma(count + 1) for count in range(trials + 1)])
    return np.asarray(factorials[-1] - factorials - factorials[::-1])
