"""Reads what an agent's calls ask of its provider."""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

Json = dict[str, Any]


class CallLog:
    def __init__(self) -> None:
        # From the call that offered the most tools, which is the agent's and no helper's.
        self.tools: list[str] = []
        self.system_prompt = self.user_agent = ""
        self._lock = threading.Lock()

    def note(self, url: str, headers: Mapping[str, str], body: bytes) -> None:
        if re.search("count_?tokens", url.partition("?")[0], re.I):
            return
        request = None
        with suppress(ValueError, RecursionError):
            request = json.loads(body)
        said = [*_list(_get(request, "input")), *_list(_get(request, "messages"))]
        offered = [_get(request, "tools"), *(_get(item, "tools") for item in said)]
        tools = list(dict.fromkeys(_tool_names(offered)))
        with self._lock:
            if len(tools) > len(self.tools) or not self.user_agent:
                own = [_get(request, n) for n in ("system", "instructions", "systemInstruction")]
                own += [item for item in said if _get(item, "role") in ("system", "developer")]
                self.tools, self.user_agent = tools, headers.get("user-agent") or "unknown"
                self.system_prompt = "\n\n".join(_texts(own))


def _tool_names(tools: Any, prefix: str = "") -> Iterator[str]:
    for tool in _list(tools):
        name = _get(tool, "name") or _get(tool, "function", "name")
        if isinstance(tool, list):
            yield from _tool_names(tool, prefix)
        elif inner := _get(tool, "functionDeclarations") or _get(tool, "tools"):
            yield from _tool_names(inner, f"{name}." if name else "")
        elif name := name or _get(tool, "type"):
            yield f"{prefix}{name}"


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
