"""Requests to probes. Each writes rows and queues jobs; none waits for the engine."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import F, Max, Q, QuerySet

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.jobs import notices, queue
from benchmark.jobs.models import Job
from benchmark.probes import image, scripts
from benchmark.probes.models import LAST_STATUS, UNFINISHED, Probe, Probing
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox import work
from benchmark.sandbox.build import building
from benchmark.sandbox.models import FAILED, Status

# An agent takes minutes over a revision, so it has a queue that no script or picture waits in.
JOBS = {Probe.Kind.SCRIPT: "probes.script", Probe.Kind.AGENT: "probes.agent"}
GIVE_JOBS, AT_ONCE = "probes.give-jobs", 10
PAUSE_SECONDS = 0.1  # Between those. SQLite's other writers have to find the lock free.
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
    wanted = [each.pk for each in revisions if each.artifact_id != absent.DIGEST]
    own = probe.probings.filter(trial=False, revision__in=wanted)
    known = set(own.values_list("revision", flat=True))
    new = (Probing(probe=probe, revision_id=e, version=probe.version) for e in {*wanted} - known)
    Probing.objects.bulk_create(new, ignore_conflicts=True)
    stale = Q() if again else ~Q(version=probe.version) | Q(status__in=FAULTS)
    _renew(own.exclude(status__in=UNFINISHED).filter(stale))
    ids = dict(own.filter(status=Probing.Status.QUEUED).values_list("revision", "pk"))
    give_jobs(probe.pk, [ids[each] for each in wanted if each in ids], priority)
    notices.announce(notices.study_topic(probe.task.study_id))
    return own.filter(status__in=UNFINISHED).count()


@transaction.atomic
def give_jobs(probe: int, probings: list[int], priority: int) -> None:
    """A few at a time and in this order, so that no grader's mark waits for thousands."""
    now, later = probings[:AT_ONCE], probings[AT_ONCE:]
    queued = Probing.objects.filter(status=Probing.Status.QUEUED)
    found = queued.select_related("probe", "revision").in_bulk(now)
    for probing in filter(None, map(found.get, now)):
        _queue_with_smoke_tests(probing, priority)
    if later and queued.filter(probe=probe).exists():
        rest = {"probe": probe, "probings": later, "urgency": priority}
        key = f"{GIVE_JOBS}:{probe}"
        queue.enqueue(GIVE_JOBS, key=key, priority=priority, worker="", pause=PAUSE_SECONDS, **rest)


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
    _renew(Probing.objects.filter(pk=trial.pk), trial_script=script)
    trial.refresh_from_db()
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
    # Locked, or one might get its findings between being read and being deleted.
    count = len(unfinished.select_for_update(of=["self"]).values_list("pk"))
    unfinished.filter(finished_at=None).delete()
    unfinished.update(status=F("ended_as"), turn=F("turn") + 1, criteria_done=0)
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
    for test in probing.revision.smoke_tests.all():
        if test.status == Status.READY:
            building.forget(test.build_id, *FAILED)  # It was gone, and could not be made again.
        elif test.status == Status.ENVIRONMENT_FAULT and priority > work.BACKGROUND:
            sandbox.retry_smoke(probing.revision, mode=test.mode, priority=priority)
    sandbox.smoke_test(probing.revision, priority=priority)
    # A picture has its smoke test's priority, which is one more. What is awaited goes before it.
    enqueue(probing, priority + 2 * (priority > work.BACKGROUND))


def _renew(probings: QuerySet[Probing], **more: object) -> None:
    afresh = {"status": Probing.Status.QUEUED, "criteria_done": 0, "turn": F("turn") + 1}
    probings.update(ended_as=LAST_STATUS, **afresh, **more)
