"""Rubrics as plain data, and the built-in ones."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from benchmark.inputs import BadInput
from benchmark.studies import scales
from benchmark.studies.scales import Outcome, Scale

BUILT_IN_FOLDER = Path(__file__).with_name("rubrics")
PROBE_SECONDS = range(10, 7201)  # The limits that a lead may set for one revision.


@dataclass(frozen=True)
class CriterionSpec:
    key: str
    title: str
    steps: list[str]
    passing: str
    failing: str
    layer: str
    weight: float
    depends_on: list[str]
    mode: str
    panes: int


@dataclass(frozen=True)
class RatingSpec:
    key: str
    title: str
    guidance: str


@dataclass(frozen=True)
class ProbeSpec:
    """A script for the task."""

    name: str
    script: str
    file: str = ""  # Where the script is, until it has been read.
    most_seconds: int = 0  # 0 is the usual limit.


@dataclass(frozen=True)
class Rubric:
    key: str
    title: str
    specification: str
    scale: Scale
    criteria: list[CriterionSpec]
    ratings: list[RatingSpec]
    probe: ProbeSpec | None = None


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN_FOLDER.glob("*.toml"))


def built_in(name: str) -> Rubric:
    path = BUILT_IN_FOLDER / f"{name}.toml"
    return from_mapping(tomllib.loads(path.read_text(encoding="utf-8")), path.name)


def from_mapping(content: dict[str, Any], source: str) -> Rubric:
    """Checks a rubric, and reports all its problems together."""
    problems: list[str] = []
    top = _Fields(content, source, problems)
    stem = Path(source).stem
    rubric = Rubric(
        key=slugify(top.text("key", stem))[:60] or "task",
        title=top.text("title", stem, longest=200),
        specification=top.text("specification", ""),
        scale=_scale(top),
        criteria=[_criterion(fields, number) for number, fields in top.tables("criteria")],
        ratings=[_rating(fields) for _, fields in top.tables("ratings")],
        probe=probe_from(top.take("probe", None), source, problems),
    )
    top.refuse_unknown()
    problems.extend(f"{source}: {problem}" for problem in _contradictions(rubric))
    if problems:
        raise BadInput(*problems)
    return rubric


def probe_from(given: Any, source: str, problems: list[str]) -> ProbeSpec | None:
    """From a file's path, or from a table of fields."""
    if given is None:
        return None
    values = {"file": given} if isinstance(given, str) else given
    fields = _Fields(values, f"{source}, probe", problems)
    name, file = fields.text("name", "", longest=60), fields.text("file", "")
    script = fields.text("script", "", longest=1 << 20)
    if bool(file) == bool(script):
        fields.complain("give either the script's 'file' or its text, as 'script'.")
    if not re.fullmatch(r"[-\w]*", name, re.ASCII):
        fields.complain("'name' may have the letters a to z, digits, hyphens and underscores.")
    seconds = math.ceil(fields.number("most_seconds", 0))
    if seconds and seconds not in PROBE_SECONDS:
        fields.complain(f"'most_seconds' must be from {PROBE_SECONDS[0]} to {PROBE_SECONDS[-1]:,}.")
    fields.refuse_unknown()
    return ProbeSpec(name or slugify(Path(file).stem)[:60] or "script", script, file, seconds)


def scale_fields(scale: Scale) -> dict[str, Any]:
    """What a rubric file says of it."""
    if not scale.name:
        return {"outcomes": scale.stored()}
    points = {scales.field_name(key): value for key, value in scale.points.items()}
    return {"points": points} if scale.has_corrections else {"scale": scale.name, "points": points}


def _scale(top: "_Fields") -> Scale:
    named = scales.NAMED[top.choice("scale", *scales.NAMED)]
    points = top.table("points")
    own = tuple(_outcome(fields) for _, fields in top.tables("outcomes"))
    if "outcomes" not in top.values:
        given = {key: points.number(scales.field_name(key), n) for key, n in named.points.items()}
        points.refuse_unknown()
        return named.with_points(given)
    if others := [name for name in ("scale", "points") if name in top.values]:
        top.complain(f"'outcomes' is a whole scale. Remove '{others[0]}', or the outcomes.")
    return Scale(own)


def _outcome(fields: "_Fields") -> Outcome:
    key, label = fields.text("key", ""), fields.text("label", "")
    if "points" not in fields.values:
        fields.complain("'points' is missing.")
    outcome = Outcome(
        key=key or scales.key_from(label),
        label=label or key[:1].upper() + key[1:].replace("-", " ").replace("_", " "),
        points=fields.number("points", 0),
    )
    fields.refuse_unknown()
    return outcome


