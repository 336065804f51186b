"""Codex: its rollout file, and what `codex exec --json` prints."""

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import CUT_SHORT, Parser, Sink
from benchmark.transcripts.parsers.blocks import RESPONSE_ITEMS, kind_of, read_item
from benchmark.transcripts.parsers.values import (
    count,
    fingerprint,
    name,
    obj,
    string,
    within_input,
    word,
)
from benchmark.transcripts.provider_usage import is_billed_search, tier_of
from benchmark.transcripts.records import Json, parse

SAID = {"agent_message": Kind.REPLY, "reasoning": Kind.THINKING, "error": Kind.CONTEXT}
# Each kind of item that is a tool call, and the field that holds its arguments.
TOOLS = {
    "command_execution": "command",
    "file_change": "changes",
    "mcp_tool_call": "arguments",
    "collab_tool_call": "prompt",
    "web_search": "query",
    "todo_list": "items",
}
# The providers of `codex --oss`. Named with one, a model has no list price.
OWN_HOSTS = {"oss": "ollama", "ollama": "ollama", "ollama-chat": "ollama", "lmstudio": "lmstudio"}


def _tokens(usage: Json) -> Tokens:
    kinds = ("input", "cached_input", "cache_write_input", "output", "reasoning_output")
    return within_input(*(usage.get(f"{kind}_tokens") for kind in kinds))


