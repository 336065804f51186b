"""A probe's visit to a revision: what every kind that uses our browser is given, and leaves."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import Any

from django.db.models import QuerySet

from benchmark.jobs import notices
from benchmark.probes import answers, browser, recorder
from benchmark.probes.findings import Found
from benchmark.probes.fresh_app import FreshApp
from benchmark.probes.models import Probing, Result
from benchmark.sandbox import known_secrets
from benchmark.sandbox.diagnose.failures import EnvironmentFault, Failure
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.studies.models import Criterion, active_dependencies

MOST_RESTARTS = 10
BROWSER_FAILED = "The probe's browser crashed or ran out of memory."
TOO_BUSY = "The machine had far more work than processors, so a slow answer proves nothing."
WAS_DOWN = "The app had already stopped, during an earlier criterion, so this could not be tried."


class ProbeFault(Exception):
    """The script or the agent could not go on. Its text is for leads."""


def current(probing: Probing) -> QuerySet[Probing]:
    """Its row, unless a later request has overtaken it."""
    return Probing.objects.filter(pk=probing.pk, turn=probing.turn)


def order_for(criteria: Sequence[Criterion]) -> dict[str, Any]:
    """All that the container is told of the task. Nothing in it differs between runs."""
    direct = active_dependencies(criteria)

    @cache
    def needs(key: str) -> list[str]:
        found = (further for each in direct.get(key, ()) for further in [*needs(each), each])
        return list(dict.fromkeys(found))

    active = (each for each in criteria if not each.retired_at)
    described = {each.key: {"mode": each.mode, "needs": needs(each.key)} for each in active}
    return {"criteria": described, "recorder": recorder.sources()}


@dataclass
class Visit:
    probing: Probing
    checkpoint: Checkpoint
    image: str = ""
    started: dict[str, bool | None] = field(default_factory=dict)  # By mode.
    mode: str = ""
    app: FreshApp | None = None  # None if it did not start.
    found: dict[str, Found] = field(default_factory=dict)  # So far, by criterion key.
    # The criteria that the probe means to try. After a fault, those not reached are `unknown`.
    keys: list[str] = field(default_factory=list)
    log: str = ""
    fields: dict[str, Any] = field(default_factory=dict)  # For the probing, such as `cost`.
    has_begun: bool = False  # The script or the agent has been started.
    _restarts: int = 0
    _is_broken: bool = False  # The last restart did not bring the app back.
    _was_down: bool = False  # When this criterion began.

    @cached_property
    def criteria(self) -> dict[str, Criterion]:
        return {each.key: each for each in self.probing.probe.task.criteria.active()}

    @cached_property
    def reader(self) -> answers.Reader:
        return answers.Reader(known_secrets.of_artifact(self.probing.revision.artifact_id))

    @contextmanager
    def talk(self, program: str, **more: Any) -> Iterator[browser.Talk]:
        """With that module of `programs`, within the probe's time limit. `more` joins its order."""
        probe = self.probing.probe
        order = order_for(list(probe.task.criteria.all())) | more
        order |= {"program": program, "mode": self.mode, "started": self.started}
        where = (self.image, self.probing.key, self.app)
        with browser.talk(*where, order, probe.most_seconds, self.checkpoint) as talk:
            try:
                yield talk
            finally:
                self.log += talk.log

    def hear(self, talk: browser.Talk) -> dict[str, Any]:
        """The program's next message, of which only its `type` has been checked.

        Restarts are done on the way. A finding is kept in `found`, and comes as its key and result.
        """
        while True:
            try:
                message = json.loads(self._next(talk))
                if message["type"] == "finding":
                    return self._keep(talk, answers.Answer.model_validate(message))
            except (ValueError, TypeError, KeyError, RecursionError):
                raise ProbeFault("The probe's browser sent what First Try cannot read.") from None
            if message["type"] != "restart":
                return dict(message)
            began = time.monotonic()
            talk.say({"why_not": self._restart()})
            talk.until += time.monotonic() - began  # The app has a limit of its own for that.

    def _next(self, talk: browser.Talk) -> bytes:
        try:
            if message := talk.hear():
                return message
            fault = (
                "The probe ended before it had finished. It may have used up its "
                f"{browser.MEMORY_MIB:,} MiB of memory."
            )
        except browser.TooMuch:
            fault = "The probe sent more than can be kept."
        except browser.OutOfTime:
            if engine.is_overloaded():
                raise EnvironmentFault(TOO_BUSY) from None
            seconds = self.probing.probe.most_seconds
            fault = f"The probe was stopped at its limit of {seconds:,} seconds."
        engine.info()  # Its container also ends when the engine does.
        self._check_app()
        raise ProbeFault(fault)

    def _keep(self, talk: browser.Talk, answer: answers.Answer) -> dict[str, Any]:
        if answer.key not in self.criteria:
            raise KeyError(answer.key)
        found = self.reader.found_in(answer)
        if found.result != Result.WORKS:
            self._check_app(disk=found.result == Result.FAILS)
            if answers.has_browser_failed(answer):
                raise EnvironmentFault(BROWSER_FAILED)
            found = self._unless_ours(found, answer)
        self.found[answer.key] = found
        self._was_down = bool(self._is_broken or (self.app and self.app.watch.failure))
        if current(self.probing).update(criteria_done=len(self.found)):
            notices.announce(notices.study_topic(self.probing.probe.task.study_id))
        talk.say({"result": found.result})
        return {"type": "finding", "key": answer.key, "result": found.result}

    def _unless_ours(self, found: Found, answer: answers.Answer) -> Found:
        if found.result != Result.FAILS or not self.app or self._is_about_starting(answer):
            return found
        if engine.is_overloaded():
            raise EnvironmentFault(TOO_BUSY)
        if self._was_down:
            return replace(found, result=Result.UNKNOWN, why=WAS_DOWN)
        if site := answers.lacking_site(answer, self.app.service_names):
            why = (
                f"The app needs {self.reader.text(site, 250)}, which the probe could not reach. "
                "That is no fault of the app, and it may work in your browser."
            )
            return replace(found, result=Result.UNKNOWN, why=why)
        return found

    def _is_about_starting(self, answer: answers.Answer) -> bool:
        """Then it rests on a smoke test, and not on the browser."""
        return self.started.get(self.criteria[answer.key].mode) is False

    def _check_app(self, *, disk: bool = False) -> None:
        if self.app:
            self.app.check(disk=disk)

    def _restart(self) -> str:
        """Why the app is not back, if that is its own fault."""
        self._restarts += 1
        if self.app is None or self._restarts > MOST_RESTARTS:
            raise ProbeFault(f"The probe asked for more than {MOST_RESTARTS} restarts.")
        try:
            self.app.restart(self.checkpoint)
        except EnvironmentFault:
            raise
        except Failure as failure:
            self._is_broken = True
            return f"The app did not come back after a restart. {failure.diagnosis}"
        self._is_broken = self._was_down = False
        return ""
