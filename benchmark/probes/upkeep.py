"""Probing unasked: each new revision, first those that graders will open, and what was missed."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.jobs import workers
from benchmark.jobs.models import Job
from benchmark.probes import actions, image
from benchmark.probes.models import UNFINISHED, Probe, Probing
from benchmark.probes.pictures import NO_IMAGE
from benchmark.probes.visit import TOO_BUSY
from benchmark.sandbox import work
from benchmark.sandbox.diagnose.failures import NO_ENGINE, EnvironmentFault
from benchmark.sandbox.models import Launch, SmokeTest, Status
from benchmark.sandbox.runtimes import engine

CATCH_UP = 200  # Revisions of one probe at a time.
REST = timedelta(minutes=10)  # After a fault that passes by itself.
BEHIND = 4  # In priority, so that its builds wait for those of the launch that it is for.
GRACE = timedelta(seconds=1)  # For a process that is free to take a grader's probing.
_IS_TESTED = ~Exists(SmokeTest.objects.filter(revision=OuterRef("revision"), finished_at=None))
_PASSING = (NO_IMAGE, NO_ENGINE, TOO_BUSY, actions.SWITCHED_OFF)


def after_smoke_test(test: SmokeTest) -> None:
    """Also called when a finished test's build has been made again."""
    waiting = Probing.objects.filter(revision=test.revision_id, status=Probing.Status.QUEUED)
    priority = test.priority + 1
    if test.priority <= work.LEAD_WAITING + 1:  # That lead may be waiting for pictures alone.
        priority = work.LEAD_WAITING - 1 if test.priority >= work.LEAD_WAITING else work.BACKGROUND
    for probing in waiting.select_related("probe"):
        actions.enqueue(probing, priority, worker=work.sound_holder(test))
    # Asking locks the revision's other tests, and one of those may be ending too.
    transaction.on_commit(partial(_ask_if_due, test.revision_id), robust=True)


def _ask_if_due(revision_id: int) -> None:
    for probe in _active().filter(task__runs__revisions=revision_id):
        if own := list(due_unasked(probe).filter(pk=revision_id)):
            actions.ask_for(probe, own, again=True, priority=work.BACKGROUND)


def hurry(launch: Launch) -> None:
    """A grader has the revision open, or will have it next."""
    for probe in _active().filter(shown=True, task__runs__revisions=launch.revision_id):
        waiting = probe.probings.filter(trial=False, status=Probing.Status.QUEUED)
        own = Revision.objects.filter(pk=launch.revision_id, run__excluded_because="")
        if waiting.filter(revision=launch.revision_id) or due(probe).filter(pk__in=own):
            with suppress(EnvironmentFault):
                engine.info()
                actions.ask_for(probe, own, again=True, priority=launch.priority - BEHIND)


def recheck(revision: Revision) -> None:
    """For a correction's revision, so that its grader sees at once that a probe is coming."""
    for probe in _active().filter(shown=True, probings__revision__run=revision.run_id).distinct():
        actions.ask_for(probe, [revision], priority=work.GRADER_WAITING - BEHIND)


def is_in_the_way(probing: Probing, since: datetime) -> bool:
    """Whether a grader's probing or a lead's trial has come to wait for its place since then."""
    urgent = Job.objects.filter(
        name=actions.JOBS[Probe.Kind.SCRIPT],
        state=Job.State.QUEUED,
        priority__gte=work.PREPARING_LATER,
        worker=workers.own_name(),
        due_at__range=(since, timezone.now() - GRACE),
    )
    if not (waiting := list(urgent.values_list("arguments", "priority"))):
        return False
    own = actions.priority_of(probing)
    ahead = {about["probing"]: priority for about, priority in waiting if priority > own}
    of_graders = [key for key, priority in ahead.items() if priority > work.PREPARING]
    wanted = Q(key__in=of_graders) | Q(key__in=ahead, trial=True)
    can_begin = Probing.objects.filter(_IS_TESTED, wanted, status=Probing.Status.QUEUED)
    is_awaited = probing.revision.launches.filter(released_at=None, priority__gt=work.PREPARING)
    return can_begin.exists() and not is_awaited.exists()


def catch_up() -> None:
    queue_the_lost()
    for probe in _active():
        if some := list(due_unasked(probe).order_by("-run__priority", "pk")[:CATCH_UP]):
            actions.ask_for(probe, some, again=True, priority=work.BACKGROUND)
        rested = probe.probings.filter(trial=False, finished_at__lt=timezone.now() - REST)
        faulty = rested.filter(status=Probing.Status.ENVIRONMENT_FAULT, fault__in=_PASSING)
        revisions = Revision.objects.filter(probings__in=faulty.filter(_is_free_to_repeat(probe)))
        ready = revisions.filter(smoke_tests__status=Status.READY, smoke_tests__contained=True)
        some = list(ready.distinct()[:CATCH_UP])
        if some and not engine.is_overloaded() and image.find():
            actions.ask_for(probe, some, priority=work.BACKGROUND)


def _active() -> QuerySet[Probe]:
    probes = Probe.objects.filter(paused=False, kind__in=actions.JOBS).select_related("task")
    probes = probes.exclude(script="", agent="")
    return probes if image.is_wanted() else probes.none()


def _is_free_to_repeat(probe: Probe) -> Q:
    """An agent is paid for once for each revision and each version of the probe."""
    if probe.kind != Probe.Kind.AGENT:
        return Q()
    return Q(seconds=None) & Q(Q(status=Probing.Status.NOT_STARTED) | Q(fault__in=_PASSING))


def due(probe: Probe) -> QuerySet[Revision]:
    """Those that the probe has not visited since it, or the way in which they start, changed."""
    own = probe.probings.filter(revision=OuterRef("pk"), trial=False)
    retested = Q(revision__smoke_tests__finished_at__gt=F("finished_at"))
    stale = own.exclude(status__in=UNFINISHED).filter(
        ~Q(version=probe.version) | (retested & _is_free_to_repeat(probe))
    )
    revisions = Revision.objects.filter(run__task=probe.task_id).exclude(artifact=absent.DIGEST)
    return revisions.filter(~Exists(own) | Exists(stale))


def due_unasked(probe: Probe) -> QuerySet[Revision]:
    """Only where a smoke test has had an engine, so that a machine with none gets no faults."""
    tests = SmokeTest.objects.filter(revision=OuterRef("pk"), contained=True)
    tested = tests.exclude(finished_at=None).exclude(status=Status.ENVIRONMENT_FAULT)
    return due(probe).filter(Exists(tested), run__excluded_because="")


def queue_the_lost() -> None:
    """Those that have no job and wait for nothing, as after smoke tests have been stopped."""
    unfinished = Probing.objects.filter(_IS_TESTED, status__in=UNFINISHED)
    rows = list(unfinished.filter(probe__kind__in=actions.JOBS).values_list("pk", "key"))
    # Read second and at once, so that none seems lost that is just getting its job.
    jobs = Job.objects.filter(name__in=[*actions.JOBS.values(), actions.GIVE_JOBS])
    pending = list(jobs.exclude(state=Job.State.FAILED).values_list("key", "arguments"))
    keys = {key for key, _ in pending}
    in_line = {pk for _, arguments in pending for pk in arguments.get("probings", ())}
    lost = [pk for pk, key in rows if work.job_key(key) not in keys and pk not in in_line]
    for probing in unfinished.filter(pk__in=lost).select_related("probe"):
        actions.enqueue(probing, work.BACKGROUND)
