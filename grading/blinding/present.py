"""Copies what a grader may see of a grading into the allow-listed types."""

import hashlib
import marshal
from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any

from django.db.models import F, FilteredRelation, Q, prefetch_related_objects

from benchmark.sandbox.models import Launch, Status
from benchmark.sandbox.queries import holdup
from benchmark.studies.models import Mode, RatingScale, Route
from benchmark.studies.scales import Scale
from grading.blinding.masking import Masker, masker_for
from grading.blinding.types import (
    BlindCorrection,
    BlindCriterion,
    BlindDebrief,
    BlindFeedback,
    BlindGrading,
    BlindLaunch,
    BlindOutcome,
    BlindRating,
)
from grading.preview.calls import marked
from grading.preview.panes import pane_path
from grading.scoring import corrections, debriefs, evidence, launches
from grading.scoring.models import Calibration, Correction, Grading, Mark
from grading.scoring.replies import reply_to
from grading.scoring.rules import PENDING, Scorecard, is_failing

State = Correction.State

OPENINGS = {
    (Mode.CONTAINER, Status.BUILD_FAILED): "The container image does not build.",
    (Mode.CONTAINER, Status.START_FAILED): "The container does not stay up.",
    (Mode.CONTAINER, Status.UNREACHABLE): "The container runs, but the app does not answer.",
    (Mode.DEV, Status.BUILD_FAILED): "A clean install fails.",
    (Mode.DEV, Status.START_FAILED): "After a clean install, the app does not stay up.",
    (Mode.DEV, Status.UNREACHABLE): "After a clean install, the app starts but does not answer.",
}


def present(scorecard: Scorecard) -> BlindGrading:
    grading, scale = scorecard.grading, scorecard.scale
    modes = launches.modes_of(scorecard)
    masker = cache(lambda: masker_for(grading.study))  # Often there is no text to mask.
    behind = scorecard.behind_a_failure()
    ratings = _rating_scales(grading)
    recorded = [each for each in scorecard.corrections if each.route == Route.RECORDED]
    prefetch_related_objects(recorded, "transcripts")
    return BlindGrading(
        code=grading.code,
        task_title=grading.run.task.title,
        state_label=grading.get_state_display(),
        locked=grading.state != Grading.State.OPEN,
        calibration=grading.kind == Grading.Kind.CALIBRATION,
        preview=grading.kind == Grading.Kind.PREVIEW,
        outcomes=tuple(present_outcome(scale, key) for key in scale.keys),
        has_corrections=scale.has_corrections,
        first_delivery_only=grading.first_delivery_only and scale.has_corrections,
        could_tell=grading.could_tell,
        blind=grading.blind,
        recorded=grading.study.route == Route.RECORDED,
        records_evidence=not evidence.why_not_kept(grading),
        findings_withheld=grading.findings == Grading.Findings.WITHHELD,
        revision=grading.revision.number if grading.revision else 0,
        round=grading.round,
        criteria=[
            _criterion(scorecard, mark, modes[key], key in behind)
            for key, mark in scorecard.marks.items()
        ],
        ratings=[BlindRating(each.key, each.title, each.guidance, each.value) for each in ratings],
        corrections=[_correction(grading, each, masker) for each in scorecard.corrections],
        rubric_version=_rubric_version(scorecard, ratings),
        reopened=bool(grading.reopened_for),
        marked=sum(map(scorecard.is_settled, scorecard.marks.values())),
        drafts=len(scorecard.in_state(State.DRAFT)),
        waiting=bool(scorecard.in_state(State.SENT)),
        why_not_send=scorecard.why_not_send(),
        why_not_submit=scorecard.why_not_submit(),
    )


def present_outcome(scale: Scale, key: str) -> BlindOutcome:
    return BlindOutcome(key, scale.label(key), scale.tone(key))


def _rating_scales(grading: Grading) -> list[Any]:
    """Each with the `value` that the grading gives it."""
    scales = RatingScale.objects.filter(task=grading.run.task_id).annotate(
        own=FilteredRelation("ratings", condition=Q(ratings__grading=grading.pk)),
        value=F("own__value"),
    )
    return sorted(scales.order_by(), key=attrgetter("position"))


def _rubric_version(scorecard: Scorecard, scales: list[RatingScale]) -> str:
    criteria = (mark.criterion for mark in scorecard.marks.values())
    shown: list[tuple[Any, ...]] = [(s.key, s.title, s.guidance) for s in scales]
    shown += [(c.key, c.title, c.steps, c.passing, c.failing, c.panes) for c in criteria]
    shown += [(each.key, each.label) for each in scorecard.scale.outcomes]
    return hashlib.sha256(marshal.dumps(shown, 2)).hexdigest()[:12]


