"""What showing findings did to the grading: the runs drawn to have them, against those withheld."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, F, Q

from benchmark.probes.agent_settings import is_model_labelled
from benchmark.probes.models import Probe
from benchmark.stats.differences import Estimate, Strata, estimate_of
from benchmark.stats.intervals import Interval, median_interval
from benchmark.stats.means import Fit
from benchmark.studies import scales
from benchmark.studies.models import Criterion
from grading.reports.agreement.pace import seconds_worked
from grading.reports.data.bulk_sql import without_nested_loops
from grading.reports.data.groups import Sample
from grading.reports.data.report import Report
from grading.reports.trust.people import of_chosen_runs
from grading.scoring.models import Grading, Mark

SHOWN, WITHHELD = Grading.Findings.SHOWN.value, Grading.Findings.WITHHELD.value
LATEST = 500  # Of the study's gradings: enough for medians, and the history need not be read whole.


class Marked(NamedTuple):
    """A grading's marks, counted."""

    judged: int
    assisted: int
    failed: int  # Short of the best outcome, and not blocked.


class Arm:
    """The runs that were drawn to be graded one way. Each counts once, by one blind grading."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self.run_ids: set[int] = set()
        self.failed: dict[int, int] = {}  # By run, like the next.
        self.minutes: dict[int, float] = {}

    @property
    def mean_failed(self) -> float | None:
        return Sample(self.failed.values()).mean

    @property
    def median_minutes(self) -> float | None:
        return Sample(self.minutes.values()).median

    @property
    def minutes_interval(self) -> Interval | None:
        return median_interval(self.minutes.values(), self._seed)


class Difference(NamedTuple):
    estimate: Estimate
    p: float | None


class Assistance:
    def __init__(self, report: Report) -> None:
        self.report, study = report, report.study
        self.planned = study.withheld_percent / 100
        self.arms = {SHOWN: Arm(study.seed), WITHHELD: Arm(study.seed)}
        self.marks = 0
        self.assisted: dict[int, int] = defaultdict(int)  # Marks, by run.
        self._gradings = Grading.objects.filter(
            of_chosen_runs(report),
            run__excluded_because="",
            state=Grading.State.SUBMITTED,
            kind=Grading.Kind.REGULAR,
        )
        in_turn = self._gradings.order_by("first_delivery_only", F("submitted_at").asc(), "pk")
        with without_nested_loops():
            marked = self._marked()
            rows = list(in_turn.values_list("pk", "run", "findings", "blind"))
        standing: dict[int, tuple[Arm, int]] = {}  # By grading.
        for pk, run_id, findings, blind in rows:
            if not (marks := marked.get(pk)):
                continue
            self.marks += marks.judged
            if marks.assisted:
                self.assisted[run_id] += marks.assisted
            if arm := self.arms.get(findings):
                arm.run_ids.add(run_id)
                # With the seal broken, a lead can look withheld findings up.
                if blind and run_id not in arm.failed:
                    arm.failed[run_id], standing[pk] = marks.failed, (arm, run_id)
        latest = study.gradings.filter(imported=False).order_by("-created_at")[:LATEST]
        for pk, seconds in seconds_worked(latest).items():
            if pk in standing:
                arm, run_id = standing[pk]
                arm.minutes[run_id] = seconds / 60

    def _marked(self) -> dict[int, Marked]:
        report, by_best = self.report, defaultdict(list)
        for each in report.whole.rubric:
            by_best[each.scale.best].append(each.id)
        best = Q(outcome__in=by_best)
        if len(by_best) > 1:  # One scale's best may be another's second.
            best = Q(
                *(Q(outcome=k, criterion__in=ids) for k, ids in by_best.items()), _connector="OR"
            )
        retired = Criterion.objects.filter(task__study=report.study).exclude(retired_at=None)
        uncounted = [*retired.values_list("pk", flat=True), *(each.id for each in report.omitted)]
        marks = Mark.objects.filter(grading__in=self._gradings.values("pk"))
        marks = marks.exclude(outcome__in=scales.UNJUDGED).exclude(criterion__in=uncounted)
        rows = marks.values_list("grading").annotate(
            judged=Count("pk"),
            assisted=Count("pk", filter=Q(finding_shown__gt="")),
            failed=Count("pk", filter=~best & Q(blocked_by=None)),
        )
        return {pk: Marked(*counts) for pk, *counts in rows}

    @property
    def assisted_marks(self) -> int:
        return sum(self.assisted.values())

    @property
    def agents(self) -> list[str]:
        """The names, in quotes, of the agent probes that graders of these tasks see."""
        shown = Probe.objects.filter(task__study=self.report.study, shown=True)
        rows = shown.values_list("task__key", "name", "kind")
        tasks = self.report.task_titles
        return sorted(
            {f"“{n}”" for task, n, kind in rows if task in tasks and is_model_labelled(kind)}
        )

    @property
    def drawn(self) -> int:
        return sum(len(arm.run_ids) for arm in self.arms.values())

    @property
    def reached(self) -> float | None:
        return len(self.arms[WITHHELD].run_ids) / self.drawn if self.drawn else None

    @cached_property
    def difference(self) -> Difference | None:
        """In failed criteria per run: with findings shown, less with them withheld."""
        withheld, shown = (list(self.arms[each].failed.values()) for each in (WITHHELD, SHOWN))
        return difference_of(withheld, shown) if withheld and shown else None


def difference_of(withheld: list[int], shown: list[int]) -> Difference:
    """Every configuration has the same share withheld, so none needs to be matched."""
    both = Strata.of([(withheld, shown)])
    gap = Fit(both.values, both.sizes, is_rate=True).within_strata()  # Counts go in steps of 1.
    estimate = estimate_of(gap)
    return Difference(estimate, float(gap.p) if estimate.interval else None)
