"""One comparison in full, as the page and the command give it."""

from dataclasses import dataclass

from grading.reports.comparing.comparison import Comparison
from grading.reports.comparing.design import Design, design_of
from grading.reports.comparing.measures import (
    Amount,
    Failures,
    amounts_of,
    cost_per_perfect_run,
    failures_of,
)
from grading.reports.comparing.overview import Overview, adjusted


@dataclass(frozen=True)
class Detail:
    comparison: Comparison
    ignored: list[str]
    family: int  # The first-try comparisons among which `p_holm` is adjusted.
    p_holm: float | None
    amounts: dict[str, Amount]
    cost_per_perfect_run: list[float | None]
    failures: list[Failures]
    design: Design


def detail_of(overview: Overview, factor: str, level_a: str, level_b: str) -> Detail:
    comparison = overview.compare(factor, level_a, level_b)
    family = overview.family(comparison) if comparison.strata else []
    return Detail(
        comparison=comparison,
        ignored=[name for name in overview.ignored if name != comparison.factor],
        family=len(family),
        p_holm=next(iter(adjusted(family)), None),
        amounts=amounts_of(comparison),
        cost_per_perfect_run=cost_per_perfect_run(comparison),
        failures=failures_of(comparison),
        design=design_of(comparison),
    )
