"""Keeps a request that the shim repeats from reaching the app twice.

Over HTTP/1.1 Chromium drops only what it has not sent. But it may drop the step after a redirect,
and the shim then repeats the whole chain. Over HTTP/2 it also drops what is under way.

A navigation can carry no key, so the shim asks whether it arrived before repeating it.
"""

import asyncio
import hashlib
import json
import logging
import time
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import parse_qsl, unquote

from django.conf import settings
from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.locmem import LocMemCache
from django.core.cache.backends.redis import RedisCache

from grading.preview import replies
from grading.preview.admissions import in_background
from grading.preview.calls import Asked
from grading.preview.replies import Reply

logger = logging.getLogger(__name__)

KEEP_SECONDS = 600
READING_METHODS = ("GET", "HEAD", "OPTIONS")


class Repeats:
    """What an earlier try of one request led to."""

    def __init__(self, asked: Asked) -> None:
        self._asked = asked
        key, self._attempt = (asked.note.key, asked.note.attempt) if asked.note else ("", "")
        self._key = key and _digest(asked.label, key, asked.method, asked.target)

    async def earlier_reply(self) -> Reply | None:
        """The reply to give again, or None if the request is now to be sent to the app."""
        if self._key and self._attempt:
            unknown = ("", replies.LOST) if self._is_write else None
            earlier = await ask(store().get, self._key, otherwise=unknown)
            # Within one try, a redirect may lead back to the same address.
            if earlier and earlier[0] != self._attempt:
                reply: Reply = earlier[1]
                await self.remember(reply)
                return reply
        if self._is_write:
            await self.remember(replies.LOST)
        return None

    async def remember(self, reply: Reply) -> None:
        if self._key:
            await ask(store().set, self._key, (self._attempt, reply))

    async def remember_answered(self) -> None:
        """Over HTTP/1.1 no reply is dropped, so another try means that the browser refused it."""
        if not self._key or self._asked.scheme != "http":
            return
        remembering = self.remember(replies.network_error(self._asked, "invalid"))
        if self._is_write:
            await remembering
        else:
            in_background(remembering)  # No file should wait for Redis.

    @property
    def _is_write(self) -> bool:
        return self._asked.method not in READING_METHODS


async def note_navigation(asked: Asked) -> None:
    if asked.scheme == "http":  # The shim asks nowhere else.
        key = _digest(asked.label, asked.method, asked.scope["path"])
        await ask(store().set, key, time.time())


async def last_navigation(asked: Asked) -> Reply:
    """How many seconds ago the navigation that the query names last arrived, or null if never."""
    query = dict(parse_qsl(asked.scope["query_string"].decode("latin-1")))
    key = _digest(asked.label, query.get("method", ""), unquote(query.get("path", "")))
    arrived_at = await ask(store().get, key, otherwise=time.time())
    return Reply(200, json.dumps(arrived_at and time.time() - arrived_at), "application/json")


def _digest(*words: str) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()


async def ask(method: Callable[..., Any], *arguments: Any, otherwise: Any = None) -> Any:
    if not settings.TEAM:
        return method(*arguments)
    try:
        return await asyncio.to_thread(method, *arguments)
    except Exception as error:  # An app must not look broken while Redis is away.
        logger.debug("Could not look for an earlier try of a request: %s", error)
        return otherwise


@cache
def store() -> BaseCache:
    """In a team, the next try may come to another process."""
    common = {"TIMEOUT": KEEP_SECONDS, "KEY_PREFIX": f"firsttry-{settings.INSTALLATION_ID}-repeats"}
    if settings.TEAM:
        patience = {"socket_connect_timeout": 1, "socket_timeout": 1}
        return RedisCache(settings.REDIS_URL, {**common, "OPTIONS": patience})
    return LocMemCache("repeats", {**common, "OPTIONS": {"MAX_ENTRIES": 20_000}})
