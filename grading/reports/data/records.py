"""Reads what results are made from, as plain rows: one query each, however many runs."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, cached_property
from statistics import fmean
from typing import Any, NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When

from benchmark.contradictions.models import Contradiction
from benchmark.studies import scales
from benchmark.studies.models import Level, RatingScale, Run, RunLevel, Study, Usage
from benchmark.studies.scales import Scale
from benchmark.studies.spend import AMOUNTS, Spend
from grading.reports.data.bulk_sql import Joined, pairs_in, without_nested_loops
from grading.scoring.disputes.differences import Disputes
from grading.scoring.disputes.models import Decision
from grading.scoring.models import Correction, Grading, Mark

SPEND = (*AMOUNTS, "cost_source")
# The gradings that can be primary.
WHOLE_AND_REGULAR = Q(kind=Grading.Kind.REGULAR, first_delivery_only=False)


class StoredMark(NamedTuple):
    """What a mark says."""

    outcome: str
    blocked: bool = False
    worked_in_the_end: bool = False


def _codes(used: Collection[Scale]) -> list[tuple[Q, StoredMark]]:
    """A mark's code is the place of the first condition that it meets."""
    keys = dict.fromkeys([*(key for scale in used for key in scale.keys), scales.NOT_JUDGED])
    worst = {scale.worst for scale in used}
    codes = []
    for key in keys:
        named = Q(outcome=key)
        if key in worst:
            codes.append((named & Q(blocked_by__isnull=False), StoredMark(key, blocked=True)))
            worked = StoredMark(key, worked_in_the_end=True)
            codes.append((named & Q(worked_in_the_end=True), worked))
        codes.append((named, StoredMark(key)))
    return codes


class Submission(NamedTuple):
    id: int
    blind: bool
    imported: bool
    turn: int  # Its place in the order of submission.


class Message(NamedTuple):
    spend: tuple[Any, ...]  # In the order of SPEND.
    criterion_ids: set[int]


class Records:
    """Runs with the same levels, or the same ratings, share one dict."""

    def __init__(self, study: Study, runs: QuerySet[Run] | None, used: Collection[Scale]) -> None:
        """`used` has the scales of the runs' tasks."""
        self._scope = Q(run__study=study) if runs is None else Q(run__in=runs.values("pk"))
        self._gradings = Grading.objects.filter(
            self._scope, WHOLE_AND_REGULAR, state=Grading.State.SUBMITTED
        )
        once = study.gradings.filter(WHOLE_AND_REGULAR, submitted_at__isnull=False).order_by()
        self.reopened = set(once.filter(state=Grading.State.OPEN).values_list("run", flat=True))
        self.levels = self._read_levels(study)
        self.contradicted = self._set_contradicted_apart()
        self.deliveries, self.totals = self._read_usages()
        self.submissions = submissions_by_run(self._gradings)
        self._codes = _codes(used)
        self.marks = self._read_marks()
        self.messages = self._read_messages()
        self.ratings = RatingsByRun(study, self._scope)
        self.disputes = Disputes(self._scope)
        worked = Decision.objects.filter(self._scope, mark__worked_in_the_end=True)
        self.decided_as_worked = set(worked.values_list("pk", flat=True))

    def marks_in(self, text: str) -> dict[int, StoredMark]:
        """By criterion id, from a text in `marks`."""
        return {pk: self._codes[code][1] for pk, code in pairs_in(text)}

    def _read_levels(self, study: Study) -> dict[int, dict[str, str]]:
        rows = RunLevel.objects.filter(self._scope).order_by().values_list("run")
        texts = list(rows.annotate(ids=Joined("level")))
        # Second, so that it includes any level which an import added in between.
        known = Level.objects.filter(factor__study=study)
        columns = known.values_list("pk", "factor", "factor__name", "name")
        names = {pk: (order, factor, level) for pk, order, factor, level in columns}

        def levels(text: str) -> dict[str, str]:
            found = sorted(names[pk] for pk, _ in pairs_in(text))
            return {factor: level for _, factor, level in found}

        return _unpacked(texts, levels)

    def _set_contradicted_apart(self) -> dict[int, dict[str, str]]:
        """Takes those levels out of `levels`, and returns them."""
        found: dict[int, dict[str, str]] = {}
        rows = Contradiction.objects.unsettled().filter(self._scope).order_by("level__factor")
        for run_id, factor, level in rows.values_list("run", "level__factor__name", "level__name"):
            found.setdefault(run_id, {})[factor] = level
        shared: dict[tuple[tuple[str, str], ...], dict[str, str]] = {}
        for run_id, doubted in found.items():
            rest = tuple(x for x in self.levels.get(run_id, {}).items() if x[0] not in doubted)
            self.levels[run_id] = shared.setdefault(rest, dict(rest))
        return found

    def _read_usages(self) -> list[dict[int, Spend]]:
        scopes = (Usage.Scope.DELIVERY.value, Usage.Scope.TOTAL.value)
        rows = Usage.objects.filter(self._scope, scope__in=scopes)
        found: dict[str, dict[int, Spend]] = {scope: {} for scope in scopes}
        for row in rows.values_list("scope", "run", *SPEND):
            found[row[0]][row[1]] = Spend(*row[2:])
        return list(found.values())

    def _read_marks(self) -> dict[int, str]:
        """By grading, for `marks_in`. A blank outcome has no code, and so is left out."""
        code = Case(
            *(When(condition, then=code) for code, (condition, _) in enumerate(self._codes))
        )
        marks = Mark.objects.filter(grading__in=self._gradings.values("pk"))
        rows = marks.values_list("grading").annotate(all=Joined("criterion", code))
        return {pk: text or "" for pk, text in rows}

    def _read_messages(self) -> dict[int, dict[int, Message]]:
        sent = Correction.objects.filter(
            grading__in=self._gradings.values("pk"), state__in=Correction.COUNTED
        )
        columns = ["grading_id", "pk", "criteria", *(f"usage__{field}" for field in SPEND)]
        messages: dict[int, dict[int, Message]] = defaultdict(dict)
        for row in sent.values_list(*columns):
            if row[1] not in (own := messages[row[0]]):
                own[row[1]] = Message(row[3:], set())
            if row[2] is not None:
                own[row[1]].criterion_ids.add(row[2])
        return messages


