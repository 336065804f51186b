"""Small logs of our own, of the agents that First Try reads but does not run.

Turn n of each has a prompt, a reply and a command. It bills n times 1,000 uncached, 2,000 read,
400 written and 100 output tokens, which cost n times `TURN`.
"""

import json

from tests.support.transcripts import SONNET, lines

TURN = 0.0066
MILLISECONDS = 1_790_000_000_000


def document(value):
    return json.dumps(value, indent=1).encode()


def _opencode_turn(n, session, result, child=None):
    tokens = {"input": 1000 * n, "output": 60 * n, "reasoning": 40 * n}
    tokens["cache"] = {"read": 2000 * n, "write": 400 * n}
    state = {"status": "completed", "input": {"command": "ls"}, "output": result}
    state["metadata"] = {"sessionId": child} if child else {"exit": 0}
    parts = [
        {"type": "step-start"},
        {"type": "text", "text": f"Reply {n}"},
        {"type": "tool", "tool": "task" if child else "bash", "callID": f"c{n}", "state": state},
        {"type": "step-finish", "tokens": tokens, "cost": TURN * n},
    ]
    return [part | {"sessionID": session, "messageID": f"msg_{session}{n}"} for part in parts]


def opencode_events(*turns, session="ses_a", result="done", child=None):
    kinds = ["step_start", "text", "tool_use", "step_finish"]
    return [
        {"type": kind, "timestamp": MILLISECONDS, "sessionID": session, "part": part}
        for n in turns
        for kind, part in zip(kinds, _opencode_turn(n, session, result, child), strict=True)
    ]


def opencode_stream(*turns, **options):
    return lines(*opencode_events(*turns, **options))


def opencode_export(*turns, session="ses_a", result="done", child=None, **info):
    model = {"providerID": "anthropic", "modelID": SONNET, "variant": "high"}
    messages = []
    for n in turns:
        asked = {"id": f"ask{n}", "sessionID": session, "role": "user"}
        answered = {"id": f"msg_{session}{n}", "sessionID": session, "role": "assistant", **model}
        messages += [
            {"info": asked, "parts": [{"type": "text", "text": f"Prompt {n}"}]},
            {"info": answered, "parts": _opencode_turn(n, session, result, child)},
        ]
    return document({"info": {"id": session, "projectID": "p", **info}, "messages": messages})


def opencode_2_export(*turns, result="done", **info):
    model = {"providerID": "anthropic", "id": SONNET, "variant": "high"}
    messages = []
    for n in turns:
        _, text, tool, counts = _opencode_turn(n, "ses_a", result)
        state = {"status": "completed", "input": {}, "content": [{"type": "text", "text": result}]}
        content = [text, {"type": "tool", "id": tool["callID"], "name": "shell", "state": state}]
        reply = {"id": f"msg_ses_a{n}", "type": "assistant", "model": model, "content": content}
        messages += [
            {"type": "user", "text": f"Prompt {n}"},
            reply | {"tokens": counts["tokens"], "cost": counts["cost"]},
            {"type": "idle"},
        ]
    return document({"info": {"id": "ses_a", "projectID": "p", **info}, "messages": messages})


def cursor_says(text, kind="assistant", **fields):
    message = {"role": kind, "content": [{"type": "text", "text": text}]}
    return {"type": kind, "message": message, "session_id": "c", **fields}


def cursor_events(*turns, model="Claude 4.6 Sonnet High", result="done"):
    """Each turn is an invocation of its own."""
    records = []
    for n in turns:
        call = {"args": {"command": "ls"}}
        done = call | {"result": {"success": {"stdout": result}}}
        usage = {"inputTokens": 1000 * n, "outputTokens": 100 * n}
        usage |= {"cacheReadTokens": 2000 * n, "cacheWriteTokens": 400 * n}
        tool = {"type": "tool_call", "call_id": f"c{n}", "model_call_id": f"m{n}"}
        records += [
            {"type": "system", "subtype": "init", "apiKeySource": "env", "model": model},
            cursor_says(f"Prompt {n}", "user"),
            cursor_says(f"Reply {n}", model_call_id=f"m{n}", timestamp_ms=MILLISECONDS),
            tool | {"subtype": "started", "tool_call": {"shellToolCall": call}},
            tool | {"subtype": "completed", "tool_call": {"shellToolCall": done}},
            {"type": "result", "subtype": "success", "result": f"Reply {n}", "usage": usage}
            | {"duration_api_ms": 1, "request_id": f"r{n}"},
        ]
    return [record | {"session_id": "c"} for record in records]


def cursor_stream(*turns, **options):
    return lines(*cursor_events(*turns, **options))


