"""A scripted model API on loopback, in the dialects of Anthropic, OpenAI and Gemini.

The real agent programs run against it. Its key is made up, and so are its token counts.
"""

import json
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from django.conf import settings

from benchmark.agents import container
from tests.support.engine import engine_client

KEY = "made-up-key-7c1e5b90d2f4a638"
MODELS = {
    "claude-code": "claude-sonnet-4-5",
    "codex": "gpt-5.1-codex",
    "gemini-cli": "gemini-3.1-pro-preview",
}
# What every call is said to use.
INPUT, OUTPUT, CACHE_READ = 1000, 200, 5000


@dataclass
class Shell:
    command: str


@dataclass
class Use:
    """A call of any tool. A text in place of arguments is code for Codex's `exec`."""

    tool: str
    arguments: dict | str
    namespace: str = ""


@dataclass
class Say:
    text: str


@dataclass
class Fail:
    """An error that quotes the key, as careless providers' do."""

    status: int = 400
    reason: str = ""  # As Google gives one.


@dataclass
class Call:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)


class ModelApi(ThreadingHTTPServer):
    """Takes one step of the script for each call; a step may be a function of the call."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.calls, self.steps, self.then = [], [], Say("Done.")
        self.key = KEY

    @property
    def variables(self):
        return {
            f"FIRSTTRY_{provider}_{name}": value
            for provider in ("ANTHROPIC", "OPENAI", "GEMINI")
            for name, value in (("URL", self.url), ("KEY", KEY))
        }

    def script(self, *steps, then=None):
        self.calls, self.steps, self.then = [], list(steps), then or Say("Done.")

    def step_for(self, call):
        self.calls.append(call)
        step = self.steps.pop(0) if self.steps else self.then
        return step(call) if callable(step) else step

    def handle_error(self, request, client_address):
        """An agent that is stopped hangs up in mid-call."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        given = " ".join(call.headers.values())
        if self.server.key not in given:
            return self._send(401, "application/json", _error(401, "Wrong key."))
        if "count" in self.path.lower():
            return self._send(200, "application/json", '{"input_tokens": 9, "totalTokens": 9}')
        step = self.server.step_for(call)
        if isinstance(step, Fail):
            error = _error(step.status, f"Bad: {KEY}", step.reason)
            return self._send(step.status, "application/json", error)
        if self.path.endswith("/search"):
            return self._send(200, "application/json", json.dumps({"output": step.text}))
        dialect = {"/v1/messages": _anthropic, "/v1/responses": _openai}
        events = dialect.get(self.path.partition("?")[0], _gemini)(step, body)
        named = ((f"event: {each['type']}\n" if "type" in each else "", each) for each in events)
        stream = "".join(f"{name}data: {json.dumps(each)}\n\n" for name, each in named)
        return self._send(200, "text/event-stream", stream)

    def _send(self, status, kind, text):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("request-id", f"req_{KEY}" if status != 200 else _id("req"))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _error(status, message, reason=""):
    error = {"type": "invalid_request_error", "code": status, "message": message}
    if reason:
        error["details"] = [{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": reason}]
    return json.dumps({"type": "error", "error": error})


def _anthropic(step, body):
    usage = {
        "input_tokens": INPUT,
        "cache_read_input_tokens": CACHE_READ,
        "cache_creation_input_tokens": 0,
        "output_tokens": 1,
    }
    if isinstance(step, Shell):
        step = Use("Bash", {"command": step.command})
    if isinstance(step, Use):
        block = {"type": "tool_use", "id": _id("toolu"), "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
    message = {"id": _id("msg"), "type": "message", "role": "assistant", "model": body["model"]}
    stop = {"stop_reason": "tool_use" if isinstance(step, Use) else "end_turn"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT}},
        {"type": "message_stop"},
    ]


def _openai(step, body):
    if isinstance(step, Shell):
        step = Use("exec_command", {"cmd": step.command})
    if isinstance(step, Use):
        item = {"id": _id("fc"), "call_id": _id("call"), "name": step.tool}
        item |= {"namespace": step.namespace} if step.namespace else {}
        if isinstance(step.arguments, str):
            item |= {"type": "custom_tool_call", "input": step.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(step.arguments)}
    else:
        item = {"type": "message", "id": _id("msg"), "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": step.text}]
    usage = {
        "input_tokens": INPUT + CACHE_READ,
        "input_tokens_details": {"cached_tokens": CACHE_READ},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": INPUT + CACHE_READ + OUTPUT,
    }
    response = {"id": _id("resp"), "model": body["model"]}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _gemini(step, body):
    if isinstance(step, Shell):
        step = Use("run_shell_command", {"command": step.command})
    if isinstance(step, Use):
        part = {"functionCall": {"name": step.tool, "args": step.arguments}}
    else:
        part = {"text": step.text}
    usage = {
        "promptTokenCount": INPUT + CACHE_READ,
        "cachedContentTokenCount": CACHE_READ,
        "candidatesTokenCount": OUTPUT,
        "totalTokenCount": INPUT + CACHE_READ + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


@pytest.fixture
def model_api(monkeypatch):
    """The only provider that this process, and the commands that it starts, are told of."""
    with ModelApi() as api:
        threading.Thread(target=api.serve_forever, args=[0.02], daemon=True).start()
        for name, value in api.variables.items():
            monkeypatch.setenv(name, value)
        yield api
        api.shutdown()


@pytest.fixture
def off_the_network(monkeypatch):
    """The agent is set up as for `network = true`, but its container gets none."""
    create = container._create
    monkeypatch.setattr(container, "_create", lambda image, network: create(image, False))


def need_agent(agent):
    """Skips the test unless the agent image is there, with that program in it."""
    found = engine_client().images.list(settings.AGENT_IMAGE)
    if not found or not (agent == "command" or found[0].labels.get(f"firsttry.program.{agent}")):
        pytest.skip(
            f"There is no image {settings.AGENT_IMAGE} with {agent} in it. "
            "deploy/agent.Dockerfile says how to build it."
        )
