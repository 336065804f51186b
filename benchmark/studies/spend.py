from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

AMOUNTS = ("cost", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class CostSource(StrEnum):
    REPORTED = "reported"
    PRICED = "priced"
    OWN_PRICES = "own-prices"
    IMPORTED = "imported"
    SIMULATED = "simulated"  # Only in the demo.


SOURCE_WORDS = {
    "reported": "reported by the agent",
    "priced": "at list prices",
    "own-prices": "at the study's own prices",
    "imported": "as imported",
    "simulated": "simulated",
}


def joined_sources(*sources: str) -> str:
    """A cost with several sources names them all, as in `priced+reported`."""
    return "+".join(sorted({part for each in sources for part in each.split("+") if part}))


@dataclass(frozen=True)
class Spend:
    """Cost in US dollars, and tokens in four disjoint kinds. None is unknown, never zero."""

    cost: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_source: str = ""
    cost_at_least: float | None = None  # Of an unknown cost, the part that is certain.

    @classmethod
    def of(cls, amounts: Sequence[Any], cost_source: str) -> "Spend":
        """From values in the order of AMOUNTS. An unknown cost has no source."""
        fields = dict(zip(AMOUNTS, amounts, strict=True))
        return cls(**fields, cost_source="" if fields["cost"] is None else cost_source)

    @property
    def amounts(self) -> list[Any]:
        return [getattr(self, name) for name in AMOUNTS]

    @property
    def tokens(self) -> int:
        return sum(count or 0 for count in self.amounts[1:])

    @property
    def source_in_words(self) -> str:
        parts = self.cost_source.split("+")
        return " and ".join(SOURCE_WORDS[part] for part in parts if part in SOURCE_WORDS)

    def __add__(self, other: "Spend") -> "Spend":
        pairs = zip(self.amounts, other.amounts, strict=True)
        # Rounded far below a cent, so that 3.74 + 0.0398 is not 3.7798000000000003.
        amounts = [None if a is None or b is None else round(a + b, 10) for a, b in pairs]
        whole = Spend.of(amounts, joined_sources(self.cost_source, other.cost_source))
        least = sum(each.cost or each.cost_at_least or 0 for each in (self, other))
        is_partly_known = whole.cost is None and least
        return replace(whole, cost_at_least=round(least, 10)) if is_partly_known else whole
