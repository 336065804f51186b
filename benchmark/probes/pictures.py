"""Pictures of each revision's first page: the last step of a smoke test that ends `ready`.

The step has a job, a queue and a start of the app to itself. So neither the browser nor the build
of its image can change a status, or hold up a build that a grader waits for.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from benchmark.artifacts import blobs
from benchmark.artifacts.models import Revision
from benchmark.jobs import queue
from benchmark.jobs.models import Job
from benchmark.probes import browser, first_page, fresh_app, image
from benchmark.probes.models import FILES, Picture
from benchmark.sandbox import known_secrets, services, work
from benchmark.sandbox.diagnose.failures import EnvironmentFault, Failure, Interrupted, NoContainers
from benchmark.sandbox.launch import attempts, placement
from benchmark.sandbox.models import Build, SmokeTest, Status
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import Checkpoint

JOB, QUEUE = "probes.take-picture", "browser"
SECONDS = 90
CATCH_UP = 20  # At a time.

NO_IMAGE = "The browser's image could not be built. `firsttry doctor` gives the cure."
UNEXPECTED = "First Try itself failed while taking the picture. The server's log has the cause."
TOO_BUSY = "The machine was too busy. It is tried again when there is less to do."
NO_BUILD = "The app's build is no longer here. Retry its smoke test."


def ask_for(test: SmokeTest, *, priority: int = work.BACKGROUND) -> None:
    if image.is_wanted() and test.status == Status.READY and test.contained:
        queue.enqueue(
            JOB,
            key=_job_key(test.key),
            priority=max(priority, test.priority),
            worker=work.sound_holder(test),
            test=test.key,
        )


def ask_for_missing(revisions: Iterable[Revision]) -> None:
    """Also for those that failed. No app is built for it."""
    for test in _without(Q(fault="")).filter(revision__in=revisions):
        ask_for(test, priority=work.LEAD_WAITING)


def catch_up() -> None:
    """On apps that lacked only the image or a quiet moment, if their builds are still here."""
    pending = Job.objects.filter(name=JOB).exclude(state=Job.State.FAILED)
    if image.is_wanted() and not pending.exists() and not engine.is_overloaded():
        tests = _without(~Q(fault__in=(NO_IMAGE, TOO_BUSY))).filter(placement.held_here())
        if (some := list(tests.order_by("-headline", "-pk")[:CATCH_UP])) and image.find():
            for test in some:
                ask_for(test)


def jobs_for(tests: QuerySet[SmokeTest]) -> QuerySet[Job]:
    """Those that are waiting or under way."""
    ready = tests.filter(status=Status.READY).values_list("key", flat=True)
    keys = list(map(_job_key, ready))
    return Job.objects.filter(name=JOB, key__in=keys).exclude(state=Job.State.FAILED)


def _without(such: Q) -> QuerySet[SmokeTest]:
    own = Picture.objects.filter(
        such,
        revision=OuterRef("revision"),
        mode=OuterRef("mode"),
        tested_at=OuterRef("finished_at"),
    )
    built = SmokeTest.objects.filter(status=Status.READY, build__status=Status.READY)
    return built.filter(~Exists(own), contained=True)


def _app_key(test_key: str) -> str:
    return hashlib.sha256(f"picture {test_key}".encode()).hexdigest()[:16]


def _job_key(test_key: str) -> str:
    return work.job_key(_app_key(test_key))


def take(test_key: str) -> set[str]:
    """Returns the stored files that may now be of no use."""
    fresh_app.remove(_app_key(test_key))  # A killed server may have left it running.
    test = SmokeTest.objects.filter(key=test_key, status=Status.READY).first()
    if test is None or not image.is_wanted() or _is_taken(test):
        return set()
    try:
        with work.interruptible(lambda: True) as checkpoint:  # Other tests need the image too.
            found = image.find_or_build(checkpoint)
        if found is None:
            raise EnvironmentFault(NO_IMAGE)
        with work.interruptible(attempts.current(test).exists) as checkpoint:
            seen, notes = _look(found, test, checkpoint)
    except Interrupted:
        ask_for(test)
        return set()
    except NoContainers:
        raise  # The engine may be back for the job's next try.
    except EnvironmentFault as fault:
        is_known = fault.diagnosis in (NO_IMAGE, NO_BUILD) or not engine.is_overloaded()
        return _record(test, {"fault": fault.diagnosis if is_known else TOO_BUSY})
    with blobs.storing():
        files = {name: blobs.put(getattr(seen, name)) for name in FILES}
        return _record(test, files | {"lacks": notes.lacks}, notes)


def give_up(test_key: str, error: Exception) -> set[str]:
    test = SmokeTest.objects.filter(key=test_key, status=Status.READY).first()
    fault = error.diagnosis if isinstance(error, EnvironmentFault) else UNEXPECTED
    return _record(test, {"fault": fault}) if test and not _is_taken(test) else set()


def _is_taken(test: SmokeTest) -> bool:
    return test.revision.pictures.current().filter(mode=test.mode, fault="").exists()


def _look(
    image_id: str, test: SmokeTest, checkpoint: Checkpoint
) -> tuple[first_page.Seen, first_page.Notes]:
    with _started(test, checkpoint) as app:
        seen = first_page.read(browser.run(image_id, app, "first_page", SECONDS, checkpoint))
        app.check()  # An outage of ours leaves a page blank too.
    if seen.is_blank and not seen.errors:
        engine.check_load()
    secrets = known_secrets.of_artifact(test.revision.artifact_id)
    outbound = app.watch.terms.outbound
    return seen, first_page.notes_on(seen, secrets, app.service_names, outbound=outbound)


@contextmanager
def _started(test: SmokeTest, checkpoint: Checkpoint) -> Iterator[fresh_app.FreshApp]:
    build = Build.objects.filter(pk=test.build_id or 0, status=Status.READY, contained=True).first()
    has_image = work.runtime_of(contained=True).has_image
    if not (build and all(map(has_image, services.images_of(services.load(build.services))))):
        raise EnvironmentFault(NO_BUILD)
    try:
        with fresh_app.started(_app_key(test.key), test, build, checkpoint) as app:
            yield app
    except EnvironmentFault:
        raise
    except Failure as failure:
        raise EnvironmentFault("The app did not start again for its picture.") from failure


@transaction.atomic
def _record(
    test: SmokeTest, fields: dict[str, Any], notes: first_page.Notes | None = None
) -> set[str]:
    if not attempts.current(test).select_for_update(no_key=True):
        return {fields[name] for name in FILES if name in fields}
    earlier = Picture.objects.filter(revision=test.revision_id, mode=test.mode)
    unused = {digest for row in earlier.values_list(*FILES) for digest in row if digest}
    earlier.delete()
    test.revision.pictures.create(**fields | {"mode": test.mode, "tested_at": test.finished_at})
    if notes:
        attempts.current(test).update(diagnosis=notes.diagnosis, telling_lines=notes.telling_lines)
    work.announce_status(test)
    return unused
