"""First-try rate, corrections, score and cost side by side, with one row per group."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import plotly.graph_objects as go

from grading.reports import wording
from grading.reports.charts import theme
from grading.reports.groups import Group, score_share
from grading.reports.links import Links
from grading.reports.report import Report
from grading.reports.results import RunResult

MOST_ROWS = 60
MOST_DOTS = 1_500  # Per panel. Past this, dots that would cover each other are drawn once.
DOT_PLACES = 60
GAP = 0.035  # Like N_WIDTH, a share of the plot's width.
N_WIDTH = 0.07
GOLDEN_RATIO = 0.618034
RATE_AXIS = {"range": [-0.05, 1.05], "tickformat": ".0%", "dtick": 0.25}


@dataclass(frozen=True)
class Measure:
    title: str
    summary: str
    of_run: Callable[[RunResult], float | None]
    of_group: Callable[[Group], float | None]
    words: Callable[[float | None], str]
    axis: dict[str, Any]


def groups_chart(report: Report, links: Links) -> theme.Chart:
    groups = report.groups[:MOST_ROWS]
    labels = [wording.group_label(report, group) for group in groups]
    rows = _Rows(groups, labels, [links.to_group(group) for group in groups])
    measures = _measures(report.whole)

    traces = [rows.rates()]
    panels = [("First-try perfect", "rate, 95% interval", RATE_AXIS)]
    for number, measure in enumerate(measures, 2):
        traces += [rows.dots(measure, f"x{number}"), rows.summaries(measure, f"x{number}")]
        panels.append((measure.title, f"each run, and the {measure.summary}", measure.axis))

    ticks = [theme.wrapped(label, 52, 3) for label in labels]
    row_height = max(34, 6 + 16 * max(tick.count("<br>") + 1 for tick in ticks))
    layout: dict[str, Any] = {
        "height": 80 + max(row_height * len(groups), 64),
        "margin": {"t": 48, "b": 32, "l": 8, "r": 16},
        "showlegend": False,
        "yaxis": {**theme.row_axis(ticks), "anchor": "x9"},
        "shapes": [],
        "annotations": [],
    }
    traces.append(rows.sizes("x9"))
    layout["xaxis9"] = {"domain": [0, N_WIDTH], "range": [0, 1], "visible": False}
    width = (1 - N_WIDTH + GAP) / len(panels)
    for index, (title, subtitle, axis) in enumerate(panels):
        left = N_WIDTH + index * width
        right = min(left + width - GAP, 1)
        layout[f"xaxis{index + 1}"] = {"domain": [left, right], **axis}
        layout["shapes"].append(_stripes(len(groups), left, right))
        layout["annotations"] += [
            _heading(f"<b>{title}</b>", left, 24, theme.TEXT),
            _heading(subtitle, left, 6, theme.MUTED),
        ]
    titles = ", ".join(title for title, _, _ in panels)
    return theme.chart("groups", f"{titles}, per group. A table follows.", traces, layout)


def _measures(whole: Group) -> list[Measure]:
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
        top = max(whole.cost.values) or 1
        scale = {"range": [-0.04 * top, 1.06 * top], "tickprefix": "$", "nticks": 6}
        cost, median = attrgetter("comparable_cost"), attrgetter("cost.median")
        measures.append(Measure("Cost", "median", cost, median, wording.dollars, scale))
    return measures


def _short(value: float | None) -> str:
    return wording.decimal(value).removesuffix(".00")


@dataclass(frozen=True)
class _Rows:
    groups: list[Group]
    labels: list[str]
    links: list[str]

    def _per_group(self, values: list[float | None], words: list[str], **style: Any) -> go.Scatter:
        return go.Scatter(
            x=values,
            y=list(range(len(values))),
            mode="markers",
            hoverinfo="text",
            hovertext=[
                f"<b>{theme.wrapped(label, 60, 8)}</b><br>{text}"
                for label, text in zip(self.labels, words, strict=True)
            ],
            customdata=self.links,
            **style,
        )

    def sizes(self, axis: str) -> go.Scatter:
        return go.Scatter(
            x=[0] * len(self.groups),
            y=list(range(len(self.groups))),
            text=[f"n = {group.runs:,}" for group in self.groups],
            mode="text",
            textposition="middle right",
            textfont={"color": theme.MUTED, "size": 11},
            hoverinfo="skip",
            cliponaxis=False,
            xaxis=axis,
        )

    def rates(self) -> go.Scatter:
        below, above, words = [], [], []
        for group in self.groups:
            rate = group.rate or 0
            low, high = group.rate_interval or (0, 0)
            below.append(rate - low)
            above.append(high - rate)
            words.append(
                f"{group.first_try_perfect:,} of {group.runs:,} first-try perfect: "
                f"{wording.percent(group.rate)} ({wording.rate_range(group.rate_interval)})"
            )
        return self._per_group(
            [group.rate for group in self.groups],
            words,
            name="First-try perfect",
            marker={"color": theme.ACCENT, "size": 10},
            error_x={"array": above, "arrayminus": below, "color": theme.ACCENT, "width": 0},
        )

    def summaries(self, measure: Measure, axis: str) -> go.Scatter:
        values = [measure.of_group(group) for group in self.groups]
        sizes = [len(_known(measure, group)) for group in self.groups]
        return self._per_group(
            values,
            [
                f"{measure.title}, {measure.summary}: {measure.words(value)} (n = {size:,})"
                for value, size in zip(values, sizes, strict=True)
            ],
            name=f"{measure.title}, {measure.summary}",
            marker={"symbol": "line-ns", "size": 15, "line": {"color": theme.TEXT, "width": 2}},
            xaxis=axis,
        )

    def dots(self, measure: Measure, axis: str) -> go.Scatter:
        rows = [_known(measure, group) for group in self.groups]
        everything = [value for row in rows for value, _ in row]
        if len(everything) > MOST_DOTS:
            step = (max(everything) - min(everything)) / DOT_PLACES or 1
            rows = [_thinned(row, step) for row in rows]
        x, y, words = [], [], []
        for number, row in enumerate(rows):
            for index, (value, name) in enumerate(row):
                x.append(value)
                # Neighbours in value land far apart, and in the same place at every refresh.
                y.append(round(number + 0.6 * ((0.5 + index * GOLDEN_RATIO) % 1 - 0.5), 3))
                words.append(f"{theme.plain(name)}<br>{measure.title}: {measure.words(value)}")
        return go.Scatter(
            x=x,
            y=y,
            name=measure.title,
            mode="markers",
            marker={"color": theme.ACCENT, "size": 6, "opacity": 0.55},
            hoverinfo="text",
            hovertext=words,
            xaxis=axis,
        )


def _known(measure: Measure, group: Group) -> list[tuple[float, str]]:
    values = ((measure.of_run(result), result.name) for result in group.counted)
    return sorted([(value, name) for value, name in values if value is not None])


def _thinned(row: list[tuple[float, str]], step: float) -> list[tuple[float, str]]:
    places: dict[int, list[tuple[float, str]]] = {}
    for dot in row:
        places.setdefault(round(dot[0] / step), []).append(dot)
    return [
        dots[0] if len(dots) == 1 else (dots[len(dots) // 2][0], f"{len(dots):,} runs near here")
        for dots in places.values()
    ]


def _stripes(rows: int, left: float, right: float) -> dict[str, Any]:
    """Behind every other row, to lead the eye from a label to the last panel."""
    stripes = (f"M{left},{row - 0.5}H{right}V{row + 0.5}H{left}Z" for row in range(0, rows, 2))
    return {
        "type": "path",
        "path": "".join(stripes),
        "layer": "below",
        "xref": "paper",
        "fillcolor": theme.BAND,
        "line": {"width": 0},
    }


def _heading(text: str, left: float, rise: int, colour: str) -> dict[str, Any]:
    return {
        "text": text,
        "font": {"color": colour},
        "showarrow": False,
        "xref": "paper",
        "x": left,
        "xanchor": "left",
        "yref": "paper",
        "y": 1,
        "yanchor": "bottom",
        "yshift": rise,
    }
