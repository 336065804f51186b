"""Choosing runs by their levels. Names match in any case, and a blank level is unknown."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from django.db.models import Q, QuerySet
from django.http import QueryDict

from benchmark.contradictions.models import Contradiction
from benchmark.inputs import BadInput
from benchmark.studies.actions import level_key
from benchmark.studies.models import Level, Run, RunLevel, Study

TASK, BATCH = "task", "batch"

Where = Mapping[str, Collection[str]]


class Factors:
    """A study's factors and their levels. The task is one too, unless a factor has its name.

    A batch is never a factor, so it is not in `levels`. But runs can be chosen and grouped by it.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self.levels: dict[str, list[str]] = {
            name: [] for name in study.factors.values_list("name", flat=True)
        }
        levels = Level.objects.filter(factor__study=study)
        for factor, level in levels.values_list("factor__name", "name"):
            self.levels[factor].append(level)
        self.task_is_factor = TASK not in self.levels
        if self.task_is_factor:
            self.levels[TASK] = list(study.tasks.values_list("key", flat=True))
        self.batch_is_label = match(BATCH, self.levels) is None

    @cached_property
    def selectable(self) -> dict[str, list[str]]:
        """What `where` and `by` offer: `levels`, and the batches if the study has any."""
        runs = self._study.runs.exclude(batch="").order_by("batch")
        batches = list(runs.values_list("batch", flat=True).distinct())
        return {**self.levels, BATCH: batches} if batches and self.batch_is_label else self.levels

    def is_batch(self, name: str) -> bool:
        return name == BATCH and self.batch_is_label

    def levels_of(self, name: str) -> list[str]:
        """For a name from `selectable_named`."""
        return self.selectable.get(BATCH, []) if self.is_batch(name) else self.levels[name]

    def factor_named(self, name: str) -> str:
        if factor := match(name, self.levels):
            return factor
        raise BadInput(f"There is no factor '{name}'. Choose from: {', '.join(self.levels)}.")

    def selectable_named(self, name: str) -> str:
        """A factor, or the batch."""
        if found := match(name, self.levels) or match(name, [BATCH]):
            return found
        raise BadInput(f"There is no factor '{name}'. Choose from: {', '.join(self.selectable)}.")

    def level_named(self, factor: str, name: str) -> str:
        if not name.strip():
            return ""
        if level := match(name, self.levels_of(factor)):
            return level
        known = ", ".join([*self.levels_of(factor), "a blank for unknown"])
        if self.is_batch(factor):
            raise BadInput(f"There is no batch '{name}'. Choose from: {known}.")
        raise BadInput(f"The factor '{factor}' has no level '{name}'. Choose from: {known}.")

    def spelled(self, where: Where) -> dict[str, list[str]]:
        """The same filter in the study's own spelling."""
        spelled: dict[str, list[str]] = {}
        for name, levels in where.items():
            factor = self.selectable_named(name)
            named = [self.level_named(factor, level) for level in levels]
            spelled[factor] = list(dict.fromkeys([*spelled.get(factor, []), *named]))
        return spelled


def match(name: str, known: Collection[str]) -> str | None:
    if name in known:
        return name
    return next((each for each in known if level_key(each) == level_key(name)), None)


def parse_where(filters: Iterable[str]) -> dict[str, list[str]]:
    where = defaultdict(list)
    for text in filter(None, filters):
        factor, equals, level = text.partition("=")
        if not equals:
            raise BadInput(f"The filter '{text}' names no level. Write it as FACTOR=LEVEL.")
        where[factor].append(level)
    return dict(where)


def where_from_query(query: QueryDict) -> dict[str, list[str]]:
    """Reads `?where=FACTOR=LEVEL`. It is `runs_where` that checks the names."""
    return parse_where(query.getlist("where"))


def where_to_query(where: Where) -> list[tuple[str, str]]:
    return [("where", f"{factor}={level}") for factor in where for level in where[factor]]


def runs_where(study: Study, where: Where, *, as_declared: bool = False) -> QuerySet[Run]:
    """The runs that have, for every factor named, one of its named levels.

    As in the figures, a contradicted level is unknown, unless levels are taken `as_declared`.
    """
    runs = study.runs.all()
    if not where:
        return runs
    factors = Factors(study)
    for factor, levels in factors.spelled(where).items():
        if factor == TASK and factors.task_is_factor:
            runs = runs.filter(task__key__in=levels)
            continue
        if factors.is_batch(factor):
            runs = runs.filter(batch__in=levels)
            continue
        known = RunLevel.objects.filter(factor__study=study, factor__name=factor)
        if not as_declared:
            doubted = Contradiction.objects.unsettled().filter(
                run__study=study, level__factor__name=factor
            )
            known = known.exclude(run__in=doubted.values("run"))
        chosen = Q(pk__in=known.filter(level__name__in=levels).values("run"))
        if "" in levels:
            chosen |= ~Q(pk__in=known.values("run"))
        runs = runs.filter(chosen)
    return runs
