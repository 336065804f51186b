import json

import pytest

from benchmark.agents.meter import Meter
from benchmark.transcripts.prices import PriceList
from tests.support.transcripts import SONNET

USAGE = {"input_tokens": 100_000, "output_tokens": 10_000}
GEMINI = "/v1beta/models/gemini-3.1-pro-preview:streamGenerateContent?alt=sse"
GOOGLES = {"usageMetadata": {"promptTokenCount": 100_000, "candidatesTokenCount": 10_000}}


def metered(model, *events, url="/v1/messages", local=False, **request):
    meter = Meter(10, PriceList(), local=local)
    with meter.counting(url, json.dumps({"model": model, **request}).encode(), True) as count:
        for event in events:
            count(f"data: {json.dumps(event)}\n\n".encode())
    return meter


def anthropics(**usage):
    start = {"type": "message_start", "message": {"usage": {**USAGE, "output_tokens": 1}}}
    return start, {"type": "message_delta", "usage": {"output_tokens": 10_000, **usage}}


def openais(**response):
    started = {"type": "response.created", "response": {"service_tier": "auto", "usage": None}}
    return started, {"type": "response.completed", "response": {"usage": USAGE, **response}}


ADVISOR = {"type": "advisor_message", "model": "claude-opus-4-7", **USAGE}
LITELLMS = {
    "prompt_tokens": 100_000,
    "completion_tokens": 10_000,
    "prompt_tokens_details": {"cached_tokens": 50_000, "cache_creation_tokens": 40_000},
    "cache_read_input_tokens": 50_000,
    "cache_creation_input_tokens": 40_000,
}


@pytest.mark.parametrize(
    ("model", "events", "cost"),
    [
        (SONNET, anthropics(), 0.45),
        (SONNET, anthropics(iterations=[ADVISOR]), 1.2),
        (SONNET, anthropics(server_tool_use={"web_search_requests": 10}), 0.55),
        ("claude-opus-5", anthropics(speed="fast"), 1.5),
        (SONNET, [{"usage": LITELLMS}], 0.345),
        ("gpt-5.4", openais(service_tier="priority"), 0.8),
        ("gpt-5.4", openais(output=[{"type": "web_search_call"}, {"type": "message"}]), 0.41),
        ("team-default", openais(model="gpt-5.4"), 0.4),
    ],
)
def test_a_call_costs_what_its_transcript_would_say(model, events, cost):
    meter = metered(model, *events)
    assert (meter.spend.cost, meter.counted_dollars) == pytest.approx((cost, cost))


def test_searches_have_their_fees():
    ended = {"finishReason": "STOP", "groundingMetadata": {"webSearchQueries": ["a", "b"]}}
    meter = metered("", GOOGLES | {"candidates": [ended]}, url=GEMINI)
    assert meter.spend.cost == pytest.approx(0.32 + 0.028)
    assert metered("gpt-5.4", {"output": "Found"}, url="/v1/alpha/search").spend.cost == 0.01


CHUNK = {"id": "c" * 90, "object": "chat.completion.chunk", "system_fingerprint": "f" * 60}


@pytest.mark.parametrize(
    "piece",
    [
        CHUNK | {"choices": [{"delta": {"content": "word"}}]},
        CHUNK | {"choices": [{"delta": {"tool_calls": [{"function": {"arguments": "word"}}]}}]},
        {"type": "response.output_text.delta", "item_id": "m" * 50, "delta": "word"},
        {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "word"}},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "word"}]}}]},
    ],
)
def test_a_stream_with_no_usage_is_unknown_and_counts_towards_the_limit_by_its_text(piece):
    meter = metered(SONNET, *[piece] * 6000, image="A" * 10**6)
    assert meter.spend.cost is None
    assert meter.counted_dollars == pytest.approx(0.09, abs=0.001)


def test_a_stream_that_breaks_off_is_a_lower_bound():
    text = {"type": "content_block_delta", "delta": {"text": "word" * 10_000}}
    meter = metered(SONNET, anthropics()[0], text)
    assert (meter.spend.cost, meter.spend.cost_at_least) == (None, pytest.approx(0.300015))
    assert meter.counted_dollars == pytest.approx(0.45)
    assert metered("", GOOGLES | {"candidates": [{"index": 0}]}, url=GEMINI).spend.cost is None


def test_a_local_model_with_no_price_counts_nothing_towards_the_limit():
    assert metered("qwen3:8b", *openais()).counted_dollars == 2.25
    meter = metered("qwen3:8b", *openais(), local=True)
    assert (meter.counted_dollars, meter.spend.cost, meter.spend.output_tokens) == (0, None, 10_000)
    assert metered("gpt-5.4", *openais(), local=True).counted_dollars == 0.4
