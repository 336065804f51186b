"""Sending files. Stored ones are untrusted, so none is sent as something that a browser runs."""

from collections.abc import AsyncIterator, Iterator
from pathlib import PurePosixPath
from typing import IO

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import FileResponse, Http404, HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from benchmark.artifacts import absent, blobs, store
from benchmark.artifacts.models import Revision
from benchmark.transcripts.models import Transcript
from grading.access.permissions import SignedInRequest
from grading.exchange.checked_zip import chunks_of
from grading.scoring import history

TEXT = "text/plain; charset=utf-8"
BYTES = "application/octet-stream"


def send_revision(request: SignedInRequest, revision: Revision) -> FileResponse:
    if revision.artifact_id == absent.DIGEST:
        raise Http404
    name = f"{revision.run.name}-revision-{revision.number}.zip"
    packed = store.zipped(revision.artifact)
    history.record(revision.run.study, request.user, "downloaded", name)
    return send_file(request, packed, name, "application/zip")


def send_transcript(request: SignedInRequest, transcript: Transcript) -> FileResponse:
    run = transcript.run
    history.record(run.study, request.user, "downloaded", f"{run.name}: {transcript.name}")
    return send_blob(request, transcript.blob, PurePosixPath(transcript.name).name, BYTES)


def send_blob(request: HttpRequest, blob: str, name: str, content_type: str) -> FileResponse:
    return send_file(request, blobs.checked_path(blob).open("rb"), name, content_type)


def send_file(
    request: HttpRequest, content: IO[bytes], name: str, content_type: str
) -> FileResponse:
    response = FileResponse(
        content,
        content_type=content_type,
        as_attachment=content_type != TEXT,
        filename="".join(c if c.isprintable() and c not in "/\\" else "_" for c in name),
    )
    response.streaming_content = _as_sent(request, chunks_of(content))
    return response


def streamed(
    request: HttpRequest, chunks: Iterator[bytes], name: str, content_type: str
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _as_sent(request, chunks),
        content_type=content_type,
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def _as_sent(
    request: HttpRequest, chunks: Iterator[bytes]
) -> Iterator[bytes] | AsyncIterator[bytes]:
    """Given a plain iterator or a file under ASGI, Django reads all of it before it sends any."""
    return _one_at_a_time(chunks) if isinstance(request, ASGIRequest) else chunks


async def _one_at_a_time(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk
