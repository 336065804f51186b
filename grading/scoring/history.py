from typing import Any

from django.db.models import QuerySet

from benchmark.prepared import prepared, save
from benchmark.studies.models import Run, Study
from grading.accounts.models import Person
from grading.scoring.models import Grading, HistoryEntry

# These are frequent, and change no run, level or term.
ABOUT_PEOPLE = (
    "added a role",
    "broke the seal",
    "downloaded",
    "finished grading, which lifted the seal",
    "issued a link",
    "removed a role",
    "was sealed",
)
# On PostgreSQL a row can appear after ones with later ids, so the newest alone would miss it.
_NEWEST = 20


def stamp(study: Study) -> tuple[object, ...]:
    """Changes whenever the study's runs, levels or terms may have. It takes two index look-ups.

    Each action on them writes an entry of no grading, however many runs it makes in bulk.
    """
    return study.created_at, _newest_entries(study.pk), _newest_runs(study.pk)


@prepared
def _newest_entries(study_id: int) -> QuerySet[HistoryEntry, int]:
    entries = HistoryEntry.objects.filter(study=study_id, grading=None).order_by("-pk")
    return entries.exclude(action__in=ABOUT_PEOPLE).values_list("pk", flat=True)[:_NEWEST]


@prepared
def _newest_runs(study_id: int) -> QuerySet[Run, int]:
    return Run.objects.filter(study=study_id).order_by("-pk").values_list("pk", flat=True)[:_NEWEST]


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
    entry = HistoryEntry(
        study_id=grading.study_id if grading else where.pk,
        grading=grading,
        actor=actor.username if actor else "",
        action=action,
        subject=subject[:255],
        before=before,
        after=after,
        reason=reason,
    )
    save(entry)
