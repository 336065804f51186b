"""The tables that can be exported."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from benchmark.studies.models import Study
from grading.exchange.exports import columns, grading_rows, launch_rows, rows
from grading.exchange.exports.columns import Column
from grading.exchange.exports.rows import Lens, Record
from grading.scoring.models import Rating


@dataclass(frozen=True)
class ExportTable:
    name: str
    description: str
    when_empty: str
    all_columns: Callable[[Study], list[Column]]
    records: Callable[[Lens], Iterator[Record]]
    count: Callable[[Study], int]

    def columns(self, study: Study, blinded: bool) -> list[Column]:
        return [each for each in self.all_columns(study) if not (blinded and each.identifying)]

    def rows(self, study: Study, blinded: bool) -> Iterator[list[Any]]:
        """The header, then the values. Only listed columns get out, whatever a record holds."""
        names = [column.name for column in self.columns(study, blinded)]
        yield names
        for record in self.records(Lens(study, blinded)):
            yield [record[name] for name in names]


def _run_columns(study: Study) -> list[Column]:
    factors = [
        Column(column, f"The level of the factor {factor}; blank if unknown", True)
        for factor, column in rows.factor_columns(study).items()
    ]
    return [columns.RUN, columns.TASK, *factors, *columns.RUN_RESULTS]


TABLES = {
    table.name: table
    for table in [
        ExportTable(
            "runs",
            "One row per run, graded or not: its levels, its result and its cost.",
            "Rows appear once runs are imported.",
            _run_columns,
            rows.runs,
            lambda study: study.runs.count(),
        ),
        ExportTable(
            "marks",
            "One row per submitted grading and criterion. Import reads it back as grades.",
            "Rows appear once a grading is submitted.",
            lambda study: columns.MARKS,
            rows.marks,
            lambda study: rows.submitted(study).aggregate(n=Count("run__task__criteria"))["n"],
        ),
        ExportTable(
            "corrections",
            "One row per message sent to an agent, with its criteria, revisions, times and cost.",
            "Rows appear once a grader sends a correction. Imported marks have no messages.",
            lambda study: columns.CORRECTIONS,
            rows.corrections,
            lambda study: rows.sent(study).count(),
        ),
        ExportTable(
            "ratings",
            "One row per rating in a submitted grading. Import reads it back as ratings.",
            "Rows appear once a grading with ratings is submitted.",
            lambda study: columns.RATINGS,
            rows.ratings,
            lambda study: Rating.objects.filter(grading__in=rows.submitted(study)).count(),
        ),
        ExportTable(
            "gradings",
            "One row per grading: whether it was blind, what gave it away, and the guess.",
            "Rows appear once a grader claims a run, or marks are imported.",
            lambda study: grading_rows.COLUMNS,
            grading_rows.gradings,
            lambda study: study.gradings.count(),
        ),
        ExportTable(
            "history",
            "One row per change or download, oldest first: who, when, before and after.",
            "Rows appear with the first change.",
            lambda study: columns.HISTORY,
            rows.history,
            lambda study: study.history.count(),
        ),
        ExportTable(
            "launches",
            "One row per smoke test and per launch for a grader, with the environment it ran in.",
            "Rows appear once a run with an artifact is imported.",
            lambda study: columns.LAUNCHES,
            launch_rows.launches,
            lambda study: sum(each.count() for each in launch_rows.attempts(study)),
        ),
        ExportTable(
            "accommodations",
            "One row per port, variable or preparation step granted, withdrawn ones too.",
            "Rows appear once a lead grants an accommodation.",
            lambda study: columns.ACCOMMODATIONS,
            launch_rows.accommodations,
            lambda study: study.accommodations.count(),
        ),
    ]
}
