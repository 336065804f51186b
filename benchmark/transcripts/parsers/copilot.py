"""Copilot CLI: a session's `events.jsonl`, and the same events as it prints them."""

from benchmark.transcripts.events import Kind, Tokens, Total, add_up
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.values import count, fingerprint, name, obj, objs, within_input
from benchmark.transcripts.records import Json

USAGE = ("inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens", "reasoningTokens")
# GitHub bills in credits of one cent, and the program counts billionths of a credit.
UNITS_PER_DOLLAR = 100 * 10**9


def _tokens(usage: Json) -> Tokens:
    return within_input(*map(usage.get, USAGE))


def _charged(amount: Json, status: object) -> float | None:
    units = amount.get("totalNanoAiu")
    if status in ("partial", "unavailable") or not isinstance(units, int | float) or units <= 0:
        return None
    return units / UNITS_PER_DOLLAR


class Events(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._model = self._main_effort = self._last_counted = ""
        self._requested = set[str]()
        self._responses = self._itemised = self._responses_summed = self._requests_summed = 0
        self._sum = Total({})

    def read(self, record: Json) -> None:
        kind, data, summary = name(record.get("type")), obj(record, "data"), self.summary
        self.aside = bool(record.get("agentId") or data.get("parentToolCallId"))
        self.effort = "" if self.aside else self._main_effort
        match kind:
            case "session.start" | "session.resume" | "session.model_change" if not self.aside:
                summary.session = name(data.get("sessionId")) or summary.session
                summary.agent_version = name(data.get("copilotVersion")) or summary.agent_version
                self._use(data.get("selectedModel") or data.get("newModel"))
                self._main_effort = name(data.get("reasoningEffort"))
            case "session.tools_updated" if not self.aside:
                self._use(data.get("model"))
            case "user.message":
                is_typed = data.get("source") in (None, "user") or self.aside
                self.say(Kind.PROMPT if is_typed else Kind.CONTEXT, data.get("content"))
            case "system.message" | "system.notification" | "skill.invoked":
                self.say(Kind.CONTEXT, data.get("content"))
            case "session.usage_record" | "assistant.usage":
                self._read_usage(obj(data, "usage") or data, record)
            case "assistant.message":
                self._read_reply(data, record)
            case "tool.execution_start" if name(data.get("toolCallId")) not in self._requested:
                self.tool_call(data.get("toolCallId"), data.get("toolName"), data.get("arguments"))
            case "tool.execution_complete":
                self._read_result(data)
            case "session.compaction_complete" if data.get("success"):
                self.say(
                    Kind.CONTEXT, data.get("summaryContent") or "The conversation was compacted."
                )
                self.uncounted("the conversation was compacted")
            case "session.error":
                self.say(Kind.ERROR, data.get("message"))
            case "session.shutdown":
                self._read_sum(data)
            case "result":
                summary.session = name(record.get("sessionId")) or summary.session
            case _:  # Well over a hundred kinds of event say how the program itself fares.
                summary.unknown_records += "data" not in record

    def _use(self, model: object) -> None:
        if name(model) not in ("", "auto"):
            self._model = name(model)
            self.summary.named_model = self.summary.named_model or self._model

    def _read_usage(self, usage: Json, record: Json) -> None:
        self._itemised += 1
        self._last_counted = name(usage.get("apiCallId"))
        self.effort = name(usage.get("reasoningEffort")) or self.effort
        purpose = name(usage.get("interactionType"))
        self.model_call(
            self._last_counted or name(record.get("id")) or fingerprint(record),
            usage.get("model"),
            _tokens(usage),
            cost=_charged(obj(usage, "copilotUsage"), usage.get("aiCreditsStatus")),
            helper=bool(purpose) and not purpose.endswith(("agent", "user")),
        )

    def _read_reply(self, data: Json, record: Json) -> None:
        call_id = name(data.get("apiCallId"))
        self._responses += not data.get("chunkIndex")  # One response may make several messages.
        if not call_id or call_id != self._last_counted:
            model = data.get("model") or ("" if self.aside else self._model)
            call_id = call_id or name(data.get("messageId")) or fingerprint(record)
            self.model_call(call_id, model, Tokens(output=count(data.get("outputTokens"))))
        self.say(Kind.THINKING, data.get("reasoningText"))
        self.say(Kind.REPLY, data.get("content"))
        for call in objs(data.get("toolRequests")):
            self._requested.add(name(call.get("toolCallId")))
            self.tool_call(call.get("toolCallId"), call.get("name"), call.get("arguments"))

    def _read_result(self, data: Json) -> None:
        result, call_id = obj(data, "result"), name(data.get("toolCallId"))
        self._requested.discard(call_id)
        text = result.get("content") or obj(data, "error").get("message")
        failed = data.get("success") is False or bool(obj(data, "shellExecution").get("exitCode"))
        self.tool_result(call_id, [text, *objs(result.get("binaryResultsForLlm"))], failed=failed)

    def _read_sum(self, data: Json) -> None:
        """After a resume, recent versions count on, and earlier ones start again from nothing."""
        metrics, before = obj(data, "modelMetrics"), self._sum
        models = {name(model): _tokens(obj(each, "usage")) for model, each in metrics.items()}
        requests = sum(count(obj(each, "requests").get("count")) or 0 for each in metrics.values())
        cost = _charged(data, obj(data, "accountingSnapshot").get("aiCreditsStatus"))
        since = self._responses - self._responses_summed
        counts_on = requests >= self._requests_summed + since and all(
            models.get(model, Tokens()).total >= tokens.total
            for model, tokens in before.models.items()
        )
        if not counts_on and before.models:
            requests += self._requests_summed
            costs = [before.cost, cost if models else 0]
            cost = None if None in costs else sum(filter(None, costs))
            for model, tokens in before.models.items():
                models[model] = add_up([tokens, models.get(model, Tokens())])
        if requests < self._responses - self._itemised and not self.summary.gaps:
            self.summary.gaps.append("a turn ended without token counts")
        self._sum, self._requests_summed = Total(models, cost, firm=True), requests
        self._responses_summed = self._responses
        self.total(self._sum)
