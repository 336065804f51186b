"""What people who could see no findings saw of each run as it was delivered."""

import json
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from functools import cache, cached_property
from typing import NamedTuple

from django.db.models import Case, F, Q, When

from benchmark.probes.models import Probe
from benchmark.studies import scales
from benchmark.studies.scales import Scale
from grading.reports.data.bulk_sql import JoinedFields, rows_in
from grading.reports.data.records import Submission, primary
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut, RunResult
from grading.reports.data.selection import runs_where
from grading.scoring.disputes.differences import standing_decisions
from grading.scoring.disputes.models import Decision
from grading.scoring.earlier_modes import earlier_modes
from grading.scoring.misses import worked_in
from grading.scoring.models import Grading, Mark


class Sample(StrEnum):
    WITHHELD = "withheld"  # Drawn at random.
    OTHER = "other"  # Imported, or claimed while graders had no probe.


class Seen(StrEnum):
    """All but the first two say nothing of whether it worked as delivered."""

    WORKED = "worked"
    FAILED = "failed"
    BLOCKED = "blocked"
    NOT_JUDGED = "not_judged"
    LATER = "judged_after_a_correction"
    PARTLY = "partial"


class Uncounted(StrEnum):
    """Why a run says nothing about a probe."""

    EXCLUDED = "excluded"
    UNGRADED = "ungraded"
    ASSISTED = "assisted"
    UNSEALED = "unsealed"
    NOT_PROBED = "not_probed"
    NOTHING_ALIKE = "nothing_to_compare"


class Sighting(NamedTuple):
    criterion_id: int
    seen: Seen
    mode: str


class Judged(NamedTuple):
    """A run's standing marks."""

    sample: Sample
    sightings: frozenset[Sighting]
    at: datetime | None
    by_its_end: bool  # The marks were imported, and the artifact has the fixes in it.
    disputed: frozenset[int]  # Criteria that any of its graders failed, with no decision.


class _Grading(NamedTuple):
    pk: int
    run: int
    findings: str
    blind: bool
    imported: bool
    first_delivery_only: bool
    submitted_at: datetime | None
    run__final: bool


def of_chosen_runs(report: Report, path: str = "run") -> Q:
    if report.where:
        return Q((f"{path}__in", runs_where(report.study, report.where).values("pk")))
    return Q((f"{path}__study", report.study))


