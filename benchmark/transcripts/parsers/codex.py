"""Codex: its rollout file, and what `codex exec --json` prints."""

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.blocks import RESPONSE_ITEMS, kind_of, read_item
from benchmark.transcripts.parsers.values import count, fingerprint, name, obj, within_input
from benchmark.transcripts.records import Json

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
        self._response_began = 0

    def read(self, record: Json) -> None:
        kind, payload = record.get("type"), obj(record, "payload")
        if kind == "session_meta":
            self._read_header(payload)
        elif self._is_copied(record):
            self._running_count = obj(payload, "info", "total_token_usage") or self._running_count
        elif kind == "turn_context":
            self._model = name(payload.get("model")) or self._model
            self.summary.named_model = self.summary.named_model or self._model
        elif kind == "response_item":
            if not obj(record, "metadata").get("compaction_output"):
                self._read_item(payload)
        elif kind == "token_usage_record":
            self._has_records = True
            call_id = name(payload.get("response_id")) or fingerprint(payload)
            self._bill(call_id, name(payload.get("model")), obj(payload, "usage"))
        elif kind == "event_msg":
            self._read_event(payload)
        elif kind == "compacted":
            self.say(Kind.CONTEXT, "The conversation was compacted.")
        elif kind != "world_state":
            self.summary.unknown_records += 1

    def _read_header(self, header: Json) -> None:
        if self._began:
            return
        self._began = True
        spawn = obj(header, "source", "subagent", "thread_spawn")
        parent = name(header.get("parent_thread_id") or spawn.get("parent_thread_id"))
        self.summary.session = parent or name(header.get("id"))
        self.summary.subagent = bool(parent) or "subagent" in obj(header, "source")
        self.summary.agent_version = name(header.get("cli_version"))
        self._own_from = count(header.get("subagent_history_start_ordinal"))
        self._copying = bool(header.get("forked_from_id") or self._own_from)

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
        if kind == "message":
            self.say(kind_of(item.get("role"), item.get("content")), item.get("content"))
        elif kind in RESPONSE_ITEMS:
            read_item(self, item)

    def _read_event(self, event: Json) -> None:
        if event.get("type") == "task_complete":
            self.say(Kind.ERROR, obj(event, "error").get("message"))
        running = obj(event, "info", "total_token_usage")
        # These events repeat, and say again what a usage record has said.
        if running and running != self._running_count and not self._has_records:
            self._running_count = running
            self._bill(fingerprint(running), "", obj(event, "info", "last_token_usage"))

    def _bill(self, call_id: str, model: str, usage: Json) -> None:
        if (tokens := _tokens(usage)).total:
            event = self._response_began or self.summary.events
            self.model_call(call_id, model or self._model, tokens, event=event)
            self._response_began = 0


class Exec(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._unfinished: dict[str, Json] = {}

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
                self.total(Total({"": _tokens(obj(record, "usage"))}, with_subagents=False))
            case "turn.failed":
                self.say(Kind.ERROR, obj(record, "error").get("message"))
            case "error":
                self.say(Kind.CONTEXT, record.get("message"))
            case other if other != "turn.started":
                self.summary.unknown_records += 1

    def _read_item(self, item: Json) -> None:
        kind = name(item.get("type"))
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
        return super().finish()
