from collections.abc import Sequence
from dataclasses import asdict

from django.db import transaction

from benchmark.artifacts.intake import StoredFile
from benchmark.studies.models import Run, Usage
from benchmark.transcripts.costs import UNKNOWN, spend_of
from benchmark.transcripts.model_names import declared_models
from benchmark.transcripts.reading import read_files


def keep_with_run(run: Run, files: Sequence[StoredFile]) -> None:
    """Keeps the transcripts of a run's first delivery, and what they say it cost."""
    read_files(files)  # Parsed first, so that the database is not locked meanwhile.
    with transaction.atomic():
        for file in files:
            run.transcripts.get_or_create(owner="", blob=file.blob, defaults=asdict(file))
        record_delivery(run)


def fallback_model(run: Run) -> str:
    return next(iter(declared_models(run)), "")


@transaction.atomic
def record_delivery(run: Run) -> None:
    """Figures that a person gave are left as they are."""
    stored = run.usages.filter(scope=Usage.Scope.DELIVERY).first()
    if stored and not stored.from_transcripts:
        return
    files = list(run.transcripts.filter(owner=""))
    spend = spend_of(files, run.study, model=fallback_model(run))
    if stored or spend != UNKNOWN:
        run.usages.update_or_create(
            scope=Usage.Scope.DELIVERY, defaults={**asdict(spend), "from_transcripts": True}
        )
