"""What follows a submission: feedback on a calibration run, or a guess."""

from grading.blinding.masking import masker_for
from grading.blinding.types import BlindDebrief, BlindFeedback
from grading.scoring import debriefs
from grading.scoring.models import Calibration, Grading
from grading.scoring.rules import Progress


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
    known, masker = Progress(calibration.known), masker_for(grading.study)
    rows = []
    for key, mark in Progress(grading).marks.items():
        right = known.marks[key]
        # What came with an import is for leads only.
        why = "" if calibration.known.imported else f"{right.reason}\n{right.note}".strip()
        if right.outcome:
            rows.append(
                BlindFeedback(
                    key, mark.criterion.title, mark.outcome, right.outcome, masker.mask(why)
                )
            )
    return rows
