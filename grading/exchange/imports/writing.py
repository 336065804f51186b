"""Writes an import's changes in bulk. The caller holds the transaction."""

from collections.abc import Iterable, Mapping

from django.db import connection
from django.utils import timezone

from benchmark.artifacts import store
from benchmark.artifacts.models import Revision
from benchmark.studies.actions import LevelBook, add_task
from benchmark.studies.models import Run, RunLevel, Study, Task, Usage
from benchmark.transcripts.models import Transcript
from grading.exchange.imports.changes import Changes
from grading.exchange.imports.plan import TABLE_GRADER
from grading.exchange.imports.stored import tasks_of
from grading.scoring import costs
from grading.scoring.models import Grading, Mark, Rating


def write(study: Study, changes: Changes) -> list[Revision]:
    """Returns the new revisions."""
    for planned in changes.tasks:
        task = changes.stored.tasks.get(planned.rubric.key) or add_task(study, planned.rubric)
        task.recipe = planned.recipe
        task.save(update_fields=["recipe"])
    tasks = tasks_of(study)
    runs = _write_runs(study, changes, tasks)
    _write_usages(changes, runs)
    _write_gradings(study, changes, runs, {task.pk: task for task in tasks.values()})
    Transcript.objects.bulk_create(
        Transcript(run=runs[change.name], **vars(file))
        for change in changes.runs
        for file in change.contents.transcripts
    )
    # A new level may be the model that a transcript is priced by.
    touched = {
        change.name for change in changes.runs if change.contents.transcripts or change.levels
    }
    with_transcripts = study.runs.filter(transcripts__isnull=False).distinct()
    costs.recount(run for run in with_transcripts if run.name in touched)
    return Revision.objects.bulk_create(
        Revision(run=runs[change.name], artifact=store.save(change.contents.entries))
        for change in changes.runs
        if change.contents.entries
    )


def _write_runs(study: Study, changes: Changes, tasks: dict[str, Task]) -> dict[str, Run]:
    runs, new, changed = dict(changes.stored.runs), [], []
    for change in changes.runs:
        run = change.stored or Run(study=study, task=tasks[change.task], name=change.name)
        run.notes, run.final = run.notes or change.notes, run.final or change.final
        runs[run.name] = run
        if not change.stored:
            new.append(run)
        elif change.notes or change.final:
            changed.append(run)
    Run.objects.bulk_create(new)
    for name, given in changes.agents.items():
        runs[name].agent, runs[name].agent_settings = given.agent, given.settings
    Run.objects.bulk_update([runs[name] for name in changes.agents], ["agent", "agent_settings"])
    Run.objects.bulk_update(changed, ["notes", "final"])
    book = LevelBook(study)
    RunLevel.objects.bulk_create(
        row for change in changes.runs for row in book.rows(runs[change.name], change.levels)
    )
    return runs


def _write_usages(changes: Changes, runs: dict[str, Run]) -> None:
    new = []
    for change in changes.runs:
        run = runs[change.name]
        for scope, spend in change.usages.items():
            if stored := changes.stored.usages.get((run.pk, scope)):
                Usage.objects.filter(pk=stored.pk).update(from_transcripts=False, **vars(spend))
            else:
                new.append(Usage(run=run, scope=scope, **vars(spend)))
    Usage.objects.bulk_create(new)


def _write_gradings(
    study: Study, changes: Changes, runs: dict[str, Run], tasks: dict[int, Task]
) -> None:
    now = timezone.now()
    created = iter(
        Grading.objects.bulk_create(
            Grading(
                study=study,
                run=runs[change.new.run],
                grader_name=change.new.grader or TABLE_GRADER,
                state=Grading.State.SUBMITTED,
                imported=True,
                blind=change.new.blind,
                kind=change.new.kind,
                first_delivery_only=change.new.first_delivery_only,
                submitted_at=now,
            )
            for change in changes.gradings
            if not change.stored
        )
    )
    criteria = {(t.pk, each.key): each.pk for t in tasks.values() for each in t.criteria.all()}
    scales = {(t.pk, each.key): each.pk for t in tasks.values() for each in t.rating_scales.all()}
    marks, ratings = [], []
    for change in changes.gradings:
        new, stored = change.new, change.stored
        grading_id, task_id = stored.id if stored else next(created).pk, runs[new.run].task_id
        if stored and new.marks and not stored.marks:
            Grading.objects.filter(pk=grading_id).update(grader_name=new.grader)
        for key, mark in new.marks.items():
            row = {
                "grading_id": grading_id,
                "criterion_id": criteria[task_id, key],
                "outcome": mark.outcome,
                "note": mark.note,
                "reason": mark.reason,
                "blocked_by_id": criteria.get((task_id, mark.blocked_by)),
                "worked_in_the_end": mark.worked_in_the_end,
                "regression": mark.regression,
                "mode": mark.mode,
            }
            if stored and key in stored.marks:
                # It had a note but no outcome.
                noted = Mark.objects.filter(grading=grading_id, criterion=criteria[task_id, key])
                noted.update(**{name: value for name, value in row.items() if value})
            else:
                marks.append(row)
        ratings += [
            Rating(grading_id=grading_id, scale_id=scales[task_id, key], value=value)
            for key, (value, _) in new.ratings.items()
        ]
    _insert_marks(marks)
    Rating.objects.bulk_create(ratings)


def _insert_marks(rows: Iterable[Mapping[str, object]]) -> None:
    """`bulk_create` prepares every value of every row, which holds the write lock far longer."""
    fields = [field for field in Mark._meta.fields if not field.primary_key]
    defaults = {f.attname: f.get_db_prep_save(f.get_default(), connection) for f in fields}
    quote = connection.ops.quote_name
    columns = ", ".join(quote(str(field.column)) for field in fields)
    values = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(Mark._meta.db_table)} ({columns}) VALUES ({values})",
            [list({**defaults, **row}.values()) for row in rows],
        )
