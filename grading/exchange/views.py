from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.contrib import messages
from django.core.handlers.asgi import ASGIRequest
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_GET, require_http_methods

from benchmark.artifacts import archives
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.accounts.access import Need, SignedInRequest, requires
from grading.exchange.exports import actions
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.exchange.forms import ImportForm
from grading.exchange.imports.actions import import_study


@requires(Need.CONFIGURATION)
@require_http_methods(["GET", "POST"])
def import_page(request: SignedInRequest, study: Study) -> HttpResponse:
    posted = request.method == "POST"
    form = ImportForm(study, *((request.POST, request.FILES) if posted else ()))
    dry_run = "dry_run" in request.POST
    context: dict[str, Any] = {"form": form, "dry_run": dry_run, "limits": archives.ARTIFACT_LIMITS}
    if form.is_valid():
        try:
            with archives.scratch() as scratch:
                context["summary"] = import_study(
                    study.slug, form.sources(scratch), scratch, actor=request.user, dry_run=dry_run
                )
        except BadInput as error:
            context["problems"] = error.problems
    elif posted:
        context["problems"] = [str(each) for errors in form.errors.values() for each in errors]
    # Only the result is replaced, so the chosen files stay chosen between a check and the import.
    partial = "#result" if posted and request.headers.get("HX-Request") else ""
    return render(request, f"exchange/import.html{partial}", context)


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
