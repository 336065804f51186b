"""How far probes have come, and what they need of a lead. No query depends on the rows shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.probes import agent_settings, upkeep
from benchmark.probes.actions import FAULTS
from benchmark.probes.models import UNFINISHED, Finding, Probe, Probing, Result
from benchmark.studies.models import Criterion, Study, Task
from benchmark.wording import count, dollars
from grading.scoring import misses
from grading.scoring.probes import built_in_offered
from grading.studies.probes import lacks_work

Status = Probing.Status
UNDER_WAY, NOT_PROBED = "under-way", "not-probed"
LABELS = {
    Status.DONE.value: "Done",
    UNDER_WAY: "Under way",
    Status.NOT_STARTED.value: "App did not start",
    Status.PROBE_FAULT.value: "Probe fault",
    Status.ENVIRONMENT_FAULT.value: "Environment fault",
    NOT_PROBED: "Not probed",
}
MOST_FAULTS = 5


@dataclass(frozen=True)
class Summary:
    """One probe, in the list of a study's."""

    probe: Probe
    counts: Counter[str]  # Of revisions, by the keys of LABELS.

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def finished(self) -> int:
        return self.total - self.counts[UNDER_WAY] - self.counts[NOT_PROBED]

    @property
    def under_way(self) -> int:
        return self.counts[UNDER_WAY]

    @property
    def tally(self) -> list[tuple[str, str, int]]:
        is_run = self.probe.kind != Probe.Kind.OUTSIDE
        return [
            (status, label, self.counts[status])
            for status, label in LABELS.items()
            if is_run or status in (Status.DONE, NOT_PROBED)
        ]

    @property
    def lacks_work(self) -> bool:
        return lacks_work(self.probe)

    @property
    def is_draft(self) -> bool:
        return self.lacks_work and self.counts[NOT_PROBED] == self.total

    @property
    def is_model_labelled(self) -> bool:
        return agent_settings.is_model_labelled(self.probe.kind)

    @property
    def spending(self) -> str:
        return f"{dollars(self.probe.spent)} of {dollars(agent_settings.most_cost(self.probe))}"


@dataclass(frozen=True)
class TaskProbes:
    task: Task
    probes: list[Summary]
    built_in: str  # The name of a script that it could have.
    has_criteria: bool

    @property
    def shows_none(self) -> bool:
        return any(not each.is_draft for each in self.probes) and not self.shown

    @property
    def shown(self) -> Probe | None:
        return next((each.probe for each in self.probes if each.probe.shown), None)


def by_task(tasks: Sequence[Task]) -> list[TaskProbes]:
    criteria, probes = defaultdict(list), defaultdict(list)
    for criterion in Criterion.objects.active().filter(task__in=tasks).only("task", "key", "title"):
        criteria[criterion.task_id].append(criterion)
    for summary in summaries_of(list(Probe.objects.filter(task__in=tasks))):
        probes[summary.probe.task_id].append(summary)
    return [
        TaskProbes(
            task,
            probes[task.pk],
            built_in_offered(criteria[task.pk], [each.probe for each in probes[task.pk]]),
            bool(criteria[task.pk]),
        )
        for task in tasks
    ]


def summaries_of(probes: Sequence[Probe]) -> list[Summary]:
    counts = defaultdict[int, Counter[str]](Counter)
    probings = Probing.objects.filter(probe__in=probes, trial=False).order_by()
    for probe, status, number in probings.values_list("probe", "status").annotate(n=Count("pk")):
        counts[probe][UNDER_WAY if status in UNFINISHED else status] += number
    revisions = Revision.objects.filter(run__task__in={each.task_id for each in probes}).order_by()
    totals = dict(revisions.values_list("run__task").annotate(n=Count("pk")))
    for each in probes:
        counts[each.pk][NOT_PROBED] = totals.get(each.task_id, 0) - counts[each.pk].total()
    return [Summary(each, counts[each.pk]) for each in probes]


@dataclass(frozen=True)
class Row:
    revision: Revision
    probing: Probing | None
    findings: list[Finding]

    @property
    def has_files(self) -> bool:
        return self.revision.artifact_id != absent.DIGEST

    @property
    def is_under_way(self) -> bool:
        return self.probing is not None and self.probing.status in UNFINISHED

    @property
    def counts(self) -> list[tuple[str, int]]:
        return counts_of(each.result for each in self.findings)


@dataclass
class CriterionRow:
    criterion: Criterion
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(Result.values, 0))
    is_hidden: bool = False


