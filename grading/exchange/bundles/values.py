"""The types of value in a bundle's records: how each is written, checked and stored."""

import hashlib
import json
import math
import re
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Any, get_args, get_origin

from django.db import connection, models
from django.db.backends.base.operations import BaseDatabaseOperations

from benchmark.inputs import BadInput

FILES = "files/"
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Wrong(Exception):
    """What a value should have been."""


@dataclass
class Outgoing:
    """What writing has found so far."""

    numbers: dict[str, dict[Any, int]] = field(default_factory=dict)  # By part, then by key.
    owners: dict[str, int] = field(default_factory=dict)  # Gradings' numbers, by owner key.
    files: set[str] = field(default_factory=set)


@dataclass
class Incoming:
    """What reading has found so far."""

    sizes: dict[str, int]  # Of the bundle's files, by SHA-256.
    files: set[str] = field(default_factory=set)  # Those that records name.
    highest: dict[str, int] = field(default_factory=dict)  # By part, of the ids referred to.
    warnings: dict[str, None] = field(default_factory=dict)
    keys: dict[str, Sequence[Any]] = field(default_factory=dict)  # By part: the rows' new keys.
    salt: str = field(default_factory=secrets.token_hex)

    @cached_property
    def stored_time(self) -> Callable[[datetime], Any]:
        return lru_cache(64)(connection.ops.adapt_datetimefield_value)

    def warn(self, warning: str) -> None:
        self.warnings[warning] = None

    def owner_key(self, grading: int) -> str:
        return hashlib.sha256(f"{self.salt} {grading}".encode()).hexdigest()[:32]


class Value:
    """Null is dealt with by the callers."""

    name = ""

    def write(self, value: Any, out: Outgoing) -> Any:
        return value

    def read(self, value: Any, incoming: Incoming) -> Any:
        return value

    def store(self, value: Any, incoming: Incoming) -> Any:
        """Once the new rows' keys are known."""
        return value


class Flag(Value):
    name = "true or false"

    def read(self, value: Any, incoming: Incoming) -> bool:
        if type(value) is not bool:
            raise Wrong(self.name)
        return value


@dataclass
class Whole(Value):
    least: int
    most: int
    name = "whole number"

    def read(self, value: Any, incoming: Incoming) -> int:
        if type(value) is not int or not self.least <= value <= self.most:
            raise Wrong(f"a whole number from {self.least:,} to {self.most:,}")
        return value


class Number(Value):
    name = "number"

    def read(self, value: Any, incoming: Incoming) -> float:
        if type(value) not in (int, float) or not abs(value) < 1e300:
            raise Wrong("a number")
        return float(value)


@dataclass
class Text(Value):
    longest: int | None = None
    pattern: str = ""
    name = "text"

    def read(self, value: Any, incoming: Incoming) -> str:
        if value == "" and not self.pattern:
            return ""
        if type(value) is not str or (self.pattern and not re.fullmatch(self.pattern, value)):
            raise Wrong(f"text of the form {self.pattern}" if self.pattern else "text")
        # SQLite holds more than PostgreSQL can, and a bundle made from it must still open.
        if self.longest and len(value) > self.longest:
            incoming.warn(f"{value[:40]!r}... is cut to {self.longest} characters.")
        return str(storable(value[: self.longest], incoming))


def storable(value: Any, incoming: Incoming) -> Any:
    if isinstance(value, str):
        if not UNSTORABLE.search(value):
            return value
        incoming.warn(
            "Characters that a database cannot hold, such as NUL, are replaced by \ufffd."
        )
        return UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [storable(each, incoming) for each in value]
    if isinstance(value, dict):
        return {storable(key, incoming): storable(each, incoming) for key, each in value.items()}
    if isinstance(value, float) and not math.isfinite(value):
        raise Wrong("JSON with finite numbers")
    return value


class OneOf(Value):
    def __init__(self, *words: str) -> None:
        self.words = words
        self.name = " or ".join(f'"{word}"' for word in words)

    def read(self, value: Any, incoming: Incoming) -> Any:
        if value not in self.words:
            raise Wrong(self.name)
        return value


class Time(Value):
    name = "time"

    def write(self, value: datetime, out: Outgoing) -> str:
        return value.isoformat()

    def read(self, value: Any, incoming: Incoming) -> datetime:
        try:
            time = datetime.fromisoformat(value)
        except (TypeError, ValueError):
            time = None
        if not time or not time.tzinfo or not 1900 < time.year < 9000:
            raise Wrong("a time such as 2030-01-31T12:00:00+00:00")
        return time.astimezone(UTC)

    def store(self, value: datetime, incoming: Incoming) -> Any:
        return incoming.stored_time(value)


