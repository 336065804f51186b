"""The price of tokens: a lead's own, else the list price that genai-prices knows."""

from bisect import bisect_left
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from importlib.metadata import version

from benchmark.studies.spend import CostSource
from benchmark.transcripts.events import Tokens
from benchmark.transcripts.model_names import plain
from benchmark.transcripts.models import Price

# One token of each kind, in the order of `_counts`, as genai-prices takes it.
ONE_TOKEN = (
    ("input_tokens",),
    ("input_tokens", "cache_read_tokens"),
    ("input_tokens", "cache_write_tokens"),
    ("input_tokens", "cache_write_tokens", "cache_write_1h_tokens"),
    ("output_tokens",),
)


def list_version() -> str:
    return f"genai-prices {version('genai-prices')}"


class PriceList:
    def __init__(self, own: Iterable[Price] = (), *, model: str = "", at: str = "") -> None:
        """`model` stands in where a transcript names none. List prices are those of `at`."""
        self._own = {plain(price.model): price for price in own}
        self._model = model
        self._listed: dict[str, _ListPrice] = {}
        try:
            self._at: datetime | None = datetime.fromisoformat(at).replace(tzinfo=UTC)
        except ValueError:
            self._at = None

    def of_call(self, model: str, tokens: Tokens) -> tuple[float, CostSource] | None:
        return self._of(model or self._model, tokens, tokens.context or 0)

    def of_total(self, model: str, tokens: Tokens) -> tuple[float, CostSource] | None:
        """At the rates of a small call: priced as one, a total would count as a long context."""
        return self._of(model or self._model, tokens, 0)

    def _of(self, model: str, tokens: Tokens, context: int) -> tuple[float, CostSource] | None:
        if tokens.input_uncached is None or tokens.output is None:
            return None
        if self._own and (own := self._own.get(plain(model))):
            rates = (own.input, own.cache_read, own.cache_write, own.output)
            pairs = zip(tokens[:4], rates, strict=True)
            cost = sum((n or 0) * (own.input if rate is None else rate) for n, rate in pairs)
            return cost / 1e6, CostSource.OWN_PRICES
        if (listed := _listed_as(model)) is None:
            return None
        if model not in self._listed:
            self._listed[model] = _ListPrice(*listed, self._at)
        return self._listed[model].of(tokens, context), CostSource.PRICED


class _ListPrice:
    """A model's rates, asked for once: genai-prices takes a second over a long transcript."""

    def __init__(self, name: str, provider: str | None, at: datetime | None) -> None:
        from genai_prices import Usage, calc_price
        from genai_prices.types import ModelPrice, TieredPrices

        found = calc_price(Usage(), name, provider_id=provider, genai_request_timestamp=at)
        prices = vars(found.model_price)
        tiered = {key: each for key, each in prices.items() if isinstance(each, TieredPrices)}
        # A context longer than one of these changes the rate of all the call's tokens.
        self._steps = sorted({tier.start for each in tiered.values() for tier in each.tiers})
        self._fee = found.total_price
        self._rates: list[list[Decimal]] = []
        for step in [-1, *self._steps]:
            reached = {
                key: [each.base, *(tier.price for tier in each.tiers if tier.start <= step)][-1]
                for key, each in tiered.items()
            }
            flat = ModelPrice(**prices | reached)
            ones = (flat.calc_price(Usage(**dict.fromkeys(keys, 1))) for keys in ONE_TOKEN)
            self._rates.append([one["total_price"] - self._fee for one in ones])

    def of(self, tokens: Tokens, context: int) -> float:
        pairs = zip(_counts(tokens), self._rates[bisect_left(self._steps, context)], strict=True)
        return float(sum((count * rate for count, rate in pairs), self._fee))


def _counts(tokens: Tokens) -> list[int]:
    written = tokens.cache_write or 0
    hour = min(tokens.cache_write_1h or 0, written)
    counts = (tokens.input_uncached, tokens.cache_read, written - hour, hour, tokens.output)
    return [count or 0 for count in counts]


def is_listed(model: str) -> bool:
    return _listed_as(model) is not None


@lru_cache(maxsize=256)
def _listed_as(model: str) -> tuple[str, str | None] | None:
    """The name and provider by which the list knows the model."""
    from genai_prices import Usage, calc_price  # Late: it takes a while to import.

    provider, _, rest = model.partition("/")
    for name, provider_id in ((rest, provider), (model.rpartition("/")[2].split("[")[0], None)):
        try:
            if name:
                calc_price(Usage(input_tokens=1), name, provider_id=provider_id)
                return name, provider_id
        except (LookupError, ValueError):
            continue
    return None
