"""Sends a file as it is made."""

from collections.abc import AsyncIterator, Iterator

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header


def streamed(
    request: HttpRequest, chunks: Iterator[bytes], name: str, content_type: str
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        _one_at_a_time(chunks) if isinstance(request, ASGIRequest) else chunks,
        content_type=content_type,
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


async def _one_at_a_time(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Given a plain iterator under ASGI, Django reads all of it before it sends any."""
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk
