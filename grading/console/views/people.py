"""A study's members, and invitations."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts import actions, links
from grading.accounts.access import Need, SignedInRequest, requires, standing_in
from grading.accounts.models import Person, Role
from grading.accounts.people import has_password
from grading.accounts.views import shows_a_form
from grading.console import progress
from grading.console.checklist import checklist_of
from grading.console.forms import InviteForm


@requires(Need.MANAGE)
@shows_a_form
def people(request: SignedInRequest, study: Study) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        invitation = actions.invite(study, **form.cleaned_data, actor=request.user)
        name, role = invitation.person.username, form.cleaned_data["role"]
        messages.success(request, f"{name} has the {role} role.")
        return _show(request, study, invitation)
    context = {
        "form": form,
        "members": progress.members_of(study, request.user),
        "invitation": request.session.pop(_session_key(study), None),
        "days": links.LIFETIME.days,
        "checklist": checklist_of(study, request.standing),
    }
    return render(request, "console/people.html", context)


@requires(Need.MANAGE)
@require_POST
def new_link(request: SignedInRequest, study: Study, person_id: int) -> HttpResponse:
    invitation = actions.issue_link(study, _member(study, person_id), actor=request.user)
    return _show(request, study, invitation)


@requires(Need.MANAGE)
@require_POST
def grade_too(request: SignedInRequest, study: Study) -> HttpResponse:
    actions.add_role(study, request.user.username, Role.GRADER, actor=request.user)
    messages.success(request, "You have the grader role.")
    return redirect("my-gradings", study.slug)


@requires(Need.MANAGE)
@require_POST
def remove_role(request: SignedInRequest, study: Study, person_id: int) -> HttpResponse:
    person, role = _member(study, person_id), request.POST.get("role", "")
    try:
        if role == "all":
            actions.remove_member(study, person, actor=request.user)
        else:
            actions.remove_role(study, person, role, actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
    else:
        lost = "a role in this study" if role == "all" else f"the {role} role"
        messages.success(request, f"{person.username} no longer has {lost}.")
    if standing_in(request.user, study).allows(Need.MANAGE):
        return redirect("people", study.slug)
    return redirect("home")


def _member(study: Study, person_id: int) -> Person:
    members = Person.objects.filter(memberships__study=study).distinct()
    return get_object_or_404(members, pk=person_id)


def _session_key(study: Study) -> str:
    return f"invitation-{study.pk}"


def _show(request: SignedInRequest, study: Study, invitation: actions.Invitation) -> HttpResponse:
    """After a redirect, so that reloading the page neither shows the link again nor makes one."""
    request.session[_session_key(study)] = {
        "username": invitation.person.username,
        "link": invitation.link,
        "why_no_link": invitation.why_no_link,
        "resets": has_password(invitation.person),
    }
    return redirect("people", study.slug)
