"""Brings a launch to the state that its row asks for. Safe to repeat at any point."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import transaction

from benchmark.sandbox import work
from benchmark.sandbox.diagnose.failures import (
    EnvironmentFault,
    Failure,
    Interrupted,
    NoContainers,
    StartFailed,
)
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import attempts, placement, watching
from benchmark.sandbox.launch.readiness import Wait
from benchmark.sandbox.launch.watching import Watch
from benchmark.sandbox.models import UNDER_WAY, Build, Launch, Renewal, Status
from benchmark.sandbox.runtimes.base import Checkpoint

NO_ROOM = "The machines run as many apps as they can. This one starts when another ends."
_MARKS = {
    Renewal.NOTHING: "Restarting the app, with its data",
    Renewal.CONTAINER: "Replacing the container; only its volumes are kept",
    Renewal.EVERYTHING: "Starting afresh, with empty data",
}

_watchers: list[Callable[[Launch], None]] = []


def when_asked_for(watcher: Callable[[Launch], None]) -> None:
    """Has it called, in the launch's job, whenever a launch is to be started."""
    _watchers.append(watcher)


def advance(key: str) -> None:
    launch = Launch.objects.filter(key=key).first()
    if launch is None or launch.released_at:
        remove(key)
        LogFile(key).delete()
    elif launch.status not in UNDER_WAY and not launch.addresses:
        with suppress(NoContainers):
            attempts.stop(launch)
    elif launch.status in UNDER_WAY and attempts.take_over(launch):
        build = attempts.await_build(launch)
        for watcher in _watchers:
            watcher(launch)
        with work.interruptible(attempts.current(launch).exists) as checkpoint:
            try:
                if build is None:
                    _stop_quietly(launch)
                elif attempts.has_image(launch, build) and _has_room(launch):
                    _start(launch, build, checkpoint)
            except Interrupted:
                _stop_quietly(launch)
                work.enqueue(launch, launch.priority)
            except Failure as failure:
                _stop_quietly(launch)
                _log_of(launch).mark(failure.diagnosis)
                attempts.fail(launch, failure)


def remove(key: str) -> None:
    """Removes all that either runtime has of the key. What an absent engine keeps, upkeep gets."""
    with watching.closing(key):
        for contained in (False, True):
            with suppress(NoContainers):
                work.runtime_of(contained).remove(key)


def _has_room(launch: Launch) -> bool:
    if not settings.TEAM or placement.take_place(launch):
        return True
    # One that has no data yet may go to whichever worker has room first.
    worker = launch.worker if launch.starts and not launch.lost_data else ""
    if attempts.record(launch, status=Status.QUEUED, diagnosis=NO_ROOM, worker=worker):
        work.enqueue(launch, launch.priority, can_wait=True)
    return False


def _start(launch: Launch, build: Build, checkpoint: Checkpoint) -> None:
    runtime, log = work.runtime_of(build.contained), _log_of(launch)
    if not attempts.record(launch, status=Status.STARTING, diagnosis=""):
        return
    work.runtime_of(contained=False).stop(launch.key)  # It may have run without an engine before.
    attempts.stop(launch)
    if launch.lost_data:
        log.mark("The machine that ran the app is lost. Starting on another, with empty data")
    else:
        log.mark(_MARKS[Renewal(launch.renewal)] if log.end() else "Starting the app")
    if launch.renewal or launch.lost_data:  # What an earlier stay here left is out of date.
        keep_volumes = launch.renewal == Renewal.CONTAINER and not launch.lost_data
        runtime.remove(launch.key, keep_volumes=keep_volumes)
        attempts.record(launch, renewal=Renewal.NOTHING)
    watch, wait, ready = attempts.start(launch, build, log, checkpoint)
    checkpoint()
    if ready.failure:
        log.mark(ready.failure.diagnosis)
    attempts.record(
        launch,
        **ready.fields(),
        addresses=wait.addresses(ready.port),
        via=placement.own_tunnel(),
        starts=launch.starts + 1,
        terms=launch.terms | {"completed": sorted(watch.completed), "is_set_up": True},
    )
    watch.keep_looking(lambda: _note_changes(launch, watch, wait))


def _note_changes(launch: Launch, watch: Watch, wait: Wait) -> None:
    failure, addresses = watch.failure, {}
    try:
        addresses = wait.addresses(launch.port or 0)
    except EnvironmentFault as fault:
        watch.join_followers(1)  # The app's own end may say better what has happened.
        failure = watch.failure or fault
    if not addresses:
        failure = failure or watch.failure or StartFailed("The app has ended.")
    changes: dict[str, Any] = {"addresses": addresses} if addresses != launch.addresses else {}
    if (completed := sorted(watch.completed)) != launch.terms["completed"]:
        changes["terms"] = launch.terms | {"completed": completed}
    # The first failure stands while the rest of the app can be looked at.
    if failure and (launch.status == Status.READY or (launch.addresses and not addresses)):
        failure = attempts.blamed(failure, watch.app if addresses else None)
        changes |= failure.fields()
    if changes:
        with transaction.atomic():
            if not attempts.record(launch, **changes):
                watch.close()  # It was stopped on purpose.
                return
            if not addresses:
                work.enqueue(launch, work.BACKGROUND)  # To stop what still runs.
                work.announce_status(launch)
    if failure and "status" in changes:
        watch.log.mark(failure.diagnosis)


def _stop_quietly(launch: Launch) -> None:
    if launch.starts or launch.status not in (Status.QUEUED, Status.BUILDING):
        with suppress(EnvironmentFault):
            attempts.stop(launch)


def _log_of(launch: Launch) -> LogFile:
    return LogFile(launch.key, work.log_notices(pk=launch.pk))
