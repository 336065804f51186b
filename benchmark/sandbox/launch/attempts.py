"""The way from a request to a running app, which launches and smoke tests share."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmark.artifacts import absent
from benchmark.artifacts.blobs import DamagedFile
from benchmark.sandbox import known_secrets, services, work
from benchmark.sandbox.build import building, specs
from benchmark.sandbox.diagnose.failures import (
    EnvironmentFault,
    Failure,
    NoContainers,
    OurLimit,
    as_failure,
)
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import placement, watching
from benchmark.sandbox.launch.readiness import Ready, Wait
from benchmark.sandbox.launch.watching import Watch
from benchmark.sandbox.models import UNDER_WAY, Build, Launch, SmokeTest, Status
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.base import App, Checkpoint

Attempt = Launch | SmokeTest

_follow_ups: list[Callable[[SmokeTest], None]] = []


def after_smoke_test(follow_up: Callable[[SmokeTest], None]) -> None:
    """Has it called as each smoke test's result is recorded, whatever that is."""
    _follow_ups.append(follow_up)


def current(attempt: Attempt) -> QuerySet[Any]:
    """The attempt's row, unless a later request has overtaken it."""
    return type(attempt).objects.filter(pk=attempt.pk, turn=attempt.turn)


@transaction.atomic
def record(attempt: Attempt, **fields: Any) -> bool:
    if isinstance(attempt, SmokeTest) and fields.get("status", Status.QUEUED) not in UNDER_WAY:
        fields["finished_at"] = timezone.now()
    if fields.get("diagnosis"):
        fields = known_secrets.without_secrets(fields, attempt.revision.artifact_id)
    if not current(attempt).update(**fields):
        return False
    if fields.get("status", attempt.status) != attempt.status:
        work.announce_status(attempt)
    for name, value in fields.items():
        setattr(attempt, name, value)
    if isinstance(attempt, SmokeTest) and "finished_at" in fields:
        for follow_up in _follow_ups:
            follow_up(attempt)
    return True


def take_over(attempt: Attempt) -> bool:
    """Whether this worker should go on with it. If not, its own worker is asked to."""
    if not placement.is_elsewhere(attempt):
        return True
    if not placement.is_out_of_reach(attempt):
        work.enqueue(attempt, attempt.priority)
        return False
    lost = {"lost_data": attempt.starts > 0} if isinstance(attempt, Launch) else {}
    return record(attempt, worker="", **lost)


def _build_for(attempt: Attempt) -> Build:
    """Also chooses the attempt's worker, once there is an image to follow."""
    build = attempt.build or building.build_for(attempt.revision, attempt.mode)
    if not settings.TEAM or build.status != Status.READY:
        return build
    if placement.is_out_of_reach(build) and not attempt.worker:
        building.forget(build.pk, Status.READY)
        return build
    if not attempt.worker:
        record(attempt, worker=placement.worker_for(attempt, build))
    is_there = build.worker in ("", attempt.worker)
    return build if is_there else building.copy_on(attempt.worker, build)


def await_build(attempt: Attempt) -> Build | None:
    """The finished build, here. With None, the attempt has failed or will be called again."""
    if attempt.revision.artifact_id == absent.DIGEST:
        fail(attempt, OurLimit(absent.WHY))
        return None
    try:
        build_id = _build_for(attempt).pk
    except DamagedFile as error:
        fail(attempt, as_failure(error))
        return None
    with transaction.atomic():
        # Locked, so that it cannot finish between our reading it and our starting to wait.
        build = Build.objects.select_for_update(no_key=True).get(pk=build_id)
        if not record(attempt, build=build, **_circumstances(attempt, build)):
            return None
        if build.status == Status.READY:
            Build.objects.filter(pk=build.pk).update(used_at=timezone.now())
            if placement.is_here(attempt, build):
                return build
            work.enqueue(attempt, attempt.priority)
        elif build.status in UNDER_WAY:
            record(attempt, status=build.status)
            work.enqueue(build, attempt.priority, faults=build.faults)
        else:
            copied = ("status", "diagnosis", "telling_lines")
            record(attempt, **{name: getattr(build, name) for name in copied})
    return None


