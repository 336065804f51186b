"""What the sandbox's jobs share: their order, their tries, and ending them at shutdown."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import Error, connection, transaction

from benchmark.jobs import queue, workers
from benchmark.jobs.notices import announce, owner_topic, study_topic
from benchmark.sandbox.diagnose.failures import Interrupted
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.models import Attempt, Build, Launch, SmokeTest
from benchmark.sandbox.runtimes.base import Checkpoint, Runtime
from benchmark.sandbox.runtimes.containers import Containers
from benchmark.sandbox.runtimes.processes import Processes

# Priorities. A smoke test in a second mode comes one step after those in the first.
GRADER_WAITING, PREPARING, PREPARING_LATER, LEAD_WAITING, BACKGROUND = 30, 20, 15, 10, 0

TRIES = 3
PAUSE_SECONDS = 1.0  # Before the second try; three times that before the third.
BATCH_SECONDS = 0.2

_under_way: dict[threading.Event, threading.Event] = {}  # Told to stop, and has stopped.


def runtime_of(contained: bool) -> Runtime:
    return Containers() if contained else Processes()


def job_key(key: str) -> str:
    return f"sandbox:{key}"


@transaction.atomic(savepoint=False)
def enqueue(
    row: Build | Attempt, priority: int, *, faults: int = 0, can_wait: bool = False
) -> None:
    """Queues the job that brings the row forward; after environment faults, with a pause."""
    name = f"sandbox.{row._meta.model_name}"
    if isinstance(row, SmokeTest) and row.build_id:
        priority += 2  # Built already: its result comes before the next build.
    worker = sound_holder(row)
    pause = PAUSE_SECONDS * (2 * faults - 1) if faults else can_wait * LIMITS.courtesy_seconds
    key = job_key(row.key)
    queue.enqueue(name, key=key, priority=priority, worker=worker, pause=pause, row=row.key)


def sound_holder(row: Build | Attempt) -> str:
    """The worker that has it, if there is a team and that one can go on."""
    if not settings.TEAM:
        return ""
    holder = type(row)._default_manager.filter(pk=row.pk).values("worker")
    return workers.sound().filter(name__in=holder).values_list("name", flat=True).first() or ""


def announce_status(attempt: Attempt) -> None:
    if isinstance(attempt, Launch):
        row = Launch.objects.filter(pk=attempt.pk)  # It may have been handed over meanwhile.
        for study, owner in row.values_list("revision__run__study", "owner"):
            announce(study_topic(study))
            announce(owner_topic(owner))
    else:
        tests = SmokeTest.objects.filter(pk=attempt.pk)
        for study in tests.values_list("revision__run__study", flat=True):
            announce(study_topic(study))


def log_notices(**which: object) -> Callable[[], None]:
    """A callback for new log lines, which tells these launches' owners a few times a second."""
    pending = threading.Lock()

    def send() -> None:
        pending.release()
        try:
            launches = Launch.objects.filter(released_at=None, **which)
            for owner in set(launches.values_list("owner", flat=True)):
                announce(owner_topic(owner), "log")
        except Exception:  # The next lines bring another notice.
            return
        finally:
            connection.close()

    def notice() -> None:
        if pending.acquire(blocking=False):
            timer = threading.Timer(BATCH_SECONDS, send)
            timer.daemon = True
            timer.start()

    return notice


@contextmanager
def interruptible(is_wanted: Callable[[], bool]) -> Iterator[Checkpoint]:
    stop, stopped = threading.Event(), threading.Event()

    def checkpoint() -> None:
        try:
            if stop.is_set() or not is_wanted():
                raise Interrupted
        except Error:  # The work goes on while the database is away.
            connection.close()

    _under_way[stop] = stopped
    try:
        yield checkpoint
    finally:
        del _under_way[stop]
        stopped.set()


def interrupt_all() -> None:
    under_way = _under_way.copy()
    for stop in under_way:
        stop.set()
    for stopped in under_way.values():
        stopped.wait(15)