def _criterion(fields: "_Fields", number: int) -> CriterionSpec:
    criterion = CriterionSpec(
        key=fields.text("key", str(number), longest=40),
        title=fields.text("title", longest=200),
        steps=fields.texts("steps"),
        passing=fields.text("passing", ""),
        failing=fields.text("failing", ""),
        layer=fields.text("layer", "interface", longest=40).lower(),
        weight=fields.number("weight", 1),
        depends_on=fields.texts("depends_on"),
        mode=fields.choice("mode", "", "container", "dev"),
        panes=int(fields.choice("panes", "1", "2")),
    )
    fields.refuse_unknown()
    return criterion


def _rating(fields: "_Fields") -> RatingSpec:
    title = fields.text("title", longest=200)
    rating = RatingSpec(
        key=fields.text("key", slugify(title, allow_unicode=True)[:40], longest=40),
        title=title,
        guidance=fields.text("guidance", ""),
    )
    fields.refuse_unknown()
    return rating


def _contradictions(rubric: Rubric) -> Iterator[str]:
    if not rubric.criteria:
        yield "there are no criteria. Add at least one, with a title."
    yield from rubric.scale.problems()
    keys = [criterion.key for criterion in rubric.criteria]
    for kind, names in (("criteria", keys), ("ratings", [each.key for each in rubric.ratings])):
        for key, count in Counter(names).items():
            if count > 1:
                yield f"{count} {kind} have the key '{key}'. Give each its own."
    for criterion in rubric.criteria:
        for key in criterion.depends_on:
            if key not in keys:
                yield f"criterion {criterion.key} depends on '{key}', which is no criterion's key."
    try:
        TopologicalSorter({each.key: each.depends_on for each in rubric.criteria}).prepare()
    except CycleError as error:
        yield f"criteria depend on each other in a circle: {', '.join(error.args[1])}."


class _Fields:
    """Reads one table's fields, noting problems instead of stopping at the first."""

    def __init__(self, values: Any, place: str, problems: list[str]) -> None:
        self.place = place
        self.problems = problems
        self.known: list[str] = []
        self.values: dict[str, Any] = values if isinstance(values, dict) else {}
        if not isinstance(values, dict):
            self.complain("this must be a table of fields.")

    def complain(self, problem: str) -> None:
        self.problems.append(f"{self.place}: {problem}")

    def take(self, name: str, default: Any) -> Any:
        self.known.append(name)
        return self.values.get(name, default)

    def _as_text(self, name: str, value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            self.complain(f"'{name}' must be text.")
        return str(value).strip()

    def text(self, name: str, default: str | None = None, *, longest: int = 100_000) -> str:
        value = self._as_text(name, self.take(name, "")) or default
        if value is None:
            self.complain(f"'{name}' is missing.")
        elif len(value) > longest:
            self.complain(f"'{name}' is longer than {longest} characters.")
        return value or ""

    def texts(self, name: str) -> list[str]:
        value = self.take(name, [])
        items = value if isinstance(value, list) else [value]
        return [text for item in items if (text := self._as_text(name, item))]

    def choice(self, name: str, default: str, *others: str) -> str:
        value = self.text(name, default).lower()
        if value in (default, *others):
            return value
        allowed = " or ".join(filter(None, (default, *others)))
        self.complain(f"'{name}' is '{value}'. Use {allowed}.")
        return default

    def number(self, name: str, default: float) -> float:
        value = self.take(name, default)
        if type(value) in (int, float) and value >= 0 and math.isfinite(value):
            return float(value)
        self.complain(f"'{name}' is {value!r}. Use a number, 0 or more.")
        return default

    def table(self, name: str) -> "_Fields":
        return _Fields(self.take(name, {}), f"{self.place}, {name}", self.problems)

    def tables(self, name: str) -> Iterator[tuple[int, "_Fields"]]:
        value = self.take(name, [])
        for number, item in enumerate(value if isinstance(value, list) else [value], 1):
            yield number, _Fields(item, f"{self.place}, {name} entry {number}", self.problems)

    def refuse_unknown(self) -> None:
        for name in self.values:
            if name not in self.known:
                self.complain(f"'{name}' is not a field. Use {', '.join(self.known)}.")
