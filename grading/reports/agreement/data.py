"""How far the graders of the chosen runs agree, by their own marks. Decisions play no part.

Each figure is worked out when it is first asked for, since each interval is a bootstrap.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, compress, repeat
from operator import attrgetter, itemgetter
from typing import Any

from django.db.models import Count, Q

from benchmark.stats import agreement as stats
from benchmark.stats.agreement import Agreement, Leniency, PairAgreement, Unit
from benchmark.studies.scales import Scale
from grading.reports.agreement.marks import MISSING, Graded, Marks, Units, units_of
from grading.reports.agreement.pace import Pace, pace_of
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.report import Scope
from grading.reports.data.selection import runs_where
from grading.scoring.disputes.differences import standing_decisions
from grading.scoring.models import Calibration, Grading

Kind = Grading.Kind
Runs = list[Units]


@dataclass(frozen=True)
class GraderFigures:
    name: str
    gradings: int
    leniency: Leniency
    pace: Pace
    repeats: PairAgreement  # With themselves.
    calibration: PairAgreement  # With the known marks.


@dataclass(frozen=True)
class ScaleFigures:
    scale: Scale
    tasks: list[str]
    agreement: Agreement
    confusions: dict[tuple[str, str], int]  # Pairs of marks, by their outcomes, the better first.


class StudyAgreement:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.study = scope, scope.study
        runs = runs_where(self.study, scope.where)
        self._chosen = Q(run__in=runs.values("pk")) if scope.where else Q(run__study=self.study)
        tasks = set(runs.order_by().values_list("task__key", flat=True).distinct())
        omitted = {each.id for each in scope.omitted}
        self.criteria = [
            each
            for each in scope.criteria
            if each.id not in omitted and (each.task in tasks or not scope.where)
        ]
        self._marks = Marks(self.criteria)
        self._places = self._marks.axis.places
        self._submitted = Grading.objects.filter(self._chosen, state=Grading.State.SUBMITTED)
        included = self._submitted.filter(run__excluded_because="")
        several = included.order_by().values("run").annotate(n=Count("pk")).filter(n__gt=1)
        self._gradings = self._marks.of(included.filter(run__in=several.values("run")))
        self._panels: dict[tuple[int, bool], list[Graded]] = defaultdict(list)
        for each in self._gradings:
            if each.kind == Kind.REGULAR:
                self._panels[each.subject].append(each)
        self._several = [panel for panel in self._panels.values() if len(panel) > 1]
        self._compared = [each for each in map(_independent, self._several) if len(each) > 1]

    @cached_property
    def has_corrections(self) -> bool:
        """On every scale here, so that the best outcome can be called first try."""
        return all(scale.has_corrections for scale in self._marks.axis.values)

    @cached_property
    def _method(self) -> dict[str, Any]:
        # On the default scale, a seed must go on giving the intervals that it always has.
        return {"seed": self.study.seed, "places": self._places, "quick": not self.has_corrections}

    @cached_property
    def overall(self) -> Agreement:
        return self._of_tasks(self._marks.rubrics)

    @cached_property
    def assisted(self) -> Agreement:
        """Between graders who saw the same findings. They are in no other figure together."""
        panels = ([each for each in panel if each.assisted] for panel in self._several)
        return stats.agreement((units_of(e) for e in panels if len(e) > 1), **self._method)

    @cached_property
    def assisted_repeats(self) -> Agreement:
        """The same, of graders with themselves."""
        pairs = (pair for pair in self._repeated() if all(each.assisted for each in pair))
        return stats.agreement(map(units_of, pairs), **self._method)

    def _of_tasks(self, tasks: Iterable[str]) -> Agreement:
        by_run: dict[int, Units] = defaultdict(tuple)
        for task in tasks:
            for run_id, units in self._by_task[task]:
                by_run[run_id] += units
        return stats.agreement(by_run.values(), **self._method)

    @cached_property
    def scales(self) -> list[ScaleFigures]:
        tasks = defaultdict(list)
        for task, scale in self._marks.scales.items():
            tasks[scale].append(task)
        found = []
        for scale, own in tasks.items():
            pairs = stats.confusions(sum(map(self._units_of_task, own), Counter()))
            values = self._marks.axis.values[scale]
            confusions = {
                (one, other): pairs[values[one], values[other]]
                for index, one in enumerate(scale.keys)
                for other in scale.keys[index:]
            }
            figures = self._of_tasks(own) if len(tasks) > 1 else self.overall
            found.append(ScaleFigures(scale, own, figures, confusions))
        return found

    @cached_property
    def _by_task(self) -> dict[str, list[tuple[int, Units]]]:
        """Each panel's run and units."""
        found = defaultdict(list)
        for panel in self._compared:
            found[panel[0].task].append((panel[0].run_id, units_of(panel)))
        return found

    def _units_of_task(self, task: str) -> Counter[Unit]:
        return Counter(chain.from_iterable(units for _, units in self._by_task[task]))

    def of_criterion(self, criterion: CountedCriterion) -> Agreement:
        place = self._marks.rubrics[criterion.task].index(criterion)
        by_run = defaultdict(list)
        for run_id, units in self._by_task[criterion.task]:
            by_run[run_id].append(units[place])
        return stats.agreement(by_run.values(), **self._method)

    def least_agreed(self) -> list[CountedCriterion]:
        """The criteria that were judged twice, those with the lowest raw agreement first."""
        raw = []
        for task, rubric in self._marks.rubrics.items():
            columns = zip(*(units for _, units in self._by_task[task]), strict=True)
            for criterion, column in zip(rubric, columns, strict=False):
                if units := {unit: n for unit, n in Counter(column).items() if len(unit) > 1}:
                    raw.append((stats.raw_agreement(units, len(self._places)), criterion))
        return [criterion for _, criterion in sorted(raw, key=itemgetter(0))]

    @cached_property
    def pairs(self) -> dict[tuple[str, str], PairAgreement]:
        runs = defaultdict(list)
        for panel in self._compared:
            for one, other in combinations(sorted(panel, key=attrgetter("grader")), 2):
                if one.grader != other.grader:
                    runs[one.grader, other.grader].append(units_of([one, other]))
        found = {pair: self._pair(runs[pair]) for pair in sorted(runs)}
        return {pair: figures for pair, figures in found.items() if figures.runs}

    def _pair(self, runs: Runs) -> PairAgreement:
        return stats.pair_agreement(runs, **self._method)

    @cached_property
    def graders(self) -> list[GraderFigures]:
        made: dict[str, set[int]] = defaultdict(set)
        for name, pk, kind in self._submitted.order_by().values_list("grader_name", "pk", "kind"):
            made[name].update([pk] if kind == Kind.REGULAR else [])
        against_others, repeats = _against_others(self._compared), self._repeats()
        calibration = self._against_known_marks()
        return [
            GraderFigures(
                name,
                len(made[name]),
                stats.leniency(against_others[name], **self._method),
                pace_of(self.study, name, made[name]),
                self._pair(repeats[name]),
                self._pair(calibration[name]),
            )
            for name in sorted(made, key=str.casefold)
        ]

    def _repeats(self) -> dict[str, Runs]:
        runs = defaultdict(list)
        for pair in self._repeated():
            if not all(each.assisted for each in pair):
                runs[pair[0].grader].append(units_of(pair))
        return runs

    def _repeated(self) -> Iterator[tuple[Graded, Graded]]:
        for again in self._gradings:
            if again.kind == Kind.REPEAT:
                panel = self._panels.get(again.subject, [])
                if first := next((each for each in panel if each.grader == again.grader), None):
                    yield first, again

    def _against_known_marks(self) -> dict[str, Runs]:
        calibrations = Calibration.objects.filter(self._chosen)
        known = self._marks.of(Grading.objects.filter(pk__in=calibrations.values("known")))
        by_run = {each.run_id: each for each in known}
        runs = defaultdict(list)
        for each in self._marks.of(self._submitted.filter(kind=Kind.CALIBRATION)) if known else ():
            if each.run_id in by_run:
                runs[each.grader].append(units_of([each, by_run[each.run_id]]))
        return runs

    @property
    def first_delivery_only(self) -> int:
        """Of the gradings compared, on a scale where that matters."""
        gradings = (each for panel in self._compared for each in panel if each.first_delivery_only)
        return sum(self._marks.scales[each.task].has_corrections for each in gradings)

    @property
    def not_compared(self) -> int:
        """Runs whose new gradings are of a final artifact, and whose imported ones are not."""
        return sum(new and (run_id, False) in self._panels for run_id, new in self._panels)

    @cached_property
    def open_disputes(self) -> int:
        """The runs that have one. `Disputes` finds the same, but would read every mark again."""
        decided, size, found = standing_decisions(self._chosen), len(self._places), 0
        for panel in self._several:
            run_id, is_of_final = panel[0].subject
            if not is_of_final and not all(each.first_delivery_only for each in panel):
                differs = map(stats.differ, units_of(panel), repeat(size))
                criteria = compress(self._marks.rubrics[panel[0].task], differs)
                found += any((run_id, each.id) not in decided for each in criteria)
        return found


def _independent(panel: list[Graded]) -> list[Graded]:
    """Of those who saw the same findings, only the first: they may agree by following them."""
    followers = [id(each) for each in panel if each.assisted][1:]
    return [each for each in panel if id(each) not in followers] if followers else panel


def _against_others(panels: Iterable[list[Graded]]) -> dict[str, Runs]:
    runs = defaultdict(list)
    for panel in panels:
        for own in panel:
            units = units_of([own, *(each for each in panel if each.grader != own.grader)])
            if MISSING in own.values:
                units = tuple(compress(units, [value != MISSING for value in own.values]))
            runs[own.grader].append(units)
    return runs
