import itertools
import random
from collections import Counter
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmark.stats.intervals import RESAMPLES, median_interval, resampled_medians, wilson


@pytest.mark.parametrize(
    ("successes", "trials", "expected"),
    [
        # Newcombe's worked examples: Statistics in Medicine 17 (1998), 857-872.
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_wilson_gives_the_published_intervals(successes, trials, expected):
    assert wilson(successes, trials) == pytest.approx(expected, abs=0.00005)


@given(st.integers(0, 10_000), st.integers(1, 10_000))
def test_a_rate_lies_inside_its_interval_and_mirrors_its_complement(others, successes):
    trials = others + successes
    low, high = wilson(successes, trials)
    assert 0 < low < successes / trials <= high <= 1
    assert wilson(others, trials) == pytest.approx((1 - high, 1 - low))


def test_too_little_data_gives_no_interval():
    assert wilson(0, 0) is None
    assert median_interval([], seed=1) is None
    assert median_interval([3.0], seed=1) is None
    assert median_interval([3.0, 3.0], seed=1) == (3.0, 3.0)


def test_more_successes_than_trials_are_refused():
    with pytest.raises(ValueError, match="impossible"):
        wilson(3, 2)


@pytest.mark.parametrize("values", [[1, 10], [1, 2, 4, 8], [1, 2, 4, 8, 16]])
def test_resampled_medians_follow_those_of_all_possible_resamples(values):
    exact = Counter(map(median, itertools.product(values, repeat=len(values))))
    drawn = Counter(each for seed in range(10) for each in resampled_medians(values, seed))
    assert drawn.keys() == exact.keys()
    for value in exact:
        share = exact[value] / exact.total()
        assert drawn[value] / (10 * RESAMPLES) == pytest.approx(share, abs=0.01)


def test_the_interval_of_a_median_is_near_the_binomial_one():
    # Of 1 to 100, the 40th and 61st values bound the median with 96.5% confidence.
    assert median_interval(range(1, 101), seed=1) == pytest.approx((40.5, 60.5), abs=1)


def test_the_interval_covers_the_true_median_about_95_times_in_100():
    generator = random.Random(1)
    samples = ([generator.lognormvariate(0, 1) for _ in range(30)] for _ in range(500))
    intervals = [median_interval(sample, seed=1) for sample in samples]
    assert 0.92 <= sum(low <= 1 <= high for low, high in intervals) / 500 <= 0.98


def test_a_seed_fixes_the_result_whatever_the_order():
    values = [random.Random(n).random() for n in range(40)]
    assert median_interval(values, seed=5) == median_interval(values[::-1], seed=5)
    assert resampled_medians(values, seed=5) != resampled_medians(values, seed=6)
