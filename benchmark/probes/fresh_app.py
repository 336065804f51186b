"""A revision started for the browser alone, as its smoke test started it, and then thrown away."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from benchmark.sandbox import services, work
from benchmark.sandbox.build.specs import Terms
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import launching
from benchmark.sandbox.launch.readiness import Wait
from benchmark.sandbox.launch.watching import LOOK_SECONDS, Watch
from benchmark.sandbox.models import Build, SmokeTest
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.sandbox.services import Service


@dataclass(frozen=True)
class FreshApp:
    watch: Watch
    port: int  # Of its pages.
    ports: dict[int, tuple[Service, int]]  # Each port on localhost, to a service and its own port.

    @property
    def service_names(self) -> list[str]:
        """All that its containers can call each other."""
        names = set()
        for each in self.watch.services:
            names |= {each.name, each.hostname}.union(*each.networks.values())
        return sorted(name.lower() for name in names if name)


@contextmanager
def started(key: str, test: SmokeTest, build: Build, checkpoint: Checkpoint) -> Iterator[FreshApp]:
    """For the job whose key is `work.job_key(key)`: upkeep leaves that one's app alone."""
    terms = Terms(**test.terms | {"outbound": test.revision.run.study.outbound_network})
    wanted = services.arrange(services.load(build.services), terms)
    try:
        app = work.runtime_of(contained=True).open(key, wanted, terms, checkpoint)
        watch = Watch(key, app, wanted, terms, LogFile(key))
        wait = Wait(watch)
        ready = wait.until_ready(checkpoint)
        # A back end may open its port just after the pages have answered.
        until = time.monotonic() + watch.limits.steady_seconds
        while time.monotonic() < until:
            checkpoint()
            time.sleep(LOOK_SECONDS)
        if failure := ready.failure or watch.failure:
            raise failure
        yield FreshApp(watch, ready.port, wait.ports())
    finally:
        remove(key)


def remove(key: str) -> None:
    launching.remove(key)
    LogFile(key).delete()
