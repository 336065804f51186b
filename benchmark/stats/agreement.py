"""How far graders agree. A unit is one criterion of one run, and intervals resample whole runs.

Every statistic is a function of sums over runs. So runs with the same marks are worked out once,
and a resample is only a count of how often each kind of run was drawn.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.stats.intervals import RESAMPLES, Interval

BROKEN, CORRECTED, FIRST_TRY = SCALE = range(3)
FAILED = 3  # No first try, and nothing more is known. It has no place on the scale.

Unit = tuple[int, ...]  # One value from each grader who judged it.
Array = NDArray[np.float64]
Statistic = Callable[[Array], Array]  # From rows of sums, to one value per row.

_STEPS = np.abs(np.subtract.outer(SCALE, SCALE)).astype(float)
_AT_ONCE = 100  # Resamples. It bounds the memory.


class Estimate(NamedTuple):
    value: float | None  # None is undefined.
    interval: Interval | None = None


@dataclass(frozen=True)
class Agreement:
    runs: int
    units: int
    raw: Estimate
    raw_first_try: Estimate
    alpha_ordinal: Estimate
    alpha_first_try: Estimate


@dataclass(frozen=True)
class PairAgreement:
    runs: int
    units: int
    raw: Estimate
    kappa: Estimate  # With linear weights.
    kappa_quadratic: Estimate
    kappa_first_try: Estimate


@dataclass(frozen=True)
class Leniency:
    runs: int
    units: int
    first_try: Estimate  # Their share of first tries, less the others'.
    steps: Estimate  # Their mean place on the scale, less the others'.


def agreement(runs: Iterable[Sequence[Unit]], seed: int) -> Agreement:
    """Raw agreement and Krippendorff's alpha. A unit with one value is left out."""
    sample = _Sample(runs, _coincidences)
    return Agreement(
        sample.runs,
        sample.units,
        *sample.estimates(
            seed,
            lambda sums: sums[:, 1] / sums[:, 0],
            lambda sums: sums[:, 2] / sums[:, 0],
            lambda sums: _alpha(_tables(sums[:, 3:12])),
            lambda sums: _alpha(_tables(sums[:, 12:])),
        ),
    )


def pair_agreement(runs: Iterable[Sequence[Unit]], seed: int) -> PairAgreement:
    """Cohen's kappa. Each unit has one grader's value and then the other's."""
    sample = _Sample(runs, _crossing)
    return PairAgreement(
        sample.runs,
        sample.units,
        *sample.estimates(
            seed,
            lambda sums: sums[:, 1] / sums[:, 0],
            lambda sums: _kappa(_tables(sums[:, 2:11]), _STEPS),
            lambda sums: _kappa(_tables(sums[:, 2:11]), _STEPS**2),
            lambda sums: _kappa(_tables(sums[:, 11:]), _STEPS),
        ),
    )


def leniency(runs: Iterable[Sequence[Unit]], seed: int) -> Leniency:
    """Each unit has the grader's own value first. Above zero, they are the more lenient."""
    sample = _Sample(runs, _excess)
    return Leniency(
        sample.runs,
        sample.units,
        *sample.estimates(
            seed, lambda sums: sums[:, 1] / sums[:, 0], lambda sums: sums[:, 3] / sums[:, 2]
        ),
    )


def _worked(value: int) -> int:
    return FIRST_TRY if value == FIRST_TRY else BROKEN


def _same(one: int, other: int) -> bool:
    return _worked(one) == _worked(other) if FAILED in (one, other) else one == other


@lru_cache(maxsize=4096)
def _coincidences(unit: Unit) -> Array:
    """1, the share of pairs that agree, that on first-try-or-not, and a table for each alpha."""
    pairs = list(combinations(unit, 2))
    raw = sum(_same(*pair) for pair in pairs) / len(pairs)
    raw_first_try = sum(_worked(one) == _worked(other) for one, other in pairs) / len(pairs)
    tables = np.zeros((2, 3, 3))
    scales = [value for value in unit if value != FAILED], list(map(_worked, unit))
    for table, values in zip(tables, scales, strict=True):
        if len(values) > 1:
            counts = np.bincount(values, minlength=3)
            table += (np.outer(counts, counts) - np.diag(counts)) / (len(values) - 1)
    return np.array([1, raw, raw_first_try, *tables.flat])


