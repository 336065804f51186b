"""The frame that every section of the report shares, on the site and in a file.

A section is a function `(report, links) -> Content`. It is called only when some run has marks,
or has a value of the report's measure if its entry in `SECTIONS` does not need marks.

    def content(report: Report, links: Links) -> Content:
        card = Card("reach", "Failures within reach", chart=..., tables=[...], hint="...")
        return Content("One sentence with the answer.", tiles=[...], cards=[card])

It finds the reader's `Selection` in `links.selection`. Its view reads that from the address, and
handles live refresh, bad filters and the empty states, by calling
`grading.reports.views.section_page`:

    @requires(Need.RESULTS)
    @require_safe
    @with_charts
    def checks(request: SignedInRequest, study: Study) -> HttpResponse:
        return section_page(request, study, "checks", content)

Its entry in `SECTIONS` gives it a tab, once its route exists. If the entry names the function, the
HTML and Markdown files have the section too; `links` are then all blank.

For more than cards, give `section_page` a template that extends `reports/section.html`, and put
what it needs in `Content.extra`. Its blocks are `more_head`, `more_controls` (inputs inside the
form of filters, so that they reach the address), `before_cards`, `cards` and `after_cards`. A
refresh patches the page in place, matching nodes by `id` or `data-key`. `reports/parts.html` has
the partials `card`, `chart`, `table`, `tiles` and `notes`.

Charts come from `render.charts.theme.chart`, and tables are `render.tables.Table`. A card with a
chart offers it as PNG and SVG, and its first table as CSV. Keys are unique across all sections.
`Links.to_runs` leads from a figure down to its runs.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.utils.module_loading import import_string

from benchmark.studies.models import Criterion, Study
from grading.reports.data.report import Report
from grading.reports.render.charts.theme import Chart
from grading.reports.render.links import Links
from grading.reports.render.tables import Table
from grading.reports.render.wording import Tile


@dataclass(frozen=True)
class Card:
    key: str
    title: str
    chart: Chart | None = None
    tables: Sequence[Table] = ()  # The first has the chart's data.
    hint: str = ""  # How to read it, beside the title.
    text: Sequence[str] = ()  # What it shows, or why it is empty, in paragraphs above the chart.
    folded: bool = False  # Whether the first table starts closed, as the others do.


@dataclass(frozen=True)
class Content:
    headline: str
    tiles: Sequence[Tile] = ()
    cards: Sequence[Card] = ()
    notes: Sequence[str] = ()  # What the figures rest on, beyond the runs that were left out.
    spending: bool = True  # Whether the notes on corrections and cost concern it.
    extra: Mapping[str, Any] = field(default_factory=dict)  # For the section's own template.


Builder = Callable[[Report, Links], Content]


class Section(NamedTuple):
    route: str
    tab: str
    title: str
    in_files: str = ""  # The dotted path of its `Builder`, which is imported late.
    # Asked of the study, so that filters do not make tabs come and go.
    applies: Callable[[Study], bool] = lambda study: True
    needs_marks: bool = True  # If not, values of the report's measure are enough.

    def content(self, report: Report, links: Links) -> Content:
        builder: Builder = import_string(self.in_files)
        return builder(report, links)


def has_criteria(study: Study) -> bool:
    return Criterion.objects.active().filter(task__study=study).exists()


def has_several_tasks(study: Study) -> bool:
    return study.tasks.count() > 1


SECTIONS = [
    Section(
        "report",
        "Configurations",
        "Which configuration delivers?",
        "grading.reports.sections.delivery.content",
        needs_marks=False,
    ),
    Section(
        "report-tasks",
        "Tasks",
        "Which tasks are hard?",
        "grading.reports.sections.tasks.content",
        applies=has_several_tasks,
        needs_marks=False,
    ),
    Section(
        "failures",
        "Failures",
        "Where does it fail?",
        "grading.reports.sections.failures.content",
        applies=has_criteria,
    ),
    Section(
        "checks",
        "Checks",
        "Would a check have caught it?",
        "grading.reports.checks.section.content",
        applies=has_criteria,
    ),
    Section(
        "compare",
        "Factors",
        "Did this factor matter?",
        "grading.reports.comparing.section.content",
        needs_marks=False,
    ),
    Section(
        "cost",
        "Cost",
        "What does it cost?",
        "grading.reports.sections.cost.content",
        needs_marks=False,
    ),
    Section("agreement", "Agreement", "Do graders agree?", applies=has_criteria),
    Section(
        "methods",
        "Methods",
        "Methods",
        "grading.reports.methods.section.content",
        needs_marks=False,
    ),
]
