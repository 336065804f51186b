"""Single-use links that sign a person in, or create the owner."""

import secrets
from datetime import datetime, timedelta

from django.urls import reverse
from django.utils import timezone

from grading.accounts import seals
from grading.accounts.access import UNSEALING_ROLES
from grading.accounts.models import Person, Role, SignInLink, hash_of
from grading.installation.addresses import dashboard_url

LIFETIME = timedelta(days=7)


def _issue(person: Person | None, route: str, issued_by: Person | None = None) -> str:
    token = secrets.token_urlsafe(24)
    SignInLink.objects.create(
        token_hash=hash_of(token),
        person=person,
        issued_by=issued_by,
        expires_at=timezone.now() + LIFETIME,
    )
    return dashboard_url(reverse(route, args=[token]))


def why_not_issue(issuer: Person | None, person: Person, at: datetime | None = None) -> str:
    """Whoever holds a link can become the person, so it must open nothing new to its issuer.

    No issuer means a command, and whoever runs commands can read the database anyway. A seal put
    on after the time `at` does not count, so that invitations outlast the start of grading.
    """
    if issuer is None:
        return ""
    if not issuer.is_owner:
        led = issuer.memberships.filter(role=Role.LEAD).values("study")
        held = person.memberships
        if person.is_owner or not held.exists() or held.exclude(study__in=led).exists():
            return "They have access beyond the studies that you lead. Ask the site owner for one."
    in_force = issuer.seals.filter(broken_at=None, created_at__lte=at or timezone.now())
    if not person.is_owner:
        opened = person.memberships.filter(role__in=UNSEALING_ROLES)
        in_force = in_force.filter(study__in=opened.values("study"))
    if any(seals.holds(seal.study, issuer) for seal in in_force.select_related("study")):
        return (
            "It would open what your seal closes to you. "
            "Ask another lead for one, or wait until your grading is done."
        )
    return ""


def may_issue(issuer: Person | None, person: Person) -> bool:
    return not why_not_issue(issuer, person)


def sign_in_link(person: Person, issued_by: Person | None = None) -> str:
    return _issue(person, "use-link", issued_by)


def owner_link() -> str | None:
    """None once there is an owner."""
    return None if Person.objects.filter(is_owner=True).exists() else _issue(None, "create-owner")


def find(token: str) -> SignInLink | None:
    """Whether or not it can still be used."""
    links = SignInLink.objects.select_related("person", "issued_by")
    return links.filter(token_hash=hash_of(token)).first()


def is_usable(link: SignInLink) -> bool:
    if link.used_at or link.expires_at <= timezone.now():
        return False
    if link.person is None:
        return not Person.objects.filter(is_owner=True).exists()
    # Asked again, since the person may have been given another role after the link was made.
    return not why_not_issue(link.issued_by, link.person, link.created_at)


def use(link: SignInLink) -> bool:
    """True for one caller only, however many try at once."""
    unused = SignInLink.objects.filter(pk=link.pk, used_at=None)
    return is_usable(link) and unused.update(used_at=timezone.now()) == 1


def expire_all(person: Person) -> None:
    person.links.filter(used_at=None).update(expires_at=timezone.now())
