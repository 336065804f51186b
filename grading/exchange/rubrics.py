"""Rubrics by name, read from a TOML file, a JSON file or a table, and written as TOML."""

import ast
import json
import re
import textwrap
import tomllib
import warnings
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import tomli_w

from benchmark.artifacts.locations import Place
from benchmark.inputs import BadInput
from benchmark.studies import actions, rubric, scales
from benchmark.studies.models import Task, active_dependencies
from benchmark.studies.rubric import Rubric, scale_fields
from grading.cells import as_valid_text
from grading.exchange import rubric_probes
from grading.exchange.numbers import NumberColumn
from grading.exchange.table_files import without_twins
from grading.exchange.tables import read_table
from grading.exchange.text import file_text

TITLE_COLUMNS = ("title", "criterion", "criteria", "name")
TEXT_FIELDS = ("layer", "passing", "failing", "mode", "panes")
LONGEST_TITLE = 200
OUTCOME = re.compile(r"(.+)[=:(] *(\d+(?:[.,]\d+)?)\)?")
# Colours, and the one character that PostgreSQL refuses.
FROM_A_TERMINAL = re.compile(r"\x1b\[[\d;]*m|\0")


def no_such_rubric(name: str) -> BadInput:
    return BadInput(
        f"'{name}' is neither a rubric file nor a built-in rubric. "
        f"Give a file's path, or one of: {', '.join(rubric.built_in_names())}."
    )


def rubric_from_file(data: bytes, name: str, place: Place | None = None) -> Rubric:
    """With the file's `place`, its probe's script may be in a file beside it."""
    try:
        return rubric_probes.with_script(_from_file(data, name), name, place)
    except BadInput as error:
        if _lists_tasks(data, name):
            raise BadInput(
                f"{name}: this lists many tasks, and a rubric is for one. Give it as the tasks: "
                "with --tasks, or under Tasks on a study's Import page."
            ) from error
        raise


def _lists_tasks(data: bytes, name: str) -> bool:
    with suppress(BadInput):
        table = read_table(data, name, TITLE_COLUMNS, any_header=True)
        nested = [row for row in table.rows if any(cell.startswith('[{"') for cell in row.cells)]
        task = table.column("task", "task_id")
        has_both = task is not None and table.column("criterion", "criteria") is not None
        return len(nested) > 1 or has_both
    return False


def _from_file(data: bytes, name: str) -> Rubric:
    suffix = Path(name).suffix.lower()
    if suffix in (".yaml", ".yml"):
        raise BadInput(f"{name}: {suffix} is not read. Give the rubric as TOML, JSON or a table.")
    if suffix == ".toml":
        return rubric.from_mapping(read_toml(data, name), name)
    if suffix == ".json":
        return _from_json(file_text(data), name)
    if suffix not in (".csv", ".tsv", ".xlsx", ".jsonl", ".md"):
        text = file_text(data)
        if re.search(r"^\s*(\[\[\s*criteria|criteria\s*=)", text, re.MULTILINE):
            return rubric.from_mapping(read_toml(data, name), name)
        if text.lstrip().startswith(("{", "[")):
            return _from_json(text, name)
    return _from_table(data, name)


def read_toml(data: bytes, name: str) -> dict[str, Any]:
    # No-break spaces come with text that is copied from a page, and cannot be seen in an editor.
    text = re.sub(r"\r\n?", "\n", file_text(data)).replace("\xa0", " ")
    try:
        content: dict[str, Any] = cleaned(tomllib.loads(text))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name}: this is not valid TOML: {error}.") from error
    return content


def cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {cleaned(name): cleaned(each) for name, each in value.items()}
    if isinstance(value, list):
        return list(map(cleaned, value))
    return FROM_A_TERMINAL.sub("", value) if isinstance(value, str) else value


def _from_json(text: str, name: str) -> Rubric:
    try:
        content = json.loads(text.replace("\xa0", " "), object_pairs_hook=_without_nulls)
        content = cleaned(content)
        json.dumps(content, ensure_ascii=False).encode()  # Half a character fails here.
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{name}: this is not valid JSON: {error}.") from error
    return rubric.from_mapping({"criteria": content} if type(content) is list else content, name)


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in without_twins(pairs).items() if value is not None}


