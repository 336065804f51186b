"""Builds: each is made once, for all the launches and smoke tests that wait for it."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone

from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.models import Revision
from benchmark.jobs import workers
from benchmark.jobs.outages import retry_during_outage
from benchmark.sandbox import folders, known_secrets, services, work
from benchmark.sandbox.build import sources
from benchmark.sandbox.build.specs import BuildSpec, Terms, spec_for
from benchmark.sandbox.diagnose import diagnosis
from benchmark.sandbox.diagnose.failures import (
    BuildFailed,
    Failure,
    Interrupted,
    NoContainers,
    OurLimit,
    as_failure,
)
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.limits import limits_with
from benchmark.sandbox.models import UNDER_WAY, Attempt, Build, Launch, SmokeTest, Status
from benchmark.sandbox.runtimes.base import BuildWork, Runtime

AFRESH: dict[str, Any] = {
    "status": Status.QUEUED,
    "diagnosis": "",
    "telling_lines": "",
    "faults": 0,
}
NO_TOOLS = "That step is First Try's and not the app's. A lead can give the recipe another image."

Finder = Callable[[Build], list[SmokeTest]]
Waker = Callable[[SmokeTest], None]
_others: list[tuple[Finder, Waker]] = []


def also_for(find: Finder, wake: Waker) -> None:
    """Has builds made again for the finished tests that `find` gives, and `wake` called after."""
    _others.append((find, wake))


def build_for(revision: Revision, mode: str) -> Build:
    spec = spec_for(revision, mode)
    build, _ = Build.objects.get_or_create(
        key=spec.key(revision.artifact),
        defaults={"artifact": revision.artifact, "spec": spec.stored()},
    )
    # An environment fault says nothing about the artifact, so whoever asks next tries anew.
    forget(build.pk, Status.ENVIRONMENT_FAULT)
    return build


def copy_on(worker: str, build: Build) -> Build:
    """The same spec, built on another worker's engine."""
    key = hashlib.sha256(f"{build.key} {worker}".encode()).hexdigest()[: len(build.key)]
    same = {"artifact_id": build.artifact_id, "spec": build.spec, "worker": worker}
    copy, _ = Build.objects.get_or_create(key=key, defaults=same)
    forget(copy.pk, Status.ENVIRONMENT_FAULT)
    return copy


def forget(build_id: int | None, *statuses: Status) -> None:
    """Has the build made again when next needed, if it has one of these statuses."""
    if build_id:
        Build.objects.filter(pk=build_id, status__in=statuses).update(**AFRESH)


def waiting_for(build: Build) -> list[Attempt]:
    return [*_under_way(build), *(test for find, _ in _others for test in find(build))]


def _under_way(build: Build) -> list[Attempt]:
    return [
        *Launch.objects.filter(build=build, status__in=UNDER_WAY, released_at=None),
        *SmokeTest.objects.filter(build=build, status__in=UNDER_WAY),
    ]


def make(key: str) -> None:
    build = Build.objects.filter(key=key, status__in=UNDER_WAY).first()
    if build is None or not (waiting := waiting_for(build)):
        return
    seconds = max(limits_with(each.terms.get("limits", {})).build_seconds for each in waiting)
    log = LogFile(key, work.log_notices(build=build.pk, status__in=UNDER_WAY))
    _record(build, status=Status.BUILDING, log_start=log.end(), worker=workers.own_name())
    with work.interruptible(lambda: bool(waiting_for(build))) as checkpoint:
        try:
            _build(build, BuildWork(log, checkpoint, seconds))
        except Interrupted:
            _try_later(build, build.faults)
        except (Failure, DamagedFile, OSError) as error:
            failure = as_failure(error)
            if failure.may_pass:
                build.faults += 1
                if build.faults < work.TRIES:
                    _try_later(build, build.faults)
                    return
            log.mark(failure.diagnosis)
            retry_during_outage(_record, build, faults=build.faults, **failure.fields())


def give_up(key: str, failure: Failure) -> None:
    for build in Build.objects.filter(key=key, status__in=UNDER_WAY):
        _record(build, **failure.fields())


def _build(build: Build, building: BuildWork) -> None:
    spec, log = BuildSpec.load(build.spec), building.log
    with folders.scratch(build.key) as scratch:
        sources.check_out(build.artifact, spec, scratch)
        try:
            runtime = work.runtime_of(contained=True)
            _note(build, contained=True, environment=runtime.describe(Terms()))
            sources.prepare(spec, scratch, building)
            made = _make_images(build, runtime, scratch, building)
        except NoContainers:
            if not sources.may_run_uncontained(build.artifact, spec, scratch):
                raise
            runtime = work.runtime_of(contained=False)
            environment = runtime.describe(Terms())
            _note(build, contained=False, environment=environment, log_start=log.end())
            log.mark("No container can be had, so this demo app runs as a plain process")
            made = _make_images(build, runtime, scratch, building)
    now = timezone.now()
    retry_during_outage(_record, build, status=Status.READY, faults=0, used_at=now, **made)


def _make_images(
    build: Build, runtime: Runtime, scratch: Path, building: BuildWork
) -> dict[str, Any]:
    spec = BuildSpec.load(build.spec)
    layout = sources.lay_out(build.artifact, spec, scratch, building)
    built, base_images = [], dict[str, str]()
    for service, source in layout.services:
        building.log.recent.clear()
        if service.published is not None:
            building.log.mark(f"Building the service {service.name}")
        try:
            image = runtime.build(build.key, source, building)
        except BuildFailed as failure:
            if spec.recipe and spec.recipe.tools and failure.command == spec.recipe.tools:
                raise OurLimit(f"{failure.diagnosis} {NO_TOOLS}", failure.lines) from None
            if service.published is None:
                raise
            words = f"{service.subject} could not be built. {failure.diagnosis}"
            raise BuildFailed(words, failure.lines) from None
        given = [*service.options.get("entrypoint", ()), *service.options.get("command", ())]
        installs = diagnosis.installs(sources.with_scripts(given or image.command, scratch))
        built.append(replace(service, image=image.id, declared=image.ports, installs=installs))
        base_images |= image.base_images
    if layout.files:
        building.log.mark("Copying the files that the Compose file binds")
        files_image = runtime.build(build.key, layout.files, building).id
        built = [replace(service, files_image=files_image) for service in built]
    return {"services": services.stored(built), "base_images": base_images}


def _note(build: Build, **fields: object) -> None:
    Build.objects.filter(pk=build.pk).update(**fields)


@transaction.atomic
def _try_later(build: Build, faults: int) -> None:
    _note(build, status=Status.QUEUED, faults=faults)
    if waiting := waiting_for(build):
        work.enqueue(build, max(attempt.priority for attempt in waiting), faults=faults)


@transaction.atomic
def _record(build: Build, **fields: object) -> None:
    _note(build, **known_secrets.without_secrets(fields, build.artifact_id))
    for find, wake in _others if fields["status"] != Status.BUILDING else ():
        for test in find(build):
            wake(test)
    for attempt in _under_way(build):
        if fields["status"] == Status.BUILDING:
            rows = type(attempt)._default_manager.filter(pk=attempt.pk)
            rows.update(status=Status.BUILDING)
            work.announce_status(attempt)
        else:
            work.enqueue(attempt, attempt.priority)
