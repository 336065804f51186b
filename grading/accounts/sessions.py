"""Sessions. What outlasts a request, such as a socket, asks here whether its own still holds."""

from django.contrib.auth import get_user
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone

from benchmark.jobs.notices import announce
from benchmark.prepared import prepared
from grading.accounts.models import Person

RECHECK = "recheck access"


@prepared
def _sessions(key: str) -> QuerySet[Session]:
    return Session.objects.filter(session_key=key)


class SessionStore(db.SessionStore):
    """Django's, with the query that every request makes built once."""

    def _get_session_from_db(self) -> Session | None:
        for session in _sessions(self.session_key or ""):
            if session.expire_date > timezone.now():
                return session
        self._session_key = None
        return None


def person_in(session_key: str | None) -> Person | None:
    """None for a session that has ended, has expired, or is from an old password."""
    request = HttpRequest()
    request.session = SessionStore(session_key)
    person = get_user(request)
    return person if isinstance(person, Person) else None


def access_topic(person: Person) -> str:
    return f"access.{person.pk}"


def recheck(person: Person) -> None:
    """Has the person's open sockets, in every process, ask again whether they may stay open."""
    announce(access_topic(person), RECHECK)
