"""What one success costs, when the failures must be paid for too."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from benchmark.stats.intervals import Interval, Z, wilson


class CostPerSuccess(NamedTuple):
    trials: int
    successes: int
    value: float | None  # None with no success.
    interval: Interval | None


def cost_per_success(of_successes: Sequence[float], of_failures: Sequence[float]) -> CostPerSuccess:
    """Mean cost over the rate of success, from each trial's cost.

    A bootstrap would take a rate of 6 in 6 as certain. So the 95% interval combines the rate's
    Wilson limits with the mean's t limits, on a log scale and with their correlation (MOVER).
    """
    costs = [*of_successes, *of_failures]
    trials, successes, total = len(costs), len(of_successes), math.fsum(costs)
    if not successes:
        return CostPerSuccess(trials, 0, None, None)
    value, limits = total / successes, wilson(successes, trials)
    if trials < 3 or total <= 0 or limits is None:
        return CostPerSuccess(trials, successes, value, None)

    mean, rate = total / trials, successes / trials
    squares = math.fsum((cost - mean) ** 2 for cost in costs)
    of_cost = _t(trials - 1) * math.sqrt(squares / (trials - 1) / trials) / mean
    scale = math.sqrt(squares * successes * (1 - rate))
    correlation = (math.fsum(of_successes) - successes * mean) / scale if scale else 0

    def factor(of_rate: float) -> float:
        squared = of_cost**2 + of_rate**2 - 2 * correlation * of_cost * of_rate
        return math.exp(math.sqrt(max(squared, 0)))

    below, above = factor(math.log(limits.high / rate)), factor(math.log(rate / limits.low))
    return CostPerSuccess(trials, successes, value, Interval(value / below, value * above))


def _t(freedom: int) -> float:
    """Student's 97.5th percentile to within 1%, without the time that importing SciPy takes."""
    if freedom < 6:
        return {2: 4.303, 3: 3.182, 4: 2.776, 5: 2.571}[freedom]
    return Z + (Z**3 + Z) / (4 * freedom) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * freedom**2)
