"""OpenCode 1 and 2: what `run --format json` prints, and a session's export."""

from typing import Any

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.values import (
    count,
    dollars,
    fingerprint,
    moment,
    name,
    obj,
    objs,
    plus,
)
from benchmark.transcripts.records import Head, Json

DELEGATING = ("task", "subagent")
BOOKKEEPING = {"snapshot", "patch", "agent", "retry", "idle", "agent-switched", "model-switched"}


def _tokens(counts: Json) -> Tokens:
    given, output, reasoning = (count(counts.get(key)) for key in ("input", "output", "reasoning"))
    read, written = (count(obj(counts, "cache").get(key)) for key in ("read", "write"))
    if not plus(given, read, written, output):
        return Tokens()  # Zeros stand for a response that gave no counts.
    # Reasoning stands beside the output, but early versions had it inside as well.
    if output is not None and count(counts.get("total")) != plus(given, read, written, output):
        output += reasoning or 0
    return Tokens(given, read, written, output, reasoning)


def _attached(files: Any) -> list[Json]:
    return [{"type": "file", "image_url": each.get("url")} for each in objs(files)]


class _OpenCode(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self.model, self.is_helper = "", False
        self._message, self._steps = "", 0
        self._first_event = 0  # Of the response that has started and has no counts yet.

    def read_part(self, part: Json, message: str, kind: Kind = Kind.REPLY) -> None:
        match name(part.get("type")):
            case "step-start":
                self.start_step(message)
            case "step-finish":
                self.finish_step(part, message)
            case "text":
                self.say(Kind.CONTEXT if part.get("synthetic") else kind, part.get("text"))
            case "reasoning":
                self.say(Kind.THINKING, part.get("text"))
            case "tool":
                self._read_tool(part)
            case "file":
                self.say(Kind.CONTEXT, _attached([part]))
            case "compaction":
                self.say(Kind.CONTEXT, "The conversation was compacted.")
            case "subtask":
                self.say(kind, part.get("prompt"))
            case other:
                self.summary.unknown_records += other not in BOOKKEEPING

    def start_step(self, message: str) -> None:
        self.drop_step()
        self._go_to(message)
        self._first_event = self.summary.events + 1

    def finish_step(self, part: Json, message: str) -> None:
        self._go_to(message)
        self._steps += 1
        # The stream and the export share the message's id, and in version 2 no other.
        call_id = f"{message}:{self._steps}"
        if not message:
            call_id = fingerprint(self.summary.session, self.summary.started_at, self._steps, part)
        tokens, cost = _tokens(obj(part, "tokens")), dollars(part.get("cost")) or None
        event, self._first_event = self._first_event, 0
        self.model_call(call_id, self.model, tokens, cost=cost, event=event, helper=self.is_helper)

    def drop_step(self) -> None:
        """A response that was cut off was billed all the same."""
        if self._first_event:
            self.finish_step({}, self._message)

    def say_error(self, error: Json) -> None:
        said = obj(error, "data").get("message") or error.get("message") or error.get("name")
        self.say(Kind.ERROR, said)

    def finish(self) -> Summary:
        self.drop_step()
        return super().finish()

    def _go_to(self, message: str) -> None:
        if message != self._message:
            self._message, self._steps = message, 0

    def _read_tool(self, part: Json) -> None:
        state, call_id = obj(part, "state"), part.get("callID") or part.get("id")
        tool = part.get("tool") or part.get("name")
        details = obj(state, "metadata", "metadata") or obj(state, "metadata")
        self.tool_call(call_id, tool, state.get("input"))
        if state.get("status") == "error":
            error = obj(state, "error").get("message") or state.get("error")
            self.tool_result(call_id, error, failed=True)
        elif state.get("status") == "completed":
            content: list[Any] = [*objs(state.get("content"))] or [state.get("output")]
            content += _attached(state.get("attachments"))
            self.tool_result(call_id, content, failed=bool(details.get("exit")))
        child = name(details.get("sessionId") or details.get("sessionID"))
        if tool in DELEGATING and child:
            self.delegated(call_id, child)


class Stream(_OpenCode):
    def take(self, record: Json) -> None:
        record["timestamp"] = moment(record.get("timestamp"), per_second=1000)
        super().take(record)

    def read(self, record: Json) -> None:
        self.summary.session = self.summary.session or name(record.get("sessionID"))
        if record.get("type") == "error":
            self.say_error(obj(record, "error"))
        else:
            part = obj(record, "part")
            self.read_part(part, name(part.get("messageID")))


class Export(_OpenCode):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._session: Json = {}

    def take(self, record: Json) -> None:
        created = obj(obj(record, "info") or record, "time").get("created")
        record["timestamp"] = moment(created, per_second=1000)
        super().take(record)

    def read(self, record: Json) -> None:
        info = obj(record, "info") or record  # Version 2 has a message's fields at its top.
        if isinstance(record, Head):
            self._session, summary = info, self.summary
            summary.subagent = bool(info.get("parentID"))
            summary.session = name(info.get("parentID") or info.get("id"))
            summary.agent_version = name(info.get("version"))
            return
        role = name(info.get("role") or info.get("type"))
        parts = objs(record.get("parts") or record.get("content"))
        if role == "assistant" or (role == "compaction" and "tokens" in info):
            self._read_response(info, parts)
        elif role == "user":
            self.say(Kind.PROMPT, info.get("text"))
            for part in parts:
                self.read_part(part, "", Kind.PROMPT)
        elif said := info.get("text") or info.get("summary") or info.get("output"):
            self.say(Kind.CONTEXT, said)
        else:
            self.summary.unknown_records += role not in BOOKKEEPING

    def _read_response(self, info: Json, parts: list[Json]) -> None:
        model, message = obj(info, "model") or info, name(info.get("id"))
        names = (model.get("providerID"), model.get("modelID") or obj(info, "model").get("id"))
        self.model = "/".join(filter(None, map(name, names)))
        variant = name(model.get("variant"))
        self.effort = "" if variant == "default" else variant
        self.is_helper = bool(info.get("summary"))
        has_steps = any(part.get("type") == "step-finish" for part in parts)
        is_one_step = not has_steps and bool(parts or _tokens(obj(info, "tokens")).known)
        if is_one_step:
            self.start_step(message)
        for part in parts:
            if has_steps or part.get("type") != "step-start":
                self.read_part(part, message, Kind.CONTEXT if self.is_helper else Kind.REPLY)
        if is_one_step:
            self.finish_step(info, message)
        self.drop_step()
        self.say_error(obj(info, "error"))

    def finish(self) -> Summary:
        summary = super().finish()
        # The session's fields may come after its messages.
        summary.calls = [call._replace(subagent=summary.subagent) for call in summary.calls]
        # From version 2, the session's own sum also has the call that gave it a title.
        tokens = _tokens(obj(self._session, "tokens"))
        if not summary.subagent and tokens.total > sum(call.tokens.total for call in summary.calls):
            cost = dollars(self._session.get("cost")) or None
            self.total(Total({"": tokens}, cost, with_subagents=False))
        return summary
