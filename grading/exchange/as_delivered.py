"""The column of the table of marks that says what a grader saw before any correction.

An outcome does not say it: a criterion may be out of reach at first, or break later.
"""

from collections.abc import Collection

from benchmark.studies import scales

WORDS = WORKED, FAILED, UNSEEN = ("worked", "failed", "unseen")


def word_for(failed_rounds: Collection[int], passed_rounds: Collection[int]) -> str:
    """Blank if nothing is on record."""
    if 0 in passed_rounds:
        return WORKED
    if 0 in failed_rounds:
        return FAILED
    return UNSEEN if failed_rounds or passed_rounds else ""


def rounds_for(word: str, outcome: str) -> tuple[list[int], list[int]]:
    """Those that failed, and those that passed. Round 1 stands for any after the delivery."""
    if not word:
        return [], []
    has_passed = outcome == scales.FIRST_TRY if word == UNSEEN else word == WORKED
    seen_in = [int(word == UNSEEN)]
    return ([], seen_in) if has_passed else (seen_in, [])
