"""Keeps the start of what a pane may have downloaded, until its shim asks for that.

No script sees a file that the browser saves, and asking the app again could change it.
"""

import base64
import json
import zlib
from collections.abc import AsyncIterator
from email.message import Message

import httpx

from grading.preview import repeats
from grading.preview.calls import Asked, Call
from grading.preview.replies import Reply

MOST_BYTES = 128 * 2**10
MOST_KEPT = 5
KEEP_SECONDS = 40  # The shim has stopped asking by then.


def may_be_one(call: Call, reply: httpx.Response) -> bool:
    """Only the page is sure which links say `download`, so it has the last word."""
    is_html = reply.headers.get("content-type", "").lower().startswith("text/html")
    is_shown = is_html and _disposition(reply).get_content_disposition() != "attachment"
    has_body = reply.status_code != 204 and not 300 <= reply.status_code < 400
    return has_body and (call.asked.is_download or (call.asked.is_navigation and not is_shown))


def _disposition(reply: httpx.Response) -> Message:
    message = Message()
    message["content-disposition"] = reply.headers.get("content-disposition", "")
    return message


async def watched(
    chunks: AsyncIterator[bytes], call: Call, reply: httpx.Response
) -> AsyncIterator[bytes]:
    head, size = b"", 0
    async for chunk in chunks:
        head, size = head + chunk[: MOST_BYTES - len(head)], size + len(chunk)
        yield chunk
    content = _unpacked(head, reply.headers.get("content-encoding", "").lower())
    is_whole = content is not None and size == len(head) and len(content) < MOST_BYTES
    disposition = _disposition(reply)
    found = {
        "method": call.asked.method,
        "target": call.asked.target,
        "status": reply.status_code,
        "type": reply.headers.get("content-type", "")[:200],
        "isAttached": disposition.get_content_disposition() == "attachment",
        "name": disposition.get_filename("")[:500],
        "size": len(content or b"") if is_whole else size,
        "head": None if content is None else base64.b64encode(content).decode(),
    }
    earlier = await repeats.ask(repeats.store().get, _key(call.asked)) or []
    kept = [*earlier, found][-MOST_KEPT:]
    await repeats.ask(repeats.store().set, _key(call.asked), kept, KEEP_SECONDS)


def _unpacked(head: bytes, encoding: str) -> bytes | None:
    if encoding in ("", "identity"):
        return head
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(head, MOST_BYTES)
    except zlib.error:
        return None


async def take(asked: Asked) -> Reply:
    """Each is handed out once."""
    if found := await repeats.ask(repeats.store().get, _key(asked)):
        await repeats.ask(repeats.store().delete, _key(asked))
    return Reply(200, json.dumps(found or []), "application/json")


def _key(asked: Asked) -> str:
    return f"downloads-{asked.label}"
