from collections.abc import Callable
from typing import Any, cast

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.reports.controls import filters_of, groupings_of, measures_of
from grading.reports.data.report import Report
from grading.reports.options import Selection
from grading.reports.render import wording
from grading.reports.render.formats import Chapters, as_html, as_markdown
from grading.reports.render.links import Links
from grading.reports.sections import failures as failures_section
from grading.reports.sections import runs as runs_section
from grading.reports.sections.content import SECTIONS, Builder, Card, Section
from grading.reports.sections.showing import can_show, captioned, tabs_of

RUNS = Section("report-runs", "", "The runs behind the figure", needs_marks=False)  # No tab.
GALLERY = Section("gallery", "Gallery", "What do the apps look like?")  # For leads, in `console`.

# Plotly writes style elements and attributes. Scripts stay as strict as on every other page.
with_charts = cast(
    Callable[[Any], Callable[..., HttpResponse]], csp_update({"style-src": [SELF, UNSAFE_INLINE]})
)


def section_page(
    request: SignedInRequest,
    study: Study,
    route: str,
    content_of: Builder,
    *,
    template: str = "reports/section.html",
    grouped: bool = False,
    before_grading: Callable[[Report, Links], list[Card]] | None = None,
) -> HttpResponse:
    """`route` names its entry in `SECTIONS`. Only a `grouped` page offers and uses `by`."""
    section = _section(route)
    try:
        selection = Selection.from_query(request.GET)
        built = selection.report(study, grouped=grouped)
        links, caption = Links(built, selection, enabled=True), selection.caption(built)
        ready = built.whole.results if section is RUNS else can_show(section, built)
        content = captioned(content_of(built, links), caption) if ready else None
    except BadInput as error:
        return refusal(request, study, route, error)
    caveats = wording.caveats(built.whole, spending=content.spending if content else True)
    context = frame_of(request, study, route, selection) | filters_of(built, selection)
    context |= {
        "report": built,
        "content": content,
        "early_cards": before_grading(built, links) if before_grading and not content else [],
        "groupings": groupings_of(built) if grouped else [],
        "measures": [] if section.needs_marks else measures_of(built, selection),
        "scope": caption,
        "notes": [*caveats, *(content.notes if content else ())],
        **(content.extra if content else {}),
    }
    return render(request, template, context)


@with_charts  # Whichever view it answers for, its page loads Plotly.
def refusal(request: SignedInRequest, study: Study, route: str, error: BadInput) -> HttpResponse:
    # htmx would show a 400 as a bare number, and not the cure.
    status = 200 if _is_refresh(request) else 400
    context = frame_of(request, study, route, Selection()) | {"problems": error.problems}
    return render(request, "reports/section.html", context, status=status)


def frame_of(
    request: SignedInRequest, study: Study, route: str, selection: Selection
) -> dict[str, Any]:
    compared = selection.comparison if route == "compare" else []
    return {
        "shell": "reports/refresh.html" if _is_refresh(request) else "reports/shell.html",
        "sections": tabs_of(study),
        "has_apps": Revision.objects.filter(run__study=study)
        .exclude(artifact=absent.DIGEST)
        .exists,
        "section": _section(route),
        "selection": selection,
        "carried": selection.query(),
        "as_markdown": selection.query(*compared),
        "as_html": selection.query(*compared, ("format", "html")),
    }


def _section(route: str) -> Section:
    return next(each for each in [*SECTIONS, RUNS, GALLERY] if each.route == route)


def _is_refresh(request: SignedInRequest) -> bool:
    return bool(request.htmx) and not request.htmx.history_restore_request


@requires(Need.RESULTS)
@require_safe
@with_charts
def figures(request: SignedInRequest, study: Study, route: str) -> HttpResponse:
    return section_page(request, study, route, _section(route).content, grouped=True)


@requires(Need.RESULTS)
@require_safe
@with_charts
def failures(request: SignedInRequest, study: Study) -> HttpResponse:
    content, early = failures_section.content, failures_section.before_grading
    return section_page(request, study, "failures", content, grouped=True, before_grading=early)


@requires(Need.RESULTS)
@require_safe
def methods(request: SignedInRequest, study: Study) -> HttpResponse:
    content = _section("methods").content
    return section_page(request, study, "methods", content, template="reports/methods.html")


@requires(Need.RESULTS)
@require_safe
def runs(request: SignedInRequest, study: Study) -> HttpResponse:
    with_files = request.standing.allows(Need.CONFIGURATION)
    content = runs_section.content_for(request.GET, with_files=with_files)
    return section_page(request, study, RUNS.route, content, template="reports/runs.html")


@requires(Need.RESULTS)
@require_safe
def file(request: SignedInRequest, study: Study) -> HttpResponse:
    try:
        selection = Selection.from_query(request.GET)
        return attachment(request, selection.report(study), selection, f"{study.slug}-report")
    except BadInput as error:
        return refusal(request, study, "report", error)


def attachment(
    request: SignedInRequest,
    report: Report,
    selection: Selection,
    name: str,
    sections: Chapters | None = None,
) -> HttpResponse:
    """The whole report or these sections, as Markdown unless the address asks for HTML."""
    if request.GET.get("format") == "html":
        text, kind, suffix = as_html(report, selection, sections), "html", "html"
    else:
        text, kind, suffix = as_markdown(report, selection, sections), "markdown", "md"
    headers = {"Content-Disposition": content_disposition_header(True, f"{name}.{suffix}")}
    return HttpResponse(text, content_type=f"text/{kind}; charset=utf-8", headers=headers)
