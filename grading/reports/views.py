from collections.abc import Callable
from typing import Any

from csp.constants import SELF, UNSAFE_INLINE
from csp.decorators import csp_update
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, View, requires
from grading.reports.controls import controls_of
from grading.reports.links import Links
from grading.reports.page import page_context
from grading.reports.report import build_report
from grading.reports.selection import where_from_query

# Plotly writes style elements and attributes. Scripts stay as strict as on every other page.
with_charts: Callable[[Any], View] = csp_update({"style-src": [SELF, UNSAFE_INLINE]})


@requires(Need.RESULTS)
@require_safe
@with_charts
def report(request: SignedInRequest, study: Study) -> HttpResponse:
    partial = request.htmx and not request.htmx.history_restore_request
    template = "reports/report.html#report" if partial else "reports/report.html"
    # No `by` asks for the default grouping, and a blank one for none.
    by = list(filter(None, request.GET.getlist("by"))) if "by" in request.GET else None
    without = list(filter(None, request.GET.getlist("without")))
    try:
        built = build_report(study, by=by, where=where_from_query(request.GET), without=without)
    except BadInput as error:
        # htmx would show a 400 as a bare number, and not the cure.
        status = 200 if partial else 400
        return render(request, template, {"problems": error.problems}, status=status)
    links = Links(built, enabled=request.standing.allows(Need.CONFIGURATION))
    return render(request, template, page_context(built, links) | controls_of(built, without))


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
    partial = request.htmx and not request.htmx.history_restore_request
    return render(request, "reports/agreement.html" + ("#agreement" if partial else ""), context)
