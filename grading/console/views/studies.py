"""The list of studies, and a study's creation, rubric and settings."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from benchmark.inputs import BadInput
from benchmark.studies import rubric as rubrics
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, may_create_studies, requires
from grading.accounts.models import Role
from grading.accounts.views import shows_a_form
from grading.console import actions, progress, rubric_file
from grading.console.checklist import checklist_of
from grading.console.forms import NewStudyForm, RubricForm, SettingsForm


@requires(Need.SIGN_IN)
@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    person = request.user
    context = {"cards": progress.cards_of(person), "may_create": may_create_studies(person)}
    return render(request, "console/home.html", context)


@requires(Need.MEMBER)
@require_safe
def study_start(request: SignedInRequest, study: Study) -> HttpResponse:
    if request.standing.allows(Need.CONFIGURATION):
        return redirect("runs", study.slug)
    if Role.ADJUDICATOR in request.standing.roles and not request.standing.allows(Need.GRADE):
        return redirect("disputes", study.slug)
    if request.standing.sealed and not request.standing.allows(Need.GRADE):
        return redirect("seal", study.slug)
    return redirect("my-gradings" if request.standing.allows(Need.GRADE) else "export", study.slug)


@requires(Need.SIGN_IN)
@shows_a_form
def new_study(request: SignedInRequest) -> HttpResponse:
    if not may_create_studies(request.user):
        raise Http404
    form = NewStudyForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        data = form.cleaned_data
        try:
            study = actions.create_study(
                data["slug"], data["name"], actor=request.user, rubric=data.get("rubric")
            )
        except BadInput as error:
            form.add_error("slug", str(error))
        else:
            return redirect("study" if "rubric" in data else "new-task", study.slug)
    context = {"form": form, "example": rubrics.built_in_names()[0]}
    return render(request, "console/new_study.html", context)


@requires(Need.MANAGE)
@shows_a_form
def rubric(request: SignedInRequest, study: Study) -> HttpResponse:
    form = RubricForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        try:
            task = actions.add_task(study, form.cleaned_data["rubric"], actor=request.user)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"Added the task “{task.title}”.")
            return redirect("rubric", study.slug)
    tasks = study.tasks.prefetch_related("criteria", "rating_scales")
    context = {"tasks": tasks, "form": form, "checklist": checklist_of(study, request.standing)}
    return render(request, "console/rubric.html", context)


@requires(Need.MANAGE)
@require_safe
def download_rubric(request: SignedInRequest, study: Study, key: str) -> HttpResponse:
    return _rubric_download(rubric_file.rubric_of(get_object_or_404(study.tasks, key=key)))


@requires(Need.SIGN_IN)
@require_safe
def download_built_in_rubric(request: SignedInRequest, name: str) -> HttpResponse:
    if name not in rubrics.built_in_names():
        raise Http404
    return _rubric_download(rubrics.built_in(name))


@requires(Need.MANAGE)
@shows_a_form
def study_settings(request: SignedInRequest, study: Study) -> HttpResponse:
    form = SettingsForm(request.POST or None, study)
    if form.is_valid():
        try:
            actions.change_settings(study, actor=request.user, **form.cleaned_data)
        except BadInput as error:
            form.add_error("route", str(error))
        else:
            messages.success(request, "The settings are saved.")
            return redirect("study-settings", study.slug)
    return render(request, "console/settings.html", {"form": form})


def _rubric_download(rubric: rubrics.Rubric) -> HttpResponse:
    disposition = str(content_disposition_header(True, f"{rubric.key}.toml"))
    return HttpResponse(
        rubric_file.to_toml(rubric),
        content_type="application/toml; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )
