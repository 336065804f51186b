"""Finding runs, and the rows that show them. The number of queries never depends on the runs."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Lower, NullIf
from django.http import QueryDict
from django.utils.text import Truncator, slugify

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes.models import Picture, Probe, Probing
from benchmark.probes.queries import pictures_of
from benchmark.sandbox.queries import SmokeResult, smoke_results
from benchmark.studies.actions import has_corrections
from benchmark.studies.labels import measures_in
from benchmark.studies.models import Run, RunLevel, Study
from benchmark.wording import dollars
from grading.reports.data.criteria import CountedCriterion, criteria_of, named_criteria
from grading.reports.data.measures import score_share
from grading.reports.data.results import RunResult, run_results
from grading.reports.data.selection import BATCH, TASK, Factors, runs_where, where_from_query
from grading.scoring.assignment import lineup
from grading.scoring.assignment.availability import Reason, reasons
from grading.scoring.models import Grading, Mark
from grading.studies.shown_findings import Counted, counts_by_run, runs_found

STATES = {
    "ungraded": "Not graded",
    "open": "Being graded",
    "submitted": "Graded",
    "pool": "In the graders' pool",
    "closed": "Closed for grading",
    "excluded": "Excluded",
}
FIGURES: dict[str, Callable[[RunResult], float | None]] = {
    "score": score_share,
    "corrections": lambda result: result.corrections,
    "cost": lambda result: result.spend.cost,
}
MEASURE = "measure:"
MOST_WORDS, MOST_MEASURES = 12, 3


@dataclass(frozen=True)
class Row:
    result: RunResult
    levels: list[tuple[str, str]]  # A task's key comes with its title, if that says more.
    measures: list[str]  # Blank where unknown.
    revision: Revision | None
    final: bool
    priority: int
    reason: Reason
    smoke: SmokeResult | None
    picture: Picture | None
    open: int
    submitted: int
    strip: list[tuple[str, str]]  # Each criterion's tone, and its outcome in words.
    found: Counted | None

    @property
    def points(self) -> tuple[str, str]:
        return _number(self.result.score), _number(self.result.max_score)

    @property
    def cost(self) -> str:
        return dollars(self.result.spend.cost)

    @property
    def name_parts(self) -> list[str]:
        return name_parts(self.result.name)


@dataclass(frozen=True)
class Menu:
    """One factor's levels, each with its label and whether it is chosen."""

    factor: str
    options: list[tuple[str, str, bool]]

    @property
    def chosen(self) -> list[str]:
        return [level or label.lower() for level, label, chosen in self.options if chosen]


