"""The Agent Trajectory Interchange Format."""

import re

from benchmark.transcripts.events import Kind, Summary, Tokens, Total
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.values import (
    dollars,
    fingerprint,
    name,
    obj,
    objs,
    within_input,
    word,
)
from benchmark.transcripts.records import Json

SOURCES = {"user": Kind.PROMPT, "agent": Kind.REPLY}


def _tokens(metrics: Json, prefix: str = "") -> Tokens:
    def first(fields: Json, *keys: str) -> object:
        return next((fields[prefix + key] for key in keys if prefix + key in fields), None)

    extra = obj(metrics, "extra")
    return within_input(
        first(metrics, "prompt_tokens"),
        first(metrics, "cached_tokens"),
        first(extra, "cache_creation_input_tokens", "cache_write_input_tokens"),
        first(metrics, "completion_tokens"),
        first(extra, "reasoning_tokens", "reasoning_output_tokens"),
    )


class Trajectory(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._head: Json = {}

    def read(self, record: Json) -> None:
        if "source" in record:
            self._read_step(record)
        else:
            self._head |= record
            self.summary.named_model = name(obj(self._head, "agent").get("model_name"))

    def _read_step(self, step: Json) -> None:
        if step.get("is_copied_context"):
            self.summary.continues |= not self.aside
            self.say(Kind.CONTEXT, step.get("message"))
            return
        kind, metrics = SOURCES.get(word(step.get("source")), Kind.CONTEXT), obj(step, "metrics")
        if kind == Kind.REPLY:
            model = step.get("model_name") or self.summary.named_model
            cost = dollars(metrics.get("cost_usd"))
            self.model_call(fingerprint(step), model, _tokens(metrics), cost=cost)
        self.say(Kind.THINKING, step.get("reasoning_content"))
        self.say(kind, step.get("message"))
        for call in objs(step.get("tool_calls")):
            self.tool_call(
                call.get("tool_call_id"), call.get("function_name"), call.get("arguments")
            )
        for result in objs(obj(step, "observation").get("results")):
            self.tool_result(result.get("source_call_id"), result.get("content"))

    def finish(self) -> Summary:
        summary, head = self.summary, self._head
        self.aside = True
        for trajectory in objs(head.get("subagent_trajectories")):
            for step in objs(trajectory.get("steps")):
                self._read_step(step)
        # A continuation's totals include those of the file before it.
        summary.session = re.sub(r"-cont-\d+$", "", name(head.get("session_id")))
        summary.agent_version = name(obj(head, "agent").get("version"))
        final = obj(head, "final_metrics")
        tokens, cost = _tokens(final, "total_"), dollars(final.get("total_cost_usd"))
        self.total(Total({summary.named_model: tokens}, cost))
        return super().finish()
