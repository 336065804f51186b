"""Waiting until an app answers, and finding out on which port.

Ports are numbered here as the grader's browser would know them, on localhost.
"""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchmark.sandbox.diagnose import diagnosis
from benchmark.sandbox.diagnose.failures import (
    LONGER_LIMITS,
    EnvironmentFault,
    Failure,
    StartFailed,
    Unreachable,
)
from benchmark.sandbox.launch.first_page import Answer, Question
from benchmark.sandbox.launch.watching import LOOK_SECONDS, Watch
from benchmark.sandbox.models import Status
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.sandbox.services import Service

# How long an answer that is no page, or a port on loopback, gets to turn into something better.
SETTLE_SECONDS = 2
ASK_AGAIN_SECONDS = 0.5
MOST_PORTS = 50
FIRST_RANDOM_PORT = 32768
_FRONT_END = re.compile(r"front|client|web|ui\b|www|site|nginx|caddy|proxy|gateway", re.I)


@dataclass(frozen=True)
class Ready:
    """The app can be looked at. With a `failure`, it is not what it should be all the same."""

    port: int
    http_status: int
    failure: Failure | None = None

    def fields(self) -> dict[str, Any]:
        outcome = self.failure.fields() if self.failure else {"status": Status.READY}
        return {**outcome, "faults": 0, "port": self.port, "http_status": self.http_status}


