"""A report: the figures of a study's chosen runs, as a whole and in groups."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any

from benchmark.inputs import BadInput
from benchmark.studies.models import RatingScale, Study
from grading.reports.data.blinding import Blinding, blinding_of
from grading.reports.data.criteria import CountedCriterion, criteria_of, named_criteria
from grading.reports.data.groups import Group, levels_of
from grading.reports.data.measures import (
    CORRECTIONS,
    FIRST_TRY,
    SCORE,
    Measure,
    main_measure,
    material_of,
    measure_named,
    measures_of,
)
from grading.reports.data.results import RunResult, results_by
from grading.reports.data.selection import TASK, Factors, Where, match, runs_where

READABLE_GROUPS = 32
FEW_GROUPS = 8
RARELY = 0.1


@dataclass(frozen=True)
class Scope:
    """The runs and criteria that a reader chose, in the study's own spelling."""

    study: Study
    factors: Factors
    criteria: list[CountedCriterion]  # With those in `omitted`.
    omitted: list[CountedCriterion]
    where: dict[str, list[str]]


@dataclass(frozen=True)
class Report(Scope):
    by: list[str]
    whole: Group
    groups: list[Group]  # The best in the measure first.
    measures: dict[str, Measure]  # By name.
    measure: Measure  # The one asked for, or else the study's main one.

    @cached_property
    def has_corrections(self) -> bool:
        return CORRECTIONS in self.measures and self.whole.has_corrections

    @cached_property
    def telling(self) -> Measure:
        """The measure, or the score if so few runs are perfect that their rate says little."""
        return _telling(self.whole, self.measures, self.measure)

    @cached_property
    def measured(self) -> list[Measure]:
        """Those of which some run here has a value."""
        return [each for each in self.measures.values() if self.whole.sample_of(each).n]

    @cached_property
    def task_titles(self) -> dict[str, str]:
        """By key, for the tasks of these runs."""
        keys = {result.task for result in self.whole.results}
        titles = self.study.tasks.values_list("key", "title")
        return {key: title for key, title in titles if key in keys}

    @cached_property
    def varying(self) -> list[str]:
        """The factors in which these runs differ."""
        return list(_varying(_configurations(self.whole.results, self.factors), self.factors))

    @cached_property
    def by_configuration(self) -> "Report":
        """Itself, or if it is in one group, the same in the groups that it has by default."""
        if self.by:
            return self
        by = _default_grouping(self.whole.results, self.factors)
        return replace(self, by=by, groups=self.whole.split(by, self.factors))

    @cached_property
    def scales(self) -> dict[str, str]:
        """The titles, by key, of the ratings that these runs have, in the rubrics' order."""
        scales = RatingScale.objects.filter(task__study=self.study).values_list("key", "title")
        return {key: title for key, title in scales if key in self.whole.ratings}

    @cached_property
    def blinding(self) -> Blinding:
        return blinding_of(self.study, {result.run_id for result in self.whole.included})


def scope_of(study: Study, where: Where | None = None, without: Collection[str] = ()) -> Scope:
    """Unknown names are BadInput."""
    factors = Factors(study)
    where = factors.spelled(where or {})
    criteria = criteria_of(study)
    omitted = named_criteria(criteria, without)
    if omitted and len(omitted) == len(criteria):
        raise BadInput(f"Without {', '.join(without)}, no criterion is left. Leave out fewer.")
    return Scope(study, factors, criteria, omitted, where)


def build_report(
    study: Study,
    *,
    by: Sequence[str] | None = (),
    where: Where | None = None,
    without: Collection[str] = (),
    measure: str = "",
) -> Report:
    """With `by=None` it chooses the grouping. Unknown names are BadInput."""
    scope = scope_of(study, where, without)
    factors, where = scope.factors, scope.where
    by = None if by is None else list(dict.fromkeys(map(factors.selectable_named, by)))
    omitted = {criterion.id for criterion in scope.omitted}
    kept = [criterion for criterion in scope.criteria if criterion.id not in omitted]

    runs = runs_where(study, where) if where else None
    results = results_by(study, runs, scope.criteria, scope.omitted)
    material = material_of(study, scope.criteria, None if where else results)
    measures = measures_of(material, results)
    main = main_measure(measures, material, study.measure)
    chosen = measure_named(measures, measure) if measure else main
    unmarked = not chosen.needs_marks and all(result.left_out for result in results)
    whole = Group({}, results, kept, study.seed, unmarked)
    if by is None:
        by = _default_grouping(results, factors)
    telling = _telling(whole, measures, chosen)
    groups = sorted(whole.split(by, factors), key=lambda group: _rank(group, chosen, telling))
    return Report(
        **vars(scope), by=by, whole=whole, groups=groups, measures=measures, measure=chosen
    )


def _telling(whole: Group, measures: dict[str, Measure], measure: Measure) -> Measure:
    rare = measure.name == FIRST_TRY and whole.rate is not None and whole.rate < RARELY
    return measures[SCORE] if rare else measure


def standing(group: Group, measure: Measure) -> float:
    """Lower is better. Where nobody has said which way is better, the highest comes first."""
    if (mean := group.sample_of(measure).mean) is None:
        return inf
    # Rounded, so that the order of adding cannot break a tie.
    return round(mean if measure.higher_is_better is False else -mean, 12)


def _rank(group: Group, measure: Measure, telling: Measure) -> tuple[Any, ...]:
    # Of two that are level, the one that rests on more runs comes first.
    rest = -group.size(measure), group.corrections_per_run or 0, list(group.levels.values())
    return standing(group, measure), standing(group, telling), *rest


def _configurations(results: list[RunResult], factors: Factors) -> set[tuple[str | None, ...]]:
    """Each has a level for each of `factors.levels`."""
    examples = {(id(result.levels), result.task): result for result in results}.values()
    levels = (levels_of(result, factors.task_is_factor) for result in examples)
    return {tuple(map(each.get, factors.levels)) for each in levels}


def _varying(configurations: set[tuple[str | None, ...]], factors: Factors) -> dict[str, int]:
    """The factors with more than one level here, and how many each has."""
    counts = (len(set(levels)) for levels in zip(*configurations, strict=True))
    return {name: n for name, n in zip(factors.levels, counts, strict=False) if n > 1}


def _default_grouping(results: list[RunResult], factors: Factors) -> list[str]:
    """The whole configuration if that is readable, else one factor that is.

    Tasks have a section of their own, so they make the groups only if nothing else varies.
    """
    configurations = _configurations(results, factors)
    varying = _varying(configurations, factors)
    if factors.task_is_factor and len(varying) > 1:
        varying.pop(TASK, None)
        configurations = {each[:-1] for each in configurations}

    def readable(groups: int) -> bool:
        # Many groups of one run each would only repeat the run list.
        return groups <= FEW_GROUPS or (groups <= READABLE_GROUPS and groups < len(results))

    if readable(len(configurations)):
        return list(varying)
    candidates = [name for name, levels in varying.items() if readable(levels)]
    return [match("model", candidates) or candidates[0]] if candidates else []
