"""A revision started for the browser alone, as its smoke test started it, and then thrown away."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from benchmark.sandbox import work
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import attempts, launching
from benchmark.sandbox.launch.watching import LOOK_SECONDS, Watch
from benchmark.sandbox.models import Build, SmokeTest
from benchmark.sandbox.runtimes import containers
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.sandbox.services import Service


class FreshApp:
    watch: Watch
    port: int  # Of its pages.
    ports: dict[int, tuple[Service, int]]  # Each port on localhost, to a service and its own port.

    def __init__(self, watch: Watch, checkpoint: Checkpoint) -> None:
        self.watch = watch
        wait, ready = attempts.until_ready(watch, checkpoint)
        # A back end may open its port just after the pages have answered.
        until = time.monotonic() + watch.limits.steady_seconds
        while time.monotonic() < until:
            checkpoint()
            time.sleep(LOOK_SECONDS)
        if failure := ready.failure or watch.failure:
            raise attempts.blamed(failure, watch.app)
        self.port, self.ports = ready.port, wait.ports()

    @property
    def service_names(self) -> list[str]:
        """All that its containers can call each other."""
        names = set()
        for each in self.watch.services:
            names |= {each.name, each.hostname}.union(*each.networks.values())
        return sorted(name.lower() for name in names if name)

    def check(self, *, disk: bool = False) -> None:
        """Raises any fault of ours that the app has met."""
        self.watch.app.check(disk=disk)
        if isinstance(self.watch.failure, EnvironmentFault):
            raise self.watch.failure

    def restart(self, checkpoint: Checkpoint) -> None:
        """With its data. Its network stays up, since the browser is on it."""
        old = self.watch
        self.check()
        old.close(keep_app=True)
        try:
            containers.stop_services(old.key, old.services)
        except EnvironmentFault:
            old.app.close()
            raise
        old.join()
        terms = replace(old.terms, completed=sorted(old.completed), is_set_up=True)
        self.watch = Watch(old.key, old.app, old.services, terms, old.log)
        _, ready = attempts.until_ready(self.watch, checkpoint)
        if ready.failure:
            raise ready.failure
        if ready.port != self.port:
            raise EnvironmentFault("The app came back on another port, where no probe can follow.")
        self._await_other_ports(checkpoint)

    def _await_other_ports(self, checkpoint: Checkpoint) -> None:
        until = time.monotonic() + self.watch.limits.steady_seconds
        while time.monotonic() < until and not all(
            own in self.watch.app.listeners(service) for service, own in self.ports.values()
        ):
            checkpoint()
            time.sleep(LOOK_SECONDS)


@contextmanager
def started(key: str, test: SmokeTest, build: Build, checkpoint: Checkpoint) -> Iterator[FreshApp]:
    """For the job whose key is `work.job_key(key)`: upkeep leaves that one's app alone."""
    terms, wanted = attempts.arranged(test, build)
    try:
        app = work.runtime_of(contained=True).open(key, wanted, terms, checkpoint)
        yield FreshApp(Watch(key, app, wanted, terms, LogFile(key)), checkpoint)
    finally:
        remove(key)


def remove(key: str) -> None:
    launching.remove(key)
    LogFile(key).delete()
