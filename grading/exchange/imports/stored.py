"""What a study already holds, in a fixed number of queries, for a plan to be compared with."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, Max, QuerySet

from benchmark.artifacts.models import Artifact, Revision
from benchmark.studies.models import Run, RunLevel, Study, Task, Usage
from benchmark.transcripts.models import Transcript
from grading.exchange.imports.names import KnownNames
from grading.scoring.history import ABOUT_PEOPLE
from grading.scoring.models import Grading, Mark, Rating


@dataclass
class StoredGrading:
    id: int
    grader: str
    imported: bool
    marks: dict[str, tuple[str, str]] = field(default_factory=dict)  # Outcome and note.
    ratings: dict[str, int] = field(default_factory=dict)


def tasks_of(study: Study | None) -> dict[str, Task]:
    tasks = study.tasks.prefetch_related("criteria", "rating_scales") if study else []
    return {task.key: task for task in tasks}


def stamp_of(study: Study | None) -> object:
    """Quick to take, and it changes with anything that `Stored` holds. Saving a mark leaves it."""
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


class Stored:
    def __init__(self, study: Study | None) -> None:
        study_id = study.pk if study else 0
        of_study = {"run__study": study_id}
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
        self.artifacts: dict[int, Artifact] = {each.run_id: each.artifact for each in revisions}
        self.transcripts = set(Transcript.objects.filter(**of_study).values_list("run_id", "blob"))
        self.gradings = _gradings(study_id)


def _gradings(study_id: int) -> dict[str, list[StoredGrading]]:
    """By run name. Open gradings are their graders' own, and no file can speak of them."""
    submitted = Grading.objects.filter(study=study_id, state=Grading.State.SUBMITTED)
    by_run, by_id = defaultdict(list), {}
    for run, *values in submitted.values_list("run__name", "pk", "grader_name", "imported"):
        grading = StoredGrading(*values)  # type: ignore[arg-type]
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
