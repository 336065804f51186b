"""Puts the shim at the start of an app's pages and workers, while they stream."""

import json
import re
from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path

import httpx
from django.conf import settings
from django.contrib.staticfiles import finders

from benchmark.sandbox.models import Launch
from grading.preview import calls
from grading.preview.calls import SHIM_PATH, Asked
from grading.preview.policies import fence, full_fence, shim_nonce

# Of static/js/preview/shim/, in order.
PARTS = """addresses fetch xhr event-source workers service-worker page differences keys workbench
    passwords recorder naming steps errors downloads
    picture-sources picture-media picture-styles picture-copy picture"""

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


@cache
def asset(name: str) -> str:
    """Panes cannot load the dashboard's files, so these are served inline."""
    return Path(str(finders.find(name))).read_text(encoding="utf-8")


def shim(asked: Asked, launch: Launch) -> str:
    pane = {
        "dashboard": asked.dashboard_origin,
        "differencesPath": calls.DIFFERENCES_PATH,
        "downloadsPath": calls.DOWNLOADS_PATH,
        "entryPath": calls.ENTRY_PATH,
        "failed": calls.FAILED,
        "failingPath": calls.FAILING_PATH,
        "fence": fence(asked),
        "fullFence": full_fence(asked),
        "loopback": calls.LOOPBACK,
        "loopbackNames": calls.LOOPBACK_NAMES,
        "mainPort": launch.port,
        "marker": calls.MARKER,
        "origin": asked.origin,
        "secureCookies": settings.SECURE_COOKIES,
        "seenPath": calls.SEEN_PATH,
        "shimPath": SHIM_PATH,
        "workerMarker": calls.WORKER_MARKER,
    }
    parts = "".join(asset(f"js/preview/shim/{part}.js") for part in PARTS.split())
    return f"(function shim(pane) {{{parts}}})({json.dumps(pane)});"


def is_worker(reply: httpx.Response) -> bool:
    return reply.status_code == 200 and _can_unpack(reply)


async def after_shim(chunks: AsyncIterator[bytes], call: calls.Call) -> AsyncIterator[bytes]:
    """A worker's script. A module's imports run before its own code, so the shim must be one."""
    is_module = call.asked.worker_kind == "module"
    yield (f'import "{SHIM_PATH}";' if is_module else shim(call.asked, call.launch)).encode()
    async for chunk in chunks:
        yield chunk


def _can_unpack(reply: httpx.Response) -> bool:
    return reply.headers.get("content-encoding", "").lower() in ("", "identity", "gzip", "deflate")


def is_page(reply: httpx.Response) -> bool:
    kind = reply.headers.get("content-type", "").lower()
    return (
        kind.startswith("text/html")
        and "utf-16" not in kind
        and reply.status_code not in (204, 205, 206, 304)
        and not reply.headers.get("content-disposition", "").lower().startswith("attachment")
        and _can_unpack(reply)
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
