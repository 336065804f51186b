"""The list prices that genai-prices knows, as plain rates."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, time
from decimal import Decimal
from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, NamedTuple

from benchmark.transcripts.provider_usage import IN_THE_US

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, PriceCalculation

# One token of each kind, in the order of `Rates.tokens`, as genai-prices takes it.
ONE_TOKEN = (
    ("input_tokens",),
    ("input_tokens", "cache_read_tokens"),
    ("input_tokens", "cache_write_tokens"),
    ("input_tokens", "cache_write_tokens", "cache_write_1h_tokens"),
    ("output_tokens",),
)
# Anthropic's multiples that the list lacks: fast mode where it has since been withdrawn, and
# inference that is kept within the US.
MULTIPLES = {
    ("claude-opus-4-6", "fast"): Decimal(6),
    ("claude-opus-4-7", "fast"): Decimal(6),
}
US_MULTIPLE = Decimal("1.1")
BEDROCK = re.compile(r"^(us|us-gov|eu|apac|au|jp|ca|global)\.|^(anthropic|amazon)\.|-v\d+:\d+$")
# A model that its user runs has no list price, whatever its maker charges for the same name.
SELF_HOSTED = re.compile(
    r"^(ollama|lm[-_]?studio|(hosted_)?vllm|llama[-_.]?cpp)\w*/|:(\d+b|latest)"
)


class Rates(NamedTuple):
    """In dollars for one of each."""

    tokens: tuple[Decimal, ...]  # Uncached, read, written, written for an hour, and output.
    call: Decimal = Decimal(0)
    search: Decimal | None = None

    def times(self, multiples: list[Decimal]) -> "Rates":
        pairs = zip(self.tokens, multiples, strict=True)
        return self._replace(tokens=tuple(rate * multiple for rate, multiple in pairs))


def list_version() -> str:
    return f"genai-prices {version('genai-prices')}"


def is_listed(model: str) -> bool:
    return _listed_as(model) is not None


class ListPrice:
    """A model's rates, asked for once: genai-prices takes a second over a long transcript."""

    def __init__(self, model: str, at: datetime | None) -> None:
        self._at = at or datetime.now(UTC)
        self._model = model
        self._found = self._ask(self._at)
        self._standard = _Stepped(self._found.model_price)
        self._tiers: dict[str, tuple[_Stepped, _Stepped] | None] = {}

    def rates(self, context: int) -> Rates:
        return self._standard.rates(context)

    def multiples(self, tier: str, context: int) -> list[Decimal] | None:
        """How many times the ordinary rate each kind of token costs in this tier, if known."""
        known = US_MULTIPLE if tier == IN_THE_US else MULTIPLES.get((self._found.model.id, tier))
        if known:
            return [known] * len(ONE_TOKEN)
        if tier not in self._tiers:
            self._tiers[tier] = self._beside_standard(tier)
        if (both := self._tiers[tier]) is None:
            return None
        pairs = zip(*(each.rates(context).tokens for each in both), strict=True)
        return [special / ordinary if ordinary else Decimal(1) for special, ordinary in pairs]

    def _beside_standard(self, tier: str) -> "tuple[_Stepped, _Stepped] | None":
        model = self._found.model
        for variant in model.price_variants or ():
            if list(variant.when.values()) == [tier]:
                # The list dates a tier from when it was looked up, and not from when it began.
                start = getattr(variant.constraint, "start_date", self._at.date())
                at = max(self._at, datetime.combine(start, time(), UTC))
                return _Stepped(model.get_prices(at, variant.when)), _Stepped(model.get_prices(at))
        return None

    def _ask(self, at: datetime) -> "PriceCalculation":
        from genai_prices import Usage, calc_price

        name, provider = _listed_as(self._model) or (self._model, None)
        return calc_price(Usage(), name, provider_id=provider, genai_request_timestamp=at)


class _Stepped:
    """A context longer than one of the steps changes the rate of all the call's tokens."""

    def __init__(self, price: "ModelPrice") -> None:
        from genai_prices import Usage
        from genai_prices.types import ModelPrice, TieredPrices

        prices = vars(price)
        tiered = {key: each for key, each in prices.items() if isinstance(each, TieredPrices)}
        self._steps = sorted({tier.start for each in tiered.values() for tier in each.tiers})
        self._rates = []
        for step in [-1, *self._steps]:
            reached = {
                key: [each.base, *(tier.price for tier in each.tiers if tier.start <= step)][-1]
                for key, each in tiered.items()
            }
            flat = ModelPrice(**prices | reached)
            fee, *ones, search = (
                flat.calc_price(Usage(**dict.fromkeys(keys, 1)))["total_price"]
                for keys in ((), *ONE_TOKEN, ("web_searches",))
            )
            self._rates.append(Rates(tuple(one - fee for one in ones), fee, search - fee or None))

    def rates(self, context: int) -> Rates:
        return self._rates[bisect_left(self._steps, context)]


@lru_cache(maxsize=256)
def _listed_as(model: str) -> tuple[str, str | None] | None:
    """The name and provider by which the list knows the model."""
    from genai_prices import Usage, calc_price  # Late: it takes a while to import.

    for name, provider_id in _candidates(model.lower().split("[")[0].strip()):
        try:
            if name:
                calc_price(Usage(input_tokens=1), name, provider_id=provider_id)
                return name, provider_id
        except (LookupError, ValueError):
            continue
    return None


def _candidates(model: str) -> list[tuple[str, str | None]]:
    prefix, _, rest = model.partition("/")
    name = model.rpartition("/")[2].replace(" ", "-")
    if BEDROCK.search(name):
        return [(name, "aws")]
    if SELF_HOSTED.search(model):
        return []
    # Vertex puts a version after "@", and Z.ai sells in dollars what Zhipu sells in yuan.
    seller = "google" if "@" in name else "zai" if name.startswith("glm-") else None
    reordered = re.sub(r"^claude-([\d.-]+)-(opus|sonnet|haiku)", r"claude-\2-\1", name)
    return [(rest, prefix), (name, seller), (name, None), (reordered, None)]
