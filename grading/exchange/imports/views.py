import shlex
from typing import IO, Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect, HttpResponseClientRefresh

from benchmark.artifacts.limits import ARTIFACT_LIMITS, IMPORT_LIMITS
from benchmark.inputs import BadInput
from benchmark.studies import scales
from benchmark.studies.labels import checked_batch
from benchmark.studies.models import Study
from benchmark.studies.rubric import built_in_names
from grading.access.permissions import Need, SignedInRequest, requires
from grading.exchange.imports import findings, grader_names, layout, mapping, uploads
from grading.exchange.imports.models import Upload
from grading.exchange.outside import USUAL_NAME

FILES = ("path", "tasks", "rubric", "factors", "grades", "ratings", "findings")


def _file(label: str, help_text: str = "") -> forms.FileField:
    return forms.FileField(label=label, help_text=help_text, required=False, allow_empty_file=True)


class ImportForm(forms.Form):
    path = _file("Choose a file")
    task = forms.ChoiceField(required=False, help_text="For runs whose files name no task.")
    rubric = _file("Rubric", "TOML, JSON or a table. It adds a task for these runs.")
    tasks = _file("Tasks", "Many tasks with their criteria: JSON Lines, JSON or a table.")
    batch = forms.CharField(
        required=False,
        help_text="A label for the new runs, such as a month. With one, another study's "
        "bundle joins this study.",
    )
    factors = _file("Factors", "A run column, and a column for each factor.")
    grades = _file("Grades", "Marks that were made elsewhere.")
    ratings = _file("Ratings", "A run column, and a column for each rating.")
    findings = _file("Findings", "What a harness of your own saw of each criterion.")
    probe = forms.CharField(
        label="Probe’s name",  # noqa: RUF001
        required=False,
        max_length=60,
        widget=forms.TextInput({"placeholder": USUAL_NAME}),
        help_text="For rows that name no probe. A new name adds a probe to the task.",
    )
    no_sheet_marks = forms.BooleanField(
        label="Leave out the score sheets’ marks",  # noqa: RUF001
        help_text="Otherwise they are kept as an earlier grading, which graders never see.",
        required=False,
    )

    def __init__(self, study: Study, *arguments: Any) -> None:
        super().__init__(*arguments)
        tasks = dict(study.tasks.values_list("key", "title"))
        built_in = [(name, f"{name} (built in)") for name in built_in_names() if name not in tasks]
        only = next(iter(tasks.values())) if len(tasks) == 1 else "As the files say"
        choices = [("", only), *(tasks.items() if len(tasks) > 1 else ()), *built_in]
        self.fields["task"].choices = choices  # type: ignore[attr-defined]

    def clean_batch(self) -> str:
        try:
            return checked_batch(self.cleaned_data["batch"])
        except BadInput as error:
            raise forms.ValidationError(str(error)) from error

    def clean(self) -> None:
        if not self.given_files():
            what = "a table" if "probe" in self.data else "an archive, a folder or a table"
            raise forms.ValidationError(f"Choose {what} first.")
        if self.cleaned_data.get("task") and self.cleaned_data.get("rubric"):
            raise forms.ValidationError("Choose a task or a rubric file, but not both.")
        try:
            for file in self.files.values():
                IMPORT_LIMITS.check_packed(file.name, file.size)  # type: ignore[union-attr, arg-type]
        except BadInput as error:
            raise forms.ValidationError(str(error)) from error

    def given_files(self) -> dict[str, IO[bytes]]:
        return {name: file for name in FILES if (file := self.cleaned_data.get(name))}


def _example_outcome(study: Study) -> str:
    latest = study.tasks.last()
    return (latest.scale if latest else scales.DEFAULT).worst


