"""How much the model was given to read at each step of a transcript."""

import math
from collections.abc import Callable, Sequence

from benchmark.transcripts.events import Call
from grading.reports.charts.theme import ACCENT, TEMPLATE, TEXT, Chart

MOST_BARS = 200
FEW = {"dtick": 1, "range": [0.5, 15.5]}  # Or one step would fill the chart.
LAYERS = [
    ("cache_read", "Read again, from the cache", "var(--line-strong)"),
    ("cache_write", "Written to the cache", ACCENT),
    ("input_uncached", "Uncached", TEXT),
]


def context_chart(calls: Sequence[Call], link: Callable[[int], str]) -> Chart | None:
    """`link` gives the address of an event. A subagent has a context of its own, so is left out."""
    known = [call for call in calls if call.tokens.context]
    steps = list(enumerate([call for call in known if not call.subagent] or known, 1))
    if not steps:
        return None
    stride = math.ceil(len(steps) / MOST_BARS)
    shown = [
        max(steps[start : start + stride], key=lambda step: step[1].tokens.context)
        for start in range(0, len(steps), stride)
    ]
    traces = [
        {
            "type": "bar",
            "name": label,
            "x": list(range(1, len(steps) + 1, stride)),
            "y": [getattr(call.tokens, kind) or 0 for _, call in shown],
            "hovertext": [f"Step {n:,}: {call.tokens.context:,} tokens" for n, call in shown],
            "hovertemplate": f"%{{hovertext}}<br>{label}: %{{y:,}}<extra></extra>",
            "customdata": [link(call.event) for _, call in shown],
            "marker": {"color": color, "line": {"width": 0}},
        }
        for kind, label, color in LAYERS
        if any(getattr(call.tokens, kind) for _, call in shown)
    ]
    title = "Step" if stride == 1 else f"Step (the largest of every {stride})"
    layout = {
        "template": TEMPLATE,
        "height": 230,
        "barmode": "stack",
        "bargap": 0.25,
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "margin": {"l": 8, "r": 8, "t": 28, "b": 8},
        "xaxis": {"title": {"text": title, "standoff": 6}, **(FEW if len(steps) < 16 else {})},
        "yaxis": {"showgrid": True, "tickformat": "~s"},
    }
    sizes = [call.tokens.context for _, call in steps]
    description = (
        f"Context size at each of {len(steps):,} steps: {sizes[0]:,} tokens at the first, "
        f"{max(sizes):,} at most, and {sizes[-1]:,} at the last."
    )
    # Plain data: Plotly's checks of a figure would take longer than the rest of the page.
    return Chart("context", description, {"data": traces, "layout": layout})
