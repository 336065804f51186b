"""How runs are shared out among graders, and a lead's look through a grader's eyes."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.accounts.views import shows_a_form
from grading.console import actions
from grading.console.assignment_forms import AssignmentForm, RepeatForm
from grading.scoring import assignment
from grading.scoring.models import Calibration, Grading, Repeat


@requires(Need.MANAGE)
@shows_a_form
def settings(request: SignedInRequest, study: Study) -> HttpResponse:
    drawing = "draw" in request.POST
    form = AssignmentForm(None if drawing else request.POST or None, study)
    repeats = RepeatForm(request.POST if drawing else None)
    if form.is_valid():
        actions.change_settings(study, actor=request.user, **form.cleaned_data)
        messages.success(request, "The settings are saved.")
        return redirect("assignment", study.slug)
    if repeats.is_valid():
        if count := assignment.draw_repeats(study, actor=request.user, **repeats.cleaned_data):
            messages.success(request, f"Drew {count} grading{pluralize(count)} to repeat.")
        else:
            messages.warning(request, "That share of the submitted gradings comes to none.")
        return redirect("assignment", study.slug)
    calibrations = Calibration.objects.filter(run__study=study).select_related("run", "known")
    done = study.gradings.filter(kind=Grading.Kind.REPEAT, state=Grading.State.SUBMITTED)
    context = {
        "form": form,
        "repeats": repeats,
        "drawn": Repeat.objects.filter(of__study=study).count(),
        "repeated": done.count(),
        "calibrations": calibrations if request.standing.allows(Need.CONFIGURATION) else None,
    }
    return render(request, "console/assignment.html", context)


@requires(Need.CONFIGURATION)
@require_POST
def calibrate(request: SignedInRequest, study: Study, run_id: int, grading_id: int) -> HttpResponse:
    known = get_object_or_404(study.gradings, run=run_id, pk=grading_id)
    try:
        assignment.calibrate_with(known, request.user)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("run", study.slug, run_id)
    messages.success(request, "Every grader now gets this run first. It is out of the results.")
    return redirect("assignment", study.slug)


@requires(Need.CONFIGURATION)
@require_POST
def stop_calibrating(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    assignment.stop_calibrating(get_object_or_404(study.runs, pk=run_id), request.user)
    return redirect("assignment", study.slug)


@requires(Need.CONFIGURATION)
@require_POST
def preview(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    delivered = get_object_or_404(Revision, run__study=study, run=run_id, owner="")
    return redirect("workbench", assignment.preview(delivered, request.user).code)
