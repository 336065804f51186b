"""The adjudicator's pages. All that they show comes through `grading.blinding`."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.http import require_GET, require_POST

from grading.access.consumers import NoticeConsumer
from grading.access.inert import inert_file
from grading.access.permissions import Need, SignedInRequest, View, requires
from grading.accounts.models import Person
from grading.blinding.disputes import DisputeList, DisputeLogFollower, OwnDispute
from grading.blinding.gradings import FRAME_ALLOW, FRAME_SANDBOX, Refused, Stale
from grading.workbench.consumers import WorkbenchConsumer
from grading.workbench.forms import CriterionForm, LaunchForm, NoteForm, Text
from grading.workbench.views import render_documentation
from grading.workbench.writes import cleaned


class RevisionForm(CriterionForm):
    letter = forms.CharField()
    revision = forms.IntegerField()


class DecisionForm(CriterionForm):
    letter = forms.CharField()
    version = forms.CharField()
    reason = Text()


@requires(Need.SIGN_IN)
@require_GET
def disputes(request: SignedInRequest, slug: str) -> HttpResponse:
    listing = DisputeList(request.user, slug)
    disputes, page = listing.show(request.GET.get("page"))
    context = {"standing": listing.standing, "disputes": disputes, "page": page}
    return render(request, "disputes/list.html" + ("#list" if request.htmx else ""), context)


@requires(Need.SIGN_IN)
@require_GET
def next_dispute(request: SignedInRequest, slug: str) -> HttpResponse:
    disputes, _ = DisputeList(request.user, slug).show(None)
    return (
        redirect("dispute", disputes.next_code)
        if disputes.next_code
        else redirect("disputes", slug)
    )


@requires(Need.SIGN_IN)
@require_GET
def dispute(request: SignedInRequest, code: str) -> HttpResponse:
    own = OwnDispute(request.user, code)
    context = {
        "standing": own.standing,
        "dispute": own.show(),
        "frame_sandbox": FRAME_SANDBOX,
        "frame_allow": FRAME_ALLOW,
    }
    return render(request, "disputes/dispute.html", context)


@requires(Need.SIGN_IN)
@require_GET
def state(request: SignedInRequest, code: str) -> HttpResponse:
    return _render_state(request, OwnDispute(request.user, code))


def _render_state(
    request: SignedInRequest, own: OwnDispute, *, refusal: str = "", status: int = 200
) -> HttpResponse:
    context = {"standing": own.standing, "dispute": own.show(), "refusal": refusal}
    return render(request, "disputes/state.html", context, status=status)


@requires(Need.SIGN_IN)
@require_GET
def documentation(request: SignedInRequest, code: str) -> HttpResponse:
    found = OwnDispute(request.user, code).documentation()
    if found is None:  # Imported marks can be in dispute with no artifact behind them.
        return render(request, "workbench/documentation.html")
    return render_documentation(request, found)


@requires(Need.SIGN_IN)
@require_GET
def file(request: SignedInRequest, code: str, file: str) -> HttpResponse:
    return inert_file(*OwnDispute(request.user, code).file(file), "evidence")


def _write(form_class: type[forms.Form], action: Callable[..., None]) -> View:
    """It answers with the dispute as it now stands, even when refused."""

    @requires(Need.SIGN_IN)
    @require_POST
    def view(request: SignedInRequest, code: str) -> HttpResponse:
        own = OwnDispute(request.user, code)
        try:
            action(own, **cleaned(form_class(request.POST)))
        except Refused as refusal:
            status = 409 if isinstance(refusal, Stale) else 422
            return _render_state(request, own, refusal=str(refusal), status=status)
        return _render_state(request, own)

    return view


decide = _write(DecisionForm, OwnDispute.decide)
write_reason = _write(NoteForm, OwnDispute.write_reason)
launch_revision = _write(RevisionForm, OwnDispute.launch)
control_launch = _write(LaunchForm, OwnDispute.control_launch)


class DisputesConsumer(NoticeConsumer):
    def authorise(self, person: Person, **route: Any) -> list[str]:
        return [DisputeList(person, route["slug"]).topic]

    async def notice(self, message: dict[str, Any]) -> None:
        """The study's notices are meant for leads, so only that there was one is passed on."""
        await self.send_json({"event": "changed"})


class DisputeConsumer(WorkbenchConsumer):
    def authorise(self, person: Person, **route: Any) -> list[str]:
        self._follower = DisputeLogFollower(person, route["code"])
        return self._follower.topics


urlpatterns = [
    path("studies/<slug:slug>/disputes/", disputes, name="disputes"),
    path("studies/<slug:slug>/disputes/next/", next_dispute, name="next-dispute"),
    path("disputes/<code>/", dispute, name="dispute"),
    path("disputes/<code>/state/", state, name="dispute-state"),
    path("disputes/<code>/documentation/", documentation, name="dispute-documentation"),
    path("disputes/<code>/files/<file>/", file, name="dispute-file"),
    path("disputes/<code>/revision/", launch_revision, name="dispute-revision"),
    path("disputes/<code>/launch/", control_launch, name="dispute-launch"),
    path("disputes/<code>/decide/", decide, name="decide"),
    path("disputes/<code>/note/", write_reason, name="dispute-reason"),
]
