"""The tables that can be exported."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from operator import itemgetter
from typing import Any

from django.db.models import Count, QuerySet

from benchmark.studies.actions import has_corrections
from benchmark.studies.models import Criterion, Study
from grading.exchange.exports import columns, evidence, findings, marks, rows
from grading.exchange.exports.columns import Column
from grading.exchange.exports.scope import Cell, Record, Scope
from grading.reports.data.selection import Factors, Where
from grading.scoring.models import Grading, Rating


@dataclass(frozen=True)
class ExportTable:
    name: str
    description: str
    when_empty: str
    all_columns: Callable[[Study], list[Column]]
    records: Callable[[Scope], Iterator[Any]]
    counter: Callable[[Scope], int]
    # Its records are rows of `Scope.cells` already, and none of its columns is identifying.
    in_order: bool = False
    for_corrections: bool = False  # A study that has none has no use for it.
    for_probes: bool = False  # Likewise.

    def columns(self, study: Study, blinded: bool = False) -> list[Column]:
        found = self.all_columns(study)
        if any(c.as_delivered for c in found) and not has_corrections(study.tasks.all()):
            found = [replace(c, meaning=c.as_delivered or c.meaning) for c in found]
        if not blinded:
            return found
        return [replace(c, type=c.blinded_type or c.type) for c in found if not c.identifying]

    def count(self, study: Study, where: Where | None = None, *, blinded: bool = False) -> int:
        return self.counter(Scope(study, blinded, where))

    def rows(
        self,
        study: Study,
        blinded: bool = False,
        where: Where | None = None,
        cell: Cell | None = None,
    ) -> Iterator[Sequence[Any]]:
        """The header, then the values. Only listed columns get out, whatever a record holds."""
        scope = Scope(study, blinded, where, cell)
        names = [column.name for column in self.columns(study, blinded)]
        records = self.records(scope)
        if not self.in_order:
            records = map(scope.cells, map(itemgetter(*names), records))
        return chain([names], records)


def _submitted(scope: Scope) -> QuerySet[Grading]:
    return Grading.objects.filter(scope.about(), rows.SUBMITTED)


def _codebook(scope: Scope) -> Iterator[Record]:
    known = Factors(scope.study).levels
    levels = {("runs", c): known[factor] for factor, c in rows.factor_columns(scope.study).items()}
    for table in TABLES.values():
        for column in table.columns(scope.study, scope.blinded):
            yield {
                "table": table.name,
                "column": column.name,
                "type": column.type,
                "meaning": column.meaning,
                "levels": scope.json(levels.get((table.name, column.name))),
            }


def _run_columns(study: Study) -> list[Column]:
    factors = [
        Column(column, f"The level of the factor {factor}; blank if unknown", True)
        for factor, column in rows.factor_columns(study).items()
    ]
    # Steps and minutes tell models apart as surely as cost does.
    measures = [
        Column(column, f"The measure {name}; blank if unknown", True, columns.NUMBER)
        for name, column in rows.measure_columns(study).items()
    ]
    return [columns.RUN, columns.TASK, *factors, *columns.AFTER_FACTORS, *measures]


TABLES = {
    table.name: table
    for table in [
        ExportTable(
            "runs",
            "One row per run, graded or not: its levels, result, cost, batch and measures.",
            "Rows appear once runs are imported.",
            _run_columns,
            rows.runs,
            lambda scope: scope.runs.count(),
        ),
        ExportTable(
            "marks",
            "One row per submitted grading and criterion. Import reads it back as grades.",
            "Rows appear once a grading is submitted.",
            lambda study: columns.MARKS,
            marks.marks,
            lambda scope: _submitted(scope).aggregate(n=Count("run__task__criteria"))["n"],
            in_order=True,
        ),
        ExportTable(
            "corrections",
            "One row per message sent to an agent, with its criteria, revisions, times and cost.",
            "Rows appear once a grader sends a correction. Imported marks have no messages.",
            lambda study: columns.CORRECTIONS,
            rows.corrections,
            lambda scope: rows.sent().filter(scope.about("grading__run")).count(),
            for_corrections=True,
        ),
        ExportTable(
            "ratings",
            "One row per rating in a submitted grading. Import reads it back as ratings.",
            "Rows appear once a grading with ratings is submitted.",
            lambda study: columns.RATINGS,
            rows.ratings,
            lambda scope: Rating.objects.filter(grading__in=_submitted(scope)).count(),
        ),
        ExportTable(
            "evidence",
            "One row per step, error, failed request, download or picture recorded for a mark.",
            "Rows appear once a grader works on an app while recording is on.",
            lambda study: columns.EVIDENCE,
            evidence.evidence,
            evidence.count,
        ),
        ExportTable(
            "findings",
            "One row per revision, probe and criterion. Import reads it back as findings.",
            "Rows appear once a probe has tried a run, or findings are imported.",
            lambda study: columns.FINDINGS,
            findings.findings,
            findings.count,
            for_probes=True,
        ),
        ExportTable(
            "gradings",
            "One row per grading: whether it was blind, what gave it away, and the guess.",
            "Rows appear once a grader claims a run, or marks are imported.",
            lambda study: columns.GRADINGS,
            rows.gradings,
            lambda scope: Grading.objects.filter(scope.about()).count(),
        ),
        ExportTable(
            "history",
            "One row per change or download, oldest first: who, when, before and after.",
            "Rows appear with the first change.",
            lambda study: columns.HISTORY,
            rows.history,
            lambda scope: rows.entries(scope).count(),
        ),
        ExportTable(
            "launches",
            "One row per smoke test and per launch for a grader, with the environment it ran in.",
            "Rows appear once a run with an artifact is imported.",
            lambda study: columns.LAUNCHES,
            rows.launches,
            lambda scope: sum(each.count() for each in rows.attempts(scope.about())),
        ),
        ExportTable(
            "accommodations",
            "One row per port, variable or preparation step granted, withdrawn ones too.",
            "Rows appear once a lead grants an accommodation.",
            lambda study: columns.ACCOMMODATIONS,
            rows.accommodations,
            lambda scope: rows.granted(scope).count(),
        ),
        ExportTable(
            "criteria",
            "One row per criterion of each task's rubric, retired ones too.",
            "Rows appear once the study has a task.",
            lambda study: columns.CRITERIA,
            rows.rubrics,
            lambda scope: Criterion.objects.filter(task__study=scope.study).count(),
        ),
        ExportTable(
            "outcomes",
            "One row per outcome of each task's scale, the best first, with its label and points.",
            "Rows appear once the study has a task.",
            lambda study: columns.OUTCOMES,
            rows.outcomes,
            lambda scope: sum(map(len, scope.study.tasks.values_list("outcomes", flat=True))),
        ),
        ExportTable(
            "codebook",
            "One row per column of these tables: its type, its meaning, and a factor's levels.",
            "",
            lambda study: columns.CODEBOOK,
            _codebook,
            lambda scope: sum(1 for _ in _codebook(scope)),
        ),
    ]
}
