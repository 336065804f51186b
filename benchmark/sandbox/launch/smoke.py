"""Smoke tests: build, start, note what happened, and throw the app away."""

import time
from dataclasses import replace

from benchmark.artifacts.models import Revision
from benchmark.sandbox import work
from benchmark.sandbox.build.offers import usual_mode
from benchmark.sandbox.diagnose.failures import EnvironmentFault, Failure, Interrupted
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import attempts, launching
from benchmark.sandbox.launch.readiness import Ready
from benchmark.sandbox.launch.watching import LOOK_SECONDS, Watch
from benchmark.sandbox.models import UNDER_WAY, SmokeTest, Status
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.studies.models import Mode


def modes_for(revision: Revision) -> list[Mode]:
    """The modes worth testing. The first one's status stands for the revision."""
    if usual_mode(revision) == Mode.DEV:
        return [Mode.DEV, Mode.CONTAINER]
    if revision.run.task.criteria.active().filter(mode=Mode.DEV).exists():
        return [Mode.CONTAINER, Mode.DEV]
    return [Mode.CONTAINER]


def advance(key: str) -> None:
    test = SmokeTest.objects.filter(key=key, status__in=UNDER_WAY).first()
    build = attempts.await_build(test) if test and attempts.take_over(test) else None
    if test is None or build is None:
        return
    with work.interruptible(attempts.current(test).exists) as checkpoint:
        try:
            if not attempts.has_image(test, build):
                return
            attempts.record(test, status=Status.STARTING)
            launching.remove(key)  # A killed server may have left its app running.
            LogFile(key).delete()
            LogFile(key).mark("Starting the app")
            try:
                watch, _, ready = attempts.start(test, build, LogFile(key), checkpoint)
                ready = _if_steady(ready, watch, checkpoint)
            finally:
                launching.remove(key)
        except Interrupted:
            work.enqueue(test, test.priority)
        except Failure as failure:
            attempts.fail(test, failure)
        else:
            attempts.record(test, **ready.fields())


def _if_steady(ready: Ready, watch: Watch, checkpoint: Checkpoint) -> Ready:
    """Some apps answer once, and then meet what ends them."""
    until = time.monotonic() + watch.limits.steady_seconds
    while time.monotonic() < until and not (ready.failure or watch.failure or watch.crash):
        checkpoint()
        time.sleep(LOOK_SECONDS)
    if ready.failure or not (failure := watch.failure or watch.crash):
        return ready
    if isinstance(failure := attempts.blamed(failure, watch.app), EnvironmentFault):
        raise failure
    return replace(ready, failure=failure)
