"""First-try rate, corrections, score and cost side by side, with one row per group."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import plotly.graph_objects as go

from grading.reports import wording
from grading.reports.charts import theme
from grading.reports.charts.measures import Measure, measures_of
from grading.reports.groups import Group
from grading.reports.links import Links
from grading.reports.report import Report

MOST_ROWS = 60
MOST_DOTS = 1_500  # Per panel. Past this, dots that would cover each other are drawn once.
DOT_PLACES = 60
GAP = 0.035  # Like N_WIDTH, a share of the plot's width.
N_WIDTH = 0.07
LABEL_WIDTH = 56
BETWEEN = " · "
GOLDEN_RATIO = 0.618034
RATE_AXIS = {"range": [-0.05, 1.05], "tickformat": ".0%", "dtick": 0.25}

Dot = tuple[float, str]  # A value, and whose it is.


def groups_chart(report: Report, links: Links) -> theme.Chart:
    groups = report.groups[:MOST_ROWS]
    levels = [wording.level_labels(report, group) for group in groups]
    labels = [BETWEEN.join(each) for each in levels]
    rows = _Rows(groups, labels, [links.to_group(group) for group in groups])
    measures = measures_of(report.whole)

    traces = [rows.rates()]
    panels = [("First-try perfect", "rate, 95% interval", RATE_AXIS)]
    for number, measure in enumerate(measures, 2):
        traces += [rows.dots(measure, f"x{number}"), rows.summaries(measure, f"x{number}")]
        panels.append((measure.title, f"each run, and the {measure.summary}", measure.axis))

    two_lines = len(report.by) > 1 and max(map(len, labels)) > LABEL_WIDTH
    ticks = [_tick(each, two_lines) for each in levels]
    row_height = max(34, 6 + 16 * max(tick.count("<br>") + 1 for tick in ticks))
    layout: dict[str, Any] = {
        "height": 72 + max(row_height * len(groups), 64),
        "margin": {"t": 68, "b": 4, "l": 8, "r": 16},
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
        layout[f"xaxis{index + 1}"] = {"domain": [left, right], "side": "top", **axis}
        layout["shapes"].append(_stripes(len(groups), left, right))
        layout["annotations"] += [
            _heading(f"<b>{title}</b>", left, 42, theme.TEXT),
            _heading(subtitle, left, 24, theme.MUTED),
        ]
    titles = ", ".join(title for title, _, _ in panels)
    return theme.chart("groups", f"{titles}, per group. A table follows.", traces, layout)


def _tick(levels: list[str], two_lines: bool) -> str:
    """Every label breaks at the same factor, so that rows are easy to compare."""
    middle = len(levels) // 2
    lines = [levels[:middle], levels[middle:]] if two_lines else [levels]
    return "<br>".join(theme.wrapped(BETWEEN.join(line), LABEL_WIDTH) for line in lines)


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
        if sum(map(len, rows)) > MOST_DOTS:
            rows = _thinned(rows, math.log if measure.axis.get("type") == "log" else float)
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


def _known(measure: Measure, group: Group) -> list[Dot]:
    values = ((measure.of_run(result), result.name) for result in group.counted)
    return sorted([(value, name) for value, name in values if value is not None])


def _thinned(rows: list[list[Dot]], position: Callable[[float], float]) -> list[list[Dot]]:
    positions = [position(value) for row in rows for value, _ in row]
    step = (max(positions) - min(positions)) / DOT_PLACES or 1

    def merged(dots: list[Dot]) -> Dot:
        value, name = dots[len(dots) // 2]
        return value, name if len(dots) == 1 else f"{len(dots):,} runs near here"

    return [
        [merged(list(dots)) for _, dots in groupby(row, lambda dot: position(dot[0]) // step)]
        for row in rows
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
