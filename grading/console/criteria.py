"""Adding, changing, removing, retiring and restoring criteria."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchmark.inputs import BadInput
from benchmark.studies.models import Criterion, Study
from benchmark.wording import count
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.console.rubric_forms import CriterionForm
from grading.console.rubric_page import address_of
from grading.scoring import rubric_changes

HELD_BACK = (
    "The probe was made for this criterion's earlier words. Graders see none of its findings for "
    "it until a lead confirms them under Probes."
)


@requires(Need.MANAGE)
@shows_a_form
def add(request: SignedInRequest, study: Study, key: str) -> HttpResponse:
    task = get_object_or_404(study.tasks, key=key)
    form = CriterionForm(request.POST or None, task)
    if form.is_valid():
        spec = form.spec()
        try:
            effect = rubric_changes.add(task, spec, actor=request.user)
        except BadInput as error:
            form.add_error("key", str(error))
        else:
            messages.success(request, f"Added criterion {spec.key}.{_reopened(effect)}")
            return redirect(address_of(study, task))
    context = {"form": form, "task": task, "effect": rubric_changes.effect_on(task)}
    return render(request, "console/criterion.html", context)


@requires(Need.MANAGE)
@shows_a_form
def edit(request: SignedInRequest, study: Study, criterion_id: int) -> HttpResponse:
    criterion = _criterion(study, criterion_id)
    task = criterion.task
    form = CriterionForm(request.POST or None, task, criterion)
    if form.is_valid():
        try:
            rubric_changes.change(criterion, actor=request.user, **form.cleaned_data)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            if task.probes.filter(shown=True, outdated_for=criterion).exists():
                messages.warning(request, HELD_BACK)
            return redirect(address_of(study, task, f"criterion-{criterion.pk}"))
    effect = rubric_changes.effect_on(task, criterion) if criterion.retired_at else None
    context = {"form": form, "task": task, "criterion": criterion, "effect": effect}
    context["unused"] = rubric_changes.is_unused(task)
    return render(request, "console/criterion.html", context)


@requires(Need.MANAGE)
@require_POST
def retire(request: SignedInRequest, study: Study, criterion_id: int) -> HttpResponse:
    criterion = _criterion(study, criterion_id)
    try:
        rubric_changes.retire(criterion, actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Retired criterion {criterion.key}. Its marks are kept.")
    return redirect(address_of(study, criterion.task))


@requires(Need.MANAGE)
@require_POST
def remove(request: SignedInRequest, study: Study, criterion_id: int) -> HttpResponse:
    criterion = _criterion(study, criterion_id)
    try:
        rubric_changes.remove(criterion, actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Removed criterion {criterion.key}.")
    return redirect(address_of(study, criterion.task))


@requires(Need.MANAGE)
@require_POST
def restore(request: SignedInRequest, study: Study, criterion_id: int) -> HttpResponse:
    criterion = _criterion(study, criterion_id)
    try:
        effect = rubric_changes.restore(criterion, actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    else:
        messages.success(request, f"Restored criterion {criterion.key}.{_reopened(effect)}")
    return redirect(address_of(study, criterion.task))


def _criterion(study: Study, criterion_id: int) -> Criterion:
    return get_object_or_404(Criterion, task__study=study, pk=criterion_id)


def _reopened(effect: rubric_changes.Effect) -> str:
    gradings = f" Reopened for it: {count(effect.reopened, 'grading')}."
    runs = f" Opened for grading: {count(effect.opened, 'run')} whose imported marks lack it."
    return gradings * bool(effect.reopened) + runs * bool(effect.opened)
