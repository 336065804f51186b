"""The modes of earlier verdicts. A mark keeps only its last, and the history has the others."""

from django.db.models import OuterRef, QuerySet, Subquery

from grading.scoring.models import Grading, HistoryEntry, Mark


def earlier_modes(gradings: QuerySet[Grading]) -> dict[tuple[int, int, int], str]:
    """By grading, criterion and revision's number, for marks that were judged after a correction.

    A criterion with a mode of its own is left out, since it is always judged in that.
    """
    judged_again = Mark.objects.filter(
        grading=OuterRef("grading"),
        criterion__key=OuterRef("subject"),
        criterion__mode="",
        revision__number__gt=0,
    )
    corrected = gradings.filter(imported=False, round__gt=0).order_by().values("pk")
    verdicts = (
        HistoryEntry.objects.filter(grading__in=corrected, action="marked")
        .annotate(criterion=Subquery(judged_again.order_by().values("criterion")[:1]))
        .filter(criterion__isnull=False)
    )
    return {
        (grading, criterion, after["revision"]): after.get("mode", "")
        for grading, criterion, after in verdicts.values_list("grading", "criterion", "after")
        if after and "revision" in after
    }
