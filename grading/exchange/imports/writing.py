"""Writes an import's changes in bulk. All that can be is worked out before the transaction."""

import json
from functools import cache
from operator import attrgetter
from typing import Any

from django.utils import timezone

from benchmark.artifacts import absent, store
from benchmark.artifacts.models import Artifact, Revision
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.build.task_recipes import by_runtime
from benchmark.studies.actions import LevelBook, add_task, give_rubric
from benchmark.studies.models import Run, RunLevel, Study, Usage
from benchmark.studies.spend import AMOUNTS
from benchmark.transcripts.models import Transcript
from grading.exchange import as_delivered, run_fields
from grading.exchange.database import Rows, update
from grading.exchange.imports.changes import Changes
from grading.exchange.imports.existing import tasks_of
from grading.exchange.imports.parsed import TABLE_GRADER
from grading.scoring.models import Grading, Mark, Rating

SPEND = (*AMOUNTS, "cost_source")
GRADING = ("blind", "kind", "first_delivery_only", "findings")
MARK = ("outcome", "note", "reason", "worked_in_the_end", "regression", "mode", "finding_shown")
ROUNDS = ("failed_rounds", "passed_rounds")


def _plain(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, dict) else value


@cache
def _rounds(word: str, outcome: str) -> tuple[str, ...]:
    return tuple(map(json.dumps, as_delivered.rounds_for(word, outcome)))


