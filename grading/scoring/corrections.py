"""A correction's way from draft to answer."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from typing import Any

from django.utils import timezone

from benchmark.agents import sent
from benchmark.artifacts import removals, store
from benchmark.artifacts.intake import StoredFile
from benchmark.artifacts.models import Artifact
from benchmark.jobs import notices, queue
from benchmark.studies.models import Route, Run, Usage
from benchmark.studies.spend import Spend
from grading.accounts.models import Person
from grading.scoring import costs, history, launches, marks, misses
from grading.scoring.gradings import announce, changing, grader_topic, locked
from grading.scoring.models import Correction, Grading
from grading.scoring.refusals import Refused, Stale, typed
from grading.scoring.rules import PENDING, Scorecard, is_failing

State = Correction.State
_SOURCE = re.compile(r"\.(py|[cm]?[jt]sx?|css|go|rs|rb|java|php|sh|vue|svelte)$", re.I)


@dataclass(frozen=True)
class Answer:
    """What came back. On the recorded route, that may be nothing."""

    artifact: Artifact | None = None
    transcripts: Sequence[StoredFile] = ()
    reply: str = ""
    spend: Spend | None = None
    metered: Spend | None = None  # For where the transcripts cannot tell what it cost.
    removed: str = ""  # For `Revision.removed`.
    rows: Sequence[sent.Row] = ()  # What the agent's calls asked for.


def route_of(grading: Grading) -> str:
    """A lead stands in for a missing agent, so that to the grader all runs look alike."""
    # Read anew: the grading may have been loaded before the agent's long turn.
    route, agent = Run.objects.values_list("study__route", "agent").get(pk=grading.run_id)
    return Route.RELAY if route == Route.AUTOMATIC and not agent else route


def write(
    grading: Grading,
    number: int,
    message: str,
    keys: Sequence[str],
    *,
    version: int = 0,
    unmasked: str = "",
    receipts: Collection[str] = (),
    mode: str = "",
) -> None:
    """Saves a draft. A new one has version 0, and the next number or 0.

    `mode` is the one that the failures were seen in.
    """
    with changing(grading) as scorecard:
        scorecard.receipts = receipts
        correction = _write(scorecard, number, message, keys, version, mode)
        correction.unmasked = unmasked.replace("\x00", "")
        correction.save(update_fields=["unmasked"])


def _write(
    scorecard: Scorecard,
    number: int,
    message: str,
    keys: Sequence[str],
    version: int,
    mode: str = "",
) -> Correction:
    grading = scorecard.grading
    scorecard.refuse_if_no_corrections()
    if grading.first_delivery_only:
        raise Refused("This grading judges the first delivery only, so it sends no corrections.")
    if not (message := typed(message).strip()):
        raise Refused("Write the message first.")
    named = [scorecard.mark(key) for key in keys]
    if any(mark.criterion.mode for mark in named):
        mode = ""  # That criterion put the stage in its mode, which says nothing of the others.
    if version == 0 and number in (0, following := len(scorecard.corrections) + 1):
        correction, before = Correction(grading=grading, number=following), None
    else:
        correction = scorecard.correction(number)
        before = _summary(correction)
        if correction.version != version or correction.state != State.DRAFT:
            raise Stale(f"Not saved: correction {number} was changed in another tab.")
    for mark in named:
        if before is None or mark.criterion.key not in before["criteria"]:
            with marks.implying_failure(scorecard, mark):
                marks.record_failure(scorecard, mark, mode)
    dropped = [key for key in (before["criteria"] if before else ()) if key not in keys]
    correction.message = message
    correction.version += 1
    correction.save()
    correction.criteria.set(mark.criterion for mark in named)
    _log(correction, "wrote a correction", before=before, after=_summary(correction))
    _no_longer_named(scorecard, dropped)
    return correction


def _no_longer_named(scorecard: Scorecard, keys: Sequence[str]) -> None:
    """Being named was all that made these fail."""
    for mark in filter(None, map(scorecard.marks.get, keys)):
        if is_failing(mark) and not scorecard.naming(mark, *PENDING):
            marks.take_back_implied(scorecard, mark, in_any_round=True)


def can_withdraw(correction: Correction) -> bool:
    if correction.state == State.SENT:
        # On the recorded route, only the grader knows whether it was really sent.
        return correction.route != Route.AUTOMATIC and not correction.taken_up_by
    return correction.state in (State.DRAFT, State.QUEUED)


def withdraw(grading: Grading, number: int) -> None:
    with changing(grading) as scorecard:
        correction = scorecard.correction(number)
        if not can_withdraw(correction):
            raise Refused(f"Correction {number} can no longer be withdrawn.")
        _move(correction, State.WITHDRAWN)
        _no_longer_named(scorecard, _summary(correction)["criteria"])
        _send_next(scorecard)


def withdraw_all(scorecard: Scorecard) -> None:
    for correction in scorecard.in_state(*PENDING):
        _move(correction, State.WITHDRAWN)
        _no_longer_named(scorecard, _summary(correction)["criteria"])


def send(grading: Grading) -> None:
    """Queues all drafts. They go to the agent one at a time."""
    with changing(grading) as scorecard:
        if not (drafts := scorecard.in_state(State.DRAFT)):
            raise Refused("There is no draft to send.")
        if problem := scorecard.why_not_send():
            raise Refused(problem)
        for draft in drafts:
            draft.queued_at = timezone.now()
            _move(draft, State.QUEUED)
        _send_next(scorecard)


def _send_next(scorecard: Scorecard) -> None:
    grading = scorecard.grading
    queued = scorecard.in_state(State.QUEUED)
    if queued and not scorecard.in_state(State.SENT):
        _dispatch(scorecard, queued[0])
    announce(grading)


def _dispatch(scorecard: Scorecard, correction: Correction) -> None:
    correction.route = route_of(scorecard.grading)
    correction.asked_of = scorecard.grading.revision
    correction.sent_at = timezone.now()
    _move(correction, State.SENT)
    misses.record(Grading.objects.filter(pk=correction.grading_id))
    if correction.route == Route.AUTOMATIC:
        ask_agent_later(correction)


def ask_agent_later(correction: Correction) -> None:
    queue.enqueue("scoring.ask_agent", correction_id=correction.pk)


def is_awaited(correction: Correction, route: str) -> bool:
    return correction.state == State.SENT and correction.route == route


def take_answer(correction: Correction, answer: Answer) -> None:
    """The agent's own answer. One that comes twice, or late, is dropped."""
    with changing(correction.grading) as scorecard:
        correction = scorecard.correction(correction.number)
        if is_awaited(correction, Route.AUTOMATIC):
            close_and_tell(scorecard, correction, answer)


