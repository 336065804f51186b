"""A grader's verdicts on criteria."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.utils import timezone

from benchmark.studies import scales
from grading.scoring import history, receipts
from grading.scoring.gradings import changing
from grading.scoring.models import Correction, Grading, Mark
from grading.scoring.refusals import Refused, Stale, typed
from grading.scoring.rules import OFF_THE_SCALE, PENDING, Scorecard, is_failing

_VERDICT = ["outcome", "reason", "mode", "failed_rounds", "passed_rounds", "regression"]
_VERDICT += ["worked_in_the_end", "blocked_by_id", "revision_id"]


@dataclass(frozen=True)
class Seen:
    """What the page showed when the grader acted on a criterion."""

    key: str
    version: int | None  # None follows the page's own earlier writes, which may have changed it.
    revision: int
    mode: str = ""
    receipts: Collection[str] = ()  # Of the findings that it had shown.


@contextmanager
def judging(grading: Grading, seen: Seen) -> Iterator[tuple[Scorecard, Mark]]:
    with changing(grading) as scorecard:
        mark = scorecard.mark(seen.key)
        scorecard.refuse_if_locked(seen.key)
        revision = scorecard.grading.revision
        if revision and revision.number != seen.revision:
            raise Stale(f"Not saved: revision {revision.number} has arrived. Judge it on that.")
        if seen.version not in (None, mark.version):
            raise Stale(
                f"Not saved: criterion {seen.key} was changed in another tab. "
                "This page now shows what is stored."
            )
        scorecard.receipts = seen.receipts
        yield scorecard, mark


def as_delivered(
    grading: Grading,
    seen: Seen,
    outcome: str,
    *,
    reason: str = "",
    blocked_by: str = "",
    blocks_dependents: bool = False,
) -> Scorecard:
    """Any outcome of a scale with no corrections. Only the worst can block or be blocked."""
    with judging(grading, seen) as (scorecard, mark):
        scale = scorecard.scale
        if scale.has_corrections or outcome not in scale.keys:
            raise Refused(OFF_THE_SCALE)
        if outcome == scale.worst:
            _give_the_worst(scorecard, mark, seen.mode, reason, blocked_by, blocks_dependents)
        elif blocked_by or blocks_dependents:
            raise Refused(f"Only “{scale.label(scale.worst)}” can block or be blocked.")
        else:
            store(scorecard, mark, outcome, mode=seen.mode)
    return scorecard


def first_try(grading: Grading, seen: Seen) -> Scorecard:
    with judging(grading, seen) as (scorecard, mark):
        scorecard.refuse_if_no_corrections()
        if mark.outcome:
            take_back_implied(scorecard, mark)
        if scorecard.earlier_failures(mark):
            raise Refused(
                f"Criterion {seen.key} was seen to fail, so it is no first try. "
                "If it works now, press 2."
            )
        _refuse_while_pending(scorecard, mark)
        store(scorecard, mark, scales.FIRST_TRY, worked=True, mode=seen.mode)
    return scorecard


def works_now(scorecard: Scorecard, mark: Mark, mode: str) -> None:
    """After one correction; or, where that one was not enough, broken and worked in the end."""
    if scorecard.grading.round in mark.failed_rounds:
        _refuse_while_pending(scorecard, mark)
    if not scorecard.earlier_failures(mark):
        raise Refused(
            f"No correction has been answered since criterion {mark.criterion.key} failed. "
            "After one correction needs its message: press c to write it."
        )
    enough = not scorecard.needed_more_than_one(mark)
    outcome = scales.CORRECTED if enough else scales.BROKEN
    undo = mark.undo if mark.outcome == outcome else None  # The same key, pressed again.
    store(scorecard, mark, outcome, worked=True, mode=mode)
    if undo:
        mark.undo = undo
        mark.save(update_fields=["undo"])


def fails(grading: Grading, seen: Seen) -> Scorecard:
    with judging(grading, seen) as (scorecard, mark):
        scorecard.refuse_if_no_corrections()
        record_failure(scorecard, mark, seen.mode)
    return scorecard


def record_failure(scorecard: Scorecard, mark: Mark, mode: str = "") -> None:
    """It waits for its one correction, unless it has had that."""
    outcome = scales.BROKEN if scorecard.gets_no_correction(mark) else ""
    store(scorecard, mark, outcome, worked=False, mode=mode or mark.mode)


def broken(
    grading: Grading, seen: Seen, *, reason: str = "", blocks_dependents: bool = False
) -> Scorecard:
    with judging(grading, seen) as (scorecard, mark):
        scorecard.refuse_if_no_corrections()
        if not scorecard.gets_no_correction(mark):
            _refuse_while_pending(scorecard, mark)
            if not typed(reason).strip():
                raise Refused(
                    "Broken with no correction needs a reason, or the criterion that blocks it."
                )
        _give_the_worst(scorecard, mark, seen.mode, reason, "", blocks_dependents)
    return scorecard


def blocked(
    grading: Grading, seen: Seen, by: str, reason: str = "", *, blocks_dependents: bool = False
) -> Scorecard:
    with judging(grading, seen) as (scorecard, mark):
        scorecard.refuse_if_no_corrections()
        _give_the_worst(scorecard, mark, seen.mode, reason, by, blocks_dependents)
    return scorecard


def _give_the_worst(
    scorecard: Scorecard, mark: Mark, mode: str, reason: str, by: str, blocks_dependents: bool
) -> None:
    """Out of reach is not seen to fail: once reached, it can still have the best outcome."""
    worst, reason = scorecard.scale.worst, typed(reason).strip()
    if by:
        blocker = scorecard.mark(by)
        if blocker is mark or not is_failing(blocker):
            raise Refused(f"Criterion {by} is not failing, so it blocks nothing. Mark it first.")
        _refuse_while_pending(scorecard, mark)
        store(scorecard, mark, worst, mode=mode, reason=reason, blocker=blocker)
    else:
        blocker = mark
        store(scorecard, mark, worst, worked=False, mode=mode, reason=reason)
    if blocks_dependents:
        for other in scorecard.unjudged(scorecard.dependents(mark)):
            store(scorecard, other, worst, mode=mode, blocker=blocker)


def not_judged(grading: Grading, seen: Seen, reason: str) -> Scorecard:
    with judging(grading, seen) as (scorecard, mark):
        if not (reason := typed(reason).strip()):
            raise Refused("Say why it cannot be judged.")
        _refuse_while_pending(scorecard, mark)
        store(scorecard, mark, scales.NOT_JUDGED, reason=reason)
    return scorecard


def clear(grading: Grading, seen: Seen) -> Scorecard:
    """Takes back this round's verdict. Earlier failures stay on record."""
    with judging(grading, seen) as (scorecard, mark):
        _refuse_while_pending(scorecard, mark)
        if not take_back_implied(scorecard, mark):
            store(scorecard, mark, "")
    return scorecard


