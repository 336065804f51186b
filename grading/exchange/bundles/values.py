"""What a bundle's parts are made of: how each type of value is written, checked and stored.

pydantic is slow to load, so what every command loads must import this package's modules late.
"""

import hashlib
import json
import math
import re
import secrets
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from typing import Annotated, Any, Literal, get_args, get_origin

import pydantic
from django.db import connection, models
from django.db.models import Field as Column
from django.db.models import ManyToManyField, Model, Q, QuerySet
from pydantic import (
    AwareDatetime,
    BeforeValidator,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    TypeAdapter,
    ValidationError,
)

from benchmark.artifacts import blobs
from benchmark.artifacts.secret_scan import Secrets
from benchmark.inputs import BadInput
from benchmark.studies.models import Study

FILES = "files/"
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Wrong(Exception):
    """What a value should have been."""


@dataclass
class Outgoing:
    """What writing has found so far."""

    numbers: dict[str, dict[Any, int]] = field(default_factory=dict)  # By part, then by key.
    owners: dict[str, int] = field(default_factory=dict)  # Gradings' numbers, by owner key.
    files: dict[str, str] = field(default_factory=dict)  # The bundle's digest, by the stored one.
    results_only: bool = False
    secrets: Secrets | None = None  # To be taken out. With None, the bundle is complete.
    changed: dict[str, int] = field(default_factory=dict)  # The sizes of files that had some.

    def content_of(self, stored: str) -> bytes:
        content = blobs.read(stored)
        return content if self.secrets is None else self.secrets.hide_in_file(content)

    def file(self, stored: str) -> str:
        if stored not in self.files:
            self.files[stored] = stored
            if self.secrets is not None and blobs.is_sound(stored):
                content = self.content_of(stored)
                if (digest := hashlib.sha256(content).hexdigest()) != stored:
                    self.files[stored], self.changed[digest] = digest, len(content)
        return self.files[stored]


@dataclass
class Incoming:
    """What reading has found so far."""

    sizes: dict[str, int]  # Of the bundle's files, by SHA-256.
    files: set[str] = field(default_factory=set)  # Those that records name.
    highest: dict[str, int] = field(default_factory=dict)  # By part, of the ids referred to.
    warnings: dict[str, bool] = field(default_factory=dict)  # Whether each concerns a batch too.
    keys: dict[str, Sequence[Any]] = field(default_factory=dict)  # By part: the rows' new keys.
    salt: str = field(default_factory=secrets.token_hex)

    @cached_property
    def stored_time(self) -> Callable[[datetime], Any]:
        return lru_cache(64)(connection.ops.adapt_datetimefield_value)

    def warn(self, warning: str, *, of_settings: bool = False) -> None:
        self.warnings[warning] = self.warnings.get(warning) or not of_settings

    def owner_key(self, grading: int) -> str:
        return hashlib.sha256(f"{self.salt} {grading}".encode()).hexdigest()[:32]


class Value:
    """Null is dealt with by the callers.

    `shape` is the pydantic type that a value must have. `name` is the manual's word for it, and
    `must_be` the message's, where that says more.
    """

    expression: models.Expression | None = None  # To be written in place of its column.

    def __init__(self, shape: Any, name: str, must_be: str = "") -> None:
        self._shape, self.name, self._must_be = shape, name, must_be or name

    @cached_property
    def _validate(self) -> Callable[[Any], Any]:
        return TypeAdapter(self._shape).validator.validate_python

    def write(self, value: Any, out: Outgoing) -> Any:
        return value

    def read(self, value: Any, incoming: Incoming) -> Any:
        try:
            return self._validate(value)
        except ValidationError:
            raise Wrong(self._must_be) from None

    def store(self, value: Any, incoming: Incoming) -> Any:
        """Once the new rows' keys are known."""
        return value


FLAG = Value(StrictBool, "true or false")
NUMBER = Value(Annotated[StrictFloat, pydantic.Field(gt=-1e300, lt=1e300)], "number", "a number")


def whole(least: int, most: int) -> Value:
    shape = Annotated[StrictInt, pydantic.Field(ge=least, le=most)]
    return Value(shape, "whole number", f"a whole number from {least:,} to {most:,}")


def one_of(*words: str) -> Value:
    shape: Any = Literal[tuple(map(str, words))]
    return Value(shape, " or ".join(f'"{word}"' for word in words))


class Text(Value):
    def __init__(self, longest: int | None = None, pattern: str = "") -> None:
        self._longest = longest
        if pattern:
            form = pydantic.Field(pattern=re.compile(rf"\A(?:{pattern})\Z"))
            super().__init__(Annotated[StrictStr, form], "text", f"text of the form {pattern}")
        else:
            super().__init__(StrictStr, "text")

    def read(self, value: Any, incoming: Incoming) -> Any:
        text = super().read(value, incoming)
        # SQLite holds more than PostgreSQL can, and a bundle made from it must still open.
        if self._longest and len(text) > self._longest:
            incoming.warn(f"{text[:40]!r}... is cut to {self._longest} characters.")
        return text and storable(text[: self._longest], incoming)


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


