"""What a lead needs to decide on a miss: the probe's finding beside what the grader saw."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from benchmark.probes.models import Probe, Probing
from benchmark.studies.models import Criterion, Study
from grading.reports.evidence import EvidenceOf
from grading.scoring.models import Correction, Mark, Miss
from grading.scoring.shown_evidence import MarkEvidence
from grading.studies.shown_findings import ShownFinding, ShownProbing, shown_probings

MOST_SHOWN = 3  # Of one criterion's misses. The others are links.


@dataclass(frozen=True)
class Case:
    miss: Miss
    probed: ShownProbing | None
    finding: ShownFinding | None  # As it is now. The revision may have been probed again.
    mark: Mark | None
    evidence: MarkEvidence
    address: str
    corrections: list[Correction]


@dataclass(frozen=True)
class Missed:
    """One probe's misses on one criterion, which are decided together."""

    probe: Probe
    criterion: Criterion
    decision: str  # Blank while any of them waits.
    up_to: int
    cases: list[Case]
    others: list[Miss]
    deleted: int  # Their runs are gone.


def groups_of(study: Study) -> QuerySet[Any]:
    """Those that wait come first."""
    own = Miss.objects.filter(probe__task__study=study, criterion__retired_at=None)
    groups = own.values("probe", "criterion").annotate(
        waiting=Count("pk", filter=Q(decision="")), last=Max("pk")
    )
    return groups.order_by("-probe__shown", "-waiting", "-last")


def missed_in(study: Study, groups: Sequence[dict[str, int]]) -> list[Missed]:
    grouped: dict[tuple[int, int], list[Miss]] = {(g["probe"], g["criterion"]): [] for g in groups}
    found = Miss.objects.filter(criterion__in=[criterion for _, criterion in grouped])
    for miss in found.select_related("probe", "criterion__task", "grading__run").order_by("-pk"):
        grouped.get((miss.probe_id, miss.criterion_id), []).append(miss)
    with_runs = {key: [each for each in own if each.grading] for key, own in grouped.items()}
    cases = _cases(study, [each for own in with_runs.values() for each in own[:MOST_SHOWN]])
    return [
        Missed(
            own[0].probe,
            own[0].criterion,
            min(each.decision for each in own),
            own[0].pk,
            [cases[each.pk] for each in with_runs[key][:MOST_SHOWN]],
            with_runs[key][MOST_SHOWN:],
            len(own) - len(with_runs[key]),
        )
        for key, own in grouped.items()
        if own
    ]


def _cases(study: Study, misses: list[Miss]) -> dict[int, Case]:
    gradings = {each.grading.pk: each.grading for each in misses if each.grading}
    criteria = {each.criterion_id for each in misses}
    seen = EvidenceOf(study, gradings, criteria, with_files=True, with_findings=False)
    own = Mark.objects.filter(grading__in=gradings, criterion__in=criteria)
    marks = {(each.grading_id, each.criterion_id): each for each in own}
    sent = Correction.objects.filter(grading__in=gradings, state__in=Correction.COUNTED)
    corrections = defaultdict(list)
    for correction in (read := list(sent.prefetch_related("criteria"))):
        for criterion in correction.criteria.all():
            corrections[correction.grading_id, criterion.pk].append(correction)
    seen.hide_in([*marks.values(), *read])
    runs = {each.run_id for each in gradings.values()}
    probings = Probing.objects.filter(
        probe__in={each.probe_id for each in misses}, revision__run__in=runs, trial=False
    )
    probed = {
        (each.probing.probe_id, revision.run_id, revision.owner, revision.number): each
        for each in shown_probings(study, probings, criteria)
        for revision in [each.probing.revision]
    }
    cases = {}
    for miss in misses:
        grading = gradings[miss.grading_id or 0]
        owner = grading.owner_key if miss.revision else ""
        shown = probed.get((miss.probe_id, grading.run_id, owner, miss.revision))
        mark = marks.get((grading.pk, miss.criterion_id))
        cases[miss.pk] = Case(
            miss,
            shown,
            shown.of(miss.criterion_id) if shown else None,
            mark,
            seen.mark(mark) if mark else MarkEvidence(),
            seen.address(grading.pk, miss.criterion.key),
            corrections[grading.pk, miss.criterion_id],
        )
    return cases
