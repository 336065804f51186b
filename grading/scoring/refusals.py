from benchmark.inputs import BadInput

LONGEST_TEXT = 50_000


class Refused(BadInput):
    """The rules of grading forbid this. Graders read the message, so it names no run."""


class Stale(Refused):
    """The write was made on a page that no longer shows what is stored."""


class Conflict(BadInput):
    """Something else is stored under that name."""


def typed(text: str) -> str:
    """A grader's text as it is kept."""
    if len(text) > LONGEST_TEXT:
        raise Refused(
            f"That is {len(text):,} characters, and the most is {LONGEST_TEXT:,}. Shorten it."
        )
    return text.replace("\r\n", "\n").replace("\x00", "")
