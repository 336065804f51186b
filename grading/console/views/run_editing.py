"""Changing one run: its levels, what counts of it, and whether it counts at all."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.accounts.views import shows_a_form
from grading.console import run_actions
from grading.console.run_forms import RunForm


@requires(Need.CONFIGURATION)
@shows_a_form
def edit(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs, pk=run_id)
    form = RunForm(request.POST or None, run)
    if form.is_valid():
        try:
            run_actions.change(run, form.levels(), actor=request.user, **form.flags())
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The run is saved.")
            return redirect("run", study.slug, run_id)
    return render(request, "console/edit_run.html", {"run": run, "form": form})


@requires(Need.CONFIGURATION)
@require_POST
def exclusion(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs, pk=run_id)
    try:
        if "include" in request.POST:
            run_actions.include(run, actor=request.user)
            messages.success(request, "The run is included again.")
        else:
            run_actions.exclude(run, request.POST.get("reason", ""), actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("run", study.slug, run_id)
