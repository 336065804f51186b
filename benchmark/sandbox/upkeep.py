"""Stopping what is idle, and reclaiming what nothing needs any more."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from benchmark.jobs import workers
from benchmark.jobs.models import Job
from benchmark.sandbox import actions, folders, work
from benchmark.sandbox.build import building
from benchmark.sandbox.build.proposals import BARE_PYTHON_IMAGE
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.launch import attempts, placement, watching
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.models import UNDER_WAY, Build, Launch, SmokeTest, Status
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import Runtime


def stop_idle() -> None:
    """Also stops apps that a killed server left running, whose logs nobody follows."""
    for launch in Launch.objects.running().filter(placement.held_here()):
        is_prepared = launch.priority <= work.PREPARING
        allowed = LIMITS.prepared_idle_seconds if is_prepared else LIMITS.idle_seconds
        is_idle = timezone.now() - launch.used_at > timedelta(seconds=allowed)
        if is_idle or not folders.is_attended(launch.key):
            placement.stop(launch)


def check_engine() -> None:
    """Tells the team how this worker's engine is."""
    try:
        engine.info()
        engine.check_disk()
    except EnvironmentFault as fault:
        workers.note_fault(fault.diagnosis)
    else:
        workers.note_fault("")


def rescue_launches() -> None:
    """Starts again what lost workers held."""
    for launch in Launch.objects.running().exclude(worker__in=workers.present().values("name")):
        actions.rescue(launch)


def reclaim() -> None:
    folders.clear_abandoned_scratch()
    for contained in (False, True):
        with suppress(EnvironmentFault):  # The next round will do.
            _reclaim_apps(work.runtime_of(contained))
            _reclaim_images(work.runtime_of(contained))
    with suppress(EnvironmentFault):
        _give_up_plain_builds()
    reclaim_files("locks")


def shut_down() -> None:
    """Ends this process's builds and stops its apps. Both go on when they are next needed."""
    work.interrupt_all()
    launches = list(Launch.objects.filter(key__in=list(watching.watches)))
    for launch in launches:
        placement.stop(launch)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(attempts.stop, launches))


def _reclaim_apps(runtime: Runtime) -> None:
    # Listed before the rows are read, so that an app made in between is never taken for a stray.
    found = runtime.app_keys()
    launches = Launch.objects.filter(placement.held_here(), released_at=None)
    tests = _tests_under_way()
    wanted = {*launches.values_list("key", flat=True), *tests.values_list("key", flat=True)}
    at_work = set(Job.objects.filter(state=Job.State.RUNNING).values_list("key", flat=True))
    for key in found - wanted:
        if work.job_key(key) not in at_work:  # A job may have an app that no row names.
            runtime.remove(key)


def _reclaim_images(runtime: Runtime) -> None:
    found = runtime.image_keys()
    for key in found - set(
        Build.objects.filter(placement.held_here()).values_list("key", flat=True)
    ):
        runtime.remove_image(key)
    cutoff = timezone.now() - timedelta(days=LIMITS.image_days)
    for build in _spare_builds().filter(contained=runtime.contained, used_at__lt=cutoff):
        if runtime.remove_image(build.key):
            building.forget(build.pk, Status.READY)


def _give_up_plain_builds() -> None:
    """Once containers can be had, the demo's apps move into them."""
    plain = list(_spare_builds().filter(contained=False))
    if plain and work.runtime_of(contained=True).has_image(BARE_PYTHON_IMAGE):
        for build in plain:
            building.forget(build.pk, Status.READY)
            work.runtime_of(contained=False).remove_image(build.key)


def _spare_builds() -> QuerySet[Build]:
    spare = Build.objects.filter(placement.held_here(), status=Status.READY)
    for users in (Launch.objects.filter(released_at=None), _tests_under_way()):
        spare = spare.exclude(pk__in=users.exclude(build=None).values("build"))
    return spare


def _tests_under_way() -> QuerySet[SmokeTest]:
    return SmokeTest.objects.filter(status__in=UNDER_WAY)


def reclaim_files(shelf: folders.Shelf) -> None:
    found = list(folders.shelf(shelf).iterdir())
    rows = (Build.objects.all(), SmokeTest.objects.all(), Launch.objects.filter(released_at=None))
    wanted = {key for some in rows for key in some.values_list("key", flat=True)}
    for path in found:
        if path.name not in wanted:
            with suppress(OSError):
                if path.is_dir():
                    folders.delete(path)
                else:
                    path.unlink()
