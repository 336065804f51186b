"""Runs tables: one row per run, with its factors, its cost and the paths to its files."""

import re
from dataclasses import dataclass
from typing import Any

from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.intake import Contents, sort_delivery
from benchmark.artifacts.locations import Packed, Place, unreadable
from benchmark.inputs import BadInput
from benchmark.studies.labels import measure_name
from benchmark.studies.spend import AMOUNTS, Spend
from grading.exchange import run_fields
from grading.exchange.exports.columns import FACTOR_PREFIX
from grading.exchange.imports import finding, task_columns, task_lists
from grading.exchange.imports.mapping import Columns
from grading.exchange.imports.parsed import ParsedImport, ParsedRun
from grading.exchange.imports.run_columns import ALL_INPUT, MEASURE_PREFIX, TRUTHS, columns_of
from grading.exchange.numbers import UNKNOWN, NumberColumn
from grading.exchange.tables import Row, Table

FOOTERS = {"total", "totals", "grand total", "sum", "mean", "average", "median"}
FLAGS = {
    **dict.fromkeys(("true", "yes", "y", "1", "x"), True),
    **dict.fromkeys(("false", "no", "n", "0", ""), False),
}


@dataclass
class RunRow:
    run: ParsedRun
    table: Place
    artifact: str
    transcript: str


def read_runs_table(
    place: Place, table: Table, parsed: ParsedImport, kind: str = "runs"
) -> dict[str, RunRow]:
    """`kind` is what the table was given as. One given as the runs may turn out to list tasks."""
    if kind == "runs" and task_columns.is_task_list(table, parsed):
        task_lists.read_task_list(place, parsed)
        return {}
    columns = columns_of(table, kind, parsed)
    name, task, artifact, transcript = map(columns.one, ("run", "task", "artifact", "transcript"))
    factors = _names(columns, "factor", parsed)
    numbers, tasks = _Numbers(columns, parsed), finding.Tasks.of(parsed)
    fields = {f.name: at for f in run_fields.IN_TABLE if (at := columns.one(f.name)) is not None}
    notes = columns.all("notes")

    found: dict[str, RunRow] = {}
    for row in without_footer(table, task if name is None else name, parsed):
        source = table.place(row)
        run = ParsedRun(row.text(name), source, row.text(task))
        run.levels = {factor: row.text(at) for factor, at in factors.items()}
        if name is None:
            parts = [*run.levels.values(), tasks.key_of(run.task) or run.task]
            run.name = "/".join(filter(None, parts))
        run.fields = _fields_in(table, row, fields, parsed)
        if text := _notes_in(table, row, notes):
            run.fields["notes"] = text
        if measures := numbers.measures(row):
            run.fields["measures"] = measures
        run.total = numbers.spend(row)
        if not run.name:
            parsed.problems.append(f"{source}: the run has no name. Name it, or delete the row.")
        elif twin := found.get(run.name):
            cure = "Add a 'run' column" if name is None else "Keep one row"
            if "criterion" in columns.keys:
                cure = "With a row for each criterion, give the table as the grades or the findings"
            elif run.name.isdigit():
                cure += ", or, if the column counts repeats, map it as a factor"
            parsed.problems.append(
                f"{source}: the run '{run.name}' is also in {twin.run.source}. {cure}."
            )
        else:
            paths = row.raw(artifact).strip(), row.raw(transcript).strip()
            found[run.name] = RunRow(run, place, *paths)
    if not table.rows:
        parsed.problems.append(f"{table.source}: there is a header but no run. Add a row for each.")
    elif name is None and found:
        parsed.warnings.append(
            f"{table.source}: with no 'run' column, runs are named by their levels and task, "
            f"like '{next(iter(found))}'."
        )
    return found


