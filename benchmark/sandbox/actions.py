"""Requests to the sandbox. Each writes rows and queues jobs; none waits for the engine."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.jobs.notices import announce, owner_topic, study_topic
from benchmark.sandbox import work
from benchmark.sandbox.build import building
from benchmark.sandbox.build.task_recipes import by_runtime
from benchmark.sandbox.launch import smoke
from benchmark.sandbox.limits import check_limits
from benchmark.sandbox.models import FAILED, UNDER_WAY, Build, Launch, Renewal, SmokeTest, Status
from benchmark.sandbox.task_services import check_services
from benchmark.studies.models import Mode, Run, Study, Task

TOUCH_EVERY = timedelta(seconds=30)


def launches_of(owner: str) -> QuerySet[Launch]:
    return Launch.objects.filter(owner=owner, released_at=None)


def _of_revision(launches: QuerySet[Launch], revision: Revision) -> dict[str, Launch]:
    """By mode."""
    return {each.mode: each for each in launches.filter(revision=revision)}


def launch(revision: Revision, owner: str, mode: str, *, ahead: int = 0) -> Launch:
    return launch_all(revision, owner, [mode], ahead=ahead)[mode]


def launch_all(
    revision: Revision, owner: str, modes: Iterable[str], *, ahead: int = 0
) -> dict[str, Launch]:
    """The owner's launches of the revision by mode, with these created or resumed if need be.

    `ahead` prepares them for one or two runs later, so they give way to those needed sooner.
    """
    priority = (work.GRADER_WAITING, work.PREPARING, work.PREPARING_LATER)[ahead]
    own, lacking = _of_revision(launches_of(owner), revision), []
    for mode in dict.fromkeys(modes):
        found = own.get(mode)
        if found and found.status != Status.STOPPED and found.priority >= priority:
            touch(found)
        else:
            lacking.append(mode)
    return own | _create_or_resume(revision, owner, lacking, priority) if lacking else own


@transaction.atomic(savepoint=False)
def _create_or_resume(
    revision: Revision, owner: str, modes: list[str], priority: int
) -> dict[str, Launch]:
    # Locks the revision, so that two requests at once make one launch.
    Revision.objects.select_for_update(no_key=True).get(pk=revision.pk)
    wanted = launches_of(owner).filter(mode__in=modes).select_for_update(no_key=True)
    own = _of_revision(wanted, revision)
    if len(own) < len(modes):
        _announce(revision, owner)
    for mode in modes:
        if found := own.get(mode):
            found.priority, found.used_at = max(priority, found.priority), timezone.now()
            found.save(update_fields=["priority", "used_at"])
        else:
            found = own[mode] = revision.launches.create(owner=owner, mode=mode, priority=priority)
        if found.status == Status.STOPPED:
            _start_again(found, Renewal.NOTHING, priority)
        elif found.status in (Status.QUEUED, Status.BUILDING):
            work.enqueue(found, found.priority, can_wait=found.priority <= work.PREPARING)
    return own


def _announce(revision: Revision, *owners: str) -> None:
    announce(study_topic(revision.run.study_id))
    for owner in owners:
        announce(owner_topic(owner))


def restart(launch: Launch) -> None:
    """Stops and starts the same container, which keeps all its data."""
    _start_again(launch, Renewal.NOTHING)


def replace(launch: Launch) -> None:
    """Starts a new container that keeps only the volumes."""
    _start_again(launch, Renewal.CONTAINER)


def reset(launch: Launch) -> None:
    """Starts with empty data. A build that failed is tried again."""
    _start_again(launch, Renewal.EVERYTHING)


def touch(launch: Launch) -> None:
    """Notes that the launch is in use. Most calls make no query."""
    now = timezone.now()
    if now - launch.used_at > TOUCH_EVERY:
        launch.used_at = now
        Launch.objects.filter(pk=launch.pk).update(used_at=now)


def rescue(launch: Launch) -> None:
    """Starts again the app of a worker that is lost."""
    _start_again(launch, Renewal.NOTHING, launch.priority)


@transaction.atomic(savepoint=False)
def release(owner: str, *, keep: Iterable[Revision] = ()) -> None:
    """Removes the owner's launches and their data, except those of the revisions to keep."""
    _release(list(launches_of(owner).exclude(revision__in=keep)))


@transaction.atomic(savepoint=False)
def hand_over(revision: Revision, from_owner: str, to_owner: str) -> None:
    """Gives prepared launches to another owner, who keeps any that they have in the same mode."""
    both = revision.launches.filter(owner__in=(from_owner, to_owner), released_at=None)
    kept = {each.mode for each in both if each.owner == to_owner}
    offered = [each for each in both if each.owner != to_owner]
    _release([each for each in offered if each.mode in kept])
    given = [each.pk for each in offered if each.mode not in kept]
    rows = Launch.objects.filter(pk__in=given, released_at=None)
    if rows.update(owner=to_owner, used_at=timezone.now()):
        _announce(revision, from_owner, to_owner)


