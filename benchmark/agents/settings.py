"""An agent's settings: the configuration that it is given afresh on every turn."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from django.conf import settings as site

from benchmark.agents.providers import PROVIDERS
from benchmark.inputs import BadInput

TITLES = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "gemini-cli": "Gemini CLI",
    "command": "Any command",
}
EFFORTS = {
    "claude-code": ("low", "medium", "high", "xhigh", "max"),
    "codex": ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra"),
    "gemini-cli": ("minimal", "low", "medium", "high"),
}
EFFORT_WORDS = {word for words in EFFORTS.values() for word in words}
ONLY_FOR_COMMANDS = ("command", "provider")
LONGEST_TEXT = 30_000
_NAME = re.compile(r"\w[\w.:/@\[\]-]{0,199}", re.ASCII)


@dataclass(frozen=True)
class Settings:
    model: str = ""
    effort: str = ""
    extra_prompt: str = ""
    mcp_servers: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    network: bool = False
    image: str = ""
    most_minutes: float = 60
    most_dollars: float = 25
    command: str = ""
    provider: str = ""


def check(agent: str, settings: Mapping[str, Any]) -> None:
    if agent in site.AGENTS:
        return  # Such an agent has settings of its own.
    if agent not in TITLES:
        raise BadInput(f"There is no agent '{agent}'. Use one of: {', '.join(TITLES)}.")
    known = [
        f.name for f in fields(Settings) if agent == "command" or f.name not in ONLY_FOR_COMMANDS
    ]
    problems = [
        f"'{name}' is not a setting of {agent}. Use {', '.join(known)}."
        for name in settings
        if name not in known
    ]
    problems += [
        f"The setting '{name}' {problem}."
        for name, value in settings.items()
        if name in known and (problem := _problem(agent, name, value))
    ]
    # Left to itself, a program may resume a conversation with another model than it began with.
    needed = "command" if agent == "command" else "model"
    if settings.get(needed, "") == "":
        problems.append(f"The agent {agent} needs the setting '{needed}'. Add it.")
    if problems:
        raise BadInput(*problems)


def read(agent: str, settings: Mapping[str, Any]) -> Settings:
    check(agent, settings)
    return Settings(**{**settings, "effort": settings.get("effort", "").lower()})


def _problem(agent: str, name: str, value: Any) -> str:
    if name == "network":
        return "" if isinstance(value, bool) else "must be true or false"
    if name in ("most_minutes", "most_dollars"):
        is_number = isinstance(value, int | float) and not isinstance(value, bool)
        return "" if is_number and 0 < value < math.inf else "must be a number above 0"
    if name == "mcp_servers":
        return _problem_with_servers(value)
    if not _is_text(value):
        return f"must be text, in quotes, of up to {LONGEST_TEXT:,} characters"
    choices = {"effort": EFFORTS.get(agent), "provider": tuple(PROVIDERS)}.get(name)
    if value and choices and (value.lower() if name == "effort" else value) not in choices:
        return f"is '{value}'. Use one of: {', '.join(choices)}"
    if value and name in ("model", "image") and not _NAME.fullmatch(value):
        return f"is '{value}', which cannot be a name. Use letters, digits and . : / - only"
    return ""


def _problem_with_servers(servers: Any) -> str:
    if not isinstance(servers, Mapping):
        return "must be a table from each server's name to its command, args and env"
    for name, server in servers.items():
        if not re.fullmatch(r"[A-Za-z0-9_-]+", str(name)):
            return f"names '{name}'. Use letters, digits, hyphens and underscores in a name"
        if not isinstance(server, Mapping) or not server.get("command"):
            return f"has no command for '{name}'. Give it one"
        args, env = server.get("args", []), server.get("env", {})
        well_formed = (
            server.keys() <= {"command", "args", "env"}
            and isinstance(args, list)
            and isinstance(env, Mapping)
            and all(map(_is_text, [server["command"], *args, *env.values()]))
        )
        if not well_formed:
            return f"is wrong for '{name}'. Give only command (text), args (texts) and env (texts)"
    return ""


def _is_text(value: Any) -> bool:
    return isinstance(value, str) and len(value) <= LONGEST_TEXT and "\0" not in value
