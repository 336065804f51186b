"""Running a launch's services: in their order, each into its log, with any end noticed at once."""

import logging
import shlex
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from django.db import connection

from benchmark.jobs.outages import retry_during_outage
from benchmark.sandbox import folders
from benchmark.sandbox.build.specs import Terms
from benchmark.sandbox.diagnose import diagnosis
from benchmark.sandbox.diagnose.failures import (
    LONGER_LIMITS,
    EnvironmentFault,
    Failure,
    OurLimit,
    StartFailed,
)
from benchmark.sandbox.diagnose.logfile import LogFile, clean, whole_lines
from benchmark.sandbox.limits import limits_with
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import App, Checkpoint, Ending, Started
from benchmark.sandbox.services import Condition, Service

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.1
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.25, 5  # Between a service's restarts.

watches: dict[str, "Watch"] = {}  # This process's, by key.


class Watch(threading.Thread):
    def __init__(
        self, key: str, app: App, services: Sequence[Service], terms: Terms, log: LogFile
    ) -> None:
        super().__init__(name="watch", daemon=True)
        self.key, self.app, self.services, self.terms, self.log = key, app, services, terms, log
        self.limits = limits_with(terms.limits)
        self.failure: Failure | None = None  # The first. Other services may run on.
        self.crash: Failure | None = None  # The first since it answered that a restart has hidden.
        self.answered_at: dict[str, float] = {}  # When each service first did.
        self._logs = {s.name: log.of_service(s.name) if services[1:] else log for s in services}
        self._running: dict[str, bool] = {}  # Of those that have been started.
        self._began: dict[str, float] = {}  # When each was last started.
        self._crashed: dict[str, Ending] = {}  # How each that was restarted last ended.
        # Starting a seed again would wipe what the grader has entered since.
        self.completed = {s.name for s in services if s.name in terms.completed and app.has_run(s)}
        self._running |= dict.fromkeys(self.completed, False)
        self._to_set_up = [
            s for s in services if s.set_up and not (terms.is_set_up and app.has_run(s))
        ]
        self._followers: list[threading.Thread] = []
        self._on_look: Callable[[], None] | None = None
        self._keeps_app = False
        self._closing, self._changed = threading.Event(), threading.Event()
        self._lock = folders.lock(key)  # Shows other processes that the app is looked after.
        self._lock.acquire(timeout=30)
        watches[key] = self
        self.start()

    def start_services(self, checkpoint: Checkpoint) -> None:
        """Each starts once those that it depends on are as it wants them."""
        by_name = {service.name: service for service in self.services}
        last_start = time.monotonic()
        while waiting := [each for each in self.services if each.name not in self._running]:
            checkpoint()
            if self.failure:
                raise self.failure
            unmet = []
            for service in waiting:
                needs = [(by_name[name], how) for name, how in service.depends_on.items()]
                if lacking := [need for need in needs if not self._is_met(*need)]:
                    unmet += [need for need in lacking if need[0].name in self._running]
                else:
                    self._start(service)
                    last_start = time.monotonic()
            if unmet and time.monotonic() - last_start > self.limits.start_seconds:
                engine.check_load()
                raise self.crash_loop() or self._never_met(*unmet[0])
            self._closing.wait(LOOK_SECONDS if unmet else 0)

    def set_up(self, checkpoint: Checkpoint) -> None:
        """The commands are our reading of the README, so one that fails does not stop the app."""

        def wait_until(is_done: Callable[[], bool]) -> bool:
            end = time.monotonic() + self.limits.start_seconds
            while not (done := is_done()) and time.monotonic() < end:
                checkpoint()
                time.sleep(LOOK_SECONDS)
            return done

        def is_up(service: Service) -> bool:
            if service.role == "app" or not self.is_running(service):
                return not service.set_up or self.is_settled(service)
            return any(self.app.listeners(service).values())

        def run_all() -> None:
            with suppress(EnvironmentFault), engine.faults():  # The wait for the app finds it too.
                for service in self._to_set_up:
                    log = self._logs[service.name]
                    for command in service.set_up:
                        log.mark(f"Running `{shlex.join(command)}`, as the README says")
                        for lines in whole_lines(self.app.run_in(service, command)):
                            log.write(lines)

        if self._to_set_up:
            wait_until(lambda: all(map(is_up, self.services)))
            runner = threading.Thread(target=run_all, daemon=True)
            runner.start()
            if not wait_until(lambda: not runner.is_alive()):
                self.log.mark("The README's commands are still running, and are not waited for")

    def is_running(self, service: Service) -> bool:
        """Also while it is about to be restarted."""
        return self._running.get(service.name, False)

    def is_settled(self, service: Service) -> bool:
        """Whether it has ended, or has shown that it will not just crash and start again."""
        if not self.is_running(service):
            return True
        age = time.monotonic() - self._began.get(service.name, time.monotonic())
        least = self.limits.steady_seconds if service.name in self._crashed else 0
        return age > self.limits.sound_seconds or (
            age > least and bool(self.app.listeners(service))
        )

    def crash_loop(self) -> Failure | None:
        """The last crash of a service that is being restarted, and has not settled since."""
        for service in self.services:
            ending = self._crashed.get(service.name)
            if ending and not (self._has_done_its_job(service, ending) or self.is_settled(service)):
                return self._ended(service, ending)
        return None

    def recent(self, service: Service) -> list[str]:
        return list(self._logs[service.name].recent.copy())

    def blamed(self, service: Service, failure: Failure) -> Failure:
        """The service's failure, or ours where it cannot be the artifact's."""
        if service.role == "task":
            words = f"{failure.diagnosis} The task gives this service, so the app is not at fault."
            return EnvironmentFault(words, failure.lines)
        is_cut_off = service.installs and not self.terms.outbound
        if is_cut_off and service.name not in self.answered_at and self._lacks_network(service):
            return OurLimit(
                f"{service.subject} installs packages as it starts, and this study keeps running "
                "apps off the network. A lead can allow that under Settings → Study.",
                failure.lines,
            )
        return failure

    def keep_looking(self, on_look: Callable[[], None]) -> None:
        """Calls back every so often and whenever a service ends, until all have."""
        self._on_look = on_look
        self._changed.set()

    def run(self) -> None:
        began = time.monotonic()
        try:
            while not self._closing.is_set():
                # Ports that open late mostly do so in the first minutes.
                self._changed.wait(0.25 if time.monotonic() - began < 120 else 2)
                self._changed.clear()
                if self._on_look and not self._closing.is_set():
                    is_over = not any(self._running.values())
                    retry_during_outage(self._on_look)
                    connection.close()
                    if is_over:
                        break
        except Exception as error:
            logger.warning("Could not follow an app to its end: %s", error)
        finally:
            self.join_followers(10)
            if not self._keeps_app:
                self.app.close()
            del watches[self.key]
            self._lock.release()
            connection.close()

    def join_followers(self, seconds: float) -> None:
        for follower in self._followers:
            follower.join(seconds)

    def close(self, *, keep_app: bool = False) -> None:
        """With `keep_app`, the app stays open for another watch."""
        self._keeps_app = keep_app
        self._closing.set()
        self._changed.set()

    def _lacks_network(self, service: Service) -> bool:
        log = self.recent(service)
        # An install goes on trying for minutes, and may print nothing meanwhile.
        hangs = service.name in self._began and not self.app.listeners(service)
        return diagnosis.may_lack_network(log) and (hangs or bool(diagnosis.cause_in(log)))

    def _is_met(self, service: Service, condition: Condition) -> bool:
        if service.name not in self._running or condition == "started":
            return service.name in self._running
        if condition == "completed":
            return service.name in self.completed
        if condition == "listening":
            listeners = self.app.listeners(service)
            return any(listeners.get(port) for port in service.awaited_ports)
        if not (health := self.app.health(service)):
            words = f"{service.subject} is waited for until it is healthy, but has no health check."
            raise StartFailed(words)
        # One that has ended counts as unhealthy, though its log says more or it is restarting.
        if health.status == "unhealthy" and health.is_running:
            said = [clean(line) for line in health.output.splitlines()[-4:]]
            failure = StartFailed(
                f"{service.subject} fails its own health check.",
                [*diagnosis.last_lines(self.recent(service))[-8:], *said],
            )
            raise self.blamed(service, failure)
        return health.status == "healthy"

    def _never_met(self, service: Service, condition: Condition) -> Failure:
        state = "did not finish" if condition == "completed" else f"was not {condition}"
        words = f"{service.subject} {state} within {self.limits.start_seconds:g} seconds."
        lines = diagnosis.last_lines(self.recent(service))
        return self.blamed(service, StartFailed(f"{words} {LONGER_LIMITS}", lines))

    def _start(self, service: Service) -> None:
        if self.services[1:]:
            self._logs[service.name].mark("Starting")
        started = self.app.start(service)
        self._running[service.name] = True
        follower = threading.Thread(target=self._follow, args=[service, started], daemon=True)
        self._followers.append(follower)
        follower.start()

    def _follow(self, service: Service, started: Started) -> None:
        try:
            if ending := self._until_last_end(service, started):
                self._note_end(service, ending)
        except Failure as failure:
            self.failure = self.failure or failure
        finally:
            self._running[service.name] = False
            self._changed.set()

    def _until_last_end(self, service: Service, started: Started) -> Ending | None:
        """Restarts it as its policy says. The engine's own restarts would outlive the server."""
        log, pause, sound_at = self._logs[service.name], FIRST_PAUSE_SECONDS, time.monotonic()
        while True:
            self._began[service.name] = began = time.monotonic()
            for lines in whole_lines(started.output()):
                log.write(lines)
            del self._began[service.name]
            if self._closing.is_set():
                return None
            ending = started.ending()
            if time.monotonic() - began > self.limits.sound_seconds:
                pause, sound_at = FIRST_PAUSE_SECONDS, time.monotonic()
            is_wanted = service.restart == "always" or (service.restart != "no" and ending.code)
            # Just before the wait for it would end, so that its crash is what the grader is told.
            if not is_wanted or time.monotonic() - sound_at > 0.8 * self.limits.start_seconds:
                return ending
            self._crashed[service.name] = ending
            if service.name in self.answered_at:
                self.crash = self.crash or self._ended(service, ending)
            log.mark(f"Exited with code {ending.code}. Restarting, as the Compose file says")
            if self._closing.wait(pause):
                return None
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
            started = self.app.start(service)

    def _note_end(self, service: Service, ending: Ending) -> None:
        if not self._has_done_its_job(service, ending):
            raise self._ended(service, ending)
        self.completed.add(service.name)

    def _has_done_its_job(self, service: Service, ending: Ending) -> bool:
        """As a migration has, which is meant to end."""
        is_job = service.role != "task" and service.published == {}
        is_awaited = any(s.depends_on.get(service.name) == "completed" for s in self.services)
        return (is_job or is_awaited) and not ending.code

    def _ended(self, service: Service, ending: Ending) -> Failure:
        log, answered_at = self.recent(service), self.answered_at.get(service.name)
        if answered_at and time.monotonic() - answered_at <= self.limits.steady_seconds:
            when = "just after its first answer"
        elif answered_at or self._on_look:
            when, log = "after it had started", log[-60:]  # An old error is not what ended it.
        else:
            when = "before it answered" if service.published != {} else "as the app started"
        found = diagnosis.of_ending(ending, log, self.limits, service.subject, when)
        return self.blamed(service, found)


@contextmanager
def closing(key: str) -> Iterator[None]:
    """Around a stop, so that nothing restarts and the app's last lines come before our next."""
    if watch := watches.get(key):
        watch.close()
    try:
        yield
    finally:
        if watch:
            watch.join(15)