class RunList:
    def __init__(self, study: Study, query: QueryDict) -> None:
        self.study = study
        self.query = query
        self.factors = Factors(study)
        self.criteria = criteria_of(study)
        only_one_task = self.factors.task_is_factor and len(self.factors.levels[TASK]) < 2
        self.columns = [name for name in self.factors.levels if name != TASK or not only_one_task]

    @cached_property
    def has_batches(self) -> bool:
        return self.study.runs.exclude(batch="").exists()

    @cached_property
    def has_corrections(self) -> bool:
        return has_corrections(self.study.tasks.all())

    @property
    def probe(self) -> str:
        """The name of the probe whose findings count. Blank: the one that graders see."""
        return self.query.get("probe", "").replace("\0", "")[:100]

    @cached_property
    def probed_criteria(self) -> list[CountedCriterion]:
        """Those of the tasks that have that probe, once it has been at work."""
        which = Q(name=self.probe) if self.probe else Q(shown=True)
        begun = Exists(Probing.objects.filter(probe=OuterRef("pk"), trial=False))
        probes = Probe.objects.filter(which, begun, task__study=self.study)
        tasks = set(probes.values_list("task__key", flat=True))
        return [each for each in self.criteria if each.task in tasks]

    @cached_property
    def all_measures(self) -> list[str]:
        return measures_in(self.study)

    @cached_property
    def measures(self) -> list[str]:
        """Those that have a column. The one that is sorted by, and the main one, always have."""
        sort, main = self.query.get("sort", "").removeprefix("-"), self.study.measure
        wanted = (sort.removeprefix(MEASURE), main.removeprefix(MEASURE), "reward")
        return sorted(
            sorted(self.all_measures, key=lambda name: name not in wanted)[:MOST_MEASURES]
        )

    @cached_property
    def menus(self) -> list[Menu]:
        try:
            where = self.factors.spelled(where_from_query(self.query))
        except BadInput:
            where = {}  # `matching` reports it.
        batch = [BATCH] if self.has_batches and self.factors.batch_is_label else []
        menus = []
        for name in dict.fromkeys([*batch, *self.columns, *where]):
            labels = {each: each for each in sorted(self.factors.levels_of(name), key=str.casefold)}
            if self._by_task(name):
                labels = {key: _titled(key, title) for key, title in self._titles.items()}
            blank = "No batch" if self.factors.is_batch(name) else "Unknown"
            options = (labels if self._by_task(name) else labels | {"": blank}).items()
            menus.append(Menu(name, [(*each, each[0] in where.get(name, [])) for each in options]))
        return menus

    @cached_property
    def _titles(self) -> dict[str, str]:
        return dict(self.study.tasks.values_list("key", "title"))

    def matching(self, *, in_order: bool = True) -> list[int]:
        """The ids of the runs that the filters keep."""
        runs = runs_where(self.study, where_from_query(self.query), as_declared=True)
        for word in self.query.get("q", "").replace("\0", "")[:500].split()[:MOST_WORDS]:
            levels = RunLevel.objects.filter(run=OuterRef("pk"), level__name__icontains=word)
            found = Q(name__icontains=word) | Q(batch__icontains=word) | Q(Exists(levels))
            if TASK in self.columns:
                found |= Q(task__key__icontains=word) | Q(task__title__icontains=word)
            runs = runs.filter(found)
        if state := self.query.get("state"):
            runs = self._in_state(runs, state)
        if wanted := self.query.get("found"):
            runs = runs_found(runs, wanted, self.probe, self.criteria)
        sort = self.query.get("sort", "") if in_order else ""
        ids = list(self._sorted(runs, sort).values_list("pk", flat=True))
        if failed := self.query.get("failed"):
            failing = self._failing(runs, failed)
            ids = [pk for pk in ids if pk in failing]
        if (values := self._values(runs, sort.removeprefix("-"))) is not None:
            sign = -1 if sort.startswith("-") else 1
            ids.sort(key=lambda pk: math.inf if (v := values.get(pk)) is None else sign * v)
        return ids

    def rows(self, ids: Sequence[int]) -> list[Row]:
        runs = Run.objects.filter(pk__in=ids)
        results = {result.run_id: result for result in run_results(self.study, runs)}
        delivered = Revision.objects.filter(run__in=ids, number=0).select_related("artifact")
        revisions = {revision.run_id: revision for revision in delivered}
        smokes = smoke_results([revision.pk for revision in delivered])
        pictures = pictures_of([revision.pk for revision in delivered])
        regular = Grading.objects.filter(run__in=ids, kind=Grading.Kind.REGULAR)
        states = list(regular.values_list("run", "state"))
        why = reasons(self.study, runs)
        own = {pk: rest for pk, *rest in runs.values_list("pk", "final", "priority")}
        found = counts_by_run(ids, self.probe) if self.probed_criteria else {}
        rows = []
        for pk in (pk for pk in ids if pk in own):
            result, revision = results[pk], revisions.get(pk)
            levels = result.declared | ({TASK: result.task} if self._by_task(TASK) else {})
            criteria = [criterion for criterion in self.criteria if criterion.task == result.task]
            rows.append(
                Row(
                    result=result,
                    levels=[self._cell(factor, levels.get(factor, "")) for factor in self.columns],
                    measures=[_number(result.measures.get(name)) for name in self.measures],
                    revision=revision
                    if revision and revision.artifact_id != absent.DIGEST
                    else None,
                    final=bool(own[pk][0]),
                    priority=own[pk][1],
                    reason=why[pk],
                    smoke=smokes.get(revision.pk) if revision else None,
                    picture=pictures.get(revision.pk) if revision else None,
                    open=states.count((pk, Grading.State.OPEN)),
                    submitted=states.count((pk, Grading.State.SUBMITTED)),
                    strip=[_cell(each, result.outcomes.get(each.key, "")) for each in criteria],
                    found=found.get(pk),
                )
            )
        return rows

    def _cell(self, factor: str, level: str) -> tuple[str, str]:
        title = self._titles.get(level, "") if self._by_task(factor) else ""
        return level, "" if slugify(title) == level else title

    def _by_task(self, factor: str) -> bool:
        return factor == TASK and self.factors.task_is_factor

    def _failing(self, runs: QuerySet[Run], name: str) -> set[int]:
        """The marks narrow it down; which grading is primary is for the results to say."""
        task, _, key = name.partition("/")
        criteria = [each for each in self.criteria if (each.task, each.key_in_task) == (task, key)]
        criteria = criteria or named_criteria(self.criteria, [name])
        failures = Mark.objects.filter(
            criterion__in=[criterion.id for criterion in criteria],
            outcome__in={key for criterion in criteria for key in criterion.scale.keys[1:]},
        )
        results = run_results(self.study, runs.filter(pk__in=failures.values("grading__run")))
        keys = {criterion.key for criterion in criteria}
        return {each.run_id for each in results if keys & set(each.failed)}

    def _sorted(self, runs: QuerySet[Run], sort: str) -> QuerySet[Run]:
        column = sort.removeprefix("-")
        factor = column.removeprefix("factor:")
        key: Lower | Subquery | F = Lower("name")
        if column == "size":
            delivered = Revision.objects.filter(run=OuterRef("pk"), number=0)
            key = Subquery(delivered.values("artifact__size")[:1])
        elif column == "batch":
            key = Lower(NullIf("batch", Value("")))
        elif factor != column and self._by_task(factor):
            key = F("task__key")
        elif factor != column and factor in self.columns:
            levels = RunLevel.objects.filter(run=OuterRef("pk"), factor__name=factor)
            key = Lower(Subquery(levels.values("level__name")[:1]))
        # A name is never null, and saying where nulls go would keep SQLite from its index.
        last = True if column in ("size", "batch") or factor != column else None
        is_figure = column in FIGURES or column.startswith(MEASURE)  # Its ties go by name.
        falling = sort.startswith("-") and not is_figure
        return runs.order_by((key.desc if falling else key.asc)(nulls_last=last), "name")

    def _values(self, runs: QuerySet[Run], column: str) -> dict[int, float | None] | None:
        """By run, for a column that the database cannot sort by."""
        if column.startswith(MEASURE):
            name = column.removeprefix(MEASURE)
            return {pk: own.get(name) for pk, own in runs.values_list("pk", "measures")}
        if read := FIGURES.get(column):
            return {result.run_id: read(result) for result in run_results(self.study, runs)}
        return None

    def _in_state(self, runs: QuerySet[Run], state: str) -> QuerySet[Run]:
        if state not in STATES:
            raise BadInput(
                f"There is no grading state '{state}'. Choose from: {', '.join(STATES)}."
            )
        if state == "excluded":
            return runs.exclude(excluded_because="")
        if state in ("pool", "closed"):
            lineup.bring_up_to_date(self.study)
            if state == "pool":
                return runs.filter(ticket__vacant=True)
            return runs.filter(ticket=None, excluded_because="")
        gradings = Grading.objects.filter(run=OuterRef("pk"), kind=Grading.Kind.REGULAR)
        if state == "ungraded":
            return runs.filter(~Exists(gradings.filter(state__in=("open", "submitted"))))
        return runs.filter(Exists(gradings.filter(state=state)))


def name_parts(name: str) -> list[str]:
    """Where a long name may wrap."""
    return re.split(r"(?<=_)", name)


def digest_of(ids: Iterable[int]) -> str:
    """A page sends it back, so that a change is made to exactly the runs that were counted."""
    return hashlib.sha256(repr(sorted(ids)).encode()).hexdigest()[:32]


def legend_of(rows: Sequence[Row]) -> list[tuple[str, str]]:
    """The tone and label of each outcome on the rows' scales."""
    scales = dict.fromkeys(row.result.scale for row in rows if row.strip)
    outcomes = ((scale.tone(each.key), each.label) for scale in scales for each in scale.outcomes)
    return list(dict.fromkeys(outcomes))


def _titled(key: str, title: str) -> str:
    return key if title == key else f"{key}: {Truncator(title).chars(60)}"


def _cell(criterion: CountedCriterion, outcome: str) -> tuple[str, str]:
    words = criterion.scale.label(outcome) or "no mark"
    return criterion.scale.tone(outcome), f"{_titled(criterion.key, criterion.title)}: {words}"


def _number(value: float | None) -> str:
    """To the unit, or to four digits where that says more."""
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
