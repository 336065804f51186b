"""Lets a request use an earlier one's thread, and so its database connection.

Django would start a thread for each, and a new connection to SQLite must read the whole schema.
"""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from asgiref.sync import ThreadSensitiveContext
from django.db import connections

from grading.preview.calls import Receive, Scope, Send

MOST_IDLE = 8


class ReuseThreads:
    """No request waits for a thread: with none idle, it gets a new one."""

    def __init__(self, application: Any) -> None:
        self._application = application
        self._idle: list[ThreadPoolExecutor] = []

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        thread = self._idle.pop() if self._idle else ThreadPoolExecutor(1, "request")
        try:
            async with ThreadSensitiveContext(executor=thread):
                await self._application(scope, receive, send)
        except BaseException:
            _end(thread)  # Its view may still be at work.
            raise
        if len(self._idle) < MOST_IDLE:
            self._idle.append(thread)
        else:
            _end(thread)


def in_own_context(application: Any) -> Any:
    """A connection keeps the context of a request with a large body, and so its claim on a thread.

    A socket that is then opened on the same connection would be refused any thread.
    """

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        await asyncio.create_task(application(scope, receive, send), context=contextvars.Context())

    return call


def _end(thread: ThreadPoolExecutor) -> None:
    thread.submit(connections.close_all)
    thread.shutdown(wait=False)
