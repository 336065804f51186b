"""Where runs fail. A blocked failure is drawn apart from the failure that caused it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import plotly.graph_objects as go

from grading.reports import wording
from grading.reports.charts import theme
from grading.reports.groups import Group, Tally
from grading.reports.links import Links


class Part(NamedTuple):
    name: str
    count: Callable[[Tally], int]
    marker: dict[str, Any]


HATCHED = {"shape": "/", "size": 6, "fgcolor": "var(--broken)", "bgcolor": "var(--broken-wash)"}
FAILURES = [
    Part("Broken", lambda tally: tally.broken - tally.blocked, {"color": "var(--broken)"}),
    Part("Blocked", lambda tally: tally.blocked, {"color": "var(--broken)", "pattern": HATCHED}),
    Part(
        "After one correction",
        lambda tally: tally.after_one_correction,
        {"color": "var(--after-one-correction)"},
    ),
]
FIRST_TRY = Part("First try", lambda tally: tally.first_try, {"color": "var(--first-try)"})


class Bar(NamedTuple):
    label: str
    tally: Tally
    note: str
    link: str


def criteria_chart(group: Group, links: Links) -> theme.Chart:
    bars = []
    for criterion in group.rubric:
        tally = group.criteria[criterion.key]
        note = f"{tally.first_try_failures:,} of {tally.runs:,} failed"
        link = links.to_failures(criterion.key, tally)
        bars.append(Bar(f"{criterion.key}. {criterion.title}", tally, note, link))
    description = "Outcomes per criterion. A table follows."
    return _stacked("criteria", description, bars, [*FAILURES, FIRST_TRY])


def layers_chart(group: Group, links: Links) -> theme.Chart:
    bars = []
    for layer, tally in group.layers.items():
        runs = f"{tally.runs_affected:,} of {wording.count(tally.runs, 'run')}"
        note = f"{wording.count(tally.first_try_failures, 'failure')}, in {runs}"
        bars.append(Bar(layer, tally, note, links.to_failures(layer, tally)))
    return _stacked("layers", "First-try failures by layer. A table follows.", bars, FAILURES)


def _stacked(key: str, description: str, bars: list[Bar], parts: list[Part]) -> theme.Chart:
    traces = [
        go.Bar(
            name=part.name,
            x=counts,
            y=list(range(len(bars))),
            orientation="h",
            # First try is most of every bar, and the failures are what the reader looks for.
            opacity=0.45 if part is FIRST_TRY else 1,
            marker={**part.marker, "line": {"color": theme.SURFACE, "width": 1}},
            hoverinfo="text",
            hovertext=[
                f"<b>{theme.wrapped(bar.label, 60, 5)}</b><br>{part.name}: {count:,}"
                for bar, count in zip(bars, counts, strict=True)
            ],
            customdata=["" if part is FIRST_TRY else bar.link for bar in bars],
        )
        for part in parts
        if any(counts := [part.count(bar.tally) for bar in bars])
    ]
    # Plotly draws an axis only if a trace uses it, and this one carries the notes.
    traces.append(go.Scatter(x=[None], y=[None], yaxis="y2", showlegend=False, hoverinfo="skip"))
    longest = max(sum(part.count(bar.tally) for part in parts) for bar in bars) or 1
    layout = {
        "height": 64 + 30 * len(bars),
        "margin": {"t": 32, "b": 32, "l": 8, "r": 8},
        "barmode": "stack",
        "bargap": 0.3,
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "xaxis": {"range": [0, longest], "dtick": 1 if longest < 10 else None, "nticks": 10},
        "yaxis": theme.row_axis([theme.wrapped(bar.label, 48) for bar in bars]),
        "yaxis2": {
            **theme.row_axis([bar.note for bar in bars]),
            "overlaying": "y",
            "side": "right",
            "tickfont": {"color": theme.MUTED},
        },
    }
    return theme.chart(key, description, traces, layout)
