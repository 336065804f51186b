"""How the grading is going, and what has happened."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.scoring import gradings
from grading.scoring.history import NOBODY, choices_of, entries_of
from grading.scoring.models import Grading
from grading.studies.checklist import checklist_of
from grading.studies.probe_board import attention_for
from grading.studies.progress import MOST_LISTED, board_of
from grading.studies.run_story import change_of

PAGE_SIZE = 50


@requires(Need.MANAGE)
@require_safe
def progress(request: SignedInRequest, study: Study) -> HttpResponse:
    unsealed = request.standing.allows(Need.CONFIGURATION)
    board = board_of(study, configurations=unsealed)
    context = {
        "board": board,
        "page": Paginator(board.configurations, PAGE_SIZE).get_page(request.GET.get("page")),
        "attention": attention_for(study) if unsealed else None,
        "most": MOST_LISTED,
        "checklist": None if request.htmx else checklist_of(study, request.standing),
    }
    return render(request, "console/progress.html" + "#board" * bool(request.htmx), context)


@requires(Need.MANAGE)
@require_POST
def return_claim(request: SignedInRequest, study: Study, grading_id: int) -> HttpResponse:
    grading = get_object_or_404(study.gradings, pk=grading_id)
    try:
        if grading.state != Grading.State.OPEN:
            raise BadInput("That claim is no longer open, so nothing was changed.")
        gradings.abandon(grading, request.user, request.POST.get("reason", ""))
    except BadInput as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"The claim of {grading.grader_name} is back in the pool.")
    return redirect("progress", study.slug)


@requires(Need.CONFIGURATION)
@require_safe
def history(request: SignedInRequest, study: Study) -> HttpResponse:
    search, actor, action = (
        request.GET.get(name, "").replace("\0", "")[:500] for name in ("q", "actor", "action")
    )
    entries = entries_of(study, search=search, actor=actor, action=action)
    page = Paginator(entries, PAGE_SIZE).get_page(request.GET.get("page"))
    changes = [change_of(e, e.grading.run.task.scale if e.grading else None) for e in page]
    context = {"page": page, "changes": changes}
    if request.htmx and not request.htmx.history_restore_request:
        return render(request, "console/history.html#entries", context)
    actors, actions = choices_of(study)
    choices = {"actors": actors, "actions": actions, "nobody": NOBODY}
    return render(request, "console/history.html", context | choices)
