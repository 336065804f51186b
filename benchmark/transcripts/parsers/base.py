"""What the parsers share: numbering events, and keeping the summary."""

import re
from collections.abc import Callable
from typing import Any

from benchmark.inputs import storable
from benchmark.transcripts.events import Call, Event, Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.values import content_of, fingerprint, name, readable
from benchmark.transcripts.provider_usage import billed_calls
from benchmark.transcripts.records import Json, parse

Sink = Callable[[Event], None]

# What is left of a damaged line shows whether it held a response or its counts.
HELD_COUNTS = re.compile(
    r'"(usage|tokens|metrics|token_usage_record|token_count)"|"(role|type)": ?"(assistant|gemini)"'
)
DAMAGED = "a damaged part of the transcript held token counts"
CUT_SHORT = "the program's output ends before its token counts"


class Parser:
    """Takes records in order. It keeps counts and ids, and hands all text on to the sink."""

    def __init__(self, format: str, sink: Sink) -> None:
        self.summary = Summary(format)
        self.aside = False  # Whether this record is a subagent's, inside its parent's file.
        self.effort = ""  # That of the calls to come.
        self._sink = sink
        self._at = ""
        self._calls: list[Call] = []
        self._latest_of: dict[str, int] = {}  # A call's position, by its id.
        self._sized: dict[tuple[str, int], int] = {}  # The same, by its id and its input.
        self._asked = self._answered = 0  # How many calls came before the last prompt, and result.
        self._unanswered: dict[str, int] = {}

    def take(self, record: Json) -> None:
        self._at = name(record.get("timestamp")) or self._at
        self.summary.started_at = self.summary.started_at or self._at
        self.read(record)

    def read(self, record: Json) -> None:
        raise NotImplementedError

    def finish(self) -> Summary:
        self.summary.calls = self._calls
        return self.summary

    def say(self, kind: Kind, content: Any) -> None:
        text, images = content_of(content)
        if text.strip() or images:
            self.summary.prompts += kind == Kind.PROMPT and not self.aside
            if kind == Kind.PROMPT and not self.aside:
                self._asked = len(self._calls)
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
        self._answered = len(self._calls)
        if failed and not self.summary.subagents.get(name(call_id)):
            self.summary.subagents.pop(name(call_id), None)
        text, images = content_of(content)
        self._emit(number, Kind.TOOL_RESULT, text, images=images, failed=failed)

    def response(self, call_id: str, model: Any, usage: Json, **details: Any) -> None:
        """With the usage as its provider gave it. `details` are those of `model_call`."""
        self.billed(call_id, billed_calls(name(model), usage), **details)

    def billed(self, call_id: str, calls: list[Call], **details: Any) -> int:
        """A response and the calls made for it. Returns the response's position."""
        own, *others = calls
        position = self.model_call(
            call_id, own.model, own.tokens, tier=own.tier, longest=own.longest, **details
        )
        first = self._calls[position]
        for number, other in enumerate(others):
            # Tied to the response, whatever its id.
            key = f"{position} beside {number}"
            call = other._replace(id=f"{call_id} beside {number}", event=first.event, at=first.at)
            call = call._replace(subagent=first.subagent, marks=first.marks)
            if self._latest_of.setdefault(key, len(self._calls)) == len(self._calls):
                self._calls.append(call)
            self._calls[self._latest_of[key]] = call
        return position

    def model_call(
        self,
        call_id: str,
        model: Any,
        tokens: Tokens,
        *,
        event: int = 0,
        new: bool = False,
        **details: Any,
    ) -> int:
        """Returns its position. `details` are fields of Call.

        A repeated id is the same response, whose last count is the right one, unless it is `new`
        or has another input after a prompt or a tool's result: a gateway may have only one id.
        """
        if not (tokens.total or tokens.searches):
            tokens = Tokens()  # No response is free. A gateway that has no counts gives zeros.
        context = tokens.context
        position = None if new else self._position_of(call_id, context)
        if position is None:
            position, subagent = len(self._calls), self.aside or self.summary.subagent
            event = event or self.summary.events + 1
            details.setdefault("effort", self.effort)
            self._calls.append(
                Call(call_id, name(model), tokens, event, self._at, subagent, **details)
            )
        elif tokens.known:
            details.pop("marks", None)
            given = {key: value for key, value in details.items() if value is not None}
            self._calls[position] = self._calls[position]._replace(tokens=tokens, **given)
        self._latest_of[call_id] = self._sized[call_id, context] = position
        return position

    def _position_of(self, call_id: str, context: int) -> int | None:
        latest = self._latest_of.get(call_id)
        if latest is None or not context:
            return latest
        if (call_id, context) in self._sized:
            return self._sized[call_id, context]
        is_over = latest < max(self._asked, self._answered)
        return None if is_over and self._calls[latest].tokens.context else latest

    def uncounted(self, reason: str) -> None:
        """Something was billed here that the file has no counts of, unless a later total has."""
        call_id = fingerprint(self.summary.session, self._at, len(self._calls))
        subagent = self.aside or self.summary.subagent
        self._calls.append(
            Call(call_id, "", Tokens(), 0, self._at, subagent, helper=True, gap=reason)
        )

    def delegated(self, call_id: Any, session: Any = "") -> None:
        """A tool call started a subagent, whose calls are in a file of its own."""
        self.summary.subagents[name(call_id) or f"#{self.summary.events}"] = name(session)

    def lost(self, text: str) -> None:
        """Takes what is left of a damaged record, or nothing where a document breaks off."""
        ids = re.findall(r'"id": ?"([^"]+)"', text)
        if not text or (HELD_COUNTS.search(text) and self._latest_of.keys().isdisjoint(ids)):
            self.uncounted(DAMAGED)

    def total(self, total: Total) -> None:
        if total.cost is not None or any(tokens.known for tokens in total.models.values()):
            self.summary.totals.append(total._replace(calls_before=len(self._calls)))

    def _next(self) -> int:
        self.summary.events += 1
        return self.summary.events

    def _emit(self, number: int, kind: Kind, text: str, **rest: Any) -> None:
        self._sink(Event(number, kind, storable(text), subagent=self.aside, **rest))