class _Numbers:
    def __init__(self, columns: Columns, parsed: ParsedImport) -> None:
        table = self._table = columns.table
        self._problems = parsed.problems
        self._amounts = {
            name: NumberColumn(table, at, whole=name != "cost")
            for name in (*AMOUNTS, ALL_INPUT)
            if (at := columns.one(name)) is not None
        }
        self._measures = {
            name: (at, NumberColumn(table, at, signed=True))
            for name, at in _names(columns, "measure", parsed).items()
        }

    def spend(self, row: Row) -> Spend:
        given: dict[str, Any] = {
            name: column.value(row, self._problems) for name, column in self._amounts.items()
        }
        if (whole := given.pop(ALL_INPUT, None)) is not None and given.get("input_tokens") is None:
            cached = sum(given.get(f"cache_{kind}_tokens") or 0 for kind in ("read", "write"))
            given["input_tokens"] = whole - cached
            if cached > whole:
                self._problems.append(
                    f"{self._table.place(row)}: more tokens are cached than the input has. If the "
                    "input is without them, map its column as 'input_tokens'."
                )
        return Spend(**given)

    def measures(self, row: Row) -> dict[str, float]:
        found = {}
        for name, (at, column) in self._measures.items():
            text = row.text(at).lower()
            if text in TRUTHS:
                found[name] = TRUTHS[text]
            elif re.search(r"\d ?[mb]$", text) and "token" not in name:
                self._problems.append(
                    f"{self._table.place(row, at)}: '{text[:40]}' has a unit. Give the bare number."
                )
            elif (value := column.value(row, self._problems)) is not None:
                found[name] = value
        return found


def _notes_in(table: Table, row: Row, columns: list[int]) -> str:
    given = {table.headings[at]: text for at in columns if (text := row.prose(at).strip())}
    return "\n".join(
        text if heading.lower() in ("note", "notes") else f"{heading}: {text}"
        for heading, text in given.items()
    )


def without_footer(table: Table, run: int | None, parsed: ParsedImport) -> list[Row]:
    rows = list(table.rows)
    while rows and (name := rows[-1].text(run)).lower().rstrip(":") in FOOTERS:
        if name in parsed.task_of or name in parsed.runs:
            break
        parsed.warnings.append(f"{table.place(rows.pop())}: '{name}' is taken for a summary row.")
    return rows


def flag_in(table: Table, row: Row, column: int, parsed: ParsedImport) -> bool:
    flag = FLAGS.get(row.text(column).lower())
    if flag is None:
        parsed.problems.append(
            f"{table.place(row, column)}: '{row.text(column)[:40]}' is not true or false."
        )
    return bool(flag)


def _fields_in(
    table: Table, row: Row, fields: dict[str, int], parsed: ParsedImport
) -> dict[str, Any]:
    given: dict[str, Any] = {}
    for name, at in fields.items():
        field = run_fields.BY_NAME[name]
        if field.shape is bool:
            if row.text(at).lower() not in UNKNOWN:
                given[name] = flag_in(table, row, at, parsed)
        elif text := row.prose(at).strip():
            given[name] = text
            if longest := field.model_field.max_length:
                parsed.check_length(table.place(row, at), name, text, longest)
    return given


def _names(columns: Columns, kind: str, parsed: ParsedImport) -> dict[str, int]:
    """The columns of the factors or of the measures, by their names."""
    table, named = columns.table, dict[str, int]()
    for at in columns.all(kind):
        name = measure_name(
            re.sub(f"^({FACTOR_PREFIX}|{MEASURE_PREFIX})", "", table.headings[at].lower())
        )
        parsed.check_length(table.source, f"{kind} name", name, 100)
        if not name or named.setdefault(name, at) != at:
            parsed.problems.append(
                f"{table.source}: the column '{table.headings[at]}' does not name a {kind} of its "
                "own. Rename it."
            )
    return named


def read_paths(
    row: RunRow,
    contents: Contents,
    scratch: Scratch,
    parsed: ParsedImport,
    beside: Place | None = None,
) -> Contents:
    """`contents` with the files that the row names. Its paths may also start from `beside`."""

    def find(kind: str, path: str) -> Place:
        if found := row.table.find(path) or (beside and beside.find(path)):
            return found
        where = " in the same archive or upload" if isinstance(row.table, Packed) else ""
        raise BadInput(
            f"{row.run.source}, column '{kind}': there is no '{path}'{where}. "
            "Give a path that starts from the table's folder."
        )

    if row.artifact:
        with parsed.noting_problems():
            named = sort_delivery(find("artifact", row.artifact), scratch)
            named.take_transcripts(contents)
            named.sheets = named.sheets or contents.sheets
            contents = named
    if row.transcript:
        with parsed.noting_problems():
            contents.take_transcripts(_transcripts(find("transcript", row.transcript), scratch))
    return contents


def _transcripts(place: Place, scratch: Scratch) -> Contents:
    """A file that the table calls a transcript is one, whatever it holds."""
    contents = Contents() if place.file else sort_delivery(place, scratch)
    try:
        if place.file:
            contents.add_transcript(place.name, place.file)
    except OSError as error:
        raise unreadable(place.label, error) from error
    if not contents.transcripts:
        raise BadInput(f"{place.label}: this folder holds no transcript. Name the file itself.")
    return contents
