"""Names that are probably one level written two ways. Only a person can say so for sure."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations

Words = tuple[str, ...]

# Spaces, hyphens, underscores, dots and slashes only part words. Other signs count: C# is not C++.
_WORD = re.compile(r"^[-.]?\d+|\d+|[^\W\d_]+|[^\w\s./-]")
_QUALIFIERS = frozenset({"no", "non", "not", "with", "without", "old", "new", "pre", "post"})
_ANY_LETTER = "\0"


def near_misses(names: Iterable[str]) -> list[tuple[str, str]]:
    """Pairs among one factor's levels, each pair and the whole list in the order given.

    Two names are a near miss if they differ in punctuation, by a slip of one letter inside a
    word, or by words in front of a versioned name (`Opus 4.7`, `Claude Opus 4.7`). Another
    number (`Opus 4.6`), first letter (`xHigh`) or last word (`Pro low`) makes another level.
    Names that differ only in case or spacing are one level already, and the first stands for it.
    """
    levels: dict[str, str] = {}
    for name in names:
        levels.setdefault("".join(name.split()).casefold(), name)
    listed = list(levels.values())
    spelt = [tuple(_WORD.findall(name.strip().casefold())) for name in listed]
    # Look-ups instead of comparing all pairs, since a factor may have a level for every run.
    alike: dict[str, list[int]] = defaultdict(list)
    for index, words in enumerate(spelt):
        for form in {words, *_with_a_letter_open(words)}:
            alike[_joined(form)].append(index)
    pairs = {pair for indexes in alike.values() for pair in combinations(indexes, 2)}
    for index, words in enumerate(spelt):
        for form in (*_slips(words), *_without_a_prefix(words)):
            others = (other for other in alike.get(_joined(form), ()) if other != index)
            pairs.update((min(index, other), max(index, other)) for other in others)
    return [(listed[first], listed[second]) for first, second in sorted(pairs)]


def _joined(words: Words) -> str:
    """Numbers stay apart, so that 1.5 is not 15."""
    return "".join(f"<{word}>" if word[-1].isdigit() else word for word in words)


def _inner_letters(words: Words, shortest: int) -> Iterator[tuple[Words, str, int, Words]]:
    for place, word in enumerate(words):
        # In scripts without case, such as Chinese, one character is no slip but a word.
        if word.isalpha() and word.islower() and len(word) >= shortest:
            for letter in range(1, len(word)):
                yield words[:place], word, letter, words[place + 1 :]


def _with_a_letter_open(words: Words) -> Iterator[Words]:
    """Short words and last letters are left alone: Next is not Nuxt, nor promptA promptB."""
    for before, word, at, after in _inner_letters(words, 5):
        if at < len(word) - 1:
            yield (*before, word[:at] + _ANY_LETTER + word[at + 1 :], *after)


def _slips(words: Words) -> Iterator[Words]:
    """With one letter left out, or two swapped."""
    for before, word, at, after in _inner_letters(words, 4):
        if (shorter := word[:at] + word[at + 1 :]) != word[1:]:
            yield (*before, shorter, *after)
        if at < len(word) - 1:
            yield (*before, word[:at] + word[at + 1] + word[at] + word[at + 2 :], *after)


def _without_a_prefix(words: Words) -> Iterator[Words]:
    for start, dropped in enumerate(words[:-2], 1):
        if not dropped.isalpha() or dropped in _QUALIFIERS:
            return
        rest = words[start:]
        if len(dropped) > 2 and rest[0].isalpha() and any(word.isdigit() for word in rest):
            yield rest
