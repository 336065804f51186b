"""The list of studies, and a study's creation, rubric and settings."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.http import content_disposition_header
from django.utils.text import capfirst, slugify
from django.views.decorators.http import require_safe

from benchmark.artifacts.locations import MOST_PROSE
from benchmark.inputs import BadInput
from benchmark.studies import rubric as rubrics
from benchmark.studies.actions import has_corrections
from benchmark.studies.models import Route, Study
from grading.access.edit_form import EditForm
from grading.access.permissions import Need, SignedInRequest, may_create_studies, requires
from grading.access.views import shows_a_form
from grading.accounts.models import Role
from grading.console import rubric_page
from grading.exchange.rubrics import rubric_from_file, rubric_of, to_toml
from grading.reports.data.selection import match
from grading.studies import actions, summaries
from grading.studies.actions import may_be_automatic
from grading.studies.checklist import checklist_of, finish

OWN, MANY = "own", "import"
NAME_HINT = "Graders see the name, so keep models, agents and other levels out of it."


class RubricForm(forms.Form):
    """Its cleaned `rubric` is a Rubric, unless one is yet to be written."""

    source = forms.ChoiceField(label="Rubric", widget=forms.RadioSelect)
    file = forms.FileField(
        label="Rubric file",
        required=False,
        help_text="TOML, JSON or a table. A download of any rubric shows the form.",
    )

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        names = rubrics.built_in_names()
        choices = [(name, f"Built in: {rubrics.built_in(name).title}") for name in names]
        source: Any = self.fields["source"]
        source.choices, source.initial = [*choices, ("file", "From a file")], names[0]

    def clean(self) -> None:
        source, file = self.cleaned_data.get("source"), self.cleaned_data.get("file")
        # A chosen file wins: without scripts, nothing moves the radio button to it.
        if file and file.size > MOST_PROSE:
            self.add_error(
                "file",
                f"{file.name} is over {MOST_PROSE >> 20} MiB, which is too large for a rubric.",
            )
        elif file:
            try:
                self.cleaned_data["rubric"] = rubric_from_file(file.read(), file.name)
            except BadInput as error:
                self.add_error("file", forms.ValidationError(error.problems))
        elif source == "file" and "file" not in self.errors:
            self.add_error("file", "Choose a file, or a built-in rubric.")
        elif source and source not in ("file", OWN, MANY):
            self.cleaned_data["rubric"] = rubrics.built_in(source)


class NewStudyForm(RubricForm):
    name = forms.CharField(
        max_length=200, help_text=NAME_HINT, widget=forms.TextInput({"autofocus": True})
    )
    slug = forms.SlugField(
        max_length=60,
        required=False,
        help_text="A short name for addresses and commands, made from the name if left blank. "
        "Graders see it too, and it cannot change.",
    )
    field_order = ["name", "slug"]

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        source: Any = self.fields["source"]
        source.choices = [*source.choices, (OWN, "Write my own, on the next page")]
        source.choices = [*source.choices, (MANY, "Many tasks from a file, on the Import page")]

    def clean_slug(self) -> str:
        proposed = slugify(self.cleaned_data.get("name", ""))[:60].strip("-")
        slug: str = self.cleaned_data["slug"] or proposed
        if not slug and "name" in self.cleaned_data:
            raise forms.ValidationError("Give a slug: letters a to z, digits and hyphens.")
        return slug


class SettingsForm(EditForm):
    name = forms.CharField(max_length=200, help_text=NAME_HINT)
    description = forms.CharField(
        required=False,
        max_length=10_000,
        widget=forms.Textarea({"rows": 3}),
        help_text="Only leads and exporters see this.",
    )
    measure = forms.ChoiceField(
        label="Main measure",
        required=False,
        help_text="Reports and comparisons open with it. Choose it before you read the results.",
    )
    route = forms.ChoiceField(label="Correction route", widget=forms.RadioSelect)
    outbound_network = forms.BooleanField(
        label="Let running apps reach the network",
        required=False,
        help_text="Artifacts are untrusted code: allow it only if the task needs it. "
        "It applies to new launches, not to builds.",
    )

    def __init__(self, data: Any, study: Study, *, sealed: bool) -> None:
        super().__init__(data, initial={name: getattr(study, name) for name in self.base_fields})
        # A script that sends no measure leaves it as it is.
        if sealed or (data and "measure" not in data):
            del self.fields["measure"]
        else:
            self._offer_measures(study)
        if has_corrections(study.tasks.all()):
            self._offer_routes(study)
        else:
            del self.fields["route"]

    def _offer_measures(self, study: Study) -> None:
        titles = actions.measure_choices(study)
        self.initial["measure"] = chosen = match(study.measure, titles) or study.measure
        if chosen not in ("", *titles):
            titles[chosen] = f"{chosen} (no run has it yet)"
        measure: Any = self.fields["measure"]
        measure.choices = [(name, capfirst(title)) for name, title in titles.items()]

    def _offer_routes(self, study: Study) -> None:
        route: Any = self.fields["route"]
        choices = [(Route.RECORDED, "Recorded: the grader writes down what was sent elsewhere")]
        choices.append((Route.RELAY, "Relay: a lead takes it to the agent, and uploads the result"))
        if study.route == Route.AUTOMATIC or may_be_automatic(study):
            choices.append((Route.AUTOMATIC, "Automatic: First Try sends it to the run's agent"))
        else:
            route.help_text = (
                "Automatic is offered once every run with an artifact has an agent that can be "
                "resumed. Say which under Corrections."
            )
        route.choices = choices


@requires(Need.SIGN_IN)
@require_safe
def home(request: SignedInRequest) -> HttpResponse:
    person = request.user
    context = {"cards": summaries.cards_of(person), "may_create": may_create_studies(person)}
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
            for_tasks = "import" if data["source"] == MANY else "new-task"
            return redirect("study" if "rubric" in data else for_tasks, study.slug)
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
            return redirect(rubric_page.address_of(study, task))
    context = {"form": form, "checklist": checklist_of(study, request.standing)}
    context |= rubric_page.contents(study, request.GET)
    return render(request, "console/rubric.html", context)


@requires(Need.MANAGE)
@require_safe
def download_rubric(request: SignedInRequest, study: Study, key: str) -> HttpResponse:
    task = get_object_or_404(study.tasks, key=key)
    return _rubric_download(rubric_of(task, with_probe=request.standing.allows(Need.CONFIGURATION)))


@requires(Need.SIGN_IN)
@require_safe
def download_built_in_rubric(request: SignedInRequest, name: str) -> HttpResponse:
    if name not in rubrics.built_in_names():
        raise Http404
    return _rubric_download(rubrics.built_in(name))


@requires(Need.MANAGE)
@shows_a_form
def study_settings(request: SignedInRequest, study: Study) -> HttpResponse:
    form = SettingsForm(request.POST or None, study, sealed=request.standing.sealed)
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
        to_toml(rubric),
        content_type="application/toml; charset=utf-8",
        headers={"Content-Disposition": disposition},
    )


@requires(Need.MANAGE)
@shows_a_form
def checklist(request: SignedInRequest, study: Study) -> HttpResponse:
    """The fragment. A POST, from its own button or from the first report, puts it away."""
    if request.method == "POST":
        finish(study)
        return HttpResponse()
    return render(
        request, "console/checklist.html", {"checklist": checklist_of(study, request.standing)}
    )
