"""The Agent Trajectory Interchange Format."""

import re

from benchmark.transcripts.events import Call, Kind, Summary, Total, add_up
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.claude import knows_price_of
from benchmark.transcripts.parsers.values import (
    count,
    dollars,
    fingerprint,
    less,
    name,
    obj,
    objs,
    word,
)
from benchmark.transcripts.provider_usage import WRITES, billed_calls, largest, tokens_of, uncached
from benchmark.transcripts.records import Json

SOURCES = {"user": Kind.PROMPT, "agent": Kind.REPLY}
# Harbor's converters for these leave cache writes out of the prompt, against the format's rule.
WRITES_APART = ("opencode", "mimo", "openclaw", "rovodev-cli")
MOST_DEPTH = 20


def _usage(metrics: Json, agent: str, written: int | None = None) -> Json:
    """As Anthropic would give it. A converter keeps the rest of the provider's usage in `extra`."""
    extra = obj(metrics, "extra")
    details = obj(extra, "prompt_tokens_details")
    found = largest(WRITES, metrics, extra, details, obj(extra, "usage_totals"))
    kept = obj(extra, "cache_creation") or obj(details, "cache_creation_token_details")
    found = found or tokens_of({"cache_creation": kept}).cache_write or found
    written = written if found is None else found
    read = largest(("cached_tokens", "cache_read_input_tokens"), metrics, extra, details)
    given = metrics.get("prompt_tokens")
    made = obj(extra, "completion_tokens_details") or obj(extra, "output_tokens_details")
    reasoning = ("reasoning_tokens", "reasoning_output_tokens", "thinking_tokens")
    passed_on = ("iterations", "server_tool_use", "service_tier", "speed", "inference_geo")
    return {
        **{key: extra[key] for key in passed_on if key in extra},
        "input_tokens": less(given, read)
        if agent in WRITES_APART
        else uncached(given, read, written),
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": written,
        "cache_creation": kept,
        "output_tokens": metrics.get("completion_tokens"),
        "output_tokens_details": {"reasoning_tokens": largest(reasoning, extra, made)},
    }


def _without_prefix(final: Json) -> Json:
    fields, extra = (
        {key.removeprefix("total_"): value for key, value in each.items()}
        for each in (final, obj(final, "extra"))
    )
    return fields and fields | {"extra": extra}


def _has_extras(calls: list[Call]) -> bool:
    """Harbor's estimate for Claude Code leaves all of these out."""
    return any(c.helper or c.tier or c.tokens.searches or c.tokens.cache_write_1h for c in calls)


class Trajectory(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._head: Json = {}
        self._agent: Json = {}  # Whose steps are being read.
        self._thread = ""

    def read(self, record: Json) -> None:
        if "source" in record:
            self._read_step(record)
        else:
            self._head |= record
            self._agent = obj(self._head, "agent")
            self.summary.named_model = name(self._agent.get("model_name"))

    def _bill(self, step: Json) -> None:
        metrics = obj(step, "metrics")
        model = name(step.get("model_name") or self._agent.get("model_name"))
        usage = _usage(metrics, word(self._agent.get("name")))
        calls = billed_calls(model or self.summary.named_model, usage)
        is_rough = obj(metrics, "extra").get("cost_source") == "litellm_estimate"
        cost = None if is_rough and _has_extras(calls) else dollars(metrics.get("cost_usd"))
        effort = word(step.get("reasoning_effort"))
        was_aside = self.aside
        self.aside |= obj(step, "extra").get("is_sidechain") is True
        self.billed(fingerprint(self._thread, step), calls, new=True, cost=cost, effort=effort)
        self.aside = was_aside

    def _read_step(self, step: Json) -> None:
        if step.get("is_copied_context"):
            self.summary.continues |= not self.aside
            self.say(Kind.CONTEXT, step.get("message"))
            return
        kind = SOURCES.get(word(step.get("source")), Kind.CONTEXT)
        if obj(step, "metrics") or (kind == Kind.REPLY and count(step.get("llm_call_count")) != 0):
            self._bill(step)
        self.say(Kind.THINKING, step.get("reasoning_content"))
        self.say(kind, step.get("message"))
        for call in objs(step.get("tool_calls")):
            self.tool_call(
                call.get("tool_call_id"), call.get("function_name"), call.get("arguments")
            )
        for result in objs(obj(step, "observation").get("results")):
            self.tool_result(result.get("source_call_id"), result.get("content"))
            for other in objs(result.get("subagent_trajectory_ref")):
                key = other.get("trajectory_id") or other.get("trajectory_path")
                self.delegated(key or other.get("session_id"), other.get("session_id"))

    def _read_subagents(self, parent: Json, path: tuple[int, ...] = ()) -> None:
        for number, trajectory in enumerate(objs(parent.get("subagent_trajectories"))):
            self._agent = obj(self._head, "agent") | obj(trajectory, "agent")
            self._thread, first = str((*path, number)), len(self._calls)
            for step in objs(trajectory.get("steps")):
                self._read_step(step)
            final = _without_prefix(obj(trajectory, "final_metrics"))
            if final and not any(call.tokens.known for call in self._calls[first:]):
                del self._calls[first:]
                self._bill({"metrics": final})
                self._calls[first] = self._calls[first]._replace(longest=1)
            if len(path) < MOST_DEPTH:
                self._read_subagents(trajectory, (*path, number))
            key, session = (
                name(trajectory.get(f"{kind}_id")) for kind in ("trajectory", "session")
            )
            self.summary.subagents = {
                call: child
                for call, child in self.summary.subagents.items()
                if call != key and not (child and child == session)
            }

    def _total(self) -> Total:
        final = _without_prefix(obj(self._head, "final_metrics"))
        agent = word(obj(self._head, "agent").get("name"))
        # Most converters give cache writes for the steps alone.
        written = add_up(call.tokens for call in self._calls if not call.helper).cache_write
        tokens = tokens_of(_usage(final, agent, written if "prompt_tokens" in final else None))
        total = Total({self.summary.named_model: tokens}, dollars(final.get("cost_usd")))
        if obj(final, "extra").get("cost_source") == "litellm_estimate":
            return total._replace(shares={}) if _has_extras(self._calls) else total
        models = {call.model for call in self._calls if call.tokens.known} or set(total.models)
        if agent != "claude-code" or not any(models):
            return total
        is_right = all(map(knows_price_of, filter(None, models)))
        return total._replace(firm=True, shares=None if is_right else {})

    def finish(self) -> Summary:
        summary, head = self.summary, self._head
        self.aside = True
        self._read_subagents(head)
        # A continuation's totals include those of the file before it.
        summary.session = re.sub(r"-cont-\d+$", "", name(head.get("session_id")))
        summary.agent_version = name(obj(head, "agent").get("version"))
        marks = (summary.session, name(head.get("trajectory_id")))
        self._calls = [call._replace(marks=marks) for call in self._calls]
        self.total(self._total())
        return super().finish()
