"""Jobs: carrying a message to the agent on the automatic route, and getting next runs ready."""

from itertools import chain

from benchmark.agents import resuming, turns
from benchmark.agents.base import AgentFault, LastingFault
from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile
from benchmark.jobs.outages import retry_during_outage
from benchmark.jobs.registry import handler
from benchmark.studies.models import Route, Study
from benchmark.transcripts.reading import read_files
from benchmark.wording import dollars
from grading.accounts.models import Person, Role
from grading.scoring import corrections, relay
from grading.scoring.assignment import ahead, lineup
from grading.scoring.models import Correction, Grading


def _hand_over(error: Exception, correction_id: int) -> None:
    fault = str(error) or type(error).__name__
    if isinstance(error, AgentFault) and error.spend and error.spend.cost:
        cost = dollars(error.spend.cost)
        fault += f"\nThe last try cost {cost}, which is not counted for the run."
    if correction := _in_flight(correction_id):
        relay.hand_over(correction, fault)


def _in_flight(correction_id: int) -> Correction | None:
    awaited = Correction.objects.filter(state=Correction.State.SENT, route=Route.AUTOMATIC)
    return awaited.filter(pk=correction_id).first()


def _conversation(grading: Grading) -> list[StoredFile]:
    """Each grading goes on from its own last turn, and the first of them from the run's."""
    answered = grading.corrections.exclude(round=None).order_by("-round")
    own = (resuming.as_files(each.transcripts.all()) for each in answered)
    run = grading.run
    return resuming.latest_conversation(run.agent, chain(own, [resuming.first_conversation(run)]))


@handler("scoring.ask_agent", queue="agent", gave_up=_hand_over)
@blobs.storing()
def ask_agent(correction_id: int) -> None:
    correction = _in_flight(correction_id)
    if correction is None:
        return
    grading, run = correction.grading, correction.grading.run
    try:
        if correction.asked_of is None:
            raise LastingFault("The run has no artifact to correct.")
        artifact, conversation = correction.asked_of.artifact, _conversation(grading)
        message = correction.for_the_agent
        turn = turns.take(
            turns.Ask(run.agent, run.agent_settings, message, run.study, artifact, conversation)
        )
    except LastingFault as fault:
        _hand_over(fault, correction_id)
        return
    read_files(turn.transcripts)  # Parsed first, so that the database is not locked meanwhile.
    answer = corrections.Answer(
        turn.artifact,
        turn.transcripts,
        turn.reply,
        turn.spend,
        turn.metered,
        turn.removed,
        turn.sent,
    )
    retry_during_outage(corrections.take_answer, correction, answer)


@handler("scoring.line-up", queue="upkeep", every=30)
def line_up() -> None:
    """So that after an import, a grader's claim seldom has to do this first."""
    for study in Study.objects.filter(memberships__role=Role.GRADER).distinct():
        lineup.bring_up_to_date(study)


@handler(ahead.JOB, queue="launch")
def prepare(study_id: int, person_id: int) -> None:
    study = Study.objects.filter(pk=study_id).first()
    person = Person.objects.filter(pk=person_id).first()
    if study and person:
        ahead.prepare(study, person)
