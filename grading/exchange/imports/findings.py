"""A table of findings from a team's own harness: a row per revision, probe and criterion."""

import re
from collections import Counter
from contextlib import suppress
from functools import lru_cache

from django.utils.text import slugify

from benchmark.artifacts.locations import Place
from benchmark.inputs import BadInput
from benchmark.probes.findings import Found
from benchmark.probes.models import Probing
from benchmark.wording import count
from grading.exchange import outside
from grading.exchange.imports import finding_columns, marks
from grading.exchange.imports.finding_columns import result_from
from grading.exchange.imports.mapping import Columns, read_for
from grading.exchange.imports.parsed import ParsedImport, ParsedProbing, Probed
from grading.exchange.imports.row_runs import RowRuns
from grading.exchange.tables import RUN_COLUMNS, Row

CHOICE = "probe"  # The name of the probe, for rows that give none.
HEADER_KEYS = (*RUN_COLUMNS, "run_id", "criterion", "finding")
MOST_OF_A_KIND = 5  # Problems that have one cause.
BLANKS = {"", "-", "\u2013", "\u2014", "nan", "null", "none"}
# Rows of an exported table that did not measure the probe there, and must not here. By column.
VOID = {
    "status": (Probing.Status.ENVIRONMENT_FAULT.value, "of an environment fault"),
    "reworded": ("true", "for a criterion that has been reworded"),
}


def read_findings(place: Place, parsed: ParsedImport) -> None:
    names = {key: marks.criterion_names(rubric) for key, rubric in parsed.rubrics.items()}
    table = read_for("findings", place, parsed, HEADER_KEYS)
    columns = finding_columns.of_findings(table, names, parsed)
    derived = enumerate(columns.keys)
    columns.warn_of_unread([at for at, key in derived if key in finding_columns.DERIVED])
    reader, causes = _Reader(columns, names, parsed), Counter[str]()
    for row, run in RowRuns(place.name, columns, parsed):
        try:
            reader.read(row, run)
        except _Wrong as wrong:
            causes[wrong.cause] += 1
            if causes[wrong.cause] <= MOST_OF_A_KIND:
                parsed.problems.append(str(wrong))
    parsed.problems += [
        f"{table.source}: {cause} in {count(times - MOST_OF_A_KIND, 'more row')}."
        for cause, times in causes.items()
        if times > MOST_OF_A_KIND
    ]
    parsed.warnings += [
        f"{table.source}: rows {words} are skipped: {times:,}."
        for words, times in reader.skipped.items()
    ]


@lru_cache(maxsize=256)
def probe_name(text: str) -> str:
    """`Nightly tests` is `nightly-tests`. Blank if nothing is left of it."""
    return text if re.fullmatch(r"[-\w]{1,60}", text, re.ASCII) else slugify(text[:200])[:60]


class _Wrong(BadInput):
    def __init__(self, problem: str, cause: str) -> None:
        super().__init__(problem)
        self.cause = cause


class _Reader:
    def __init__(self, columns: Columns, names: dict[str, marks.Names], parsed: ParsedImport):
        self._table, self._names, self._parsed = columns.table, names, parsed
        self._at = {each.name: columns.one(each.name) for each in finding_columns.MEANINGS}
        self._whys = columns.all("why")
        self._usual = parsed.choices.get(CHOICE) or outside.USUAL_NAME
        # As a status, 0 may be an exit code, and then means the opposite.
        self._digits = not re.search("status|code|exit", columns.keys[self._at["finding"] or 0])
        self._sentence = lru_cache(maxsize=1024)(outside.sentence)
        self._void = [(at, *VOID[key]) for at, key in enumerate(columns.keys) if key in VOID]
        self.skipped = Counter[str]()  # By words for the rows.

    def read(self, row: Row, run: str) -> None:
        at, parsed = self._at, self._parsed
        if row.text(at["finding"]).lower() in BLANKS:
            self.skipped["with a blank finding"] += 1
            return
        for column, value, words in self._void:
            if row.text(column).lower() == value:
                self.skipped[words] += 1
                return
        key, result = self._criterion(row, run), self._result(row)
        texts = (row.prose(each) for each in self._whys if row.text(each).lower() not in BLANKS)
        why = self._sentence(" ".join(dict.fromkeys(texts)))
        revision = self._revision(row)
        grading = row.text(at["grading"]) if revision else ""
        probed = Probed(run, revision, grading, self._probe(row))
        if not (probing := parsed.probings.get(probed)):
            probing = parsed.probings[probed] = ParsedProbing(self._table.place(row))
        probing.kind = row.text(at["probe_kind"]).lower() or probing.kind
        probing.mode = self._mode(row, probing.mode)
        if (earlier := probing.found.get(key)) and earlier.result != result:
            raise _Wrong(
                f"{self._table.place(row)}: the finding for criterion {key} of '{run}' differs "
                f"from the one in row {probing.rows[key]}. Keep one, or tell them apart with a "
                "'probe' or 'revision' column.",
                "a finding differs from an earlier one",
            )
        if earlier:  # Several tests of one criterion, which agree.
            why = earlier.why if why in earlier.why else outside.sentence(f"{earlier.why} {why}")
        probing.found[key], probing.rows[key] = Found(result, why), row.number

    def _wrong(self, row: Row, name: str, what: str, cure: str) -> _Wrong:
        column = self._at[name]
        problem = f"{self._table.place(row, column)}: '{row.text(column)[:40]}' is not {what}."
        return _Wrong(f"{problem} {cure}", f"the cell is not {what}")

    def _criterion(self, row: Row, run: str) -> str:
        task, text = self._parsed.task_of[run], row.text(self._at["criterion"])
        if not (key := text and self._names[task].key_of(text)):
            cell = self._table.place(row, self._at["criterion"])
            problem = marks.not_a_criterion(cell, text, self._parsed.rubrics[task])
            raise _Wrong(problem, "the criterion is unknown")
        return key

    def _result(self, row: Row) -> str:
        if not (result := result_from(row.text(self._at["finding"]), digits=self._digits)):
            cure = "Use works, fails or unknown, or words like pass, fail, error and skipped."
            raise self._wrong(row, "finding", "a finding", cure)
        return result

    def _revision(self, row: Row) -> int:
        text = row.text(self._at["revision"])
        if text.lower() in BLANKS:
            return 0
        with suppress(ValueError):
            number = float(text.replace(",", "."))  # A spreadsheet's 01, 1.0 or 1E+00.
            if number.is_integer() and 0 <= number < 10**6:
                return int(number)
        cure = "Use 0 for the run as it was delivered, and 1 or more after corrections."
        raise self._wrong(row, "revision", "a revision's number", cure)

    def _probe(self, row: Row) -> str:
        text = row.text(self._at["probe"]) or self._usual
        if not (name := probe_name(text)):
            raise _Wrong(
                f"{self._table.place(row)}: '{text[:40]}' cannot be a probe's name. Use the "
                "letters a to z, digits, hyphens and underscores.",
                "the probe's name cannot be used",
            )
        return name

    def _mode(self, row: Row, earlier: str) -> str:
        mode = row.text(self._at["mode"]).lower()
        if mode not in ("", "container", "dev"):
            raise self._wrong(row, "mode", "a launch mode", "Use container or dev.")
        if mode and earlier not in ("", mode):
            cure = "A probe tries a revision in one mode: give each mode a probe of its own."
            raise self._wrong(row, "mode", "the mode of the revision's earlier rows", cure)
        return mode or earlier
