"""The price of tokens: a lead's own, else the list price that genai-prices knows."""

from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from importlib.metadata import version

from benchmark.studies.spend import CostSource
from benchmark.transcripts.events import Tokens
from benchmark.transcripts.model_names import plain
from benchmark.transcripts.models import Price

SMALL_CALL = 1000


def list_version() -> str:
    return f"genai-prices {version('genai-prices')}"


class PriceList:
    def __init__(self, own: Iterable[Price] = (), *, model: str = "", at: str = "") -> None:
        """`model` stands in where a transcript names none. List prices are those of `at`."""
        self._own = {plain(price.model): price for price in own}
        self._model = model
        try:
            self._at: datetime | None = datetime.fromisoformat(at).replace(tzinfo=UTC)
        except ValueError:
            self._at = None

    def of_call(self, model: str, tokens: Tokens) -> tuple[float, CostSource] | None:
        model = model or self._model
        if tokens.input_uncached is None or tokens.output is None:
            return None
        if own := self._own.get(plain(model)):
            rates = (own.input, own.cache_read, own.cache_write, own.output)
            pairs = zip(tokens[:4], rates, strict=True)
            cost = sum((n or 0) * (own.input if rate is None else rate) for n, rate in pairs)
            return cost / 1e6, CostSource.OWN_PRICES
        listed = _list_price(model, tokens, self._at)
        return None if listed is None else (listed, CostSource.PRICED)

    def of_total(self, model: str, tokens: Tokens) -> tuple[float, CostSource] | None:
        """At the rates of a small call: priced as one, a total would count as a long context."""
        if not (whole := self.of_call(model, tokens)) or whole[1] != CostSource.PRICED:
            return whole
        n, hour = SMALL_CALL, min(tokens.cache_write_1h or 0, tokens.cache_write or 0)
        parts = [
            (tokens.input_uncached, Tokens(input_uncached=n)),
            (tokens.cache_read, Tokens(cache_read=n)),
            ((tokens.cache_write or 0) - hour, Tokens(cache_write=n)),
            (hour, Tokens(cache_write=n, cache_write_1h=n)),
            (tokens.output, Tokens(output=n)),
        ]
        model = model or self._model
        cost = sum((used or 0) * (_list_price(model, one, self._at) or 0) for used, one in parts)
        return cost / n, CostSource.PRICED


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


def _list_price(model: str, tokens: Tokens, at: datetime | None) -> float | None:
    from genai_prices import Usage, calc_price

    if (listed := _listed_as(model)) is None:
        return None
    usage = Usage(
        input_tokens=tokens.context,
        cache_read_tokens=tokens.cache_read or 0,
        cache_write_tokens=tokens.cache_write or 0,
        cache_write_1h_tokens=min(tokens.cache_write_1h or 0, tokens.cache_write or 0),
        output_tokens=tokens.output or 0,
    )
    try:
        price = calc_price(usage, listed[0], provider_id=listed[1], genai_request_timestamp=at)
    except (LookupError, ValueError):
        return None
    return float(price.total_price)
