"""Reads one file from start to end, in whatever format it has."""

from pathlib import Path
from typing import IO

from benchmark.inputs import open_text, storable
from benchmark.transcripts.detect import detect_text, is_anothers
from benchmark.transcripts.events import Event, Kind, Summary
from benchmark.transcripts.parsers import (
    aider,
    atif,
    claude,
    codex,
    copilot,
    cursor,
    gemini,
    messages,
    mini_swe,
    opencode,
)
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.records import Records

PARSERS: dict[str, type[Parser]] = {
    "aider": aider.History,
    "atif": atif.Trajectory,
    "claude-session": claude.Session,
    "claude-stream": claude.Stream,
    "codex-exec": codex.Exec,
    "codex-rollout": codex.Rollout,
    "copilot-session": copilot.Events,
    "copilot-stream": copilot.Events,
    "cursor-session": cursor.Session,
    "cursor-stream": cursor.Stream,
    "gemini-json": gemini.Result,
    "gemini-session": gemini.Session,
    "gemini-stream": gemini.Stream,
    "messages": messages.Messages,
    "mini-swe-agent": mini_swe.Trajectory,
    "opencode-export": opencode.Export,
    "opencode-stream": opencode.Stream,
}
TEXT_PART = 2000
JOINED = "the file also holds another program's log, which is not counted"


def parse_file(path: Path, sink: Sink = lambda event: None) -> Summary:
    with path.open("rb") as content, open_text(content) as text:
        found = detect_text(text)
        text.seek(0)
        if found is None:
            return _as_plain_text(text, sink)
        parser = PARSERS[found.format](found.format, sink)
        records = aider.Blocks(text) if found.format == "aider" else Records(text, parser.lost)
        summary = parser.summary
        for record in records:
            unknown = summary.unknown_records
            parser.take(record)
            is_news = summary.unknown_records > unknown and JOINED not in summary.gaps
            if is_news and is_anothers(record, found.format):
                summary.gaps.append(JOINED)
        summary.damaged_lines = records.damaged
        return parser.finish()


def _as_plain_text(text: IO[str], sink: Sink) -> Summary:
    summary = Summary("text")
    while part := text.read(TEXT_PART) + text.readline(TEXT_PART):
        summary.events += 1
        sink(Event(summary.events, Kind.TEXT, storable(part)))
    return summary
