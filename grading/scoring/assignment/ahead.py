"""Starting the runs that a grader will be given next, while they stay free for others to claim."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Count, Q

from benchmark.jobs.queue import enqueue
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.models import Status
from benchmark.sandbox.work import GRADER_WAITING
from benchmark.studies.models import Study
from grading.accounts.models import Person, Role
from grading.scoring import launches
from grading.scoring.assignment import lineup, prepared, seals
from grading.scoring.assignment.models import Ticket
from grading.scoring.assignment.pool import NextRun, Pool
from grading.scoring.models import Grading

JOB = "scoring.prepare"
RUNS_AHEAD = 2


def prepare_soon(study_id: int, person_id: int, *, can_wait: bool = True) -> None:
    """A job that can wait lets the grader's page and app load first."""
    pause = can_wait * LIMITS.courtesy_seconds
    enqueue(JOB, priority=GRADER_WAITING, pause=pause, study_id=study_id, person_id=person_id)


def prepare_again(study: Study) -> None:
    """After a lead's change, at once: no later claim gets a closed run, or the former order."""
    owners = set(prepared.launches(study.pk).values_list("owner", flat=True))
    lineup.bring_up_to_date(study)
    for owner in owners:
        prepare_soon(study.pk, prepared.person_of(owner))


def prepare(study: Study, person: Person) -> None:
    owner = prepared.owner(study.pk, person.pk)
    revisions = [each.delivered() for each in _next_runs(study, person)]
    modes = [launches.modes_needed(revision) for revision in revisions]
    with transaction.atomic():
        lineup.take_turn(study.pk)  # Or this could remove what a claim is just taking over.
        sandbox.release(owner, keep=revisions)
        for ahead, (revision, needed) in enumerate(zip(revisions, modes, strict=True), 1):
            sandbox.launch_all(revision, owner, needed, ahead=ahead)


def _next_runs(study: Study, person: Person) -> list[NextRun]:
    is_grader = study.memberships.filter(person=person, role=Role.GRADER).exists()
    # Someone who can still see the launches would learn from them which run comes first.
    if not is_grader or seals.would_be_sealed(study, person):
        return []
    return Pool(study, person).forecast(RUNS_AHEAD, gone=_left_to_others(study, person))


def _left_to_others(study: Study, person: Person) -> list[int]:
    """The runs that others have prepared for every free place.

    If the person claims one first after all, they take over its launches.
    """
    owners, own = defaultdict(set), prepared.owner(study.pk, person.pk)
    live = {*Status} - {Status.STOPPED}  # By which launches are indexed.
    running = prepared.launches(study.pk).filter(status__in=live)
    for run_id, owner in running.values_list("revision__run", "owner"):
        owners[run_id].add(owner)
    theirs = [run_id for run_id, each in owners.items() if own not in each]
    taken = Count("run__gradings", filter=Q(run__gradings__place__isnull=False))
    tickets = Ticket.objects.filter(pk__in=theirs, vacant=True).annotate(taken=taken)
    rows = tickets.values_list("pk", "quota", "taken")
    return [run_id for run_id, quota, held in rows if held + len(owners[run_id]) >= quota]


def take_over(grading: Grading, person: Person) -> None:
    """Gives a new grading the launches that were prepared: the person's own, or else another's.

    The grading's page, which opens next, asks for any that are lacking.
    """
    revision, own = grading.revision, prepared.owner(grading.study_id, person.pk)
    if revision is None:
        return
    waiting = prepared.launches(grading.study_id).filter(revision=revision)
    owners = set(waiting.values_list("owner", flat=True))
    giver = own if own in owners else min(owners, default="")
    if giver:
        sandbox.hand_over(revision, giver, grading.owner_key)
    for owner in owners - {own}:  # Their next runs may be others now.
        prepare_soon(grading.study_id, prepared.person_of(owner))
