"""Doing a claimed job, and the loop that does jobs with no broker: alone, and in commands."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from queue import SimpleQueue

from django.db import DatabaseError, close_old_connections, connection
from django.db.models import Count, QuerySet

from benchmark.jobs import queue, workers
from benchmark.jobs.models import Job
from benchmark.jobs.outages import DATABASE_AWAY, outage_in, retry_during_outage
from benchmark.jobs.registry import CAPACITY, handlers

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.5  # Other processes can queue rows without waking this one.
COMMAND_POLL_SECONDS = 0.2


def perform(job: Job) -> datetime | None:
    """Returns when to try it again, if it failed and has tries left."""
    try:
        with _keeping_lease(job):
            handlers()[job.name].work(**job.arguments)
    except Exception as error:
        logger.warning("Job %s failed: %s", job.name, error)
        logger.debug("Job %s failed here:", job.name, exc_info=True)
        if outage_in(error) == DATABASE_AWAY:
            return retry_during_outage(queue.release, job)
        return retry_during_outage(queue.fail, job, error)
    retry_during_outage(queue.finish, job)
    return None


@contextmanager
def _keeping_lease(job: Job) -> Iterator[None]:
    done = threading.Event()

    def renew() -> None:
        while not done.wait(workers.lease().total_seconds() / 4):
            try:
                queue.renew(job)
            except DatabaseError as error:
                logger.warning("Could not renew the lease of job %s: %s", job.name, error)
            finally:
                connection.close()

    threading.Thread(target=renew, name="lease", daemon=True).start()
    try:
        yield
    finally:
        done.set()


class Recovery:
    """Recovers lost jobs, round after round.

    After the database was away, all leases have lapsed. So a lease counts only once the rounds
    have followed each other for half of one, in which time a living holder renews it.
    """

    def __init__(self) -> None:
        self._steady_since = self._last_round = time.monotonic()

    def run(self, *, by_lease: bool = True) -> None:
        grace = workers.lease().total_seconds() / 2
        is_steady = self._last_round - self._steady_since > grace
        is_recent = time.monotonic() - self._last_round < grace
        queue.recover(by_lease=by_lease and is_steady and is_recent)
        now = time.monotonic()
        if now - self._last_round > grace:
            self._steady_since = now
        self._last_round = now


class JobLoop(threading.Thread):
    """Claims the wanted jobs as places come free, and does each in a thread.

    A thread stays for later jobs, since a new connection to SQLite must read the whole schema.
    """

    def __init__(
        self, wanted: Callable[[], QuerySet[Job]] = Job.objects.all, *, upkeep: bool = False
    ) -> None:
        super().__init__(name="jobs", daemon=True)
        self._wanted = wanted
        self._stopping = threading.Event()
        self._doing: list[Job] = []
        self._claimed = SimpleQueue[Job | None]()  # None ends a thread.
        self._threads = 0
        self._upkeep_due = {each: 0.0 for each in handlers().values() if upkeep and each.every}

    def stop(self) -> None:
        """It takes no more jobs. Those under way go on."""
        self._stopping.set()
        queue.work_arrived.set()
        self.join()

    def is_busy(self) -> bool:
        return bool(self._doing)

    def run(self) -> None:
        recovery, complaint, look_at = Recovery(), "", 0.0
        while True:
            queue.work_arrived.clear()
            if self._stopping.is_set():
                break
            try:
                if time.monotonic() >= look_at:  # Not for each job that arrives.
                    recovery.run()
                    self._queue_upkeep()
                    look_at = time.monotonic() + POLL_SECONDS / 2
                self._fill_places()
                complaint = ""
            except Exception as error:
                if str(error) != complaint:
                    complaint = str(error)
                    logger.exception("Could not hand out jobs; trying again.")
                connection.close()
            queue.work_arrived.wait(POLL_SECONDS)
        for _ in range(self._threads):
            self._claimed.put(None)
        connection.close()

    def _queue_upkeep(self) -> None:
        now = time.monotonic()
        for upkeep, due in self._upkeep_due.items():
            if upkeep.every and due <= now:
                queue.enqueue_upkeep(upkeep)
                self._upkeep_due[upkeep] = now + upkeep.every

    def _fill_places(self) -> None:
        for name, count in queue.due(self._wanted()).values_list("queue").annotate(Count("pk")):
            places = CAPACITY[name] - sum(job.queue == name for job in [*self._doing])
            for _ in range(min(count, places)):
                if not (job := queue.claim(self._wanted().filter(queue=name))):
                    break
                self._doing.append(job)
                self._claimed.put(job)
                if len(self._doing) > self._threads:
                    # No executor, whose threads would keep a command from ending.
                    threading.Thread(target=self._do_jobs, name="job", daemon=True).start()
                    self._threads += 1

    def _do_jobs(self) -> None:
        while job := self._claimed.get():
            try:
                perform(job)
            except BaseException:  # Its lease runs out, and it is queued again.
                logger.exception("Could not record the end of job %s.", job.name)
            finally:
                close_old_connections()
                self._doing.remove(job)
                queue.work_arrived.set()
        connection.close()


def finish_here(jobs: QuerySet[Job]) -> list[Job]:
    """Does them in this thread, or waits for whoever has them. Returns those that were given up."""
    these = Job.objects.filter(pk__in=[job.pk for job in jobs])
    recovery = Recovery()
    while these.exclude(state=Job.State.FAILED).exists():
        recovery.run()
        if queue.due(these).exists() and (job := queue.claim(these)):
            perform(job)
        else:
            time.sleep(COMMAND_POLL_SECONDS)
    return list(these)


def run_jobs_until(
    is_done: Callable[[], bool],
    wanted: Callable[[], QuerySet[Job]],
    *,
    interrupt: Callable[[], None] | None = None,
) -> None:
    """For a command, which works beside a server or without one.

    At the end, `interrupt` is called until the jobs under way have ended. Without one they are
    waited for, unless `is_done` raised: then they are left to end with the process.
    """
    loop = JobLoop(wanted)
    loop.start()
    try:
        while not is_done():
            time.sleep(COMMAND_POLL_SECONDS)
    finally:
        loop.stop()
        while interrupt and loop.is_busy():
            interrupt()
            time.sleep(COMMAND_POLL_SECONDS)
    while loop.is_busy():
        time.sleep(COMMAND_POLL_SECONDS)