def _copilot_usage(n):
    usage = {"inputTokens": 3400 * n, "outputTokens": 100 * n}
    return usage | {"cacheReadTokens": 2000 * n, "cacheWriteTokens": 400 * n}


def copilot_events(*turns, early=False, result="done", **charged):
    """Each turn is an invocation. An early version counts only as it ends, and from nothing."""
    model = "claude-sonnet-4.6"
    start = {"sessionId": "p", "copilotVersion": "1.0.9", "selectedModel": model}
    events = []
    for position, n in enumerate(turns, 1):
        call = {"toolCallId": f"c{n}", "name": "bash", "arguments": {"command": "ls"}}
        said = {"messageId": f"m{n}", "content": f"Reply {n}", "toolRequests": [call]}
        usage = {"model": model, "apiCallId": f"a{n}", **_copilot_usage(n)}
        summed = [n] if early else turns[:position]
        metrics = {"requests": {"count": len(summed)}, "usage": _copilot_usage(sum(summed))}
        done = {"toolCallId": f"c{n}", "success": True, "result": {"content": result}}
        events += [
            ("session.resume" if events else "session.start", start | {"reasoningEffort": "high"}),
            ("user.message", {"content": f"Prompt {n}"}),
            *([] if early else [("session.usage_record", {"usage": usage})]),
            (
                "assistant.message",
                said | ({"outputTokens": 100 * n} if early else {"apiCallId": f"a{n}"}),
            ),
            ("tool.execution_start", {"toolCallId": f"c{n}", "toolName": "bash"}),
            ("tool.execution_complete", done),
            ("session.shutdown", {"modelMetrics": {model: metrics}, **charged}),
        ]
    return [{"type": kind, "data": data, "parentId": None} for kind, data in events]


def copilot_session(*turns, **options):
    return lines(*copilot_events(*turns, **options))


def copilot_stream(*turns):
    shown = [e for e in copilot_events(*turns) if not e["type"].startswith("session.")]
    return lines(*shown, {"type": "result", "sessionId": "p", "exitCode": 0})


def mini_fields(*turns, style="tools", result="done"):
    """The styles are format 1.1 with `tools` or with `responses`, and format 1 with `text`."""
    messages = [{"role": "system", "content": "Build."}, {"role": "user", "content": "Prompt"}]
    for n in turns:
        usage = {"prompt_tokens": 3400 * n, "completion_tokens": 100 * n}
        usage |= {"cache_read_input_tokens": 2000 * n, "cache_creation_input_tokens": 400 * n}
        response = {"id": "same", "model": SONNET, "usage": usage}
        said = {"role": "assistant", "content": f"Reply {n}"}
        call = {"name": "bash", "arguments": '{"command": "ls"}'}
        if style == "text":
            said["content"] += "\n\n```bash\nls\n```"
            messages += [
                said | {"extra": {"response": response}},
                {"role": "user", "content": f"<returncode>0</returncode>\n{result}"},
            ]
        elif style == "tools":
            said["tool_calls"] = [{"id": f"c{n}", "function": call}]
            messages += [
                said | {"extra": {"response": response, "cost": TURN * n}},
                {"role": "tool", "tool_call_id": f"c{n}", "content": result},
            ]
        else:
            output = [
                said | {"type": "message"},
                {"type": "function_call", "call_id": f"c{n}"} | call,
            ]
            messages += [
                response | {"object": "response", "output": output, "extra": {"cost": TURN * n}},
                {"type": "function_call_output", "call_id": f"c{n}", "output": result},
            ]
    model = {"model_name": f"anthropic/{SONNET}", "model_kwargs": {"reasoning_effort": "high"}}
    stats = {"instance_cost": TURN * sum(turns), "api_calls": len(turns)}
    return {"info": {"model_stats": stats, "config": {"model": model}}, "messages": messages}


def mini_swe(*turns, **options):
    return document(mini_fields(*turns, **options))


def aider(*turns, model=SONNET, flags="", started="2026-01-15 12:00:00", result="done"):
    """As Aider rounds them, turn n costs n times ten cents."""
    text = f"\n# aider chat started at {started}\n\n> aider {flags}  \n> Aider v0.86.2  \n"
    text += f"> Main model: {model} with diff edit format, reasoning high  \n"
    spent = 0
    for n in turns:
        spent += n / 10
        text += f"\n#### Prompt {n}  \n\nReply {n}\n\na.js\n```\n{result}\n```\n\n"
        text += f"> Tokens: 14k sent, 1.2k received. Cost: ${n / 10:.2f} message, ${spent:.2f}"
        text += " session.  \n> Applied edit to a.js  \n"
    return text.encode()
