"""All that is on record about one run's gradings."""

import json
from dataclasses import dataclass
from typing import Any

from django.db.models import Prefetch

from benchmark.studies.models import Criterion, Run
from grading.console.run_steps import Step, step_of
from grading.scoring.models import Correction, Grading, HistoryEntry, Mark, Rating


@dataclass(frozen=True)
class Change:
    entry: HistoryEntry
    before: str
    after: str


@dataclass(frozen=True)
class GradingStory:
    grading: Grading
    marks: list[tuple[Criterion, Mark | None]]
    steps: list[Step]
    changes: list[Change]


def stories_of(run: Run) -> list[GradingStory]:
    criteria = list(run.task.criteria.all())
    marks = Mark.objects.select_related("blocked_by", "revision").prefetch_related("screenshots")
    corrections = Correction.objects.select_related(
        "result__artifact", "result__parent__artifact", "usage"
    ).prefetch_related("criteria", "transcripts")
    gradings = run.gradings.prefetch_related(
        Prefetch("marks", marks),
        Prefetch("corrections", corrections),
        Prefetch("ratings", Rating.objects.select_related("scale").order_by("scale__position")),
        "history",
    )
    stories = []
    for grading in gradings:
        marked = {mark.criterion_id: mark for mark in grading.marks.all()}
        shown = [each for each in criteria if each.pk in marked or not each.retired_at]
        changes = [change_of(entry) for entry in grading.history.all()]
        steps = [step_of(correction) for correction in grading.corrections.all()]
        rows = [(each, marked.get(each.pk)) for each in shown]
        stories.append(GradingStory(grading, rows, steps, changes))
    return stories


def change_of(entry: HistoryEntry) -> Change:
    before, after = entry.before, entry.after
    if entry.action.endswith("a screenshot"):  # Its digest tells a reader nothing.
        before = after = None
    if isinstance(before, dict) and isinstance(after, dict):
        same = {name for name in before.keys() & after.keys() if before[name] == after[name]}
        before, after = (
            {k: v for k, v in side.items() if k not in same} for side in (before, after)
        )
    return Change(entry, _in_words(before), _in_words(after))


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        parts = ((name.replace("_", " "), _in_words(each)) for name, each in value.items())
        return "; ".join(f"{name}: {words}" for name, words in parts if words)
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value)
