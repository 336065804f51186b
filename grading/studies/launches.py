"""A lead's changes to how apps are launched. Each goes into the study's history."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from django.db import transaction

from benchmark.artifacts import absent
from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.sandbox import accommodations
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.build.offers import usual_mode
from benchmark.sandbox.build.proposals import Proposal, proposal_for
from benchmark.sandbox.build.specs import fixed_fields, in_words
from benchmark.sandbox.build.task_recipes import as_stored, by_runtime, fixed_for
from benchmark.sandbox.models import Accommodation, Launch, Status
from benchmark.sandbox.task_services import by_name
from benchmark.studies.models import Run, Study, Task
from grading.accounts.models import Person
from grading.scoring import history
from grading.scoring.assignment.availability import deliveries

SAMPLED = 30


@transaction.atomic
def set_recipe(task: Task, runtime: str, fixed: Mapping[str, Any], *, actor: Person) -> None:
    task = _locked(task)
    before = by_runtime(task.recipe)
    sandbox.set_recipe(task, before | {runtime: fixed})
    _log_change(task, actor, "set a recipe", before, by_runtime(task.recipe))


@transaction.atomic
def save_service(task: Task, service: dict[str, Any], *, replacing: str, actor: Person) -> None:
    """Adds it, unless the task has one with the name `replacing`."""
    task = _locked(task)
    services = by_name(task.services)
    before = services.get(replacing)
    sandbox.set_services(task, list((services | {replacing: service}).values()))
    _log_change(task, actor, "changed a service" if before else "added a service", before, service)


@transaction.atomic
def remove_service(task: Task, name: str, *, actor: Person) -> None:
    task = _locked(task)
    services = by_name(task.services)
    before = services.pop(name, None)
    sandbox.set_services(task, list(services.values()))
    _log_change(task, actor, "removed a service", before, None)


@transaction.atomic
def set_limits(task: Task, limits: dict[str, int], *, actor: Person) -> None:
    task = _locked(task)
    before = task.limits
    sandbox.set_limits(task, limits)
    _log_change(task, actor, "set the limits", before, limits)


def _locked(task: Task) -> Task:
    """As it is now, so that two leads' changes to different parts are both kept."""
    return Task.objects.select_for_update(no_key=True).get(pk=task.pk)


def _log_change(task: Task, actor: Person, action: str, before: Any, after: Any) -> None:
    if before != after:
        history.record(task.study, actor, action, task.key, before=before, after=after)


@transaction.atomic
def grant_recipe(
    revision: Revision, recipe: Mapping[str, Any], reason: str, *, actor: Person
) -> None:
    """Keeps only the fields that differ, so that the rest follows the run's later revisions."""
    usual = recipe_fields(revision, own=False)
    fixed = {name: value for name, value in recipe.items() if value != usual[name]}
    _log(accommodations.grant_recipe(revision.run, fixed, reason=reason, by=actor.username), actor)


def recipe_fields(revision: Revision, *, own: bool = True) -> dict[str, Any]:
    """Each field of the revision's recipe, with or without the run's own. Blank where unknown."""
    proposal = proposal_for(revision.artifact)
    fixed = fixed_fields(revision) if own else fixed_for(proposal.runtime, revision.run.task.recipe)
    recipe = proposal.with_fixed(fixed)
    blank = {
        "base_image": "",
        "start": "",
        "install": "",
        "ports": (),
        "folder": ".",
        "node_image": "",
    }
    return as_stored(asdict(recipe) if recipe else blank | proposal.fields | fixed)


@transaction.atomic
def grant_port(run: Run, port: int, reason: str, *, actor: Person) -> None:
    _log(accommodations.grant_port(run, port, reason=reason, by=actor.username), actor)


@transaction.atomic
def grant_variable(run: Run, name: str, value: str, reason: str, *, actor: Person) -> None:
    _log(accommodations.grant_variable(run, name, value, reason=reason, by=actor.username), actor)


@transaction.atomic
def grant_preparation(
    study: Study, image: str, command: str, reason: str, task: Task | None = None, *, actor: Person
) -> None:
    granted = accommodations.grant_preparation(
        study, image, command, task=task, reason=reason, by=actor.username
    )
    _log(granted, actor)


@transaction.atomic
def withdraw(granted: Accommodation, *, actor: Person) -> None:
    accommodations.withdraw(granted)
    action = "withdrew an accommodation"
    history.record(granted.study, actor, action, _subject(granted), before=in_words(granted))


def _log(granted: Accommodation, actor: Person) -> None:
    history.record(
        granted.study,
        actor,
        "granted an accommodation",
        _subject(granted),
        after=in_words(granted),
        reason=granted.reason,
    )


def _subject(granted: Accommodation) -> str:
    return granted.run.name if granted.run else granted.task.key if granted.task else ""


@transaction.atomic
def retry(revisions: Iterable[Revision]) -> None:
    """Smoke-tests them anew, and tries again any launch that a fault of ours stopped."""
    for revision in revisions:
        sandbox.retry_smoke(revision)
        for launch in revision.launches.filter(status=Status.ENVIRONMENT_FAULT, released_at=None):
            sandbox.restart(launch)


@transaction.atomic
def stop_testing(study: Study, *, actor: Person) -> None:
    if stopped := sandbox.stop_smoke(study):
        history.record(study, actor, "stopped the smoke tests", after={"tests": stopped})


@transaction.atomic
def go_on_testing(revisions: Iterable[Revision]) -> None:
    """Unlike a retry, it keeps the results that there are."""
    for revision in revisions:
        sandbox.smoke_test(revision)


def owner_key_of(lead: Person) -> str:
    return f"lead-{lead.pk}"


@transaction.atomic
def launch_for_a_look(revision: Revision, mode: str, lead: Person) -> Launch:
    """A lead's launches are apart from every grader's, and a new look ends the last."""
    if revision.artifact_id == absent.DIGEST:
        raise BadInput(absent.WHY)
    sandbox.release(owner_key_of(lead), keep=[revision])
    return _launch_for(lead, revision, mode)


@transaction.atomic
def launch_side_by_side(revisions: Sequence[Revision], lead: Person) -> None:
    """Each in its usual mode, unless the smoke test found that only the other one works."""
    sandbox.release(owner_key_of(lead), keep=revisions)
    for revision in revisions:
        working = revision.smoke_tests.filter(status=Status.READY).order_by("-headline").first()
        _launch_for(lead, revision, working.mode if working else usual_mode(revision))


def _launch_for(lead: Person, revision: Revision, mode: str) -> Launch:
    launch = sandbox.launch(revision, owner_key_of(lead), mode)
    if launch.diagnosis:
        sandbox.replace(launch)
    return launch


def sampled_proposals(task: Task) -> dict[str, list[Proposal]]:
    """By runtime, what is proposed for the task's first artifacts."""
    delivered = deliveries().filter(run__task=task).select_related("artifact")
    proposals: dict[str, list[Proposal]] = defaultdict(list)
    for revision in delivered.order_by("pk")[:SAMPLED]:
        with suppress(DamagedFile):  # Its smoke test says so.
            proposal = proposal_for(revision.artifact)
            proposals[proposal.runtime].append(proposal)
    return proposals