@transaction.atomic
def smoke_test(revision: Revision, *, priority: int = work.BACKGROUND) -> None:
    """Queues the revision's smoke tests, unless they have a result."""
    if revision.artifact_id == absent.DIGEST:
        return
    modes = smoke.modes_for(revision)
    revision.smoke_tests.exclude(mode__in=modes).delete()
    for place, mode in enumerate(modes):
        test, _ = SmokeTest.objects.update_or_create(
            revision=revision, mode=mode, defaults={"headline": place == 0}
        )
        if test.status in UNDER_WAY:
            test.priority = max(test.priority, priority + (place == 0))
            test.save(update_fields=["priority"])
            work.enqueue(test, test.priority)


@transaction.atomic
def retry_smoke(
    revision: Revision, *, mode: str | None = None, priority: int = work.LEAD_WAITING
) -> None:
    """Tests the revision anew. A build that failed is tried again; one that worked is reused."""
    tests = revision.smoke_tests.filter(mode=mode) if mode else revision.smoke_tests.all()
    for test in tests:
        building.forget(test.build_id, *FAILED)
    _void(tests)
    smoke_test(revision, priority=priority)


@transaction.atomic
def stop_smoke(study: Study) -> int:
    """Drops the tests that have no result yet, and says how many. Their jobs then give way."""
    waiting = SmokeTest.objects.filter(revision__run__study=study, status__in=UNDER_WAY)
    stopped, _ = waiting.delete()
    announce(study_topic(study.pk))
    return stopped


@transaction.atomic
def set_recipe(task: Task, fixed: Mapping[str, Any]) -> None:
    """Fixes these fields of the task's dev recipes, given as in study.toml."""
    stored = by_runtime(fixed)
    if stored != by_runtime(task.recipe):
        task.recipe = stored
        task.save(update_fields=["recipe"])
        reconsider(task.runs.all(), [Mode.DEV])


@transaction.atomic
def set_services(task: Task, services: list[dict[str, Any]]) -> None:
    """Has each launch of the task's runs given these services, fresh."""
    check_services(services)
    if services != task.services:
        task.services = services
        task.save(update_fields=["services"])
        reconsider(task.runs.all(), Mode.values)


@transaction.atomic
def set_limits(task: Task, limits: dict[str, int]) -> None:
    check_limits(limits)
    if limits != task.limits:
        task.limits = limits
        task.save(update_fields=["limits"])
        # A build that ran out of time may do with more.
        failed = Build.objects.filter(artifact__revisions__run__task=task, status__in=FAILED)
        failed.update(**building.AFRESH)
        reconsider(task.runs.all(), Mode.values)


@transaction.atomic
def reconsider(runs: QuerySet[Run], modes: Sequence[str]) -> None:
    """After a change of recipe or accommodations. An app that a grader has seen is left alone."""
    tested = Revision.objects.filter(run__in=runs, smoke_tests__isnull=False).distinct()
    for revision in tested.select_related("artifact", "run__task"):
        _void(revision.smoke_tests.filter(mode__in=modes))
        smoke_test(revision)
    launches = Launch.objects.filter(revision__run__in=runs, mode__in=modes, released_at=None)
    for launch in launches.filter(Q(starts=0) | Q(priority__lte=work.PREPARING)):
        _start_again(launch, Renewal.CONTAINER, launch.priority)


def _void(tests: QuerySet[SmokeTest]) -> None:
    tests = tests.exclude(revision__artifact=absent.DIGEST)  # Theirs could never be had again.
    for test in tests:
        work.announce_status(test)
    blank = dict.fromkeys(["build", "port", "http_status", "finished_at"])
    tests.update(**building.AFRESH, **blank, priority=0, worker="", turn=F("turn") + 1)


@transaction.atomic
def _start_again(launch: Launch, renewal: Renewal, priority: int = work.GRADER_WAITING) -> None:
    row = (
        Launch.objects.select_for_update(no_key=True).filter(pk=launch.pk, released_at=None).first()
    )
    if row is None:
        return
    if renewal == Renewal.EVERYTHING:
        building.forget(row.build_id, *FAILED)
    building.forget(row.build_id, Status.ENVIRONMENT_FAULT)
    Launch.objects.filter(pk=row.pk).update(
        **building.AFRESH,
        # A new container follows the recipe and accommodations as they are now.
        build=None if renewal else row.build_id,
        renewal=max(renewal, row.renewal),
        addresses={},
        lost_data=False,
        priority=priority,
        turn=F("turn") + 1,
        used_at=timezone.now(),
    )
    launch.refresh_from_db()
    work.enqueue(launch, priority)
    work.announce_status(launch)


def _release(launches: list[Launch]) -> None:
    """They are one owner's."""
    if not launches:
        return
    Launch.objects.filter(pk__in=[each.pk for each in launches]).update(
        status=Status.STOPPED, addresses={}, released_at=timezone.now(), turn=F("turn") + 1
    )
    for launch in launches:
        work.enqueue(launch, work.BACKGROUND, can_wait=True)
    work.announce_status(launches[0])
