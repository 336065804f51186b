"""mini-swe-agent's trajectory, in its formats 1 and 1.1."""

import re

from benchmark.transcripts.events import Kind, Summary, Total
from benchmark.transcripts.parsers import blocks
from benchmark.transcripts.parsers.base import Parser, Sink
from benchmark.transcripts.parsers.values import (
    content_of,
    count,
    dollars,
    fingerprint,
    moment,
    name,
    obj,
    objs,
    word,
)
from benchmark.transcripts.records import Head, Json

# Without tools, a reply has its one command in a block of code.
COMMAND = re.compile(r"```(?:bash|mswea_bash_command)[ \t]*\n(.*?)\n```", re.DOTALL)
TYPED = ("The user added a new task", "Interrupted by user")


class Trajectory(Parser):
    def __init__(self, format: str, sink: Sink) -> None:
        super().__init__(format, sink)
        self._info: Json = {}
        self._responses = 0
        self._has_costs = self._awaits_output = self._has_ended = False
        # Stands for all that was said so far, so that a later copy of the file has the same ids.
        self._so_far = ""

    def take(self, record: Json) -> None:
        seconds = record.get("timestamp") or obj(record, "extra").get("timestamp")
        record["timestamp"] = moment(seconds)
        super().take(record)

    def read(self, record: Json) -> None:
        if isinstance(record, Head):
            self._read_info(obj(record, "info"))
            return
        role, extra = word(record.get("role")), obj(record, "extra")
        self._so_far = fingerprint(self._so_far, record.get("content"), record["timestamp"])
        awaits_output, self._awaits_output = self._awaits_output, False
        if role == "assistant":
            self._read_response(obj(extra, "response"), record, extra)
        elif isinstance(record.get("output"), list) and "type" not in record:
            self._read_response(record, {}, extra)
        elif role == "tool" or record.get("type") == "function_call_output":
            self._read_output(record.get("tool_call_id") or record.get("call_id"), record)
        elif role == "exit":
            self._end(extra.get("exit_status"), record.get("content"))
        elif role == "user" and awaits_output:
            self._read_output("", record)
        elif role:
            if "response" in extra:  # One that the program could not use, and paid for.
                self._read_response(response := obj(extra, "response"), _first(response), extra)
                self._awaits_output = False
            text = content_of(record.get("content"))[0]
            is_typed = role == "user" and (not self.summary.prompts or text.startswith(TYPED))
            self.say(Kind.PROMPT if is_typed else Kind.CONTEXT, record.get("content"))
        else:
            self.summary.unknown_records += 1

    def _read_info(self, info: Json) -> None:
        self._info, model = info, obj(info, "config", "model")
        self.summary.agent_version = name(info.get("mini_version"))
        self.summary.named_model = name(model.get("model_name"))
        settings = obj(model, "model_kwargs")
        self.effort = name(
            settings.get("reasoning_effort")
            or obj(settings, "reasoning").get("effort")
            or obj(settings, "output_config").get("effort")
        )

    def _read_response(self, response: Json, message: Json, extra: Json) -> None:
        self._responses += 1
        cost = dollars(extra.get("cost")) or None
        self._has_costs |= cost is not None
        # The configured name says who served the model, which the response leaves out.
        asked, used = self.summary.named_model, name(response.get("model"))
        model = asked if asked and (used in asked or asked.rpartition("/")[2] in used) else used
        call_id = f"{name(response.get('id'))}:{self._so_far}"
        self.response(call_id, model, obj(response, "usage"), cost=cost)
        self.say(Kind.THINKING, message.get("reasoning_content"))
        self.say(Kind.REPLY, message.get("content"))
        for item in objs(response.get("output")):
            if name(item.get("type")) in blocks.RESPONSE_ITEMS:
                blocks.read_item(self, item)
            else:
                self.say(Kind.REPLY, item.get("content"))
        for call in (calls := objs(message.get("tool_calls"))):
            function = obj(call, "function")
            self.tool_call(call.get("id"), function.get("name"), function.get("arguments"))
        if message and not calls:
            commands = [each.get("command") for each in objs(extra.get("actions"))]
            commands = commands or COMMAND.findall(content_of(message.get("content"))[0])
            if len(commands) == 1:
                self.tool_call("", "bash", {"command": commands[0]})
                self._awaits_output = True

    def _read_output(self, call_id: object, record: Json) -> None:
        extra, content = obj(record, "extra"), record.get("content") or record.get("output")
        # The command that ends the run has no exit code of its own, and is given -1.
        failed = bool(count(extra.get("returncode"))) or bool(
            re.match(r"<returncode>[1-9]", content_of(content)[0])
        )
        output = extra.get("raw_output") if isinstance(content, str) else None
        self.tool_result(call_id, content if output is None else output, failed=failed)

    def _end(self, status: object, said: object) -> None:
        self._has_ended = True
        if status and status != "Submitted":
            self.say(Kind.ERROR, said or status)

    def finish(self) -> Summary:
        if not self._has_ended:
            self._end(self._info.get("exit_status"), self._info.get("submission"))
        stats = obj(self._info, "model_stats")
        if (count(stats.get("api_calls")) or 0) > self._responses:
            self.summary.gaps.append("the program made more calls than its file has")
        if not self._has_costs and (cost := dollars(stats.get("instance_cost"))):
            self.total(Total({}, cost))
        summary = super().finish()
        # The settings may come after the messages.
        summary.calls = [call._replace(effort=self.effort) for call in summary.calls]
        return summary


def _first(response: Json) -> Json:
    return obj(next(iter(objs(response.get("choices"))), None), "message")
