"""The pages that say what a deletion would take, and ask for its name before they do it."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_safe

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.access.permissions import Need, SignedInRequest, requires
from grading.access.views import shows_a_form
from grading.accounts.models import Deletion, Person
from grading.studies import deleting
from grading.studies.deleting import Loss


class ConfirmForm(forms.Form):
    name = forms.CharField(widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}))

    def __init__(self, data: Any, name: str) -> None:
        super().__init__(data)
        self._name = name
        self.fields["name"].label = f"Type “{name}” to confirm"

    def clean_name(self) -> None:
        if self.cleaned_data["name"].split() != self._name.split():
            raise forms.ValidationError("That is another name, so nothing was deleted.")


@requires(Need.CONFIGURATION)
@shows_a_form
def delete_run(request: SignedInRequest, study: Study, run_id: int) -> HttpResponse:
    run = get_object_or_404(runs := study.runs.filter(pk=run_id))
    return ask_to_delete(
        request,
        ("run", run.name),
        deleting.loss_of_runs(runs),
        lambda: deleting.delete_runs(study, runs, actor=request.user),
        back=reverse("run", args=[study.slug, run_id]),
        onward=reverse("runs", args=[study.slug]),
    )


@requires(Need.CONFIGURATION)
@shows_a_form
def delete_study(request: SignedInRequest, study: Study) -> HttpResponse:
    return ask_to_delete(
        request,
        ("study", study.slug),
        deleting.loss_of_study(study),
        lambda: deleting.delete_study(study, actor=request.user),
        back=reverse("study-settings", args=[study.slug]),
        onward=reverse("home"),
    )


@requires(Need.SIGN_IN)
@require_safe
def accounts(request: SignedInRequest) -> HttpResponse:
    _owner_only(request)
    context = {"people": Person.objects.not_deleted(), "deletions": Deletion.objects.all()}
    return render(request, "console/accounts.html", context)


@requires(Need.SIGN_IN)
@shows_a_form
def delete_account(request: SignedInRequest, person_id: int) -> HttpResponse:
    _owner_only(request)
    person = get_object_or_404(Person.objects.not_deleted(), pk=person_id)
    return ask_to_delete(
        request,
        ("account", person.username),
        deleting.loss_of_account(person),
        lambda: deleting.delete_account(person, actor=request.user),
        back=reverse("accounts"),
        onward=reverse("accounts"),
    )


def _owner_only(request: SignedInRequest) -> None:
    if not request.user.is_owner:
        raise Http404


def ask_to_delete(
    request: SignedInRequest,
    subject: tuple[str, str],
    loss: Loss,
    delete: Callable[[], Loss],
    *,
    back: str,
    onward: str,
) -> HttpResponse:
    kind, name = subject
    form = ConfirmForm(request.POST or None, name)
    if form.is_valid():
        try:
            delete()
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, f"The {kind} {name} is deleted.")
            return redirect(onward)
    context = {"kind": kind, "name": name, "loss": loss, "form": form, "back": back}
    return render(request, "console/delete.html", context)
