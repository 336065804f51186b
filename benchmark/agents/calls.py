"""Reads what a call asks of its provider, in the dialects of Anthropic, OpenAI and Gemini."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from benchmark.inputs import storable

Json = dict[str, Any]

# Gemini 2.5 takes a number of tokens. These are Google's own equivalents of the efforts.
GEMINI_BUDGETS = {"low": 1024, "medium": 8192, "high": 24_576}

_NO_MODEL_CALL = re.compile(r"count_?tokens|/search$", re.I)
_CONVERSATION = ("system", "instructions", "systemInstruction", "messages", "input", "contents")
_NEW_EACH_TIME = ("metadata", "client_metadata", "prompt_cache_key", "user", "safety_identifier")
# The provider runs these itself, so the container's want of a network does not hold them back.
_WEB_TOOL = re.compile(r"web_(search|fetch).*|mcp|google_?search.*|url_?context", re.I)
# Claude Code only names most tools until they are needed, and Codex describes them inside another.
_NAMED_TOOLS = re.compile(r"deferred tools are now available via ToolSearch.*((?:\n[\w.-]+)+)")
_INNER_TOOL = re.compile(r"^### `([\w.-]+)`$", re.M)


@dataclass(frozen=True)
class Call:
    url: str
    headers: Mapping[str, str]
    body: bytes

    @cached_property
    def request(self) -> Json:
        return _object(self.body)

    @property
    def asks_a_model(self) -> bool:
        return not _NO_MODEL_CALL.search(self.url.partition("?")[0])

    @property
    def model(self) -> str:
        named = re.search(r"/models/([^:]+):", self.url)
        return storable(named[1] if named else str(self.request.get("model", "")))[:200]

    @property
    def effort(self) -> str:
        """As a plan would declare it, where there is such a word. Blank: none was sent."""
        request = self.request
        thinking = _get(request, "generationConfig", "thinkingConfig")
        word = (
            _get(request, "output_config", "effort")
            or _get(request, "reasoning", "effort")
            or request.get("reasoning_effort")
            or _get(thinking, "thinkingLevel")
        )
        if self._is_ultra:
            return "ultra"
        said = [str(word).lower()] if word else []
        if (budget := _get(thinking, "thinkingBudget")) is not None:
            names = (name for name, tokens in GEMINI_BUDGETS.items() if tokens == budget)
            said.append(next(names, f"{budget} tokens"))
        return storable(" and ".join(said))[:60]

    @property
    def _is_ultra(self) -> bool:
        """No API has that effort: Codex sends a high one, and tells the model to delegate."""
        if self._codex_turn.get("reasoning_effort") != "ultra":
            return False
        modes = re.findall(r"<multi_agent_mode>(\w+)", self.system_prompt)
        return modes[-1:] == ["Proactive"]

    @cached_property
    def tools(self) -> tuple[str, ...]:
        names = list(_tool_names(self._offered))
        if "ToolSearch" in names:
            names += " ".join(_NAMED_TOOLS.findall(self.text)).split()
        return tuple(dict.fromkeys(storable(name)[:200] for name in names))

    @property
    def web_tools(self) -> list[str]:
        """Those with which the provider would reach the internet for the agent."""
        fields = ("web_search_options", "mcp_servers")
        kinds = [name for name in fields if self.request.get(name) not in (None, [])]
        for tool in (each for tools in self._offered for each in _list(tools)):
            if isinstance(tool, dict) and tool.get("external_web_access") is not False:
                kinds += filter(_WEB_TOOL.fullmatch, [str(tool.get("type")), *tool])
        return kinds

    @property
    def is_a_helpers(self) -> bool:
        """Whether the program itself marks it as a subagent's, or as a summary."""
        return (
            any(name in self.headers for name in ("x-claude-code-agent-id", "x-openai-subagent"))
            or self._codex_turn.get("request_kind", "turn") != "turn"
            or self.url.partition("?")[0].endswith("/compact")
            or (self.user_agent.startswith("GeminiCLI") and "complete_task" in self.tools)
        )

    @property
    def user_agent(self) -> str:
        return self.headers.get("user-agent", "")

    @cached_property
    def system_prompt(self) -> str:
        own = [self.request.get(name) for name in ("system", "instructions", "systemInstruction")]
        own += [item for item in self._said if _get(item, "role") in ("system", "developer")]
        return storable("\n\n".join(_texts(own)))

    @property
    def text(self) -> str:
        """All that the model is given to read, but for its tools."""
        return "\n\n".join(_texts([self.request.get(name) for name in _CONVERSATION]))

    @property
    def options(self) -> Json:
        """What else it sets, such as a temperature or a longer context."""
        others = self.request.keys() - {*_CONVERSATION, *_NEW_EACH_TIME, "model", "tools"}
        betas = sorted(self.headers.get("anthropic-beta", "").split(","))
        return {name: self.request[name] for name in others} | {"anthropic-beta": betas}

    @property
    def _said(self) -> list[Any]:
        return [*_list(self.request.get("input")), *_list(self.request.get("messages"))]

    @property
    def _offered(self) -> list[Any]:
        return [self.request.get("tools"), *(_get(item, "tools") for item in self._said)]

    @property
    def _codex_turn(self) -> Json:
        return _object(self.headers.get("x-codex-turn-metadata", ""))


def _object(text: str | bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), dict):
            return parsed
    return {}


def _tool_names(tools: Any, prefix: str = "") -> Iterator[str]:
    for tool in _list(tools):
        name = _get(tool, "name") or _get(tool, "function", "name")
        if isinstance(tool, list):
            yield from _tool_names(tool, prefix)
        elif inner := _get(tool, "functionDeclarations") or _get(tool, "tools"):
            yield from _tool_names(inner, f"{name}." if name else "")
        elif name := name or _get(tool, "type"):
            yield f"{prefix}{name}"
            if name == "exec":
                yield from _INNER_TOOL.findall(str(tool.get("description")))
        elif isinstance(tool, dict):
            yield from sorted(tool.keys() - {"functionDeclarations"})  # As {"googleSearch": {}}.


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([value.get(name) for name in ("text", "content", "parts")])
    else:
        for each in _list(value):
            yield from _texts(each)


def _get(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
