"""The transcript viewer. What a transcript holds is served as escaped or plain text, or pixels."""

import math
from collections.abc import Callable, Sequence

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from benchmark.sandbox import known_secrets
from benchmark.studies.models import Study
from benchmark.transcripts import browsing
from benchmark.transcripts.events import Call
from benchmark.transcripts.models import Transcript
from benchmark.transcripts.reading import read_files
from grading.access.permissions import Need, requires
from grading.exchange import downloads
from grading.reports.render.charts.theme import ACCENT, TEMPLATE, TEXT, Chart
from grading.reports.views import with_charts
from grading.studies.contradictions import doubts_about
from grading.studies.run_story import step_with

MOST_BARS = 200
FEW = {"dtick": 1, "range": [0.5, 15.5]}  # Or one step would fill the chart.
LAYERS = [
    ("cache_read", "Read again, from the cache", "var(--line-strong)"),
    ("cache_write", "Written to the cache", ACCENT),
    ("input_uncached", "Uncached", TEXT),
]


def context_chart(calls: Sequence[Call], link: Callable[[int], str]) -> Chart | None:
    """`link` gives the address of an event. A subagent has a context of its own, so is left out."""
    known = [call for call in calls if call.tokens.context and not call.helper]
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


PER_PAGE = 100
SHOWN_CHARACTERS = 4000


def _transcript(study: Study, run_id: int, transcript_id: int) -> Transcript:
    return get_object_or_404(Transcript, run__study=study, run=run_id, pk=transcript_id)


@requires(Need.CONFIGURATION)
@require_safe
@with_charts
def viewer(request: HttpRequest, study: Study, run_id: int, transcript_id: int) -> HttpResponse:
    transcript = _transcript(study, run_id, transcript_id)
    reading = read_files([transcript])
    [summary] = reading.files
    query, tool = request.GET.get("q", "").strip()[:200], request.GET.get("tool", "")
    everything = range(1, summary.events + 1)
    numbers = browsing.matching(transcript.blob, query, tool) if query or tool else everything
    page = Paginator(numbers, PER_PAGE).get_page(request.GET.get("page"))

    def link(number: int) -> str:
        number = max(1, min(number, summary.events))
        return f"{request.path}?page={(number - 1) // PER_PAGE + 1}#event-{number}"

    hide = known_secrets.of_run(transcript.run).hide
    entries = browsing.entries(transcript.blob, list(page), query, most=SHOWN_CHARACTERS, hide=hide)
    tokens = reading.tokens
    context = {
        "run": transcript.run,
        "transcript": transcript,
        "step": step_with(transcript),
        "summary": summary,
        "reading": reading,
        "tokens": tokens,
        "efforts": list(reading.main_efforts),
        "billed_elsewhere": max(0, reading.bill.tokens.total - tokens.total),
        "tools": reading.tools.most_common(),
        "doubts": doubts_about(transcript.run, [reading]),
        "chart": context_chart(summary.calls, link),
        "query": query,
        "tool": tool,
        "page": page,
        "entries": [(entry, link(entry.number)) for entry in entries],
    }
    return render(request, "console/transcript.html", context)


@requires(Need.CONFIGURATION)
@require_safe
def whole_text(
    request: HttpRequest, study: Study, run_id: int, transcript_id: int, part: int
) -> HttpResponse:
    transcript = _transcript(study, run_id, transcript_id)
    text = browsing.whole_text(transcript.blob, part)
    if text is None:
        raise Http404
    return HttpResponse(
        known_secrets.of_run(transcript.run).hide(text), content_type=downloads.TEXT
    )


@requires(Need.CONFIGURATION)
@require_safe
def image(
    request: HttpRequest, study: Study, run_id: int, transcript_id: int, part: int
) -> HttpResponse:
    content = browsing.image(_transcript(study, run_id, transcript_id).blob, part)
    if not (kind := browsing.raster_kind(content)):
        raise Http404
    return HttpResponse(content, content_type=kind)
