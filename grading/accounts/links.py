"""Single-use links that sign a person in, or create the owner."""

import hashlib
import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from grading.accounts.models import Person, SignInLink
from grading.site.addresses import dashboard_url

LIFETIME = timedelta(days=7)


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _issue(person: Person | None, route: str) -> str:
    token = secrets.token_urlsafe(24)
    SignInLink.objects.create(
        token_hash=_hash(token), person=person, expires_at=timezone.now() + LIFETIME
    )
    return dashboard_url(reverse(route, args=[token]))


def sign_in_link(person: Person) -> str:
    return _issue(person, "use-link")


def owner_link() -> str | None:
    """None once there is an owner."""
    return None if Person.objects.filter(is_owner=True).exists() else _issue(None, "create-owner")


def usable(token: str) -> QuerySet[SignInLink]:
    return SignInLink.objects.filter(
        token_hash=_hash(token), used_at=None, expires_at__gt=timezone.now()
    )