class Time(Value):
    def __init__(self) -> None:
        years = pydantic.Field(
            ge=datetime(1901, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC)
        )
        # pydantic's own parser would take a number for seconds since 1970.
        parsed = BeforeValidator(lambda v: datetime.fromisoformat(v) if type(v) is str else None)
        must_be = "a time such as 2030-01-31T12:00:00+00:00"
        super().__init__(Annotated[AwareDatetime, years, parsed], "time", must_be)

    def write(self, value: datetime, out: Outgoing) -> str:
        return value.isoformat()

    def read(self, value: Any, incoming: Incoming) -> Any:
        return super().read(value, incoming).astimezone(UTC)

    def store(self, value: datetime, incoming: Incoming) -> Any:
        return incoming.stored_time(value)


class Json(Value):
    """`shape` is a type such as `list[str]`. `check` raises if the content cannot be used."""

    def __init__(self, shape: Any = object, check: Callable[[Any], object] | None = None) -> None:
        super().__init__(shape, f"JSON: {_in_words(shape)}", _in_words(shape))
        self._check = check

    def read(self, value: Any, incoming: Incoming) -> Any:
        super().read(value, incoming)  # Its result would have tuples for lists.
        try:
            if self._check:
                self._check(value)
        except (BadInput, LookupError, TypeError) as error:
            raise Wrong(f"valid ({error})") from error
        return value and storable(value, incoming)

    def store(self, value: Any, incoming: Incoming) -> str:
        return "[]" if value == [] else json.dumps(value)


def _in_words(shape: Any) -> str:
    if get_origin(shape) is Annotated:
        return _in_words(get_args(shape)[0])
    kind, inner = get_origin(shape) or shape, [_in_words(each) for each in get_args(shape)]
    if kind is tuple:
        return f"[{', '.join(inner)}]"
    words = {object: "anything", str: "text", int: "whole number", float: "number", dict: "object"}
    word = words.get(kind, kind.__name__)
    return f"{word} of {inner[-1]}" if inner else word


class File(Value):
    """Only the bundle's own files can be named, so no record can reach another study's."""

    def __init__(self) -> None:
        super().__init__(StrictStr, "file", f"the SHA-256 of one of the bundle's {FILES}")

    def write(self, value: str, out: Outgoing) -> str | None:
        return out.file(value) if value else None

    def read(self, value: Any, incoming: Incoming) -> Any:
        if super().read(value, incoming) not in incoming.sizes:
            raise Wrong(self._must_be)
        incoming.files.add(value)
        return value


FILE = File()


class Id(Value):
    """A record of a part, by its place there. The database's own keys never travel."""

    def __init__(self, part: str) -> None:
        shape = Annotated[StrictInt, pydantic.Field(ge=1)]
        super().__init__(shape, f"id in {part}", f"an id in {part}")
        self.part = part

    def write(self, value: Any, out: Outgoing) -> int | None:
        return out.numbers[self.part].get(value)  # None: a row that is left out.

    def read(self, value: Any, incoming: Incoming) -> Any:
        if super().read(value, incoming) > incoming.highest.get(self.part, 0):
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
        super().__init__(list[tuple[StrictInt, str]])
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
        return FLAG
    if isinstance(column, models.IntegerField):
        # Not SQLite's own ranges, which are wider than PostgreSQL's.
        kind = column.get_internal_type()
        bound = 2 ** (15 if "Small" in kind else 63 if "Big" in kind else 31)
        return whole(0 if "Positive" in kind else -bound, bound - 1)
    if isinstance(column, models.FloatField):
        return NUMBER
    if isinstance(column, models.DateTimeField):
        return Time()
    if isinstance(column, models.JSONField):
        return Json()
    if column.choices:
        words: Collection[str] = [str(word) for word, _ in column.flatchoices]
        return one_of(*words, *[""] * column.blank)
    return Text(column.max_length, r"[-\w]+" if isinstance(column, models.SlugField) else "")


Record = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str  # In the bundle, for good.
    column: Column[Any, Any]  # In today's model.
    value: Value

    @cached_property
    def many(self) -> bool:
        return isinstance(self.column, ManyToManyField)

    @cached_property
    def null(self) -> bool:
        return self.column.null or (isinstance(self.value, Owner | File) and self.column.blank)


class Part:
    """One file of records. The names are the format's; a model that is renamed does not move them.

    `plain` names the fields whose type follows from the model's. The others are keywords. Where
    the model's name for a field is another, `sources` has it.
    """

    def __init__(
        self,
        name: str,
        model: type[Model],
        within: str | Callable[[Study], Q],
        plain: str = "",
        /,
        *,
        sources: dict[str, str] | None = None,
        **typed: Value,
    ) -> None:
        self.name, self.model, self._within = name, model, within
        self.path = f"study/{name}.jsonl"
        links = [key for key, value in typed.items() if isinstance(value, Id)]
        self.fields = []
        for key in dict.fromkeys([*links, *plain.split(), *typed]):
            column = model._meta.get_field((sources or {}).get(key, key))
            assert isinstance(column, Column)
            self.fields.append(Field(key, column, typed.get(key) or usual_for(column)))

    @cached_property
    def links(self) -> dict[str, str]:
        """The fields that hold one id, and the parts that they refer to."""
        return {f.name: f.value.part for f in self.fields if isinstance(f.value, Id) and not f.many}

    def rows(self, study: Study) -> QuerySet[Any]:
        """`within` is the path to the study, or makes the whole condition."""
        within = self._within
        condition = Q(**{within: study.pk}) if isinstance(within, str) else within(study)
        return self.model._base_manager.filter(condition).order_by("pk")
