"""Reading runs' transcripts and traffic again once their levels have changed.

A transcript that names no model is priced by its run's level, and any level may be contradicted.
"""

from django.db import transaction
from django.db.models import Q, QuerySet

from benchmark.jobs.notices import announce, study_topic
from benchmark.jobs.queue import enqueue
from benchmark.jobs.registry import handler
from benchmark.studies.models import Run
from grading.scoring import costs

JOB = "studies.reprice"
AT_ONCE = 100  # Each run's transcripts are read, while graders' marks wait for the database.


def reprice(runs: QuerySet[Run]) -> None:
    """The first are done now, and the rest of a large study in the background."""
    having = runs.filter(Q(transcripts__isnull=False) | Q(sent__isnull=False)).distinct()
    ids = list(having.order_by("pk").values_list("pk", flat=True))
    recount(ids[:AT_ONCE])
    for start in range(AT_ONCE, len(ids), AT_ONCE):
        enqueue(JOB, key=f"{JOB}:{ids[start]}", run_ids=ids[start : start + AT_ONCE])


@handler(JOB, queue="exchange")
@transaction.atomic
def recount(run_ids: list[int]) -> None:
    runs = list(Run.objects.filter(pk__in=run_ids).select_related("study"))
    costs.recount(runs)
    for study_id in {run.study_id for run in runs}:
        announce(study_topic(study_id))


@handler("studies.mend-costs", queue="exchange")
def mend_costs(run_ids: list[int]) -> None:
    """A migration queues it."""
    costs.mend(Run.objects.filter(pk__in=run_ids))
