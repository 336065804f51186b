"""Which task each of an import's runs attempts."""

from dataclasses import replace

from django.utils.text import slugify

from benchmark.artifacts.locations import MOST_PROSE, Place
from benchmark.studies import rubric as rubrics
from benchmark.studies.rubric import Rubric
from benchmark.wording import some
from grading.exchange.imports import finding, marks
from grading.exchange.imports.harnesses.tasks import make_tasks
from grading.exchange.imports.parsed import ParsedImport, ParsedRun, ParsedTask
from grading.exchange.rubrics import no_such_rubric, rubric_from_file

SHEETS_RUBRIC = "retro-board"


def assign_tasks(parsed: ParsedImport, rubric: Place | str | None) -> None:
    given = _given_rubric(parsed, rubric)
    if rubric and not given:
        parsed.runs_missing = True
        return
    # In a new study, each task that a table names gets the one rubric that was given.
    model = None if parsed.rubrics or parsed.tasks else given
    added = given if given and given.key not in parsed.tasks else None
    if added:
        parsed.tasks[added.key] = ParsedTask(added, f"The rubric '{added.key}'")
    parsed.rubrics = {key: task.rubric for key, task in parsed.tasks.items()} | parsed.rubrics
    parsed.rubrics |= {
        key: task.rubric for key, task in parsed.tasks.items() if not parsed.rubrics[key].criteria
    }
    for key, task in parsed.tasks.items():
        if task.states_scale:  # Marks in the same import are on the new scale.
            parsed.rubrics[key] = replace(parsed.rubrics[key], scale=task.rubric.scale)
    make_tasks(parsed, given)
    default = _default_task(parsed)
    homeless, tasks = [], finding.Tasks(parsed.rubrics)
    for run in parsed.runs.values():
        if run.task:
            run.task = tasks.key_of(run.task) or _task_named(parsed, run, model)
        else:
            run.task = given.key if given else parsed.task_of.get(run.name, default)
            homeless += [] if run.task else [run.name]
        if run.task:
            parsed.task_of[run.name] = run.task
    if added and parsed.runs and added.key not in parsed.task_of.values():
        del parsed.tasks[added.key]  # Every run named another task.
    if homeless and not parsed.runs_missing:
        parsed.problems.append(_no_task_for(parsed, homeless))


def _given_rubric(parsed: ParsedImport, given: Place | str | None) -> Rubric | None:
    with parsed.noting_problems():
        if isinstance(given, Place):
            return rubric_from_file(given.read(MOST_PROSE), given.label, given)
        if given in parsed.tasks:
            return parsed.tasks[given].rubric
        if given:
            return parsed.rubrics.get(given) or _built_in(given)
    return None


def _default_task(parsed: ParsedImport) -> str:
    sheets = [run.sheet for run in parsed.runs.values() if run.sheet]
    if not parsed.rubrics and sheets:
        rubric = rubrics.built_in(SHEETS_RUBRIC)
        if any(marks.fits(sheet, rubric) for sheet in sheets):
            parsed.tasks[rubric.key] = ParsedTask(rubric, f"The rubric '{rubric.key}'")
            parsed.rubrics[rubric.key] = rubric
    return next(iter(parsed.rubrics)) if len(parsed.rubrics) == 1 else ""


def _task_named(parsed: ParsedImport, run: ParsedRun, model: Rubric | None) -> str:
    key = slugify(run.task)[:60]
    for rubric in parsed.rubrics.values():
        if key == rubric.key or run.task.casefold() == rubric.title.casefold():
            return rubric.key
    if key in rubrics.built_in_names():
        rubric = rubrics.built_in(key)
    elif model and key:
        rubric = replace(model, key=key, title=run.task[:200])
        parsed.warnings.append(f"{run.source}: the task '{key}' gets the rubric '{model.key}'.")
    else:
        cure = f"Use {some([*parsed.rubrics], 20)}." if parsed.rubrics else "Pass --rubric."
        parsed.problems.append(f"{run.source}: there is no task '{run.task}'. {cure}")
        return ""
    parsed.tasks[key], parsed.rubrics[key] = ParsedTask(rubric, run.source), rubric
    return key


def _no_task_for(parsed: ParsedImport, runs: list[str]) -> str:
    if parsed.rubrics:
        return (
            f"The study has several tasks, and nothing says which is that of {some(runs)}. "
            f"Add a 'task' column, or pass --rubric, with one of: {some([*parsed.rubrics], 20)}."
        )
    return (
        f"There is no rubric for {some(runs)}. Pass --rubric with a rubric file, "
        f"or with one of: {', '.join(rubrics.built_in_names())}."
    )


def _built_in(name: str) -> Rubric:
    if name not in rubrics.built_in_names():
        raise no_such_rubric(name)
    return rubrics.built_in(name)
