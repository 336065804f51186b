"""How far each probe can be trusted: its findings, set against people who did not see them."""

from collections import Counter, defaultdict
from datetime import datetime
from functools import cache, cached_property
from math import fsum
from typing import NamedTuple

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When

from benchmark.probes.agent_settings import is_model_labelled
from benchmark.probes.models import LAST_STATUS, UNFINISHED, Finding, Probe, Probing, Result
from benchmark.stats.shares import p_of_equal_rates
from benchmark.studies.models import Criterion, Study
from grading.reports.data.bulk_sql import Joined, pairs_in, without_nested_loops
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.groups import Group
from grading.reports.data.report import Report
from grading.reports.trust.people import (
    Judged,
    People,
    Sample,
    Seen,
    Sighting,
    Uncounted,
    of_chosen_runs,
)
from grading.reports.trust.tallies import (
    MATCHES,
    Apart,
    Cells,
    Match,
    Tally,
    kinds_by_criterion,
    tally_of_one_criterion,
)
from grading.scoring.misses import in_the_same_mode
from grading.scoring.models import Grading, Miss

RESULTS = Result.values
# A probe that broke down on an app has had its turn. Leaving that app out would flatter it.
HAD_ITS_TURN = (Probing.Status.DONE, Probing.Status.NOT_STARTED, Probing.Status.PROBE_FAULT)
MATCH: dict[tuple[Seen, str], Match] = {
    (Seen.FAILED, Result.FAILS): Match.CAUGHT,
    (Seen.FAILED, Result.WORKS): Match.MISSED,
    (Seen.FAILED, Result.UNKNOWN): Match.UNKNOWN_FAILURE,
    (Seen.WORKED, Result.FAILS): Match.FALSE_ALARM,
    (Seen.WORKED, Result.WORKS): Match.AGREED,
    (Seen.WORKED, Result.UNKNOWN): Match.UNKNOWN_PASS,
}
UNTRIED = {Seen.FAILED: Apart.UNTRIED_FAILURE, Seen.WORKED: Apart.UNTRIED_PASS}
REWORDED = {Seen.FAILED: Apart.REWORDED_FAILURE, Seen.WORKED: Apart.REWORDED_PASS}


class _Probing(NamedTuple):
    pk: int
    probe: int
    revision__run: int
    last_status: str
    mode: str
    version: int
    finished_at: datetime | None


class Measurement:
    """One probe against one sample of marks."""

    def __init__(self, report: Report, probe: "ProbeTrust", sample: Sample) -> None:
        self.report, self.probe, self.sample = report, probe, sample
        self.cells: dict[int, Cells] = {}  # By run.
        # Among the runs that are compared:
        self.fitted: set[int] = set()  # The probe may have been made to fit their marks.
        self.outdated: set[int] = set()  # An earlier version of it made their findings.
        self.final: set[int] = set()
        self.disputed: set[int] = set()  # A pass that it agreed with may yet become a miss.
        self._within: dict[frozenset[str], Tally] = {}

    @cached_property
    def whole(self) -> Tally:
        return Tally.of(self.cells.values())

    def within(self, keys: frozenset[str]) -> Tally:
        if keys not in self._within:
            self._within[keys] = Tally.of(self.cells.values(), keys)
        return self._within[keys]

    @cached_property
    def once_started(self) -> Tally:
        return self.within(self.probe.beyond_starting)

    @property
    def owes_to_starting(self) -> bool:
        """Whether failures to start, which are easy to catch, are mixed into its catch rate."""
        return bool(self.once_started.runs) and self.once_started.failures < self.whole.failures

    @cached_property
    def _kinds(self) -> dict[str, Counter[str]]:
        return kinds_by_criterion(self.cells.values())

    @cached_property
    def criteria(self) -> dict[str, Tally]:
        """Those that it tries, by key."""
        return {
            each.key: tally_of_one_criterion(self._kinds[each.key]) for each in self.probe.tried
        }

    @cached_property
    def marks_left_out(self) -> Counter[str]:
        found = Counter[str]()
        for kinds in self._kinds.values():
            found.update({kind: n for kind, n in kinds.items() if kind not in MATCHES})
        return found

    def marks_of(self, kind: str, keys: frozenset[str] | None = None) -> int:
        """In these criteria, or else in all."""
        return sum(own[kind] for key, own in self._kinds.items() if keys is None or key in keys)

    @cached_property
    def configurations(self) -> list[tuple[Group, Tally]]:
        """Those with a run to compare, in the order of their levels."""
        found = []
        for group in self.report.by_configuration.groups:
            own = filter(None, (self.cells.get(each.run_id) for each in group.results))
            if (tally := Tally.of(own)).runs:
                found.append((group, tally))
        return sorted(found, key=lambda each: list(each[0].levels.values()))

    @cached_property
    def p_of_configurations(self) -> float | None:
        """That it is wrong about the same share of runs in each."""
        wrong = (tally.wrong_runs for _, tally in self.configurations)
        return p_of_equal_rates([(e.hits, e.cases) for e in wrong], self.report.study.seed)