class Board:
    """One probe and the revisions of its task."""

    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self._probings = Probing.objects.filter(probe=probe.pk, trial=False)

    @cached_property
    def summary(self) -> Summary:
        return summaries_of([self.probe])[0]

    def having(self, status: str) -> QuerySet[Revision]:
        """Any other word than a status keeps them all."""
        revisions = Revision.objects.filter(run__task=self.probe.task_id)
        own = self._probings.filter(revision=OuterRef("pk"))
        if status == NOT_PROBED:
            revisions = revisions.filter(~Exists(own))
        elif status in LABELS:
            wanted = UNFINISHED if status == UNDER_WAY else [status]
            revisions = revisions.filter(Exists(own.filter(status__in=wanted)))
        return revisions.select_related("run").order_by("run__name", "number", "pk")

    def to_probe(self, status: str = "") -> QuerySet[Revision]:
        return self.having(status).filter(run__excluded_because="").exclude(artifact=absent.DIGEST)

    def due(self) -> QuerySet[Revision]:
        """Those that it would visit unasked."""
        return upkeep.due(self.probe).filter(run__excluded_because="")

    def with_faults(self) -> QuerySet[Revision]:
        return self.having("").filter(probings__in=self._probings.filter(status__in=FAULTS))

    def faults(self) -> list[tuple[str, int]]:
        """The commonest, each with its number of revisions."""
        faulty = self._probings.filter(status__in=FAULTS).values_list("fault")
        return list(faulty.annotate(n=Count("pk")).order_by("-n", "fault")[:MOST_FAULTS])

    def earlier(self) -> int:
        """Revisions whose findings are of another script or agent than it has now."""
        return self._probings.exclude(version=self.probe.version).exclude(finished_at=None).count()

    def rows(self, revisions: Sequence[Revision]) -> list[Row]:
        own = self._probings.filter(revision__in=revisions).defer("log")
        probings, found = {each.revision_id: each for each in own}, defaultdict(list)
        for finding in active_findings().filter(probing__in=probings.values()):
            found[finding.probing_id].append(finding)
        return [
            Row(each, probing, found[probing.pk] if probing else [])
            for each in revisions
            for probing in [probings.get(each.pk)]
        ]

    def criteria(self) -> list[CriterionRow]:
        """What it found of the first deliveries. Empty until it has found anything."""
        rows = {each.pk: CriterionRow(each) for each in self.probe.task.criteria.active()}
        found = Finding.objects.filter(
            probing__in=self._probings, probing__revision__number=0, criterion__in=rows
        )
        counted = found.order_by().values_list("criterion", "result").annotate(n=Count("pk"))
        for criterion, result, number in counted:
            rows[criterion].counts[result] = number
        for criterion in hidden_criteria(self.probe) & rows.keys():
            rows[criterion].is_hidden = True
        return list(rows.values()) if counted else []


def counts_of(results: Iterable[str]) -> list[tuple[str, int]]:
    counts = Counter(results)
    return [(result, counts[result]) for result in Result.values if counts[result]]


def active_findings() -> QuerySet[Finding]:
    found = Finding.objects.filter(criterion__retired_at=None).select_related("criterion")
    return found.order_by("criterion__position")


def hidden_criteria(probe: Probe) -> set[int]:
    """Those whose findings no grader is shown."""
    missed = misses.hidden(probe).values_list("criterion", flat=True)
    return {*missed, *probe.outdated_for.values_list("pk", flat=True)}


def left_to_spend(probe: Probe) -> float:
    is_paid = probe.kind == Probe.Kind.AGENT
    return max(agent_settings.most_cost(probe) - probe.spent, 0) if is_paid else 0


def may_cost(probe: Probe, revisions: int) -> str:
    """A sentence on what probing so many revisions may cost. Blank for all but an agent."""
    if probe.kind != Probe.Kind.AGENT or not revisions:
        return ""
    most = dollars(min(left_to_spend(probe), agent_settings.most_dollars(probe) * revisions))
    done = Probing.objects.filter(probe=probe.pk, status=Status.DONE)
    costs = [cost for cost in done.values_list("cost", flat=True) if cost is not None]
    if not costs:
        return f"Within its limits, that may cost up to {most}."
    likely = dollars(sum(costs) / len(costs) * revisions)
    return (
        f"Going by {count(len(costs), 'earlier revision')}, that would cost about {likely}. "
        f"Its limits allow up to {most}."
    )


@dataclass(frozen=True)
class Attention:
    """The criteria whose findings graders do not see until a lead has decided."""

    missed: int
    outdated: list[Probe]

    def __bool__(self) -> bool:
        return bool(self.missed or self.outdated)


def attention_for(study: Study) -> Attention:
    missed = misses.waiting(study).order_by().values("probe", "criterion").distinct().count()
    changed = Q(outdated_for__isnull=False, outdated_for__retired_at=None)
    outdated = Probe.objects.filter(changed, task__study=study, shown=True).distinct()
    return Attention(missed, list(outdated.only("name").annotate(task_key=F("task__key"))))
