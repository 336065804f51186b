"""What each run comes to, by its primary grading and any decisions. Figures are made from these."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import QuerySet

from benchmark.studies.models import Run, Study, Usage
from benchmark.studies.spend import Spend
from grading.reports.criteria import CountedCriterion, criteria_of, named_criteria
from grading.reports.records import Records, primary
from grading.scoring.differences import JUDGED
from grading.scoring.models import Outcome

FIRST_TRY = Outcome.FIRST_TRY.value
CORRECTED = Outcome.AFTER_ONE_CORRECTION.value
BROKEN = Outcome.BROKEN.value
DELIVERY = Usage.Scope.DELIVERY.value
TOTAL = Usage.Scope.TOTAL.value
UNKNOWN = Spend()


class LeftOut(StrEnum):
    """Why a run is not in the run-level figures."""

    EXCLUDED = "excluded"
    UNGRADED = "ungraded"
    REOPENED = "reopened"
    FINAL = "final"  # Graded only after its fixes went in.
    INCOMPLETE = "incomplete"  # It still counts per criterion.
    NO_CRITERIA = "no_criteria"


@dataclass(frozen=True, slots=True)
class RunResult:
    run_id: int
    name: str
    task: str
    levels: dict[str, str]  # An unknown level is absent.
    left_out: LeftOut | None
    grading_id: int | None
    unblinded: bool  # The primary grading is neither blind nor imported.
    disputed: bool  # Its graders differ on a criterion that no decision has settled.
    decided: tuple[str, ...]  # The criteria whose outcome is an adjudicator's decision.
    decided_unblinded: int  # How many of those decisions were not blind.
    gradings_set_aside: int  # New gradings of a final artifact.
    outcomes: dict[str, str]  # By `CountedCriterion.key`. A missing mark is absent.
    failed: tuple[str, ...]
    blocked: tuple[str, ...]  # Those of `failed` that another criterion's failure caused.
    complete: bool
    score: float | None
    max_score: float
    first_try_perfect: bool | None
    corrections: int | None
    corrections_inferred: bool
    spend: Spend
    delivery_spend: Spend
    cost_comparable: bool
    ratings: dict[str, float]  # By the scale's key: the mean of its submitted gradings' ratings.

    @property
    def first_try_failures(self) -> int:
        return len(self.failed)

    @property
    def comparable_cost(self) -> float | None:
        return self.spend.cost if self.cost_comparable else None

    def is_judged_on(self, keys: set[str]) -> bool:
        """Whether any of these criteria has an outcome that counts."""
        return not JUDGED.isdisjoint(map(self.outcomes.get, keys))


def run_results(
    study: Study, runs: QuerySet[Run] | None = None, *, without: Collection[str] = ()
) -> list[RunResult]:
    """One per run, graded or not, in the order of `runs`. `without` names criteria or layers."""
    criteria = criteria_of(study)
    omitted = {criterion.id for criterion in named_criteria(criteria, without)}
    kept = [criterion for criterion in criteria if criterion.id not in omitted]
    rows = list(
        (study.runs.all() if runs is None else runs).values_list(
            "pk", "name", "task__key", "final", "excluded_because", "cost_comparable"
        )
    )
    records = Records(study, runs, {criterion.id: criterion.key for criterion in kept})
    counting = _Counting(records, kept, omitted)
    return [counting.result(*row) for row in rows]


class _Counting:
    def __init__(
        self, records: Records, criteria: list[CountedCriterion], omitted: set[int]
    ) -> None:
        self.records = records
        self.omitted = omitted
        self.points: dict[str, dict[str, dict[str, float]]] = defaultdict(dict)
        self.max_scores: dict[str, float] = defaultdict(float)
        for criterion in criteria:
            self.points[criterion.task][criterion.key] = criterion.points
            self.max_scores[criterion.task] += criterion.points[FIRST_TRY]

    def result(
        self, run_id: int, name: str, task: str, final: bool, exclusion: str, comparable: bool
    ) -> RunResult:
        records, points = self.records, self.points[task]
        submitted = records.submissions.get(run_id, [])
        eligible = [each for each in submitted if each.imported or not final]
        grading = primary(eligible)
        marks = records.outcomes[grading.id] if grading else {}
        blocked = records.blocked.get(grading.id, []) if grading else []
        standing = records.disputes.decided.get(run_id, {}) if grading else {}
        decisions = {records.keys[pk]: each for pk, each in standing.items() if pk in records.keys}
        outcomes = marks
        if decisions:
            merged = marks | {key: each.outcome for key, each in decisions.items()}
            outcomes = {key: merged[key] for key in points if key in merged}
            blocked = [key for key in blocked if key not in decisions]
            blocked += [key for key, each in decisions.items() if each.blocked]
        messages = records.messages[grading.id].values() if grading else ()
        failed = tuple([key for key, each in outcomes.items() if each in (CORRECTED, BROKEN)])
        complete = 0 < len(outcomes) == len(points) and JUDGED.issuperset(outcomes.values())

        inferred = grading is not None and grading.imported and not messages
        spends = [message.spend for message in messages]
        if inferred:
            corrections = list(marks.values()).count(CORRECTED)
            spends = [UNKNOWN] * corrections
        else:
            corrections = sum(
                not (message.criterion_ids and message.criterion_ids <= self.omitted)
                for message in messages
            )

        left_out = None
        if exclusion:
            left_out = LeftOut.EXCLUDED
        elif grading is None and run_id in records.reopened:
            left_out = LeftOut.REOPENED
        elif grading is None:
            left_out = LeftOut.FINAL if submitted else LeftOut.UNGRADED
        elif not complete:
            left_out = LeftOut.INCOMPLETE if points else LeftOut.NO_CRITERIA

        score = sum([points[key][each] for key, each in outcomes.items()]) if complete else None
        delivery = records.usages.get((run_id, DELIVERY), UNKNOWN)
        return RunResult(
            run_id=run_id,
            name=name,
            task=task,
            levels=records.levels[run_id],
            left_out=left_out,
            grading_id=grading.id if grading else None,
            unblinded=grading is not None and not (grading.blind or grading.imported),
            disputed=not records.keys.keys().isdisjoint(records.disputes.open.get(run_id, ())),
            decided=tuple(decisions),
            decided_unblinded=sum(not each.blind for each in decisions.values()),
            gradings_set_aside=len(submitted) - len(eligible),
            outcomes=outcomes,
            failed=failed,
            blocked=tuple(blocked),
            complete=complete,
            score=score,
            max_score=self.max_scores[task],
            first_try_perfect=not failed if complete else None,
            corrections=corrections if grading else None,
            corrections_inferred=inferred,
            spend=_whole_spend(records.usages.get((run_id, TOTAL)), delivery, spends),
            delivery_spend=delivery,
            cost_comparable=comparable,
            ratings=records.ratings[run_id],
        )


def _whole_spend(total: Spend | None, delivery: Spend, corrections: list[Spend]) -> Spend:
    if total is None:
        return sum(corrections, delivery)
    for correction in corrections:
        if correction != UNKNOWN:
            total += Spend.of([each or 0 for each in correction.amounts], correction.cost_source)
    return total
