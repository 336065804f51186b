"""The jobs that run probes. They are here since they give up stored files."""

import logging
from contextlib import suppress

from benchmark.jobs.registry import handler
from benchmark.probes import actions, pictures, running, starting, upkeep
from benchmark.probes.models import Probe
from benchmark.sandbox.build import building
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.launch import attempts, launching
from grading.exchange import stored_files

logger = logging.getLogger(__name__)


def _give_up(error: Exception, probing: str, faults: int) -> None:
    logger.error("Gave up on a probe.", exc_info=error)
    stored_files.remove_after_commit(running.give_up(probing))


@handler(actions.JOBS[Probe.Kind.SCRIPT], queue=pictures.QUEUE, gave_up=_give_up)
@handler(actions.JOBS[Probe.Kind.AGENT], queue="agent-probe", gave_up=_give_up)
def probe(probing: str, faults: int) -> None:
    stored_files.remove_after_commit(running.advance(probing, faults))


@handler(actions.GIVE_JOBS, queue="exchange")
def give_jobs(probe: int, probings: list[int], urgency: int) -> None:
    actions.give_jobs(probe, probings, urgency)


@handler("probes.ask-for-missed", queue="upkeep", every=60)
def ask_for_missed() -> None:
    with suppress(EnvironmentFault):  # The next round will do.
        upkeep.catch_up()


attempts.after_smoke_test(upkeep.after_smoke_test)
launching.when_asked_for(upkeep.hurry)
building.also_for(starting.awaiting, upkeep.after_smoke_test)
