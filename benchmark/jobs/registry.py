"""The kinds of job. A handler may run again after a crash, so it must be safe to repeat."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TypeVar

from django.conf import settings

logger = logging.getLogger(__name__)
Work = TypeVar("Work", bound=Callable[..., None])

# The queues, and how many jobs of each one process does at once. So no build holds up a restart.
CAPACITY = {
    "build": 2,
    "launch": 6,
    "browser": 1,
    "agent-probe": 1,
    "agent": 2,
    "delivery": 8,
    "exchange": 2,
    "team": 1,
    "upkeep": 1,
}


@dataclass(frozen=True)
class Handler:
    name: str
    work: Callable[..., None]
    queue: str
    every: float | None
    on_each_worker: bool
    gave_up: Callable[..., None] | None


_handlers: dict[str, Handler] = {}
_shutdown_hooks: list[Callable[[], None]] = []


@cache
def handlers() -> dict[str, Handler]:
    """Loaded on first use, which spares most commands a third of their start."""
    for module in settings.JOB_MODULES:
        import_module(module)
    return _handlers


def handler(
    name: str,
    *,
    queue: str,
    every: float | None = None,
    on_each_worker: bool = False,
    gave_up: Callable[..., None] | None = None,
) -> Callable[[Work], Work]:
    """Registers a job under a name, which is stored and so must stay.

    With `every`, it is upkeep: done at start and then after that many seconds. A team does that
    once, unless it concerns a worker's own engine and so is `on_each_worker`.
    `gave_up` gets the last error and the job's arguments once no tries are left.
    """

    def register(work: Work) -> Work:
        _handlers[name] = Handler(name, work, queue, every, on_each_worker, gave_up)
        return work

    return register


def at_shutdown(hook: Callable[[], None]) -> None:
    _shutdown_hooks.append(hook)


def shut_down() -> None:
    for hook in _shutdown_hooks:
        try:
            hook()
        except Exception:
            logger.exception("Could not tidy up; the next start will.")
