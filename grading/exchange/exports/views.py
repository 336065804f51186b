from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.contrib import messages
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.exchange.exports import actions
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS


@requires(Need.RESULTS)
@require_GET
def export_page(request: SignedInRequest, study: Study) -> HttpResponse:
    blinded = _wants_blinded(request)
    tables = [
        {"table": table, "count": table.count(study), "columns": table.columns(study, blinded)}
        for table in TABLES.values()
    ]
    command = f"firsttry export {study.slug} --table marks{' --blinded' * blinded} -o marks.csv"
    context = {"tables": tables, "blinded": blinded, "formats": FORMATS, "command": command}
    return render(request, "exchange/export.html", context)


@requires(Need.RESULTS)
@require_GET
def download(request: SignedInRequest, study: Study, table: str, format: str) -> HttpResponseBase:
    if table not in TABLES or format not in FORMATS:
        raise Http404
    blinded = _wants_blinded(request)
    try:
        chunks = actions.download(study, table, format, blinded=blinded, actor=request.user)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("export", study.slug)
    name = f"{study.slug}-{table}{'-blinded' * blinded}.{format}"
    return StreamingHttpResponse(
        _one_at_a_time(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=FORMATS[format].content_type,
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _wants_blinded(request: SignedInRequest) -> bool:
    return "blinded" in request.GET


async def _one_at_a_time(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Given a plain iterator under ASGI, Django reads all of it before it sends any."""
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk
