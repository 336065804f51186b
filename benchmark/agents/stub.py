"""A stand-in for a provider, inside this process. It ends any conversation with one word."""

import json
from typing import TYPE_CHECKING, Any

from benchmark.agents.base import OverLimit
from benchmark.agents.calls import Call, Json
from benchmark.agents.key_proxy import KeyProxy

if TYPE_CHECKING:
    import httpx

WORD = "Done."
MOST_CALLS = 12  # Some commands ask again until they are given something to run.


class StubProxy(KeyProxy):
    """It refuses what the key proxy would, but reads no key and opens no connection."""

    def _connection(self) -> "tuple[str, str, httpx.Client]":
        import httpx  # Late, as in the key proxy.

        def answer(request: httpx.Request) -> httpx.Response:
            kind, text = _answer(Call(request.url.path, {}, request.content))
            return httpx.Response(200, headers={"content-type": kind}, text=text)

        return "http://stub", "", httpx.Client(transport=httpx.MockTransport(answer))

    def stop_if_need_be(self) -> None:
        if self.calls.count >= MOST_CALLS:
            raise OverLimit(f"It made {MOST_CALLS} calls to the stub, and did not end.")


def _answer(call: Call) -> tuple[str, str]:
    if not call.asks_a_model:
        return "application/json", json.dumps({"input_tokens": 1, "totalTokens": 1})
    dialects = {"/v1/messages": _anthropic, "/v1/responses": _openai, "/v1/chat/completions": _chat}
    whole, events = dialects.get(call.url, _gemini)(call.model)
    if not call.request.get("stream") and ":stream" not in call.url:
        return "application/json", json.dumps(whole)
    return "text/event-stream", "".join(map(_event, events))


def _event(event: Any) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _anthropic(model: str) -> tuple[Json, list[Any]]:
    usage, stop = {"input_tokens": 1, "output_tokens": 1}, {"stop_reason": "end_turn"}
    message = {"id": "msg_stub", "type": "message", "role": "assistant", "model": model}
    return {**message, **stop, "content": [{"type": "text", "text": WORD}], "usage": usage}, [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": WORD}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai(model: str) -> tuple[Json, list[Any]]:
    content = [{"type": "output_text", "text": WORD, "annotations": []}]
    item = {"type": "message", "id": "msg_stub", "role": "assistant", "content": content}
    begun = {"id": "resp_stub", "object": "response", "created_at": 0, "model": model}
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    whole = {**begun, "status": "completed", "output": [item], "usage": usage}
    return whole, [
        {"type": "response.created", "response": {**begun, "output": []}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": whole},
    ]


def _chat(model: str) -> tuple[Json, list[Any]]:
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    common = {"id": "chatcmpl-stub", "created": 0, "model": model, "usage": usage}
    said, choice = {"role": "assistant", "content": WORD}, {"index": 0, "finish_reason": "stop"}
    whole = {**common, "object": "chat.completion", "choices": [{**choice, "message": said}]}
    chunk = {**common, "object": "chat.completion.chunk", "choices": [{**choice, "delta": said}]}
    return whole, [chunk, "[DONE]"]


def _gemini(model: str) -> tuple[Json, list[Any]]:
    candidate = {"content": {"role": "model", "parts": [{"text": WORD}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    whole = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
    return whole, [whole]
