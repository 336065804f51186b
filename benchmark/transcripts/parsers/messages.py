"""A plain list of messages, as OpenAI's or Anthropic's API takes them."""

from benchmark.transcripts.events import Kind, Summary
from benchmark.transcripts.parsers import blocks
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.values import fingerprint, name, obj, objs, word
from benchmark.transcripts.records import Head, Json

ANTHROPIC_BLOCKS = ("tool_use", "tool_result", "thinking", "image")


class Messages(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._anthropic = self._system_shown = self._answering = False
        # Stands for all that was said so far, so that a longer copy of the list has the same ids.
        self._so_far = ""

    def read(self, record: Json) -> None:
        if isinstance(record, Head):
            self.summary.named_model = name(record.get("model"))
            self.effort = word(
                record.get("reasoning_effort")
                or (obj(record, "reasoning") or obj(record, "output_config")).get("effort")
            )
            if "system" in record and not self._system_shown:
                self._anthropic = self._system_shown = True
                self.say(Kind.CONTEXT, record["system"])
            return
        self._so_far = fingerprint(self._so_far, record)
        role, content = word(record.get("role")), record.get("content")
        if name(record.get("type")) in blocks.RESPONSE_ITEMS:
            blocks.read_item(self, record)
        elif role in ("tool", "function"):
            self.tool_result(record.get("tool_call_id"), content)
        elif role:
            self._read_message(role, record)
        else:
            self.summary.unknown_records += 1
        self._answering = role == "assistant"

    def _read_message(self, role: str, message: Json) -> None:
        content, usage = message.get("content"), obj(message, "usage")
        self._anthropic |= "stop_reason" in message or "cache_read_input_tokens" in usage
        self._anthropic |= any(block.get("type") in ANTHROPIC_BLOCKS for block in objs(content))
        if role == "assistant":
            model = message.get("model") or self.summary.named_model
            call_id = name(message.get("id")) or self._so_far
            marks = (fingerprint(content, message.get("tool_calls")),)
            # OpenAI gives the tier beside the usage.
            usage = {"service_tier": message.get("service_tier"), **usage}
            self.response(call_id, model, usage, new=not self._answering, marks=marks)
        self.say(Kind.THINKING, message.get("reasoning_content"))
        blocks.read_blocks(self, role, content)
        for call in [*objs(message.get("tool_calls")), *objs([message.get("function_call")])]:
            function = obj(call, "function") or call
            self.tool_call(call.get("id"), function.get("name"), function.get("arguments"))

    def finish(self) -> Summary:
        self.summary.format = "anthropic-messages" if self._anthropic else "openai-messages"
        return super().finish()
