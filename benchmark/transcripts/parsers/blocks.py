"""The two vendors' ways of writing a message, which several formats embed."""

import re
from typing import Any

from benchmark.transcripts.events import Kind
from benchmark.transcripts.parsers.base import Parser
from benchmark.transcripts.parsers.values import content_of, name, obj, objs
from benchmark.transcripts.records import Json

# Agent programs send these in the user's name.
INJECTED = re.compile(
    r"\s*(<(command-|local-command-|bash-|system-reminder|task-notification|skill>|ide_)"
    r"|<(environment|session)_context>|<(user_instructions|subagent_notification|turn_aborted)>"
    r"|# AGENTS\.md instructions|\[Request interrupted by user|Caveat: The messages below)"
)
RESPONSE_ITEMS = {
    "reasoning",
    "function_call",
    "function_call_output",
    "custom_tool_call",
    "custom_tool_call_output",
    "local_shell_call",
    "web_search_call",
}


def kind_of(role: Any, content: Any) -> Kind:
    if role == "assistant":
        return Kind.REPLY
    parts = content if isinstance(content, list) else [content]
    typed = any(not INJECTED.match(content_of([part])[0]) for part in parts)
    return Kind.PROMPT if role == "user" and typed else Kind.CONTEXT


def read_blocks(parser: Parser, role: Any, content: Any, kind: Kind | None = None) -> None:
    """Anthropic's content blocks. Plain strings and OpenAI's parts pass as text."""
    said: list[Any] = []

    def flush() -> None:
        parser.say(kind or kind_of(role, said), said)
        said.clear()

    for block in content if isinstance(content, list) else [content]:
        match name(obj(block).get("type")):
            case "thinking" | "redacted_thinking":
                flush()
                parser.say(Kind.THINKING, block.get("thinking"))
            case "tool_use" | "server_tool_use" | "mcp_tool_use" as use:
                flush()
                # The provider runs the others itself, within one response.
                own = use == "tool_use"
                parser.tool_call(
                    block.get("id"), block.get("name"), block.get("input"), counted=own
                )
            case result if result.endswith("tool_result"):
                flush()
                failed = block.get("is_error") is True
                parser.tool_result(block.get("tool_use_id"), block.get("content"), failed=failed)
            case _:
                said.append(block)
    flush()


def read_item(parser: Parser, item: Json) -> None:
    """One of RESPONSE_ITEMS, from OpenAI's Responses API."""
    kind = name(item.get("type"))
    if kind == "reasoning":
        parser.say(Kind.THINKING, objs(item.get("summary")))
    elif kind.endswith("_output"):
        parser.tool_result(item.get("call_id"), item.get("output"))
    else:
        tool = ".".join(filter(None, (name(item.get("namespace")), name(item.get("name")))))
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        parser.tool_call(item.get("call_id"), tool or kind.removesuffix("_call"), arguments)
