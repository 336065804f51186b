"""What a table of marks says for the measuring of probes: the findings and the apps seen."""

from collections.abc import Sequence

from benchmark.probes.models import Result
from grading.exchange import as_delivered
from grading.exchange.imports.mapping import Columns
from grading.exchange.imports.parsed import ParsedGrading, ParsedImport, ParsedMark
from grading.exchange.imports.run_tables import flag_in
from grading.exchange.numbers import UNKNOWN
from grading.exchange.tables import Row
from grading.scoring.models import Grading

SHOWN = Grading.Findings.SHOWN.value


class Assistance:
    """Without it, an assisted mark would pass for an independent one."""

    def __init__(self, columns: Columns, parsed: ParsedImport) -> None:
        self._table, self._parsed = columns.table, parsed
        self._findings, self._assisted = columns.one("findings"), columns.one("assisted")
        self._finding, self._first = columns.one("finding_shown"), columns.one("as_delivered")
        self._is_said = {self._findings, self._assisted, self._finding} != {None}
        said = [] if self._findings is None else columns.sample(self._findings)
        if columns.one("blind") is None and Grading.Findings.WITHHELD in map(str.lower, said):
            parsed.warnings.append(
                f"{self._table.source}: a grading with the findings withheld measures a probe only "
                "if it was also blind. If it was, say so in a 'blind' column."
            )

    def read(self, row: Row, grading: ParsedGrading, mark: ParsedMark) -> None:
        if self._first is not None:
            mark.as_delivered = self._word(row, self._first, as_delivered.WORDS)
        if not self._is_said:
            return
        mark.finding_shown = self._word(row, self._finding, Result.values)
        if self._assisted is not None and flag_in(self._table, row, self._assisted, self._parsed):
            mark.finding_shown = mark.finding_shown or Result.UNKNOWN.value
        findings = self._word(row, self._findings, Grading.Findings.values)
        said = {grading.findings, findings, SHOWN if mark.finding_shown else ""} - {""}
        if len(said) > 1:
            self._parsed.problems.append(
                f"{self._table.place(row)}: the findings were both shown to '{grading.grader}' and "
                f"withheld, for the run '{grading.run}'. Correct one or the other."
            )
        elif said:
            (grading.findings,) = said

    def _word(self, row: Row, column: int | None, words: Sequence[str]) -> str:
        text = row.text(column).lower()
        if text not in words and text not in UNKNOWN:
            self._parsed.problems.append(
                f"{self._table.place(row, column)}: '{text[:40]}' is none of {', '.join(words)}. "
                "Use one of them, or leave it blank."
            )
        return text if text in words else ""
