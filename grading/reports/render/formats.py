"""A report as text, JSON, Markdown or one HTML file."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone
from rich.cells import cell_len

from grading.reports.data.report import Report
from grading.reports.options import Selection
from grading.reports.render import wording
from grading.reports.render.charts.theme import PLOTLY_SCRIPT
from grading.reports.render.links import Links
from grading.reports.render.tables import Table
from grading.reports.sections.content import Content, Section
from grading.reports.sections.showing import can_show, captioned, tabs_of
from grading.reports.trust.data import had_probes

SIMULATED = "This study is simulated. It says nothing about any real agent."
# The other sections are for files, or have commands.
IN_TEXT = ("report", "report-tasks", "failures", "checks", "cost")
STYLES = ["css/tokens.css", "css/base.css", "css/components.css", "css/reports.css"]
SCRIPTS = [f"js/reports/{name}.js" for name in ("figure", "phone", "downloads", "charts")]

Chapters = list[tuple[Section, Content]]


def as_json(report: Report, selection: Selection | None = None) -> str:
    # Late: the other formats, and `firsttry --help`, need not pay for pydantic.
    from grading.reports.render.report_json import report_schema

    return report_schema(report).as_json()


def as_text(report: Report, selection: Selection | None = None) -> str:
    selection = selection or Selection.of(report)
    chapters = _chapters(report, selection, IN_TEXT)
    opening = _opening(report, selection, chapters)
    blocks = [[report.study.name, *opening], list(wording.caveats(report.whole))]
    for section, content in chapters:
        blocks.append([section.title, "=" * len(section.title), content.headline])
        width = max((len(tile.title) for tile in content.tiles), default=0) + 2
        blocks.append([f"{t.title + ':':<{width}}{t.value} ({t.detail})" for t in content.tiles])
        blocks.append(list(content.notes))
        for card in content.cards:
            blocks += [*map(table_lines, card.tables), list(card.text)]
    if report.whole.marked and not report.whole.unmarked:
        counts = "; ".join(f"{kind}: {n:,}" for kind, n in wording.blinding_counts(report.blinding))
        sentences = wording.blinding_sentences(report.blinding)
        blocks.append(["How blinding held", f"Submitted gradings. {counts}.", *sentences])
        if had_probes(report.study):
            # Late: only a study with a probe pays for importing NumPy here.
            from grading.reports.methods.assistance import assistance

            card = assistance(report, Links(report, selection, enabled=False))
            blocks.append([card.title, *card.text])
    return text_of(blocks)


def table_lines(table: Table) -> list[str]:
    head, *rows = _aligned(table, _printable)
    lines = [head, ["-" * cell_len(cell) for cell in head], *rows]
    return [table.title, *("  ".join(cells) for cells in lines)]


def text_of(blocks: list[list[str]]) -> str:
    return "\n\n".join("\n".join(map(_printable, block)) for block in blocks if block)


def as_markdown(
    report: Report, selection: Selection | None = None, sections: Chapters | None = None
) -> str:
    def paragraphs(texts: Iterable[str]) -> list[str]:
        return [_escaped(text) for text in texts if text]

    selection = selection or Selection.of(report)
    chapters = sections or _chapters(report, selection)
    blocks = [f"# {_escaped(report.study.name)}"]
    blocks += paragraphs([*_opening(report, selection, chapters), *wording.caveats(report.whole)])
    for section, content in chapters:
        blocks += [f"## {section.title}", *paragraphs([content.headline])]
        tiles = [map(_escaped, (tile.title, tile.value, tile.detail)) for tile in content.tiles]
        blocks.append("\n".join("- {}: **{}** ({})".format(*tile) for tile in tiles))
        blocks += paragraphs(content.notes)
        for card in content.cards:
            blocks += [f"### {_escaped(card.title)}", *paragraphs(card.text)]
            blocks += [] if card.chart else paragraphs([card.hint])
            for number, table in enumerate(card.tables):
                blocks += [f"#### {_escaped(table.title)}" if number else "", _piped(table)]
    return "\n\n".join(filter(None, blocks))


def _piped(table: Table) -> str:
    head, *rows = _aligned(table, _escaped)
    rule = [
        "-" * (cell_len(cell) - 1) + ("-" if index < len(table.name_columns) else ":")
        for index, cell in enumerate(head)
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, rule, *rows))


def as_html(
    report: Report, selection: Selection | None = None, sections: Chapters | None = None
) -> str:
    """`sections` stand in place of the whole report's."""
    selection = selection or Selection.of(report)
    caption = selection.caption(report)
    chapters = sections or _chapters(report, selection)
    context = {
        "report": report,
        "opening": _no_figures(report),
        "scope": caption,
        "caveats": list(wording.caveats(report.whole)),
        "sections": [(each, captioned(content, caption)) for each, content in chapters],
        "styles": "\n".join(map(_static_text, STYLES)),
        "made_at": timezone.now(),
    }
    if context["sections"]:
        context["plotly"] = PLOTLY_SCRIPT.read_text(encoding="utf-8")
        context["drawing"] = re.sub(r"(?m)^import .*$", "", "\n".join(map(_static_text, SCRIPTS)))
    return render_to_string("reports/file.html", context)


FORMATS: dict[str, Callable[[Report, Selection], str]] = {
    "text": as_text,
    "json": as_json,
    "markdown": as_markdown,
    "html": as_html,
}


def _opening(report: Report, selection: Selection, chapters: Chapters) -> Iterator[str]:
    if report.study.simulated:
        yield SIMULATED
    yield from selection.caption(report)
    if not chapters:
        yield _no_figures(report)


def _no_figures(report: Report) -> str:
    return "No run counts yet." if report.whole.results else "There are no runs to count."


def _chapters(report: Report, selection: Selection, only: Collection[str] = ()) -> Chapters:
    links = Links(report, selection, enabled=False)
    filed = [each for each in tabs_of(report.study) if each.in_files and can_show(each, report)]
    return [(each, each.content(report, links)) for each in filed if not only or each.route in only]


def _aligned(table: Table, clean: Callable[[str], str]) -> list[list[str]]:
    """The header and the rows, padded to their columns. Nothing is cut, however wide."""
    rows = [[*map(clean, [*table.name_columns, *table.number_columns])]]
    rows += [[*map(clean, [*row.names, *row.numbers])] for row in table.rows]
    for index in range(len(rows[0])):
        width = max(2, *(cell_len(row[index]) for row in rows))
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