@lru_cache(maxsize=16)
def _crossing(unit: Unit) -> Array:
    """1, whether the two agree, and their cell in the scale's table and in first-try-or-not's."""
    one, other = unit
    tables = np.zeros((2, 3, 3))
    if FAILED not in unit:
        tables[0, one, other] = 1
    tables[1, _worked(one), _worked(other)] = 1
    return np.array([1, _same(one, other), *tables.flat])


@lru_cache(maxsize=4096)
def _excess(unit: Unit) -> Array:
    """1, the excess of first tries, whether the scale can be compared, and the excess on it."""
    own, *others = unit
    first_try = (own == FIRST_TRY) - others.count(FIRST_TRY) / len(others)
    placed = [value for value in others if value != FAILED]
    if own == FAILED or not placed:
        return np.array([1, first_try, 0, 0])
    return np.array([1, first_try, 1, own - sum(placed) / len(placed)])


def _tables(sums: Array) -> Array:
    return sums.reshape(-1, 3, 3)


def _alpha(coincidences: Array) -> Array:
    """With the ordinal metric, which on two values is the nominal one."""
    totals = coincidences.sum(axis=2)
    midranks = totals.cumsum(axis=1) - totals / 2
    distances = (midranks[:, :, None] - midranks[:, None, :]) ** 2
    observed = (coincidences * distances).sum(axis=(1, 2))
    expected = (totals[:, :, None] * totals[:, None, :] * distances).sum(axis=(1, 2))
    return np.asarray(1 - (totals.sum(axis=1) - 1) * observed / expected)


def _kappa(tables: Array, weights: Array) -> Array:
    by_chance = tables.sum(axis=2)[:, :, None] * tables.sum(axis=1)[:, None, :]
    observed = (tables * weights).sum(axis=(1, 2)) * tables.sum(axis=(1, 2))
    return np.asarray(1 - observed / (by_chance * weights).sum(axis=(1, 2)))


class _Sample:
    def __init__(self, runs: Iterable[Sequence[Unit]], terms: Callable[[Unit], Array]) -> None:
        """`terms` gives what a unit adds to the sums. Its first is always 1."""
        found = Counter(tuple(sorted([unit for unit in run if len(unit) > 1])) for run in runs)
        # Sorted, so that the order of the runs does not change what a seed draws.
        self._kinds = {kind: found[kind] for kind in sorted(found) if kind}
        self._sums = np.array([sum(map(terms, kind)) for kind in self._kinds])
        self.runs = sum(self._kinds.values())
        self.units = sum(len(kind) * count for kind, count in self._kinds.items())

    def estimates(self, seed: int, *statistics: Statistic) -> list[Estimate]:
        if not self.runs:
            return [Estimate(None)] * len(statistics)
        counts = np.array(list(self._kinds.values()))
        generator = np.random.default_rng(seed)
        draws = (
            generator.multinomial(self.runs, counts / self.runs, _AT_ONCE) @ self._sums
            for _ in range(RESAMPLES // _AT_ONCE)
        )
        sums = np.vstack([counts @ self._sums, *draws])
        with np.errstate(divide="ignore", invalid="ignore"):  # Where nothing varies, it is 0/0.
            return [_estimate(statistic(sums)) for statistic in statistics]


def _estimate(values: Array) -> Estimate:
    """The first value is the sample's own, and the rest are its resamples'."""
    value, resampled = float(values[0]), values[1:][np.isfinite(values[1:])]
    if not np.isfinite(value):
        return Estimate(None)
    low, high = map(float, np.quantile(resampled, [0.025, 0.975]))
    # Runs that are all alike say nothing of spread, and "1 to 1" would claim certainty.
    return Estimate(value, Interval(low, high) if high - low > 1e-9 else None)
