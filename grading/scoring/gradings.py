"""Opening a grading for a change, and the ways in which it ends."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar

from django.db import transaction
from django.utils import timezone

from benchmark.jobs import notices
from benchmark.sandbox import actions as sandbox
from grading.accounts.models import Person, Role
from grading.scoring import history, misses
from grading.scoring.assignment import lineup
from grading.scoring.assignment.seals import grades_blind
from grading.scoring.models import Correction, Grading
from grading.scoring.refusals import Refused, Stale, typed
from grading.scoring.rules import PENDING, Scorecard

WRITE_KEYS_KEPT = 32
_write_key = ContextVar("write_key", default="")


def grader_topic(person_id: int | None) -> str:
    return f"grader.{person_id}"


def locked(grading: Grading) -> Grading:
    """A fresh copy, which nobody else can change until the transaction ends."""
    # With no joins: after waiting for the lock, PostgreSQL would keep the joined rows from before.
    try:
        fresh = Grading.with_previews.select_for_update(no_key=True).get(pk=grading.pk)
    except Grading.DoesNotExist:
        raise Stale("This grading has been deleted, so nothing was changed.") from None
    for name in ("study", "run", "revision", "grader"):
        column = f"{name}_id"
        is_loaded = getattr(Grading, name).is_cached(grading)
        if is_loaded and getattr(fresh, column) == getattr(grading, column):
            setattr(fresh, name, getattr(grading, name))
    return fresh


class _StoredAlready(Exception):
    pass


@contextmanager
def once(key: str) -> Iterator[None]:
    """Skips the change inside if it was made under this key before, and only its answer was lost.

    The key is stored in the change's own transaction.
    """
    token = _write_key.set(as_write_key(key))
    try:
        with suppress(_StoredAlready):
            yield
    finally:
        _write_key.reset(token)


def as_write_key(key: str) -> str:
    """Short and storable, whatever a client sends. No key stays none."""
    return key and hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


@contextmanager
def changing(grading: Grading, *, launching: bool = False) -> Iterator[Scorecard]:
    """The grading as it now stands, in a transaction that no other change to it can enter."""
    with transaction.atomic():
        grading = locked(grading)
        if key := _write_key.get():
            if key in grading.write_keys:
                raise _StoredAlready
            grading.write_keys = [*grading.write_keys, key][-WRITE_KEYS_KEPT:]
        if grading.state == Grading.State.SUBMITTED:
            raise Stale("This grading is submitted, so nothing was changed. A lead can reopen it.")
        if grading.state != Grading.State.OPEN:
            raise Stale("This run has gone back to the pool, so nothing was changed.")
        if grading.kind == Grading.Kind.PREVIEW and not launching:
            raise Refused("This is a preview of what a grader sees. It takes no marks.")
        grading.active_at = timezone.now()
        grading.save(update_fields=["active_at", "write_keys"])
        yield Scorecard(grading)


def announce(grading: Grading) -> None:
    notices.announce(notices.owner_topic(grading.owner_key))
    notices.announce(notices.study_topic(grading.study_id))
    notices.announce(grader_topic(grading.grader_id))


def submit(grading: Grading) -> Scorecard:
    with changing(grading) as scorecard:
        if problem := scorecard.why_not_submit():
            raise Refused(problem)
        grading = scorecard.grading
        grading.state = Grading.State.SUBMITTED
        asks_for_guess = (
            grading.study.guess_factor_id and grading.blind and not grading.submitted_at
        )
        grading.debrief_due = grading.kind == Grading.Kind.CALIBRATION or (
            grading.kind == Grading.Kind.REGULAR and bool(asks_for_guess)
        )
        # The first submission decides which grading is primary, so reopening does not move it.
        grading.submitted_at = grading.submitted_at or timezone.now()
        grading.reopened_for = []
        grading.save(update_fields=["state", "debrief_due", "submitted_at", "reopened_for"])
        history.record(grading, grading.grader, "submitted")
        if any(mark.failed_rounds for mark in scorecard.marks.values()):
            misses.record(Grading.objects.filter(pk=grading.pk))
        sandbox.release(grading.owner_key)
        announce(grading)
    return scorecard


def pass_on(grading: Grading, reason: str) -> None:
    """The grader gives the run up, and is not offered it again."""
    if grading.submitted_at:
        raise Refused("You submitted this before, so only a lead can give it to someone else.")
    _give_up(grading, Grading.State.PASSED_ON, grading.grader, reason)


def abandon(grading: Grading, actor: Person | None, reason: str) -> None:
    _give_up(grading, Grading.State.ABANDONED, actor, reason)


@transaction.atomic
def _give_up(grading: Grading, state: Grading.State, actor: Person | None, reason: str) -> None:
    """Its work stays on record, and the next grader starts afresh."""
    lineup.take_turn(grading.study_id)
    with changing(grading) as scorecard:
        if not (reason := typed(reason).strip()):
            raise Refused("Give a reason. It goes into the history.")
        grading = scorecard.grading
        grading.state, grading.place = state, None
        grading.save(update_fields=["state", "place"])
        lineup.update_ticket(grading.run_id)
        grading.corrections.filter(state__in=PENDING).update(state=Correction.State.WITHDRAWN)
        history.record(grading, actor, state.label.lower(), reason=reason)
        sandbox.release(grading.owner_key)
        announce(grading)


@transaction.atomic
def reopen(grading: Grading, actor: Person, reason: str) -> None:
    grading = locked(grading)
    if grading.imported or grading.grader is None:
        raise Refused("This grading has no grader here who could go on with it.")
    if not grading.study.memberships.filter(person=grading.grader, role=Role.GRADER):
        raise Refused(
            f"{grading.grader_name} is no longer a grader here, so nobody could go on with it. "
            "Invite them again first."
        )
    if grading.state != Grading.State.SUBMITTED:
        raise Refused("Only a submitted grading can be reopened.")
    if not reason.strip():
        raise Refused("Give a reason for reopening. It goes into the history.")
    # A grader whose seal has lifted may have looked since. Any other stays sealed for this.
    grading.blind = grading.blind and grades_blind(grading.grader, grading.study)
    grading.state = Grading.State.OPEN
    grading.active_at = timezone.now()
    grading.save(update_fields=["state", "blind", "active_at"])
    history.record(grading, actor, "reopened", reason=reason.strip())
    announce(grading)
