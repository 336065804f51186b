"""The rows of jobs: queueing, claiming, finishing, and recovering what a lost process held."""

import json
import threading
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from benchmark.jobs import workers
from benchmark.jobs.models import Job
from benchmark.jobs.registry import Handler, handlers

TRIES = 3

work_arrived = threading.Event()  # Wakes this process's own job loop.


@transaction.atomic(savepoint=False)
def enqueue(
    name: str,
    /,
    *,
    key: str = "",
    priority: int = 0,
    worker: str = "",
    pause: float | None = None,
    **arguments: Any,
) -> Job:
    """Queues a job, unless its twin is waiting; that one then gets the higher priority.

    With `pause`, it is due in that many seconds, whenever its twin was.
    """
    key = key or f"{name}:{json.dumps(arguments, sort_keys=True)}"
    # Locked, or the twin might run before our transaction shows it what there is to do.
    twins = _waiting().select_for_update().filter(key=key, name=name)
    job = next((twin for twin in twins if twin.arguments == arguments), None)
    if job is None:
        queue = handlers()[name].queue
        job = Job(name=name, key=key, arguments=arguments, queue=queue, priority=priority)
    job.priority, job.worker, job.sent_at = max(priority, job.priority), worker, None
    if pause is not None:
        job.due_at = timezone.now() + timedelta(seconds=pause)
    job.save()
    _hand_out([job])
    if not pause:  # The loop comes upon the others as it polls.
        transaction.on_commit(work_arrived.set)
    return job


def enqueue_upkeep(upkeep: Handler) -> None:
    worker = workers.own_name() if upkeep.on_each_worker else ""
    enqueue(upkeep.name, key=f"{upkeep.name}@{worker}", worker=worker)


def _hand_out(jobs: Iterable[Job]) -> None:
    """Once the transaction commits, since nobody else can see the rows before."""
    if settings.TEAM:
        from benchmark.jobs import broker  # Late: it needs the `team` extra.

        for job in jobs:
            transaction.on_commit(partial(broker.send, job), robust=True)


def _waiting() -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.QUEUED)


def due(among: QuerySet[Job]) -> QuerySet[Job]:
    """Those that this process may begin now."""
    busy_keys = Job.objects.filter(state=Job.State.RUNNING).values("key")
    waiting = among.filter(
        ~Q(key__in=busy_keys), state=Job.State.QUEUED, due_at__lte=timezone.now()
    )
    return waiting.filter(worker__in=["", workers.own_name()]) if settings.TEAM else waiting


def claim(among: QuerySet[Job]) -> Job | None:
    """Takes the most urgent that is due. It locks SQLite, so whoever polls asks `due` first."""
    while True:
        # Another claimant may have just taken a job of the same key, which is then busy.
        with suppress(IntegrityError), transaction.atomic():
            unlocked = due(among).select_for_update(skip_locked=True)
            if job := unlocked.order_by("-priority", "id").first():
                job.state, job.holder = Job.State.RUNNING, workers.this_process()
                job.turn, job.leased_until = job.turn + 1, timezone.now() + workers.lease()
                job.save(update_fields=["state", "holder", "turn", "leased_until"])
            return job


def _still_held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, turn=job.turn)


def renew(job: Job) -> None:
    _still_held(job).update(leased_until=timezone.now() + workers.lease())


def finish(job: Job) -> None:
    _still_held(job).delete()
    _hand_out_next(job)


def _hand_out_next(job: Job) -> None:
    """A worker drops the message of a job whose key is busy, so it is sent again afterwards."""
    _hand_out(_waiting().filter(key=job.key).exclude(pk=job.pk))


def release(job: Job) -> datetime:
    """Queues the job again, and says for when. Being interrupted is not a job's failure."""
    due_at = timezone.now() + timedelta(seconds=1)
    _still_held(job).update(state=Job.State.QUEUED, due_at=due_at)
    _hand_out_next(job)
    return due_at


@transaction.atomic
def fail(job: Job, error: Exception) -> datetime | None:
    """Queues the job again, and says for when. With no tries left, it gives the job up."""
    failures = job.failures + 1
    due_at = timezone.now() + timedelta(seconds=failures)
    updated = _still_held(job).update(
        state=Job.State.QUEUED if failures < TRIES else Job.State.FAILED,
        failures=F("failures") + 1,
        error=f"{type(error).__name__}: {error}",
        due_at=due_at,
    )
    _hand_out_next(job)
    if failures < TRIES:
        return due_at
    if updated and (gave_up := handlers()[job.name].gave_up):
        gave_up(error, **job.arguments)
    return None


def recover(*, by_lease: bool = True) -> None:
    """Queues again what a lost process held, and frees what waits for a lost worker."""
    for job in Job.objects.filter(state=Job.State.RUNNING):
        has_lapsed = by_lease and job.leased_until and job.leased_until < timezone.now()
        if has_lapsed or workers.has_ended(job.holder):
            unrenewed = _still_held(job).filter(leased_until=job.leased_until)
            unrenewed.update(state=Job.State.QUEUED, sent_at=None)
    if settings.TEAM and by_lease:
        workers.note_losses()
        stranded = (
            _waiting().exclude(worker="").exclude(worker__in=workers.present().values("name"))
        )
        stranded.update(worker="", sent_at=None)
