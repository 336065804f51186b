"""Stored files, for leads. They are untrusted, so none is served as something a browser runs."""

import io
from pathlib import PurePosixPath
from typing import IO

from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from benchmark.artifacts import blobs, store
from benchmark.artifacts.models import Revision
from benchmark.studies.models import Study
from benchmark.transcripts.models import Transcript
from grading.accounts.access import Need, SignedInRequest, requires
from grading.exchange.checked_zip import chunks_of
from grading.exchange.exports.responses import as_sent
from grading.scoring import history
from grading.scoring.models import Screenshot

TEXT = "text/plain; charset=utf-8"
BYTES = "application/octet-stream"
IMAGES = {"image/png", "image/jpeg", "image/gif", "image/webp"}  # Not SVG, which can hold scripts.


@requires(Need.CONFIGURATION)
@require_safe
def file(request: HttpRequest, study: Study, run_id: int, revision_id: int) -> FileResponse:
    revision = get_object_or_404(Revision, run__study=study, run=run_id, pk=revision_id)
    path = request.GET.get("path")
    entry = next((each for each in store.entries(revision.artifact) if each.path == path), None)
    if entry is None:
        raise Http404
    name = PurePosixPath(entry.path).name
    if entry.link:
        return _send(request, io.BytesIO(f"A link to {entry.link}\n".encode()), name, TEXT)
    content_type = BYTES if b"\0" in store.read(entry, 8000) else TEXT
    return _send(request, _open(entry.blob), name, content_type)


@requires(Need.CONFIGURATION)
@require_safe
def revision_zip(
    request: SignedInRequest, study: Study, run_id: int, revision_id: int
) -> FileResponse:
    revision = get_object_or_404(Revision, run__study=study, run=run_id, pk=revision_id)
    name = f"{revision.run.name}-revision-{revision.number}.zip"
    history.record(study, request.user, "downloaded", name)
    return _send(request, store.zipped(revision.artifact), name, "application/zip")


@requires(Need.CONFIGURATION)
@require_safe
def transcript(
    request: SignedInRequest, study: Study, run_id: int, transcript_id: int
) -> FileResponse:
    found = get_object_or_404(Transcript, run__study=study, run=run_id, pk=transcript_id)
    history.record(study, request.user, "downloaded", f"{found.run.name}: {found.name}")
    return _send(request, _open(found.blob), PurePosixPath(found.name).name, BYTES)


@requires(Need.CONFIGURATION)
@require_safe
def screenshot(request: HttpRequest, study: Study, run_id: int, screenshot_id: int) -> FileResponse:
    found = get_object_or_404(
        Screenshot, mark__grading__study=study, mark__grading__run=run_id, pk=screenshot_id
    )
    content_type = found.content_type if found.content_type in IMAGES else BYTES
    return _send(request, _open(found.blob), f"screenshot-{found.pk}", content_type)


def _open(blob: str) -> IO[bytes]:
    return blobs.path_of(blob).open("rb")


def _send(request: HttpRequest, content: IO[bytes], name: str, content_type: str) -> FileResponse:
    response = FileResponse(
        content,
        content_type=content_type,
        as_attachment=content_type != TEXT and content_type not in IMAGES,
        filename="".join(c if c.isprintable() and c not in "/\\" else "_" for c in name),
    )
    response.streaming_content = as_sent(request, chunks_of(content))
    return response
