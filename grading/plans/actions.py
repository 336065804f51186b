"""A lead's changes to plans. Each goes into the study's history."""

import math
import zlib
from dataclasses import dataclass, replace
from typing import Literal

from django.db import transaction

from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.jobs.registry import CAPACITY
from benchmark.plans import actions as plans
from benchmark.plans.design import Definition
from benchmark.plans.models import Plan, PlannedRun
from benchmark.plans.reading import from_mapping
from benchmark.studies import rubric
from benchmark.studies.models import Study, Task
from grading.accounts.models import Person
from grading.exchange.rubrics import read_toml
from grading.exchange.text import file_text
from grading.plans import jobs
from grading.scoring import history
from grading.studies.actions import add_task

LARGEST_FILE = 2**20
Change = Literal["created", "changed", "unchanged"]


@dataclass(frozen=True)
class Limits:
    concurrency: int
    max_cost: float | None
    unknown_cost: float | None

    @classmethod
    def of(cls, plan: Plan) -> "Limits":
        return cls(plan.concurrency, plan.max_cost, plan.unknown_cost)

    def check(self) -> None:
        most = CAPACITY[jobs.QUEUE]
        problems = [
            f"{name} is {amount:g}. Give an amount in US dollars, 0 or more."
            for name, amount in (("The cap", self.max_cost), ("Unknown cost", self.unknown_cost))
            if amount is not None and not (math.isfinite(amount) and amount >= 0)
        ]
        if not 1 <= self.concurrency <= most:
            problems.append(f"The concurrency is {self.concurrency}. Use 1 to {most}.")
        if problems:
            raise BadInput(*problems)


@transaction.atomic
def create_plan(
    study: Study,
    data: bytes,
    source: str,
    *,
    actor: Person | None,
    only: Plan | Literal["new"] | None = None,
) -> tuple[Plan, Change]:
    """Reads a plan file. One that bears the name of a plan changes that plan.

    A page that writes a new plan, or edits one, says so in `only`, and can overwrite no other.
    """
    if len(data) > LARGEST_FILE:
        raise BadInput(f"{source}: this is over 1 MB, which is too large for a plan file.")
    text = file_text(data)
    if "\0" in text:
        raise BadInput(f"{source}: this is not a text file. Give the plan as TOML.")
    problems: list[str] = []
    definition = from_mapping(read_toml(data, source), source, problems)
    task = _task_of(study, definition, source, problems, actor)
    plan = study.plans.select_for_update().filter(name=definition.name).first()
    if plan and only not in (None, plan):
        problems.append(f"{source}: there is already a plan '{plan.name}'. Give another 'name'.")
    if problems or task is None:
        raise BadInput(*problems)
    seed = definition.seed
    if seed is None:
        # From the names, so that a dry run shows the very order that will be saved.
        seed = zlib.crc32(f"{study.slug} {definition.name}".encode())
    definition = replace(definition, task=task.key, seed=seed)
    if plan:
        return plan, _change(plan, task, definition, text, source, actor)
    plan = Plan(study=study, task=task, name=definition.name, source=text)
    plans.lay_out(plan, definition)
    history.record(study, actor, "created a plan", plan.name, after=plan.definition)
    announce(study_topic(study.pk))
    return plan, "created"


def _task_of(
    study: Study, definition: Definition, source: str, problems: list[str], actor: Person | None
) -> Task | None:
    tasks = {task.key: task for task in study.tasks.all()}
    key = definition.task.lower() or (next(iter(tasks)) if len(tasks) == 1 else "")
    if key not in tasks and key in rubric.built_in_names():
        return add_task(study, rubric.built_in(key), actor=actor)
    if key not in tasks:
        known = ", ".join(dict.fromkeys([*tasks, *rubric.built_in_names()]))
        problem = f"there is no task '{definition.task}'" if key else "'task' is missing"
        problems.append(f"{source}: {problem}. Use {known}.")
    elif not (tasks[key].specification or definition.prompt):
        problems.append(
            f"{source}: the task '{key}' has no specification to give the agent. "
            "Say what to build in 'prompt'."
        )
    return tasks.get(key)


def _change(
    plan: Plan, task: Task, new: Definition, text: str, source: str, actor: Person | None
) -> Change:
    before, old = plan.definition, Definition.from_stored(plan.definition)
    if new == old and text.split() == plan.source.split():
        return "unchanged"
    plan.source, plan.task = text, task
    free = {name: getattr(old, name) for name in ("replicates", "baseline_rate", "may_be_alike")}
    same_cells = replace(new, **free) == old
    if same_cells and new.replicates >= old.replicates:
        if plan.state == Plan.State.FINISHED and new.replicates > old.replicates:
            plan.state = Plan.State.PAUSED
        plans.set_replicates(plan, new)
    elif plans.has_results(plan):
        raise BadInput(
            f"{source}: the plan '{plan.name}' has begun, so it can only gain replicates. "
            "Give this one another 'name'."
        )
    else:
        plan.state, plan.stopped_because = Plan.State.NEW, ""
        plans.lay_out(plan, new)
    history.record(
        plan.study, actor, "changed a plan", plan.name, before=before, after=plan.definition
    )
    jobs.advance(plan)
    return "changed"


@transaction.atomic
def delete_plan(plan: Plan, *, actor: Person | None) -> None:
    plan = jobs.locked(plan.pk)
    if plans.has_results(plan):
        raise BadInput(f"The plan '{plan.name}' has begun, so it stays on record.")
    history.record(plan.study, actor, "deleted a plan", plan.name, before=plan.definition)
    announce(study_topic(plan.study_id))
    plan.delete()


@transaction.atomic
def start(plan: Plan, limits: Limits, *, actor: Person | None) -> None:
    """Starts or resumes it. Planned runs that met a fault get new tries."""
    limits.check()
    plan = jobs.locked(plan.pk)
    if plan.state == Plan.State.FINISHED:
        return
    faulty = plan.planned_runs.filter(state=PlannedRun.State.FAULT)
    retried = faulty.update(state=PlannedRun.State.WAITING, faults=0)
    before = Limits.of(plan)
    if plan.state != Plan.State.RUNNING:  # The image or the keys may have changed since.
        plan.cells.update(rehearsal=None)
    if retried or plan.state != Plan.State.RUNNING or limits != before:
        Plan.objects.filter(pk=plan.pk).update(
            state=Plan.State.RUNNING, stopped_because="", faults_in_a_row=0, **vars(limits)
        )
        history.record(
            plan.study, actor, "started a plan", plan.name, before=vars(before), after=vars(limits)
        )
        jobs.withdraw_unstarted(plan)  # Their allowances came from the old cap.
    jobs.advance(plan)


@transaction.atomic
def pause(plan: Plan, *, actor: Person | None) -> None:
    """Starts nothing more. Agents that are at work finish, since they are being paid for."""
    running = Plan.objects.filter(pk=plan.pk, state=Plan.State.RUNNING)
    if running.update(state=Plan.State.PAUSED):
        jobs.withdraw_unstarted(plan)
        history.record(plan.study, actor, "paused a plan", plan.name)
        announce(study_topic(plan.study_id))
