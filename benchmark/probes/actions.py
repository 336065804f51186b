"""Requests to probes. Each writes rows and queues jobs; none waits for the engine."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import F, Max, QuerySet

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.jobs import notices, queue
from benchmark.jobs.models import Job
from benchmark.probes import image, scripts
from benchmark.probes.models import UNFINISHED, Probe, Probing
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox import work
from benchmark.sandbox.build import building
from benchmark.sandbox.models import FAILED, Status

# An agent takes minutes over a revision, so it has a queue that no script or picture waits in.
JOBS = {Probe.Kind.SCRIPT: "probes.script", Probe.Kind.AGENT: "probes.agent"}
FAULTS = (Probing.Status.PROBE_FAULT, Probing.Status.ENVIRONMENT_FAULT)
SWITCHED_OFF = (
    "FIRSTTRY_BROWSER_IMAGE is none, so there is no browser for probes. Unset it, and start again."
)


def can_run(probe: Probe) -> bool:
    """Outside findings cannot, and neither can a draft or what came with a bundle of results."""
    return probe.kind in JOBS and bool(probe.script or probe.agent)


@transaction.atomic
def ask_for(
    probe: Probe,
    revisions: Iterable[Revision],
    *,
    again: bool = False,
    priority: int = work.LEAD_WAITING,
) -> int:
    """Has the probe visit those that lack its present findings, and says how many there are.

    That includes those that ended in a fault. Earlier findings stay until new ones are there.
    """
    if not can_run(probe):
        return 0
    count = 0
    for revision in revisions:
        if revision.artifact_id == absent.DIGEST:
            continue
        probing, is_new = Probing.objects.select_for_update(no_key=True).get_or_create(
            probe=probe, revision=revision, trial=False, defaults={"version": probe.version}
        )
        is_stale = again or probing.version != probe.version or probing.status in FAULTS
        if is_new or (is_stale and probing.status not in UNFINISHED):
            _renew(probing, priority)
        if probing.status == Probing.Status.QUEUED:
            _queue_with_smoke_tests(probing, priority)
        count += probing.status in UNFINISHED
    notices.announce(notices.study_topic(probe.task.study_id))
    return count


@transaction.atomic
def try_on(probe: Probe, revision: Revision, script: str = "") -> Probing:
    """A lead's try of this script, or else of the probe. It replaces the last on that revision."""
    if probe.kind == Probe.Kind.OUTSIDE:
        raise BadInput("Outside findings come from your own harness, so there is nothing to try.")
    if not (script or can_run(probe)):
        raise BadInput(f"The probe '{probe.name}' has no script or agent to try. Give it one.")
    if revision.artifact_id == absent.DIGEST:
        raise BadInput(absent.WHY)
    if not image.is_wanted():
        raise BadInput(SWITCHED_OFF)
    if script:
        scripts.check(script, [each.key for each in probe.task.criteria.all()])
    trial, _ = Probing.objects.select_for_update(no_key=True).get_or_create(
        probe=probe, revision=revision, trial=True
    )
    _renew(trial, work.PREPARING_LATER, trial_script=script)
    _queue_with_smoke_tests(trial, work.PREPARING_LATER)
    notices.announce(notices.study_topic(probe.task.study_id))
    return trial


@transaction.atomic
def stop(probe: Probe) -> int:
    """Pauses it, and ends what is waiting or under way. Says how many that is."""
    probe.paused = True  # Or else upkeep would ask for them again.
    probe.save(update_fields=["paused"])
    notices.announce(notices.study_topic(probe.task.study_id))
    return withdraw(probe.probings.all())


@transaction.atomic
def withdraw(probings: QuerySet[Probing]) -> int:
    """Each that is unfinished goes back to what it last came to, if anything. Its job gives way."""
    unfinished = probings.filter(status__in=UNFINISHED)
    count = unfinished.count()
    unfinished.filter(finished_at=None).delete()
    later = {"turn": F("turn") + 1, "criteria_done": 0}
    unfinished.exclude(fault="").update(status=Probing.Status.PROBE_FAULT, **later)
    unfinished.filter(mode="").update(status=Probing.Status.NOT_STARTED, **later)
    unfinished.update(status=Probing.Status.DONE, **later)
    return count


def priority_of(probing: Probing) -> int:
    """While it has a job."""
    jobs = Job.objects.filter(key=work.job_key(probing.key)).exclude(state=Job.State.FAILED)
    return int(jobs.aggregate(most=Max("priority"))["most"] or work.BACKGROUND)


def enqueue(
    probing: Probing, priority: int, *, worker: str = "", faults: int = 0, pause: float = 0
) -> None:
    name, key = JOBS[Probe.Kind(probing.probe.kind)], work.job_key(probing.key)
    arguments = {"probing": probing.key, "faults": faults}
    queue.enqueue(name, key=key, priority=priority, worker=worker, pause=pause, **arguments)


def _queue_with_smoke_tests(probing: Probing, priority: int) -> None:
    sandbox.smoke_test(probing.revision, priority=priority)
    # A picture has its smoke test's priority, which is one more. What is awaited goes before it.
    enqueue(probing, priority + 2 * (priority > work.BACKGROUND))


def _renew(probing: Probing, priority: int, **more: object) -> None:
    for test in probing.revision.smoke_tests.all():
        if test.status == Status.READY:
            building.forget(test.build_id, *FAILED)  # It was gone, and could not be made again.
        elif test.status == Status.ENVIRONMENT_FAULT and priority > work.BACKGROUND:
            sandbox.retry_smoke(probing.revision, mode=test.mode, priority=priority)
    Probing.objects.filter(pk=probing.pk).update(
        status=Probing.Status.QUEUED, criteria_done=0, turn=F("turn") + 1, **more
    )
    probing.refresh_from_db()
