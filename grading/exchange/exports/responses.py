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
        as_sent(request, chunks),
        content_type=content_type,
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def as_sent(
    request: HttpRequest, chunks: Iterator[bytes]
) -> Iterator[bytes] | AsyncIterator[bytes]:
    """Given a plain iterator or a file under ASGI, Django reads all of it before it sends any."""
    return _one_at_a_time(chunks) if isinstance(request, ASGIRequest) else chunks


async def _one_at_a_time(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await sync_to_async(lambda: next(chunks, b""))():
        yield chunk
