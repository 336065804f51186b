"""Smoke tests from a command, beside a server or without one."""

from collections.abc import Callable, Sequence

from django.db.models import QuerySet

from benchmark.artifacts.models import Revision
from benchmark.jobs import workers
from benchmark.jobs.models import Job
from benchmark.jobs.registry import CAPACITY
from benchmark.jobs.running import run_jobs_until
from benchmark.sandbox import actions, work
from benchmark.sandbox.models import UNDER_WAY, SmokeTest, Status


def run_smoke_tests(
    revisions: Sequence[Revision],
    report: Callable[[int, int], None],
    follow_ups: Callable[[QuerySet[SmokeTest]], QuerySet[Job]],
    *,
    again: bool = False,
) -> None:
    """Returns once each has a result, and the jobs that follow from it are done.

    `report` gets how many tests are done, and of how many.
    """
    tests = SmokeTest.objects.filter(revision__in=revisions)
    for test in tests.exclude(status__in=UNDER_WAY):
        if again or test.status == Status.ENVIRONMENT_FAULT:
            actions.retry_smoke(test.revision, mode=test.mode)
    for revision in revisions:
        actions.smoke_test(revision, priority=work.LEAD_WAITING)
    total = tests.count()

    def is_done() -> bool:
        left = tests.filter(status__in=UNDER_WAY).count()
        left += follow_ups(tests).count()
        report(max(total - left, 0), total)
        return not left

    build_until(is_done, lambda: follow_ups(tests))


def build_until(is_done: Callable[[], bool], others: Callable[[], QuerySet[Job]]) -> None:
    """Does the builds and smoke tests that somebody waits for, and those other jobs."""

    def wanted() -> QuerySet[Job]:
        if workers.at_work().exists():  # A team's work belongs on its workers.
            return Job.objects.none()
        return _builds_asked_for() | others()

    # Whatever is cut short stays queued.
    run_jobs_until(is_done, wanted, interrupt=work.interrupt_all)


def _builds_asked_for() -> QuerySet[Job]:
    builds = Job.objects.filter(queue="build")
    # A server's builds count too, so that the two do not crowd the machine together.
    if builds.filter(state=Job.State.RUNNING).count() >= CAPACITY["build"]:
        return builds.none()
    return builds.filter(priority__gte=work.LEAD_WAITING)
