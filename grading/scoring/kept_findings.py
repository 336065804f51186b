"""A finding that a grader saw is copied into their mark's evidence.

The probe may run again or be deleted, and the mark must still show what it was given from.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from django.db import transaction

from benchmark.probes.agent_settings import MODEL_LABELLED, is_model_labelled
from benchmark.probes.models import Finding
from grading.scoring import receipts
from grading.scoring.evidence import PROBE, Kind, Reported, why_not_kept
from grading.scoring.findings import probings_on_show
from grading.scoring.gradings import as_write_key, locked
from grading.scoring.models import Evidence, Grading, Mark
from grading.scoring.refusals import Stale

MOST_ENTRIES = 200  # The last ones.
GONE = "The finding was replaced or deleted before its pictures and steps could be kept."


def keep(grading: Grading, reported: Sequence[Reported]) -> None:
    """The text of each is a finding's name. A finding is kept once in a round."""
    if not reported or grading.findings != Grading.Findings.SHOWN:
        return
    with suppress(Stale), transaction.atomic():
        grading = locked(grading)
        if why_not_kept(grading):
            return
        keys = {each.criterion for each in reported}
        assisted = grading.marks.filter(criterion__key__in=keys).exclude(finding_shown="")
        marks = {mark.criterion.key: mark for mark in assisted.select_related("criterion")}
        # Also those that have been hidden since, as the grader never gets the copies.
        found = Finding.objects.filter(
            probing__in=probings_on_show(grading), criterion__key__in=keys
        ).select_related("probing__probe")
        named = {
            (receipts.name_for(grading, each.pk), each.criterion_id): each
            for each in found.prefetch_related("evidence")
        }
        kept, rows = set(grading.evidence.values_list("key", flat=True)), list[Evidence]()
        for each in reported:
            if not (mark := marks.get(each.criterion)):
                continue
            finding = named.get((each.text, mark.criterion_id))
            round = min(each.round, grading.round)
            key = as_write_key(f"finding {finding and finding.pk} {mark.pk} {round}")
            if key not in kept:
                kept.add(key)
                rows += _copies(grading, mark, finding, each, key)
        Evidence.objects.bulk_create(rows)


def _copies(
    grading: Grading, mark: Mark, finding: Finding | None, given: Reported, key: str
) -> Iterator[Evidence]:
    def entry(kind: str, text: str, **fields: object) -> Evidence:
        return Evidence(
            grading=grading,
            criterion_id=mark.criterion_id,
            round=min(given.round, grading.round),
            revision=min(given.revision, grading.revision.number if grading.revision else 0),
            at=min(given.at, grading.active_at),
            key=key,
            kind=kind,
            text=PROBE + text,
            **fields,
        )

    if finding is None:
        yield entry(Kind.STEP, GONE)
        return
    for row in list(finding.evidence.all())[-MOST_ENTRIES:]:
        yield entry(row.kind, row.text, pane=row.pane, blob=row.blob, content_type=row.content_type)
    label = f" ({MODEL_LABELLED})" * is_model_labelled(finding.probing.probe.kind)
    yield entry(Kind.STEP, f"Its finding{label} was “{finding.result}”. {finding.why}".strip())
