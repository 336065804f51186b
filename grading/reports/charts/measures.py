"""What is drawn of each run, and on what scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from statistics import median
from typing import Any

from grading.reports import wording
from grading.reports.groups import Group, score_share
from grading.reports.results import RunResult


@dataclass(frozen=True)
class Measure:
    title: str
    summary: str
    of_run: Callable[[RunResult], float | None]
    of_group: Callable[[Group], float | None]
    words: Callable[[float | None], str]
    axis: dict[str, Any]


def measures_of(whole: Group) -> list[Measure]:
    most = max(result.corrections or 0 for result in whole.counted)
    span = max(most, 1)
    measures = [
        Measure(
            "Corrections",
            "mean",
            attrgetter("corrections"),
            attrgetter("corrections_per_run"),
            _short,
            {"range": [-0.06 * span, 1.06 * span], "dtick": 1 + most // 6},
        )
    ]
    if whole.max_score is None:
        mean_share = attrgetter("score_share.mean")
        axis = {"tickformat": ".0%", "nticks": 6}
        measures.append(Measure("Score", "mean", score_share, mean_share, wording.percent, axis))
    else:
        title, top = f"Score of {whole.max_score:g}", whole.max_score
        reach = max(top - min(whole.score.values), top / 10) or 1
        scale = {"range": [top - 1.06 * reach, top + 0.06 * reach], "nticks": 6}
        score, mean = attrgetter("score"), attrgetter("score.mean")
        measures.append(Measure(title, "mean", score, mean, _short, scale))
    if whole.cost.n:
        scale = _cost_axis(whole.cost.values)
        title = "Cost, log scale" if scale["type"] == "log" else "Cost"
        cost, middle = attrgetter("comparable_cost"), attrgetter("cost.median")
        measures.append(Measure(title, "median", cost, middle, wording.dollars, scale))
    return measures


def _cost_axis(costs: list[float]) -> dict[str, Any]:
    """Logarithmic where a few costly runs would squeeze all the others against zero."""
    least, most = min(costs), max(costs) or 1
    if least <= 0 or most < 10 * median(costs):
        return {
            "type": "linear",
            "range": [-0.04 * most, 1.06 * most],
            "tickprefix": "$",
            "nticks": 6,
        }
    low, high = math.log10(least), math.log10(most)
    steps = (1, 3) if high - low < 3 else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1)
    ticks = [step * 10.0**power for power in powers for step in steps]
    return {
        "type": "log",
        "range": [low - 0.1, high + 0.1],
        "tickvals": ticks,
        "ticktext": [f"${tick:g}" for tick in ticks],
    }


def _short(value: float | None) -> str:
    return wording.decimal(value).removesuffix(".00")