@contextmanager
def implying_failure(scorecard: Scorecard, mark: Mark) -> Iterator[None]:
    """Around a change that takes the criterion to have failed, so that a slip can be undone."""
    before = {name: getattr(mark, name) for name in _VERDICT} | {"round": scorecard.grading.round}
    if mark.undo and mark.undo["round"] == before["round"]:
        # A second draft that names it adds nothing to undo.
        before = mark.undo if is_failing(mark) else before | {"undo": mark.undo}
    yield
    mark.undo = before
    mark.save(update_fields=["undo"])


def take_back_implied(scorecard: Scorecard, mark: Mark, *, in_any_round: bool = False) -> bool:
    """Puts back the verdict from before, unless the app or the verdict has changed since."""
    earlier = mark.undo
    if not earlier or not (in_any_round or earlier["round"] == scorecard.grading.round):
        return False
    before = _summary(scorecard, mark)
    for name in _VERDICT:
        setattr(mark, name, earlier[name])
    if (blocker := scorecard.blocker(mark)) and not is_failing(blocker):
        mark.outcome, mark.blocked_by = "", None
    _save(scorecard, mark, before, undo=earlier.get("undo"))
    return True


def forget_round(scorecard: Scorecard, mark: Mark) -> None:
    """What was seen in this round was not the app. What came before stands."""
    now, before = scorecard.grading.round, _summary(scorecard, mark)
    mark.failed_rounds = [each for each in mark.failed_rounds if each != now]
    mark.passed_rounds = [each for each in mark.passed_rounds if each != now]
    mark.regression = any(p < f for p in mark.passed_rounds for f in mark.failed_rounds)
    mark.outcome = scales.FIRST_TRY if mark.passed_rounds and not mark.failed_rounds else ""
    mark.reason, mark.worked_in_the_end, mark.blocked_by = "", False, None
    mark.revision = scorecard.grading.revision
    _save(scorecard, mark, before)


