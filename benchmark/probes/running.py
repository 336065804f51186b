"""The job that brings one probing to its findings or its fault. Safe to repeat at any point."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.jobs import notices
from benchmark.probes import actions, agent, findings, fresh_app, image, scripts, starting, upkeep
from benchmark.probes.findings import Found
from benchmark.probes.models import UNFINISHED, Probe, Probing, Result
from benchmark.probes.pictures import NO_IMAGE
from benchmark.probes.visit import ProbeFault, Visit, current
from benchmark.sandbox import work
from benchmark.sandbox.build import specs
from benchmark.sandbox.diagnose.failures import EnvironmentFault, Failure, Interrupted, OurLimit
from benchmark.sandbox.models import SmokeTest

Status = Probing.Status

LONGEST_LOG = 70_000
CUT_SHORT = (
    "The agent was cut short, as when the server stops. It costs money, so it is not repeated "
    "unasked. Probe this run again."
)
UNEXPECTED = "First Try itself failed while probing. The server's log has the cause."
NOT_REACHED = "The probe stopped before it had tried this, through no fault of the app."
NOT_STARTED = "The app did not start, so this could not be tried."

KINDS: dict[str, Callable[[Visit], None]] = {
    Probe.Kind.SCRIPT: scripts.run,
    Probe.Kind.AGENT: agent.run,
}


def advance(key: str, faults: int) -> set[str]:
    """Returns the stored files that may now be of no use."""
    probing = _unfinished(key)
    if probing is None:
        fresh_app.remove(key)  # A killed server may have left it running.
        return set()
    # A script that has changed meanwhile starts again.
    as_it_is = current(probing).filter(probe__version=probing.probe.version)
    began = timezone.now()

    def is_wanted() -> bool:
        # A script costs nothing to repeat, and a grader's minutes count.
        gives_way = not (_is_paid(probing) or probing.trial)
        return as_it_is.exists() and not (gives_way and upkeep.is_in_the_way(probing, began))

    with work.interruptible(is_wanted) as checkpoint:
        visit = Visit(probing, checkpoint)
        try:
            fresh_app.remove(key)
            if probing.status == Status.RUNNING and _is_paid(probing):
                raise OurLimit(CUT_SHORT)
            if not _probe(visit, faults):
                return set()
        except Interrupted:
            if _is_paid(probing) and visit.has_begun and as_it_is.exists():
                return _end(visit, Status.ENVIRONMENT_FAULT, CUT_SHORT)
            _try_later(probing, faults)
            return set()
        except ProbeFault as fault:
            return _end(visit, Status.PROBE_FAULT, str(fault))
        except EnvironmentFault as fault:
            has_cost = _is_paid(probing) and visit.has_begun
            if fault.may_pass and faults + 1 < work.TRIES and not has_cost:
                _try_later(probing, faults + 1)
                return set()
            return _end(visit, Status.ENVIRONMENT_FAULT, " ".join([fault.diagnosis, *fault.lines]))
    return _end(visit, Status.DONE if visit.app else Status.NOT_STARTED)


def give_up(key: str) -> set[str]:
    probing = _unfinished(key)
    if probing is None:
        return set()
    return _end(Visit(probing, lambda: None), Status.ENVIRONMENT_FAULT, UNEXPECTED)


def _unfinished(key: str) -> Probing | None:
    probings = Probing.objects.select_related("probe__task", "revision__run__study")
    return probings.filter(key=key, status__in=UNFINISHED).first()


def _is_paid(probing: Probing) -> bool:
    return probing.probe.kind == Probe.Kind.AGENT


def _probe(visit: Visit, faults: int) -> bool:
    """False if it has to wait, and will be called again."""
    probing = visit.probing
    if not image.is_wanted():
        raise OurLimit(actions.SWITCHED_OFF)
    if _is_paid(probing):
        agent.check_ready(probing)
    if (tests := starting.smoke_tests(probing)) is None:
        return False
    visit.started = starting.started_in(tests)
    test = starting.usable(probing, tests)
    if test and not starting.is_built_here(probing, test, faults):
        return False
    with work.interruptible(lambda: True) as checkpoint:  # Other jobs need the image too.
        visit.image = image.find_or_build(checkpoint) or ""
    if not visit.image:
        raise OurLimit(NO_IMAGE)
    with ExitStack() as stack:
        if test:
            _start(visit, test, stack)
        else:
            visit.log = "".join(f"In {each.mode} mode: {each.diagnosis}\n" for each in tests)
        if visit.app or not _is_paid(probing):  # A script may judge the start itself.
            afresh = {"criteria_done": 0, "seconds": None, "cost": None}
            if not current(probing).update(status=Status.RUNNING, **afresh):
                raise Interrupted
            notices.announce(notices.study_topic(probing.probe.task.study_id))
            visit.has_begun, began = True, time.monotonic()
            try:
                KINDS[probing.probe.kind](visit)
            finally:
                visit.fields["seconds"] = round(time.monotonic() - began, 2)
    return True


def _start(visit: Visit, test: SmokeTest, stack: ExitStack) -> None:
    assert test.build
    test.terms = asdict(specs.terms_for(test.revision, test.mode))  # A bundle's test has none.
    try:
        app = fresh_app.started(visit.probing.key, test, test.build, visit.checkpoint)
        visit.app, visit.mode = stack.enter_context(app), test.mode
    except EnvironmentFault:
        raise
    except Failure as failure:
        visit.started[test.mode] = None
        visit.log = f"The app passed its smoke test, and did not start now. {failure.diagnosis}\n"


@transaction.atomic
def _try_later(probing: Probing, faults: int) -> None:
    if current(probing).update(status=Status.QUEUED, criteria_done=0):
        pause = work.PAUSE_SECONDS * max(2 * faults - 1, 0)
        actions.enqueue(probing, actions.priority_of(probing), faults=faults, pause=pause)
        notices.announce(notices.study_topic(probing.probe.task.study_id))


def _end(visit: Visit, status: str, fault: str = "") -> set[str]:
    probing, probe = visit.probing, visit.probing.probe
    keys = visit.keys or list(visit.criteria)
    if probe.kind == Probe.Kind.SCRIPT:
        keys = visit.keys or scripts.keys_in(probing.trial_script or probe.script)
    rest = Found(Result.UNKNOWN, NOT_STARTED if status == Status.NOT_STARTED else NOT_REACHED)
    lacking = [key for key in keys if key in visit.criteria] if status != Status.DONE else []
    fields = visit.fields | {"status": status, "fault": visit.reader.text(fault, 2000)}
    fields |= {"log": visit.reader.text(visit.log, LONGEST_LOG), "criteria_done": len(visit.found)}
    with blobs.storing(), transaction.atomic():
        if not current(probing).select_for_update(no_key=True):
            return set()
        is_kept = status == Status.ENVIRONMENT_FAULT or (fault and _is_paid(probing))
        if is_kept and _had_more(visit):
            current(probing).update(**fields, finished_at=timezone.now())
            findings.follow_up(probing)
            notices.announce(notices.study_topic(probe.task.study_id))
            return set()
        found = dict.fromkeys(lacking, rest) | visit.found
        return findings.store(probing, found, **fields, mode=visit.mode, version=probe.version)


def _had_more(visit: Visit) -> bool:
    """A fault of the machine, or of an agent, does not cost the same probe's earlier findings."""
    probing = visit.probing
    if probing.trial or probing.version != probing.probe.version:
        return False
    known = sum(each.result != Result.UNKNOWN for each in visit.found.values())
    return probing.findings.exclude(result=Result.UNKNOWN).count() > known
