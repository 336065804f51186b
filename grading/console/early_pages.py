"""Sends the top of a page first, so that the browser gets its scripts and styles meanwhile."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

_PLACE = SafeString("<!-- slow part -->")  # People's text cannot spell it: that is escaped.


def render_early(
    request: HttpRequest,
    template: str,
    context: dict[str, Any],
    slow_part: Callable[[], str],
    status: int = 200,
) -> HttpResponseBase:
    """The template may have `{{ slow_part }}` once. That part cannot change status or cookies."""
    page = render_to_string(template, context | {"slow_part": _PLACE}, request)
    top, wanted, rest = page.partition(_PLACE)
    if not (wanted and isinstance(request, ASGIRequest)):
        return HttpResponse(top + (wanted and slow_part()) + rest, status=status)

    async def parts() -> AsyncIterator[str]:
        yield top
        yield await sync_to_async(slow_part)() + rest

    return StreamingHttpResponse(parts(), status=status)