@requires(Need.CONFIGURATION)
@require_http_methods(["GET", "POST"])
def import_page(request: SignedInRequest, study: Study) -> HttpResponse:
    posted = request.method == "POST"
    form = ImportForm(study, *((request.POST, request.FILES) if posted else ()))
    form.initial["probe"] = request.GET.get("probe", "")
    if form.is_valid():
        probe = form.cleaned_data["probe"]
        try:
            upload = uploads.stage_upload(
                study,
                request.user,
                form.given_files(),
                task=form.cleaned_data["task"],
                sheet_marks=not form.cleaned_data["no_sheet_marks"],
                batch=form.cleaned_data["batch"],
                choices={findings.CHOICE: probe} if probe else None,
            )
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            onward = redirect("upload", study.slug, upload.pk)
            return HttpResponseClientRedirect(onward.url) if request.htmx else onward
    context = {
        "form": form,
        "example_outcome": _example_outcome(study),
        "limits": ARTIFACT_LIMITS,
        "largest": IMPORT_LIMITS.packed,
        "uploads": study.uploads.select_related("person").defer("summary", "problems")[:10],
    }
    # Only the errors are replaced, so the chosen files stay chosen.
    if posted and request.htmx:
        return render(request, "exchange/import.html#errors", context)
    page = "import_findings" if "findings" in request.GET else "import"
    return render(request, f"exchange/{page}.html", context)


@requires(Need.CONFIGURATION)
@require_http_methods(["GET", "POST"])
def upload_page(request: SignedInRequest, study: Study, upload_id: int) -> HttpResponse:
    if request.htmx:
        moving = study.uploads.filter(pk=upload_id, state__in=Upload.UNDER_WAY).first()
        if moving is None:
            return HttpResponseClientRefresh()
        return render(request, "exchange/upload.html#progress", {"upload": moving})
    upload = get_object_or_404(study.uploads, pk=upload_id)
    if request.method == "GET":
        context = {"upload": upload, "summary": upload.summary, "command": _command(upload)}
        context["study_toml"] = _study_file(upload)
        return render(request, "exchange/upload.html", context)
    action, sheet_marks = request.POST.get("action"), "no_sheet_marks" not in request.POST
    if action == "confirm":
        uploads.confirm_upload(upload, request.user, sheet_marks=sheet_marks)
    elif action == "check":
        uploads.check_again(upload, request.user, sheet_marks=sheet_marks)
    elif action == "folders":
        _read_again(request, upload, sheet_marks)
    elif action == "discard" and uploads.discard_upload(upload):
        messages.info(request, "The upload is discarded.")
        query = {"findings": "", "probe": upload.choices.get(findings.CHOICE, "")}
        is_of_findings = list(upload.files) == ["findings"]
        return redirect(
            reverse("import", args=[study.slug], query=query if is_of_findings else None)
        )
    return redirect("upload", study.slug, upload.pk)


def _read_again(request: SignedInRequest, upload: Upload, sheet_marks: bool) -> None:
    try:
        batch = checked_batch(request.POST.get("batch", ""))
    except BadInput as error:
        messages.error(request, str(error))
        return
    choices = mapping.choices_from(request.POST, upload.summary.get("mappings", []), upload.choices)
    if pattern := layout.pattern_from(request.POST, upload.summary.get("layout", {})):
        choices[layout.CHOICE] = pattern
    if names := grader_names.choices_from(request.POST, upload.summary.get("graders", [])):
        choices[grader_names.CHOICE] = choices.get(grader_names.CHOICE, {}) | names
    uploads.check_again(upload, request.user, sheet_marks=sheet_marks, batch=batch, choices=choices)


def _study_file(upload: Upload) -> str:
    # One of the study's own tasks needs no entry.
    files = {"rubric": upload.task if upload.task in built_in_names() else "", **upload.files}
    folders = upload.choices.get(layout.CHOICE, "")
    return mapping.as_toml(
        upload.summary.get("mappings", []),
        files,
        folders,
        upload.choices.get(grader_names.CHOICE, {}),
        upload.choices.get(findings.CHOICE, ""),
    )


def _command(upload: Upload) -> str:
    if any(upload.choices.get("columns", {}).values()) or any(
        map(upload.choices.get, ("marks", grader_names.CHOICE))
    ):
        return ""  # Only a study file can say what columns, words and names mean.
    given = {"rubric": upload.task, **upload.files, "batch": upload.batch}
    given |= {name: upload.choices.get(name) for name in ("scale", "folders", "probe")}
    words = ["firsttry", "import", *filter(None, [given.get("path")]), "--study", upload.study.slug]
    for name in (*FILES[1:], "scale", "folders", "probe", "batch"):
        if value := given.get(name):
            words += [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
    return shlex.join(words + ([] if upload.sheet_marks else ["--no-sheet-marks"]))
