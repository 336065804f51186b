"""The jobs that take pictures of the apps. They are here since they give up stored files."""

import logging
from contextlib import suppress

from benchmark.jobs.registry import handler
from benchmark.probes import pictures
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.launch import attempts
from grading.exchange import stored_files

logger = logging.getLogger(__name__)


def _give_up(error: Exception, test: str) -> None:
    logger.error("Gave up on a picture.", exc_info=error)
    stored_files.remove_after_commit(pictures.give_up(test, error))


@handler(pictures.JOB, queue=pictures.QUEUE, gave_up=_give_up)
def take(test: str) -> None:
    stored_files.remove_after_commit(pictures.take(test))


@handler("probes.catch-up", queue="upkeep", every=60, on_each_worker=True)
def catch_up() -> None:
    with suppress(EnvironmentFault):  # The next round will do.
        pictures.catch_up()


attempts.after_smoke_test(pictures.ask_for)
