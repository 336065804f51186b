"""What the parsers share: numbering events, and keeping the summary."""

from collections.abc import Callable
from typing import Any

from benchmark.inputs import storable
from benchmark.transcripts.events import Call, Event, Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.values import content_of, name, readable
from benchmark.transcripts.records import Json, parse

Sink = Callable[[Event], None]


class Parser:
    """Takes records in order. It keeps counts and ids, and hands all text on to the sink."""

    def __init__(self, format: str, sink: Sink) -> None:
        self.summary = Summary(format)
        self.aside = False  # Whether this record is a subagent's, inside its parent's file.
        self._sink = sink
        self._at = ""
        self._calls: dict[str, Call] = {}
        self._unanswered: dict[str, int] = {}

    def take(self, record: Json) -> None:
        self._at = name(record.get("timestamp")) or self._at
        self.summary.started_at = self.summary.started_at or self._at
        self.read(record)

    def read(self, record: Json) -> None:
        raise NotImplementedError

    def finish(self) -> Summary:
        self.summary.calls = list(self._calls.values())
        return self.summary

    def say(self, kind: Kind, content: Any) -> None:
        text, images = content_of(content)
        if text.strip() or images:
            self.summary.prompts += kind == Kind.PROMPT and not self.aside
            self.summary.replies += kind == Kind.REPLY and not self.aside
            self._emit(self._next(), kind, text, images=images)

    def tool_call(self, call_id: Any, tool: Any, arguments: Any, *, counted: bool = True) -> None:
        number, tool = self._next(), name(tool) or "unnamed"
        key = name(call_id)
        self._unanswered[key] = number
        if counted and not self.aside:
            unique = key and key not in self.summary.tools
            self.summary.tools[key if unique else f"#{number}"] = tool
        if isinstance(arguments, str) and isinstance(parsed := parse(arguments), dict):
            arguments = parsed
        self._emit(number, Kind.TOOL_CALL, readable(arguments), tool=tool)

    def tool_result(self, call_id: Any, content: Any, *, failed: bool = False) -> None:
        number = self._unanswered.pop(name(call_id), 0) or self._next()
        text, images = content_of(content)
        self._emit(number, Kind.TOOL_RESULT, text, images=images, failed=failed)

    def model_call(
        self, call_id: str, model: Any, tokens: Tokens, *, event: int = 0, cost: float | None = None
    ) -> None:
        """A repeated id is the same response, and its last count is the right one."""
        if known := self._calls.get(call_id):
            self._calls[call_id] = known._replace(tokens=tokens if tokens.known else known.tokens)
        else:
            event = event or self.summary.events + 1
            subagent = self.aside or self.summary.subagent
            self._calls[call_id] = Call(
                call_id, name(model), tokens, event, self._at, subagent, cost
            )

    def total(self, total: Total) -> None:
        if total.cost is not None or any(tokens.known for tokens in total.models.values()):
            self.summary.totals.append(total._replace(calls_before=len(self._calls)))

    def _next(self) -> int:
        self.summary.events += 1
        return self.summary.events

    def _emit(self, number: int, kind: Kind, text: str, **rest: Any) -> None:
        self._sink(Event(number, kind, storable(text), subagent=self.aside, **rest))
