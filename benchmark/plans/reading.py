"""Checks a plan file's content, and reports all its problems together."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.text import slugify

from benchmark.agents import settings as agent_settings
from benchmark.inputs import BadInput
from benchmark.plans.design import (
    FULL_FACTORIAL,
    ONE_AT_A_TIME,
    Definition,
    FactorSpec,
    LevelSpec,
    in_words,
)
from benchmark.studies.actions import level_key

EXAMPLE = Path(__file__).with_name("example.toml")
MOST_RUNS = 2_000
FIELDS = (
    *("name", "task", "agent", "replicates", "design"),
    *("seed", "prompt", "baseline_rate", "may_be_alike"),
)
TABLES = ("settings", "factors", "baseline")
DESIGNS = {
    FULL_FACTORIAL: FULL_FACTORIAL,
    "factorial": FULL_FACTORIAL,
    ONE_AT_A_TIME: ONE_AT_A_TIME,
    "one-factor-at-a-time": ONE_AT_A_TIME,
}


def from_mapping(content: dict[str, Any], source: str, problems: list[str]) -> Definition:
    """Adds to `problems`. The definition may be used only if it added none."""
    reader = _Reader(source, problems)
    for name in content:
        if name not in (*FIELDS, *TABLES):
            known = ", ".join((*FIELDS, *TABLES))
            reader.complain(
                "", f"'{name}' is not a field. Use {known}. An agent's go under [settings]."
            )
    settings = reader.settings(reader.table(content, "settings"), "[settings]")
    for name in sorted(settings.keys() & FIELDS):
        reader.complain("[settings]", f"'{name}' belongs to the plan. Move it above [settings].")
        del settings[name]
    factors = reader.factors(content)
    definition = Definition(
        name=reader.name(content),
        task=reader.text(content, "task"),
        agent=reader.text(content, "agent").lower(),
        settings=settings,
        prompt=reader.text(content, "prompt"),
        factors=factors,
        design=reader.design(content),
        replicates=reader.whole(content, "replicates", 1, MOST_RUNS) or 1,
        seed=reader.whole(content, "seed", 0, 2**53),
        baseline_rate=reader.rate(content),
        may_be_alike=reader.alike(content, factors),
    )
    if "replicates" not in content:
        reader.complain("", "'replicates' is missing. Say how many runs each cell gets.")
    problems.extend(f"{source}: {problem}" for problem in _contradictions(definition))
    return definition


def _contradictions(definition: Definition) -> Iterator[str]:
    setters = defaultdict(list)
    for factor in definition.factors:
        names = {name for level in factor.levels for name in level.settings}
        for name in sorted(names | {"agent" for level in factor.levels if level.agent}):
            setters[name].append(f"'{factor.name}'")
    for name, factors in setters.items():
        if len(factors) > 1:
            yield (
                f"the factors {' and '.join(factors)} each set '{name}', so one would undo "
                "another. Set it in one factor only, or make them one factor."
            )
    if (runs := definition.cell_count * definition.replicates) > MOST_RUNS:
        yield (
            f"this comes to {runs:,} runs, and a plan holds at most {MOST_RUNS:,}. "
            f'Use fewer levels or replicates, or design = "{ONE_AT_A_TIME}".'
        )
    if definition.cell_count <= MOST_RUNS:
        yield from _refused_settings(definition)


def _refused_settings(definition: Definition) -> Iterator[str]:
    """Says each problem once, with the levels that all the cells which have it share."""
    shared: dict[str, list[tuple[str, str]]] = {}
    for cell in definition.cells():
        found = []
        if not cell.agent:
            found = ["'agent' is missing. Name one, such as agent = \"claude-code\"."]
        else:
            try:
                agent_settings.check(cell.agent, cell.settings)
            except BadInput as error:
                found = error.problems
        for problem in found:
            shared[problem] = [
                each for each in shared.get(problem, cell.levels) if each in cell.levels
            ]
    for problem, levels in shared.items():
        yield f"with {in_words(levels)}: {problem}" if levels else problem


class _Reader:
    def __init__(self, source: str, problems: list[str]) -> None:
        self.source, self.problems = source, problems

    def complain(self, place: str, problem: str) -> None:
        self.problems.append(f"{', '.join(filter(None, (self.source, place)))}: {problem}")

    def text(self, values: dict[str, Any], name: str, place: str = "") -> str:
        value = values.get(name, "")
        if isinstance(value, str) and "\0" not in value:
            return value.strip()
        self.complain(place, f"'{name}' must be plain text, in quotes.")
        return ""

    def table(self, values: dict[str, Any], name: str) -> dict[str, Any]:
        value = values.get(name, {})
        if isinstance(value, dict):
            return value
        form = "factors.NAME" if name == "factors" else name
        self.complain("", f"'{name}' must be a table. Start it with a line that says [{form}].")
        return {}

    def whole(self, values: dict[str, Any], name: str, least: int, most: int) -> int | None:
        value = values.get(name)
        if isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,16}\s*", value):
            value = int(value)
        if value is None:
            return None
        if type(value) in (int, float) and least <= value <= most and value == int(value):
            return int(value)
        self.complain("", f"'{name}' is {value!r}. Use a whole number from {least} to {most:,}.")
        return None

    def rate(self, values: dict[str, Any]) -> float | None:
        value = values.get("baseline_rate")
        if value is None or (type(value) in (int, float) and 0 <= value <= 1):
            return value
        self.complain("", f"'baseline_rate' is {value!r}. Use a number from 0 to 1, such as 0.3.")
        return None

    def alike(self, values: dict[str, Any], factors: list[FactorSpec]) -> list[str]:
        given = values.get("may_be_alike", [])
        known = {factor.name.casefold(): factor.name for factor in factors}
        found = []
        for each in given if isinstance(given, list) else [given]:
            if name := known.get(_factor_name(str(each)).casefold()):
                found.append(name)
            else:
                names = ", ".join(known.values()) or "it has none"
                self.complain("", f"'may_be_alike' has {each!r}. Name the plan's factors: {names}.")
        return found

    def name(self, values: dict[str, Any]) -> str:
        given = self.text(values, "name")
        name = slugify(given or Path(self.source).stem, allow_unicode=True)
        if given and not 0 < len(name) <= 60:
            self.complain("", f"'name' is '{given}'. Use 1 to 60 letters, digits and hyphens.")
        return name[:60] or "plan"

    def design(self, values: dict[str, Any]) -> str:
        given = self.text(values, "design") or FULL_FACTORIAL
        if design := DESIGNS.get(slugify(given.replace("_", " "))):
            return design
        self.complain("", f"'design' is '{given}'. Use {FULL_FACTORIAL} or {ONE_AT_A_TIME}.")
        return FULL_FACTORIAL

    def settings(self, values: dict[str, Any], place: str) -> dict[str, Any]:
        kept = {}
        for name, value in values.items():
            try:
                json.dumps(value, allow_nan=False)
            except (TypeError, ValueError):
                self.complain(
                    place, f"'{name}' holds a date, a time, inf or nan. Put it in quotes."
                )
            else:
                kept[name] = value
        return kept

    def factors(self, content: dict[str, Any]) -> list[FactorSpec]:
        baseline = {_factor_name(k): v for k, v in self.table(content, "baseline").items()}
        factors: dict[str, FactorSpec] = {}
        for written, values in self.table(content, "factors").items():
            name, place = _factor_name(written), f"[factors.{written}]"
            if name in factors or not 0 < len(name) <= 100 or not name.isprintable():
                self.complain(place, "give each factor its own name, of 1 to 100 characters.")
            elif not (isinstance(values, dict) and values):
                self.complain(
                    place, 'list its levels under it, one a line, as in: low = { effort = "low" }'
                )
            elif levels := self.levels(values, place):
                factors[name] = FactorSpec(name, self.ordered(name, levels, baseline.get(name)))
        for name in sorted(baseline.keys() - factors.keys()):
            self.complain(
                "[baseline]",
                f"'{name}' is not a factor. Use {', '.join(factors) or 'one under [factors]'}.",
            )
        return list(factors.values())

    def levels(self, values: dict[str, Any], factor_place: str) -> list[LevelSpec]:
        levels: dict[str, LevelSpec] = {}
        for written, meaning in values.items():
            name, place = " ".join(written.split()), f"{factor_place}, level '{written}'"
            if level_key(name) in levels or not 0 < len(name) <= 200 or not name.isprintable():
                self.complain(
                    place,
                    "give each level its own name, of 1 to 200 characters. "
                    "Letter case and spaces do not tell names apart.",
                )
            elif not isinstance(meaning, dict):
                self.complain(
                    place,
                    'say in braces what it sets, as in { effort = "low" }, or {} for nothing.',
                )
            elif tail := next((key for key in meaning if key[:1].isdigit()), None):
                self.complain(place, f'put a name that has a dot in quotes: "{written}.{tail}".')
            else:
                rest = {k: v for k, v in meaning.items() if k not in ("agent", "prompt")}
                levels[level_key(name)] = LevelSpec(
                    name=name,
                    agent=self.text(meaning, "agent", place).lower(),
                    prompt=self.text(meaning, "prompt", place),
                    settings=self.settings(rest, place),
                )
        return list(levels.values())

    def ordered(self, factor: str, levels: list[LevelSpec], baseline: Any) -> list[LevelSpec]:
        if baseline is None:
            return levels
        ordered = sorted(levels, key=lambda each: level_key(each.name) != level_key(str(baseline)))
        if level_key(ordered[0].name) != level_key(str(baseline)):
            names = ", ".join(level.name for level in levels)
            self.complain("[baseline]", f"'{baseline}' is not a level of '{factor}'. Use {names}.")
        return ordered


def _factor_name(written: str) -> str:
    return " ".join(written.split()).lower()