def _refuse_while_pending(scorecard: Scorecard, mark: Mark) -> None:
    for correction in scorecard.naming(mark, *PENDING):
        cure = (
            "Send it and check the result, or withdraw it."
            if correction.state == Correction.State.DRAFT
            else "Wait for the answer, then check again."
        )
        raise Refused(
            f"Correction {correction.number} names criterion {mark.criterion.key}. {cure}"
        )


def store(
    scorecard: Scorecard,
    mark: Mark,
    outcome: str,
    *,
    worked: bool | None = None,
    mode: str = "",
    reason: str = "",
    blocker: Mark | None = None,
) -> None:
    """Replaces the verdict. `worked` is what was seen in this round; None is nothing."""
    grading = scorecard.grading
    scorecard.refuse_if_locked(mark.criterion.key)
    before = _summary(scorecard, mark)
    now = grading.round
    mark.failed_rounds = sorted(set(mark.failed_rounds) - {now}) + [now] * (worked is False)
    mark.passed_rounds = sorted(set(mark.passed_rounds) - {now}) + [now] * (worked is True)
    mark.regression = any(p < f for p in mark.passed_rounds for f in mark.failed_rounds)
    mark.outcome, mark.reason, mark.mode = outcome, reason, mode
    mark.worked_in_the_end = outcome == scales.BROKEN and worked is True
    mark.blocked_by = blocker.criterion if blocker else None
    mark.revision = grading.revision
    if (outcome or worked is not None) and not mark.finding_shown:
        mark.finding_shown = receipts.result_in(scorecard.receipts, grading, mark.criterion.key)
    _save(scorecard, mark, before)


def _save(scorecard: Scorecard, mark: Mark, before: dict[str, Any], undo: Any = None) -> None:
    grading = scorecard.grading
    mark.version += 1
    mark.updated_at, mark.undo = timezone.now(), undo
    mark.save()
    after = _summary(scorecard, mark)
    history.record(
        grading, grading.grader, "marked", mark.criterion.key, before=before, after=after
    )
    if not is_failing(mark):
        for other in scorecard.marks.values():
            if other.blocked_by_id == mark.criterion_id:
                store(scorecard, other, "")  # It is within reach again, and must be judged.


def _summary(scorecard: Scorecard, mark: Mark) -> dict[str, Any]:
    blocker = scorecard.blocker(mark)
    facts = {
        "outcome": mark.outcome,
        "reason": mark.reason,
        "blocked_by": blocker.criterion.key if blocker else "",
        "worked_in_the_end": mark.worked_in_the_end,
        "regression": mark.regression,
        "failed_rounds": scorecard.scale.has_corrections and mark.failed_rounds,
        "mode": mark.mode,
    }
    summary = {name: value for name, value in facts.items() if value}
    if summary and mark.revision:
        summary["revision"] = mark.revision.number
    if summary and mark.finding_shown:
        summary["finding_shown"] = mark.finding_shown
    return summary
