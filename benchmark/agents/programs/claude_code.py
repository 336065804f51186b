import json
from collections.abc import Sequence
from typing import Any

from benchmark.agents.base import LastingFault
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
from benchmark.artifacts.intake import StoredFile

# Commits would otherwise name the model. An imported session may be older than the clean-up age.
OWN_SETTINGS = {"attribution": {"commit": "", "pr": ""}, "cleanupPeriodDays": 36_500}


class ClaudeCode(Program):
    provider = "anthropic"
    transcript_folder = ".claude/projects/-workspace"

    def invoke(
        self, settings: Settings, message: str, session: Session | None, token: str
    ) -> Invocation:
        command = ["claude", "-p", "--verbose", "--dangerously-skip-permissions"]
        command += ["--input-format", "stream-json", "--output-format", "stream-json"]
        command += ["--model", settings.model, "--settings", json.dumps(OWN_SETTINGS)]
        command += ["--mcp-config", f"{HOME}/.claude/mcp.json", "--strict-mcp-config"]
        files: dict[str, str | StoredFile] = {
            ".claude/mcp.json": json.dumps({"mcpServers": settings.mcp_servers})
        }
        if settings.effort:
            command += ["--effort", settings.effort]
        if not settings.network:
            command += ["--disallowedTools", "WebSearch,WebFetch"]
        if settings.extra_prompt:
            command += ["--append-system-prompt-file", f"{HOME}/.claude/extra.txt"]
            files[".claude/extra.txt"] = settings.extra_prompt
        if session:
            command += ["--resume", session.id]
            files[f"{self.transcript_folder}/{session.id}.jsonl"] = session.file
        # `client_composed` turns off both /commands and @files.
        said = {"role": "user", "content": message}
        line = json.dumps({"type": "user", "message": said, "client_composed": True})
        variables = {
            "CLAUDE_CONFIG_DIR": f"{HOME}/.claude",
            "ANTHROPIC_BASE_URL": API_URL,
            "ANTHROPIC_API_KEY": token,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP": "1",  # Or an old Opus becomes the newest.
            "DISABLE_TELEMETRY": "1",
            "DISABLE_AUTOUPDATER": "1",
        }
        return Invocation(command, line + "\n", variables, files)

    def invoke_confined(self, settings: Settings, message: str, token: str) -> Invocation:
        invocation = self.invoke(settings, message, None, token)
        invocation.command.extend(["--tools", "", "--disable-slash-commands"])
        return invocation

    def check_servers(self, settings: Settings, output: bytes, offered: Sequence[str]) -> None:
        servers = (
            server for record in records(output) for server in record.get("mcp_servers") or []
        )
        if failed := [str(each.get("name")) for each in servers if each.get("status") == "failed"]:
            raise LastingFault(f"The MCP server {failed[0]} did not start. Check its command.")

    def ending(self, output: bytes) -> Ending:
        result = last(list(records(output)), "result")
        if result.get("is_error", True) or not result.get("num_turns"):
            raise unfinished(result.get("result") or result.get("errors"))
        return Ending(str(result.get("result") or ""), str(result.get("session_id")))

    def identify(self, record: Record) -> tuple[Any, bool] | None:
        if "sessionId" in record and "parentUuid" in record:
            return record["sessionId"], bool(record.get("isSidechain"))
        return None
