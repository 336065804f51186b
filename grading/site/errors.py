import sys

from csp.constants import SELF
from csp.decorators import csp_replace
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.clickjacking import xframe_options_sameorigin

from benchmark.jobs.outages import outage_in


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render(request, "403.html", {"stale_form": True}, status=403)


@xframe_options_sameorigin  # It may stand in for a pane.
@csp_replace({"frame-ancestors": [SELF]})
def server_error(request: HttpRequest) -> HttpResponse:
    """Renders without the request, since who made it may be in a database that is away."""
    outage = outage_in(sys.exception())
    if not outage:
        return HttpResponse(render_to_string("500.html"), status=500)
    later = {"Retry-After": "5"}
    if request.headers.get("HX-Request") or "text/html" not in request.headers.get("Accept", ""):
        return HttpResponse(outage, "text/plain; charset=utf-8", status=503, headers=later)
    return HttpResponse(render_to_string("503.html", {"outage": outage}), status=503, headers=later)
