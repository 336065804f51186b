"""Which findings a grader may be shown. Nothing else decides that."""

from django.db.models import Exists, OuterRef, QuerySet

from benchmark.probes.models import Finding, Probe, Probing
from grading.scoring.models import Grading, Miss

_SAME = {"probe": OuterRef("probing__probe"), "criterion": OuterRef("criterion")}
# Of a finding: its criterion has changed since the probe was made, and no lead has confirmed it.
IS_REWORDED = Exists(Probe.outdated_for.through.objects.filter(**_SAME))


def probings_on_show(grading: Grading) -> QuerySet[Probing]:
    """Of the task's shown probe, on the delivery and on the revisions of this grading's own."""
    if grading.findings != Grading.Findings.SHOWN and grading.kind != Grading.Kind.PREVIEW:
        return Probing.objects.none()
    return Probing.objects.filter(
        probe__shown=True,
        trial=False,
        revision__run=grading.run_id,
        revision__owner__in=("", grading.owner_key),
    )


def on_show(grading: Grading) -> QuerySet[Finding]:
    """Not for a criterion that the probe has missed, or that was reworded after it was written."""
    missed = Miss.objects.exclude(decision=Miss.Decision.SHOW).filter(**_SAME)
    return Finding.objects.filter(
        ~Exists(missed), ~IS_REWORDED, probing__in=probings_on_show(grading)
    )
