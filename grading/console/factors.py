"""The Factors page, the pages of one factor and one level, and deriving levels from run names."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmark.inputs import BadInput
from benchmark.studies import name_patterns
from benchmark.studies.models import Factor, Level, Study
from benchmark.wording import count
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.studies import derived_levels
from grading.studies.checklist import checklist_of
from grading.studies.contradictions import contradicted_runs, contradictions_in
from grading.studies.derived_levels import Derivation
from grading.studies.factors import (
    add_factor,
    factors_of,
    forget_factor_name,
    forget_level_name,
    keep_apart,
    merge_levels,
    remove_factor,
    remove_level,
    rename_factor,
    rename_level,
)


class DerivationForm(forms.Form):
    factor = forms.CharField(
        max_length=100,
        help_text="A new factor, or one that the study has.",
        widget=forms.TextInput({"list": "factor-names", "autocomplete": "off"}),
    )
    patterns = forms.CharField(
        max_length=10_000,
        help_text="One on each line. The first that is found in a name decides, in any case.",
        widget=forms.Textarea({"rows": 4, "class": "mono", "spellcheck": "false"}),
    )
    otherwise = forms.CharField(
        label="Level of all other runs",
        max_length=200,
        required=False,
        help_text="Such as None. Leave it blank if their level is unknown.",
    )
    replace = forms.BooleanField(label="Replace levels that runs already have", required=False)

    def derivation(self) -> Derivation:
        """Of what is filled in so far."""
        self.is_valid()
        given: dict[str, Any] = {"factor": "", "patterns": "", **self.cleaned_data}
        return Derivation(**{**given, "patterns": given["patterns"].replace("\r\n", "\n")})


MOST_NEAR_MISSES = 20


@requires(Need.CONFIGURATION)
@shows_a_form
def factors(request: SignedInRequest, study: Study) -> HttpResponse:
    problem = ""
    if request.method == "POST":
        try:
            added = add_factor(study, request.POST.get("name", ""), actor=request.user)
        except BadInput as error:
            problem = str(error)
        else:
            return _done(request, study, f"Added the factor “{added.name}”.")
    rows = factors_of(study)
    misses = [(row.factor, *pair) for row in rows for pair in row.near_misses]
    contradicted = contradictions_in(study)
    context = {
        "rows": rows,
        "near_misses": misses[:MOST_NEAR_MISSES],
        "near_miss_count": len(misses),
        "contradicted": contradicted,
        "unsettled": contradicted_runs(study),
        "checklist": checklist_of(study, request.standing),
        "has_runs": study.runs.exists(),
        "problem": problem,
    }
    return render(request, "console/factors.html", context)


@requires(Need.CONFIGURATION)
@shows_a_form
def factor(request: SignedInRequest, study: Study, factor_id: int) -> HttpResponse:
    factor, problem = get_object_or_404(study.factors, pk=factor_id), ""
    if request.method == "POST":
        try:
            return _done(request, study, _change_factor(request, factor))
        except BadInput as error:
            problem = str(error)
    context = {"factor": factor, "subject": factor, "problem": problem}
    return render(request, "console/factor.html", context)


def _change_factor(request: SignedInRequest, factor: Factor) -> str:
    form, actor = request.POST, request.user
    if "remove" in form:
        remove_factor(factor, actor=actor)
        return f"Removed the factor “{factor.name}”."
    if "forget" in form:
        forget_factor_name(factor, form["forget"], actor=actor)
        return f"“{form['forget']}” no longer stands for “{factor.name}”."
    rename_factor(factor, form.get("name", ""), actor=actor)
    return "The name is saved."


@requires(Need.CONFIGURATION)
@shows_a_form
def level(request: SignedInRequest, study: Study, level_id: int) -> HttpResponse:
    level, problem = get_object_or_404(Level, factor__study=study, pk=level_id), ""
    if request.method == "POST":
        try:
            return _done(request, study, _change_level(request, level))
        except BadInput as error:
            problem = str(error)
    context = {
        "factor": level.factor,
        "level": level,
        "subject": level,
        "runs": level.uses.count(),
        "others": level.factor.levels.exclude(pk=level.pk).order_by("name"),
        "problem": problem,
    }
    return render(request, "console/factor.html", context)


def _change_level(request: SignedInRequest, level: Level) -> str:
    form, actor = request.POST, request.user
    if "into" in form:
        into = _sibling(level, form["into"])
        moved = merge_levels(level, into, actor=actor)
        return f"Merged “{level.name}” into “{into.name}”: {count(moved, 'run')} moved."
    if "apart_from" in form:
        other = _sibling(level, form["apart_from"])
        keep_apart(level, other, actor=actor)
        return f"“{level.name}” and “{other.name}” stay two levels."
    if "remove" in form:
        remove_level(level, actor=actor)
        return f"Removed the level “{level.name}”."
    if "forget" in form:
        forget_level_name(level, form["forget"], actor=actor)
        return f"“{form['forget']}” no longer stands for “{level.name}”."
    rename_level(level, form.get("name", ""), actor=actor)
    return "The name is saved."


def _sibling(level: Level, chosen: str) -> Level:
    for other in level.factor.levels.all():
        if str(other.pk) == chosen:
            return other
    raise BadInput("That level is gone, or none was chosen. Choose one from the list.")


@requires(Need.CONFIGURATION)
@shows_a_form
def derive(request: SignedInRequest, study: Study) -> HttpResponse:
    posted = request.method == "POST"
    form = DerivationForm(request.POST if posted else request.GET)
    derivation = form.derivation()
    context: dict[str, Any] = {"derivation": derivation}
    try:
        if posted and form.is_valid() and "preview" not in request.POST:
            factor, runs = derived_levels.derive(study, derivation, actor=request.user)
            return _done(request, study, f"Set the {factor.name} of {count(runs, 'run')}.")
        context["preview"] = derived_levels.preview(study, derivation)
    except BadInput as error:
        context["problem"] = str(error)
    context["regular"] = name_patterns.looks_like_a_regular_expression(derivation.patterns)
    if request.htmx:
        return render(request, "console/derive.html#preview", context)
    context |= {
        "form": form if posted else DerivationForm(initial=vars(derivation)),
        "factors": study.factors.all(),
        "suggestions": name_patterns.suggestions(list(study.runs.values_list("name", flat=True))),
    }
    return render(request, "console/derive.html", context)


def _done(request: SignedInRequest, study: Study, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("factors", study.slug)
