"""Changes to people, their passwords and their roles."""

from dataclasses import dataclass

from django.contrib.auth.hashers import make_password
from django.db import transaction

from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.models import Study
from grading.accounts import links
from grading.accounts.models import Person, Role, SignInLink
from grading.accounts.people import checked_username, person_named
from grading.scoring import history


@dataclass(frozen=True)
class Invitation:
    person: Person
    link: str | None  # None where the inviter may not sign in as this person.


@transaction.atomic
def create_owner(link: SignInLink, username: str, password: str) -> Person:
    """Takes over the account if the name exists, which ends its sessions and links."""
    if link.person is not None or not links.use(link):
        raise BadInput("This link no longer works. Sign in as the owner instead.")
    person = _find_or_create(username)
    person.is_owner = True
    person.save(update_fields=["is_owner"])
    set_password(person, password)
    return person


@transaction.atomic
def set_password(person: Person, password: str) -> None:
    person.set_password(password)
    person.save(update_fields=["password"])
    links.expire_all(person)


@transaction.atomic
def add_role(study: Study, username: str, role: str, *, actor: Person | None) -> Person:
    """Creates the person if the name is new. Repeating it changes nothing."""
    if role not in Role.values:
        raise BadInput(f"'{role}' is not a role. Use {', '.join(Role.values)}.")
    person = _find_or_create(username)
    _, created = study.memberships.get_or_create(person=person, role=role)
    if created:
        history.record(study, actor, "added a role", person.username, after=role)
        announce(study_topic(study.pk))
    return person


@transaction.atomic
def remove_role(study: Study, person: Person, role: str, *, actor: Person | None) -> None:
    """The person's gradings stay."""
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


@transaction.atomic
def issue_link(study: Study, person: Person, *, actor: Person | None) -> Invitation:
    if not links.may_issue(actor, person):
        return Invitation(person, None)
    history.record(study, actor, "issued a link", person.username)
    return Invitation(person, links.sign_in_link(person, actor))


@transaction.atomic
def invite(study: Study, username: str, role: str, *, actor: Person | None) -> Invitation:
    return issue_link(study, add_role(study, username, role, actor=actor), actor=actor)


def _find_or_create(username: str) -> Person:
    name = checked_username(username)
    return person_named(name) or Person.objects.create(username=name, password=make_password(None))
