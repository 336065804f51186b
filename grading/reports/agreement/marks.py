"""Graders' own marks, as the numbers that agreement is worked out from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from django.db.models import Case, Exists, OuterRef, QuerySet, When

from benchmark.stats.agreement import FAILED, Places, Unit
from benchmark.studies.scales import Scale
from grading.reports.data.bulk_sql import CODES, Joined, without_nested_loops
from grading.reports.data.criteria import CountedCriterion
from grading.scoring.disputes.differences import judged_marks
from grading.scoring.models import Grading, Mark

MISSING = -1
_ASSISTED = Case(
    When(
        findings=Grading.Findings.SHOWN,
        then=Exists(Mark.objects.filter(grading=OuterRef("pk"), finding_shown__gt="")),
    ),
    default=False,
)

Units = tuple[Unit, ...]


class Axis:
    """One order for the outcomes of several scales, each spread evenly from worst to best."""

    def __init__(self, scales: list[Scale]) -> None:
        heights = {
            scale: [1 - Fraction(index, len(scale.keys) - 1) for index in range(len(scale.keys))]
            for scale in scales
        }
        every = sorted({Fraction(0), Fraction(1)}.union(*heights.values()))
        steps = max((len(scale.keys) - 1 for scale in scales), default=1)
        self.places: Places = tuple(float(steps * height) for height in every)
        self.values = {
            scale: dict(zip(scale.keys, map(every.index, heights[scale]), strict=True))
            for scale in scales
        }


@dataclass(slots=True)
class Graded:
    run_id: int
    task: str
    grader: str
    kind: str
    first_delivery_only: bool
    imported: bool
    final: bool
    assisted: bool  # A probe's findings were on show.
    values: tuple[int, ...]  # One for each of its task's criteria.

    @property
    def subject(self) -> tuple[int, bool]:
        """What was graded. A final artifact is not the app that the imported marks are of."""
        return self.run_id, self.final and not self.imported


def units_of(gradings: Iterable[Graded]) -> Units:
    """One for each criterion, with the values in the gradings' order."""
    return _units(*[each.values for each in gradings])


@lru_cache(maxsize=32_768)  # Each figure asks for them anew, and many gradings are alike.
def _units(*values: tuple[int, ...]) -> Units:
    return tuple(map(_unit, *values))


@lru_cache(maxsize=4096)  # Few units differ, so a study's hundred thousand can share them.
def _unit(*values: int) -> Unit:
    return tuple(value for value in values if value != MISSING)


class Marks:
    """Reads the marks of these criteria."""

    def __init__(self, criteria: list[CountedCriterion]) -> None:
        self.rubrics: dict[str, list[CountedCriterion]] = defaultdict(list)
        for criterion in criteria:
            self.rubrics[criterion.task].append(criterion)
        self.scales = {task: rubric[0].scale for task, rubric in self.rubrics.items()}
        self.axis = Axis(list(dict.fromkeys(self.scales.values())))
        self._keys = list(dict.fromkeys(key for scale in self.axis.values for key in scale.keys))
        # By a mark as `Joined` packs it: its criterion's place in the rubric, and its value.
        self._unpacked: dict[str, tuple[int, int]] = {}
        for task, rubric in self.rubrics.items():
            for key, value in self.axis.values[self.scales[task]].items():
                for place, criterion in enumerate(rubric):
                    self._unpacked[str(criterion.id * CODES + self._keys.index(key))] = place, value

    def of(self, gradings: QuerySet[Grading]) -> list[Graded]:
        """Those with a mark to compare."""
        if not self._keys:
            return []
        code = Case(*(When(outcome=key, then=code) for code, key in enumerate(self._keys)))
        marks = judged_marks().filter(grading__in=gradings.values("pk")).order_by()
        columns = ("run", "run__task__key", "grader_name", "kind", "first_delivery_only")
        with without_nested_loops():
            texts = dict(marks.values_list("grading").annotate(all=Joined("criterion", code)))
            rows = list(gradings.values_list("pk", *columns, "imported", "run__final", _ASSISTED))
        best, found = len(self.axis.places) - 1, []
        for pk, run_id, task, grader, kind, first_only, imported, final, assisted in rows:
            if marked := list(
                filter(None, map(self._unpacked.get, (texts.get(pk) or "").split(",")))
            ):
                values = [MISSING] * len(self.rubrics[task])
                for place, value in marked:
                    values[place] = value
                if first_only and self.scales[task].has_corrections:
                    values = [value if value in (best, MISSING) else FAILED for value in values]
                found.append(
                    Graded(
                        run_id,
                        task,
                        grader,
                        kind,
                        first_only,
                        imported,
                        final,
                        assisted,
                        tuple(values),
                    )
                )
        return found
