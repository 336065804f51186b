import random

import pytest

from benchmark.stats.blinding import Guess, james_index


def runs_of(table):
    """From counts by actual and guessed level, with one guess for each run."""
    return [[Guess(*pair)] for pair, count in table.items() for _ in range(count)]


def test_it_gives_the_values_that_blindingindex_jl_documents():
    table = {("t", "t"): 48, ("p", "t"): 22, ("t", "p"): 4, ("p", "p"): 30}
    index = james_index(runs_of(table | {("t", None): 330, ("p", None): 319}))
    assert (round(index.value, 3), round(index.standard_error, 3)) == (0.896, 0.011)
    assert index.interval == pytest.approx((0.875, 0.918), abs=0.003)


def test_three_unequal_levels_worked_by_hand():
    # 10 guesses, 7 right. Chance: (6*5 + 3*4 + 1*1) / 10 = 4.3. Kappa: 2.7 / 5.7. No idea: 2 of 12.
    table = {("a", "a"): 4, ("a", "b"): 2, ("b", "b"): 2, ("b", "a"): 1, ("c", "c"): 1}
    index = james_index(runs_of(table | {("c", None): 2}))
    assert index.value == pytest.approx((1 + 1 / 6 - 5 / 6 * 2.7 / 5.7) / 2)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({("a", "a"): 9, ("b", "b"): 3}, 0),
        ({("a", "a"): 11, ("b", "a"): 1}, 0.5),  # Always naming the commonest is no insight.
        ({("a", None): 9, ("b", None): 3}, 1),
    ],
)
def test_the_ends_of_the_scale_keep_an_interval_with_a_width(table, expected):
    value, _, (low, high) = james_index(runs_of(table))
    assert value == pytest.approx(expected)
    assert 0 <= low <= value <= high <= 1
    assert high - low > 0.2


def test_there_is_no_index_without_two_levels_to_tell_apart():
    assert james_index([]) is james_index(runs_of({("a", "a"): 5, ("a", "b"): 1})) is None


@pytest.mark.parametrize("tells", [0, 0.3, 0.7])
@pytest.mark.parametrize(("runs", "graders"), [(30, 1), (90, 1), (45, 2)])
def test_the_interval_covers_the_truth_about_95_times_in_100(tells, runs, graders):
    generator, no_idea, trials = random.Random(1), 0.3, 300
    truth = (1 + no_idea - (1 - no_idea) * tells) / 2

    def level():
        return generator.choices("abc", [5, 3, 2])[0]

    def run():
        actual, telling = level(), generator.random() < tells  # The same for all its graders.
        return [
            Guess(actual, None if generator.random() < no_idea else actual if telling else level())
            for _ in range(graders)
        ]

    intervals = [james_index([run() for _ in range(runs)]).interval for _ in range(trials)]
    assert 0.92 <= sum(low <= truth <= high for low, high in intervals) / trials <= 0.99
