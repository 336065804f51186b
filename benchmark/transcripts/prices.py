"""The price of a call: at a lead's own price, else at the list price."""

from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import NamedTuple

from benchmark.studies.spend import CostSource
from benchmark.transcripts.events import Call, Tokens
from benchmark.transcripts.list_prices import ListPrice, Rates, is_listed
from benchmark.transcripts.model_names import plain
from benchmark.transcripts.models import Price

NO_PRICE = "a model has no price"
NO_MODEL = "no model is named"
NO_COUNTS = "a call has no count of input or output"
NO_FEE = "the fee for a web search is not known"
HOUR_MULTIPLE = 2  # What Anthropic charges to keep input in its cache for an hour.


class Priced(NamedTuple):
    dollars: float = 0
    source: str = ""
    gap: str = ""  # Why the amount is only a lower bound.


def priced_name(model: str, tier: str) -> str:
    """By this name, a lead can give a tier a price of its own."""
    return f"{model} ({tier})" if tier else model


class PriceList:
    def __init__(self, own: Iterable[Price] = (), *, model: str = "", at: str = "") -> None:
        """`model` stands in where a transcript names none. List prices are those of `at`."""
        self._own = {plain(price.model): price for price in own}
        self._model = model
        self._listed: dict[str, ListPrice | None] = {}
        try:
            self._at: datetime | None = datetime.fromisoformat(at).replace(tzinfo=UTC)
        except ValueError:
            self._at = None

    def is_own(self, model: str, tier: str = "") -> bool:
        return bool(self._own_price(model) or self._own_price(priced_name(model, tier)))

    def source_for(self, model: str, tier: str = "") -> str:
        """Blank if it has no price."""
        found = self._rates(model, tier, 0)
        return found[1] if found else ""

    def of_call(self, call: Call) -> Priced:
        """A gap leaves the amount at what is certain."""
        tokens, model = call.tokens, call.model or self._model
        if not tokens.known:
            return Priced(gap=call.gap or NO_COUNTS)
        if (found := self._rates(model, call.tier, call.longest or tokens.context)) is None:
            return Priced(gap=NO_PRICE if model else NO_MODEL)
        rates, source = found
        pairs = zip(_counts(tokens), rates.tokens, strict=True)
        cost = sum((count * rate for count, rate in pairs), rates.call)
        gap = call.gap or (NO_COUNTS if None in (tokens.input_uncached, tokens.output) else "")
        if tokens.searches:
            listed = self._list_price(model)
            fee = listed and listed.rates(0).search
            cost, gap = cost + tokens.searches * (fee or 0), gap or ("" if fee else NO_FEE)
        return Priced(float(cost), source, gap)

    def _rates(self, model: str, tier: str, context: int) -> tuple[Rates, str] | None:
        if tier and (own := self._own_price(priced_name(model, tier))):
            return _own_rates(own), CostSource.OWN_PRICES.value
        if own := self._own_price(model):
            rates, source = _own_rates(own), CostSource.OWN_PRICES.value
        elif listed := self._list_price(model):
            rates, source = listed.rates(context), CostSource.PRICED.value
        else:
            return None
        for word in tier.split():
            listed = self._list_price(model)
            if listed is None or (multiples := listed.multiples(word, context)) is None:
                return None
            rates = rates.times(multiples)
        return rates, source

    def _own_price(self, model: str) -> Price | None:
        return self._own.get(plain(model or self._model)) if self._own else None

    def _list_price(self, model: str) -> ListPrice | None:
        if model not in self._listed:
            self._listed[model] = ListPrice(model, self._at) if is_listed(model) else None
        return self._listed[model]


def _own_rates(own: Price) -> Rates:
    read, written = (own.input if r is None else r for r in (own.cache_read, own.cache_write))
    per_million = (own.input, read, written, max(HOUR_MULTIPLE * own.input, written), own.output)
    return Rates(tuple(Decimal(str(rate)) / 10**6 for rate in per_million))


def _counts(tokens: Tokens) -> list[int]:
    written = tokens.cache_write or 0
    hour = min(tokens.cache_write_1h or 0, written)
    counts = (tokens.input_uncached, tokens.cache_read, written - hour, hour, tokens.output)
    return [count or 0 for count in counts]
