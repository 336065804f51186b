"""What corrections cost, by their transcripts."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict

from django.db import transaction
from django.db.models import QuerySet

from benchmark.artifacts.blobs import DamagedFile
from benchmark.contradictions import checking as contradictions
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.models import Run, Usage
from benchmark.studies.spend import Spend
from benchmark.transcripts.actions import fallback_model, record_delivery
from benchmark.transcripts.costs import UNKNOWN, fuller, spend_added
from benchmark.transcripts.reading import read_files
from grading.scoring.models import Correction, Grading

FIRST_FORMATS = r"(claude|codex|gemini)-.*|.*-messages|atif|text"


@transaction.atomic
def record_usage(correction: Correction) -> None:
    """Also for the grading's later corrections, whose total before may now be known."""
    others = _answered(correction.grading).exclude(pk=correction.pk)
    _record_line(correction.grading.run, [*others, correction])
    contradictions.check(correction.grading.run)


def record_metered(correction: Correction, metered: Spend) -> None:
    """What the key proxy saw, where that is more than the transcripts tell."""
    usage = correction.usage
    if usage is None:
        usages = correction.grading.run.usages
        correction.usage = usages.create(scope=Usage.Scope.CORRECTION, **asdict(metered))
    elif fuller(usage.spend, metered) != usage.spend:
        Usage.objects.filter(pk=usage.pk).update(**asdict(metered), from_transcripts=False)
        usage.refresh_from_db()


@transaction.atomic
def recount(runs: Iterable[Run]) -> None:
    """Works out again all that comes from these runs' transcripts: usage, and contradictions."""
    for run in runs:
        record_delivery(run)
        contradictions.check(run)
        for grading in run.gradings.filter(corrections__transcripts__isnull=False).distinct():
            _record_line(run, list(_answered(grading)))


def mend(runs: QuerySet[Run]) -> None:
    """Recounts what version 0.1.0 took from transcripts or could not read, and checks levels."""
    studies = set()
    for run in runs.filter(transcripts__isnull=False).distinct().select_related("study"):
        # A damaged file leaves its run's cost as it is, and the run's page tells of the damage.
        with suppress(DamagedFile):
            files = read_files(list(run.transcripts.all())).files  # Before the database is locked.
            is_new = any(not re.fullmatch(FIRST_FORMATS, file.format) for file in files)
            if is_new or run.usages.filter(from_transcripts=True).exists():
                recount([run])
            else:
                contradictions.check(run)
            studies.add(run.study_id)
    for study_id in studies:
        announce(study_topic(study_id))


def _answered(grading: Grading) -> QuerySet[Correction]:
    return grading.corrections.exclude(round=None).select_related("usage")


def _record_line(run: Run, corrections: list[Correction]) -> None:
    files = {each.pk: list(each.transcripts.all()) for each in corrections}
    if not any(files.values()):
        return
    earlier, model = [read_files(list(run.transcripts.filter(owner="")))], fallback_model(run)
    for correction in sorted(corrections, key=lambda each: (each.round is None, each.round)):
        added = read_files(files[correction.pk])
        if added.files and (correction.usage is None or correction.usage.from_transcripts):
            _keep(run, correction, spend_added(earlier, added, run.study, model=model))
        earlier.append(added)


def _keep(run: Run, correction: Correction, spend: Spend) -> None:
    if correction.usage:
        Usage.objects.filter(pk=correction.usage.pk).update(**asdict(spend))
        correction.usage.refresh_from_db()
    elif spend != UNKNOWN:
        correction.usage = run.usages.create(
            scope=Usage.Scope.CORRECTION, from_transcripts=True, **asdict(spend)
        )
        correction.save(update_fields=["usage"])
