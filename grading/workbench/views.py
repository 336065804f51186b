"""The grader's pages. All that they show comes through `grading.blinding`."""

import secrets

from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.template.loader import get_template
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from grading.access.inert import inert_file
from grading.access.permissions import Need, SignedInRequest, requires
from grading.blinding.documents import Documentation
from grading.blinding.gradings import FRAME_ALLOW, FRAME_SANDBOX, OwnGrading, Refused
from grading.blinding.queue import NeedsWarning, Queue
from grading.workbench.parts import Parts, findings_part

TEMPLATES = "workbench state stage criterion composers corrections keys findings"


@requires(Need.SIGN_IN)
@require_GET
def my_gradings(request: SignedInRequest, slug: str) -> HttpResponse:
    queue = Queue(request.user, slug)
    if not request.htmx:
        queue.prepare_next(can_wait=False)
        for name in TEMPLATES.split():  # Compiled now, so that a first grader need not wait.
            get_template(f"workbench/{name}.html")
    context = {
        "standing": queue.standing,
        "queue": queue.summary(),
        "page": queue.page(request.GET.get("page")),
    }
    return render(request, "workbench/queue.html" + ("#queue" if request.htmx else ""), context)


@requires(Need.SIGN_IN)
@require_POST
def grade_next(request: SignedInRequest, slug: str) -> HttpResponse:
    queue = Queue(request.user, slug)
    if code := queue.debrief_code():
        return redirect("debrief", code)
    try:
        code = queue.next_code(
            passing=request.POST.get("passing", ""),
            accepts_seal="seal" in request.POST,
            key=request.POST.get("once", ""),
        )
    except NeedsWarning:
        return render(request, "workbench/seal_warning.html", {"standing": queue.standing})
    return redirect("workbench", code) if code else redirect("my-gradings", slug)


@requires(Need.SIGN_IN)
@require_http_methods(["GET", "POST"])
def debrief(request: SignedInRequest, code: str) -> HttpResponse:
    own, refusal = OwnGrading(request.user, code), ""
    if request.method == "POST":
        try:
            own.finish_debrief(request.POST.get("guess"))
        except Refused as error:
            refusal = str(error)
        else:
            return redirect("grade-next", own.standing.slug, preserve_request=True)
    if not own.is_submitted:
        return redirect("workbench", code)
    context = {"standing": own.standing, "debrief": own.debrief(), "refusal": refusal}
    return render(request, "workbench/debrief.html", context, status=422 if refusal else 200)


@requires(Need.SIGN_IN)
@require_GET
def workbench(request: SignedInRequest, code: str) -> HttpResponse:
    own = OwnGrading(request.user, code)
    own.start_launches()
    grading = own.show()
    if not grading.preview:
        Queue(request.user, own.standing.slug).prepare_next()
    context = {
        "standing": own.standing,
        "grading": grading,
        "parts": Parts(grading, own.standing, own.launches()),
        "probe": findings_part(found) if (found := own.findings()) else None,
        "claim_key": secrets.token_hex(8),
        "frame_sandbox": FRAME_SANDBOX,
        "frame_allow": FRAME_ALLOW,
    }
    return render(request, "workbench/workbench.html", context)


@requires(Need.SIGN_IN)
@require_GET
def state(request: SignedInRequest, code: str) -> HttpResponse:
    return render_state(request, OwnGrading(request.user, code))


def render_state(
    request: SignedInRequest,
    own: OwnGrading,
    *,
    refusal: str = "",
    status: int = 200,
    same_launches: bool = False,
) -> HttpResponse:
    """The parts of the workbench that differ from those that the page says it shows."""
    shown = request.headers.get("Shown-Parts", "").split()
    launches = None if same_launches and shown else own.launches()
    context = {"parts": Parts(own.show(), own.standing, launches, shown), "refusal": refusal}
    return render(request, "workbench/state.html", context, status=status)


@requires(Need.SIGN_IN)
@require_GET
def findings(request: SignedInRequest, code: str) -> HttpResponse:
    """Apart from the state, so that no mark waits for them or their masking."""
    found = OwnGrading(request.user, code).findings()
    part = findings_part(found) if found else None
    if not part or part.digest == request.headers.get("Shown-Parts"):
        return HttpResponse(status=204)
    return render(request, "workbench/findings.html#whole", {"probe": part})


@requires(Need.SIGN_IN)
@require_GET
def finding_file(request: SignedInRequest, code: str, finding_file: str) -> HttpResponse:
    return inert_file(*OwnGrading(request.user, code).finding_file(finding_file), "finding")


@requires(Need.SIGN_IN)
@require_GET
def documentation(request: SignedInRequest, code: str) -> HttpResponse:
    return render_documentation(request, OwnGrading(request.user, code).documentation())


def render_documentation(request: SignedInRequest, found: Documentation | None) -> HttpResponse:
    if found is None:
        raise Http404
    number = request.GET.get("document", "")
    context = {
        "contents": found.contents(),
        "document": found.read(int(number) if number.isdecimal() and len(number) < 9 else 0),
    }
    return render(request, "workbench/documentation.html", context)


@requires(Need.SIGN_IN)
@require_GET
def screenshot(request: SignedInRequest, code: str, number: int) -> HttpResponse:
    image, content_type = OwnGrading(request.user, code).screenshot(number)
    return HttpResponse(image, content_type=content_type)