class ProbeTrust:
    """Probes of several tasks that have the same name and kind count as one."""

    def __init__(self, report: Report, key: str, probes: list[Probe]) -> None:
        self.report, self.key = report, key
        self.name, self.kind = probes[0].name, probes[0].kind
        self.model_labelled = is_model_labelled(self.kind)
        self.spent = fsum(each.spent for each in probes)  # Whatever the filter.
        self.by_task = {e.task.key: e for e in probes if e.task.key in report.task_titles}
        self.shown = any(each.shown for each in self.by_task.values())
        self.tried: list[CountedCriterion] = []
        self.hidden: dict[str, bool] = {}  # By criterion key: whether a lead has yet to decide.
        self.shown_again: list[str] = []  # The keys of those with misses that a lead let pass.
        self.costs: dict[int, float] = {}  # By run, for all its revisions.
        self.left_out: dict[Uncounted, set[int]] = {why: set() for why in Uncounted}
        self.samples = {sample: Measurement(report, self, sample) for sample in Sample}

    @cached_property
    def beyond_starting(self) -> frozenset[str]:
        """The keys of the criteria that no smoke test answers."""
        return frozenset(each.key for each in self.tried if each.layer != "environment")

    @property
    def measured(self) -> list[Measurement]:
        """The random sample first, unless only the other has enough failures."""
        found = [each for each in self.samples.values() if each.whole.runs]
        return sorted(found, key=lambda each: not each.whole.catches.is_known)


def _probes_of(study: Study) -> QuerySet[Probe]:
    """But for drafts, and others that have yet to finish with any run."""
    has_findings = Exists(Finding.objects.filter(probing=OuterRef("pk")))
    ended = Probing.objects.filter(
        ~Q(status__in=UNFINISHED) | has_findings, probe=OuterRef("pk"), trial=False
    )
    return Probe.objects.filter(Exists(ended), task__study=study)


def has_probes(study: Study) -> bool:
    return _probes_of(study).exists()


def had_probes(study: Study) -> bool:
    """One may have been deleted since graders saw its findings."""
    shown = study.gradings.filter(findings=Grading.Findings.SHOWN)
    return has_probes(study) or shown.filter(marks__finding_shown__gt="").exists()


def trust_of(report: Report) -> list[ProbeTrust]:
    """Of the chosen runs' tasks. Those that are measured come first, then those on show."""
    alike = defaultdict(list)
    probes = _probes_of(report.study).select_related("task")
    columns = ("name", "kind", "shown", "spent", "version", "changed_at", "task__key")
    for probe in probes.only(*columns):
        alike[probe.name, probe.kind].append(probe)
    kinds = Counter(name for name, _ in alike)
    every = (
        ProbeTrust(report, name if kinds[name] == 1 else f"{name}.{kind}", own)
        for (name, kind), own in alike.items()
    )
    if found := [each for each in every if each.by_task]:
        with without_nested_loops():
            reading = _Reading(report)
            for each in found:
                reading.fill(each)
    return sorted(found, key=lambda each: (not each.measured, not each.shown))


