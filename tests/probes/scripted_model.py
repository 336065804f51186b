"""A model that is a generator: it yields a tool call, and is sent the answer that it then reads."""

import json
import re

from tests.support.model_api import Say, Use


def tool(name, **arguments):
    return name, arguments


def finding(result, why, found_every_control=True):
    return tool("finding", finding=result, why=why, found_every_control=found_every_control)


def ref(snapshot, pattern):
    """Of the first element whose line matches."""
    return re.search(rf"- {pattern}[^\n]*?\[ref=(\w+)\]", snapshot)[1]


def playing(steps):
    """A step of the scripted API, for every call of a conversation in any of its dialects."""

    def step(call):
        try:
            name, arguments = steps.send(last_answer(call.body))
        except StopIteration:
            return Say("That is all.")
        if "contents" in call.body:
            return Use(f"mcp_browser_{name}", arguments)
        if "input" in call.body:
            return Use(name, arguments, "mcp__browser")
        return Use(f"mcp__browser__{name}", arguments)

    return step


def last_answer(body):
    """The text of the latest tool result in a request, if there is one."""
    answers = [
        each.get("functionResponse") or each.get("content") or each.get("output")
        for each in _objects([body.get(name) for name in ("messages", "input", "contents")])
        if each.get("type") in ("tool_result", "function_call_output") or "functionResponse" in each
    ]
    return _text(answers[-1]) if answers else None


def _objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _objects(each)


def _text(answer):
    if isinstance(answer, str):
        # A program may pass on the answer's parts as JSON.
        start = answer.find('[{"type":')
        return answer if start < 0 else _text(json.JSONDecoder().raw_decode(answer, start)[0])
    texts = (each.get(key) for each in _objects(answer) for key in ("text", "output", "error"))
    return "\n".join(each for each in texts if isinstance(each, str))
