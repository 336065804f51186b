"""Bearer tokens for the API. One does what its person may do at the moment of each request."""

import secrets
from datetime import timedelta

from django.utils import timezone

from benchmark.inputs import BadInput
from grading.accounts.models import ApiToken, Person, hash_of

PREFIX = "firsttry_"  # So that people and secret scanners can tell what it is.
LONGEST_NAME = 100
NOTE_USE_EVERY = timedelta(minutes=1)  # So that reading seldom waits for the write lock.


def create(person: Person, name: str) -> str:
    """Returns the token, which cannot be had again."""
    name = " ".join(name.split())
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise BadInput(f"Name the token in 1 to {LONGEST_NAME} characters, such as 'notebook'.")
    token = PREFIX + secrets.token_hex(24)
    person.tokens.create(name=name, token_hash=hash_of(token), ending=token[-4:])
    return token


def revoke(person: Person, token_id: int) -> bool:
    """Whether the person had such a token."""
    return bool(person.tokens.filter(pk=token_id).delete()[0])


def bearer_of(token: str) -> Person | None:
    found = ApiToken.objects.select_related("person").filter(token_hash=hash_of(token)).first()
    if found is None:
        return None
    now = timezone.now()
    if found.last_used_at is None or now - found.last_used_at > NOTE_USE_EVERY:
        ApiToken.objects.filter(pk=found.pk).update(last_used_at=now)
    return found.person