class Wait:
    def __init__(self, watch: Watch) -> None:
        self._watch, self._terms, self._limits = watch, watch.terms, watch.limits
        own = [each for each in watch.services if each.role == "app"]
        needed = {name for each in own for name in each.depends_on}
        # Those that should answer, with the likeliest to have the pages first.
        self._fronts = sorted(
            (each for each in own if each.published != {}),
            key=lambda each: (not _FRONT_END.search(each.name), each.name in needed),
        )
        # An app of one container, which has whichever ports it opens. Otherwise Compose says.
        self._alone = next((each for each in own if each.published is None), None)
        self._listening: dict[str, dict[int, bool]] = {}
        self._ports = {
            port: (service, own_port)
            for service in [*self._fronts, *(s for s in watch.services if s.role != "app")][::-1]
            for port, own_port in (service.published or {}).items()
        }
        self._expected = self._expect()
        # A Dockerfile, a Compose file or a lead is taken at its word. A proposal is only a guess.
        self._firm = bool(self._terms.fixed_ports or (self._expected and not self._terms.dev))
        self._questions: dict[int, Question] = {}
        self._strays: dict[tuple[str, int], Question] = {}  # To ports that it should not use.
        self._answers: dict[int, Answer] = {}
        self._since: dict[str, float] = {}

    def until_ready(self, checkpoint: Checkpoint) -> Ready:
        self._watch.start_services(checkpoint)
        if not self._fronts:
            raise Unreachable("The Compose file publishes no port of the app's for a browser.")
        self._watch.set_up(checkpoint)
        try:
            while True:
                checkpoint()
                self._look(self._fronts)
                self._ask()
                if ready := self._verdict():
                    return ready
                time.sleep(LOOK_SECONDS / 2)
        finally:
            for question in (*self._questions.values(), *self._strays.values()):
                question.close()

    def addresses(self, main: int) -> dict[str, str]:
        """All the app's ports by now, as a back end may open late. None once it has ended."""
        if not self._watch.is_running(self._ports[main][0]):
            return {}
        return {str(port): self._watch.app.address(*to) for port, to in self.ports().items()}

    def ports(self) -> dict[int, tuple[Service, int]]:
        """Each of the app's ports by now, with the service and its own port that it leads to."""
        self._look([self._alone] if self._alone else [])
        return dict(self._ports)

    def _expect(self) -> list[int]:
        fixed = list(self._terms.fixed_ports)
        if self._alone:
            expected = fixed or [
                *(self._terms.likely_ports if self._terms.dev else self._alone.declared)
            ]
            self._ports |= {port: (self._alone, port) for port in expected}
            return expected
        for port in fixed if self._fronts else ():
            self._ports.setdefault(port, (self._fronts[0], port))
        return fixed or [port for each in self._fronts for port in each.published or ()]

    def _look(self, services: Sequence[Service]) -> None:
        self._watch.app.check()
        for service in services:
            self._listening[service.name] = self._watch.app.listeners(service)
            if service is self._alone:
                for port in self._open_on(service)[: max(MOST_PORTS - len(self._ports), 0)]:
                    self._ports[port] = service, port

    def _open_on(self, service: Service) -> list[int]:
        """The service's own ports that can be reached."""
        listening = self._listening.get(service.name, {})
        return sorted(port for port, is_open in listening.items() if is_open or self._terms.dev)

    def _listens(self, port: int) -> bool:
        service, own_port = self._ports[port]
        return own_port in self._open_on(service)

    def _candidates(self) -> list[int]:
        found = [port for port, (service, _) in self._ports.items() if service is self._alone]
        # Next.js talks to its workers on a port that the system chose, and hangs if we ask there.
        if any(port < FIRST_RANDOM_PORT and self._listens(port) for port in found):
            found = [port for port in found if port < FIRST_RANDOM_PORT]
        return list(dict.fromkeys([*self._expected, *([] if self._firm else sorted(found))]))

    def _ask(self) -> None:
        for port in filter(self._listens, self._candidates()):
            question = self._questions.get(port)
            if question and question.is_open:
                question.poll()
                if question.answer:
                    self._answers[port] = question.answer
                    self._watch.answered_at.setdefault(self._ports[port][0].name, time.monotonic())
            elif self._is_due(port):
                self._questions[port] = Question(self._watch.app.address(*self._ports[port]), port)

    def _is_due(self, port: int) -> bool:
        if port in self._answers and not self._answers[port].is_error:
            return False
        last = self._questions.get(port)
        return not last or time.monotonic() - last.asked_at > ASK_AGAIN_SECONDS

    def _verdict(self) -> Ready | None:
        failure = self._watch.failure
        running = [each for each in self._fronts if self._watch.is_running(each)]
        if not running:
            raise self._watch.failure or StartFailed("The app ended before it answered.")
        if timed_out := self._has_lasted("waiting", self._limits.start_seconds):
            failure = failure or self._watch.crash_loop()  # Time may run out between restarts.
        if isinstance(failure, EnvironmentFault):
            raise failure
        if timed_out and not failure and not any(map(self._has_crashed, running)):
            engine.check_load()
        is_late = timed_out or bool(
            failure and self._has_lasted("failed", self._limits.other_port_seconds)
        )
        problems = {each.name: self._problem(each, is_late=is_late) for each in running}
        usable = self._terms.fixed_ports[:1] or self._candidates()
        answers = {p: self._answers[p] for p in usable if p in self._answers}
        answers = {p: answer for p, answer in answers.items() if self._ports[p][0] in running}
        if not answers:
            if all(problems.values()) or is_late:
                raise failure or next(filter(None, problems.values()), None) or self._silence()
            return None
        main = min(answers, key=lambda p: (not answers[p].is_page, not answers[p].is_error))
        first = next(iter(self._expected), 0)
        # An API's own page does not make up for a front end that gives only errors.
        if first in answers and answers[first].is_error and self._is_front_end(first):
            main = first
        if not is_late and self._may_get_better(main, problems):
            return None
        failure = failure or self._what_is_amiss(main, problems, is_late=is_late)
        if isinstance(failure, EnvironmentFault):
            raise failure
        return Ready(main, answers[main].status, failure)

    def _may_get_better(self, main: int, problems: dict[str, Failure | None]) -> bool:
        answer, patience = self._answers[main], self._limits.other_port_seconds
        if answer.is_error:  # A proxy says so for as long as what lies behind it is starting.
            return answer.status in (502, 503, 504) or not self._has_lasted("error", patience)
        slow = [
            p for p, asked in self._questions.items() if asked.is_open and p not in self._answers
        ]
        if slow and (not answer.is_page or {*self._expected[:1]} & {*slow}):
            return True
        if not self._alone:
            fronts = (s for s in self._fronts if s.name in problems and not problems[s.name])
            unasked = (s for s in self._watch.services if s.name not in self._watch.answered_at)
            return not all(self._is_up(each, main) for each in fronts) or not all(
                self._watch.is_settled(each) for each in unasked if each.role == "app"
            )
        if self._terms.dev and (silent := self._silent()):
            if not self._has_lasted("half up", patience):
                return True
            lacks_pages = not answer.is_page and silent[0] == self._expected[0]
            return (self._firm or lacks_pages) and not diagnosis.cause_in(self._log(self._alone))
        if answer.is_page or (self._expected and not self._silent()):
            return False
        # An API may well be up long before the pages are.
        is_api = answer.status >= 400 or "json" in answer.kind
        may_follow = is_api and (self._terms.dev or self._silent())
        return not self._has_lasted("no page", patience if may_follow else SETTLE_SECONDS)

    def _is_front_end(self, port: int) -> bool:
        return self._terms.dev or bool(_FRONT_END.search(self._ports[port][0].name))

    def _owes_pages(self, service: Service, main: int) -> bool:
        """If not, others may reach it on a port that it does not publish, and all is well."""
        is_outranked = _FRONT_END.search(service.name) and not self._is_front_end(main)
        return bool(is_outranked) or not self._answers[main].is_page

    def _is_up(self, service: Service, main: int) -> bool:
        """It has answered, or has shown that it is a server of another kind, as a database is."""
        ports = [p for p in self._candidates() if self._ports[p][0] is service and self._listens(p)]
        is_open = ports if self._owes_pages(service, main) else self._open_on(service)
        return any(port in self._answers for port in ports) or (
            bool(is_open) and self._has_lasted(f"up {service.name}", SETTLE_SECONDS)
        )

    def _silent(self) -> list[int]:
        return [p for p in self._expected if p not in self._answers and not self._listens(p)]

    def _what_is_amiss(
        self, main: int, problems: dict[str, Failure | None], *, is_late: bool
    ) -> Failure | None:
        service, answer = self._ports[main][0], self._answers[main]
        for other in self._fronts:
            is_needed = self._owes_pages(other, main) or not self._open_on(other)
            if other is not service and is_needed and (problem := problems.get(other.name)):
                return problem
        if answer.wants_tls:
            words = f"{service.subject} redirects its first page to HTTPS, which it does not serve."
            return StartFailed(words)
        if answer.is_error:
            words = f"{service.subject} runs, but answers only with errors (HTTP {answer.status})."
            return self._failed(service, words)
        # A front end whose back end has crashed answers all the same.
        silent = self._silent() if self._terms.dev else []
        if silent and (diagnosis.cause_in(self._log(service)) or (self._firm and is_late)):
            words = f"The app answers on port {main}, but not on {_listed(silent)}."
            return self._failed(service, words)
        return None

    def _problem(self, service: Service, *, is_late: bool) -> Failure | None:
        """Why the service will not be reached, once that is clear."""
        ports = [p for p in self._candidates() if self._ports[p][0] is service]
        if any(port in self._answers for port in ports):
            return None
        found = self._unreachable(service, [self._ports[p][1] for p in ports], is_late=is_late)
        return self._watch.blamed(service, found) if found else None

    def _unreachable(self, service: Service, wanted: list[int], *, is_late: bool) -> Failure | None:
        subject, open_ports = service.subject, self._open_on(service)
        lines, patience = diagnosis.last_lines(self._log(service)), self._limits.other_port_seconds
        closed = [port for port in self._listening[service.name] if port not in open_ports]
        shut_in = [port for port in closed if port in wanted or not self._firm]
        is_certain = self._firm and set(wanted) <= set(closed)
        state = f"on loopback {service.name}"
        if shut_in and (
            is_late or self._has_lasted(state, SETTLE_SECONDS if is_certain else patience)
        ):
            return Unreachable(
                f"{subject} listens on port {shut_in[0]} on loopback only (localhost), which "
                "cannot be reached from outside its container. It has to listen on 0.0.0.0.",
                lines,
            )
        elsewhere = self._firm and wanted and open_ports and not set(wanted) & set(open_ports)
        if elsewhere and (is_late or self._has_long_answered_on(service, open_ports)):
            return Unreachable(
                f"{subject} should answer on port {_listed(wanted)}, "
                f"but listens on port {_listed(open_ports)}.",
                lines,
            )
        if not is_late:
            return None
        waited = f"within {self._limits.start_seconds:g} seconds"
        if self._has_crashed(service):  # Under a supervisor that lives on, and may hold its port.
            what = "answer" if open_ports else "start listening"
            return self._failed(service, f"{subject} did not {what} {waited}.")
        if open_ports:
            where = f"{subject} listens on port {_listed(open_ports)}"
            return Unreachable(f"{where}, but gave no HTTP answer {waited}. {LONGER_LIMITS}", lines)
        words = f"{subject} runs, but did not start listening {waited}. {LONGER_LIMITS}"
        return Unreachable(words, lines)

    def _has_crashed(self, service: Service) -> bool:
        return diagnosis.shows_a_crash(self._log(service))

    def _silence(self) -> Failure:
        """Some port has answered, but not the one that a lead has named for the pages."""
        port = self._terms.fixed_ports[0]
        return self._failed(self._ports[port][0], f"The app does not answer on port {port}.")

    def _has_long_answered_on(self, service: Service, ports: Sequence[int]) -> bool:
        """An open port alone may be a database's, which starts well before the app."""
        if not self._has_lasted(f"elsewhere {service.name}", self._limits.other_port_seconds):
            return False
        for port in ports[:3]:
            question = self._strays.get((service.name, port))
            if question is None:
                address = self._watch.app.address(service, port)
                question = self._strays[service.name, port] = Question(address, port)
            if question.is_open:
                question.poll()
            if question.answer:
                return True
        return False

    def _failed(self, service: Service, opening: str) -> StartFailed:
        log = self._log(service)
        words, lines = diagnosis.cause_in(log) or ("", diagnosis.last_lines(log))
        return StartFailed(f"{opening} {words}".strip(), lines)

    def _has_lasted(self, state: str, seconds: float) -> bool:
        return time.monotonic() - self._since.setdefault(state, time.monotonic()) >= seconds

    def _log(self, service: Service) -> list[str]:
        return self._watch.recent(service)


def _listed(ports: Sequence[int]) -> str:
    return " or ".join(map(str, ports))
