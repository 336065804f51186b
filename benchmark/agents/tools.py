"""Tools that the worker lends to an agent, in place of all of its program's own.

The program finds them on an MCP server, whose requests leave the container as model calls do.
"""

import base64
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from benchmark.agents.calls import Call, Json
from benchmark.agents.container import API_URL, HOME
from benchmark.agents.settings import Settings

PATH = "/lent-tools"
_SERVER = "tool_server.js"
_PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18")  # They agree on all that is used here.


@dataclass(frozen=True)
class Answer:
    text: str
    is_error: bool = False
    picture: bytes = b""
    content_type: str = ""


class Tools(Protocol):
    name: str

    def listed(self) -> Sequence[Json]:
        """Each with its `name`, `description` and `inputSchema`."""

    def use(self, name: str, arguments: Any) -> Answer:
        """The arguments are as the agent gave them. An exception ends the agent."""

    def checkpoint(self) -> None:
        """Called several times a second. An exception ends the agent."""


def with_server(settings: Settings, tools: Tools) -> Settings:
    server = {"command": "node", "args": [f"{HOME}/{_SERVER}", API_URL + PATH]}
    return replace(settings, mcp_servers={tools.name: server})


def server_files() -> dict[str, str]:
    return {_SERVER: Path(__file__).with_name(_SERVER).read_text(encoding="utf-8")}


def serve(tools: Tools, call: Call, say: Callable[..., None]) -> None:
    outcome = _outcome(tools, call.request.get("method"), call.request.get("params"))
    say("head", status=200, headers={"content-type": "application/json"})
    say("data", data=json.dumps(outcome).encode())
    say("end")


def _outcome(tools: Tools, method: Any, params: Any) -> Json:
    params = params if isinstance(params, dict) else {}
    result: Json
    match method:
        case "initialize":
            asked = params.get("protocolVersion")
            result = {
                "protocolVersion": asked if asked in _PROTOCOLS else _PROTOCOLS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": tools.name, "version": "1"},
            }
        case "ping":
            result = {}
        case "tools/list":
            result = {"tools": tools.listed()}
        case "tools/call":
            answer = tools.use(str(params.get("name")), params.get("arguments") or {})
            result = {
                "content": [{"type": "text", "text": answer.text}],
                "isError": answer.is_error,
            }
            if answer.picture:
                data = base64.b64encode(answer.picture).decode()
                picture = {"type": "image", "data": data, "mimeType": answer.content_type}
                result["content"].append(picture)
        case _:
            return {"error": {"code": -32601, "message": "There is no such method."}}
    return {"result": result}
