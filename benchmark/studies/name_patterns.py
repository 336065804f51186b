"""Reading a level out of a run's name.

A pattern is plain text, with `*` for anything and `{level}` for the part that is wanted. Its pieces
are looked for once each, from left to right, so no pattern can take long.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchmark.inputs import BadInput

LEVEL = "{level}"
MOST_RULES = 30
LONGEST = 200
SEPARATORS = "_- /."
_REGEX_SIGNS = re.compile(r"\\[dwsb.]|\(\?|\.[*+]|^\^|\$$|\[\^")


@dataclass(frozen=True)
class Rule:
    pieces: list[re.Pattern[str] | None]  # Texts to find, and None for the wanted part.
    level: str  # `{level}` in it stands for the wanted part.
    ending: str  # The separator that the pattern ends in, which a name's end may stand for.

    def level_in(self, name: str) -> str:
        """Blank if the name does not match."""
        padded, at, wanted_from, wanted = name + self.ending, 0, None, ""
        for piece in self.pieces:
            if piece is None:
                wanted_from, at = at, at + 1
            elif found := piece.search(padded, at):
                if wanted_from is not None:
                    wanted, wanted_from = name[wanted_from : found.start()], None
                at = found.end()
            else:
                return ""
        if wanted_from is not None:
            wanted = name[wanted_from:]
        if None in self.pieces and not wanted.strip():
            return ""
        return " ".join(self.level.replace(LEVEL, wanted).split())


def parse(text: str) -> list[Rule]:
    """One rule on each line: `PATTERN` or `PATTERN -> LEVEL`."""
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1)]
    lines = [(number, line) for number, line in lines if line]
    if len(lines) > MOST_RULES:
        raise BadInput(f"There are {len(lines)} patterns, and the most is {MOST_RULES}.")
    rules = []
    for number, line in lines:
        try:
            rules.append(_rule(line))
        except BadInput as error:
            raise BadInput(f"Line {number}: {error}") from None
    return rules


def _rule(line: str) -> Rule:
    if len(line) > LONGEST:
        raise BadInput(f"it is longer than {LONGEST} characters. Shorten it with *.")
    line = re.sub(r"\{[^{}]*\}", LEVEL, line.replace("→", "->"))  # `{effort}` will do too.
    pattern, arrow, level = (part.strip() for part in line.partition("->"))
    if pattern.count(LEVEL) > 1:
        raise BadInput(f"only one part can be the level. Write * for the other {LEVEL}.")
    if re.search("[{}]", pattern.replace(LEVEL, "")):
        raise BadInput(f"a brace stands alone. Write {LEVEL} for the part that you want.")
    if not pattern or (arrow and not level):
        raise BadInput("write a pattern, then ->, then a level, as in: xhigh -> xHigh")
    if not arrow:
        level = LEVEL if LEVEL in pattern else pattern.replace("*", " ").strip(SEPARATORS)
    if not level or (LEVEL in level and LEVEL not in pattern):
        raise BadInput(
            f"nothing gives the level. Put {LEVEL} in the pattern, or add -> and a name."
        )
    parts = filter(None, re.split(r"\*|(\{level\})", pattern))
    pieces = [None if part == LEVEL else re.compile(re.escape(part), re.I) for part in parts]
    return Rule(pieces, level, pattern[-1] if pattern[-1] in SEPARATORS else "")


def level_in(name: str, rules: Sequence[Rule]) -> str:
    """By the first rule that matches. Blank if none does."""
    return next(filter(None, (rule.level_in(name) for rule in rules)), "")


def looks_like_a_regular_expression(text: str) -> bool:
    return any(_REGEX_SIGNS.search(line.strip()) for line in text.splitlines())


def suggestions(names: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Patterns for the parts in which the names differ, each with its levels, commonest first."""
    separator = max("_-/", key=lambda each: sum(each in name for name in names))
    found = []
    for place in range(6):
        pattern = "*".join(separator * place) + LEVEL + separator
        rule = _rule(pattern)
        levels = Counter(filter(None, map(rule.level_in, names)))
        if 1 < len(levels) <= 12 and len(levels) < levels.total() > len(names) / 2:
            found.append((pattern, [level for level, _ in levels.most_common()]))
    return found
