"""Claude Code: its session file, and what it prints as `stream-json` or `json`."""

from typing import Any

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.blocks import anthropic_tokens, read_blocks
from benchmark.transcripts.parsers.values import count, dollars, fingerprint, name, obj
from benchmark.transcripts.records import Json

BOOKKEEPING = (
    *("attachment", "queue-operation", "last-prompt", "ai-title", "file-history-", "api-request"),
    *("call-started", "tools-used", "mode", "atis-latch", "summary", "progress", "custom-title"),
    *("system", "rate_limit_event", "stream_event"),
)
NOT_TYPED = ("isMeta", "isCompactSummary", "isSynthetic")
MODEL_USAGE = (
    *("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"),
    *("thinkingTokens", "cacheCreationEphemeral1hInputTokens"),
)


def _by_model(usage: Any) -> dict[str, Tokens]:
    return {
        name(model): Tokens(*(count(obj(counts).get(key)) for key in MODEL_USAGE))
        for model, counts in obj(usage).items()
    }


class _Claude(Parser):
    def tokens_of(self, message: Json) -> Tokens:
        return anthropic_tokens(obj(message, "usage"))

    def read_row(self, row: Json) -> None:
        kind, message = name(row.get("type")), obj(row, "message")
        if kind == "assistant" and message.get("model") == "<synthetic>":
            failed = row.get("isApiErrorMessage") or row.get("is_api_error_message")
            self.say(Kind.ERROR if failed else Kind.CONTEXT, message.get("content"))
        elif kind == "assistant":
            # One response is spread over several rows, each of which repeats its usage.
            call_id = name(message.get("id")) or fingerprint(row)
            self.model_call(call_id, message.get("model"), self.tokens_of(message))
            read_blocks(self, kind, message.get("content"))
        elif kind == "user":
            injected = any(row.get(key) for key in NOT_TYPED)
            read_blocks(self, kind, message.get("content"), Kind.CONTEXT if injected else None)
        elif row.get("subtype") == "compact_boundary":
            self.say(Kind.CONTEXT, "The conversation was compacted.")
        elif not kind.startswith(BOOKKEEPING):
            self.summary.unknown_records += 1


class Session(_Claude):
    def read(self, record: Json) -> None:
        summary = self.summary
        summary.session = name(record.get("sessionId")) or summary.session
        summary.agent_version = name(record.get("version")) or summary.agent_version
        if record.get("type") == "cost-state":
            guessed = record.get("hasUnknownModelCost")
            cost = None if guessed else dollars(record.get("totalCostUSD"))
            self.total(Total(_by_model(record.get("modelUsage")), cost))
            return
        if record.get("type") in ("user", "assistant"):
            sidechain = record.get("isSidechain") is True
            summary.subagent = sidechain and (summary.subagent or not summary.events)
            self.aside = sidechain and not summary.subagent
        self.read_row(record)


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

    def tokens_of(self, message: Json) -> Tokens:
        # Until the response has stopped, its count of output is a placeholder.
        tokens = super().tokens_of(message)
        return tokens if message.get("stop_reason") else tokens._replace(output=None)

    def _read_result(self, record: Json) -> None:
        if self._only_results or (record.get("is_error") and record.get("errors")):
            kind = Kind.ERROR if record.get("is_error") else Kind.REPLY
            self.say(kind, record.get("result") or record.get("errors"))
        main = anthropic_tokens(obj(record, "usage"))
        models = _by_model(record.get("modelUsage")) or {self.summary.named_model: main}
        running = None
        if since := _by_model(record.get("model_usage_since_last_result")):
            running = Total(since).size != Total(models).size
        elif main.total and any(tokens.total == main.total for tokens in models.values()):
            running = False
        self.total(Total(models, dollars(record.get("total_cost_usd")), running, main.total))

    def finish(self) -> Summary:
        if self._only_results:
            self.summary.format = "claude-json"
        return super().finish()
