"""People's names in what they write."""

import re
from collections.abc import Iterable

_NAME_WORD = re.compile(r"[A-Z][a-z]+(?![^\W\dA-Z_])|[^\W\d_]{2,}?(?=[A-Z][a-z]|[\W\d_]|$)")
_NOT_NAMES = {"deleted", "grader", "lead", "user", "test", "admin", "qa", "the", "first", "second"}
_NOT_NAMES |= {"one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"}
_NOT_NAMES |= {"third", "adjudicator", "exporter", "guest", "person", "rater", "reviewer", "tester"}
# Masked only with a capital. Hidden in "I will mark it", a word would tell whose name it is.
_ALSO_WORDS = {"an", "bill", "do", "drew", "frank", "grant", "he", "mark", "max", "may", "min"}
_ALSO_WORDS |= {"page", "so", "will", "black", "brown", "green", "white", "long", "young"}
# A username often lacks the accents of the name.
_ACCENTED = {
    ord(each[0]): f"[{each}]"
    for each in ("aáàâäãå", "cç", "eéèêë", "iíìîï", "nñ", "oóòôöõø", "uúùûü")
}


def any_name_of(usernames: Iterable[str]) -> re.Pattern[str]:
    """Each whole, and each word of one, as a person signs a note with their first name."""
    names = set()
    for username in usernames:
        words = _NAME_WORD.findall(username.partition("@")[0])
        spaced = re.sub(r"(?<=[^\W_])[._-](?=[^\W_])", " ", username)
        names |= {username, spaced, *(word for word in words if word.casefold() not in _NOT_NAMES)}
    patterns = (
        name.capitalize()
        if name.casefold() in _ALSO_WORDS
        else f"(?i:{re.escape(name).lower().translate(_ACCENTED)})"
        for name in sorted(names, key=len, reverse=True)
    )
    name = f"(?:{'|'.join(patterns) or '(?!)'})"
    return re.compile(rf"(?<![^\W_]){name}(?:[ ._-]{name})*(?![^\W_])")