def has_image(attempt: Attempt, build: Build) -> bool:
    """If the image or its engine has gone, the attempt goes back to waiting for a build."""
    try:
        images = services.images_of(services.load(build.services))
        if all(map(work.runtime_of(build.contained).has_image, images)):
            return True
    except NoContainers:
        pass  # The build says so, or runs a demo app without.
    with transaction.atomic():
        building.forget(build.pk, Status.READY)
        work.enqueue(attempt, attempt.priority)
    return False


def start(
    attempt: Attempt, build: Build, log: LogFile, checkpoint: Checkpoint
) -> tuple[Watch, Wait, Ready]:
    """Returns once the app answers. If it does not, the caller stops it."""
    runtime = work.runtime_of(build.contained)
    terms, wanted = arranged(attempt, build)
    given = {
        each.image: runtime.fetch_image(each.image, checkpoint)
        for each in wanted
        if each.role == "task"
    }
    environment = attempt.environment | runtime.describe(terms) | _about(wanted)
    environment["base_images"] = build.base_images | given
    record(attempt, environment=environment | ({"worker": attempt.worker} if settings.TEAM else {}))
    app = runtime.open(attempt.key, wanted, terms, checkpoint)
    watch = Watch(attempt.key, app, wanted, terms, log)
    return watch, *until_ready(watch, checkpoint)


def arranged(attempt: Attempt, build: Build) -> tuple[specs.Terms, list[services.Service]]:
    terms = specs.Terms(**attempt.terms | {"outbound": attempt.revision.run.study.outbound_network})
    return terms, services.arrange(services.load(build.services), terms)


def until_ready(watch: Watch, checkpoint: Checkpoint) -> tuple[Wait, Ready]:
    wait = Wait(watch)
    try:
        ready = wait.until_ready(checkpoint)
    except Failure as failure:
        raise blamed(failure, watch.app) from None
    if ready.failure and (fault := blamed(ready.failure, watch.app)) is not ready.failure:
        raise fault
    return wait, ready


def _about(wanted: list[services.Service]) -> dict[str, Any]:
    given = [f"{each.name} ({each.image})" for each in wanted if each.role == "task"]
    pages = {each.name: each.page_port for each in wanted if each.page_port}
    return {name: value for name, value in (("services", given), ("pages", pages)) if value}


def stop(attempt: Attempt) -> None:
    with watching.closing(attempt.key):
        work.runtime_of(attempt.contained).stop(attempt.key)


def blamed(failure: Failure, app: App | None = None) -> Failure:
    """The failure as it is to be recorded: on a full disk, no app is at fault."""
    try:
        if not isinstance(failure, EnvironmentFault):
            engine.check_disk()
            if app:
                app.check(disk=True)
    except EnvironmentFault as fault:
        return fault
    return failure


@transaction.atomic
def fail(attempt: Attempt, failure: Failure) -> None:
    faults = attempt.faults + isinstance(failure, EnvironmentFault)
    if failure.may_pass and faults < work.TRIES:
        if record(attempt, faults=faults):
            work.enqueue(attempt, attempt.priority, faults=faults)
    else:
        record(attempt, faults=faults, **failure.fields())


def _circumstances(attempt: Attempt, build: Build) -> dict[str, Any]:
    environment = build.environment | {"base_images": build.base_images}
    if recipe := build.spec["recipe"]:
        environment["recipe"] = recipe
    fields = {"contained": build.contained, "environment": environment}
    # A container that is only restarted keeps the accommodations that it was made with.
    if attempt.build_id is None:
        words = specs.accommodations_in_words(attempt.revision.run, attempt.mode)
        terms = specs.terms_for(attempt.revision, attempt.mode)
        return fields | {"accommodations": words, "terms": asdict(terms)}
    return fields
