"""How long a grader takes over a run."""

from collections import defaultdict
from collections.abc import Container
from datetime import datetime
from statistics import median
from typing import NamedTuple

from django.db.models import QuerySet

from benchmark.stats.pace import working_times
from benchmark.studies.models import Study
from grading.scoring.models import Correction, Grading, HistoryEntry

LATEST = 100  # Enough for a median, and a large study's history need not be read.


class Pace(NamedTuple):
    gradings: int
    median_seconds: float | None


def pace_of(study: Study, grader: str, chosen: Container[int]) -> Pace:
    """An imported grading has no times, so it has no pace. `chosen` has gradings' ids."""
    own = study.gradings.filter(grader_name=grader, imported=False).order_by("-created_at")
    seconds = [each for pk, each in seconds_worked(own[:LATEST]).items() if pk in chosen]
    return Pace(len(seconds), median(seconds) if seconds else None)


def seconds_worked(gradings: QuerySet[Grading]) -> dict[int, float]:
    """By id. Pass all of a stretch of time, or work on the others is put down to these."""
    rows = list(gradings.values_list("pk", "grader_name", "created_at", "submitted_at"))
    graders = {pk: grader for pk, grader, *_ in rows}
    events: dict[str, list[tuple[datetime, int]]] = defaultdict(list)
    for pk, grader, *times in rows:
        events[grader] += [(at, pk) for at in times if at]
    entries = HistoryEntry.objects.filter(grading__in=graders).order_by()
    for at, pk, actor in entries.values_list("at", "grading", "actor"):
        if actor == graders[pk]:
            events[actor].append((at, pk))
    waits = defaultdict(list)
    corrections = Correction.objects.filter(grading__in=graders)
    for pk, queued, answered in corrections.values_list("grading", "queued_at", "answered_at"):
        if queued and answered:
            waits[pk].append((queued, answered))
            events[graders[pk]].append((queued, pk))
    worked = (each for own in events.values() for each in working_times(own, waits).items())
    return {pk: time.total_seconds() for pk, time in worked}
