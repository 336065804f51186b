"""Tells open pages that something changed. A notice has no content: pages fetch what is new."""

import asyncio

from channels.layers import get_channel_layer
from django.db import transaction

_server_loop: asyncio.AbstractEventLoop | None = None


def deliver_on(loop: asyncio.AbstractEventLoop | None) -> None:
    global _server_loop
    _server_loop = loop


def owner_topic(owner: str) -> str:
    return f"owner.{owner}"


def study_topic(study_id: int) -> str:
    return f"study.{study_id}"


def announce(topic: str, event: str = "changed") -> None:
    """Calls `notice` on the topic's consumers once the transaction commits. Any thread may."""

    def send() -> None:
        layer = get_channel_layer()
        # The in-memory layer is not thread-safe, so it is only touched on the server's loop.
        if layer is not None and _server_loop is not None:
            message = {"type": "notice", "event": event}
            asyncio.run_coroutine_threadsafe(layer.group_send(topic, message), _server_loop)

    transaction.on_commit(send)
