"""Sends what came from an app or a grader so that no browser runs it, whatever it holds."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

TEXT = "text/plain"
# Not SVG, which can hold scripts.
ENDINGS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}
# Browsers show a lone picture or text in a page of their own making, which has styles.
POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox"


def inert_file(content: bytes, content_type: str, name: str) -> HttpResponse:
    """A picture or plain text is shown, and anything else saved. `name` gets its type's ending."""
    if content_type == TEXT:
        content_type, ending = f"{TEXT}; charset=utf-8", "txt"
    elif not (ending := ENDINGS.get(content_type, "")):
        content_type, ending = "application/octet-stream", "bin"
    headers = {
        "Content-Disposition": content_disposition_header(ending == "bin", f"{name}.{ending}"),
        "Content-Security-Policy": POLICY,
        "X-Content-Type-Options": "nosniff",
    }
    return HttpResponse(content, content_type, headers=headers)
