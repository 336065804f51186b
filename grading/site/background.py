"""Doing the jobs: in the server when it runs alone, and in each worker of a team."""

import logging
import os
import sys
from typing import NoReturn

from benchmark.jobs.registry import shutdown_hooks

logger = logging.getLogger(__name__)


class Background:
    def start(self) -> None:
        # Late: a team's web processes do without Celery.
        from benchmark.jobs.dispatcher import Dispatcher
        from grading.site.celery import start_worker

        start_worker()
        self._dispatcher = Dispatcher()
        self._dispatcher.start()

    def stop(self) -> None:
        self._dispatcher.stop()
        for hook in shutdown_hooks:
            try:
                hook()
            except Exception:
                logger.exception("Could not tidy up; the next start will.")


def exit_now() -> NoReturn:
    """Celery's threads would hold the exit until their builds end. The jobs resume later."""
    sys.stdout.flush()
    os._exit(0)
