"""Hides the names that give a configuration away.

There is one list of terms and one replacement for the whole study: a list per run would leak
through what it masks.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from benchmark.studies.models import Level, Study

HIDDEN = "\u2039hidden\u203a"

# Hidden in every study, even inside a longer word.
MAKERS = ["anthropic", "antigravity", "chatgpt", "claude", "copilot", "deepseek", "gemini"]
MAKERS += ["openai", "openhands", "qwen", "sonnet", "windsurf"]
# Hidden in every study, but only as words of their own: an octopus is no model.
SHORT_NAMES = [
    "aider",
    "codex",
    "devin",
    "gpt",
    "grok",
    "haiku",
    "kimi",
    "llama",
    "mistral",
    "opus",
]
# Levels and run names like these would blank out half of any log, so they go only beside a term.
ORDINARY = frozenset(
    """app base baseline basic browser control default disabled enabled false fast full high large
    light long low main max maximum medium min minimal minimum new none normal off old other plain
    run short slow small standard test true unknown with without yes""".split()  # noqa: SIM905
)

# Words end where letter case or kind changes, so `ClaudeOpus47` is three of them.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]")
_MAKER = re.compile("|".join(MAKERS), re.IGNORECASE)
_NAME = re.compile(r"\w+(?:[.-]+\w+)*")
_LONGEST_GAP = 4


def _fold(text: str) -> str:
    return "".join(_WORD.findall(text)).casefold()


class Masker:
    """Matches terms whatever their letter case and separators."""

    def __init__(self, terms: Iterable[str]) -> None:
        folded = {_fold(term) for term in (*terms, *SHORT_NAMES)}
        self._terms = sorted(term for term in folded if _is_distinctive(term))
        self._beside = folded.difference(self._terms)

    def mask(self, text: str) -> str:
        hits = sorted([*self._term_spans(text), *(hit.span() for hit in _MAKER.finditer(text))])
        if not hits:
            return text
        pieces, copied = [], 0
        for start, end in self._widened(text, hits):
            pieces += [text[copied:start], HIDDEN]
            copied = end
        return "".join([*pieces, text[copied:]])

    def _term_spans(self, text: str) -> Iterator[tuple[int, int]]:
        words = list(_WORD.finditer(text))
        for first, opening in enumerate(words):
            so_far, end = "", opening.start()
            for index in range(first, len(words)):
                word = words[index]
                so_far += word[0].casefold()
                place = bisect_left(self._terms, so_far)
                nearest = self._terms[place] if place < len(self._terms) else ""
                if word.start() - end > _LONGEST_GAP or not nearest.startswith(so_far):
                    break
                end = word.end()
                if nearest == so_far:
                    yield opening.start(), end

    def _widened(self, text: str, hits: list[tuple[int, int]]) -> Iterator[tuple[int, int]]:
        """Takes in the whole name around a hit, and the versions and levels next to it.

        What is left over, or how many replacements there are, would tell runs apart.
        """
        start = end = place = 0
        hit_inside = False
        for name in _NAME.finditer(text):
            while place < len(hits) and hits[place][1] <= name.start():
                place += 1
            is_hit = place < len(hits) and hits[place][0] < name.end()
            if not (is_hit or self._goes_beside(name[0])):
                continue
            gap = text[end : name.start()]
            if not end or len(gap) > _LONGEST_GAP or gap.strip(" \t,(*`"):
                if hit_inside:
                    yield start, end
                start, hit_inside = name.start(), False
            end, hit_inside = name.end(), hit_inside or is_hit
        if hit_inside:
            yield start, end

    def _goes_beside(self, name: str) -> bool:
        return _fold(name) in self._beside or bool(re.fullmatch(r"\d+[.-]\d+", name))


def _is_distinctive(folded: str) -> bool:
    long_enough = len(folded) > 2 or (len(folded) == 2 and not re.fullmatch("[a-z]+", folded))
    return long_enough and not folded.isdigit() and folded not in ORDINARY


def masker_for(study: Study) -> Masker:
    levels = Level.objects.filter(factor__study=study).values_list("name", flat=True)
    return Masker([*study.runs.values_list("name", flat=True), *levels])
