"""Graders' frequent requests, served on lasting threads of their own.

For each request Django's ASGI handler starts a thread, connects to the database, and goes to and
fro between the event loop and that thread for every middleware. That costs more than saving a
mark does. Here the same middleware and views run in one go, on a connection that stays open.
"""

import asyncio
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import lru_cache
from typing import IO, Any

from django.core import signals
from django.core.exceptions import RequestAborted
from django.core.handlers.asgi import ASGIHandler, get_script_prefix
from django.db import connection
from django.http import HttpResponseBase
from django.urls import set_script_prefix

from benchmark import right_of_way

# Python runs one thread at a time, and taking turns costs more than SQLite's waits give back.
THREADS = {"sqlite": 1, "postgresql": 4}
# Not lists, uploads or documents, which can take long, and nothing that streams.
PATHS = re.compile(
    r"/studies/[^/]+/grade/next/"
    r"|/grade/[^/]+/((state|mark|note|rate|write|send|withdraw|submit)/)?"
)
OWN_LIST = re.compile(r"/studies/[^/]+/grade/")  # It too goes ahead of jobs.


@lru_cache(maxsize=1)
def _line_for_states(loop: asyncio.AbstractEventLoop) -> asyncio.Semaphore:
    return asyncio.Semaphore(THREADS[connection.vendor])


class GraderLane(ASGIHandler):
    def __init__(self, others: Any) -> None:
        self.load_middleware(is_async=False)
        # After each query a thread must win Python's lock back. By default that takes 5 ms
        # whenever another is busy, as with a lead's report, and a mark makes twenty queries.
        sys.setswitchinterval(0.0005)
        self._others = others
        self._threads = ThreadPoolExecutor(THREADS[connection.vendor], "grader")

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if OWN_LIST.fullmatch(scope["path"]):
            with right_of_way.taken():
                await self._others(scope, receive, send)
            return
        if not PATHS.fullmatch(scope["path"]):
            await self._others(scope, receive, send)
            return
        try:
            body = await self.read_body(receive)
        except RequestAborted:
            return
        loop = asyncio.get_running_loop()
        # One change can send many pages for their state at once. A write need not wait for all.
        line = _line_for_states(loop) if scope["path"].endswith("/state/") else nullcontext()
        with right_of_way.taken():
            async with line:
                response = await loop.run_in_executor(self._threads, self._respond, scope, body)
        await self.send_response(response, send)

    def _respond(self, scope: Any, body: IO[bytes]) -> HttpResponseBase:
        with body:
            set_script_prefix(get_script_prefix(scope))
            signals.request_started.send(sender=type(self), scope=scope)
            request, response = self.create_request(scope, body)
            answer: HttpResponseBase = response or self.get_response(request)  # type: ignore[arg-type]
            # One to a server may be cut while idle, so there the settings decide how long it stays.
            if connection.vendor == "sqlite" and answer.status_code < 500:
                connection.close_at = None
            elif connection.vendor == "sqlite":
                connection.close()
            answer.close()
            return answer
