"""Giving runs a factor's levels by patterns in their names."""

from dataclasses import dataclass, field

from django.db import transaction

from benchmark.inputs import BadInput
from benchmark.studies import name_patterns
from benchmark.studies.actions import LevelBook, level_key
from benchmark.studies.models import Factor, Run, RunLevel, Study
from grading.accounts.models import Person
from grading.scoring.assignment import lineup
from grading.studies import factors, repricing

MOST_LEVELS = 200


@dataclass(frozen=True)
class Derivation:
    factor: str
    patterns: str
    otherwise: str = ""  # The level of runs that match no pattern.
    replace: bool = False  # Whether a run that has a level gets the derived one.


@dataclass
class Preview:
    factor: Factor | None  # None: it is new.
    levels: dict[str, list[Run]] = field(default_factory=dict)  # Whose level would be set.
    unmatched: list[Run] = field(default_factory=list)
    agreeing: list[Run] = field(default_factory=list)  # They have that level already.
    kept: list[Run] = field(default_factory=list)  # They have another, which stays.
    replaced: list[tuple[str, str]] = field(default_factory=list)  # Run names and lost levels.

    @property
    def rows(self) -> list[tuple[str, list[Run]]]:
        return sorted(self.levels.items(), key=lambda each: each[0].casefold())

    @property
    def changed(self) -> int:
        return sum(map(len, self.levels.values()))


def preview(study: Study, derivation: Derivation) -> Preview:
    rules, otherwise = name_patterns.parse(derivation.patterns), derivation.otherwise.strip()
    factor, book = factors.named(study, derivation.factor), LevelBook(study)
    rows = RunLevel.objects.filter(factor=factor.pk if factor else 0)
    had = dict(rows.values_list("run", "level__name"))
    fixed = factors.assigned_by_plans(study.runs.all(), factor) if factor else set()
    found = Preview(factor)
    spellings: dict[str, str] = {}
    for run in study.runs.only("name", "study"):
        if not (level := name_patterns.level_in(run.name, rules) or otherwise):
            found.unmatched.append(run)
            continue
        _, level = book.present_names(factor.name if factor else "", factors.level_name(level))
        level = spellings.setdefault(level_key(level), level)
        if had.get(run.pk) == level:
            found.agreeing.append(run)
        elif run.pk in had and (run.pk in fixed or not derivation.replace):
            found.kept.append(run)
        else:
            found.levels.setdefault(level, []).append(run)
            found.replaced += [(run.name, had[run.pk])] if run.pk in had else []
    if len(found.levels) > MOST_LEVELS:
        raise BadInput(
            f"That makes {len(found.levels):,} levels, and the most is {MOST_LEVELS}. "
            "Put the text that follows the level after {level}, so that it takes less of the name."
        )
    return found


@transaction.atomic
def derive(study: Study, derivation: Derivation, *, actor: Person | None) -> tuple[Factor, int]:
    """Returns the factor, which may be new, and how many runs got a level."""
    lineup.take_turn(study.pk)
    found = preview(study, derivation)
    if not found.changed:
        raise BadInput("No run would get a level from this. Change the patterns.")
    factor = found.factor or factors.add_factor(study, derivation.factor, actor=actor)
    book = LevelBook(study)
    rows = [
        row
        for level, runs in found.levels.items()
        for run in runs
        for row in book.rows(run, {factor.name: level})
    ]
    RunLevel.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=["run", "factor"], update_fields=["level"]
    )
    repricing.reprice(study.runs.all())
    before = factors.by_level(found.replaced) or None
    after = {
        "patterns": derivation.patterns,
        "otherwise": derivation.otherwise,
        "runs": {level: len(runs) for level, runs in found.levels.items()},
    }
    factors.log(study, actor, "derived levels", factor.name, before=before, after=after)
    return factor, found.changed