def _criterion(scorecard: Scorecard, mark: Mark, mode: str, must_wait: bool) -> BlindCriterion:
    criterion = mark.criterion
    pending = scorecard.naming(mark, *PENDING)
    state = "blocked" if mark.blocked_by_id else scorecard.scale.tone(mark.outcome)
    unjudged = not mark.outcome and not mark.failed_rounds
    return BlindCriterion(
        key=criterion.key,
        title=criterion.title,
        steps=tuple(criterion.steps),
        passing=criterion.passing,
        failing=criterion.failing,
        layer=criterion.layer,
        mode=mode,
        panes=criterion.panes,
        version=mark.version,
        outcome=mark.outcome,
        state=state or ("failing" if is_failing(mark) else ""),
        remark=_remark(scorecard, mark, pending),
        reason=mark.reason,
        note=mark.note,
        screenshots=tuple(
            (scorecard.grading.code, *each) for each in scorecard.screenshots[criterion.key]
        ),
        locked=scorecard.is_locked(criterion.key),
        needs_attention=scorecard.awaits_check(mark) or (unjudged and not must_wait),
        invites_recheck=scorecard.invites_recheck(mark),
        can_block=is_failing(mark),
        would_block=tuple(
            each.criterion.key for each in scorecard.unjudged(scorecard.dependents(mark))
        ),
        needs_message=not pending and not scorecard.earlier_failures(mark),
        needs_reason=not pending and not scorecard.gets_no_correction(mark),
        draft=next((each.number for each in pending if each.state == State.DRAFT), None),
    )


def _remark(scorecard: Scorecard, mark: Mark, pending: list[Correction]) -> str:
    if blocker := scorecard.blocker(mark):
        retired = ", which is retired" if blocker.criterion.retired_at else ""
        return f"Blocked by {blocker.criterion.key}{retired}"
    if pending:
        return "Correction drafted" if pending[0].state == State.DRAFT else "Correction on its way"
    if scorecard.awaits_check(mark):
        return "Check again"
    if mark.worked_in_the_end:
        return "Broken, worked in the end"
    words = scorecard.scale.label(mark.outcome)
    words = words or ("Seen to fail" if is_failing(mark) else "")
    return f"{words}, regression" if words and mark.regression else words


def _correction(
    grading: Grading, correction: Correction, masker: Callable[[], Masker]
) -> BlindCorrection:
    reply = reply_to(correction) if grading.study.show_agent_reply else ""
    return BlindCorrection(
        number=correction.number,
        version=correction.version,
        message=correction.message,
        keys=[criterion.key for criterion in correction.criteria.all()],
        state=correction.state,
        state_label=correction.get_state_display(),
        reply=reply and masker().mask(reply),
        recorded=correction.route == Route.RECORDED,
        revision=correction.result.number if correction.result else None,
        transcripts=correction.transcripts.count() if correction.route == Route.RECORDED else 0,
        can_withdraw=corrections.can_withdraw(correction),
        can_attach_artifact=correction.route == Route.RECORDED
        and corrections.can_attach_artifact(grading, correction),
    )


def present_launches(grading: Grading) -> list[BlindLaunch]:
    masker = cache(lambda: masker_for(grading.study))
    return [present_launch(each, masker) for each in launches.current(grading)]


def present_launch(launch: Launch, masker: Callable[[], Masker]) -> BlindLaunch:
    diagnosis, lines = (
        masker().mask(text) if text else "" for text in (launch.diagnosis, launch.telling_lines)
    )
    opening = OPENINGS.get((Mode(launch.mode), Status(launch.status)), "")
    return BlindLaunch(
        mode=launch.mode,
        status=launch.status,
        starts=launch.starts,
        contained=launch.contained,
        lost_data=launch.lost_data,
        diagnosis=diagnosis or holdup(launch),
        telling_lines=lines,
        suggestion=f"{opening} The log says:\n\n{lines}" if opening and lines else opening,
        pane_paths=tuple(pane_path(launch.key, pane) for pane in (1, 2)),
        is_running=launch.status == Status.READY or bool(launch.addresses),
        service_pages=tuple(
            (masker().mask(name), pane_path(launch.key, 1, path=marked("/", port)))
            for name, port in launch.environment.get("pages", {}).items()
        ),
    )


def debrief_of(grading: Grading) -> BlindDebrief:
    levels = debriefs.levels_to_guess(grading)
    return BlindDebrief(
        code=grading.code,
        factor=levels[0].factor.name if levels else "",
        choices=[level.name for level in levels],
        feedback=_feedback(grading),
    )


def _feedback(grading: Grading) -> list[BlindFeedback]:
    calibration = Calibration.objects.filter(run=grading.run_id).first()
    submitted = grading.state == Grading.State.SUBMITTED
    if calibration is None or grading.kind != Grading.Kind.CALIBRATION or not submitted:
        return []
    known, masker = Scorecard(calibration.known), masker_for(grading.study)
    rows = []
    for key, mark in Scorecard(grading).marks.items():
        right = known.marks[key]
        # What came with an import is for leads only.
        why = "" if calibration.known.imported else f"{right.reason}\n{right.note}".strip()
        if right.outcome:
            own, theirs = (present_outcome(known.scale, each.outcome) for each in (mark, right))
            rows.append(BlindFeedback(key, mark.criterion.title, own, theirs, masker.mask(why)))
    return rows