@dataclass
class Json(Value):
    """`shape` is a type such as `list[str]`. `check` raises if the content cannot be used."""

    shape: Any = object
    check: Callable[[Any], object] | None = None

    def __post_init__(self) -> None:
        self.name = f"JSON: {_spelled(self.shape)}"
        self._is_list = get_origin(self.shape) is list

    def read(self, value: Any, incoming: Incoming) -> Any:
        if value == [] and self._is_list:  # As for nearly every mark.
            return value
        if not has_shape(value, self.shape):
            raise Wrong(_spelled(self.shape))
        try:
            if self.check:
                self.check(value)
        except (BadInput, LookupError, TypeError) as error:
            raise Wrong(f"valid ({error})") from error
        return storable(value, incoming)

    def store(self, value: Any, incoming: Incoming) -> str:
        return "[]" if value == [] else json.dumps(value)


def has_shape(value: Any, shape: Any) -> bool:
    kind, inner = get_origin(shape) or shape, get_args(shape)
    if kind is tuple:
        fits = isinstance(value, list) and len(value) == len(inner)
        return fits and all(map(has_shape, value, inner))
    if not isinstance(value, kind):
        return False
    items = value.values() if kind is dict else value
    return not inner or all(has_shape(item, inner[-1]) for item in items)


def _spelled(shape: Any) -> str:
    kind, inner = get_origin(shape) or shape, [_spelled(each) for each in get_args(shape)]
    if kind is tuple:
        return f"[{', '.join(inner)}]"
    words = {object: "anything", str: "text", int: "whole number", dict: "object"}
    word = words.get(kind, kind.__name__)
    return f"{word} of {inner[-1]}" if inner else word


class File(Value):
    """Only the bundle's own files can be named, so no record can reach another study's."""

    name = "file"

    def write(self, value: str, out: Outgoing) -> str:
        out.files.add(value)
        return value

    def read(self, value: Any, incoming: Incoming) -> str:
        if type(value) is not str or value not in incoming.sizes:
            raise Wrong(f"the SHA-256 of one of the bundle's {FILES}")
        incoming.files.add(value)
        return value


@dataclass
class Id(Value):
    """A record of a part, by its place there. The database's own keys never travel."""

    part: str

    def __post_init__(self) -> None:
        self.name = f"id in {self.part}"

    def write(self, value: Any, out: Outgoing) -> int | None:
        return out.numbers[self.part].get(value)  # None: a row that is left out.

    def read(self, value: Any, incoming: Incoming) -> int:
        if type(value) is not int or value < 1:
            raise Wrong(f"an {self.name}")
        if value > incoming.highest.get(self.part, 0):
            incoming.highest[self.part] = value
        return value

    def store(self, value: int, incoming: Incoming) -> Any:
        return incoming.keys[self.part][value - 1]


class Owner(Id):
    """The grading that a revision, transcript or launch belongs to. Its key is made anew."""

    def __init__(self) -> None:
        super().__init__("gradings")

    def write(self, value: str, out: Outgoing) -> int | None:
        return out.owners.get(value)

    def store(self, value: int, incoming: Incoming) -> str:
        return incoming.owner_key(value)


class Choices(Json):
    """The marks that an adjudicator chose among, with their outcomes at the time."""

    mark = Id("marks")

    def __init__(self) -> None:
        super().__init__(list[tuple[int, str]])
        self.name = "JSON: list of [id in marks, text]"

    def write(self, value: Any, out: Outgoing) -> Any:
        # 0 stands for a mark that is gone, so that the decision stays lapsed.
        return [[self.mark.write(pk, out) or 0, outcome] for pk, outcome in value]

    def read(self, value: Any, incoming: Incoming) -> Any:
        pairs = super().read(value, incoming)
        return [[number and self.mark.read(number, incoming), outcome] for number, outcome in pairs]

    def store(self, value: Any, incoming: Incoming) -> str:
        return json.dumps([[n and self.mark.store(n, incoming), outcome] for n, outcome in value])


def usual_for(column: "models.Field[Any, Any]") -> Value:
    if isinstance(column, models.BooleanField):
        return Flag()
    if isinstance(column, models.IntegerField):
        # Not SQLite's own ranges, which are wider than PostgreSQL's.
        return Whole(*BaseDatabaseOperations.integer_field_ranges[column.get_internal_type()])
    if isinstance(column, models.FloatField):
        return Number()
    if isinstance(column, models.DateTimeField):
        return Time()
    if isinstance(column, models.JSONField):
        return Json()
    if column.choices:
        words: Collection[str] = [str(word) for word, _ in column.flatchoices]
        return OneOf(*words, *[""] * column.blank)
    return Text(column.max_length, r"[-\w]+" if isinstance(column, models.SlugField) else "")