def close_and_tell(scorecard: Scorecard, correction: Correction, answer: Answer) -> None:
    _close(scorecard, correction, answer)
    grading = scorecard.grading
    notices.announce(grader_topic(grading.grader_id), f"answered {grading.code}")


def can_attach_artifact(grading: Grading, correction: Correction) -> bool:
    """A result applies only to the revision that it was asked of."""
    latest = correction.state == State.SENT or correction.round == grading.round
    fits = latest and correction.result is None and correction.asked_of_id == grading.revision_id
    # After a change of route, the agent may be at work on this same revision.
    in_other_hands = grading.corrections.filter(state=State.SENT).exclude(route=Route.RECORDED)
    return fits and not in_other_hands.exists()


def attach(grading: Grading, number: int, answer: Answer) -> None:
    """The recorded route: the grader brings what came back, or goes on without it."""
    with changing(grading) as scorecard:
        grading, correction = scorecard.grading, scorecard.correction(number)
        if correction.route != Route.RECORDED or correction.state not in Correction.COUNTED:
            raise Refused(f"Correction {number} is not one that you recorded as sent.")
        if answer.artifact and not can_attach_artifact(grading, correction):
            raise Refused(f"The app has moved on since correction {number} was asked of it.")
        check_fits(correction, answer)
        if answer.artifact or answer.transcripts:
            grading.handled_identifying_material = True
            grading.save(update_fields=["handled_identifying_material"])
        if correction.state == State.SENT:
            _close(scorecard, correction, answer)
        else:
            keep_result(scorecard, correction, answer)
            announce(grading)


def after_one_correction(
    grading: Grading, seen: marks.Seen, *, message: str = "", fixed_by: int | None = None
) -> None:
    """Marks a criterion that works now.

    Where no correction is on record for it, `fixed_by` names another's that repaired it too, or,
    on the recorded route, `message` is what was sent elsewhere.
    """
    with marks.judging(grading, seen) as (scorecard, mark), ExitStack() as verdict:
        scorecard.refuse_if_no_corrections()
        if fixed_by is not None:
            verdict.enter_context(marks.implying_failure(scorecard, mark))
            began = scorecard.correction(fixed_by).round
            if began is None:
                raise Refused(f"Correction {fixed_by} has not been answered yet.")
            mark.failed_rounds = sorted({*mark.failed_rounds, began - 1})
        elif message.strip():
            _record_sent_elsewhere(scorecard, message, seen.key)
        for correction in scorecard.naming(mark, State.SENT):
            if correction.route == Route.RECORDED:
                _close(scorecard, correction, Answer())
        marks.works_now(scorecard, mark, seen.mode)


def _record_sent_elsewhere(scorecard: Scorecard, message: str, key: str) -> None:
    if route_of(scorecard.grading) != Route.RECORDED:
        raise Refused("In this study corrections are sent from here. Press c to write one.")
    if in_flight := scorecard.in_state(State.SENT):
        raise Refused(f"Finish correction {in_flight[0].number} first, in the Corrections tab.")
    correction = _write(scorecard, len(scorecard.corrections) + 1, message, [key], 0)
    scorecard.corrections.append(correction)
    _dispatch(scorecard, correction)


