"""How far B lies from A within strata, with a 95% interval.

Strata have Mantel and Haenszel's weights, so one that holds mostly A's runs cannot pass its own
rate off as A's. Pooled figures are those of a single stratum.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.stats.exact import Counts
from benchmark.stats.intervals import RESAMPLES, Interval, t_quantile, wilson_of_rate

Values = tuple[Sequence[float], Sequence[float]]  # A's and B's, in one stratum.

FEWEST_RESAMPLED = 5  # Resampling fewer values understates their spread.
MOST_RESAMPLED = 100  # Strata. Past that, the sum of their errors is as good as normal.


class Estimate(NamedTuple):
    value: float
    interval: Interval | None


class Weighted(NamedTuple):
    """One level's rate over the strata, and the size of a plain sample that is as precise."""

    rate: float
    runs: float


def weighted_rates(strata: Iterable[Counts]) -> tuple[Weighted, Weighted] | None:
    matched = {each: times for each, times in Counter(strata).items() if each.is_matched}
    if not matched:
        return None
    weights = [times * weight(each.runs_a, each.runs_b) for each, times in matched.items()]

    def weighted(counts: list[tuple[int, int]]) -> Weighted:
        rate = fmean([hits / runs for hits, runs in counts], weights)
        parts = zip(weights, counts, matched.values(), strict=True)
        spread = sum(each**2 / (runs * times) for each, (_, runs), times in parts)
        return Weighted(min(rate, 1.0), sum(weights) ** 2 / spread)

    return weighted([each[:2] for each in matched]), weighted([each[2:] for each in matched])


def rate_difference(strata: Iterable[Counts]) -> Estimate | None:
    """With Newcombe's interval. Where every stratum has the same mix, it is the pooled one."""
    if (rates := weighted_rates(strata)) is None:
        return None
    a, b = rates
    (low_a, high_a), (low_b, high_b) = wilson_of_rate(*a), wilson_of_rate(*b)
    difference = _without_dust(b.rate - a.rate)
    below = math.hypot(b.rate - low_b, high_a - a.rate)
    above = math.hypot(high_b - b.rate, a.rate - low_a)
    return Estimate(difference, Interval(difference - below, difference + above))


def mean_difference(strata: Iterable[Values]) -> Estimate | None:
    """With Welch's interval, which for several strata becomes a regression's, with HC2 errors."""
    matched = [(a, b) for a, b in strata if a and b]
    if not matched:
        return None
    fit = _Fit(matched)
    runs = fit.sizes.sum(axis=0)
    if runs.min() < 2 or not _without_dust(fit.squares.sum()):
        return Estimate(fit.difference, None)
    shares = fit.weights[:, None] / fit.sizes  # Of each run in the difference.
    whole = fit.sizes.sum(axis=1, keepdims=True)
    leverages = 1 / whole + shares * (1 - fit.sizes / whole)
    variances = (shares**2 * fit.squares / (1 - leverages)).sum(axis=0)
    freedom = min(fit.freedom, variances.sum() ** 2 / (variances**2 / (runs - 1)).sum())
    reach = t_quantile(float(freedom)) * math.sqrt(variances.sum())
    return Estimate(fit.difference, Interval(fit.difference - reach, fit.difference + reach))


def median_ratio(strata: Iterable[Values], seed: int | None) -> Estimate | None:
    """The weighted geometric mean of the strata's ratios. With a seed, it has an interval."""
    matched = [(a, b) for a, b in strata if a and b]
    medians = np.array([_median(side) for each in matched for side in each]).reshape(-1, 2)
    if not matched or not medians[:, 0].all():
        return None
    if not medians.all():
        return Estimate(0.0, None)
    weights = np.array([weight(len(a), len(b)) for a, b in matched])
    weights /= weights.sum()
    ratio = float(np.prod((medians[:, 1] / medians[:, 0]) ** weights))
    errors = None if seed is None else _errors_of_log_ratio(matched, weights, seed)
    if errors is None:
        return Estimate(ratio, None)
    tail = round(RESAMPLES * 0.025)
    low, high = (float(each) for each in ratio * np.exp(np.sort(errors)[[tail, -1 - tail]]))
    return Estimate(ratio, Interval(low, high) if 0 < low < high < math.inf else None)


def _errors_of_log_ratio(
    strata: list[Values], weights: NDArray[np.float64], seed: int
) -> NDArray[np.float64] | None:
    """A bootstrap within each stratum and level. Small ones borrow the spread seen in all."""
    generator = np.random.default_rng(seed)
    errors, borrowed = np.zeros(RESAMPLES), 0.0
    shares = weights.tolist()
    for place, index in enumerate(np.argsort(-weights, kind="stable").tolist()):
        for sign, values in zip((-1, 1), strata[index], strict=True):
            if len(values) >= FEWEST_RESAMPLED and place < MOST_RESAMPLED:
                with np.errstate(divide="ignore", invalid="ignore"):
                    logs = np.log(_resampled_medians(values, generator) / median(values))
                    errors += sign * shares[index] * logs
            else:
                # A median varies up to pi/2 times as much as a mean.
                excess = math.pi / 2 if len(values) > 2 else 1
                borrowed += shares[index] ** 2 * excess / len(values)
    if borrowed:
        fit = _Fit([(_logs(a), _logs(b)) for a, b in strata])
        if fit.freedom < 1:
            return None
        spread = math.sqrt(borrowed * _without_dust(fit.squares.sum()) / fit.freedom)
        errors += spread * generator.standard_t(fit.freedom, RESAMPLES)
    return errors


def _resampled_medians(
    values: Sequence[float], generator: np.random.Generator
) -> NDArray[np.float64]:
    """Draws only the middle of each resample, as `intervals` does, but afresh and all at once."""
    size, rank = len(values), (len(values) + 1) // 2
    low = generator.beta(rank, size - rank + 1, RESAMPLES)
    high = low if size % 2 else low + (1 - low) * generator.beta(1, size - rank, RESAMPLES)
    places = np.minimum((np.array([low, high]) * size).astype(int), size - 1)
    return np.asarray(np.sort(values)[places].mean(axis=0))


class _Fit:
    """Least squares, with a mean for each stratum and one difference. Columns are A and B."""

    def __init__(self, strata: list[Values]) -> None:
        sides = [side for stratum in strata for side in stratum]
        sizes = np.array([len(side) for side in sides])
        values = np.array([value for side in sides for value in side], dtype=float)
        owners = np.repeat(np.arange(len(sides)), sizes)
        means = np.bincount(owners, values) / sizes
        within = np.bincount(owners, (values - means[owners]) ** 2).reshape(-1, 2)
        self.sizes = sizes.reshape(-1, 2)
        whole = self.sizes.sum(axis=1, keepdims=True)
        weights = self.sizes.prod(axis=1) / whole[:, 0]
        self.weights = weights / weights.sum()
        gaps = means[1::2] - means[::2]
        self.difference = _without_dust(self.weights @ gaps)
        misses = (gaps - self.difference)[:, None] * (1 - self.sizes / whole)
        self.squares = within + self.sizes * misses**2  # Of the residuals.
        self.freedom = len(values) - len(strata) - 1


def weight(runs_a: int, runs_b: int) -> float:
    return runs_a * runs_b / (runs_a + runs_b)


def _median(values: Sequence[float]) -> float:
    return values[0] if len(values) == 1 else median(values)


def _logs(values: Sequence[float]) -> list[float]:
    return [math.log(value) for value in values if value > 0]


def _without_dust(value: float) -> float:
    """Rounding must not give equal things a difference, or a sign."""
    return float(value) if abs(value) > 1e-12 else 0.0
