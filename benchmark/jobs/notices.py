"""Tells open pages that something changed. A notice has no content: pages fetch what is new."""

import asyncio
import logging

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

logger = logging.getLogger(__name__)

WORK_TOPIC = "work"  # Wakes the workers.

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
        # The in-memory layer is not thread-safe, so it is only touched on the server's loop.
        if _server_loop is not None:
            asyncio.run_coroutine_threadsafe(_send(topic, event), _server_loop)
        elif settings.TEAM:
            async_to_sync(_send)(topic, event)

    transaction.on_commit(send)


async def _send(topic: str, event: str) -> None:
    try:
        if layer := get_channel_layer():
            await layer.group_send(topic, {"type": "notice", "event": event})
    except Exception as error:  # Pages fetch anew when Redis is back, and workers also poll.
        logger.debug("A notice was not sent: %s", error)
