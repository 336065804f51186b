"""The automatic route: a job carries the message to the agent."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark.agents.base import Request, agent_named
from benchmark.artifacts import blobs, store
from benchmark.artifacts.intake import StoredFile, read_delivery
from benchmark.jobs.registry import handler
from grading.scoring import corrections
from grading.scoring.models import Correction


def _give_up(error: Exception, correction_id: int) -> None:
    if correction := _in_flight(correction_id):
        corrections.take_back(correction, str(error) or type(error).__name__)


def _in_flight(correction_id: int) -> Correction | None:
    return Correction.objects.filter(pk=correction_id, state=Correction.State.SENT).first()


@handler("scoring.ask_agent", lane="agent", gave_up=_give_up)
def ask_agent(correction_id: int) -> None:
    correction = _in_flight(correction_id)
    if correction is None or correction.asked_of is None:
        return
    run = correction.grading.run
    with TemporaryDirectory(prefix="firsttry-agent-") as folder:
        workspace = Path(folder)
        store.check_out(correction.asked_of.artifact, workspace)
        request = Request(workspace, correction.message, run.agent_settings)
        reply = agent_named(run.agent).correct(request)
        delivery = read_delivery(workspace)
    transcripts = list(delivery.transcripts)
    if reply.transcript is not None:
        name = f"correction-{correction.number}.json"
        transcripts.append(StoredFile(name, blobs.put(reply.transcript), len(reply.transcript)))
    answer = corrections.Answer(delivery.artifact, transcripts, reply.text, reply.spend)
    corrections.take_answer(correction, answer)
