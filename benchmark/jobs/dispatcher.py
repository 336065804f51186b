"""Hands job rows to Celery as lanes come free."""

import logging
import threading
import time
from collections import Counter

from celery import shared_task
from django.db import connection

from benchmark.jobs import queue
from benchmark.jobs.models import Job
from benchmark.jobs.registry import LANES, handlers
from benchmark.jobs.running import perform

logger = logging.getLogger(__name__)

# Other processes queue rows without waking this one.
POLL_SECONDS = 0.5


@shared_task(name="firsttry.perform", ignore_result=True)
def perform_job(job_id: int) -> None:
    try:
        held = Job.objects.filter(pk=job_id, state=Job.State.RUNNING, holder=queue.this_process())
        if job := held.first():
            perform(job)
    finally:
        connection.close()


class Dispatcher(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self._stopping = threading.Event()
        self._next_due: dict[str, float] = {}

    def stop(self) -> None:
        self._stopping.set()
        queue.work_arrived.set()
        self.join()

    def run(self) -> None:
        while not self._stopping.is_set():
            queue.work_arrived.clear()
            try:
                queue.recover()
                self._queue_upkeep()
                self._fill_lanes()
            except Exception:
                logger.exception("Could not hand out jobs; trying again.")
                connection.close()
            queue.work_arrived.wait(POLL_SECONDS)
        connection.close()

    def _queue_upkeep(self) -> None:
        now = time.monotonic()
        for kind in handlers.values():
            if kind.every and self._next_due.get(kind.name, now) <= now:
                queue.enqueue(kind.name)
                self._next_due[kind.name] = now + kind.every

    def _fill_lanes(self) -> None:
        if not Job.objects.filter(state=Job.State.QUEUED).exists():
            return
        ours = Job.objects.filter(state=Job.State.RUNNING, holder=queue.this_process())
        running = Counter(ours.values_list("lane", flat=True))
        for lane, capacity in LANES.items():
            for _ in range(capacity - running[lane]):
                job = queue.claim(lane)
                if job is None:
                    break
                perform_job.delay(job.pk)
