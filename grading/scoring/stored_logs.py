"""Reads the agents' logs that an earlier version did not know as their runs' transcripts."""

from contextlib import suppress

from django.db import transaction

from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.models import Revision
from benchmark.artifacts.store import Entry
from benchmark.artifacts.stored_logs import logs_beside, logs_in
from benchmark.jobs.notices import announce, study_topic
from benchmark.jobs.registry import handler
from benchmark.studies.models import Run
from benchmark.transcripts.reading import read_files
from grading.scoring import costs
from grading.scoring.models import Correction

JOB = "scoring.read_stored_logs"


@handler(JOB, queue="exchange")
def read_stored_logs(run_ids: list[int]) -> None:
    for run in Run.objects.select_related("study").in_bulk(run_ids).values():
        with suppress(DamagedFile):  # The run's page tells of the damage.
            _read(run)


def _read(run: Run) -> None:
    found = [(each, log) for each in run.revisions.all() for log in _new_in(each)]
    if not found:
        return
    read_files([log for _, log in found])  # Parsed before the database is locked.
    with transaction.atomic():
        for revision, log in found:
            correction = Correction.objects.filter(result=revision).first()
            if correction or not revision.owner:
                (correction or run).transcripts.get_or_create(
                    run=run,
                    owner=revision.owner,
                    blob=log.blob,
                    defaults={"name": log.path[-255:], "size": log.size},
                )
        costs.recount([run])
    announce(study_topic(run.study_id))


def _new_in(revision: Revision) -> list[Entry]:
    logs = _logs_of(revision)
    earlier = _logs_of(revision.parent) if logs and revision.parent else []
    return [log for log in logs if all(log.blob != each.blob for each in earlier)]


def _logs_of(revision: Revision) -> list[Entry]:
    return [*logs_in(revision.artifact).transcripts, *logs_beside(revision)]
