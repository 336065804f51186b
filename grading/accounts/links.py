"""Single-use links that sign a person in, or create the owner."""

import hashlib
import secrets
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from grading.accounts.models import Person, Role, SignInLink
from grading.accounts.people import has_password
from grading.site.addresses import dashboard_url

LIFETIME = timedelta(days=7)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _issue(person: Person | None, route: str, issued_by: Person | None = None) -> str:
    token = secrets.token_urlsafe(24)
    SignInLink.objects.create(
        token_hash=_hash(token),
        person=person,
        issued_by=issued_by,
        expires_at=timezone.now() + LIFETIME,
    )
    return dashboard_url(reverse(route, args=[token]))


def may_issue(issuer: Person | None, person: Person) -> bool:
    """Whoever holds a link can become the person, so it must open nothing new to its issuer.

    No issuer means a command, and whoever runs commands can read the database anyway.
    """
    if issuer is None or issuer.is_owner:
        return True
    if person.is_owner or has_password(person):
        return False
    led = issuer.memberships.filter(role=Role.LEAD).values("study")
    return not person.memberships.exclude(study__in=led).exists()


def sign_in_link(person: Person, issued_by: Person | None = None) -> str:
    return _issue(person, "use-link", issued_by)


def owner_link() -> str | None:
    """None once there is an owner."""
    return None if Person.objects.filter(is_owner=True).exists() else _issue(None, "create-owner")


def find(token: str) -> SignInLink | None:
    """Whether or not it can still be used."""
    links = SignInLink.objects.select_related("person", "issued_by")
    return links.filter(token_hash=_hash(token)).first()


def is_usable(link: SignInLink) -> bool:
    if link.used_at or link.expires_at <= timezone.now():
        return False
    if link.person is None:
        return not Person.objects.filter(is_owner=True).exists()
    # Asked again, since the person may have joined another study after the link was made.
    return may_issue(link.issued_by, link.person)


def use(link: SignInLink) -> bool:
    """True for one caller only, however many try at once."""
    unused = SignInLink.objects.filter(pk=link.pk, used_at=None)
    return is_usable(link) and unused.update(used_at=timezone.now()) == 1


def expire_all(person: Person) -> None:
    person.links.filter(used_at=None).update(expires_at=timezone.now())
