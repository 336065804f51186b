"""What an agent adapter is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from django.conf import settings
from django.utils.module_loading import import_string

from benchmark.studies.spend import Spend


class AgentFault(Exception):
    """The agent could not be asked. That is never held against the run."""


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
    def correct(self, request: Request) -> Reply: ...


def agent_named(name: str) -> Agent:
    if name not in settings.AGENTS:
        raise AgentFault(f"There is no adapter for the agent '{name}'.")
    agent: Agent = import_string(settings.AGENTS[name])()
    return agent
