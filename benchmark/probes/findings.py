"""Storing findings. One set of rules holds for every kind of probe."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.inputs import storable
from benchmark.jobs import notices
from benchmark.probes.models import Finding, FindingEvidence, Probing, Result
from benchmark.sandbox.diagnose.logfile import cut
from benchmark.studies.models import active_dependencies

LONGEST_WHY = 1000
BEHIND_A_FAILURE = "It depends on criterion {}, which fails."

_follow_ups: list[Callable[[Probing], None]] = []


@dataclass(frozen=True)
class Recorded:
    """A piece of evidence. Whoever passes it has checked its size and its file's type."""

    kind: str
    text: str
    pane: int = 0
    content: bytes = b""
    content_type: str = ""


@dataclass(frozen=True)
class Found:
    result: str
    why: str
    evidence: Sequence[Recorded] = ()


def after_storing(hook: Callable[[Probing], None]) -> None:
    """Has it called in the transaction that stores any findings but a trial's."""
    _follow_ups.append(hook)


def follow_up(probing: Probing) -> None:
    for hook in _follow_ups:
        hook(probing)


@transaction.atomic
def store(probing: Probing, found: Mapping[str, Found], **fields: Any) -> set[str]:
    """Replaces its findings with these, by criterion key, and sets `fields` on it.

    Call it within `blobs.storing()`. Returns the stored files that may now be of no use.
    """
    criteria = list(probing.probe.task.criteria.all())
    found = unknown_behind_failures(found, active_dependencies(criteria))
    earlier = FindingEvidence.objects.filter(finding__probing=probing).exclude(blob="")
    unused = set(earlier.values_list("blob", flat=True))
    probing.findings.all().delete()
    findings = Finding.objects.bulk_create(
        Finding(
            probing=probing,
            criterion=each,
            result=found[each.key].result,
            why=cut(storable(found[each.key].why).strip(), LONGEST_WHY),
        )
        for each in criteria
        if each.key in found
    )
    FindingEvidence.objects.bulk_create(
        FindingEvidence(
            finding=finding,
            pane=each.pane,
            kind=each.kind,
            text=storable(each.text),
            blob=blobs.put(each.content) if each.content else "",
            content_type=each.content_type if each.content else "",
        )
        for finding in findings
        for each in found[finding.criterion.key].evidence
    )
    fields = {"status": Probing.Status.DONE, "fault": "", "finished_at": timezone.now()} | fields
    for name, value in fields.items():
        setattr(probing, name, value)
    probing.save(update_fields=fields)
    if not probing.trial:
        follow_up(probing)
    notices.announce(notices.study_topic(probing.probe.task.study_id))
    return unused


def unknown_behind_failures(
    found: Mapping[str, Found], needs: Mapping[str, list[str]]
) -> dict[str, Found]:
    @cache
    def first_failure(key: str) -> str:
        """Among all that it depends on, directly or not."""
        for needed in needs.get(key, ()):
            if further := first_failure(needed):
                return further
            if needed in found and found[needed].result == Result.FAILS:
                return needed
        return ""

    return {
        key: Found(Result.UNKNOWN, BEHIND_A_FAILURE.format(failure), each.evidence)
        if (failure := first_failure(key))
        else each
        for key, each in found.items()
    }
