"""A harness adds a run. Its name is the key that makes a retry safe."""

import hashlib
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Any, NamedTuple

from django.db import transaction

from benchmark.agents import settings as agent_settings
from benchmark.artifacts import store
from benchmark.artifacts.intake import Contents
from benchmark.artifacts.models import Revision
from benchmark.contradictions import checking as contradictions
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.sandbox.actions import smoke_test
from benchmark.studies import labels
from benchmark.studies.actions import LevelBook, joining, without_case_or_spaces
from benchmark.studies.models import Run, RunLevel, Study, Task, Usage
from benchmark.studies.near_misses import near_misses
from benchmark.transcripts.actions import keep_with_run
from benchmark.transcripts.models import Transcript
from grading.accounts.models import Person
from grading.exchange.pushed.schemas import NewRun
from grading.scoring import history
from grading.scoring.corrections import Answer
from grading.scoring.refusals import Conflict

PUSHED = "pushed a run"
FILE_PARTS = {"artifact", "transcripts"}


class Pushed(NamedTuple):
    run: Run
    is_new: bool


def check(study: Study, new: NewRun) -> None:
    """All that can be refused before any file is stored."""
    problems = []
    if not new.name.isprintable():
        problems.append("run.name: this has a line break or a control character. Leave it out.")
    if len(_levels(new)) < len(new.levels):
        problems.append("run.levels: two factors differ only in case or spacing. Keep one.")
    if new.agent_settings and not new.agent:
        problems.append("run.agent_settings: these need an agent. Name it in 'agent'.")
    try:
        _task(study, new)
    except BadInput as error:
        problems += error.problems
    checks: dict[str, Callable[[], object]] = {
        "agent": lambda: agent_settings.check(new.agent, new.agent_settings) if new.agent else None,
        "batch": lambda: labels.checked_batch(new.batch),
        "measures": lambda: labels.check_room(study, labels.checked_measures(new.measures)),
    }
    for field, check_field in checks.items():
        try:
            check_field()
        except BadInput as error:
            problems += [f"run.{field}: {problem}" for problem in error.problems]
    if problems:
        raise BadInput(*problems)


@transaction.atomic
def push_run(
    study: Study, new: NewRun, files: Answer, contents: Contents, *, actor: Person
) -> Pushed:
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)  # Pushes take turns.
    task = _task(study, new)
    digests = _digests(new, task, files)
    if run := study.runs.filter(name=new.name).first():
        _check_is_repeat(run, digests, files, contents)
        return Pushed(run, False)
    fields = new.model_dump(exclude={"task", "levels", "usage"}) | _labels(new)
    run = study.runs.create(task=task, **fields | joining(study, fields["batch"]))
    RunLevel.objects.bulk_create(LevelBook(study).rows(run, _levels(new)))
    if spend := new.usage.spend():
        scope = Usage.Scope.TOTAL if new.final else Usage.Scope.DELIVERY
        run.usages.create(scope=scope, **asdict(spend))
    if files.transcripts:
        keep_with_run(run, files.transcripts)
        contradictions.check(run)
    if files.artifact:
        smoke_test(run.revisions.create(artifact=files.artifact, removed=files.removed))
    history.record(study, actor, PUSHED, run.name, after=digests)
    announce(study_topic(study.pk))
    return Pushed(run, True)


def doubts_about(run: Run) -> list[str]:
    """Levels that only this run has, and that look like a slip for another."""
    doubts = []
    for each in run.levels.select_related("factor", "level"):
        if not each.level.uses.exclude(run=run).exists():
            pairs = near_misses(each.factor.levels.values_list("name", flat=True))
            doubts += [
                f"The {each.factor.name} '{later}' looks like '{earlier}'. "
                "If they are one level, a lead can merge them."
                for earlier, later in pairs
                if later == each.level.name
            ]
    return doubts


def _task(study: Study, new: NewRun) -> Task:
    tasks = {task.key: task for task in study.tasks.all()}
    key = new.task or (next(iter(tasks)) if len(tasks) == 1 else "")
    if key not in tasks:
        cause = f"there is no task '{key}'" if key else "this is needed"
        cure = f"Choose from: {', '.join(tasks)}." if tasks else "Add one on the Rubric page."
        raise BadInput(f"run.task: {cause}. {cure}")
    return tasks[key]


def _levels(new: NewRun) -> dict[str, str]:
    """Factors are named as `import` names them."""
    return {" ".join(name.lower().split())[:100]: level or "" for name, level in new.levels.items()}


def _labels(new: NewRun) -> dict[str, Any]:
    return {
        "batch": labels.checked_batch(new.batch),
        "measures": labels.checked_measures(new.measures),
    }


def _digests(new: NewRun, task: Task, files: Answer) -> dict[str, str]:
    """Of each part that was given. A retry is held to these, since leads may edit the run."""
    parts = new.model_dump(exclude={"name"}, exclude_defaults=True) | {
        **_labels(new),
        "task": task.key,
        "levels": {
            factor: without_case_or_spaces(level) for factor, level in _levels(new).items() if level
        },
        "artifact": files.artifact and files.artifact.digest,
        "transcripts": sorted(file.blob for file in files.transcripts),
    }
    return {
        name: hashlib.sha256(json.dumps(part, sort_keys=True).encode()).hexdigest()[:16]
        for name, part in parts.items()
        if part
    }


def _check_is_repeat(run: Run, digests: dict[str, str], files: Answer, contents: Contents) -> None:
    entry = run.study.history.filter(grading=None, action=PUSHED, subject=run.name).last()
    cure = "A push never changes a run: give this one another name."
    if entry is None:
        raise Conflict(f"The study has a run '{run.name}' that was imported or planned. {cure}")
    before = entry.after or {}
    differing = {name for name, _ in digests.items() ^ before.items()}
    delivered, transcripts = run.revisions.filter(number=0), run.transcripts.filter(owner="")
    if differing & FILE_PARTS and are_the_same_files(
        files, contents, delivered.first(), transcripts
    ):
        differing -= FILE_PARTS
    if differing:
        parts = ", ".join(sorted(differing))
        raise Conflict(f"The run '{run.name}' was pushed before, and differs in: {parts}. {cure}")


def are_the_same_files(
    files: Answer, contents: Contents, revision: Revision | None, transcripts: Iterable[Transcript]
) -> bool:
    """Also where a lead has put a path back since, or an earlier version kept other parts."""
    if not (revision and files.artifact):
        return False
    stored = store.entries(revision.artifact)
    executable = {each.path: each.executable for each in stored}
    either_way = {each.blob for each in (*stored, *contents.entries)}
    return (
        not contents.differences(stored)[0]
        and all(executable.get(e.path, e.executable) == e.executable for e in contents.entries)
        and {e.blob for e in transcripts} ^ {e.blob for e in files.transcripts} <= either_way
    )
