"""James's blinding index (James et al., Statistics in Medicine 15, 1996)."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from benchmark.stats.intervals import Interval, Z


class Guess(NamedTuple):
    actual: Hashable
    guessed: Hashable | None  # None: no idea.


class BlindingIndex(NamedTuple):
    value: float  # 0: every guess is right. 0.5: chance. 1: nobody has any idea.
    standard_error: float
    interval: Interval


def right_by_chance(counts: Counter[Guess]) -> float:
    """How many guesses would be right if the same ones were dealt out among the runs at random."""
    actual: Counter[Hashable] = Counter()
    guessed: Counter[Hashable] = Counter()
    for guess, count in counts.items():
        if guess.guessed is not None:
            actual[guess.actual] += count
            guessed[guess.guessed] += count
    return sum(actual[level] * guessed[level] for level in actual) / (actual.total() or 1)


def _index(counts: Counter[Guess]) -> float:
    """With one weight for all wrong guesses, James's kappa is Cohen's with its sign turned."""
    made = sum(count for guess, count in counts.items() if guess.guessed is not None)
    right = sum(count for guess, count in counts.items() if guess.guessed == guess.actual)
    chance = right_by_chance(counts)
    kappa = (right - chance) / (made - chance) if made > chance else 0
    no_idea = 1 - made / counts.total()
    return (1 + no_idea - (1 - no_idea) * kappa) / 2


def james_index(runs: Sequence[Sequence[Guess]]) -> BlindingIndex | None:
    """From each run's guesses. With only one actual level, there was nothing to tell apart."""
    counts = Counter(guess for run in runs for guess in run)
    if len({guess.actual for guess in counts}) < 2:
        return None
    value = _index(counts)
    # A jackknife over runs, as two graders of one run see the same give-aways.
    alike = Counter(tuple(run) for run in runs if run)
    without = [(_index(counts - Counter(run)), times) for run, times in alike.items()]
    n = alike.total()
    mean = sum(each * times for each, times in without) / n
    variance = (n - 1) / n * sum((each - mean) ** 2 * times for each, times in without)
    # Wilson's form at the sample size which that variance implies. Unlike the estimate plus or
    # minus a margin, it stays within 0 and 1, and has a width where all answers are alike.
    spread = value * (1 - value)
    size = spread / variance if min(variance, spread) > 1e-12 else n
    centre = (value + Z**2 / (2 * size)) / (1 + Z**2 / size)
    reach = Z * math.sqrt(max(spread, 0) / size + Z**2 / (4 * size**2)) / (1 + Z**2 / size)
    interval = Interval(min(max(centre - reach, 0), value), max(min(centre + reach, 1), value))
    return BlindingIndex(value, math.sqrt(variance), interval)
