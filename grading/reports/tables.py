"""A report's tables as plain cells, for the page, the terminal and Markdown alike."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from grading.exchange.cells import as_text, guard
from grading.reports import wording
from grading.reports.groups import Group, Sample, Tally
from grading.reports.links import Links
from grading.reports.report import Report


class Row(NamedTuple):
    names: list[str]
    numbers: list[str]
    link: str


@dataclass(frozen=True)
class Table:
    key: str
    title: str
    name_columns: list[str]
    number_columns: list[str]
    rows: list[Row]
    # For the CSV, if not the cells as shown: a header, then rows of unrounded values.
    data: Sequence[Sequence[object]] = ()

    def as_csv(self) -> str:
        shown = ([*row.names, *row.numbers] for row in self.rows)
        rows = self.data or [[*self.name_columns, *self.number_columns], *shown]
        output = io.StringIO()
        csv.writer(output).writerows([guard(as_text(cell)) for cell in row] for row in rows)
        return output.getvalue()


def groups_table(report: Report, links: Links) -> Table:
    columns = ["Runs", "Perfect", "Rate", "95% interval", "Failures", "Corrections", "Per run"]
    columns += ["Mean score", "Median cost"]
    any_left_out = bool(report.whole.left_out)

    def numbers(group: Group) -> list[str]:
        return [
            f"{group.runs:,}",
            f"{group.first_try_perfect:,}/{group.runs:,}",
            wording.percent(group.rate),
            wording.rate_range(group.rate_interval),
            f"{group.first_try_failures:,}",
            f"{group.corrections:,}" if group.runs else wording.decimal(None),
            wording.decimal(group.corrections_per_run),
            wording.mean_score(group),
            wording.dollars(group.cost.median) + _own_n(group.cost, group),
            *([f"{group.left_out.total():,}"] if any_left_out else []),
        ]

    rows = [Row(_names(group), numbers(group), links.to_group(group)) for group in report.groups]
    columns += ["Left out"] if any_left_out else []
    return Table("groups", "Figures per group", report.by or ["Group"], columns, rows)


def spend_table(report: Report, links: Links) -> Table:
    def numbers(group: Group) -> list[str]:
        tokens = (group.output_tokens, group.cache_read_tokens)
        return [
            f"{group.runs:,}",
            wording.dollars(group.cost.median) + _own_n(group.cost, group),
            wording.cost_range(group.cost_interval),
            wording.dollars(group.delivery_cost.median) + _own_n(group.delivery_cost, group),
            *(wording.whole_number(each.median) + _own_n(each, group) for each in tokens),
        ]

    columns = ["Runs", "Cost", "95% interval", "First delivery", "Output tokens", "Cache reads"]
    rows = [Row(_names(group), numbers(group), links.to_group(group)) for group in report.groups]
    return Table("spend", "Median cost and tokens", report.by or ["Group"], columns, rows)


def layers_table(report: Report, links: Links) -> Table:
    whole = report.whole

    def numbers(tally: Tally) -> list[str]:
        total = whole.first_try_failures
        return [
            f"{tally.first_try_failures:,}",
            wording.percent(tally.first_try_failures / total if total else None),
            f"{tally.runs_affected:,}/{tally.runs:,}",
            *_failures(tally),
        ]

    columns = ["First-try failures", "Share", "Runs affected", *FAILURE_COLUMNS]
    rows = [
        Row([layer], numbers(tally), links.to_failures(layer, tally))
        for layer, tally in whole.layers.items()
    ]
    return Table("layers", "Failures by layer", ["Layer"], columns, rows)


def criteria_table(report: Report, links: Links) -> Table:
    rows = []
    for criterion in report.whole.rubric:
        tally = report.whole.criteria[criterion.key]
        counts = [tally.first_try_failures, tally.runs, tally.first_try]
        rows.append(
            Row(
                [criterion.key, criterion.title, criterion.layer],
                [*(f"{each:,}" for each in counts), *_failures(tally)],
                links.to_failures(criterion.key, tally),
            )
        )
    columns = ["First-try failures", "Runs", "First try", *FAILURE_COLUMNS]
    return Table("criteria", "Outcomes per criterion", ["Key", "Criterion", "Layer"], columns, rows)


FAILURE_COLUMNS = ["After one correction", "Broken", "Blocked"]


def _failures(tally: Tally) -> list[str]:
    counts = (tally.after_one_correction, tally.broken - tally.blocked, tally.blocked)
    return [f"{each:,}" for each in counts]


def _names(group: Group) -> list[str]:
    return [level or wording.UNKNOWN for level in group.levels.values()] or ["All runs"]


def _own_n(sample: Sample, group: Group) -> str:
    return f" (n = {sample.n:,})" if 0 < sample.n < group.runs else ""
