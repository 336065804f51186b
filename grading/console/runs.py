"""The list of a study's runs, one run's page, and changing a run."""

import json
from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseClientRefresh

from benchmark.inputs import BadInput
from benchmark.studies.labels import LONGEST_BATCH
from benchmark.studies.models import Run, Study
from benchmark.wording import count
from grading.access.edit_form import EditForm
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.console.revisions import files_of
from grading.reports.data.results import run_results
from grading.scoring import gradings, imported_gradings, rubric_changes
from grading.scoring.assignment.availability import reasons
from grading.scoring.disputes.differences import decisions_of
from grading.scoring.models import Grading
from grading.studies.checklist import checklist_of
from grading.studies.contradictions import doubts_about
from grading.studies.probe_board import attention_for
from grading.studies.run_list import STATES, RunList, digest_of, legend_of
from grading.studies.run_story import first_delivery, probed_revisions, sent_by_turn, stories_of
from grading.studies.runs import LABELS, edit, exclude, include
from grading.studies.shown_findings import found_choices

RUNS_PER_PAGE = 25


@requires(Need.CONFIGURATION)
@require_safe
def runs(request: SignedInRequest, study: Study) -> HttpResponse:
    total, target = study.runs.count(), request.headers.get("HX-Target")
    if target == "no-runs":
        return HttpResponseClientRefresh() if total else HttpResponse(status=204)
    listing = RunList(study, request.GET)
    problem = ""
    try:
        matching = listing.matching()
    except BadInput as error:
        matching, problem = [], str(error)
    failed = request.GET.get("failed", "")
    context = {
        "listing": listing,
        "total": total,
        "problem": problem,
        "states": STATES,
        "sort": request.GET.get("sort") or "name",
        "failed": failed,
        "failed_is_listed": any(criterion.key == failed for criterion in listing.criteria),
        "found": request.GET.get("found", ""),
        "found_choices": found_choices(listing.probed_criteria, request.GET.get("found", "")),
        "attention": attention_for(study),
        "filtered": any(
            any(request.GET.getlist(name)) for name in ("q", "where", "state", "failed", "found")
        ),
    }
    page = Paginator(matching, RUNS_PER_PAGE).get_page(request.GET.get("page"))
    rows = listing.rows(list(page))
    context |= {
        "page": page,
        "rows": rows,
        "legend": legend_of(rows),
        "has_pictures": any(row.picture and row.picture.thumbnail for row in rows),
        "counted": digest_of(matching),
    }
    if target == "runs":
        return render(request, "console/run_table.html", context)
    context["checklist"] = checklist_of(study, request.standing)
    return render(request, "console/runs.html", context, status=400 if problem else 200)


@requires(Need.CONFIGURATION)
@require_safe
def run(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs.select_related("task"), pk=run_id)
    [result] = run_results(study, study.runs.filter(pk=run_id))
    probed = probed_revisions(run)
    delivery, stories = first_delivery(run, probed), stories_of(run, probed)
    delivered = delivery.revision
    steps = [delivery, *(step for story in stories for step in story.steps)]
    has_imported = any(story.grading.imported for story in stories)
    spends = [("First delivery", result.delivery_spend), ("Total", result.spend)]
    context = {
        "run": run,
        "result": result,
        "reason": reasons(study, study.runs.filter(pk=run_id))[run_id],
        "graded_here": run.gradings.filter(
            imported=False, state=Grading.State.SUBMITTED, kind=Grading.Kind.REGULAR
        ).count(),
        "levels": [(each.name, result.declared.get(each.name)) for each in study.factors.all()],
        "spends": spends if result.scale.has_corrections else spends[1:],
        "agent_settings": json.dumps(run.agent_settings, indent=2, ensure_ascii=False),
        "prompts": run.prompts.items(),
        "sent": sent_by_turn(run),
        "revision": delivered,
        "smoke": delivery.smoke,
        **(files_of(delivered, {}) if delivered else {}),
        "transcripts": run.transcripts.all(),
        "delivery": delivery,
        "stories": stories,
        "imported_graders": imported_gradings.grader_names(study) if has_imported else [],
        "decisions": decisions_of(run),
        "doubts": doubts_about(run, [step.reading for step in steps]),
    }
    return render(request, "console/run.html", context)


@requires(Need.CONFIGURATION)
@require_POST
def reopen(request: SignedInRequest, study: Study, run_id: int, grading_id: int) -> HttpResponse:
    grading = get_object_or_404(study.gradings, run=run_id, pk=grading_id)
    try:
        if "lock" in request.POST:
            rubric_changes.lock_again(grading, request.user, "A lead ended the reopening.")
            messages.success(
                request,
                "The grading is locked again. If it lacks a mark, its run counts as incomplete.",
            )
        else:
            gradings.reopen(grading, request.user, request.POST.get("reason", ""))
            messages.success(request, f"The grading is open again for {grading.grader_name}.")
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("run", study.slug, run_id)


