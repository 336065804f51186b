"""The kinds of job. A handler may run again after a crash, so it must be safe to repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import TypeVar

from django.conf import settings

Work = TypeVar("Work", bound=Callable[..., None])

# How many jobs of each lane one worker runs at once. Lanes keep builds from holding up restarts.
LANES = {"build": 2, "launch": 6, "agent": 2, "delivery": 8, "exchange": 2, "team": 1, "upkeep": 1}


@dataclass(frozen=True)
class Handler:
    name: str
    work: Callable[..., None]
    lane: str
    every: float | None
    gave_up: Callable[..., None] | None


_handlers: dict[str, Handler] = {}
shutdown_hooks: list[Callable[[], None]] = []


@cache
def handlers() -> dict[str, Handler]:
    """Loaded on first use, which spares most commands a third of their start."""
    for module in settings.JOB_MODULES:
        import_module(module)
    return _handlers


def handler(
    name: str,
    *,
    lane: str,
    every: float | None = None,
    gave_up: Callable[..., None] | None = None,
) -> Callable[[Work], Work]:
    """Registers a job under a name, which is stored and so must stay.

    With `every`, a worker queues it at start and then after that many seconds.
    `gave_up` gets the last error and the job's arguments once no tries are left.
    """

    def register(work: Work) -> Work:
        _handlers[name] = Handler(name, work, lane, every, gave_up)
        return work

    return register


def at_shutdown(hook: Callable[[], None]) -> Callable[[], None]:
    shutdown_hooks.append(hook)
    return hook