class Writing:
    """Until rows have ids, runs go by name, and criteria and ratings by task and key."""

    def __init__(self, changes: Changes) -> None:
        self._changes = changes
        self._prepare_runs()
        self._prepare_files()
        self._prepare_gradings()

    def _prepare_runs(self) -> None:
        runs, existing = self._changes.runs, self._changes.existing
        self._fields = list(dict.fromkeys(name for run in runs for name in run.fields))
        defaults = {name: run_fields.BY_NAME[name].default for name in self._fields}
        new = [
            (run.name, run.task, *map(_plain, (defaults | run.fields).values()))
            for run in runs
            if not run.existing
        ]
        self._runs = Rows(Run, ("name", "task_id", *self._fields), new)
        self._named_levels = dict.fromkeys(pair for run in runs for pair in run.levels.items())
        levels = [
            (run.name, pair, pair) for run in runs for pair in run.levels.items() if pair[1].strip()
        ]
        self._levels = Rows(RunLevel, ("run_id", "factor_id", "level_id"), levels)
        self._filled_usages, usages, spend_of = [], [], attrgetter(*SPEND)
        for run in runs:
            for scope, spend in run.usages.items():
                if run.existing and (usage := existing.usages.get((run.existing.pk, scope))):
                    self._filled_usages.append((usage.pk, *spend_of(spend), False))
                else:
                    usages.append((run.name, scope, *spend_of(spend)))
        self._usages = Rows(Usage, ("run_id", "scope", *SPEND), usages)

    def _prepare_files(self) -> None:
        runs = self._changes.runs
        delivered = {run.name: run.contents for run in runs if run.contents.entries}
        self._artifacts = {
            name: store.manifest(each.entries, each.folders) for name, each in delivered.items()
        }
        revisions = [
            (name, self._artifacts[name].pk, each.removed.save())
            for name, each in delivered.items()
        ]
        waiting = self._changes.existing.fileless
        self._filled_revisions = [(waiting[name], *e) for name, *e in revisions if name in waiting]
        revisions = [each for each in revisions if each[0] not in waiting]
        for name in self._changes.findings.fileless:
            self._artifacts[name] = store.manifest([], absent.FOLDERS)
            revisions.append((name, absent.DIGEST, ""))
        self._revisions = Rows(Revision, ("run_id", "artifact_id", "removed"), revisions)
        transcripts = [
            (run.name, file.name, file.blob, file.size)
            for run in runs
            for file in run.contents.transcripts
        ]
        self._transcripts = Rows(Transcript, ("run_id", "name", "blob", "size"), transcripts)

    def _prepare_gradings(self) -> None:
        gradings, ratings, marks = [], [], list[tuple[Any, ...]]()
        self._filled_marks: list[tuple[Any, ...]] = []
        grading_of, mark_of = attrgetter(*GRADING), attrgetter(*MARK)
        for at, change in enumerate(self._changes.gradings):
            new, existing = change.new, change.existing
            task = self._changes.task_of[new.run]
            if not existing:
                gradings.append((new.run, new.grader or TABLE_GRADER, *grading_of(new)))
            for key, mark in new.marks.items():
                blocker = (task, mark.blocked_by) if mark.blocked_by else None
                row = (at, (task, key), blocker, *mark_of(mark))
                row += _rounds(mark.as_delivered, mark.outcome)
                (self._filled_marks if existing and key in existing.marks else marks).append(row)
            ratings += [(at, (task, key), value) for key, (value, _) in new.ratings.items()]
        self._gradings = Rows(
            Grading,
            ("run_id", "grader_name", *GRADING),
            gradings,
            state=Grading.State.SUBMITTED.value,
            imported=True,
            submitted_at=timezone.now(),
        )
        links = ("grading_id", "criterion_id", "blocked_by_id")
        self._marks = Rows(Mark, (*links, *MARK, *ROUNDS), marks)
        self._ratings = Rows(Rating, ("grading_id", "scale_id", "value"), ratings)

    def write(self, study: Study) -> dict[str, int]:
        """The caller holds the transaction. Returns the ids of the study's runs, by name."""
        changes = self._changes
        if changes.measure:
            study.measure = changes.measure
            study.save(update_fields=["measure"])
        for key, rubric in changes.given_criteria.items():
            give_rubric(changes.existing.tasks[key], rubric)
        for new in changes.tasks:
            task = changes.existing.tasks.get(new.rubric.key) or add_task(study, new.rubric)
            sandbox.set_recipe(task, by_runtime(task.recipe) | new.recipe)
            sandbox.set_services(task, [*task.services, *new.services])
            sandbox.set_limits(task, task.limits | new.limits)
        tasks = tasks_of(study)
        self._runs.insert(study_id=study.pk, task_id={key: each.pk for key, each in tasks.items()})
        runs = dict(study.runs.order_by().values_list("name", "pk"))
        self._extend_runs(runs)
        self._write_levels(study, runs)
        Artifact.objects.bulk_create(self._artifacts.values(), ignore_conflicts=True)
        for rows in (self._usages, self._revisions, self._transcripts):
            rows.insert(run_id=runs)
        update(Revision, ["artifact_id", "removed"], self._filled_revisions)
        criteria = {(key, c.key): c.pk for key, task in tasks.items() for c in task.criteria.all()}
        scales = {(key, s.key): s.pk for key, t in tasks.items() for s in t.rating_scales.all()}
        gradings = self._write_gradings(study, runs)
        self._write_marks(gradings, {**criteria, None: None})
        self._ratings.insert(grading_id=gradings, scale_id=scales)
        self._write_assistance(gradings, criteria)
        return runs

    def _extend_runs(self, runs: dict[str, int]) -> None:
        changes = self._changes
        for name in self._fields:
            given = [
                (run.existing.pk, run.fields[name])
                for run in changes.runs
                if run.existing and name in run.fields
            ]
            update(Run, [name], given)
        agents = [(runs[name], each.agent, each.settings) for name, each in changes.agents.items()]
        update(Run, ["agent", "agent_settings"], agents)
        update(Usage, [*SPEND, "from_transcripts"], self._filled_usages)

    def _write_levels(self, study: Study, runs: dict[str, int]) -> None:
        book, anyone = LevelBook(study), Run(study=study)
        rows = {pair: row for pair in self._named_levels for row in book.rows(anyone, dict([pair]))}
        self._levels.insert(
            run_id=runs,
            factor_id={pair: row.factor_id for pair, row in rows.items()},
            level_id={pair: row.level_id for pair, row in rows.items()},
        )

    def _write_gradings(self, study: Study, runs: dict[str, int]) -> dict[int, int]:
        """Returns each grading's id, by its place among the changes."""
        self._gradings.insert(study_id=study.pk, run_id=runs)
        ids = dict(study.gradings.filter(imported=True).order_by().values_list("code", "pk"))
        codes, changes = iter(self._gradings.column("code")), self._changes.gradings
        # Those that held only ratings, and waited for a grader's marks.
        named = [
            (each.existing.id, each.new.grader)
            for each in changes
            if each.existing and each.new.marks and not each.existing.marks
        ]
        update(Grading, ["grader_name"], named)
        return {
            at: change.existing.id if change.existing else ids[next(codes)]
            for at, change in enumerate(changes)
        }

    def _write_assistance(self, gradings: dict[int, int], criteria: dict[Any, int]) -> None:
        """Of gradings that first came from a table which did not say."""
        for at, change in enumerate(self._changes.gradings):
            if change.existing and change.new.findings:
                Grading.objects.filter(pk=gradings[at]).update(findings=change.new.findings)
                task = self._changes.task_of[change.new.run]
                for key, finding in change.findings_shown.items():
                    mark = Mark.objects.filter(grading=gradings[at], criterion=criteria[task, key])
                    mark.update(finding_shown=finding)

    def _write_marks(self, gradings: dict[int, int], criteria: dict[Any, int | None]) -> None:
        self._marks.insert(grading_id=gradings, criterion_id=criteria, blocked_by_id=criteria)
        # Each has a note, but no outcome.
        for at, criterion, blocker, *values, failed, passed in self._filled_marks:
            values = [criteria[blocker], *values, json.loads(failed), json.loads(passed)]
            given = zip(("blocked_by", *MARK, *ROUNDS), values, strict=True)
            noted = Mark.objects.filter(grading=gradings[at], criterion=criteria[criterion])
            noted.update(**{name: value for name, value in given if value})
