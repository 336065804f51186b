"""What each run comes to, by its primary grading and any decisions. Figures are made from these."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import QuerySet

from benchmark.studies.models import Run, Study
from benchmark.studies.scales import CORRECTED, Scale
from benchmark.studies.spend import Spend, joined_sources
from grading.reports.data.bulk_sql import without_nested_loops
from grading.reports.data.criteria import CountedCriterion, criteria_of, named_criteria
from grading.reports.data.records import SPEND, RatingsByRun, Records, StoredMark, primary
from grading.scoring.disputes.models import Decision

UNKNOWN = Spend()
NOTHING: dict[str, Any] = {}

_columns_of = attrgetter(*SPEND)
_joined_sources = lru_cache(maxsize=256)(joined_sources)
NO_USAGE = (None,) * len(SPEND)  # As a correction with no record of usage is read.


class LeftOut(StrEnum):
    """Why a run is not in the run-level figures."""

    EXCLUDED = "excluded"
    UNGRADED = "ungraded"
    REOPENED = "reopened"
    FINAL = "final"  # Graded only after its fixes went in.
    INCOMPLETE = "incomplete"  # It still counts per criterion.
    NO_CRITERIA = "no_criteria"


@dataclass(slots=True, kw_only=True)  # Freezing it would take as long as all the counting.
class RunResult:
    """Only to be read: runs with the same outcomes, levels or ratings share those dicts."""

    run_id: int
    name: str
    task: str
    scale: Scale
    batch: str
    measures: dict[str, float]  # The numbers that came with it.
    levels: dict[str, str]  # An unknown level is absent, and so is a contradicted one.
    contradicted: dict[str, str]  # The levels that were not what ran, until a lead settles them.
    left_out: LeftOut | None
    grading_id: int | None
    unblinded: bool  # The primary grading is neither blind nor imported.
    disputed: bool  # Its graders differ on a criterion that no decision has settled.
    decided: tuple[str, ...]  # The criteria whose outcome is an adjudicator's decision.
    decided_unblinded: int  # How many of those decisions were not blind.
    gradings_set_aside: int  # New gradings of a final artifact.
    outcomes: dict[str, str]  # By `CountedCriterion.key`. A missing mark is absent.
    failed: tuple[str, ...]  # Judged, and short of the best outcome.
    blocked: tuple[str, ...]  # Those of `failed` that another criterion's failure caused.
    complete: bool
    score: float | None
    max_score: float
    first_try_perfect: bool | None  # It has the best outcome throughout.
    worked_in_the_end: bool | None  # Every criterion did, however many messages it took.
    corrections: int | None  # None also on a scale that has none.
    corrections_inferred: bool
    spend: Spend
    delivery_spend: Spend
    cost_comparable: bool
    all_ratings: RatingsByRun

    @property
    def declared(self) -> dict[str, str]:
        """Its levels as they were given."""
        return self.levels | self.contradicted if self.contradicted else self.levels

    @property
    def ratings(self) -> dict[str, float]:
        """By the scale's key: the mean of its submitted gradings' ratings."""
        return self.all_ratings.by_run.get(self.run_id, NOTHING)

    @property
    def first_try_failures(self) -> int:
        return len(self.failed)

    @property
    def comparable_cost(self) -> float | None:
        return self.spend.cost if self.cost_comparable else None


def run_results(
    study: Study, runs: QuerySet[Run] | None = None, *, without: Collection[str] = ()
) -> list[RunResult]:
    """One per run, graded or not, in the order of `runs`. `without` names criteria or layers."""
    criteria = criteria_of(study)
    return results_by(study, runs, criteria, named_criteria(criteria, without))


def results_by(
    study: Study,
    runs: QuerySet[Run] | None,
    criteria: list[CountedCriterion],
    without: list[CountedCriterion],
) -> list[RunResult]:
    """For a caller that has read the criteria already."""
    omitted = {criterion.id for criterion in without}
    kept = [criterion for criterion in criteria if criterion.id not in omitted]
    with without_nested_loops():
        rows = list((study.runs.all() if runs is None else runs).values_list(*_Run._fields))
        scales = {task.key: task.scale for task in study.tasks.only("study", "key", "outcomes")}
        counting = _Counting(Records(study, runs, set(scales.values())), scales, kept, omitted)
    return [counting.result(_Run(*row)) for row in rows]


class _Run(NamedTuple):
    pk: int
    name: str
    task__key: str
    final: bool
    excluded_because: str
    cost_comparable: bool
    batch: str
    measures: dict[str, float]


class _Marks(NamedTuple):
    """What a set of marks comes to."""

    outcomes: dict[str, str]
    failed: tuple[str, ...]
    blocked: tuple[str, ...]
    complete: bool
    score: float | None
    worked_in_the_end: bool | None
    corrected: int


class _Counting:
    def __init__(
        self,
        records: Records,
        scales: dict[str, Scale],
        criteria: list[CountedCriterion],
        omitted: set[int],
    ) -> None:
        self.records = records
        self.scales = scales
        self.omitted = omitted
        self.keys = {criterion.id: criterion.key for criterion in criteria}
        self.rubrics: dict[str, list[CountedCriterion]] = defaultdict(list)
        self.max_scores: dict[str, float] = defaultdict(float)
        for criterion in criteria:
            self.rubrics[criterion.task].append(criterion)
            self.max_scores[criterion.task] += criterion.points[criterion.scale.best]
        self.known: dict[tuple[str, str], _Marks] = {}

    def marks(self, task: str, text: str) -> _Marks:
        if (marks := self.known.get((task, text))) is None:
            marks = self.known[task, text] = self._summed(task, self.records.marks_in(text))
        return marks

    def _summed(self, task: str, rows: dict[int, StoredMark]) -> _Marks:
        rubric, scale = self.rubrics[task], self.scales[task]
        points, outcomes, failed, blocked = 0.0, {}, [], []
        best, judged, worked, corrected = scale.best, 0, True, 0
        for criterion in rubric:
            if (mark := rows.get(criterion.id)) is None:
                continue
            key = criterion.key
            outcomes[key] = outcome = mark.outcome
            if outcome not in criterion.points:
                continue
            judged += 1
            points += criterion.points[outcome]
            if outcome != best:
                failed.append(key)
                corrected += outcome == CORRECTED
                worked = worked and (outcome == CORRECTED or mark.worked_in_the_end)
            if mark.blocked:
                blocked.append(key)
        complete = 0 < judged == len(rubric)
        return _Marks(
            outcomes,
            tuple(failed),
            tuple(blocked),
            complete,
            score=points if complete else None,
            worked_in_the_end=worked if complete else None,
            corrected=corrected,
        )

    def _found(self, decision: Decision) -> StoredMark:
        worked = decision.pk in self.records.decided_as_worked
        return StoredMark(decision.outcome, decision.blocked, worked)

    def result(self, run: _Run) -> RunResult:
        run_id, name, task, final, exclusion, comparable, batch, measures = run
        records, scale = self.records, self.scales[task]
        corrects = scale.has_corrections
        submitted = records.submissions.get(run_id, [])
        eligible = [each for each in submitted if each.imported] if final else submitted
        grading = eligible[0] if len(eligible) == 1 else primary(eligible)
        text = records.marks.get(grading.id, "") if grading else ""
        marks = own = self.marks(task, text)
        decided: tuple[str, ...] = ()
        decided_unblinded = 0
        if grading and (standing := records.disputes.decided.get(run_id)):
            decisions = [each for pk, each in standing.items() if pk in self.keys]
            decided = tuple(self.keys[each.criterion_id] for each in decisions)
            decided_unblinded = sum(not each.blind for each in decisions)
            found = {each.criterion_id: self._found(each) for each in decisions}
            marks = self._summed(task, self.records.marks_in(text) | found)
        disputes = records.disputes.open.get(run_id)

        messages = records.messages.get(grading.id) if grading else None
        inferred = corrects and grading is not None and grading.imported and not messages
        corrections = own.corrected if inferred else 0
        spends = [NO_USAGE] * corrections
        for message in messages.values() if messages else ():
            corrections += not (message.criterion_ids and message.criterion_ids <= self.omitted)
            spends.append(message.spend)

        left_out = None
        if exclusion:
            left_out = LeftOut.EXCLUDED
        elif grading is None and run_id in records.reopened:
            left_out = LeftOut.REOPENED
        elif grading is None:
            left_out = LeftOut.FINAL if submitted else LeftOut.UNGRADED
        elif not marks.complete:
            left_out = LeftOut.INCOMPLETE if self.rubrics[task] else LeftOut.NO_CRITERIA

        delivery = records.deliveries.get(run_id, UNKNOWN)
        total = records.totals.get(run_id)
        unblinded = grading is not None and not (grading.blind or grading.imported)
        disputed = disputes is not None and not self.keys.keys().isdisjoint(disputes)
        return RunResult(
            run_id=run_id,
            name=name,
            task=task,
            scale=scale,
            batch=batch,
            measures=measures,
            levels=records.levels.get(run_id, NOTHING),
            contradicted=records.contradicted.get(run_id, NOTHING),
            left_out=left_out,
            grading_id=grading.id if grading else None,
            unblinded=unblinded,
            disputed=disputed,
            decided=decided,
            decided_unblinded=decided_unblinded,
            gradings_set_aside=len(submitted) - len(eligible),
            outcomes=marks.outcomes,
            failed=marks.failed,
            blocked=marks.blocked,
            complete=marks.complete,
            score=marks.score,
            max_score=self.max_scores[task],
            first_try_perfect=not marks.failed if marks.complete else None,
            worked_in_the_end=marks.worked_in_the_end,
            corrections=corrections if grading and corrects else None,
            corrections_inferred=inferred,
            spend=_whole_spend(total, delivery, spends) if spends else total or delivery,
            delivery_spend=delivery,
            cost_comparable=comparable,
            all_ratings=records.ratings,
        )


def _whole_spend(total: Spend | None, delivery: Spend, corrections: list[tuple[Any, ...]]) -> Spend:
    """A total takes what is known of the corrections. A delivery needs all of them known."""
    *amounts, source = _columns_of(total or delivery)
    for *more, another in corrections:
        if more[0] is not None and another != source:
            source = _joined_sources(source, another)
        if more[0] is None and another is not None:
            amounts[0] = None  # It has a record of usage, so it is known to have cost something.
        for kind, amount in enumerate(more):
            if amounts[kind] is not None and amount is not None:
                amounts[kind] += amount
            elif not total:
                amounts[kind] = None
    if amounts[0] is None:
        return Spend(*amounts)
    # Rounded far below a cent, so that 3.74 + 0.0398 is not 3.7798000000000003.
    return Spend(round(amounts[0], 10), *amounts[1:], source)  # type: ignore[call-arg]
