"""Tells an agent's transcript from other files, by its content."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from benchmark.inputs import open_text
from benchmark.transcripts import unread
from benchmark.transcripts.parsers import aider
from benchmark.transcripts.parsers.blocks import RESPONSE_ITEMS
from benchmark.transcripts.parsers.values import obj, string, word
from benchmark.transcripts.records import CHUNK, Head, Records

MOST_RECORDS = 200
# Logs may start with lines that are not JSON; any other transcript has one of `STARTS`.
LOG_SUFFIXES = {".json", ".jsonl", ".ndjson", ".log", ".txt", ".out"}
ROLES = {"system", "developer", "user", "assistant", "tool", "function"}
TELLING_KEY = re.compile(
    r'"(sessionId|session_id|schema_version|session_meta|thread\.started|role|gemini|step_id'
    r'|sessionID|projectID|model_stats|parentId|(session|user|assistant)\.(start|message))"'
)
STARTS = ("{", "[", "# aider chat started", "Exporting session")
OPENCODE_EVENTS = ("step_start", "step_finish", "text", "reasoning", "tool_use")
COPILOT_EVENTS = re.compile(r"(user|assistant)\.message|session\.(tools_updated|shutdown)")
# Of any log that may be found.
SUFFIXES = tuple(suffix + packed for suffix in unread.SUFFIXES for packed in ("", ".gz"))
UNREAD = "text"  # The format of a log that no parser reads.


@dataclass(frozen=True)
class Detection:
    format: str
    # A bare list of messages could as well be a chat app's own data.
    certain: bool = True
    agent: str = ""  # Of an unread log, where it shows that.
    by_name: bool = False  # Nothing in it says that it is a log.


def detect_file(path: Path, name: str) -> Detection | None:
    with path.open("rb") as content, open_text(content) as text:
        starts_as_one = text.read(512).lstrip().startswith(STARTS)
        if not starts_as_one and Path(name).suffix.lower() not in LOG_SUFFIXES:
            return None
        text.seek(0)
        return detect_text(text)


def detect_unread(path: Path, name: str) -> Detection | None:
    """For a file that `detect_file` has passed over."""
    is_packed = name.lower().endswith(".gz")
    name = Path(name).name.lower().removesuffix(".gz")
    if (suffix := Path(name).suffix) not in unread.SUFFIXES:
        return None
    head = _packed_head(path) if is_packed else _head(path.open("rb"))
    if agent := unread.agent_of(head, name):
        return Detection(UNREAD, agent=agent)
    if unread.shows_an_agent_at_work(head, name):
        return Detection(UNREAD, certain=False)
    if head.strip() and suffix in unread.PRINTED_SUFFIXES and unread.NAMES.search(name):
        return Detection(UNREAD, certain=False, by_name=True)
    return None


def _head(content: IO[bytes]) -> str:
    with content, open_text(content) as text:
        return text.read(unread.HEAD)


def _packed_head(path: Path) -> str:
    try:
        with gzip.open(path) as content:
            return _head(io.BytesIO(content.read(unread.HEAD)))
    except (gzip.BadGzipFile, EOFError, zlib.error):
        return ""


def is_anothers(record: dict[str, Any], format: str) -> bool:
    """Whether a record is of another program's log, as where two files were joined."""
    found = _format_of(record) or _format_of_other_agents(record)
    programs = {each.partition("-")[0] for each in (found, format)}
    # One of Cursor's records, taken alone, may pass for Claude Code's.
    return bool(found) and len(programs) == 2 and programs != {"claude", "cursor"}


def detect_text(text: IO[str]) -> Detection | None:
    """Names the parser, which may tell the format more exactly once it has read everything."""
    head = text.read(CHUNK)
    if aider.START.match(head[:512].lstrip()):
        return Detection("aider")
    if not TELLING_KEY.search(head):
        return None
    text.seek(0)
    roles, has_content = set(), False
    records = islice(Records(text), MOST_RECORDS)
    for record in records:
        if name := _format_of(record) or _format_of_other_agents(record):
            if name.startswith("claude-"):
                name = _look_alike(chain([record], records), name)
            return None if name == UNREAD else Detection(name)
        if not isinstance(record, Head) and str(record.get("type")) not in RESPONSE_ITEMS:
            roles.add(word(record.get("role")))
            has_content |= "content" in record
    if {"user", "assistant"} <= roles <= ROLES and has_content:
        return Detection("messages", certain=False)
    return None


