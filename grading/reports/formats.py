"""A report as text, JSON, Markdown or one HTML file."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from rich.cells import cell_len

from grading.reports import wording
from grading.reports.groups import Group
from grading.reports.links import Links
from grading.reports.page import SECTIONS, Content, Section
from grading.reports.report import Report
from grading.reports.results import LeftOut
from grading.reports.tables import Table
from grading.site.static_files import PLOTLY_SCRIPT

SIMULATED = "This study is simulated. It says nothing about any real agent."
STYLES = ["css/tokens.css", "css/base.css", "css/components.css", "css/reports.css"]


def as_json(report: Report) -> str:
    whole = report.whole
    content = {
        "study": report.study.slug,
        "simulated": report.study.simulated,
        "runs": whole.runs,
        "left_out": _left_out(whole),
        "by": report.by,
        "where": {name: [each or None for each in report.where[name]] for name in report.where},
        "without": [criterion.key for criterion in report.omitted],
        "seed": whole.seed,
        "notes": list(wording.caveats(whole)),
        "blinding": report.blinding.as_json(),
        "groups": [group_json(group) for group in report.groups],
    }
    return json.dumps(content, indent=2)


def group_json(group: Group) -> dict[str, Any]:
    return {
        "levels": {factor: level or None for factor, level in group.levels.items()},
        "runs": group.runs,
        "left_out": _left_out(group),
        "open_disputes": sum(result.disputed for result in group.marked),
        "decisions": sum(len(result.decided) for result in group.marked),
        "unblinded_runs": sum(result.unblinded for result in group.marked),
        "mean_score": group.score.mean,
        "max_score": group.max_score,
        "mean_score_share": group.score_share.mean,
        "first_try_perfect": group.first_try_perfect,
        "first_try_perfect_rate": group.rate,
        "first_try_perfect_ci": group.rate_interval,
        "first_try_failures": group.first_try_failures,
        "corrections": group.corrections,
        "runs_with_corrections_inferred": group.runs_inferred,
        "runs_with_cost": group.cost.n,
        "median_cost": group.cost.median,
        "median_cost_ci": group.cost_interval,
        "median_delivery_cost": group.delivery_cost.median,
        "median_output_tokens": group.output_tokens.median,
        "median_cache_read_tokens": group.cache_read_tokens.median,
        "criteria": {
            key: {
                "first_try": tally.first_try,
                "after_one_correction": tally.after_one_correction,
                "broken": tally.broken,
            }
            for key, tally in group.criteria.items()
        },
        "layers": {
            layer: {
                "first_try_failures": tally.first_try_failures,
                "runs_affected": tally.runs_affected,
            }
            for layer, tally in group.layers.items()
        },
        "blocked": {key: tally.blocked for key, tally in group.criteria.items() if tally.blocked},
    }


def _left_out(group: Group) -> dict[str, int]:
    return {why.value: group.left_out[why] for why in LeftOut}


def as_text(report: Report) -> str:
    blocks = [[report.study.name, *_opening(report)]]
    if report.whole.marked:
        tiles = wording.tiles(report.whole)
        blocks.append([f"{tile.title + ':':<20}{tile.value} ({tile.detail})" for tile in tiles])
    blocks.append(list(wording.caveats(report.whole)))
    blocks += map(table_lines, _tables(report))
    if report.whole.marked:
        blocks.append(["How blinding held", *report.blinding.lines()])
    return text_of(blocks)


def table_lines(table: Table) -> list[str]:
    head, *rows = _aligned(table, _printable)
    lines = [head, ["-" * cell_len(cell) for cell in head], *rows]
    return [table.title, *("  ".join(cells) for cells in lines)]


def text_of(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(map(_printable, block)) for block in blocks if block)


def as_markdown(report: Report) -> str:
    blocks = [[f"# {_escaped(report.study.name)}"], *([_escaped(s)] for s in _opening(report))]
    if report.whole.marked:
        tiles = wording.tiles(report.whole)
        blocks.append([f"- {tile.title}: **{tile.value}** ({tile.detail})" for tile in tiles])
    blocks += [[caveat] for caveat in wording.caveats(report.whole)]
    for table in _tables(report):
        head, *rows = _aligned(table, _escaped)
        rule = [
            "-" * (cell_len(cell) - 1) + ("-" if index < len(table.name_columns) else ":")
            for index, cell in enumerate(head)
        ]
        lines = [f"| {' | '.join(cells)} |" for cells in (head, rule, *rows)]
        blocks += [[f"## {table.title}"], lines]
    if report.whole.marked:
        blocks += [["## How blinding held"], *([_escaped(s)] for s in report.blinding.lines())]
    return "\n\n".join(map("\n".join, blocks))


def as_html(report: Report) -> str:
    context = {
        "report": report,
        "headline": wording.headline(report),
        "scope": list(wording.scope(report)),
        "caveats": list(wording.caveats(report.whole)),
        "sections": _sections(report),
        "styles": "\n".join(map(_static_text, STYLES)),
        "made_at": timezone.now(),
    }
    if context["sections"]:
        context["plotly"] = PLOTLY_SCRIPT.read_text(encoding="utf-8")
        context["drawing"] = _static_text("js/reports/charts.js")
    return render_to_string("reports/file.html", context)


FORMATS = {"text": as_text, "json": as_json, "markdown": as_markdown, "html": as_html}


def _opening(report: Report) -> Iterator[str]:
    if report.study.simulated:
        yield SIMULATED
    yield from wording.scope(report)
    yield wording.headline(report) if report.whole.results else "There are no runs to count."


def _sections(report: Report) -> list[tuple[Section, Content]]:
    links = Links(report, enabled=False)
    filed = [each for each in SECTIONS if each.in_files and report.whole.marked]
    return [(section, section.content(report, links)) for section in filed]


def _tables(report: Report) -> list[Table]:
    cards = [card for _, content in _sections(report) for card in content.cards]
    return [table for card in cards for table in card.tables]


def _aligned(table: Table, clean: Callable[[str], str]) -> list[list[str]]:
    """The header and the rows, padded to their columns. Nothing is cut, however wide."""
    rows = [[*map(clean, table.name_columns), *table.number_columns]]
    rows += [[*map(clean, row.names), *row.numbers] for row in table.rows]
    for index in range(len(rows[0])):
        width = max(cell_len(row[index]) for row in rows)
        for row in rows:
            gap = " " * (width - cell_len(row[index]))
            row[index] = row[index] + gap if index < len(table.name_columns) else gap + row[index]
    return rows


def _printable(text: str) -> str:
    """A terminal would obey the control characters in a name."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", _printable(text))


def _static_text(name: str) -> str:
    return Path(str(finders.find(name))).read_text(encoding="utf-8")