class _Reading:
    def __init__(self, report: Report) -> None:
        self.report, study = report, report.study
        people = People(report)
        self.runs = defaultdict(list)
        self.rubrics = defaultdict(list)
        self.keys = {each.id: each.key for each in report.whole.rubric}
        for criterion in report.whole.rubric:
            self.rubrics[criterion.task].append(criterion)
        for run in report.whole.results:
            if run.task in self.rubrics:
                self.runs[run.task].append((run.run_id, people.of(run)))
        with_modes = Criterion.objects.filter(task__study=study).exclude(mode="")
        self.modes = dict(with_modes.values_list("pk", "mode"))
        delivered = Probing.objects.filter(
            trial=False, revision__number=0, revision__run__in=people.run_ids
        ).order_by()
        described = delivered.annotate(last_status=LAST_STATUS).values_list(*_Probing._fields)
        rows = map(_Probing._make, described)
        self.probings = {(each.probe, each.revision__run): each for each in rows}
        self.findings = _findings(delivered)
        reworded = Probe.outdated_for.through.objects.filter(probe__task__study=study)
        self.reworded = set(reworded.values_list("probe", "criterion"))
        self.tried = _tried(study) - self.reworded
        misses = Miss.objects.filter(probe__task__study=study).order_by().distinct()
        self.decisions = defaultdict(set)  # On misses, by probe and criterion. Blank: it waits.
        for probe, pk, decision in misses.values_list("probe", "criterion", "decision"):
            self.decisions[probe, pk].add(decision)
        self.cells = cache(self._cells)

    def fill(self, trust: ProbeTrust) -> None:
        for task, probe in trust.by_task.items():
            for each in self.rubrics.get(task, ()):
                if (probe.pk, each.id) in self.tried:
                    trust.tried.append(each)
                decisions = self.decisions.get((probe.pk, each.id)) if probe.shown else None
                if decisions == {Miss.Decision.SHOW}:
                    trust.shown_again.append(each.key)
                elif decisions:
                    trust.hidden[each.key] = "" in decisions
            for run_id, judged in self.runs[task]:
                why = judged if isinstance(judged, Uncounted) else None
                if isinstance(judged, Judged):
                    why = self._add(trust.samples[judged.sample], probe, run_id, judged)
                if why:
                    trust.left_out[why].add(run_id)
        if trust.model_labelled:
            paid = Probing.objects.filter(
                of_chosen_runs(self.report, "revision__run"),
                probe__in=list(trust.by_task.values()),
                trial=False,
                cost__isnull=False,
            )
            for run_id, cost in paid.values_list("revision__run", "cost"):
                trust.costs[run_id] = trust.costs.get(run_id, 0) + (cost or 0)

    def _add(
        self, measurement: Measurement, probe: Probe, run_id: int, judged: Judged
    ) -> Uncounted | None:
        probing = self.probings.get((probe.pk, run_id))
        if not probing or not (probing.pk in self.findings or probing.last_status in HAD_ITS_TURN):
            return Uncounted.NOT_PROBED
        if probing.last_status == Probing.Status.ENVIRONMENT_FAULT:
            return Uncounted.NOT_PROBED  # Its `unknown`s are the machine's.
        found = self.findings.get(probing.pk, "")
        cells = self.cells(probe.pk, probe.task.key, judged.sightings, found, probing.mode)
        measurement.cells[run_id] = cells
        if not any(cells.shape):
            return Uncounted.NOTHING_ALIKE
        # All that is known of an outside harness is when its findings came.
        made_at = probing.finished_at if probe.kind == Probe.Kind.OUTSIDE else probe.changed_at
        if probing.version != probe.version and probe.kind != Probe.Kind.OUTSIDE:
            measurement.outdated.add(run_id)
            made_at = probing.finished_at  # That version was written by then, at the latest.
        if not (judged.at and made_at and made_at <= judged.at):
            measurement.fitted.add(run_id)
        if judged.by_its_end:
            measurement.final.add(run_id)
        if any(cells.by_key.get(self.keys.get(pk, "")) == Match.AGREED for pk in judged.disputed):
            measurement.disputed.add(run_id)
        return None

    def _cells(
        self, probe: int, task: str, sightings: frozenset[Sighting], text: str, mode: str
    ) -> Cells:
        found, by_criterion = dict(pairs_in(text)), {each.criterion_id: each for each in sightings}
        cells: dict[str, str] = {}
        for criterion in self.rubrics[task]:
            pk = criterion.id
            _, seen, seen_in = by_criterion.get(pk) or (pk, Seen.NOT_JUDGED, "")
            if seen not in UNTRIED:
                cells[criterion.key] = seen
            elif (probe, pk) in self.reworded:
                cells[criterion.key] = REWORDED[seen]
            elif (probe, pk) not in self.tried:
                cells[criterion.key] = UNTRIED[seen]
            elif not in_the_same_mode(seen_in, mode, self.modes.get(pk, "")):
                cells[criterion.key] = Apart.OTHER_MODE
            else:
                result = RESULTS[found[pk]] if pk in found else Result.UNKNOWN
                cells[criterion.key] = MATCH[seen, result]
        return Cells(cells)


def _findings(probings: QuerySet[Probing]) -> dict[int, str]:
    """By probing, for `pairs_in`: each criterion, with its result's place in RESULTS."""
    code = Case(*(When(result=each, then=place) for place, each in enumerate(RESULTS)))
    found = Finding.objects.filter(probing__in=probings.values("pk")).order_by()
    return dict(found.values_list("probing").annotate(all=Joined("criterion", code)))


def _tried(study: Study) -> set[tuple[int, int]]:
    """Each probe with the criteria for which it has a finding of any run, whatever the filter."""
    own = Finding.objects.filter(
        criterion=OuterRef("pk"), probing__probe=OuterRef("probe"), probing__trial=False
    )
    pairs = Criterion.objects.filter(task__study=study).annotate(probe=F("task__probes"))
    return set(pairs.filter(Exists(own)).order_by().values_list("probe", "pk"))