def _format_of(record: dict[str, Any]) -> str:
    kind = record.get("type")
    if str(record.get("schema_version")).startswith("ATIF-"):
        return "atif"
    if "sessionId" in record and "parentUuid" in record:
        return "claude-session"
    if "sessionId" in record and "projectHash" in record:
        return "gemini-session"
    # A long document's list may come before the fields above.
    if kind == "gemini" and {"id", "content", "tokens", "model"} <= record.keys():
        return "gemini-session"
    if record.get("source") == "agent" and {"step_id", "message", "metrics"} <= record.keys():
        return "atif"
    if kind == "session_meta" and isinstance(record.get("payload"), dict):
        return "codex-rollout"
    if kind == "thread.started" and "thread_id" in record:
        return "codex-exec"
    return _format_with_session_id(record) if "session_id" in record else ""


def _format_of_other_agents(record: dict[str, Any]) -> str:
    kind, info, role = string(record.get("type")), obj(record, "info"), record.get("role")
    is_event = (
        obj(record, "error") if kind == "error" else kind in OPENCODE_EVENTS and "part" in record
    )
    if is_event and string(record.get("sessionID")).startswith("ses_"):
        return "opencode-stream"
    if (
        isinstance(record, Head)
        and string(info.get("id")).startswith("ses_")
        and "projectID" in info
    ):
        return "opencode-export"
    if string(info.get("sessionID")).startswith("ses_") and "parts" in record:
        return "opencode-export"
    if kind == "session.start" and {"copilotVersion", "producer"} & obj(record, "data").keys():
        return "copilot-session"
    if COPILOT_EVENTS.fullmatch(kind) and {"data", "parentId"} <= record.keys():
        return "copilot-stream"
    if isinstance(record, Head) and "instance_cost" in obj(info, "model_stats"):
        return "mini-swe-agent"
    if role == "assistant" and "usage" in obj(record, "extra", "response"):
        return "mini-swe-agent"
    if role == "user" and "<user_query>" in str(obj(record, "message").get("content")):
        return "cursor-session"
    return ""


def _look_alike(records: Iterable[dict[str, Any]], name: str) -> str:
    """Several programs write records like Claude Code's. The first that differs says which."""
    for record in records:
        kind, message = record.get("type"), obj(record, "message")
        is_qwen = "qwen_code_version" in record or "parts" in message
        is_amp = string(record.get("session_id")).startswith("T-")
        if is_qwen or is_amp or (kind in ("message", "completion") and "session_id" in record):
            return UNREAD
        if _is_cursors(record):
            return "cursor-stream"
        if {"id", "model", "usage"} & message.keys() or "claude_code_version" in record:
            break
    return name


def _is_cursors(record: dict[str, Any]) -> bool:
    if record.get("type") == "result":
        has_own_counts = "inputTokens" in record or "inputTokens" in obj(record, "usage")
        return has_own_counts or ("duration_api_ms" in record and "num_turns" not in record)
    if record.get("subtype") == "init":
        return record.get("apiKeySource") in ("env", "flag", "login") and "tools" not in record
    return bool({"tool_call", "timestamp_ms", "model_call_id"} & record.keys())


def _format_with_session_id(record: dict[str, Any]) -> str:
    """Apps have sessions too, so each of these asks for more than the id."""
    kind, message, stats = record.get("type"), record.get("message"), record.get("stats")
    if kind in ("system", "result") and "subtype" in record:
        return "claude-stream"
    if kind == "assistant" and isinstance(message, dict) and "content" in message:
        return "claude-stream"
    if kind == "tool_call" and "call_id" in record and obj(record, "tool_call"):
        return "cursor-stream"
    if kind == "init" and "model" in record:
        return "gemini-stream"
    if isinstance(stats, dict) and isinstance(stats.get("models"), dict):
        return "gemini-json"
    error = record.get("error")
    if len(record) == 2 and isinstance(error, dict) and {"type", "message"} <= error.keys():
        return "gemini-json"
    return ""
