"""Changes to people, their passwords and their roles."""

from dataclasses import dataclass

from django.contrib.auth.hashers import make_password
from django.db import transaction

from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.models import Study
from grading.accounts import links, seals, sessions
from grading.accounts.access import UNSEALING_ROLES
from grading.accounts.models import Person, Role, SignInLink
from grading.accounts.people import checked_username, has_password, person_named
from grading.scoring import history


@dataclass(frozen=True)
class Invitation:
    person: Person
    link: str | None
    why_no_link: str = ""


@transaction.atomic
def create_owner(link: SignInLink, username: str, password: str) -> Person:
    """Takes over the account if the name exists, which ends its sessions, links and tokens."""
    if link.person is not None or not links.use(link):
        raise BadInput("This link no longer works. Sign in as the owner instead.")
    person = _find_or_create(username)
    person.is_owner = True
    person.save(update_fields=["is_owner"])
    reset_password(person, password)
    return person


@transaction.atomic
def set_password(person: Person, password: str | None) -> None:
    """Ends the person's sessions, with their sockets and previews, and their unused links."""
    person.set_password(password)
    person.save(update_fields=["password"])
    links.expire_all(person)
    sessions.recheck(person)


@transaction.atomic
def reset_password(person: Person, password: str | None) -> None:
    """For when the old one was not given: whoever had the account before keeps nothing of it."""
    set_password(person, password)
    person.tokens.all().delete()


@transaction.atomic
def use_link(link: SignInLink) -> bool:
    """A link that a person issued is a reset, so they cannot share the account unnoticed."""
    if link.person is None or not links.use(link):
        return False
    if link.issued_by:
        if has_password(link.person):
            reason = f"With a link from {link.issued_by.username}."
            for study in Study.objects.filter(memberships__person=link.person).distinct():
                history.record(study, None, "reset a password", link.person.username, reason=reason)
        reset_password(link.person, None)
    return True


@transaction.atomic
def add_role(study: Study, username: str, role: str, *, actor: Person | None) -> Person:
    """Creates the person if the name is new. Repeating it changes nothing."""
    if role not in Role.values:
        raise BadInput(f"'{role}' is not a role. Use {', '.join(Role.values)}.")
    person = _find_or_create(username)
    _, created = study.memberships.get_or_create(person=person, role=role)
    if created:
        # No rule can tell a colleague from the lead's own second account, so it goes on record.
        past_seal = actor and role in UNSEALING_ROLES and seals.holds(study, actor)
        reason = "Given while sealed." if past_seal else ""
        history.record(study, actor, "added a role", person.username, after=role, reason=reason)
        announce(study_topic(study.pk))
    return person


@transaction.atomic
def remove_role(study: Study, person: Person, role: str, *, actor: Person | None) -> None:
    """The person's gradings stay. Their sockets close at once, and previews within seconds."""
    Study.objects.select_for_update().get(pk=study.pk)  # Two leads may be removing each other.
    membership = study.memberships.filter(person=person, role=role).first()
    if membership is None:
        return
    other_leads = study.memberships.filter(role=Role.LEAD).exclude(person=person)
    if role == Role.LEAD and not (other_leads or Person.objects.filter(is_owner=True)):
        raise BadInput(
            f"{person.username} is the study's only lead. Give someone else that role first."
        )
    membership.delete()
    history.record(study, actor, "removed a role", person.username, before=role)
    announce(study_topic(study.pk))
    sessions.recheck(person)


@transaction.atomic
def remove_member(study: Study, person: Person, *, actor: Person | None) -> None:
    for role in Role:
        remove_role(study, person, role, actor=actor)


@transaction.atomic
def issue_link(study: Study, person: Person, *, actor: Person | None) -> Invitation:
    if problem := links.why_not_issue(actor, person):
        return Invitation(person, None, problem)
    history.record(study, actor, "issued a link", person.username)
    return Invitation(person, links.sign_in_link(person, actor))


@transaction.atomic
def invite(study: Study, username: str, role: str, *, actor: Person | None) -> Invitation:
    person = add_role(study, username, role, actor=actor)
    if actor and has_password(person):
        return Invitation(person, None, "They already have a password, and sign in as usual.")
    return issue_link(study, person, actor=actor)


def _find_or_create(username: str) -> Person:
    name = checked_username(username)
    return person_named(name) or Person.objects.create(username=name, password=make_password(None))
