"""Queueing, claiming and finishing jobs."""

import json
import socket
import threading
from datetime import timedelta
from typing import Any

import psutil
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmark.jobs.models import Job
from benchmark.jobs.registry import handlers

LEASE = timedelta(seconds=30)
TRIES = 3

work_arrived = threading.Event()


@transaction.atomic
def enqueue(name: str, /, *, key: str = "", priority: int = 0, **arguments: Any) -> Job:
    """Queues a job, unless its twin is waiting; that one then gets the higher priority."""
    key = key or f"{name}:{json.dumps(arguments, sort_keys=True)}"
    waiting = Job.objects.filter(key=key, name=name, state=Job.State.QUEUED)
    job = next((twin for twin in waiting if twin.arguments == arguments), None)
    if job is None:
        job = Job.objects.create(
            name=name, key=key, arguments=arguments, lane=handlers[name].lane, priority=priority
        )
    elif priority > job.priority:
        job.priority = priority
        job.save(update_fields=["priority"])
    transaction.on_commit(work_arrived.set)
    return job


def claim(lane: str, key_prefix: str = "") -> Job | None:
    """Takes the lane's most urgent job, by an update that only one claimant can win."""
    now = timezone.now()
    busy_keys = Job.objects.filter(state=Job.State.RUNNING).values("key")
    free = Job.objects.filter(state=Job.State.QUEUED, lane=lane, due_at__lte=now).exclude(
        key__in=busy_keys
    )
    for job in free.filter(key__startswith=key_prefix).order_by("-priority", "id")[:5]:
        job.state, job.holder, job.leased_until = Job.State.RUNNING, this_process(), now + LEASE
        if free.filter(pk=job.pk).update(
            state=job.state, holder=job.holder, leased_until=job.leased_until
        ):
            return job
    return None


def _still_held(job: Job) -> QuerySet[Job]:
    return Job.objects.filter(pk=job.pk, state=Job.State.RUNNING, holder=job.holder)


def renew(job: Job) -> None:
    _still_held(job).update(leased_until=timezone.now() + LEASE)


def finish(job: Job) -> None:
    _still_held(job).delete()


@transaction.atomic
def fail(job: Job, error: Exception) -> None:
    """Queues the job again after a pause or, with no tries left, gives it up."""
    failures = job.failures + 1
    updated = _still_held(job).update(
        state=Job.State.QUEUED if failures < TRIES else Job.State.FAILED,
        failures=failures,
        error=f"{type(error).__name__}: {error}",
        due_at=timezone.now() + timedelta(seconds=failures),
    )
    gave_up = handlers[job.name].gave_up
    if updated and failures >= TRIES and gave_up:
        gave_up(error, **job.arguments)


def recover() -> None:
    """Queues again what a lost process held. Being interrupted is not a job's failure."""
    for job in Job.objects.filter(state=Job.State.RUNNING):
        if has_ended(job.holder) or (job.leased_until and job.leased_until < timezone.now()):
            _still_held(job).filter(leased_until=job.leased_until).update(state=Job.State.QUEUED)


def this_process() -> str:
    return _name_of(psutil.Process())


def _name_of(process: psutil.Process) -> str:
    # The start time tells a process from a later one that was given the same id.
    return f"{socket.gethostname()} {process.pid} {process.create_time():.0f}"


def has_ended(holder: str) -> bool:
    """Known only on the holder's own machine; from elsewhere, its lease has to run out."""
    host, pid, started = holder.rsplit(" ", 2)
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        # Start times shift a little when the clock is set.
        replaced = abs(process.create_time() - float(started)) > 5
        return replaced or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
