from dataclasses import dataclass


@dataclass(frozen=True)
class Spend:
    """Cost in US dollars, and tokens in four disjoint kinds. None is unknown, never zero."""

    cost: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None

    def __add__(self, other: "Spend") -> "Spend":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Spend(*(None if a is None or b is None else a + b for a, b in pairs))
