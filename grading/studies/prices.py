"""A lead's own prices. Each change works out the study's costs again."""

from collections import defaultdict
from typing import Any

from django.db import transaction

from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.models import Run, Study
from benchmark.transcripts.actions import fallback_model
from benchmark.transcripts.model_names import plain
from benchmark.transcripts.models import Price, Transcript
from benchmark.transcripts.prices import priced_name
from benchmark.transcripts.reading import read_files
from grading.accounts.models import Person
from grading.scoring import costs, history

RATES = ("input", "cache_read", "cache_write", "output")


def models_used(study: Study) -> list[tuple[str, str, int]]:
    """The models that the study's transcripts name, each with a tier and its number of runs."""
    runs = defaultdict(set)
    for transcript in Transcript.objects.filter(run__study=study):
        for used in read_files([transcript]).tiers:
            runs[used].add(transcript.run_id)
    return sorted((*used, len(ids)) for used, ids in runs.items())


@transaction.atomic
def set_price(study: Study, model: str, *, actor: Person | None, **rates: float | None) -> None:
    """It replaces the price of the same model, however that was spelt."""
    price = next((each for each in study.prices.all() if plain(each.model) == plain(model)), None)
    before = _fields(price) if price else None
    if price:
        price.delete()
    after = _fields(study.prices.create(model=model, **rates))
    _changed(study, model, actor, "set a price", before=before, after=after)


@transaction.atomic
def remove_price(price: Price, *, actor: Person | None) -> None:
    price.delete()
    _changed(price.study, price.model, actor, "removed a price", before=_fields(price))


def _fields(price: Price) -> dict[str, Any]:
    return {name: getattr(price, name) for name in ("model", *RATES)}


def _may_use(run: Run, model: str) -> bool:
    used = read_files(list(run.transcripts.all())).tiers
    names = [*(priced_name(*each) for each in used), fallback_model(run)]
    return plain(model) in map(plain, names)


def _changed(study: Study, model: str, actor: Person | None, action: str, **change: Any) -> None:
    runs = study.runs.filter(transcripts__isnull=False).distinct().prefetch_related("transcripts")
    costs.recount(run for run in runs if _may_use(run, model))
    history.record(study, actor, action, **change)
    announce(study_topic(study.pk))
