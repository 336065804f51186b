"""The relay route: a lead carries the message, and brings the result back."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchmark.agents.resuming import why_not_resumable
from benchmark.studies.models import Route
from grading.accounts.models import Person
from grading.scoring import corrections, history
from grading.scoring.corrections import Answer
from grading.scoring.gradings import announce, changing
from grading.scoring.models import Correction
from grading.scoring.refusals import Refused, Stale
from grading.scoring.rules import Progress


def hand_over(correction: Correction, fault: str) -> None:
    """The agent could not be asked. It stays the same correction, so nothing is used up."""
    with changing(correction.grading) as progress:
        correction = progress.correction(correction.number)
        if corrections.is_awaited(correction, Route.AUTOMATIC):
            _change(correction, "handed a correction over", None, route=Route.RELAY, fault=fault)


def take_up(correction: Correction, lead: Person) -> None:
    """From here on the grader cannot withdraw it."""
    with _in_the_queue(correction) as (_, correction):
        if correction.taken_up_by not in ("", lead.username):
            raise Stale(f"{correction.taken_up_by} has taken this up already.")
        if not correction.taken_up_by:
            _change(correction, "took up a correction", lead, taken_up_by=lead.username)


def put_back(correction: Correction, lead: Person) -> None:
    with _in_the_queue(correction) as (_, correction):
        if correction.taken_up_by:
            _change(correction, "put a correction back", lead, taken_up_by="")


def try_agent_again(correction: Correction, lead: Person) -> None:
    with _in_the_queue(correction) as (progress, correction):
        if correction.taken_up_by:
            raise Stale(f"{correction.taken_up_by} has taken this up. Put it back first.")
        if problem := why_not_resumable(progress.grading.run):
            raise Refused(f"The run's agent cannot be asked. {problem}")
        _change(correction, "tried the agent again", lead, route=Route.AUTOMATIC, fault="")
        corrections.ask_agent_later(correction)


def bring_result(correction: Correction, answer: Answer, lead: Person, *, asked_of: int) -> None:
    """`asked_of` is the id of the revision that the lead gave to the agent."""
    with _in_the_queue(correction) as (progress, correction):
        if not asked_of == correction.asked_of_id == progress.grading.revision_id:
            raise Stale("This result is of another revision than the one that is being graded.")
        if not (answer.artifact or answer.transcripts):
            raise Refused("Choose the corrected artifact, the transcript, or both.")
        _change(correction, "relayed a correction", lead, taken_up_by=lead.username, fault="")
        corrections.close_and_tell(progress, correction, answer)


@contextmanager
def _in_the_queue(correction: Correction) -> Iterator[tuple[Progress, Correction]]:
    with changing(correction.grading) as progress:
        correction = progress.correction(correction.number)
        if not corrections.is_awaited(correction, Route.RELAY):
            is_sent = correction.state == Correction.State.SENT
            where = "on another route" if is_sent else correction.get_state_display().lower()
            raise Stale(f"Nothing was changed: this correction is {where} now.")
        yield progress, correction


def _change(correction: Correction, action: str, actor: Person | None, **fields: Any) -> None:
    for name, value in fields.items():
        setattr(correction, name, value)
    correction.save(update_fields=list(fields))
    history.record(correction.grading, actor, action, f"correction {correction.number}")
    announce(correction.grading)
