"""Findings as a lead's pages show them: on a revision, among runs, and beside a grader's mark."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.urls import reverse
from django.utils.text import Truncator

from benchmark.inputs import BadInput
from benchmark.probes.agent_settings import is_model_labelled
from benchmark.probes.models import Finding, Probing, Result
from benchmark.sandbox import known_secrets
from benchmark.studies.models import Criterion, Run, Study
from grading.reports.data.criteria import CountedCriterion, named_criteria
from grading.scoring.findings import IS_REWORDED
from grading.scoring.shown_evidence import IN_A_LIST, MarkEvidence, of_findings
from grading.studies.probe_board import active_findings, counts_of

NO_FINDINGS = "none"
FOUND = {
    Result.FAILS.value: "Probe fails any",
    Result.UNKNOWN.value: "Probe has an unknown",
    Result.WORKS.value: "Probe passes all",
    NO_FINDINGS: "Probe has no findings",
}


@dataclass(frozen=True)
class ShownFinding:
    criterion: Criterion
    result: str
    why: str
    evidence: MarkEvidence
    is_reworded: bool


@dataclass(frozen=True)
class ShownProbing:
    probing: Probing
    findings: list[ShownFinding]

    @property
    def counts(self) -> list[tuple[str, int]]:
        return counts_of(each.result for each in self.findings)

    @property
    def is_model_labelled(self) -> bool:
        return is_model_labelled(self.probing.probe.kind)

    def of(self, criterion_id: int) -> ShownFinding | None:
        return next((each for each in self.findings if each.criterion.pk == criterion_id), None)


def shown_probings(
    study: Study,
    probings: QuerySet[Probing],
    criteria: Collection[int] | None = None,
    *,
    most: int = IN_A_LIST,
) -> list[ShownProbing]:
    """With the apps' secrets hidden. The probe that graders see comes first."""
    chosen = list(probings.select_related("probe", "revision").order_by("-probe__shown", "pk"))
    if not chosen:
        return []
    found = active_findings().filter(probing__in=chosen).annotate(is_reworded=IS_REWORDED)
    findings = list(found if criteria is None else found.filter(criterion__in=criteria))
    secrets = cache(lambda: known_secrets.of_runs({each.revision.run_id for each in chosen}))

    def hide(text: str) -> str:
        return text and secrets().hide(text)

    files = reverse("probe-file", args=[study.slug, "-"])[:-2]
    ids = [each.pk for each in findings]
    evidence = of_findings(ids, hide, lambda blob: f"{files}{blob}/", most=most)
    own = defaultdict(list)
    for each in findings:
        said = each.criterion, each.result, hide(each.why)
        own[each.probing_id].append(ShownFinding(*said, evidence[each.pk], each.is_reworded))
    return [ShownProbing(each, own[each.pk]) for each in chosen]


def _of_deliveries(probe: str) -> QuerySet[Finding]:
    """By the probe of that name, or else by the one that graders see."""
    by = Q(probing__probe__name=probe) if probe else Q(probing__probe__shown=True)
    return Finding.objects.filter(
        by, probing__trial=False, probing__revision__number=0, criterion__retired_at=None
    ).order_by()


@dataclass(frozen=True)
class Counted:
    counts: list[tuple[str, int]]
    is_model_labelled: bool


def counts_by_run(ids: Sequence[int], probe: str) -> dict[int, Counted]:
    found = _of_deliveries(probe).filter(probing__revision__run__in=ids)
    results = defaultdict(list)
    for run, kind, result in found.values_list(
        "probing__revision__run", "probing__probe__kind", "result"
    ):
        results[run, kind].append(result)
    return {
        run: Counted(counts_of(own), is_model_labelled(kind))
        for (run, kind), own in results.items()
    }


def found_choices(criteria: list[CountedCriterion], chosen: str) -> dict[str, str]:
    """For the run list's menu. What the address asks for is always among them."""
    failures = {
        f"{Result.FAILS}:{each.key}": f"Probe fails {each.key}: {Truncator(each.title).chars(80)}"
        for each in criteria
    }
    choices = FOUND | failures if criteria else {}
    asked = f"Probe found {chosen.replace(':', ' for ', 1)}"
    return choices | ({chosen: asked} if chosen and chosen not in choices else {})


def runs_found(
    runs: QuerySet[Run], found: str, probe: str, criteria: list[CountedCriterion]
) -> QuerySet[Run]:
    """`found` is one of FOUND, or a result and a criterion, as in `fails:7`."""
    result, _, name = found.partition(":")
    if result not in FOUND:
        raise BadInput(f"There is no finding '{result}'. Choose from: {', '.join(FOUND)}.")
    own = _of_deliveries(probe).filter(probing__revision__run=OuterRef("pk"))
    if name:
        named = [each for each in criteria if f"{each.task}/{each.key_in_task}" == name]
        own = own.filter(criterion__in=[c.id for c in named or named_criteria(criteria, [name])])
    if result == NO_FINDINGS:
        return runs.filter(~Exists(own))
    runs = runs.filter(Exists(own.filter(result=result)))
    return runs.filter(~Exists(own.exclude(result=result))) if result == Result.WORKS else runs
