"""A study's factors and levels, and a lead's changes to them.

Changes go one at a time, and never in the middle of a claim. A former name stays as an alias, for
later imports.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet

from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.actions import level_key
from benchmark.studies.models import Factor, Level, Run, RunLevel, Study
from benchmark.studies.near_misses import near_misses
from benchmark.studies.spend import AMOUNTS
from grading.accounts.models import Person
from grading.blinding import terms
from grading.scoring import history
from grading.scoring.assignment import lineup
from grading.scoring.models import Grading
from grading.studies import repricing

# A runs table means something else by these columns.
RESERVED = {"run", "task", "artifact", "transcript", *AMOUNTS}
MOST_NAMED = 50


@dataclass(frozen=True)
class LevelRow:
    level: Level
    runs: int


@dataclass(frozen=True)
class FactorRow:
    factor: Factor
    levels: list[LevelRow]
    unknown: int

    @property
    def near_misses(self) -> list[tuple[LevelRow, LevelRow]]:
        """Each with the commoner spelling first, but for those that a lead has kept apart."""
        rows = {row.level.name: row for row in sorted(self.levels, key=lambda row: -row.runs)}
        present = {name: row.level.name for row in self.levels for name in row.level.aliases}
        apart = [{present.get(name, name) for name in pair} for pair in self.factor.kept_apart]
        return [(rows[a], rows[b]) for a, b in near_misses(rows) if {a, b} not in apart]


def factors_of(study: Study) -> list[FactorRow]:
    total, levels = study.runs.count(), defaultdict(list)
    counted = Level.objects.filter(factor__study=study).annotate(runs=Count("uses"))
    for level in sorted(counted, key=lambda each: each.name.casefold()):
        levels[level.factor_id].append(LevelRow(level, level.runs))
    return [
        FactorRow(each, levels[each.pk], total - sum(row.runs for row in levels[each.pk]))
        for each in study.factors.all()
    ]


def named(study: Study, name: str) -> Factor | None:
    """The factor that has this name, or had it."""
    factors = study.factors.all()
    key = level_key(name)
    return next((f for f in factors if key in map(level_key, (f.name, *f.aliases))), None)


@transaction.atomic
def add_factor(study: Study, name: str, *, actor: Person | None) -> Factor:
    lineup.take_turn(study.pk)
    factor = study.factors.create(name=_unused_name(study, name))
    log(study, actor, "added a factor", factor.name)
    return factor


@transaction.atomic
def rename_factor(factor: Factor, name: str, *, actor: Person | None) -> None:
    factor = _current(factor)
    study, before = factor.study, factor.name
    factor.name = _unused_name(study, name, factor)
    if factor.name != before:
        factor.aliases = [each for each in (*factor.aliases, before) if each != factor.name]
        factor.save()
        repricing.reprice(study.runs.all())
        log(study, actor, "renamed a factor", factor.name, before=before, after=factor.name)


@transaction.atomic
def forget_factor_name(factor: Factor, alias: str, *, actor: Person | None) -> None:
    """Frees a former name for another factor."""
    factor = _current(factor)
    if alias not in factor.aliases:
        raise BadInput(f"That is not a former name of “{factor.name}”.")
    terms.keep_hidden(factor.study, factor.levels.all())
    factor.aliases.remove(alias)
    factor.save()
    repricing.reprice(factor.study.runs.all())
    log(factor.study, actor, "forgot a former name", factor.name, before=alias)


@transaction.atomic
def remove_factor(factor: Factor, *, actor: Person | None) -> None:
    factor = _current(factor)
    study, uses = factor.study, RunLevel.objects.filter(factor=factor)
    if study.gradings.filter(guessed_factor=factor).exists():
        raise BadInput(
            f"Graders have guessed at “{factor.name}”, and their guesses show how well the "
            "blinding held. It can be renamed, but not removed."
        )
    before = by_level(list(uses.order_by("run").values_list("run__name", "level__name")))
    terms.keep_hidden(study, factor.levels.all())
    factor.delete()
    repricing.reprice(study.runs.all())
    log(study, actor, "removed a factor", factor.name, before=before)


def _unused_name(study: Study, text: str, own: Factor | None = None) -> str:
    name = factor_name(text)
    other = named(study, name)
    if other is None or other == own:
        return name
    if level_key(other.name) == level_key(name):
        raise BadInput(f"There is a factor “{other.name}” already. Choose another name.")
    raise BadInput(
        f"“{name}” is a former name of “{other.name}”. Forget it there, or choose another name."
    )


@transaction.atomic
def rename_level(level: Level, name: str, *, actor: Person | None) -> None:
    factor, [level] = _current_levels(level)
    before, name = level.name, level_name(name)
    for other in factor.levels.exclude(pk=level.pk):
        if level_key(name) in map(level_key, (other.name, *other.aliases)):
            raise BadInput(
                f"“{name}” already stands for the level “{other.name}”. "
                "Merge the two, or choose another name."
            )
    if name != before:
        level.name = name
        _keep_names(level, [before])
        repricing.reprice(factor.study.runs.filter(levels__level=level))
        log(factor.study, actor, "renamed a level", factor.name, before=before, after=name)


@transaction.atomic
def merge_levels(level: Level, into: Level, *, actor: Person | None) -> int:
    """Its runs, its names and the guesses at it go to the other. Returns how many runs."""
    if level == into or level.factor_id != into.factor_id:
        raise BadInput("Choose another level of the same factor to merge it into.")
    factor, [level, into] = _current_levels(level, into)
    moved = list(level.uses.order_by("run").values_list("run__name", "level__name"))
    level.uses.update(level=into)
    Grading.with_previews.filter(guess=level).update(guess=into)
    _keep_names(into, [level.name, *level.aliases])
    level.delete()
    repricing.reprice(factor.study.runs.filter(levels__level=into))
    before = by_level(moved) or level.name
    log(factor.study, actor, "merged levels", factor.name, before=before, after=into.name)
    return len(moved)


@transaction.atomic
def keep_apart(first: Level, second: Level, *, actor: Person | None) -> None:
    """They are no longer pointed out as a near miss."""
    if first == second or first.factor_id != second.factor_id:
        raise BadInput("Choose two levels of the same factor.")
    factor, levels = _current_levels(first, second)
    if (pair := sorted(level.name for level in levels)) not in factor.kept_apart:
        factor.kept_apart.append(pair)
        factor.save()
        log(factor.study, actor, "kept levels apart", factor.name, after=" and ".join(pair))


@transaction.atomic
def forget_level_name(level: Level, alias: str, *, actor: Person | None) -> None:
    """Frees a former name to be a level of its own again. It stays masked."""
    factor, [level] = _current_levels(level)
    if alias not in level.aliases:
        raise BadInput(f"That is not a former name of “{level.name}”.")
    terms.keep_hidden(factor.study, factor.levels.filter(pk=level.pk))
    level.aliases.remove(alias)
    level.save()
    subject = f"{factor.name}={level.name}"
    log(factor.study, actor, "forgot a former name", subject, before=alias)


@transaction.atomic
def remove_level(level: Level, *, actor: Person | None) -> None:
    factor, [level] = _current_levels(level)
    if level.uses.exists() or Grading.with_previews.filter(guess=level).exists():
        raise BadInput(
            f"A run has the level “{level.name}”, or a grader has guessed it. "
            "Merge it into another instead."
        )
    terms.keep_hidden(factor.study, factor.levels.filter(pk=level.pk))
    level.delete()
    log(factor.study, actor, "removed a level", factor.name, before=level.name)


def _current_levels(*levels: Level) -> tuple[Factor, list[Level]]:
    factor = _current(levels[0].factor)
    found = factor.levels.in_bulk([level.pk for level in levels])
    for level in levels:
        if level.pk not in found:
            raise BadInput(f"The level “{level.name}” has been merged or removed meanwhile.")
    return factor, [found[level.pk] for level in levels]


def _keep_names(level: Level, former: list[str]) -> None:
    names = {level_key(name): name for name in (*level.aliases, *former)}
    level.aliases = [name for key, name in names.items() if key != level_key(level.name)]
    level.save()


def _current(factor: Factor) -> Factor:
    """As it stands once this change has its turn."""
    lineup.take_turn(factor.study_id)
    if found := factor.study.factors.filter(pk=factor.pk).first():
        return found
    raise BadInput(f"The factor “{factor.name}” has been removed meanwhile.")


def factor_name(text: str) -> str:
    name = _tidied(text, "factor", 100).lower()[:100]
    if "=" in name or "," in name:
        raise BadInput("Filters use = and commas, so a factor's name cannot. Leave them out.")
    if name in RESERVED:
        raise BadInput(f"“{name}” means something else in tables of runs. Choose another name.")
    return name


def level_name(text: str) -> str:
    return _tidied(text, "level", 200)


def _tidied(text: str, what: str, longest: int) -> str:
    name = " ".join(text.split())
    if not 0 < len(name) <= longest or not name.isprintable():
        raise BadInput(f"Give the {what} a name of 1 to {longest} printable characters.")
    return name


def assigned_by_plans(runs: QuerySet[Run], factor: Factor) -> set[int]:
    """The runs whose level was drawn at random. Changing it would make that claim false."""
    rows = runs.filter(planned__isnull=False).values_list("pk", "planned__cell__levels")
    names = {factor.name, *factor.aliases}
    return {pk for pk, levels in rows if names.intersection(dict(levels))}


def by_level(pairs: list[tuple[str, str]]) -> dict[str, str]:
    """For the history: the runs that had each level, from pairs of run name and level."""
    runs = defaultdict(list)
    for run, level in pairs:
        runs[level].append(run)
    return {
        level: ", ".join(names[:MOST_NAMED])
        + (f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else "")
        for level, names in runs.items()
    }


def log(study: Study, actor: Person | None, action: str, subject: str, **sides: Any) -> None:
    """The entry is also what tells masking that its terms may have changed."""
    history.record(study, actor, action, subject, **sides)
    announce(study_topic(study.pk))
    announce(terms.topic(study.pk))
