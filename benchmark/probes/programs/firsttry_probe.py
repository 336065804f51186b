"""What a script imports, as `firsttry_probe`. See docs/reference/probes.md."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from benchmark.probes.programs.app import App, CannotTell, DidNotRestart

__all__ = [
    "App",
    "CannotTell",
    "DidNotRestart",
    "Finding",
    "criterion",
    "fails",
    "unknown",
    "works",
]


@dataclass(frozen=True)
class Finding:
    result: str
    why: str


Function = TypeVar("Function", bound=Callable[[App], Finding])

functions: dict[str, Callable[[App], Finding]] = {}  # By criterion key, in the script's order.


def criterion(key: str | int) -> Callable[[Function], Function]:
    """Marks the function that tries the criterion with this key."""

    def register(function: Function) -> Function:
        functions[str(key)] = function
        return function

    return register


def works(why: str = "") -> Finding:
    return Finding("works", str(why))


def fails(why: str = "") -> Finding:
    return Finding("fails", str(why))


def unknown(why: str = "") -> Finding:
    return Finding("unknown", str(why))
