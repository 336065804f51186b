"""Cursor's CLI: what it prints as `stream-json` or `json`, and its session file."""

import re

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import CUT_SHORT, Parser, Sink
from benchmark.transcripts.parsers.blocks import read_blocks
from benchmark.transcripts.parsers.values import (
    content_of,
    count,
    dollars,
    fingerprint,
    moment,
    name,
    obj,
    string,
    word,
)
from benchmark.transcripts.records import Json

USAGE = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens")
BOOKKEEPING = {"system", "interaction_query", "connection", "retry", "turn_ended"}
# A model's title holds its settings, as in "GPT-5.4 Extra High". Max may be part of a name.
EFFORT = re.compile(r"[ -](none|minimal|low|medium|(?:extra[ -]|x)?high)\b", re.IGNORECASE)
SETTINGS = re.compile(r"[ -]\(?((no[ -])?thinking|\d+[km])\b\)?", re.IGNORECASE)
FAST = re.compile(r"(claude|gpt)(.*)[ -]fast", re.IGNORECASE)


def _model_of(title: str) -> tuple[str, str, str]:
    """Its name, effort and tier."""
    effort = re.sub("extra.", "x", found[1].lower()) if (found := EFFORT.search(title)) else ""
    model = SETTINGS.sub("", EFFORT.sub("", title))
    model = re.sub(r"^(?=Opus|Sonnet|Haiku)", "Claude ", model)
    if fast := FAST.fullmatch(model):
        return fast[1] + fast[2], effort, "priority" if fast[1].lower() == "gpt" else "fast"
    return model, effort, ""


class Stream(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._only_results = True
        self._is_running = False  # An invocation has begun, and has given no counts yet.
        self._tier = ""
        self._started = set[str]()
        self._kind, self._pieces, self._length = Kind.REPLY, list[str](), 0
        self._are_partial = False

    def take(self, record: Json) -> None:
        record["timestamp"] = moment(record.get("timestamp_ms"), per_second=1000)
        super().take(record)

    def read(self, record: Json) -> None:
        summary, kind = self.summary, name(record.get("type"))
        summary.session = name(record.get("session_id")) or summary.session
        if kind not in ("assistant", "thinking"):
            self._flush()
        if kind == "result":
            self._read_result(record)
            return
        if record.get("subtype") == "init":
            self._end_uncounted()
            summary.named_model, self.effort, self._tier = _model_of(name(record.get("model")))
        self._only_results, self._is_running = False, True
        if call_id := name(record.get("model_call_id")):
            self.model_call(call_id, summary.named_model, Tokens())
        if kind == "assistant":
            self._read_reply(record)
        elif kind == "thinking":
            self._add(Kind.THINKING, string(record.get("text")))
        elif kind == "user":
            self.say(Kind.PROMPT, obj(record, "message").get("content"))
        elif kind == "tool_call":
            self._read_tool(record)
        else:
            summary.unknown_records += kind not in BOOKKEEPING

    def _read_reply(self, record: Json) -> None:
        """With `--stream-partial-output`, a reply comes in pieces and then again whole."""
        text = content_of(obj(record, "message").get("content"))[0]
        is_partial = "timestamp_ms" in record and "model_call_id" not in record
        follows_pieces = self._are_partial and self._kind == Kind.REPLY
        may_repeat = len(self._pieces) > 1 and len(text) == self._length
        if follows_pieces and (not is_partial or (may_repeat and text == "".join(self._pieces))):
            self._pieces = [text]
            self._flush()
        else:
            self._add(Kind.REPLY, text)
            self._are_partial = is_partial

    def _add(self, kind: Kind, text: str) -> None:
        if kind != self._kind:
            self._flush()
        self._kind = kind
        self._pieces.append(text)
        self._length += len(text)

    def _flush(self) -> None:
        self.say(self._kind, "".join(self._pieces))
        self._pieces, self._length, self._are_partial = [], 0, False

    def _read_tool(self, record: Json) -> None:
        calls, call_id = obj(record, "tool_call"), name(record.get("call_id"))
        key = next((key for key in calls if key.endswith("ToolCall")), "function")
        call, tool = obj(calls, key), key.removesuffix("ToolCall")
        arguments = call.get("args") or call.get("arguments")
        if tool == "function":
            tool = name(call.get("name"))
        elif tool == "mcp":
            tool, arguments = name(obj(arguments).get("name")) or tool, obj(arguments, "args")
        if call_id not in self._started:
            self._started.add(call_id)
            self.tool_call(call_id, tool, arguments)
            if tool == "task":
                self.summary.gaps.append("Cursor does not say what its subagents used")
        if record.get("subtype") == "completed":
            self._started.remove(call_id)
            result = obj(call, "result")
            outcome = obj(result, "success") or obj(result, "failure") or result
            failed = bool(result) and "success" not in result
            self.tool_result(call_id, _shown(outcome), failed=failed)

    def _read_result(self, record: Json) -> None:
        if self._only_results or record.get("is_error"):
            self.say(Kind.ERROR if record.get("is_error") else Kind.REPLY, record.get("result"))
        usage = obj(record, "usage") or record
        tokens = Tokens(*(count(usage.get(key)) for key in USAGE))
        self._is_running = not tokens.known
        self._end_uncounted()
        cost = dollars(usage.get("totalCost"))
        models, request = {self.summary.named_model: tokens}, name(record.get("request_id"))
        if self.effort and not self._calls:  # Not every version gives its responses ids.
            self.model_call(request or fingerprint(record), self.summary.named_model, Tokens())
        self.total(Total(models, cost, running=False, tier=self._tier, id=request))

    def _end_uncounted(self) -> None:
        """Each invocation gives only its own counts, so no later one makes up for these."""
        if self._is_running:
            self.summary.gaps.append(CUT_SHORT)
        self._is_running = False

    def finish(self) -> Summary:
        self._flush()
        self._end_uncounted()
        if self._only_results:
            self.summary.format = "cursor-json"
        return super().finish()


def _shown(outcome: Json) -> object:
    if "stdout" in outcome or "stderr" in outcome:
        return string(outcome.get("stdout")) + string(outcome.get("stderr"))
    return string(outcome.get("content")) or outcome


class Session(Parser):
    """It has neither counts, nor the model, nor the tools' results."""

    def read(self, record: Json) -> None:
        if role := word(record.get("role")):
            read_blocks(self, role, obj(record, "message").get("content"))
        elif record.get("type") == "turn_ended":
            self.say(Kind.ERROR, record.get("error"))
        else:
            self.summary.unknown_records += 1