def check_fits(correction: Correction, answer: Answer) -> None:
    """Refuses the usual slips in choosing files. Graders read this, so it names no path."""
    for file in answer.transcripts:
        if _SOURCE.search(file.name):
            raise Refused("That transcript is a file of source code. Choose the session's log.")
    if not (answer.artifact and correction.asked_of):
        return
    before = {each.path for each in store.entries(correction.asked_of.artifact)}
    roots = Counter(
        each.path[:start]
        for each in store.entries(answer.artifact)
        for start in (0, *(slash.end() for slash in re.finditer("/", each.path)))
        if each.path[start:] in before
    )
    copies = [root for root, shared in roots.items() if 2 * shared > len(before)]
    if len(copies) > 1 and "" not in copies and len(before) > 1:
        raise Refused(
            f"That archive holds {len(copies)} apps like this one. Pack only this run's folder."
        )


def change_transcripts(
    correction: Correction, files: Sequence[StoredFile], lead: Person, *, replacing: bool
) -> None:
    """Also once the grading is submitted, since no mark rests on them."""
    grading = locked(correction.grading)
    if replacing:
        correction.transcripts.all().delete()
        if correction.usage and correction.usage.from_transcripts:
            correction.usage.delete()
            correction.refresh_from_db()
    for file in files:
        _add_transcript(correction, file)
    if files or replacing:
        costs.record_usage(correction)
        after = [file.blob for file in files]
        action = "replaced transcripts" if replacing else "added transcripts"
        history.record(grading, lead, action, f"correction {correction.number}", after=after)


def _add_transcript(correction: Correction, file: StoredFile) -> None:
    grading = correction.grading
    correction.transcripts.get_or_create(
        run=grading.run, owner=grading.owner_key, blob=file.blob, defaults=asdict(file)
    )


def _close(scorecard: Scorecard, correction: Correction, answer: Answer) -> None:
    grading = scorecard.grading
    grading.round += 1
    grading.save(update_fields=["round"])
    correction.round, correction.answered_at = grading.round, timezone.now()
    keep_result(scorecard, correction, answer)
    _move(correction, State.ANSWERED)
    _send_next(scorecard)


def keep_result(scorecard: Scorecard, correction: Correction, answer: Answer) -> None:
    grading = scorecard.grading
    run, kept = grading.run, dict[str, Any]()
    if grading.revision and grading.revision.removed:
        answer = _with_paths_put_back(answer, grading.revision.removed)
    if answer.artifact:
        correction.result = grading.revision = run.revisions.create(
            artifact=answer.artifact,
            removed=answer.removed,
            owner=grading.owner_key,
            parent=grading.revision,
            number=grading.revision.number + 1 if grading.revision else 0,
        )
        grading.save(update_fields=["revision"])
        launches.move_to_new_revision(scorecard)
        kept["revision"] = grading.revision.number
    sent.store(run, answer.rows, owner=grading.owner_key, turn=correction.number)
    for file in answer.transcripts:
        _add_transcript(correction, file)
        kept.setdefault("transcripts", []).append(file.blob)
    if answer.transcripts and not answer.spend:
        costs.record_usage(correction)
    if answer.spend:
        correction.usage = run.usages.create(scope=Usage.Scope.CORRECTION, **asdict(answer.spend))
    elif answer.metered:
        costs.record_metered(correction, answer.metered)
    correction.reply = answer.reply or correction.reply
    correction.save()
    if kept:
        _log(correction, "kept a result", after=kept, by_grader=correction.route == Route.RECORDED)


def _with_paths_put_back(answer: Answer, earlier: str) -> Answer:
    if not answer.artifact:
        return answer
    artifact, removed = removals.put_back_as_before(answer.artifact, answer.removed, earlier)
    apps_own = removals.no_longer_transcripts(removed)
    transcripts = [each for each in answer.transcripts if each.blob not in apps_own]
    return replace(answer, artifact=artifact, removed=removed.save(), transcripts=transcripts)


def _move(correction: Correction, state: str) -> None:
    before, correction.state = correction.state, state
    correction.version += 1
    correction.save()
    from_the_agent = state == State.ANSWERED and correction.route != Route.RECORDED
    _log(correction, "moved a correction", before=before, after=state, by_grader=not from_the_agent)


def _log(correction: Correction, action: str, *, by_grader: bool = True, **change: Any) -> None:
    grading = correction.grading
    actor = grading.grader if by_grader else None
    history.record(grading, actor, action, f"correction {correction.number}", **change)


def _summary(correction: Correction) -> dict[str, Any]:
    keys = [criterion.key for criterion in correction.criteria.all()]
    return {"message": correction.message, "criteria": keys}
