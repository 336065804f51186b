"""The workbench's writes. Each answers with the grading as it now stands, even when refused."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.forms import Form
from django.http import HttpResponse
from django.views.decorators.http import require_POST

from grading.access.permissions import Need, SignedInRequest, View, requires
from grading.blinding.gradings import OwnGrading, Refused, Seen, Stale, Verdict, once
from grading.workbench import forms
from grading.workbench.views import render_state


def cleaned(form: Form) -> dict[str, Any]:
    if not form.is_valid():
        raise Refused(*(f"{each.label}: {each.errors[0]}" for each in form if each.errors))
    return form.cleaned_data


def write(
    form_class: type[Form], *, same_launches: bool = False
) -> Callable[[Callable[..., None]], View]:
    def decorate(action: Callable[..., None]) -> View:
        @requires(Need.SIGN_IN)
        @require_POST
        @wraps(action)
        def view(request: SignedInRequest, code: str) -> HttpResponse:
            own = OwnGrading(request.user, code)
            try:
                with once(request.headers.get("Idempotency-Key", "")):
                    action(own, **cleaned(form_class(request.POST, request.FILES)))
            except Refused as refusal:
                status = 409 if isinstance(refusal, Stale) else 422
                return render_state(request, own, refusal=str(refusal), status=status)
            return render_state(request, own, same_launches=same_launches)

        return view

    return decorate


# It is refused once another revision has come, and any other news of launches has a notice.
@write(forms.MarkForm, same_launches=True)
def mark(
    own: OwnGrading,
    key: str,
    version: int | None,
    revision: int,
    mode: str,
    receipts: frozenset[str],
    **verdict: Any,
) -> None:
    own.judge(Seen(key, version, revision, mode, receipts), Verdict(**verdict))


note = write(forms.NoteForm)(OwnGrading.write_note)
rate = write(forms.RatingForm)(OwnGrading.rate)
add_screenshot = write(forms.AddScreenshotForm)(OwnGrading.add_screenshot)
remove_screenshot = write(forms.RemoveScreenshotForm)(OwnGrading.remove_screenshot)
write_correction = write(forms.CorrectionForm)(OwnGrading.write_correction)
send_corrections = write(forms.NoFields)(OwnGrading.send_corrections)
withdraw_correction = write(forms.NumberForm)(OwnGrading.withdraw_correction)
attach_result = write(forms.ResultForm)(OwnGrading.attach_result)
control_launch = write(forms.LaunchForm)(OwnGrading.control_launch)
could_tell = write(forms.TextForm)(OwnGrading.report_could_tell)
pass_on = write(forms.TextForm)(OwnGrading.pass_on)
submit = write(forms.NoFields)(OwnGrading.submit)