class People:
    def __init__(self, report: Report) -> None:
        self._report = report
        self._scope = of_chosen_runs(report)
        submitted = Grading.objects.filter(
            self._scope, state=Grading.State.SUBMITTED, kind=Grading.Kind.REGULAR
        )
        unassisted = submitted.exclude(findings=Grading.Findings.SHOWN).order_by()
        self.run_ids = unassisted.values("run")  # For a subquery.
        self._assisted = set(
            submitted.filter(findings=Grading.Findings.SHOWN).values_list("run", flat=True)
        )
        marks = Mark.objects.filter(grading__in=unassisted.values("pk")).values_list("grading")
        self._texts = dict(marks.annotate(all=_MARKS))
        self._delivered_in: dict[int, dict[int, str]] = defaultdict(dict)  # Modes, by criterion.
        for (pk, criterion_id, number), mode in earlier_modes(unassisted).items():
            if not number:
                self._delivered_in[pk][criterion_id] = mode
        self._unsealed: set[int] = set()
        self._independent: dict[int, list[_Grading]] = defaultdict(list)
        in_turn = unassisted.order_by(F("submitted_at").asc(nulls_first=True), "pk")
        for each in map(_Grading._make, in_turn.values_list(*_Grading._fields)):
            if not (text := self._texts.get(each.pk)):
                continue
            if _ASSISTED in text:
                self._assisted.add(each.run)
            elif each.blind or self._knew_of_no_probe(each):
                self._independent[each.run].append(each)
            else:
                self._unsealed.add(each.run)
        self._decisions: dict[int, list[Decision]] = defaultdict(list)
        for (run_id, _), decision in standing_decisions(self._scope).items():
            if decision.blind or self._before_any_probe(decision.at):
                self._decisions[run_id].append(decision)
        self._scales = {each.task: each.scale for each in report.criteria}
        self._sightings, self._sighting = cache(self._read), cache(self._read_one)

    def of(self, run: RunResult) -> Judged | Uncounted:
        if run.left_out is LeftOut.EXCLUDED:
            return Uncounted.EXCLUDED
        if not (gradings := self._independent.get(run.run_id)):
            if run.run_id in self._assisted:
                return Uncounted.ASSISTED
            return Uncounted.UNSEALED if run.run_id in self._unsealed else Uncounted.UNGRADED
        standing = gradings[0] if len(gradings) == 1 else _standing(gradings)
        by_its_end = standing.run__final and standing.imported
        sightings = self._seen_by(standing.pk, run.task, by_its_end)
        # A decision is about the delivery, which a new grading of a final artifact did not see.
        if run.run_id in self._decisions and (by_its_end or not standing.run__final):
            merged = {each.criterion_id: each for each in sightings}
            merged |= {each.criterion_id: each for each in self._decided(run, by_its_end)}
            sightings = frozenset(merged.values())
        sample = Sample.WITHHELD if standing.findings else Sample.OTHER
        disputed = self._disputed(run, gradings) if len(gradings) > 1 else frozenset()
        return Judged(sample, sightings, standing.submitted_at, by_its_end, disputed)

    def _seen_by(self, grading: int, task: str, by_its_end: bool) -> frozenset[Sighting]:
        sightings = self._sightings(self._texts[grading], task, by_its_end)
        if not (modes := self._delivered_in.get(grading)):
            return sightings
        return frozenset(e._replace(mode=modes.get(e.criterion_id, e.mode)) for e in sightings)

    def _disputed(self, run: RunResult, gradings: list[_Grading]) -> frozenset[int]:
        failed = {
            sighting.criterion_id
            for each in gradings
            if not each.run__final
            for sighting in self._sightings(self._texts[each.pk], run.task, False)
            if sighting.seen is Seen.FAILED
        }
        return frozenset(failed - {e.criterion_id for e in self._decisions.get(run.run_id, ())})

    def _decided(self, run: RunResult, by_its_end: bool) -> Iterable[Sighting]:
        """But for those that rest on the mark of someone who could see findings."""
        independent = {each.pk for each in self._independent[run.run_id]}
        for decision in self._decisions[run.run_id]:
            if (grading := self._grading_of[decision.pk]) in independent:
                sightings = self._seen_by(grading, run.task, by_its_end)
                yield from (e for e in sightings if e.criterion_id == decision.criterion_id)

    @cached_property
    def _grading_of(self) -> dict[int, int]:
        """By decision: whose mark it chose."""
        return dict(Decision.objects.filter(self._scope).values_list("pk", "mark__grading"))

    def _knew_of_no_probe(self, grading: _Grading) -> bool:
        """As far as is known. An imported grading that says `withheld` had one."""
        if grading.findings:
            return False
        return grading.imported or self._before_any_probe(grading.submitted_at)

    def _before_any_probe(self, at: datetime | None) -> bool:
        """Whoever may see configurations may see findings too, once there are any."""
        return at is not None and at < self._first_probe_at

    @cached_property
    def _first_probe_at(self) -> datetime:
        study = self._report.study
        added = study.history.filter(grading=None, action__contains="probe").values_list("at")
        changed = Probe.objects.filter(task__study=study).values_list("changed_at")
        return min(at for (at,) in [*added[:1], *changed])

    def _read(self, text: str, task: str, by_its_end: bool) -> frozenset[Sighting]:
        return frozenset([self._sighting(row, task, by_its_end) for row in rows_in(text)])

    def _read_one(self, row: str, task: str, by_its_end: bool) -> Sighting:
        criterion, outcome, failed, passed, mode, blocked, mended, regressed, _ = row.split("|")
        mark = Mark(
            outcome=outcome,
            failed_rounds=json.loads(failed),
            passed_rounds=json.loads(passed),
            blocked_by_id=int(blocked) or None,
            worked_in_the_end=bool(int(mended)),
            regression=bool(int(regressed)),
        )
        return Sighting(int(criterion), _seen(mark, self._scales[task], by_its_end), mode)


def _is(condition: Q) -> Case:
    return Case(When(condition, then=1), default=0)


_MARKS = JoinedFields(
    *("criterion", "outcome", "failed_rounds", "passed_rounds", "mode"),
    *map(_is, (Q(blocked_by__isnull=False), Q(worked_in_the_end=True), Q(regression=True))),
    _is(Q(finding_shown__gt="")),
)
_ASSISTED = "|1;"  # The last of those fields.


def _seen(mark: Mark, scale: Scale, final: bool) -> Seen:
    if (worked := worked_in(0, mark, scale, final=final)) is not None:
        return Seen.WORKED if worked else Seen.FAILED
    if mark.failed_rounds or mark.passed_rounds or mark.regression:
        return Seen.LATER
    if mark.blocked_by_id:
        return Seen.BLOCKED
    return Seen.NOT_JUDGED if mark.outcome in scales.UNJUDGED else Seen.PARTLY


def _standing(in_turn: list[_Grading]) -> _Grading:
    """As in the results. But a grading of first delivery only will do for want of another."""
    eligible = [each for each in in_turn if not each.first_delivery_only] or in_turn
    found = primary([Submission(e.pk, e.blind, e.imported, n) for n, e in enumerate(eligible)])
    return eligible[found.turn if found else 0]