def scale_from_text(text: str, place: str) -> dict[str, Any]:
    """A rubric's fields for a scale that one cell gives: by name, or as `Full = 2, None = 0`."""
    name = "-".join(re.findall(r"[^\W_]+", text.lower()))
    if name in scales.NAMED:
        return {"scale": name}
    if (listed := as_list(text)) is not None:
        return {"outcomes": listed}
    parts = re.split(r"[;\n]" if re.search(r"[;\n]", text) else ",", text.strip(" ;,\n"))
    found = [OUTCOME.fullmatch(part.strip()[:200]) for part in parts]
    if not all(found):
        raise BadInput(
            f"{place}: '{text[:60]}' is not a scale. Use {', '.join(scales.NAMED)}, or outcomes "
            "with their points, the best first, like 'Complete = 2, Partly = 1, Missing = 0'."
        )
    pairs = [(each[1].strip(), float(each[2].replace(",", "."))) for each in found if each]
    return {"outcomes": [{"label": label, "points": points} for label, points in pairs]}


def as_list(text: str) -> list[Any] | None:
    """The list in a cell, as JSON has it or as pandas writes it."""
    if text.lstrip().startswith("["):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                with warnings.catch_warnings(action="ignore"):  # About backslashes.
                    found = read(text.strip())
                # Only what JSON and a database can hold.
                valid = json.loads(as_valid_text(found))
                return valid if isinstance(found, list) else None
    return None


def keys_in(text: str) -> list[Any]:
    listed = as_list(text)
    return re.findall(r"[^,;\n]+", text) if listed is None else listed


def shortened(title: str) -> str:
    if len(title) <= LONGEST_TITLE:
        return title
    return textwrap.wrap(title[: 2 * LONGEST_TITLE], LONGEST_TITLE - 1)[0] + "…"


def with_short_title(criterion: dict[str, Any]) -> dict[str, Any]:
    """A title that is too long becomes the first step, so that no word of it is lost."""
    title = criterion["title"]
    if shortened(title) == title:
        return criterion
    return criterion | {"title": shortened(title), "steps": [title, *criterion["steps"]]}


def _from_table(data: bytes, name: str) -> Rubric:
    table = read_table(data, name, TITLE_COLUMNS)
    title = table.column(*TITLE_COLUMNS)
    key = table.column("key", "id", "number", "no", "#", "criterion")
    texts = {"title": title, "key": None if key == title else key}
    texts |= {field: table.column(field) for field in TEXT_FIELDS}
    steps = table.column("steps", "description")
    depends_on, weight = table.column("depends_on"), table.column("weight")
    scale = table.column("scale", "outcomes")
    remarks = map(table.column, ("notes", "remarks", "comments"))  # The author's own.
    problems = [
        f"{name}: '{table.headings[column]}' is not a column of a rubric. "
        f"Use {', '.join(texts)}, steps, depends_on, weight, scale."
        for column in table.other_columns(
            [*texts.values(), steps, depends_on, weight, scale, *remarks]
        )
    ]
    given = list(dict.fromkeys(filter(None, (row.prose(scale).strip() for row in table.rows))))
    if len(given) > 1:
        problems.append(f"{name}: the rows give different scales. A rubric has one.")
    content = scale_from_text(given[0], name) if given else {}
    weights = NumberColumn(table, weight)
    criteria = []
    for row in table.rows:
        fields: dict[str, Any] = {field: row.text(column) for field, column in texts.items()}
        listed = as_list(row.raw(steps))
        fields["steps"] = row.raw(steps).splitlines() if listed is None else listed
        fields["depends_on"] = keys_in(row.raw(depends_on))
        if (value := weights.value(row, problems)) is not None:
            fields["weight"] = value
        criteria.append(with_short_title(fields))
    try:
        checked = rubric.from_mapping(cleaned(content | {"criteria": criteria}), name)
    except BadInput as error:

        def row_of(entry: re.Match[str]) -> str:
            return f"row {table.rows[int(entry[1]) - 1].number}"

        found = [re.sub(r"criteria entry (\d+)", row_of, each, count=1) for each in error.problems]
        raise BadInput(*problems, *found) from error
    if problems:
        raise BadInput(*problems)
    return checked


def rubric_of(task: Task, *, with_probe: bool = False) -> Rubric:
    """Without its retired criteria."""
    rubric, depends_on = actions.rubric_of(task), active_dependencies(list(task.criteria.all()))
    retired = set(task.criteria.exclude(retired_at=None).values_list("key", flat=True))
    active = [
        replace(spec, depends_on=depends_on[spec.key])
        for spec in rubric.criteria
        if spec.key not in retired
    ]
    probe = rubric_probes.of_task(task) if with_probe else None
    return replace(rubric, criteria=active, probe=probe)


def to_toml(rubric: Rubric) -> str:
    content = asdict(rubric)
    del content["scale"], content["probe"]
    parts = {name: content.pop(name) for name in ("criteria", "ratings")}
    content |= scale_fields(rubric.scale) | parts
    # Escaped, since the reader takes a bare no-break space for a slip in pasting.
    return (tomli_w.dumps(content) + rubric_probes.as_toml(rubric)).replace("\xa0", "\\u00a0")
