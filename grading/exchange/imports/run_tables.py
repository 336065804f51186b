"""Runs tables: one row per run, with its factors, its cost and the paths to its files."""

from dataclasses import dataclass
from typing import Any

from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.intake import Contents, sort_delivery
from benchmark.artifacts.places import Packed, Place, unreadable
from benchmark.inputs import BadInput
from benchmark.studies.spend import AMOUNTS, Spend
from grading.exchange.exports.columns import FACTOR_PREFIX, RUN_RESULTS
from grading.exchange.imports.plan import Plan, RunPlan
from grading.exchange.numbers import NumberColumn
from grading.exchange.tables import RUN_COLUMNS, Row, Table, read_table

FOOTERS = {"total", "totals", "grand total", "sum", "mean", "average", "median"}


@dataclass
class RunRow:
    run: RunPlan
    table: Place
    artifact: str
    transcript: str


def read_runs_table(place: Place, plan: Plan) -> dict[str, RunRow]:
    table = read_table(place.read(), place.label)
    name = table.column(*RUN_COLUMNS)
    task, artifact, transcript = map(table.column, ("task", "artifact", "transcript"))
    spend = {key: table.column(key, f"{key}_usd") for key in AMOUNTS}
    amounts = {key: NumberColumn(table, at, whole=key != "cost") for key, at in spend.items()}
    factors = _factors(table, [name, task, artifact, transcript, *spend.values()], plan)

    found: dict[str, RunRow] = {}
    for row in without_footer(table, name, plan):
        source = table.place(row)
        run = RunPlan(row.text(name), source, row.text(task))
        run.levels = {factor: row.text(at) for factor, at in factors.items()}
        values: dict[str, Any] = {key: of.value(row, plan.problems) for key, of in amounts.items()}
        run.total = Spend(**values)
        if not run.name:
            plan.problems.append(f"{source}: the run has no name. Name it, or delete the row.")
        elif twin := found.get(run.name):
            plan.problems.append(
                f"{source}: the run '{run.name}' is also in {twin.run.source}. Keep one row."
            )
        else:
            paths = row.raw(artifact).strip(), row.raw(transcript).strip()
            found[run.name] = RunRow(run, place, *paths)
    if not table.rows:
        plan.problems.append(f"{table.source}: there is a header but no run. Add a row for each.")
    return found


def without_footer(table: Table, run: int | None, plan: Plan) -> list[Row]:
    rows = list(table.rows)
    while rows and (name := rows[-1].text(run)).lower().rstrip(":") in FOOTERS:
        if name in plan.task_of or name in plan.runs:
            break
        plan.warnings.append(f"{table.place(rows.pop())}: '{name}' is taken for a summary row.")
    return rows


def _factors(table: Table, known: list[int | None], plan: Plan) -> dict[str, int]:
    results = [column.name for column in RUN_RESULTS if column.name not in AMOUNTS]
    if set(results) <= set(table.headings):
        # An exported runs table: its figures follow from the marks, and are no factors.
        known = [*known, *map(table.headings.index, results)]
    factors: dict[str, int] = {}
    for at in table.other_columns(known):
        name = table.headings[at].lower().removeprefix(FACTOR_PREFIX).strip()
        plan.check_length(table.source, "factor name", name, 100)
        if not name or factors.setdefault(name, at) != at:
            plan.problems.append(
                f"{table.source}: the column '{table.headings[at]}' does not name a factor of its "
                "own. Rename it."
            )
    return factors


def read_paths(
    row: RunRow, contents: Contents, scratch: Scratch, plan: Plan, beside: Place | None = None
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
        with plan.noting_problems():
            named = sort_delivery(find("artifact", row.artifact), scratch)
            named.take_transcripts(contents)
            named.sheets = named.sheets or contents.sheets
            contents = named
    if row.transcript:
        with plan.noting_problems():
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
