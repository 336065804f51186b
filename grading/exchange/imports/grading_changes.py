"""Which of an import's marks and ratings the study lacks, and which contradict it."""

from dataclasses import dataclass, field, replace

from grading.exchange.imports.existing import CURE, ExistingGrading, ExistingStudy
from grading.exchange.imports.parsed import TABLE_GRADER, ParsedGrading, ParsedImport


@dataclass
class GradingChange:
    new: ParsedGrading  # Only the marks and ratings that are not stored.
    existing: ExistingGrading | None
    findings_shown: dict[str, str] = field(default_factory=dict)  # For marks that are stored.


def grading_changes(
    parsed: ParsedImport, study: ExistingStudy, conflicts: list[str]
) -> list[GradingChange]:
    """Matches the files' gradings with the study's, by run and grader."""
    changes: list[GradingChange] = []
    first: dict[str, GradingChange] = {}
    taken: set[int] = set()
    # The first one imported counts, so those marked as primary go first.
    for grading in sorted(parsed.gradings.values(), key=lambda g: (not g.primary, not g.grader)):
        marks = {k: m for k, m in grading.marks.items() if m.outcome or m.note or m.reason}
        if not marks and not grading.ratings:
            continue
        grading = replace(grading, marks=marks, ratings=dict(grading.ratings))
        existing = _counterpart(grading, study.gradings.get(grading.run, []), taken)
        if not grading.grader and not existing and grading.run in first:
            new = first[grading.run].new
            new.ratings = grading.ratings | new.ratings
            continue
        conflicts += _differences(grading, existing)
        shown = {}
        if existing:
            taken.add(existing.id)
            if existing.findings or not existing.imported:
                grading.findings = ""
            else:
                shown = {k: m.finding_shown for k, m in marks.items() if m.finding_shown}
            grading.marks = {k: m for k, m in marks.items() if _is_new(existing, k, m.outcome)}
            grading.ratings = {
                k: r for k, r in grading.ratings.items() if k not in existing.ratings
            }
        if grading.marks or grading.ratings or grading.findings:
            changes.append(GradingChange(grading, existing, shown))
            first.setdefault(grading.run, changes[-1])
    return changes


def _counterpart(
    grading: ParsedGrading, existing: list[ExistingGrading], taken: set[int]
) -> ExistingGrading | None:
    if not grading.grader:
        return next((each for each in existing if each.imported), None)
    namesakes = [each for each in existing if each.grader.casefold() == grading.grader.casefold()]
    free = [each for each in namesakes if each.id not in taken or not grading.marks]
    if free:
        return min(free, key=lambda each: len(_differences(grading, each)))
    # Ratings that came before any marks wait in a grading of their own, which must not
    # become the primary one in place of the marks.
    waiting = (e for e in existing if e.imported and e.grader == TABLE_GRADER and not e.marks)
    return next((each for each in waiting if grading.marks and each.id not in taken), None)


def _is_new(existing: ExistingGrading, key: str, outcome: str) -> bool:
    return key not in existing.marks or (bool(outcome) and not existing.marks[key][0])


def _differences(grading: ParsedGrading, existing: ExistingGrading | None) -> list[str]:
    if existing is None:
        return []
    found = []
    whose = f"'{existing.grader}' for '{grading.run}'"
    if grading.marks and existing.findings and grading.findings not in ("", existing.findings):
        found.append(
            f"{next(iter(grading.marks.values())).source}: the findings were {grading.findings} in "
            f"the grading by {whose}, but the study has them {existing.findings}. {CURE}"
        )
    for key, mark in grading.marks.items():
        outcome, note = existing.marks.get(key, ("", ""))
        if _is_new(existing, key, mark.outcome) and existing.imported:
            continue
        if mark.outcome not in ("", outcome) or key not in existing.marks:
            difference = f"is {mark.outcome or 'blank'}, but the study has {outcome or 'no mark'}"
        elif mark.note.split() not in ([], note.split()):
            difference = "has another note than in the study"
        else:
            continue
        found.append(f"{mark.source}: criterion {key} by {whose} {difference}. {CURE}")
    for key, (value, source) in grading.ratings.items():
        known = existing.ratings.get(key, value if existing.imported else "none")
        if known != value:
            found.append(
                f"{source}: the rating by {whose} is {value}, but the study has {known}. {CURE}"
            )
    return found
