"""The transcript viewer. What a transcript holds is served as escaped or plain text, or pixels."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from benchmark.studies.models import Study
from benchmark.transcripts import browsing
from benchmark.transcripts.models import Transcript
from benchmark.transcripts.reading import read_files
from grading.accounts.access import Need, requires
from grading.console.context_chart import context_chart
from grading.console.run_steps import contradictions, step_with
from grading.console.views.files import TEXT
from grading.reports.views import with_charts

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

    entries = browsing.entries(transcript.blob, list(page), query, most=SHOWN_CHARACTERS)
    tokens = reading.tokens
    context = {
        "run": transcript.run,
        "transcript": transcript,
        "step": step_with(transcript),
        "summary": summary,
        "reading": reading,
        "tokens": tokens,
        "billed_elsewhere": max(0, reading.bill.tokens.total - tokens.total),
        "tools": reading.tools.most_common(),
        "contradictions": contradictions(transcript.run, [reading]),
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
    text = browsing.whole_text(_transcript(study, run_id, transcript_id).blob, part)
    if text is None:
        raise Http404
    return HttpResponse(text, content_type=TEXT)


@requires(Need.CONFIGURATION)
@require_safe
def image(
    request: HttpRequest, study: Study, run_id: int, transcript_id: int, part: int
) -> HttpResponse:
    content = browsing.image(_transcript(study, run_id, transcript_id).blob, part)
    if not (kind := browsing.raster_kind(content)):
        raise Http404
    return HttpResponse(content, content_type=kind)
