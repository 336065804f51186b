"""Gemini CLI: its session file, and what it prints as `stream-json` or `json`."""

from typing import Any

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import CUT_SHORT, Parser, Sink
from benchmark.transcripts.parsers.blocks import kind_of
from benchmark.transcripts.parsers.values import (
    count,
    fingerprint,
    less,
    name,
    obj,
    objs,
    plus,
    readable,
    string,
)
from benchmark.transcripts.records import Json

NOTICES = {"info": Kind.CONTEXT, "warning": Kind.CONTEXT, "error": Kind.ERROR}
NOT_SAID = ("thought", "functionCall", "functionResponse")
SEARCH = "google_web_search"
SEARCHED = "the fees for Google's web searches are not counted"


def _tokens(uncached: Any, visible_output: Any, counts: Json) -> Tokens:
    thoughts = counts.get("thoughts")
    return Tokens(
        plus(uncached, counts.get("tool")),
        count(counts.get("cached")),
        None,
        plus(visible_output, thoughts),
        count(thoughts),
    )


class _Gemini(Parser):
    def used(self, tool: Any) -> None:
        if tool == SEARCH and SEARCHED not in self.summary.gaps:
            self.summary.gaps.append(SEARCHED)


class Session(_Gemini):
    """A log in which a message is written again each time it grows."""

    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._latest: Json = {}
        self._shown: set[tuple[str, str]] = set()
        self._marks: tuple[str, ...] = ()

    def read(self, record: Json) -> None:
        if "sessionId" in record:
            self.summary.session = name(record["sessionId"])
            self.summary.subagent = record.get("kind") == "subagent"
            self._marks = (self.summary.session,) if self.summary.subagent else ()
        elif "type" in record:
            self._hold(record)
        elif "$set" in record:
            for message in objs(obj(record, "$set").get("messages")):
                self._hold(message)
        elif "$rewindTo" in record:
            # What was taken back was still billed, so it stays.
            self._flush()
            self.say(Kind.CONTEXT, "The conversation was rewound to an earlier message.")
        elif "$patch" not in record:
            self.summary.unknown_records += 1

    def _hold(self, message: Json) -> None:
        if message.get("id") is None or message["id"] != self._latest.get("id"):
            self._flush()
        self._latest = message

    def _is_new(self, part: str, key: str) -> bool:
        new = (part, key) not in self._shown
        self._shown.add((part, key))
        return new

    def _flush(self) -> None:
        message, self._latest = self._latest, {}
        key = name(message.get("id")) or fingerprint(message)
        kind, content = name(message.get("type")), message.get("content")
        if isinstance(content, list):
            content = [part for part in content if not any(map(obj(part).get, NOT_SAID))]
        if message and kind not in ("user", "gemini", *NOTICES):
            self.summary.unknown_records += 1
        if kind == "gemini":
            counts = obj(message, "tokens")
            uncached = less(counts.get("input"), counts.get("cached"))
            tokens = _tokens(uncached, counts.get("output"), counts)
            # The tool calls of a response that has text may follow it in a message of their own.
            if counts or (content and message.get("model")):
                self.model_call(key, message.get("model"), tokens, marks=self._marks)
        if (thoughts := objs(message.get("thoughts"))) and self._is_new("thoughts", key):
            lines = [
                f"{string(t.get('subject'))}: {string(t.get('description'))}" for t in thoughts
            ]
            self.say(Kind.THINKING, lines)
        if content and self._is_new("content", key):
            role = "assistant" if kind == "gemini" else kind
            self.say(NOTICES.get(kind) or kind_of(role, content), content)
        for position, call in enumerate(objs(message.get("toolCalls"))):
            self._read_tool(name(call.get("id")) or f"{key}-{position}", call)

    def _read_tool(self, call_id: str, call: Json) -> None:
        if self._is_new("call", call_id):
            self.tool_call(call_id, call.get("name"), call.get("args"))
            self.used(call.get("name"))
        if call.get("agentId"):
            self.delegated(call["agentId"])
        if (results := objs(call.get("result"))) and self._is_new("result", call_id):
            parts: list[Any] = []
            for result in results:
                response = obj(result, "functionResponse", "response")
                parts.append(readable(response.get("output", response)) if response else result)
                parts += objs(obj(result, "functionResponse").get("parts"))
            self.tool_result(call_id, parts, failed=call.get("status") == "error")

    def finish(self) -> Summary:
        self._flush()
        return super().finish()


class Stream(_Gemini):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._deltas: list[str] = []
        self._counted_work = 0

    def read(self, record: Json) -> None:
        kind = record.get("type")
        if kind == "message" and record.get("role") == "assistant":
            self._deltas.append(string(record.get("content")))
            return
        self._flush()
        if kind == "init":
            if self._has_worked:  # The next invocation's total starts again.
                self.summary.gaps.append(CUT_SHORT)
            self.summary.session = name(record.get("session_id"))
            model = name(record.get("model"))
            self.summary.named_model = "" if model.startswith("auto") else model
        elif kind == "message":
            self.say(Kind.PROMPT, record.get("content"))
        elif kind == "tool_use":
            self.tool_call(record.get("tool_id"), record.get("tool_name"), record.get("parameters"))
            self.used(record.get("tool_name"))
        elif kind == "tool_result":
            output = record.get("output") or obj(record, "error").get("message")
            self.tool_result(record.get("tool_id"), output, failed=record.get("status") == "error")
        elif kind == "error":
            self.say(Kind.ERROR, record.get("message"))
        elif kind == "result":
            self.say(Kind.ERROR, obj(record, "error").get("message"))
            stats = obj(record, "stats")
            models = obj(stats, "models") or {self.summary.named_model: stats}
            by_model = {name(model): self._tokens(obj(each)) for model, each in models.items()}
            key = fingerprint(record) if record.get("timestamp") else ""
            self.total(Total(by_model, running=False, id=key))
            self._counted_work = self._work
        else:
            self.summary.unknown_records += 1

    @property
    def _work(self) -> int:
        return self.summary.replies + len(self.summary.tools)

    @property
    def _has_worked(self) -> bool:
        return self._work > self._counted_work

    @staticmethod
    def _tokens(stats: Json) -> Tokens:
        # The count of output leaves out thinking, which only the total has.
        output = less(stats.get("total_tokens"), stats.get("input_tokens"))
        return Tokens(
            less(stats.get("input_tokens"), stats.get("cached")),
            count(stats.get("cached")),
            None,
            count(stats.get("output_tokens")) if output is None else output,
            less(output, stats.get("output_tokens")),
        )

    def _flush(self) -> None:
        self.say(Kind.REPLY, "".join(self._deltas))
        self._deltas.clear()

    def finish(self) -> Summary:
        self._flush()
        if self._has_worked:
            self.uncounted(CUT_SHORT)
        return super().finish()


class Result(_Gemini):
    def read(self, record: Json) -> None:
        self.summary.session = name(record.get("session_id"))
        self.say(Kind.REPLY, record.get("response"))
        self.say(Kind.ERROR, obj(record, "error").get("message"))
        models = {}
        for model, stats in obj(record, "stats", "models").items():
            counts = obj(stats, "tokens")
            uncached = counts.get("input", less(counts.get("prompt"), counts.get("cached")))
            models[name(model)] = _tokens(uncached, counts.get("candidates"), counts)
        for tool in obj(record, "stats", "tools", "byName"):
            self.used(tool)
        self.total(Total(models, running=False))
