import itertools
import random
from fractions import Fraction
from functools import cache
from math import comb

import pytest

from benchmark.stats import power
from benchmark.stats.power import detectable_difference, fisher_power


@cache
def is_significant(a, runs_a, b, runs_b):
    """Fisher's test by its definition, in whole numbers."""
    ways = [comb(runs_a, k) * comb(runs_b, a + b - k) for k in range(a + b + 1)]
    return Fraction(sum(each for each in ways if each <= ways[a]), sum(ways)) <= Fraction(1, 20)


def chance(count, runs, rate):
    return comb(runs, count) * rate**count * (1 - rate) ** (runs - count)


@pytest.mark.parametrize(("runs_a", "runs_b"), [(1, 19), (3, 3), (4, 4), (6, 7), (18, 18), (9, 40)])
@pytest.mark.parametrize(("rate_a", "rate_b"), [(0, 1), (0.28, 0.89), (0.9, 0.2), (0.5, 0.5)])
def test_power_is_the_chance_of_a_significant_table(runs_a, runs_b, rate_a, rate_b):
    expected = sum(
        chance(a, runs_a, rate_a) * chance(b, runs_b, rate_b)
        for a, b in itertools.product(range(runs_a + 1), range(runs_b + 1))
        if is_significant(a, runs_a, b, runs_b)
    )
    assert fisher_power(runs_a, runs_b, rate_a, rate_b) == pytest.approx(expected)


@pytest.mark.parametrize(("way", "sign"), [("rise", 1), ("fall", -1)])
def test_simulated_studies_show_the_detectable_difference_four_times_in_five(way, sign):
    rate_b = 0.55 + sign * getattr(detectable_difference(18, 24, 0.55), way)
    generator = random.Random(1)

    def count(runs, rate):
        return sum(generator.random() < rate for _ in range(runs))

    shown = sum(is_significant(count(18, 0.55), 18, count(24, rate_b), 24) for _ in range(10_000))
    assert shown / 10_000 == pytest.approx(0.8, abs=0.012)


def test_with_too_few_runs_no_difference_is_detectable():
    assert detectable_difference(3, 3, 0).smallest is None  # 0 of 3 against 3 of 3 gives p = 0.1.
    assert detectable_difference(0, 9, 0.5).smallest is None
    rise, fall = detectable_difference(4, 4, 0)
    assert (rise, fall) == (pytest.approx(0.8**0.25, abs=1e-5), None)


@pytest.mark.parametrize(("runs_a", "runs_b", "rate"), [(316, 316, 0.3), (100, 1000, 0.8)])
def test_the_approximation_is_close_where_it_takes_over(runs_a, runs_b, rate, monkeypatch):
    exact = detectable_difference.__wrapped__(runs_a, runs_b, rate)
    monkeypatch.setattr(power, "MOST_OUTCOMES", 0)
    assert detectable_difference.__wrapped__(runs_a, runs_b, rate) == pytest.approx(exact, abs=0.01)
