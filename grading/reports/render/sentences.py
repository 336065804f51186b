"""Sentences whose counts lead to their runs. Anywhere but in a page, they are plain text."""

from itertools import zip_longest
from typing import Self

from django.utils.html import escape, format_html

from benchmark.wording import count

Piece = tuple[str, str]  # Text, and its link if it has one.


class Sentence(str):
    pieces: list[Piece]

    def __new__(cls, pieces: list[Piece]) -> Self:
        made = super().__new__(cls, "".join(text for text, _ in pieces))
        made.pieces = pieces
        return made

    def __html__(self) -> str:
        return "".join(
            format_html('<a href="{}">{}</a>', link, text) if link else escape(text)
            for text, link in self.pieces
        )


def _pieces(text: str) -> list[Piece]:
    return text.pieces if isinstance(text, Sentence) else [(text, "")]


def say(form: str, *parts: str) -> Sentence:
    """Puts a part in the place of each `{}`. Users' text belongs in the parts."""
    pairs = zip_longest(form.split("{}"), parts, fillvalue="")
    return Sentence([piece for pair in pairs for text in pair for piece in _pieces(text)])


def joined(*sentences: str) -> Sentence:
    """Into a paragraph."""
    return say(" ".join(["{}"] * len(sentences)), *sentences)


def counted(number: int, link: str, noun: str = "") -> Sentence:
    """As "3 runs", where the number is the link."""
    digits = f"{number:,}"
    rest = count(number, noun).removeprefix(digits) if noun else ""
    return Sentence([(digits, link if number else ""), (rest, "")])
