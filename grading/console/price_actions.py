"""A lead's own prices. Each change works out the study's costs again."""

from typing import Any

from django.db import transaction

from benchmark.jobs.notices import announce, study_topic
from benchmark.studies.models import Study
from benchmark.transcripts.model_names import plain
from benchmark.transcripts.models import Price
from grading.accounts.models import Person
from grading.scoring import costs, history

RATES = ("input", "cache_read", "cache_write", "output")


@transaction.atomic
def set_price(study: Study, model: str, *, actor: Person | None, **rates: float | None) -> None:
    """It replaces the price of the same model, however that was spelt."""
    price = next((each for each in study.prices.all() if plain(each.model) == plain(model)), None)
    before = _fields(price) if price else None
    if price:
        price.delete()
    after = _fields(study.prices.create(model=model, **rates))
    _changed(study, actor, "set a price", before=before, after=after)


@transaction.atomic
def remove_price(price: Price, *, actor: Person | None) -> None:
    price.delete()
    _changed(price.study, actor, "removed a price", before=_fields(price))


def _fields(price: Price) -> dict[str, Any]:
    return {name: getattr(price, name) for name in ("model", *RATES)}


def _changed(study: Study, actor: Person | None, action: str, **change: Any) -> None:
    costs.recount(study.runs.filter(transcripts__isnull=False).distinct())
    history.record(study, actor, action, **change)
    announce(study_topic(study.pk))
