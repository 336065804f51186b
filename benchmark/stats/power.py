"""How large a difference between two rates must be for Fisher's exact test to show it.

The usual normal approximation promises too much for a handful of runs, so the power is summed
over every possible outcome.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

ALPHA = 0.05
POWER = 0.8
# Above this many possible outcomes, the continuity-corrected approximation stands in.
MOST_OUTCOMES = 100_000


class Detectable(NamedTuple):
    """Distances from the baseline rate. None: not even a rate of 1, or of 0, would show."""

    rise: float | None
    fall: float | None

    @property
    def smallest(self) -> float | None:
        return min((each for each in self if each is not None), default=None)


def fisher_power(
    runs_a: int, runs_b: int, rate_a: float, rate_b: float, alpha: float = ALPHA
) -> float:
    """The chance that the two-sided test gives p <= alpha, when these are the true rates."""
    return _power_against(runs_a, runs_b, rate_a, alpha)(rate_b)


@lru_cache(maxsize=256)
def detectable_difference(
    runs_a: int, runs_b: int, rate_a: float, *, power: float = POWER, alpha: float = ALPHA
) -> Detectable:
    """How far B's true rate must lie from A's for the test to have that power."""
    power_at = _power_against(runs_a, runs_b, rate_a, alpha)

    def towards(end: float) -> float | None:
        if power_at(end) < power:
            return None
        near, far = rate_a, end
        while abs(far - near) > 1e-6:
            middle = (near + far) / 2
            near, far = (near, middle) if power_at(middle) >= power else (middle, far)
        return abs(far - rate_a)

    return Detectable(towards(1.0), towards(0.0))


def _power_against(
    runs_a: int, runs_b: int, rate_a: float, alpha: float
) -> Callable[[float], float]:
    if min(runs_a, runs_b) < 0 or not 0 <= rate_a <= 1:
        raise ValueError(f"{runs_a} and {runs_b} runs at a rate of {rate_a} are impossible.")
    if runs_a * runs_b > MOST_OUTCOMES:
        return lambda rate_b: _approximate(runs_a, runs_b, rate_a, rate_b, alpha)
    chances_a = _binomial(runs_a, rate_a)
    rejecting = [0.0] * (runs_b + 1)  # The chance of p <= alpha, given B's count.
    for a, b in _significant(runs_a, runs_b, alpha):
        rejecting[b] += chances_a[a]
    return lambda rate_b: sum(
        chance * given for chance, given in zip(_binomial(runs_b, rate_b), rejecting, strict=True)
    )


def _significant(runs_a: int, runs_b: int, alpha: float) -> list[tuple[int, int]]:
    """The pairs of counts at which the outcomes no likelier than that one sum to alpha or less."""
    ways_a, ways_b, ways = _log_ways(runs_a), _log_ways(runs_b), _log_ways(runs_a + runs_b)
    pairs = []
    for total in range(runs_a + runs_b + 1):
        outcomes = sorted(
            (math.exp(ways_a[a] + ways_b[total - a] - ways[total]), a)
            for a in range(max(0, total - runs_b), min(runs_a, total) + 1)
        )
        tail = 0.0
        for first_kept, _ in outcomes:
            tail += first_kept
            if tail > alpha * (1 + 1e-9):
                break
        # Equally likely outcomes share one p, whatever rounding did to them.
        pairs += [(a, total - a) for chance, a in outcomes if chance <= first_kept * (1 - 1e-7)]
    return pairs


def _log_ways(trials: int) -> list[float]:
    factorials = [math.lgamma(count + 1) for count in range(trials + 1)]
    return [factorials[-1] - factorials[k] - factorials[trials - k] for k in range(trials + 1)]


def _binomial(trials: int, rate: float) -> list[float]:
    if rate in (0, 1):
        return [float(count == trials * rate) for count in range(trials + 1)]
    hit, miss = math.log(rate), math.log1p(-rate)
    return [
        math.exp(ways + count * hit + (trials - count) * miss)
        for count, ways in enumerate(_log_ways(trials))
    ]


def _approximate(runs_a: int, runs_b: int, rate_a: float, rate_b: float, alpha: float) -> float:
    normal, inverse_sizes = NormalDist(), 1 / runs_a + 1 / runs_b
    pooled = (runs_a * rate_a + runs_b * rate_b) / (runs_a + runs_b)
    critical = normal.inv_cdf(1 - alpha / 2) * math.sqrt(pooled * (1 - pooled) * inverse_sizes)
    critical += inverse_sizes / 2
    spread = math.sqrt(rate_a * (1 - rate_a) / runs_a + rate_b * (1 - rate_b) / runs_b)
    if spread == 0:
        return float(abs(rate_b - rate_a) > critical)
    difference = NormalDist(rate_b - rate_a, spread)
    return difference.cdf(-critical) + 1 - difference.cdf(critical)
