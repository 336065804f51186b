"""What a probing needs before it can start its app: smoke results, a mode, and a build at hand."""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.utils import timezone

from benchmark.probes import actions
from benchmark.probes.models import Probing
from benchmark.probes.visit import current
from benchmark.sandbox import services, work
from benchmark.sandbox.build import building
from benchmark.sandbox.diagnose.failures import OurLimit
from benchmark.sandbox.launch import placement
from benchmark.sandbox.models import FAILED, UNDER_WAY, Build, SmokeTest, Status

NOT_CONTAINED = (
    "The app ran as a plain process, and a probe needs it in a container. `firsttry doctor` says "
    "what is missing. Then retry its smoke test."
)


def smoke_tests(probing: Probing) -> list[SmokeTest] | None:
    """None while any is under way. Its result then calls the probing again."""
    tests = list(probing.revision.smoke_tests.order_by("-headline"))
    if not tests:  # A lead has stopped them.
        actions.withdraw(current(probing))
    return None if not tests or any(each.status in UNDER_WAY for each in tests) else tests


def started_in(tests: Sequence[SmokeTest]) -> dict[str, bool | None]:
    """By mode. None where the machine was at fault."""
    return {
        each.mode: None if each.status == Status.ENVIRONMENT_FAULT else each.status == Status.READY
        for each in tests
    }


def usable(probing: Probing, tests: Sequence[SmokeTest]) -> SmokeTest | None:
    """Of those that were ready, the one of the mode in which a grader judges most criteria."""
    modes = probing.probe.task.criteria.active().values_list("mode", flat=True)
    needs = Counter(mode or tests[0].mode for mode in modes)
    in_order = sorted(tests, key=lambda each: -needs[each.mode])
    ready = [each for each in in_order if each.status == Status.READY]
    if not ready and in_order[0].status == Status.ENVIRONMENT_FAULT:
        raise OurLimit(in_order[0].diagnosis)
    return next(iter(ready), None)


def is_built_here(probing: Probing, test: SmokeTest, faults: int) -> bool:
    """If not, the probing is called again: on the build's worker, or once it has been made anew."""
    if test.build is None:
        test.build = building.build_for(test.revision, test.mode)
        test.save(update_fields=["build"])
    build, priority = test.build, actions.priority_of(probing)
    if build.status in FAILED:
        raise OurLimit(f"The app's build was gone, and could not be made again. {build.diagnosis}")
    if build.status == Status.READY and not placement.is_out_of_reach(build):
        if placement.is_elsewhere(build):
            actions.enqueue(probing, priority, worker=build.worker, faults=faults)
            return False
        if not build.contained:
            raise OurLimit(NOT_CONTAINED)
        images = services.images_of(services.load(build.services))
        if all(map(work.runtime_of(contained=True).has_image, images)):
            Build.objects.filter(pk=build.pk).update(used_at=timezone.now())
            return True
    with transaction.atomic():
        current(probing).update(status=Probing.Status.QUEUED)
        SmokeTest.objects.filter(pk=test.pk).update(priority=priority)
        if build.status == Status.READY:
            building.forget(build.pk, Status.READY)
        # Locked, so that it cannot finish between our reading it and our starting to wait.
        if Build.objects.select_for_update(no_key=True).filter(pk=build.pk, status__in=UNDER_WAY):
            work.enqueue(build, priority)
        else:
            actions.enqueue(probing, priority)
    return False


def awaiting(build: Build) -> list[SmokeTest]:
    """The finished tests whose build a probe needs again. Their results stay as they are."""
    waiting = Probing.objects.filter(status=Probing.Status.QUEUED).values("revision")
    return list(SmokeTest.objects.filter(build=build, status=Status.READY, revision__in=waiting))
