"""The statistics of a probe's catches. `pytest -m slow -s` prints their simulated coverage."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from benchmark.stats.intervals import wilson
from benchmark.stats.shares import ENOUGH, Share, p_of_equal_rates
from grading.reports.trust.assistance import difference_of


def test_one_case_a_run_gives_wilsons_interval():
    share = Share({(1, 1): 7, (0, 1): 5, (0, 0): 40})
    assert (share.runs, share.value) == (12, 7 / 12)
    assert share.interval == pytest.approx(stats.binomtest(7, 12).proportion_ci(method="wilson"))


def test_runs_whose_cases_all_go_alike_count_once_each():
    expected = stats.binomtest(7, 12).proportion_ci()
    assert Share({(4, 4): 7, (0, 4): 5}).interval == pytest.approx(tuple(expected))
    assert Share({(9, 9): 1}).interval == wilson(1, 1)
    assert Share({}).interval is None


def test_many_runs_give_the_clustered_interval_of_a_regression():
    runs = failing_runs(np.random.default_rng(1), 3_000, 0.6, 0.5)
    values = [float(case < hits) for hits, cases in runs for case in range(cases)]
    groups = [run for run, (_, cases) in enumerate(runs) for _ in range(cases)]
    model = sm.OLS(values, np.ones(len(values)))
    clustered = model.fit(cov_type="cluster", cov_kwds={"groups": groups}).conf_int()[0]
    assert Share(Counter(runs)).interval == pytest.approx(tuple(clustered), abs=0.0006)
    assert clustered != pytest.approx(model.fit().conf_int()[0], abs=0.003)


def test_it_takes_more_failures_where_they_crowd_into_few_runs():
    assert [Share({(1, 1): n}).is_known for n in (ENOUGH - 1, ENOUGH)] == [False, True]
    crowded = Share({(10, 10): 5})
    assert (crowded.is_known, crowded.needed) == (False, 10 * ENOUGH)
    assert Share({}).needed == ENOUGH


def test_two_even_groups_get_fishers_p():
    for a, b in [(2, 9), (5, 7), (0, 6)]:
        exact = stats.fisher_exact([[a, 20 - a], [b, 20 - b]]).pvalue
        assert p_of_equal_rates([(a, 20), (b, 20)], 1) == pytest.approx(exact, abs=0.02)


def test_large_groups_get_pearsons_p():
    groups = [(100, 500), (190, 800), (70, 400), (0, 0)]
    pearson = stats.chi2_contingency([[hits, runs - hits] for hits, runs in groups[:3]]).pvalue
    assert p_of_equal_rates(groups, 1) == pytest.approx(pearson, abs=0.01)
    assert p_of_equal_rates([(0, 5), (0, 5)], 1) is p_of_equal_rates([(2, 5)], 1) is None


def test_even_arms_get_welchs_interval():
    withheld, shown = [0, 1, 3, 0, 2, 5], [0, 0, 1, 0, 2, 1]
    welch = stats.ttest_ind(shown, withheld, equal_var=False)
    (_, interval), p = difference_of(withheld, shown)
    assert (*interval, p) == pytest.approx((*welch.confidence_interval(), welch.pvalue))


def failing_runs(generator, runs, rate, correlation, cases=None):
    """Each with its catches and its failures. Most have one or two, and a few have many."""
    weight = 1 / correlation - 1
    sizes = np.full(runs, cases) if cases else np.minimum(generator.geometric(0.45, runs), 12)
    hits = generator.binomial(sizes, generator.beta(rate * weight, (1 - rate) * weight, runs))
    return list(zip(hits.tolist(), sizes.tolist(), strict=True))


def coverage(interval_of, studies, runs, rate, *more):
    generator = np.random.default_rng(19)
    shares = (Share(Counter(failing_runs(generator, runs, rate, *more))) for _ in range(studies))
    return np.mean([low <= rate <= high for low, high in map(interval_of, shares)])


def test_the_simulation_finds_fault_with_taking_failures_as_independent():
    assert coverage(lambda each: wilson(each.hits, each.cases), 400, 20, 0.7, 0.7) < 0.87
    assert coverage(lambda each: each.interval, 400, 20, 0.7, 0.7) >= 0.93


@pytest.mark.slow
def test_the_intervals_cover_the_truth():
    designs = [
        *product((3, 8, 20, 60), (0.5, 0.8, 0.95), (0.05, 0.7), [None]),
        *product((8, 20, 60), (0.01, 0.05), (0.05, 0.5), [12]),  # False alarms.
    ]
    found = {each: coverage(lambda share: share.interval, 600, *each) for each in designs}
    print(f"Coverage from {min(found.values()):.1%} to {max(found.values()):.1%}")
    assert {design: share for design, share in found.items() if share < 0.93} == {}


@pytest.mark.slow
def test_configurations_that_are_alike_are_seldom_told_apart():
    generator = np.random.default_rng(19)
    for sizes, rate in [([4] * 12, 0.15), ([3, 5, 40], 0.1), ([30] * 4, 0.3)]:
        studies = (zip(generator.binomial(sizes, rate), sizes, strict=True) for _ in range(400))
        ps = [p_of_equal_rates(list(each), seed) or 1 for seed, each in enumerate(studies)]
        print(sizes, f"{np.mean(np.array(ps) <= 0.05):.1%}")
        assert np.mean(np.array(ps) <= 0.05) <= 0.07


@pytest.mark.slow
def test_the_difference_in_failed_criteria_covers_the_truth():
    generator = np.random.default_rng(19)
    for withheld, shown, kept in [(5, 20, 1), (18, 72, 1), (18, 72, 0.6), (50, 50, 0.6)]:
        covered = []
        for _ in range(800):
            failed = generator.negative_binomial(1, 1 / 2, withheld + shown)  # Their mean is 1.
            arms = failed[:withheld].tolist(), generator.binomial(failed[withheld:], kept).tolist()
            low, high = difference_of(*arms).estimate.interval
            covered.append(low <= kept - 1 <= high)
        print(withheld, shown, kept, f"{np.mean(covered):.1%}")
        assert np.mean(covered) >= 0.93
