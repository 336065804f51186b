"""A grading that is shown a probe's findings."""

from benchmark.probes.findings import Found, Recorded
from grading.scoring import corrections
from grading.scoring.gradings import changing
from tests.support.pictures import WEBP


def picture(caption, pane=1):
    return Recorded("picture", caption, pane, WEBP + f"{caption} {pane}".encode(), "image/webp")


def pictured(result, why, *more):
    return Found(result, why, [Recorded("step", "Clicked 'Add'", 1), *more, picture(why)])


def answer(grading, *, with_revision=True):
    """Answers the correction that is on its way. Returns the grading's revision."""
    with changing(grading) as scorecard:
        (sent,) = scorecard.in_state("sent")
        artifact = scorecard.grading.revision.artifact if with_revision else None
        corrections.close_and_tell(scorecard, sent, corrections.Answer(artifact))
    return scorecard.grading.revision