@requires(Need.CONFIGURATION)
@require_POST
def mend_imported(
    request: SignedInRequest, study: Study, run_id: int, grading_id: int
) -> HttpResponse:
    grading = get_object_or_404(study.gradings, run=run_id, pk=grading_id)
    slip, name = grading.grader_name, request.POST.get("into")
    try:
        if name is None:
            imported_gradings.remove(grading, request.POST.get("reason", ""), actor=request.user)
            messages.success(request, f"The grading by {slip} is removed.")
        else:
            merged = imported_gradings.merge_graders(study, slip, name, actor=request.user)
            messages.success(request, f"Merged {count(merged, 'grading')} by {slip} into {name}.")
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("run", study.slug, run_id)


class RunForm(EditForm):
    final = forms.ChoiceField(
        label="Artifact",
        widget=forms.RadioSelect,
        choices=[
            ("no", "As delivered: what the agent first handed over"),
            ("yes", "Final: it already has fixes in it"),
        ],
        help_text="New gradings and smoke results of a final artifact stay out of the "
        "figures. Its imported marks count.",
    )
    name = forms.CharField(
        max_length=200,
        required=False,
        help_text="An import knows a run by its name, so rename it in your files too.",
    )
    cost_apart = forms.BooleanField(
        label="Its cost is not comparable",
        required=False,
        help_text="For a run that was priced as another model, say. It stays in all other figures.",
    )

    batch = forms.CharField(
        max_length=LONGEST_BATCH,
        required=False,
        widget=forms.TextInput({"list": "batches", "placeholder": "None", "autocomplete": "off"}),
    )
    measures = forms.CharField(
        required=False,
        max_length=20_000,
        widget=forms.Textarea({"rows": 3, "placeholder": "steps = 42", "spellcheck": "false"}),
        help_text="Numbers that reports can chart and compare, one on each line.",
    )

    def __init__(self, data: Any, run: Run) -> None:
        numbers = sorted(run.measures.items())
        measures = "\n".join(f"{name} = {value!r}".removesuffix(".0") for name, value in numbers)
        labels = {"name": run.name, "batch": run.batch, "measures": measures}
        others = run.study.runs.exclude(batch="").order_by("batch")
        self.batches = others.values_list("batch", flat=True).distinct()
        initial = {"final": "yes" if run.final else "no", "cost_apart": not run.cost_comparable}
        super().__init__(data, initial=initial | labels)
        if not run.revisions.exists():
            del self.fields["final"]
        had = dict(run.levels.values_list("factor", "level__name"))
        self.factors = {f"factor_{f.pk}": f for f in run.study.factors.prefetch_related("levels")}
        for name, factor in self.factors.items():
            attributes = {"list": f"levels-{factor.pk}", "placeholder": "Unknown"}
            self.fields[name] = forms.CharField(
                label=factor.name.capitalize(),
                max_length=200,
                required=False,
                initial=had.get(factor.pk, ""),
                widget=forms.TextInput({**attributes, "autocomplete": "off"}),
            )
        self.order_fields(["name", *self.factors, "batch", "measures"])

    def clean_measures(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for number, line in enumerate(self.cleaned_data["measures"].splitlines(), 1):
            name, _, value = (part.strip() for part in line.rpartition("="))
            if name in found:
                raise forms.ValidationError(f"Line {number} names “{name}” again. Keep one.")
            try:
                found |= {name: float(value)} if line.strip() else {}
            except ValueError:
                name = ""
            if line.strip() and not name:
                raise forms.ValidationError(
                    f"Line {number} is not a name and a number. Write it as: minutes = 12.5"
                )
        return found

    def was_edited(self, name: str) -> bool:
        """A script may leave a field out."""
        return name in self.changed_data and name in self.data

    def levels(self) -> dict[str, str]:
        changed = (name for name in self.changed_data if name in self.factors and name in self.data)
        return {self.factors[name].name: self.cleaned_data[name] for name in changed}

    def flags(self) -> dict[str, bool]:
        flags = {}
        if "final" in self.changed_data:
            flags["final"] = self.cleaned_data["final"] == "yes"
        if "cost_apart" in self.changed_data:
            flags["cost_comparable"] = not self.cleaned_data["cost_apart"]
        return flags


@requires(Need.CONFIGURATION)
@shows_a_form
def edit_run(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs, pk=run_id)
    form = RunForm(request.POST or None, run)
    if form.is_valid():
        labels = {name: form.cleaned_data[name] for name in LABELS if form.was_edited(name)}
        try:
            edit(run, form.levels(), form.flags(), labels, actor=request.user)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, "The run is saved.")
            return redirect("run", study.slug, run_id)
    return render(request, "console/edit_run.html", {"run": run, "form": form})


@requires(Need.CONFIGURATION)
@require_POST
def exclude_run(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(study.runs, pk=run_id)
    try:
        if "include" in request.POST:
            include(run, actor=request.user)
            messages.success(request, "The run is included again.")
        else:
            exclude(run, request.POST.get("reason", ""), actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("run", study.slug, run_id)
