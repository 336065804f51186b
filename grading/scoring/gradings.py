"""Opening a grading for a change, submitting it and reopening it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils import timezone

from benchmark.jobs import notices
from benchmark.sandbox import actions as sandbox
from grading.accounts.access import grades_blind
from grading.accounts.models import Person
from grading.scoring import history
from grading.scoring.models import Grading
from grading.scoring.refusals import Refused, Stale
from grading.scoring.rules import Progress


def grader_topic(person_id: int | None) -> str:
    return f"grader.{person_id}"


def _locked(grading: Grading) -> Grading:
    rows = Grading.objects.select_for_update(of=["self"])
    return rows.select_related("study", "run", "revision", "grader").get(pk=grading.pk)


@contextmanager
def changing(grading: Grading) -> Iterator[Progress]:
    """The grading as it now stands, in a transaction that no other change to it can enter."""
    with transaction.atomic():
        grading = _locked(grading)
        if grading.state != Grading.State.OPEN:
            raise Stale("This grading is submitted, so nothing was changed. A lead can reopen it.")
        yield Progress(grading)


def announce(grading: Grading) -> None:
    notices.announce(notices.owner_topic(grading.owner_key))
    notices.announce(notices.study_topic(grading.study_id))
    notices.announce(grader_topic(grading.grader_id))


def submit(grading: Grading) -> None:
    with changing(grading) as progress:
        if problem := progress.why_not_submit():
            raise Refused(problem)
        grading = progress.grading
        grading.state = Grading.State.SUBMITTED
        # The first submission decides which grading is primary, so reopening does not move it.
        grading.submitted_at = grading.submitted_at or timezone.now()
        grading.save(update_fields=["state", "submitted_at"])
        history.record(grading, grading.grader, "submitted")
        sandbox.release(grading.owner_key)
        announce(grading)


@transaction.atomic
def reopen(grading: Grading, actor: Person, reason: str) -> None:
    grading = _locked(grading)
    if grading.imported or grading.grader is None:
        raise Refused("This grading has no grader here who could go on with it.")
    if grading.state != Grading.State.SUBMITTED:
        raise Refused("This grading is open already.")
    if not reason.strip():
        raise Refused("Give a reason for reopening. It goes into the history.")
    grading.state = Grading.State.OPEN
    # Its grader may have been given a role that shows configurations since submitting.
    grading.blind = grading.blind and grades_blind(grading.grader, grading.study)
    grading.save(update_fields=["state", "blind"])
    history.record(grading, actor, "reopened", reason=reason.strip())
    announce(grading)
