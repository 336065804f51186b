import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import tomli_w

from benchmark.agents.base import LastingFault
from benchmark.agents.calls import GEMINI_BUDGETS
from benchmark.agents.container import API_URL, HOME
from benchmark.agents.programs.base import (
    Ending,
    Invocation,
    Program,
    Record,
    Session,
    last,
    records,
    unfinished,
)
from benchmark.agents.settings import Settings
from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile

OWN_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "sessionRetention": {"enabled": False}},
}


class GeminiCli(Program):
    provider = "gemini"
    transcript_folder = ".gemini/tmp/workspace/chats"

    def invoke(
        self, settings: Settings, message: str, session: Session | None, token: str
    ) -> Invocation:
        config: Record = {**OWN_SETTINGS, "mcpServers": settings.mcp_servers}
        if settings.effort:
            config["modelConfigs"] = {"customOverrides": _thinking(settings)}
        if not settings.network:
            config["tools"] = {"exclude": ["google_web_search", "web_fetch"]}
        files: dict[str, str | StoredFile] = {
            ".gemini/settings.json": json.dumps(config),
            ".gemini/projects.json": json.dumps({"projects": {"/workspace": "workspace"}}),
            ".gemini/tmp/workspace/.project_root": "/workspace",
        }
        if settings.extra_prompt:
            files[".gemini/GEMINI.md"] = settings.extra_prompt
        command = ["gemini", "--skip-trust", "--approval-mode", "yolo", "-o", "stream-json"]
        command += ["-m", settings.model]
        if session:
            command += ["--resume", session.id]
            suffix = "json" if _whole_document(session.file) else "jsonl"
            name = f"session-2000-01-01T00-00-{session.id[:8]}.{suffix}"
            files[f"{self.transcript_folder}/{name}"] = session.file
        variables = {
            "GEMINI_CLI_HOME": HOME,
            "GEMINI_API_KEY": token,
            "GOOGLE_GEMINI_BASE_URL": API_URL,
        }
        return Invocation(command, _literal(message), variables, files)

    def invoke_confined(self, settings: Settings, message: str, token: str) -> Invocation:
        invocation = self.invoke(settings, message, None, token)
        # Its setting `tools.core` would take the servers' tools away too.
        rules = [{"toolName": "*", "decision": "deny", "priority": 900}]
        rules += [
            {"mcpName": name, "toolName": "*", "decision": "allow", "priority": 901}
            for name in settings.mcp_servers
        ]
        invocation.files[".gemini/policies/confined.toml"] = tomli_w.dumps({"rule": rules})
        return invocation

    def ending(self, output: bytes) -> Ending:
        found = list(records(output))
        if last(found, "result").get("status") != "success":
            raise unfinished(last(found, "result").get("error") or last(found, "error"))
        reply = ""
        for record in found:
            if record.get("type") == "tool_use":
                reply = ""
            elif record.get("role") == "assistant":
                reply += str(record.get("content", ""))
        return Ending(reply, str(last(found, "init").get("session_id")))

    def check_servers(self, settings: Settings, output: bytes, offered: Sequence[str]) -> None:
        for name in settings.mcp_servers:
            # It shortens a long name in the middle.
            if not any(tool.startswith("mcp_") and name[:24] in tool for tool in offered):
                raise LastingFault(f"The MCP server {name} gave no tools. Check its command.")

    def identify(self, record: Record) -> tuple[Any, bool] | None:
        if "sessionId" in record and "projectHash" in record:
            return record["sessionId"], record.get("kind") == "subagent"
        return None

    def opening(self, file: StoredFile) -> Iterator[Record]:
        yield from super().opening(file)
        if document := _whole_document(file):
            yield document


def _thinking(settings: Settings) -> list[Record]:
    """By family, as the program may put another model in place of the one that it is given.

    Gemini 2.5 takes a budget and later models a level. The API refuses a call with both.
    """
    level = {"thinkingLevel": settings.effort.upper()}
    budget = {"thinkingBudget": GEMINI_BUDGETS.get(settings.effort, GEMINI_BUDGETS["low"])}
    unlisted = {"model": settings.model, "isChatModel": True}
    return [
        {"match": match, "modelConfig": {"generateContentConfig": {"thinkingConfig": thinking}}}
        for match, thinking in (
            ({"model": "chat-base-2.5"}, budget),
            ({"model": "chat-base-3"}, level),
            (unlisted, budget if "gemini-2." in settings.model else level),
        )
    ]


def _whole_document(file: StoredFile) -> Record | None:
    """Older versions kept a session as one indented object."""
    with blobs.path_of(file.blob).open("rb") as content, suppress(ValueError, RecursionError):
        if content.readline(8).strip() == b"{":
            return dict(json.loads(b"{" + content.read()))
    return None


def _literal(message: str) -> str:
    """Gemini CLI has no way to turn off /commands and @files, only to escape them."""
    opening = "Message:\n\n" if message.lstrip().startswith(("/", "?")) else ""
    return opening + message.replace("@", "\\@")
