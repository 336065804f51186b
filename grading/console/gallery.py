"""Looking at the apps: their pictures, the gallery, and two of them live, side by side."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_safe

from benchmark.artifacts import absent, blobs
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes.models import CONTENT_TYPE, FILES, Picture
from benchmark.sandbox.actions import launches_of
from benchmark.sandbox.models import UNDER_WAY
from benchmark.sandbox.queries import holdup
from benchmark.studies.models import Study
from grading.access.inert import inert_file
from grading.access.permissions import Need, SignedInRequest, requires
from grading.preview.panes import FRAME_ALLOW, FRAME_SANDBOX, pane_path
from grading.reports import views as reports
from grading.reports.controls import filters_of, groupings_of
from grading.reports.options import Selection
from grading.studies.gallery import Gallery
from grading.studies.launches import launch_side_by_side, owner_key_of

NOT_TWO = "Choose two runs that have an artifact, to open them side by side."


# Not for exporters: a page can show an app's source and secrets, which they may not read.
@requires(Need.CONFIGURATION)
@require_safe
def picture(request: SignedInRequest, study: Study, picture_id: int, size: str) -> HttpResponse:
    found = get_object_or_404(Picture, revision__run__study=study, pk=picture_id)
    if size not in FILES or not getattr(found, size):
        raise Http404
    return inert_file(blobs.read(getattr(found, size)), CONTENT_TYPE, size)


@requires(Need.CONFIGURATION)
@require_safe
def gallery(request: SignedInRequest, study: Study) -> HttpResponse:
    try:
        selection = Selection.from_query(request.GET)
        report = selection.report(study)
    except BadInput as error:
        return reports.refusal(request, study, "gallery", error)
    context = reports.frame_of(request, study, "gallery", selection) | filters_of(report, selection)
    shown = Gallery(report, selection, request.GET.get("page"))
    context |= {
        "report": report,
        "groupings": groupings_of(report),
        "scope": selection.caption(report),
        "gallery": shown,
        "page": shown.page,
        "phone": request.GET.get("width") == "phone",
    }
    return render(request, "console/gallery.html", context)


@requires(Need.CONFIGURATION)
@require_http_methods(["GET", "HEAD", "POST"])
def side_by_side(request: SignedInRequest, study: Study) -> HttpResponse:
    """A POST starts the two apps, and a GET shows them."""
    revisions = _delivered(study, request.POST if request.method == "POST" else request.GET)
    if len(revisions) != 2:
        messages.error(request, NOT_TWO)
        return redirect("gallery", study.slug)
    if request.method == "POST":
        launch_side_by_side(revisions, request.user)
        return redirect(f"{request.path}?run={revisions[0].run_id}&run={revisions[1].run_id}")
    sides = [_side(request, revision) for revision in revisions]
    context = {"sides": sides, "sandbox": FRAME_SANDBOX, "allow": FRAME_ALLOW}
    for side in sides:
        if request.headers.get("HX-Target") == f"side-{side['run'].pk}":
            if request.GET.get("shown") == side["state"]:  # A new frame would reload the app.
                return HttpResponse(status=204)
            return render(request, "console/side_by_side.html#side", context | {"side": side})
    return render(request, "console/side_by_side.html", context)


def _delivered(study: Study, query: QueryDict) -> list[Revision]:
    ids = [int(text) for text in query.getlist("run")[:3] if text.isdecimal() and len(text) < 10]
    found = Revision.objects.filter(run__study=study, run__in=ids, number=0).select_related("run")
    return sorted(found.exclude(artifact=absent.DIGEST), key=lambda each: ids.index(each.run_id))


def _side(request: SignedInRequest, revision: Revision) -> dict[str, Any]:
    own = launches_of(owner_key_of(request.user)).filter(revision=revision)
    launch = own.order_by("used_at").last()
    levels = revision.run.levels.order_by("factor").values_list("level__name", flat=True)
    side = {"run": revision.run, "revision": revision, "levels": list(levels), "state": "none"}
    if launch is None:
        return side
    stuck = holdup(launch)
    state = launch.key, launch.status, launch.starts, bool(launch.addresses), bool(stuck)
    return side | {
        "launch": launch,
        "is_under_way": launch.status in UNDER_WAY,
        "diagnosis": launch.diagnosis or stuck,
        "pane": pane_path(launch.key, 1) if launch.addresses else "",
        "state": "-".join(map(str, state)),
    }
