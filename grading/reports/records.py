"""Reads what results are made from, as plain rows: one query each, however many runs."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Avg, Exists, OuterRef, Q, QuerySet

from benchmark.studies.models import Level, Run, RunLevel, Study, Usage
from benchmark.studies.spend import AMOUNTS, Spend
from grading.scoring.differences import Disputes
from grading.scoring.models import Correction, Grading, Mark, Outcome, Rating

SPEND = (*AMOUNTS, "cost_source")
# The gradings that can be primary.
WHOLE_AND_REGULAR = Q(kind=Grading.Kind.REGULAR, first_delivery_only=False)


class Submission(NamedTuple):
    id: int
    blind: bool
    imported: bool
    at: datetime | None


class Message(NamedTuple):
    spend: Spend
    criterion_ids: set[int]


class Records:
    def __init__(self, study: Study, runs: QuerySet[Run] | None, keys: dict[int, str]) -> None:
        """`keys` names, by id, the criteria whose marks are wanted."""
        # A sliced queryset, such as one page of runs, can only be used as a subquery.
        self._scope = Q(run__study=study) if runs is None else Q(run__in=runs.values("pk"))
        self._gradings = Grading.objects.filter(
            self._scope, WHOLE_AND_REGULAR, state=Grading.State.SUBMITTED
        )
        self.keys = keys
        once = Grading.objects.filter(self._scope, WHOLE_AND_REGULAR, submitted_at__isnull=False)
        self.reopened = set(once.filter(state=Grading.State.OPEN).values_list("run", flat=True))
        self.levels = self._read_levels(study)
        self.usages = self._read_usages()
        self.submissions = submissions_by_run(self._gradings)
        self.outcomes, self.blocked = self._read_marks(keys)
        self.messages = self._read_messages()
        self.ratings = self._read_ratings()
        self.disputes = Disputes(self._scope)

    def _read_levels(self, study: Study) -> dict[int, dict[str, str]]:
        rows = RunLevel.objects.filter(self._scope).order_by("run_id", "factor_id")
        pairs = list(rows.values_list("run_id", "level_id"))
        # Second, so that it includes any level which an import added in between.
        known = Level.objects.filter(factor__study=study).values_list("pk", "factor__name", "name")
        names = {pk: (factor, level) for pk, factor, level in known}
        levels: dict[int, dict[str, str]] = defaultdict(dict)
        for run_id, level_id in pairs:
            factor, level = names[level_id]
            levels[run_id][factor] = level
        return levels

    def _read_usages(self) -> dict[tuple[int, str], Spend]:
        usages = Usage.objects.filter(self._scope).exclude(scope=Usage.Scope.CORRECTION)
        rows = usages.values_list("run_id", "scope", *SPEND)
        return {(run_id, scope): Spend(*spend) for run_id, scope, *spend in rows}

    def _read_marks(
        self, keys: dict[int, str]
    ) -> tuple[dict[int, dict[str, str]], dict[int, list[str]]]:
        outcomes: dict[int, dict[str, str]] = defaultdict(dict)
        blocked = defaultdict(list)
        marks = Mark.objects.filter(grading__in=self._gradings.values("pk"))
        rows = marks.values_list("grading_id", "criterion_id", "outcome", "blocked_by_id")
        broken = Outcome.BROKEN.value
        for grading_id, criterion_id, outcome, blocker in rows.iterator():
            if outcome and criterion_id in keys:
                outcomes[grading_id][keys[criterion_id]] = outcome
                if blocker and outcome == broken:
                    blocked[grading_id].append(keys[criterion_id])
        return outcomes, blocked

    def _read_ratings(self) -> dict[int, dict[str, float]]:
        submitted = Grading.objects.filter(
            self._scope, kind=Grading.Kind.REGULAR, state=Grading.State.SUBMITTED
        )
        given = Rating.objects.filter(grading__in=submitted.values("pk"))
        means = given.values_list("grading__run", "scale__key").annotate(Avg("value"))
        ratings: dict[int, dict[str, float]] = defaultdict(dict)
        for run_id, key, mean in means:
            ratings[run_id][key] = mean
        return ratings

    def _read_messages(self) -> dict[int, dict[int, Message]]:
        sent = Correction.objects.filter(
            grading__in=self._gradings.values("pk"), state__in=Correction.COUNTED
        )
        columns = ["grading_id", "pk", "criteria", *(f"usage__{field}" for field in SPEND)]
        messages: dict[int, dict[int, Message]] = defaultdict(dict)
        for grading_id, pk, criterion_id, *spend, source in sent.values_list(*columns):
            message = messages[grading_id].setdefault(pk, Message(Spend.of(spend, source), set()))
            if criterion_id is not None:
                message.criterion_ids.add(criterion_id)
        return messages


def submissions_by_run(gradings: QuerySet[Grading]) -> dict[int, list[Submission]]:
    """Those that can stand for their run, which one with ratings and no marks cannot."""
    marked = gradings.filter(WHOLE_AND_REGULAR, Exists(Mark.objects.filter(grading=OuterRef("pk"))))
    submissions = defaultdict(list)
    for row in marked.values_list("run_id", "pk", "blind", "imported", "submitted_at"):
        submissions[row[0]].append(Submission(*row[1:]))
    return submissions


def primary(submissions: Collection[Submission]) -> Submission | None:
    """The earliest blind one, else the first imported, else the earliest unblinded one."""

    def precedence(each: Submission) -> tuple[int, float, int]:
        if each.imported and not each.blind:
            return 1, 0, each.id
        return 0 if each.blind else 2, each.at.timestamp() if each.at else 0, each.id

    return min(submissions, key=precedence, default=None)
