"""Probing from a command, beside a server or without one."""

import time
from collections.abc import Callable, Sequence

from django.db.models import Q, QuerySet

from benchmark.artifacts.models import Revision
from benchmark.jobs.models import Job
from benchmark.jobs.registry import CAPACITY
from benchmark.probes import actions, upkeep
from benchmark.probes.models import UNFINISHED, Probe, Probing
from benchmark.sandbox import batch, work

LOOK_SECONDS = 10  # Between looks for those that have lost their job.


def ask_for_missing(probe: Probe, revisions: Sequence[Revision], *, again: bool) -> None:
    """Also after a fault of the machine, unless an agent had been paid before it."""
    faulty = Q(status=Probing.Status.ENVIRONMENT_FAULT)
    if probe.kind == Probe.Kind.AGENT:  # Or after a missing key, say.
        faulty = Q(status__in=actions.FAULTS, seconds=None)
    open_ones = probe.probings.filter(faulty | Q(status__in=UNFINISHED), trial=False)
    wanted = {*open_ones.values_list("revision", flat=True)}
    wanted.update(upkeep.due(probe).values_list("pk", flat=True))
    actions.ask_for(probe, [e for e in revisions if again or e.pk in wanted], again=True)


def finish(probings: QuerySet[Probing], report: Callable[[int, int], None]) -> None:
    """Returns once none is unfinished. `report` gets how many are done, and of how many."""
    unfinished = probings.filter(status__in=UNFINISHED)
    keys = list(map(work.job_key, unfinished.values_list("key", flat=True)))
    total, look_at = probings.count(), time.monotonic() + LOOK_SECONDS

    def is_done() -> bool:
        nonlocal look_at
        if time.monotonic() > look_at:
            upkeep.queue_the_lost()
            look_at = time.monotonic() + LOOK_SECONDS
        left = unfinished.count()
        report(total - left, total)
        return not left

    def own_jobs() -> QuerySet[Job]:
        # A server's count too, so that the two do not crowd the machine together.
        at_work = list(Job.objects.filter(state=Job.State.RUNNING).values_list("queue", flat=True))
        full = [name for name in at_work if at_work.count(name) >= CAPACITY[name]]
        own = Q(key__in=keys) | Q(name=actions.GIVE_JOBS)
        return Job.objects.filter(own).exclude(queue__in=full)

    batch.build_until(is_done, own_jobs)
