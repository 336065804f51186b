"""Which run each row of a table of marks, ratings or findings is about."""

from collections.abc import Iterator

from benchmark.inputs import BadInput
from benchmark.wording import some
from grading.exchange.imports import finding, grade_columns
from grading.exchange.imports.mapping import Columns
from grading.exchange.imports.parsed import ParsedImport
from grading.exchange.imports.run_tables import without_footer
from grading.exchange.progress import counted
from grading.exchange.tables import Row


class RowRuns:
    def __init__(self, name: str, columns: Columns, parsed: ParsedImport) -> None:
        self._name, self.table, self.parsed = name, columns.table, parsed
        self._run, self._task = columns.one("run"), columns.one("task")
        headings = self.table.headings
        self._factors = {grade_columns.factor_in(headings[at]): at for at in columns.all("factor")}
        self._runs, self._tasks = finding.Runs(parsed), finding.Tasks.of(parsed)

    def __iter__(self) -> Iterator[tuple[Row, str]]:
        """Each row with its run's name. One that names no run is noted as a problem instead."""
        parsed, table = self.parsed, self.table
        naming = [at for at in (self._run, self._task, *self._factors.values()) if at is not None]
        runs: dict[tuple[str, ...], str] = {}
        if not table.rows:
            parsed.warnings.append(f"{table.source}: there is a header but no row.")
        rows = without_footer(table, naming[0], parsed)
        for row in counted(rows, f"Reading {self._name}", parsed.progress):
            if (given := tuple(map(row.raw, naming))) not in runs:
                runs[given] = ""
                with parsed.noting_problems():
                    runs[given] = self._run_of(row)
            if runs[given]:
                yield row, runs[given]

    def _run_of(self, row: Row) -> str:
        """Blank where another problem already says why it is not there."""
        parsed, place, name = self.parsed, self.table.place(row), row.text(self._run)
        task = self._tasks.key_of(row.text(self._task))
        levels = {factor: row.text(at) for factor, at in self._factors.items()}
        if self._run is not None:
            found = [run] if (run := self._runs.named(name)) else []
            cause = f"there is no run '{name}'" if name else "the run is blank"
        else:
            found = self._runs.having(None if self._task is None else task, levels)
            given = ({} if self._task is None else {"task": row.text(self._task)}) | levels
            said = " and ".join(f"the {what} '{level[:40]}'" for what, level in given.items())
            cause = f"no run has {said}"
            if len(found) > 1:
                raise BadInput(f"{place}: {some(found)} all have {said}. Add a 'run' column.")
        if not found:
            if name in parsed.runs or parsed.runs_missing:
                return ""
            raise BadInput(f"{place}: {cause}. Name a run of the study or of this import.")
        if task and task != (its := parsed.task_of[found[0]]):
            raise BadInput(
                f"{place}: the run '{found[0]}' is of the task '{its}', not of '{task}'. "
                "Correct the run or the task."
            )
        return found[0]
