"""Claude Code: its session file, and what it prints as `stream-json` or `json`."""

import re
from typing import Any, NamedTuple

from benchmark.transcripts.events import Call, Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import CUT_SHORT, Parser, Sink
from benchmark.transcripts.parsers.blocks import read_blocks
from benchmark.transcripts.parsers.values import (
    count,
    dollars,
    fingerprint,
    name,
    obj,
    objs,
    readable,
    string,
    word,
)
from benchmark.transcripts.provider_usage import billed_calls, tier_of, tokens_of
from benchmark.transcripts.records import Json

BOOKKEEPING = (
    *("attachment", "queue-operation", "last-prompt", "ai-title", "file-history-", "api-request"),
    *("call-started", "tools-used", "mode", "atis-latch", "summary", "progress", "custom-title"),
    *("system", "rate_limit_event", "stream_event"),
)
NOT_TYPED = ("isMeta", "isCompactSummary", "isSynthetic")
MODEL_USAGE = (
    *("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"),
    *("thinkingTokens", "cacheCreationEphemeral1hInputTokens", "webSearchRequests"),
)
DELEGATING = ("Task", "Agent")
# These ask a model in a call of their own, which has no row.
CALLING = ("WebSearch", "WebFetch")
# No text has more characters to a token than this.
MOST_PER_TOKEN = 8
PLACEHOLDERS = "the transcript lacks final counts of output"


def knows_price_of(model: str) -> bool:
    """Claude Code prices Bedrock's models, and even other vendors', at Anthropic's own rates."""
    return bool(re.match(r"(anthropic/)?claude-", model))


def _by_model(usage: Any) -> dict[str, Tokens]:
    return {
        name(model): Tokens(*(count(obj(counts).get(key)) for key in MODEL_USAGE))
        for model, counts in obj(usage).items()
    }


class _Response(NamedTuple):
    """What the last row with some id said."""

    position: int
    request: str
    stop: str


