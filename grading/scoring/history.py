from typing import Any

from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.scoring.models import Grading, HistoryEntry


def record(
    where: Study | Grading,
    actor: Person | None,
    action: str,
    subject: str = "",
    *,
    before: Any = None,
    after: Any = None,
    reason: str = "",
) -> None:
    """Call it inside the transaction that makes the change."""
    grading = where if isinstance(where, Grading) else None
    HistoryEntry.objects.create(
        study_id=grading.study_id if grading else where.pk,
        grading=grading,
        actor=actor.username if actor else "",
        action=action,
        subject=subject[:255],
        before=before,
        after=after,
        reason=reason,
    )
