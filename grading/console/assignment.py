"""How runs are shared out among graders, and a lead's look through a grader's eyes."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from benchmark.inputs import BadInput
from benchmark.studies.actions import has_corrections
from benchmark.studies.models import Study
from grading.access.edit_form import EditForm
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.scoring.assignment import calibration
from grading.scoring.assignment.availability import deliveries
from grading.scoring.models import Calibration, Grading, Repeat
from grading.studies import actions


class AssignmentForm(EditForm):
    graders_per_run = forms.IntegerField(
        min_value=1,
        max_value=20,
        help_text="Each starts from the artifact as delivered, and sees nothing of the others.",
    )
    double_percent = forms.IntegerField(
        label="Share of runs graded twice, in percent",
        min_value=0,
        max_value=100,
        help_text="With one grader per run, these get a second. They are drawn from the study's "
        "seed, evenly over configurations. A new batch leaves the earlier ones' draw as it is.",
    )
    second_graders_correct = forms.BooleanField(
        label="Second graders send corrections too",
        required=False,
        help_text="If not, they judge the first delivery only, which is quicker and costs nothing.",
    )
    claim_hours = forms.IntegerField(
        label="Hours until an idle claim lapses",
        min_value=1,
        max_value=10_000,
        help_text="Even then it goes back to the pool only if another grader has nothing else.",
    )
    guess_factor_id = forms.TypedChoiceField(
        label="After each submission, ask for a guess of",
        coerce=int,
        empty_value=None,
        required=False,
        help_text="The report then says how well blinding held. Graders see this factor's levels.",
    )
    show_agent_reply = forms.BooleanField(
        label="Show graders the agent's last reply",
        required=False,
        help_text="Names are masked, but its style may still give the agent away.",
    )
    records_evidence = forms.BooleanField(
        label="Record evidence for each mark",
        required=False,
        help_text="The grader's steps in the app, its errors and downloads, and a picture at each "
        "mark. Passwords are left out, and graders are told. Turning it off deletes nothing.",
    )

    def __init__(self, data: Any, study: Study) -> None:
        super().__init__(data, initial={name: getattr(study, name) for name in self.base_fields})
        guess: Any = self.fields["guess_factor_id"]
        guess.choices = [("", "Nothing"), *study.factors.values_list("pk", "name")]
        if not has_corrections(study.tasks.all()):
            del self.fields["second_graders_correct"], self.fields["show_agent_reply"]


class RepeatForm(forms.Form):
    percent = forms.IntegerField(
        label="Share of each grader's gradings, in percent", min_value=1, max_value=100, initial=20
    )
    days = forms.IntegerField(
        label="Days to wait first",
        min_value=0,
        max_value=365,
        initial=7,
        help_text="Long enough to forget. A lead who grades stays sealed until they are done.",
    )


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
        if count := calibration.draw_repeats(study, actor=request.user, **repeats.cleaned_data):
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
        calibration.calibrate_with(known, request.user)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("run", study.slug, run_id)
    messages.success(request, "Every grader now gets this run first. It is out of the results.")
    return redirect("assignment", study.slug)


@requires(Need.CONFIGURATION)
@require_POST
def stop_calibrating(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    calibration.stop_calibrating(get_object_or_404(study.runs, pk=run_id), request.user)
    return redirect("assignment", study.slug)


@requires(Need.CONFIGURATION)
@require_POST
def preview(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    delivered = get_object_or_404(deliveries(), run__study=study, run=run_id)
    return redirect("workbench", calibration.preview(delivered, request.user).code)
