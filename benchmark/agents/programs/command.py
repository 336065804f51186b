"""Any command: a shell line of the lead's, which reads the message on standard input."""

import json
import posixpath
import re
from collections.abc import Sequence

from benchmark.agents.container import API_URL, HOME
from benchmark.agents.programs.base import Ending, Invocation, Program, Session
from benchmark.agents.settings import Settings
from benchmark.artifacts.intake import StoredFile

LONGEST_REPLY = 20_000
# Where each provider's own libraries look.
USUAL_VARIABLES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "", "ANTHROPIC_API_KEY"),
    "openai": ("OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "", "GEMINI_API_KEY"),
}


class Command(Program):
    transcript_folder = "transcripts"
    needs_session = False

    def invoke(
        self, settings: Settings, message: str, session: Session | None, token: str
    ) -> Invocation:
        variables = {
            "AGENT_MODEL": settings.model,
            "AGENT_EFFORT": settings.effort,
            "AGENT_EXTRA_PROMPT": settings.extra_prompt,
            "AGENT_MCP_SERVERS": json.dumps(settings.mcp_servers),
            "AGENT_TRANSCRIPTS": f"{HOME}/{self.transcript_folder}",
        }
        if settings.provider:
            url, suffix, key = USUAL_VARIABLES[settings.provider]
            variables |= {url: API_URL + suffix, key: token}
        files: dict[str, str | StoredFile] = {
            f"{self.transcript_folder}/{_inside(file.name)}": file
            for file in ([session.file, *session.others] if session else [])
        }
        return Invocation(["sh", "-c", settings.command], message, variables, files)

    def ending(self, output: bytes) -> Ending:
        return Ending(output.decode(errors="replace")[-LONGEST_REPLY:].strip())

    def session_in(self, files: Sequence[StoredFile], wanted: str = "") -> Session | None:
        return Session("", files[0], files[1:]) if files else None


def _inside(name: str) -> str:
    return posixpath.normpath(re.sub(r"^/*", "/", name)).lstrip("/") or "transcript"
