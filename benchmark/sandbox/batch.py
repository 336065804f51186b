"""Seeing smoke tests through from a command, beside a server or without one."""

import threading
import time
from collections.abc import Callable, Sequence

from django.db import connection

from benchmark.artifacts.models import Revision
from benchmark.jobs import queue, workers
from benchmark.jobs.models import Job
from benchmark.jobs.registry import LANES
from benchmark.jobs.running import perform_next
from benchmark.sandbox import actions, work
from benchmark.sandbox.models import UNDER_WAY, SmokeTest, Status

POLL_SECONDS = 0.1


def see_through(
    revisions: Sequence[Revision], report: Callable[[int, int], None], *, again: bool = False
) -> None:
    """Returns once each has a result. `report` gets how many tests are done, and of how many."""
    tests = SmokeTest.objects.filter(revision__in=revisions)
    for test in tests.exclude(status__in=UNDER_WAY):
        if again or test.status == Status.ENVIRONMENT_FAULT:
            actions.retry_smoke(test.revision, mode=test.mode)
    for revision in revisions:
        actions.smoke_test(revision, priority=work.LEAD_WAITING)
    total, finished = tests.count(), threading.Event()
    threads = [
        threading.Thread(target=_work, args=[finished], daemon=True) for _ in range(LANES["build"])
    ]
    for thread in threads:
        thread.start()
    try:
        while left := tests.filter(status__in=UNDER_WAY).count():
            report(total - left, total)
            queue.recover()
            time.sleep(POLL_SECONDS)
        report(total, total)
    finally:
        finished.set()
        while any(thread.is_alive() for thread in threads):
            work.interrupt_all()  # Whatever is cut short stays queued.
            time.sleep(POLL_SECONDS)


def _work(finished: threading.Event) -> None:
    lane = Job.objects.filter(lane="build")
    try:
        while not finished.is_set():
            # A server's builds count too, so that the two do not crowd the machine together.
            has_room = lane.filter(state=Job.State.RUNNING).count() < LANES["build"]
            is_asked_for = lane.filter(state=Job.State.QUEUED, priority__gte=work.LEAD_WAITING)
            is_ours = not workers.at_work().exists()  # A team's builds belong on its workers.
            if not (is_ours and has_room and is_asked_for.exists() and perform_next("build")):
                finished.wait(POLL_SECONDS)
    finally:
        connection.close()
