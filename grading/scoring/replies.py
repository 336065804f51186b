"""The agent's reply to a correction, however the correction reached it."""

from contextlib import suppress

from benchmark.artifacts.blobs import DamagedFile
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Route
from benchmark.transcripts.replies import last_reply
from grading.scoring.models import Correction


def reply_to(correction: Correction) -> str:
    """One that was not given with the result is read from the transcripts, which may change."""
    reply = correction.reply
    if not reply and correction.route != Route.AUTOMATIC:
        with suppress(DamagedFile):  # The run's page tells of the damage.
            reply = _from_transcripts(correction)
    return reply and known_secrets.of_run(correction.grading.run).hide(reply)


def _from_transcripts(correction: Correction) -> str:
    if not (files := list(correction.transcripts.all())):
        return ""
    # A result may bring the file of an earlier turn along, whose last reply is not this one.
    grading = correction.grading
    earlier = grading.corrections.filter(round__lt=correction.round or 0)
    old = {*earlier.values_list("transcripts__blob", flat=True)}
    old.update(grading.run.transcripts.filter(owner="").values_list("blob", flat=True))
    return last_reply([each for each in files if each.blob not in old], correction.message)
