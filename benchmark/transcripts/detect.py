"""Tells an agent's transcript from other files, by its content."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.inputs import decode

MOST_BYTES = 32 << 20
MOST_LINES = 200
# Logs may start with lines that are not JSON; any other transcript starts with a bracket.
LOG_SUFFIXES = {".jsonl", ".ndjson", ".log", ".txt", ".out"}
ROLES = {"system", "developer", "user", "assistant", "tool", "function"}
TELLING_KEY = re.compile(
    r'"(sessionId|session_id|schema_version|session_meta|thread\.started|role)"'
)
# For a single document that was cut short, or is too large to parse.
OPENINGS = {
    "atif": re.compile(r'\s*\{\s*"schema_version"\s*:\s*"ATIF-'),
    "gemini-session": re.compile(r'\s*\{\s*"sessionId"\s*:\s*"[^"]*"\s*,\s*"projectHash"'),
}


@dataclass(frozen=True)
class Detection:
    format: str
    # A bare list of messages could as well be a chat app's own data.
    certain: bool = True


def detect_file(path: Path, name: str) -> Detection | None:
    with path.open("rb") as content:
        head = content.read(512)
        bracketed = decode(head).lstrip().startswith(("{", "["))
        if not bracketed and Path(name).suffix.lower() not in LOG_SUFFIXES:
            return None
        return detect(head + content.read(MOST_BYTES))


def detect(data: bytes) -> Detection | None:
    text = decode(data)
    if not TELLING_KEY.search(text):
        return None
    document = _parse(text)
    if document is None:
        lines = re.split(r"[\r\n]+", text, maxsplit=MOST_LINES)[:MOST_LINES]
        records = [record for line in lines if isinstance(record := _parse(line), dict)]
    else:
        records = document if isinstance(document, list) else [document]
    for record in records[:MOST_LINES]:
        if isinstance(record, dict) and (name := _format_of(record)):
            return Detection(name)
    for name, opening in OPENINGS.items():
        if opening.match(text):
            return Detection(name)
    return _plain_messages(document.get("messages") if isinstance(document, dict) else records)


def _parse(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _format_of(record: dict[str, Any]) -> str:
    kind = record.get("type")
    if str(record.get("schema_version")).startswith("ATIF-"):
        return "atif"
    if "sessionId" in record and "parentUuid" in record:
        return "claude-session"
    if "sessionId" in record and "projectHash" in record:
        return "gemini-session"
    if kind == "session_meta" and isinstance(record.get("payload"), dict):
        return "codex-rollout"
    if kind == "thread.started" and "thread_id" in record:
        return "codex-exec"
    return _format_with_session_id(record) if "session_id" in record else ""


def _format_with_session_id(record: dict[str, Any]) -> str:
    """Apps have sessions too, so each of these asks for more than the id."""
    kind, message, stats = record.get("type"), record.get("message"), record.get("stats")
    if kind in ("system", "result") and "subtype" in record:
        return "claude-stream"
    if kind == "assistant" and isinstance(message, dict) and "content" in message:
        return "claude-stream"
    if kind == "init" and "model" in record:
        return "gemini-stream"
    if isinstance(stats, dict) and isinstance(stats.get("models"), dict):
        return "gemini-json"
    error = record.get("error")
    if len(record) == 2 and isinstance(error, dict) and {"type", "message"} <= error.keys():
        return "gemini-json"
    return ""


def _plain_messages(messages: Any) -> Detection | None:
    if not isinstance(messages, list) or not all(isinstance(each, dict) for each in messages):
        return None
    roles = {str(each.get("role")) for each in messages}
    if {"user", "assistant"} <= roles <= ROLES and any("content" in each for each in messages):
        return Detection("messages", certain=False)
    return None
