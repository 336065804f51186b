from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, View, requires
from grading.reports import wording
from grading.reports.controls import controls_of
from grading.reports.links import Links
from grading.reports.page import SECTIONS, Builder, Section
from grading.reports.report import build_report
from grading.reports.selection import where_from_query

CARRIED = ("by", "where", "without")  # From one section to the next.

# Plotly writes style elements and attributes. Scripts stay as strict as on every other page.
with_charts: Callable[[Any], View] = csp_update({"style-src": [SELF, UNSAFE_INLINE]})


def section_page(
    request: SignedInRequest,
    study: Study,
    route: str,
    content_of: Builder,
    *,
    template: str = "reports/section.html",
    grouped: bool = False,
) -> HttpResponse:
    """`route` names its entry in `SECTIONS`. Only a `grouped` page offers and uses `by`."""
    context = _frame(request, route)
    asked_by = request.GET.getlist("by")
    # No `by` asks for the default grouping, and a blank one for none.
    by = list(filter(None, asked_by)) if asked_by else None
    without = list(filter(None, request.GET.getlist("without")))
    try:
        where = where_from_query(request.GET)
        built = build_report(study, by=by if grouped else (), where=where, without=without)
        links = Links(built, enabled=request.standing.allows(Need.CONFIGURATION))
        content = content_of(built, links) if built.whole.marked else None
    except BadInput as error:
        # htmx would show a 400 as a bare number, and not the cure.
        status = 200 if _is_refresh(request) else 400
        return render(request, template, context | {"problems": error.problems}, status=status)
    context |= controls_of(built, without) | {
        "report": built,
        "content": content,
        "grouped": grouped,
        "asked_by": asked_by,
        "scope": list(wording.scope(built)),
        "notes": [*wording.caveats(built.whole), *(content.notes if content else ())],
        **(content.extra if content else {}),
    }
    return render(request, template, context)


def _frame(request: SignedInRequest, route: str) -> dict[str, Any]:
    carried = [(name, value) for name in CARRIED for value in request.GET.getlist(name)]
    return {
        "shell": "reports/refresh.html" if _is_refresh(request) else "reports/shell.html",
        "sections": SECTIONS,
        "section": _section(route),
        "carried": f"?{urlencode(carried)}" if carried else "",
    }


def _section(route: str) -> Section:
    return next(each for each in SECTIONS if each.route == route)


def _is_refresh(request: SignedInRequest) -> bool:
    return bool(request.htmx) and not request.htmx.history_restore_request


@requires(Need.RESULTS)
@require_safe
@with_charts
def figures(request: SignedInRequest, study: Study, route: str) -> HttpResponse:
    return section_page(request, study, route, _section(route).content, grouped=True)


@requires(Need.RESULTS)
@require_safe
def agreement(request: SignedInRequest, study: Study) -> HttpResponse:
    # Late: only this page pays for importing NumPy.
    from grading.reports import agreement_formats as formats
    from grading.reports.agreement import study_agreement

    found = study_agreement(study)
    context = {
        "headline": formats.headline(found),
        "tiles": formats.tiles(found.overall),
        "notes": list(formats.notes(found)),
        "open_disputes": found.open_disputes,
        "tables": [(table, formats.HINTS[table.key]) for table in formats.tables(found)],
    }
    return render(request, "reports/agreement.html", _frame(request, "agreement") | context)