class RatingsByRun:
    """Read when first asked for, since most pages show none."""

    def __init__(self, study: Study, scope: Q) -> None:
        self._study, self._scope = study, scope

    @cached_property
    def by_run(self) -> dict[int, dict[str, float]]:
        rated = Grading.objects.filter(
            self._scope,
            kind=Grading.Kind.REGULAR,
            state=Grading.State.SUBMITTED,
            ratings__isnull=False,
        )
        joined = Joined("ratings__scale", F("ratings__value"))
        with without_nested_loops():
            texts = list(rated.order_by().values_list("run").annotate(all=joined))
        scales = RatingScale.objects.filter(task__study=self._study).values_list("pk", "key")
        keys = dict(scales)

        def means(text: str) -> dict[str, float]:
            values = defaultdict(list)
            for pk, value in pairs_in(text):
                values[keys[pk]].append(value)
            return {key: fmean(each) for key, each in values.items()}

        return _unpacked(texts, means)


def _unpacked(texts: list[tuple[int, str]], unpack: Callable[[str], Any]) -> dict[int, Any]:
    once = cache(unpack)
    return {pk: once(text) for pk, text in texts}


def submissions_by_run(gradings: QuerySet[Grading]) -> dict[int, list[Submission]]:
    """Those that can stand for their run, which one with ratings and no marks cannot."""
    marked = gradings.filter(WHOLE_AND_REGULAR, Exists(Mark.objects.filter(grading=OuterRef("pk"))))
    in_turn = marked.order_by(F("submitted_at").asc(nulls_first=True), "pk")
    submissions = defaultdict(list)
    rows = in_turn.values_list("run_id", "pk", "blind", "imported")
    for turn, (run_id, pk, blind, imported) in enumerate(rows):
        submissions[run_id].append(Submission(pk, blind, imported, turn))
    return submissions


def primary(submissions: Collection[Submission]) -> Submission | None:
    """The earliest blind one, else the first imported, else the earliest unblinded one."""
    return min(submissions, key=_precedence, default=None)


def _precedence(each: Submission) -> tuple[int, int]:
    if each.imported and not each.blind:
        return 1, each.id
    return 0 if each.blind else 2, each.turn