class Rollout(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._model = ""
        self._began = False
        # A fork starts with a copy of its parent's rows and counters.
        self._copying = False
        self._own_from: int | None = None
        self._has_records = False
        self._running_count: Json = {}
        self._response_began = self._searches = 0
        self._tier = ""
        self._marks: tuple[str, ...] = ()
        self._spawning: set[str] = set()
        self._turn_is_billed = self._has_answered = self._counts_come_first = False
        self._host = ""

    def read(self, record: Json) -> None:
        kind, payload = record.get("type"), obj(record, "payload")
        if kind == "session_meta":
            self._read_header(payload)
        elif self._is_copied(record):
            self._running_count = obj(payload, "info", "total_token_usage") or self._running_count
            self._read_settings(payload)
        elif kind == "turn_context":
            self._end_turn()
            self._model = self._named(payload)
            self.effort = word(payload.get("effort"))
            self._tier = tier_of(payload) if "service_tier" in payload else self._tier
            self.summary.named_model = self.summary.named_model or self._model
        elif kind == "response_item":
            if not obj(record, "metadata").get("compaction_output"):
                self._read_item(payload)
        elif kind == "token_usage_record":
            self._has_records = True
            # Not by its response's id, which a gateway may repeat.
            self._bill(fingerprint(payload), obj(payload, "usage"), payload)
        elif kind == "event_msg":
            self._read_event(payload)
        elif kind == "compacted":
            self.say(Kind.CONTEXT, "The conversation was compacted.")
        elif kind != "world_state":
            self.summary.unknown_records += 1

    def _named(self, record: Json) -> str:
        return self._host + model if (model := name(record.get("model"))) else self._model

    def _read_header(self, header: Json) -> None:
        if self._began:
            return
        self._began = True
        spawn = obj(header, "source", "subagent", "thread_spawn")
        parent = name(header.get("parent_thread_id") or spawn.get("parent_thread_id"))
        self.summary.session = parent or name(header.get("id"))
        self.summary.subagent = bool(parent) or "subagent" in obj(header, "source")
        self.summary.agent_version = name(header.get("cli_version"))
        if (provider := word(header.get("model_provider"))) in OWN_HOSTS:
            self._host = f"{OWN_HOSTS[provider]}/"
        self._own_from = count(header.get("subagent_history_start_ordinal"))
        self._copying = bool(header.get("forked_from_id") or self._own_from)
        # Two threads can have equal counts. Only a fork can repeat the calls of another.
        thread = name(header.get("id"))
        self._marks = (thread if self.summary.subagent else "", "" if self._copying else thread)

    def _is_copied(self, record: Json) -> bool:
        if self._copying:
            ordinal = count(record.get("ordinal"))
            if self._own_from is None or ordinal is None:
                self._copying = record.get("type") != "turn_context"
            else:
                self._copying = ordinal < self._own_from
        return self._copying

    def _read_item(self, item: Json) -> None:
        kind = name(item.get("type"))
        if item.get("role") == "assistant" or kind == "reasoning" or kind.endswith("_call"):
            self._response_began = self._response_began or self.summary.events + 1
            self._has_answered |= kind != "reasoning"
        if kind == "message":
            self.say(kind_of(item.get("role"), item.get("content")), item.get("content"))
        elif kind in RESPONSE_ITEMS:
            read_item(self, item)
        self._searches += is_billed_search(item)
        call_id = name(item.get("call_id"))
        if item.get("name") == "spawn_agent":
            self._spawning.add(call_id)
        elif call_id in self._spawning and isinstance(parse(string(item.get("output"))), dict):
            self.delegated(call_id)  # A refusal is plain text.

    def _read_settings(self, event: Json) -> None:
        if event.get("type") == "thread_settings_applied":
            self._tier = tier_of(obj(event, "thread_settings"))

    def _read_event(self, event: Json) -> None:
        self._read_settings(event)
        if event.get("type") == "task_complete":
            self.say(Kind.ERROR, obj(event, "error").get("message"))
        running = obj(event, "info", "total_token_usage")
        # These events repeat, and say again what a usage record has said.
        if running and running != self._running_count and not self._has_records:
            self._running_count = running
            self._bill(fingerprint(running), obj(event, "info", "last_token_usage"), {})

    def _bill(self, call_id: str, usage: Json, record: Json) -> None:
        if (tokens := _tokens(usage)).total:
            self.model_call(
                call_id,
                self._named(record),
                tokens._replace(searches=self._searches or None),
                event=self._response_began or self.summary.events,
                tier=tier_of(record) if record.get("service_tier") else self._tier,
                marks=self._marks,
            )
            self._response_began = self._searches = 0
            self._counts_come_first |= not self._has_answered
            self._turn_is_billed, self._has_answered = True, False

    def _end_turn(self) -> None:
        # Early versions wrote a response's counts before the response.
        is_billed = self._turn_is_billed and self._counts_come_first and not self._has_records
        if self._response_began and not is_billed:
            self.model_call(fingerprint(self._at, self._response_began), self._model, Tokens())
        elif self._searches and self._calls:
            last = self._calls[-1]
            searches = (last.tokens.searches or 0) + self._searches
            self._calls[-1] = last._replace(tokens=last.tokens._replace(searches=searches))
        self._response_began = self._searches = 0
        self._turn_is_billed = self._has_answered = False

    def finish(self) -> Summary:
        self._end_turn()
        return super().finish()


class Exec(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._unfinished: dict[str, Json] = {}
        self._searches = 0
        self._has_worked = False  # Since its last total.

    def read(self, record: Json) -> None:
        item = obj(record, "item")
        match record.get("type"):
            case "thread.started":
                self._flush()  # Item ids start again in each invocation.
                self.summary.session = name(record.get("thread_id"))
            case "item.started" | "item.updated":
                self._unfinished[name(item.get("id"))] = item
            case "item.completed":
                self._unfinished.pop(name(item.get("id")), None)
                self._read_item(item)
            case "turn.completed":
                if (tokens := _tokens(obj(record, "usage"))).total:
                    self.total(Total({"": tokens}, with_subagents=False, searches=self._searches))
                    self._searches, self._has_worked = 0, False
            case "turn.failed":
                self.say(Kind.ERROR, obj(record, "error").get("message"))
            case "error":
                self.say(Kind.CONTEXT, record.get("message"))
            case other if other != "turn.started":
                self.summary.unknown_records += 1

    def _read_item(self, item: Json) -> None:
        kind = name(item.get("type"))
        self._has_worked |= kind != "error"
        self._searches += is_billed_search(item)
        threads = item.get("receiver_thread_ids") if item.get("tool") == "spawn_agent" else None
        for thread in threads if isinstance(threads, list) else ():
            self.delegated(thread)
        if kind in SAID:
            self.say(SAID[kind], item.get("text") or item.get("message"))
        elif kind in TOOLS:
            tool = ".".join(filter(None, (name(item.get("server")), name(item.get("tool")))))
            self.tool_call("", tool or kind, item.get(TOOLS[kind]))
            output = item.get("aggregated_output") or obj(item, "result").get("content")
            failed = item.get("status") == "failed" or bool(item.get("exit_code"))
            self.tool_result("", output or item.get("error") or item.get("status"), failed=failed)
        else:
            self.summary.unknown_records += 1

    def _flush(self) -> None:
        for item in self._unfinished.values():
            self._read_item(item)
        self._unfinished.clear()

    def finish(self) -> Summary:
        self._flush()
        if self._has_worked:
            self.uncounted(CUT_SHORT)
        return super().finish()
