"""Matches a plan's gradings with the study's, by run and grader."""

from dataclasses import dataclass, replace

from grading.exchange.imports.plan import TABLE_GRADER, GradingPlan, Plan
from grading.exchange.imports.stored import Stored, StoredGrading

CURE = "An import only adds: correct the file, or import it into a new study."


@dataclass
class GradingChange:
    new: GradingPlan  # Only the marks and ratings that are not stored.
    stored: StoredGrading | None


def grading_changes(plan: Plan, study: Stored, conflicts: list[str]) -> list[GradingChange]:
    changes: list[GradingChange] = []
    first: dict[str, GradingChange] = {}
    taken: set[int] = set()
    # The first one imported counts, so those marked as primary go first.
    for grading in sorted(plan.gradings.values(), key=lambda g: (not g.primary, not g.grader)):
        marks = {k: m for k, m in grading.marks.items() if m.outcome or m.note or m.reason}
        if not marks and not grading.ratings:
            continue
        grading = replace(grading, marks=marks, ratings=dict(grading.ratings))
        stored = _counterpart(grading, study.gradings.get(grading.run, []), taken)
        if not grading.grader and not stored and grading.run in first:
            new = first[grading.run].new
            new.ratings = grading.ratings | new.ratings
            continue
        conflicts += _differences(grading, stored)
        if stored:
            taken.add(stored.id)
            grading.marks = {k: m for k, m in marks.items() if _is_new(stored, k, m.outcome)}
            grading.ratings = {k: r for k, r in grading.ratings.items() if k not in stored.ratings}
        if grading.marks or grading.ratings:
            changes.append(GradingChange(grading, stored))
            first.setdefault(grading.run, changes[-1])
    return changes


def _counterpart(
    grading: GradingPlan, stored: list[StoredGrading], taken: set[int]
) -> StoredGrading | None:
    if not grading.grader:
        return next((each for each in stored if each.imported), None)
    namesakes = [each for each in stored if each.grader.casefold() == grading.grader.casefold()]
    free = [each for each in namesakes if each.id not in taken or not grading.marks]
    if free:
        return min(free, key=lambda each: len(_differences(grading, each)))
    # Ratings that came before any marks wait in a grading of their own, which must not
    # become the primary one in place of the marks.
    waiting = (e for e in stored if e.imported and e.grader == TABLE_GRADER and not e.marks)
    return next((each for each in waiting if grading.marks and each.id not in taken), None)


def _is_new(stored: StoredGrading, key: str, outcome: str) -> bool:
    return key not in stored.marks or (bool(outcome) and not stored.marks[key][0])


def _differences(grading: GradingPlan, stored: StoredGrading | None) -> list[str]:
    if stored is None:
        return []
    found = []
    whose = f"'{stored.grader}' for '{grading.run}'"
    for key, mark in grading.marks.items():
        outcome, note = stored.marks.get(key, ("", ""))
        if _is_new(stored, key, mark.outcome) and stored.imported:
            continue
        if mark.outcome not in ("", outcome) or key not in stored.marks:
            difference = f"is {mark.outcome or 'blank'}, but the study has {outcome or 'no mark'}"
        elif mark.note.split() not in ([], note.split()):
            difference = "has another note than in the study"
        else:
            continue
        found.append(f"{mark.source}: criterion {key} by {whose} {difference}. {CURE}")
    for key, (value, source) in grading.ratings.items():
        known = stored.ratings.get(key, value if stored.imported else "none")
        if known != value:
            found.append(
                f"{source}: the rating by {whose} is {value}, but the study has {known}. {CURE}"
            )
    return found
