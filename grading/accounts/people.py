"""Finding people by name."""

import re

from django.core.exceptions import ValidationError

from benchmark.inputs import BadInput
from grading.accounts.models import Person


def person_named(username: str) -> Person | None:
    """In any case. Not `iexact`, which on SQLite folds only ASCII letters."""
    name = Person.normalize_username(username.strip())
    return Person.objects.filter(username__iregex=f"^{re.escape(name)}$").first()


def checked_username(username: str) -> str:
    name = Person.normalize_username(username.strip())
    try:
        Person._meta.get_field("username").clean(name, None)
    except ValidationError:
        raise BadInput(
            f"'{username}' cannot be a username. "
            "Use 1 to 150 letters, digits and @ . + - _ with no spaces."
        ) from None
    return name


def has_password(person: Person) -> bool:
    return bool(person.password) and person.has_usable_password()
