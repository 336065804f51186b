"""What an agent is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from benchmark.studies.spend import Spend


class AgentFault(Exception):
    """The agent could not be asked. That is never held against the run.

    The message is for leads only. `spend` is what the attempt used up, where that is known.
    """

    def __init__(self, message: str, spend: Spend | None = None) -> None:
        super().__init__(message)
        self.spend = spend


class LastingFault(AgentFault):
    """Asking again would end the same way, or spend as much again."""


class NotSetUp(LastingFault):
    """A key or an image is missing or refused, so other runs would end the same way."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Spend(0, 0, 0, 0, 0))


class OverLimit(LastingFault):
    """The agent was stopped at its limit on time or spend."""


@dataclass(frozen=True)
class Request:
    workspace: Path  # A copy of the revision, for the agent to change.
    message: str
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Reply:
    text: str
    transcript: bytes | None = None
    spend: Spend | None = None


class Agent(Protocol):
    """Our own code, such as the demo's, which needs no container. The AGENTS setting names it."""

    def correct(self, request: Request) -> Reply: ...
