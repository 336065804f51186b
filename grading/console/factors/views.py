"""The Factors page, the pages of one factor and one level, and deriving levels from run names."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmark.inputs import BadInput
from benchmark.studies import name_patterns
from benchmark.studies.models import Factor, Level, Study
from benchmark.wording import count
from grading.accounts.access import Need, SignedInRequest, requires
from grading.accounts.views import shows_a_form
from grading.console.checklist import checklist_of
from grading.console.factors import deriving, factor_actions, level_actions, overview
from grading.console.factors.forms import DerivationForm

MOST_NEAR_MISSES = 20


@requires(Need.CONFIGURATION)
@shows_a_form
def factors(request: SignedInRequest, study: Study) -> HttpResponse:
    problem = ""
    if request.method == "POST":
        try:
            added = factor_actions.add(study, request.POST.get("name", ""), actor=request.user)
        except BadInput as error:
            problem = str(error)
        else:
            return _done(request, study, f"Added the factor “{added.name}”.")
    rows = overview.factors_of(study)
    misses = [(row.factor, *pair) for row in rows for pair in row.near_misses]
    context = {
        "rows": rows,
        "near_misses": misses[:MOST_NEAR_MISSES],
        "near_miss_count": len(misses),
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
        factor_actions.remove(factor, actor=actor)
        return f"Removed the factor “{factor.name}”."
    if "forget" in form:
        factor_actions.forget(factor, form["forget"], actor=actor)
        return f"“{form['forget']}” no longer stands for “{factor.name}”."
    factor_actions.rename(factor, form.get("name", ""), actor=actor)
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
        moved = level_actions.merge(level, into, actor=actor)
        return f"Merged “{level.name}” into “{into.name}”: {count(moved, 'run')} moved."
    if "apart_from" in form:
        other = _sibling(level, form["apart_from"])
        level_actions.keep_apart(level, other, actor=actor)
        return f"“{level.name}” and “{other.name}” stay two levels."
    if "remove" in form:
        level_actions.remove(level, actor=actor)
        return f"Removed the level “{level.name}”."
    if "forget" in form:
        level_actions.forget(level, form["forget"], actor=actor)
        return f"“{form['forget']}” no longer stands for “{level.name}”."
    level_actions.rename(level, form.get("name", ""), actor=actor)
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
            factor, runs = deriving.derive(study, derivation, actor=request.user)
            return _done(request, study, f"Set the {factor.name} of {count(runs, 'run')}.")
        context["preview"] = deriving.preview(study, derivation)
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
