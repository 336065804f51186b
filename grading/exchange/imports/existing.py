"""What a study already holds, in a fixed number of queries, for an import to be compared with."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Count, Max, QuerySet

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.studies.actions import LevelBook, level_key
from benchmark.studies.models import Run, RunLevel, Study, Task, Usage
from benchmark.studies.near_misses import near_misses
from benchmark.transcripts.models import Transcript
from grading.scoring import task_changes
from grading.scoring.history import ABOUT_PEOPLE
from grading.scoring.models import Grading, Mark, Rating

CURE = "An import only adds: correct the file, or import it into a new study."


class KnownNames:
    """The study's own names for the factors and levels that files give."""

    def __init__(self, study: Study | None) -> None:
        self._book = LevelBook(study) if study else None
        factors = study.factors.prefetch_related("levels") if study else []
        self.levels = {each.name: [level.name for level in each.levels.all()] for each in factors}
        self._found: dict[tuple[str, str], tuple[str, str]] = {}
        self._spellings: dict[tuple[str, str], str] = {}
        self._stored = {(factor, each) for factor in self.levels for each in self.levels[factor]}

    def present(self, factor: str, level: str = "") -> tuple[str, str]:
        """Former names lead to present ones. A new level goes by its first spelling."""
        given = (factor, level)
        if given not in self._found:
            factor, level = self._book.present_names(*given) if self._book else given
            spelling = self._spellings.setdefault((factor, level_key(level)), level)
            self._found[given] = factor, level if (factor, level) in self._stored else spelling
        return self._found[given]

    def near_misses(self, factor: str, given: Iterable[str]) -> list[tuple[str, str]]:
        """Those that a new level is part of. The lead has been told of the others."""
        known = dict.fromkeys(self.levels.get(factor, []))
        return [
            pair
            for pair in near_misses([*known, *filter(None, given)])
            if not all(name in known for name in pair)
        ]


@dataclass
class ExistingGrading:
    id: int
    grader: str
    imported: bool
    submitted_at: datetime | None
    findings: str
    marks: dict[str, tuple[str, str]] = field(default_factory=dict)  # Outcome and note.
    ratings: dict[str, int] = field(default_factory=dict)


def tasks_of(study: Study | None) -> dict[str, Task]:
    tasks = study.tasks.prefetch_related("criteria", "rating_scales") if study else []
    return {task.key: task for task in tasks}


def stamp_of(study: Study | None) -> object:
    """Quick to take. It changes with anything in `ExistingStudy`; saving a mark leaves it."""
    if study is None:
        return None
    of_study = {"run__study": study}
    submitted = study.gradings.filter(state=Grading.State.SUBMITTED)
    tables: list[QuerySet[Any]] = [
        # Every edit by a lead, and every import.
        study.history.filter(grading=None).exclude(action__in=ABOUT_PEOPLE),
        study.runs.all(),
        Usage.objects.filter(**of_study).exclude(scope=Usage.Scope.CORRECTION),
        Revision.objects.filter(number=0, **of_study),
        Transcript.objects.filter(owner="", **of_study),
    ]
    return [
        study.pk,
        submitted.aggregate(Count("pk"), Max("submitted_at")),
        *(rows.aggregate(Count("pk"), Max("pk")) for rows in tables),
    ]


class ExistingStudy:
    def __init__(self, study: Study | None) -> None:
        study_id = study.pk if study else 0
        of_study = {"run__study": study_id}
        self.study = study
        self.measure = study.measure if study else ""
        self.tasks = tasks_of(study)
        self.names = KnownNames(study)
        self.runs = {run.name: run for run in Run.objects.filter(study=study_id)}
        self.levels: dict[int, dict[str, str]] = defaultdict(dict)
        levels = RunLevel.objects.filter(**of_study)
        for run_id, factor, level in levels.values_list("run_id", "factor__name", "level__name"):
            self.levels[run_id][factor] = level
        usages = Usage.objects.filter(**of_study).exclude(scope=Usage.Scope.CORRECTION)
        self.usages = {(usage.run_id, usage.scope): usage for usage in usages}
        revisions = Revision.objects.filter(number=0, **of_study).select_related("artifact")
        # By run name: revisions that only stand for findings, and can still take an artifact.
        bare = revisions.filter(artifact=absent.DIGEST, smoke_tests=None)
        self.fileless = dict(
            bare.exclude(run__gradings__imported=False).values_list("run__name", "pk")
        )
        waiting = set(self.fileless.values())
        self.revisions = {each.run_id: each for each in revisions if each.pk not in waiting}
        self.transcripts = set(Transcript.objects.filter(**of_study).values_list("run_id", "blob"))
        self.gradings = _gradings(study_id)

    @cached_property
    def marked_tasks(self) -> set[int]:
        return task_changes.marked_tasks(self.study) if self.study else set()


def _gradings(study_id: int) -> dict[str, list[ExistingGrading]]:
    """By run name. Open gradings are their graders' own, and no file can speak of them."""
    submitted = Grading.objects.filter(study=study_id, state=Grading.State.SUBMITTED)
    by_run, by_id = defaultdict(list), {}
    columns = ("run__name", "pk", "grader_name", "imported", "submitted_at", "findings")
    for run, *values in submitted.values_list(*columns):
        grading = ExistingGrading(*values)
        by_run[run].append(grading)
        by_id[grading.id] = grading
    marks = Mark.objects.filter(grading__in=submitted.values("pk"))
    for pk, key, outcome, note in marks.values_list("grading", "criterion__key", "outcome", "note"):
        if pk in by_id:
            by_id[pk].marks[key] = outcome, note
    ratings = Rating.objects.filter(grading__in=submitted.values("pk"))
    for pk, key, value in ratings.values_list("grading", "scale__key", "value"):
        if pk in by_id:
            by_id[pk].ratings[key] = value
    return by_run
