"""A file's JSON records, one at a time, whether it holds lines or one long document."""

import json
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

Json = dict[str, Any]

CHUNK = 1 << 20
# One record is held in memory, so a longer one counts as damaged.
MOST_CHARACTERS = 32 << 20
LISTS = ("messages", "steps")
_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")


class Head(dict[str, Any]):
    """A document without its list of messages or steps, which come as records of their own."""


def parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


class Records:
    def __init__(self, text: IO[str], lost: Callable[[str], None] = lambda text: None) -> None:
        """`lost` hears of each damaged line, and with no text of a document that breaks off."""
        self.damaged = 0
        self._lost = lost
        self._source, self._buffer, self._at = text, "", 0

    def __iter__(self) -> Iterator[Json]:
        first = True
        while self._peek():
            line = self._line()
            value = parse(line)
            if isinstance(value, dict | list):
                self._at += len(line)
                yield from self._spread(value)
            elif self._opens_a_document(line, first):
                has_members = False
                try:
                    for record in self._document():
                        has_members = True
                        yield record
                except (ValueError, RecursionError):
                    self._lost("" if has_members else line)
                    # The next record may begin right here.
                    self._at -= self._at > 0 and self._buffer[self._at - 1] == "\n"
                    self._skip_past("\n{", keep=1)
            else:
                self._lost(line)
                self._skip_past("\n", keep=0)
            first = False

    def _opens_a_document(self, line: str, first: bool) -> bool:
        if line.strip() in ("{", "[") or re.match(r"\[\s*\{", line):
            return True
        if not line.startswith("{"):
            return False
        after = self._at + len(line)
        goes_on = len(line) >= CHUNK and not line.endswith("\n")
        return goes_on or (first and not self._buffer.startswith("{", after))

    def _spread(self, value: Json | list[Any]) -> Iterator[Json]:
        if isinstance(value, dict):
            key = next((key for key in LISTS if isinstance(value.get(key), list)), None)
            if key is None:
                yield value
                return
            members = value.pop(key)
            yield Head(value)
            value = members
        yield from (member for member in value if isinstance(member, dict))

    def _document(self) -> Iterator[Json]:
        if self._peek() == "[":
            yield from self._members()
            return
        fields: Json = {}
        given = None
        for _ in self._between("}"):
            if self._peek() != '"':
                raise ValueError("A key is missing.")
            key = self._value()
            if self._peek() != ":":
                raise ValueError("A key has no value.")
            self._at += 1
            if key in LISTS and given is None and self._peek() == "[":
                given = len(fields)
                yield Head(fields)
                yield from self._members()
            else:
                fields[key] = self._value()
        if given is None:
            yield fields
        elif len(fields) > given:
            yield Head(fields)

    def _members(self) -> Iterator[Json]:
        for _ in self._between("]"):
            if isinstance(member := self._value(), dict):
                yield member

    def _between(self, closing: str) -> Iterator[None]:
        """Stops at the start of each member of the list or object that opens here."""
        self._at += 1
        while self._peek() != closing:
            yield
            if self._peek() == ",":
                self._at += 1
            elif self._peek() != closing:
                raise ValueError("A comma is missing.")
        self._at += 1

    def _value(self) -> Any:
        self._peek()
        while True:
            held = len(self._buffer) - self._at
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._buffer) - 16
                if not cut or held > MOST_CHARACTERS or not self._fill(held):
                    raise
            else:
                # A number may go on in the next chunk.
                if end < len(self._buffer) - 16 or not self._fill():
                    self._at = end
                    return value

    def _fill(self, size: int = 0) -> bool:
        if more := self._source.read(max(size, CHUNK)):
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _peek(self) -> str:
        """Moves to the next character that is not white space, and returns it."""
        while True:
            if space := _SPACE.match(self._buffer, self._at):
                self._at = space.end()
            if self._at < len(self._buffer) or not self._fill():
                return self._buffer[self._at : self._at + 1]

    def _line(self) -> str:
        if self._buffer.find("\n", self._at) < 0 and len(self._buffer) - self._at < CHUNK:
            self._fill()
        end = self._buffer.find("\n", self._at, self._at + CHUNK)
        return self._buffer[self._at : end + 1 if end >= 0 else self._at + CHUNK]

    def _skip_past(self, mark: str, *, keep: int) -> None:
        self.damaged += 1
        while (found := self._buffer.find(mark, self._at)) < 0:
            self._at = max(self._at, len(self._buffer) - keep)
            if not self._fill():
                self._at = len(self._buffer)
                return
        self._at = found + len(mark) - keep
