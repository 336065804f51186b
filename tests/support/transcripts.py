"""Small transcripts of our own. Turn n of each bills n times 10 input and n times 100 output."""

import base64
import json
from pathlib import Path

import pytest

from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile

SAMPLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "transcripts"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"No samples are in {SAMPLES}.")
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
# At $3 and $15 per million tokens, turn n costs n times this.
SONNET, SONNET_TURN = "claude-sonnet-4-6", 0.00153
WHEN = "2026-01-15T12:00:00Z"  # List prices depend on the date.


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def stored(data, name="transcript.jsonl"):
    return StoredFile(name, blobs.put(data), len(data))


def claude_turn(n, *, model=SONNET, session="s", result="done", image=None, tool="Bash", **row):
    """A prompt, a response in two rows that calls a tool, and the tool's result."""
    usage = {
        "input_tokens": 10 * n,
        "output_tokens": 100 * n,
        "cache_read_input_tokens": 0,
        "cache_creation_input_tokens": 0,
    }
    call = {"type": "tool_use", "id": f"t{session}{n}", "name": tool, "input": {"command": "ls"}}
    content = [{"type": "text", "text": result}]
    if image:
        source = {"media_type": "image/png", "data": base64.b64encode(image).decode()}
        content.append({"type": "image", "source": source})
    response = {"id": f"m{session}{n}", "role": "assistant", "model": model}
    answer = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
    messages = [
        {"role": "user", "content": f"Prompt {n}"},
        {
            **response,
            "content": [{"type": "text", "text": f"Reply {n}"}],
            "usage": {**usage, "output_tokens": 1},
        },
        {**response, "content": [call], "usage": usage},
        {"role": "user", "content": [answer]},
    ]
    return [
        {"type": each["role"], "parentUuid": None, "sessionId": session, "message": each, **row}
        for each in messages
    ]


def claude_session(*turns, **options):
    return lines(*(row for n in turns for row in claude_turn(n, **options)))


def claude_result(cost, own, whole=None, models=None, session="s"):
    """`own` and `whole` are sums of turns: this invocation's, and what its totals cover."""
    whole = whole or own
    return {
        "type": "result",
        "subtype": "success",
        "session_id": session,
        "result": "Done",
        "total_cost_usd": cost,
        "usage": {"input_tokens": 10 * own, "output_tokens": 100 * own},
        "modelUsage": {
            model: {"inputTokens": 10 * whole, "outputTokens": 100 * whole}
            for model in models or [SONNET]
        },
    }


def codex_exec(whole, thread="t"):
    item = {"id": "item_0", "type": "command_execution", "command": "ls", "exit_code": 0}
    usage = {"input_tokens": 10 * whole, "cached_input_tokens": 0, "output_tokens": 100 * whole}
    return lines(
        {"type": "thread.started", "thread_id": thread},
        {"type": "item.started", "item": item},
        {"type": "item.completed", "item": item},
        {"type": "turn.completed", "usage": usage},
    )


def codex_rollout(*turns, model="gpt-5.4"):
    rows = [("session_meta", {"id": "t"})]
    for n in turns:
        usage = {"input_tokens": 10 * n, "output_tokens": 100 * n}
        counted = {"total_token_usage": {"total_tokens": n}, "last_token_usage": usage}
        prompt = [{"type": "input_text", "text": f"Prompt {n}"}]
        rows += [
            ("turn_context", {"model": model}),
            ("response_item", {"type": "message", "role": "user", "content": prompt}),
            ("response_item", {"type": "function_call", "name": "shell", "call_id": f"c{n}"}),
            *[("event_msg", {"type": "token_count", "info": counted})] * 2,
            ("response_item", {"type": "function_call_output", "call_id": f"c{n}", "output": "ok"}),
        ]
    return lines(*({"type": kind, "payload": payload} for kind, payload in rows))


def gemini_stream(n):
    stats = {"total_tokens": 110 * n, "input_tokens": 10 * n, "output_tokens": 60 * n, "cached": 0}
    return lines(
        {"type": "init", "session_id": "g", "model": "gemini-2.5-pro", "timestamp": WHEN},
        {"type": "message", "role": "user", "content": f"Prompt {n}"},
        {"type": "tool_use", "tool_name": "shell", "tool_id": f"c{n}", "parameters": {}},
        {"type": "result", "stats": {"models": {"gemini-2.5-pro": stats}}},
    )


def gemini_session(*turns):
    rows = [{"sessionId": "g", "projectHash": "h", "timestamp": WHEN}]
    for n in turns:
        tokens = {"input": 10 * n, "output": 60 * n, "thoughts": 40 * n}
        reply = {"id": f"r{n}", "type": "gemini", "model": "gemini-2.5-pro", "tokens": tokens}
        call = {"id": f"c{n}", "name": "shell", "result": [{"text": "ok"}]}
        rows += [{"id": f"p{n}", "type": "user", "content": f"Prompt {n}"}, reply]
        rows += [{**reply, "toolCalls": [call]}]
    return lines(*rows)


def openai_messages(*turns):
    messages = []
    for n in turns:
        call = {"id": f"c{n}", "function": {"name": "shell", "arguments": '{"command": "ls"}'}}
        usage = {"prompt_tokens": 10 * n, "completion_tokens": 100 * n}
        messages += [
            {"role": "user", "content": f"Prompt {n}"},
            {"role": "assistant", "content": None, "tool_calls": [call], "usage": usage},
            {"role": "tool", "tool_call_id": f"c{n}", "content": "ok"},
        ]
    return json.dumps({"model": "gpt-4o", "messages": messages}, indent=1).encode()


def atif(*turns):
    steps = []
    for n in turns:
        metrics = {"prompt_tokens": 10 * n, "completion_tokens": 100 * n}
        calls = [{"tool_call_id": f"c{n}", "function_name": "shell", "arguments": {}}]
        steps += [
            {"source": "user", "message": f"Prompt {n}"},
            {"source": "agent", "message": "Done", "tool_calls": calls, "metrics": metrics},
        ]
    head = {"schema_version": "ATIF-v1.7", "session_id": "a", "agent": {"model_name": "gpt-4o"}}
    return json.dumps({**head, "steps": steps}, indent=1).encode()