class _Claude(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._responses: dict[str, _Response] = {}
        self._rows: set[str] = set()

    def calls_of(self, message: Json) -> list[Call]:
        return billed_calls(name(message.get("model")), obj(message, "usage"))

    def marks_of(self, row: Json, request: str) -> tuple[str, ...]:
        return (request,)

    def read_response(self, row: Json, message: Json) -> int | None:
        """One response is spread over several rows, each of which repeats its usage."""
        if key := name(row.get("uuid")):
            if (key := f"{key} {name(message.get('id'))}") in self._rows:
                return None  # A resumed session may write its rows again.
            self._rows.add(key)
        call_id = name(message.get("id")) or fingerprint(row)
        request = name(row.get("requestId") or row.get("request_id"))
        calls, stop = self.calls_of(message), name(message.get("stop_reason"))
        last = self._responses.get(call_id)
        new = last is not None and self._is_another(last, request, stop, calls[0].tokens)
        marks = self.marks_of(row, request)
        position = self.billed(call_id, calls, new=new, marks=marks, effort=word(row.get("effort")))
        self._responses[call_id] = _Response(position, request, stop)
        return position

    def _is_another(self, last: _Response, request: str, stop: str, tokens: Tokens) -> bool:
        """Whether a row that has the last one's id is of another response all the same."""
        if request and last.request and request != last.request:
            return True
        before = self._calls[last.position]
        ends = (last.stop, before.tokens.context), (stop, tokens.context)
        if all(map(all, ends)) and ends[0] != ends[1]:
            return True  # Both have stopped, for other reasons or after other input.
        if request:
            return False
        if before.subagent != (self.aside or self.summary.subagent):
            return True
        # A tool's result may come between the rows of a response that calls several.
        is_answered = last.position < self._answered and last.stop not in ("", "tool_use")
        return is_answered or last.position < self._asked

    def total_of(self, models: dict[str, Tokens], usage: Json, cost: Any) -> Total:
        """`usage` is by model, with each one's part of the cost."""
        used = [model for model, tokens in models.items() if tokens.total and model]
        used = used or [call.model for call in self._calls if call.model]
        bases = {model: obj(usage, model).get("costBasis") for model in used}
        right = {
            model: dollars(obj(usage, model).get("costUSD"))
            for model, basis in bases.items()
            if basis == "managed" or (basis != "unknown" and knows_price_of(model))
        }
        total = Total(models, dollars(cost), firm=bool(used))
        if len(right) == len(bases):
            return total
        return total._replace(shares={m: part for m, part in right.items() if part is not None})

    def read_row(self, row: Json) -> None:
        kind, message = name(row.get("type")), obj(row, "message")
        if kind == "assistant" and message.get("model") == "<synthetic>":
            failed = row.get("isApiErrorMessage") or row.get("is_api_error_message")
            self.say(Kind.ERROR if failed else Kind.CONTEXT, message.get("content"))
        elif kind == "assistant":
            self.read_response(row, message)
            read_blocks(self, kind, message.get("content"))
        elif kind == "user":
            injected = any(row.get(key) for key in NOT_TYPED)
            read_blocks(self, kind, message.get("content"), Kind.CONTEXT if injected else None)
        elif row.get("subtype") == "compact_boundary":
            self.say(Kind.CONTEXT, "The conversation was compacted.")
            self.uncounted("the call that compacted the conversation is not counted")
        elif not kind.startswith(BOOKKEEPING):
            self.summary.unknown_records += 1


class Session(_Claude):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._written: dict[int, int] = {}  # The characters of each response that has not stopped.
        self._calling: set[str] = set()

    def read(self, record: Json) -> None:
        summary = self.summary
        summary.session = name(record.get("sessionId")) or summary.session
        summary.agent_version = name(record.get("version")) or summary.agent_version
        if record.get("type") == "cost-state":
            usage = obj(record, "modelUsage")
            cost = None if record.get("hasUnknownModelCost") else record.get("totalCostUSD")
            total = self.total_of(_by_model(usage), usage, cost)
            self.total(total if cost is not None else total._replace(shares={}))
            return
        if record.get("type") in ("user", "assistant"):
            sidechain = record.get("isSidechain") is True
            summary.subagent = sidechain and (summary.subagent or not summary.events)
            self.aside = sidechain and not summary.subagent
        self.read_row(record)

    def marks_of(self, row: Json, request: str) -> tuple[str, ...]:
        if request:
            return (request,)
        return ("", name(row.get("agentId")), fingerprint(obj(row, "message").get("content")))

    def read_response(self, row: Json, message: Json) -> int | None:
        if (position := super().read_response(row, message)) is None:
            return None
        blocks = objs(message.get("content"))
        if message.get("stop_reason"):
            self._written.pop(position, None)
        else:
            texts = (b.get("text") or b.get("thinking") or readable(b.get("input")) for b in blocks)
            self._written[position] = self._written.get(position, 0) + sum(
                len(string(text)) for text in texts
            )
        for block in blocks:
            if block.get("name") in DELEGATING and not obj(block, "input").get("resume"):
                self.delegated(block.get("id"))
            elif block.get("name") in CALLING:
                self._calling.add(name(block.get("id")))
        return position

    def tool_result(self, call_id: Any, content: Any, *, failed: bool = False) -> None:
        super().tool_result(call_id, content, failed=failed)
        if name(call_id) in self._calling and not failed:
            self.uncounted("the calls that searched or read the web are not counted")

    def finish(self) -> Summary:
        calls = self._calls
        if not self.summary.subagent and any(call.subagent for call in calls):
            self.summary.subagents.clear()  # Early versions kept them in the same file.
        # Some versions leave a response with the count of output that it had as it began.
        short = {
            position: lacking
            for position, characters in self._written.items()
            if (lacking := characters // MOST_PER_TOKEN - (calls[position].tokens.output or 0)) > 0
        }
        if sum(short.values()) > sum(call.tokens.output or 0 for call in calls) / 10:
            for position in short:
                calls[position] = calls[position]._replace(gap=PLACEHOLDERS)
        return super().finish()


class Stream(_Claude):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._only_results = True

    def read(self, record: Json) -> None:
        summary = self.summary
        summary.session = name(record.get("session_id")) or summary.session
        self.aside = bool(record.get("parent_tool_use_id"))
        if record.get("type") == "result":
            self._read_result(record)
            return
        self._only_results = False
        if record.get("subtype") == "init":
            summary.named_model = name(record.get("model"))
            summary.agent_version = name(record.get("claude_code_version"))
        self.read_row(record)

    def calls_of(self, message: Json) -> list[Call]:
        own, *others = super().calls_of(message)
        if not message.get("stop_reason"):  # Until then, its count of output is a placeholder.
            own = own._replace(tokens=own.tokens._replace(output=None))
        return [own, *others]

    def _read_result(self, record: Json) -> None:
        if self._only_results or (record.get("is_error") and record.get("errors")):
            kind = Kind.ERROR if record.get("is_error") else Kind.REPLY
            self.say(kind, record.get("result") or record.get("errors"))
        main, usage = tokens_of(obj(record, "usage")), obj(record, "modelUsage")
        models = _by_model(usage) or {self.summary.named_model: main}
        running = None
        if since := _by_model(record.get("model_usage_since_last_result")):
            running = Total(since).size != Total(models).size
        elif main.total and any(tokens.total == main.total for tokens in models.values()):
            running = False
        total = self.total_of(models, usage, record.get("total_cost_usd"))
        tier, key = tier_of(obj(record, "usage")), name(record.get("uuid"))
        self.total(total._replace(running=running, at_least=main.total, tier=tier, id=key))

    def finish(self) -> Summary:
        totals = self.summary.totals
        if len(self._calls) > (totals[-1].calls_before if totals else 0):
            self.aside = False
            self.uncounted(CUT_SHORT)
        if self._only_results:
            self.summary.format = "claude-json"
        return super().finish()
