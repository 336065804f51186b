"""Lets graders' requests go ahead of the jobs that run in the same process.

Python runs one thread at a time, and a thread loses its turn at every row that it reads. Beside a
job, a mark would take several times as long as it does alone. So a job pauses before a query, for
a bounded time, and never inside a transaction that a grader may wait for.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.db import connection

LONGEST_PAUSE = 0.25
# One request brings the next at once: a submission, its claim, the page and its state.
GAP = 0.006

_under_way: set[object] = set()
_quiet_from = 0.0
_line = threading.Lock()
_yields = ContextVar("yields", default=False)


@contextmanager
def taken() -> Iterator[None]:
    global _quiet_from
    _under_way.add(request := object())
    try:
        yield
    finally:
        _quiet_from = time.monotonic() + GAP
        _under_way.discard(request)


@contextmanager
def yielded() -> Iterator[None]:
    token = _yields.set(True)
    try:
        with connection.execute_wrapper(_before_query):
            yield
    finally:
        _yields.reset(token)


def give_way() -> None:
    if _yields.get() and _is_busy():
        with _line:  # So that however many wait, one at a time gets through a rush.
            until = time.monotonic() + LONGEST_PAUSE
            while _is_busy() and time.monotonic() < until:
                time.sleep(GAP)


def _is_busy() -> bool:
    return bool(_under_way) or time.monotonic() < _quiet_from


def _before_query(execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
    # On SQLite, a writer gives way before it takes its turn, which comes before its BEGIN.
    if not (connection.in_atomic_block or sql.startswith("BEGIN")):
        give_way()
    return execute(sql, *rest)
