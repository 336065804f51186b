"""Puts the shim at the start of an app's page, while the page streams."""

import re
from collections.abc import AsyncIterator

import httpx

from grading.preview.calls import SHIM_PATH, Asked
from grading.preview.policies import shim_nonce

ENCODINGS = "gzip, deflate"  # What we can unpack.
MOST_WAITING_BYTES = 65_536

# What may come first. The shim goes after it, ahead of any script, <base> or policy in <meta>.
_OPENING = re.compile(
    rb"""(?:\xef\xbb\xbf)?
    (?:\s*+(?:<!--.*?-->|<\?[^>]*+>|<!doctype[^>]*+>
    |<(?:html|head)(?=[\s>])(?:"[^"]*+"|'[^']*+'|[^>"'])*+>))*+""",
    re.I | re.S | re.X,
)
_UNFINISHED = re.compile(rb"\s*+(?:<!--|<\?|<!doctype|<html\s|<head\s|<[^>]{0,8}\Z|\Z)", re.I)


def is_page(reply: httpx.Response) -> bool:
    kind = reply.headers.get("content-type", "").lower()
    return (
        kind.startswith("text/html")
        and "utf-16" not in kind
        and reply.status_code not in (204, 205, 206, 304)
        and not reply.headers.get("content-disposition", "").lower().startswith("attachment")
        and reply.headers.get("content-encoding", "").lower() in ("", "identity", "gzip", "deflate")
    )


def shim_tag(asked: Asked) -> bytes:
    return f'<script src="{SHIM_PATH}" nonce="{shim_nonce(asked)}"></script>'.encode()


async def injected(chunks: AsyncIterator[bytes], tag: bytes) -> AsyncIterator[bytes]:
    start, end = b"", 0
    async for chunk in chunks:
        start += chunk
        end = opening.end() if (opening := _OPENING.match(start)) else 0
        undecided = len(start) < 3 or _UNFINISHED.match(start, end)
        if not undecided or len(start) > MOST_WAITING_BYTES:
            break
    is_utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff"))
    yield start if is_utf16 else start[:end] + tag + start[end:]
    async for chunk in chunks:
        yield chunk
