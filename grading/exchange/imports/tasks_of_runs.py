"""Decides which task each run attempts."""

from dataclasses import replace

from django.utils.text import slugify

from benchmark.artifacts.places import MOST_PROSE, Place
from benchmark.studies import rubric as rubrics
from benchmark.studies.rubric import Rubric
from benchmark.wording import some
from grading.exchange.imports import marks
from grading.exchange.imports.plan import Plan, RunPlan, TaskPlan
from grading.exchange.rubrics import no_such_rubric, rubric_from_file

SHEETS_RUBRIC = "retro-board"


def assign_tasks(plan: Plan, rubric: Place | str | None) -> None:
    given = _given_rubric(plan, rubric)
    if rubric and not given:
        plan.runs_missing = True
        return
    # In a new study, each task that a table names gets the one rubric that was given.
    model = None if plan.rubrics or plan.tasks else given
    added = given if given and given.key not in plan.tasks else None
    if added:
        plan.tasks[added.key] = TaskPlan(added, f"The rubric '{added.key}'")
    plan.rubrics = {key: task.rubric for key, task in plan.tasks.items()} | plan.rubrics
    default = _default_task(plan)
    homeless = []
    for run in plan.runs.values():
        if run.task:
            run.task = _task_named(plan, run, model)
        else:
            run.task = given.key if given else plan.task_of.get(run.name, default)
            homeless += [] if run.task else [run.name]
        if run.task:
            plan.task_of[run.name] = run.task
    if added and plan.runs and added.key not in plan.task_of.values():
        del plan.tasks[added.key]  # Every run named another task.
    if homeless and not plan.runs_missing:
        plan.problems.append(_no_task_for(plan, homeless))


def _given_rubric(plan: Plan, given: Place | str | None) -> Rubric | None:
    with plan.noting_problems():
        if isinstance(given, Place):
            return rubric_from_file(given.read(MOST_PROSE), given.label)
        if given in plan.tasks:
            return plan.tasks[given].rubric
        if given:
            return plan.rubrics.get(given) or _built_in(given)
    return None


def _default_task(plan: Plan) -> str:
    sheets = [run.sheet for run in plan.runs.values() if run.sheet]
    if not plan.rubrics and sheets:
        rubric = rubrics.built_in(SHEETS_RUBRIC)
        if any(marks.fits(sheet, rubric) for sheet in sheets):
            plan.tasks[rubric.key] = TaskPlan(rubric, f"The rubric '{rubric.key}'")
            plan.rubrics[rubric.key] = rubric
    return next(iter(plan.rubrics)) if len(plan.rubrics) == 1 else ""


def _task_named(plan: Plan, run: RunPlan, model: Rubric | None) -> str:
    key = slugify(run.task)[:60]
    for rubric in plan.rubrics.values():
        if key == rubric.key or run.task.casefold() == rubric.title.casefold():
            return rubric.key
    if key in rubrics.built_in_names():
        rubric = rubrics.built_in(key)
    elif model and key:
        rubric = replace(model, key=key, title=run.task[:200])
        plan.warnings.append(f"{run.source}: the task '{key}' gets the rubric '{model.key}'.")
    else:
        cure = f"Use {', '.join(plan.rubrics)}." if plan.rubrics else "Pass --rubric."
        plan.problems.append(f"{run.source}: there is no task '{run.task}'. {cure}")
        return ""
    plan.tasks[key], plan.rubrics[key] = TaskPlan(rubric, run.source), rubric
    return key


def _no_task_for(plan: Plan, runs: list[str]) -> str:
    if plan.rubrics:
        return (
            f"The study has several tasks, and nothing says which is that of {some(runs)}. "
            f"Add a 'task' column, or pass --rubric, with one of: {', '.join(plan.rubrics)}."
        )
    return (
        f"There is no rubric for {some(runs)}. Pass --rubric with a rubric file, "
        f"or with one of: {', '.join(rubrics.built_in_names())}."
    )


def _built_in(name: str) -> Rubric:
    if name not in rubrics.built_in_names():
        raise no_such_rubric(name)
    return rubrics.built_in(name)
