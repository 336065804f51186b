"""Counts what passes through the key proxy, call by call, so that a limit holds for any program."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from benchmark.studies.spend import Spend
from benchmark.transcripts.bills import spend_of_bill
from benchmark.transcripts.events import Call, Tokens
from benchmark.transcripts.parsers.base import CUT_SHORT
from benchmark.transcripts.parsers.values import dumped, name, obj, objs
from benchmark.transcripts.prices import PriceList
from benchmark.transcripts.provider_usage import billed_calls, is_billed_search
from benchmark.transcripts.records import Json
from benchmark.transcripts.usage import BilledUsage

# Towards the limit only, a call with no known price counts at a dear model's rates.
DEAR_PER_MILLION = (15, 1.5, 18.75, 75)  # In the order of Tokens.
DEAR_SEARCH = 0.01
CHARACTERS_PER_TOKEN = 4
# Under these keys, the providers' responses hold what the model wrote.
WRITTEN = {
    *("delta", "text", "content", "thinking", "reasoning", "reasoning_content"),
    *("partial_json", "arguments", "args", "input"),
}
ENCODED = re.compile(rb"[\w+/]{1000,}")  # An image is billed by its size, and not by its bytes.


class Meter:
    def __init__(self, most_dollars: float, prices: PriceList, *, local: bool = False) -> None:
        """With a `local` provider, a model that has no price is taken to be free."""
        self.most_dollars, self._prices, self._local = most_dollars, prices, local
        self.spend = Spend(0, 0, 0, 0, 0)
        self.counted_dollars = 0.0
        self.turned_away = False
        self._lock = threading.Lock()

    @property
    def is_spent(self) -> bool:
        return self.counted_dollars >= self.most_dollars

    @contextmanager
    def counting(self, url: str, body: bytes, billed: bool) -> Iterator[Callable[[bytes], None]]:
        """Yields what takes the response, in whole lines."""
        received: list[bytes] = []
        try:
            yield received.append
        finally:
            path = url.partition("?")[0]
            if billed and not re.search("count_?tokens", path, re.I):
                with self._lock:
                    self._count(path, body, list(_objects(b"".join(received))))

    def _count(self, path: str, body: bytes, events: list[Json]) -> None:
        named = re.search(r"/models/([^:]+):", path)
        model = named[1] if named else name(next(_objects(body), {}).get("model"))
        if path.endswith("/search"):
            calls = [Call("", model, Tokens(0, 0, 0, 0, searches=1))]
        else:
            calls = self._calls_in(events, model)
        self.spend += spend_of_bill(BilledUsage(calls=calls), self._prices)
        if calls[0].gap or None in (calls[0].tokens.input_uncached, calls[0].tokens.output):
            calls[0] = _estimated(calls[0], body, events)
        self.counted_dollars += sum(map(self._towards_limit, calls))

    def _calls_in(self, events: list[Json], asked_for: str) -> list[Call]:
        usage: Json = {}
        served, searches, is_final = "", 0, False
        for event in events:
            whole = obj(event, "response") or obj(event, "message") or event
            served = name(whole.get("model") or whole.get("modelVersion")) or served
            searches = max(searches, _searches(whole, served or asked_for))
            found = obj(whole, "usage") or obj(whole, "usageMetadata")
            found = {"service_tier": whole.get("service_tier"), **found}
            usage |= {key: value for key, value in found.items() if value is not None}
            is_final |= len(found) > 1 and _ends(event)
        # A gateway may answer under another name, for which a lead has set no price.
        is_served = not self._prices.is_own(asked_for) and self._prices.source_for(served)
        own, *others = billed_calls(served if is_served else asked_for, usage)
        if not own.tokens.total:
            return [own._replace(tokens=Tokens())]
        tokens = own.tokens._replace(
            # A provider may say nothing of a cache that it did not use.
            cache_read=own.tokens.cache_read or 0,
            cache_write=own.tokens.cache_write or 0,
            searches=own.tokens.searches or searches,
        )
        return [own._replace(tokens=tokens, gap="" if is_final else CUT_SHORT), *others]

    def _towards_limit(self, call: Call) -> float:
        if self._prices.source_for(call.model, call.tier):
            return self._prices.of_call(call).dollars
        if self._local and not self._prices.source_for(call.model):
            return 0
        pairs = zip(call.tokens[:4], DEAR_PER_MILLION, strict=True)
        tokens = sum((count or 0) * rate for count, rate in pairs) / 1e6
        return tokens + (call.tokens.searches or 0) * DEAR_SEARCH


def _ends(event: Json) -> bool:
    """Anthropic gives counts as a response begins, and Google with every piece of it."""
    candidates = objs(event.get("candidates"))
    is_going_on = candidates and not any(each.get("finishReason") for each in candidates)
    return event.get("type") != "message_start" and not is_going_on


def _searches(response: Json, model: str) -> int:
    queries = sum(
        len(found)
        for candidate in objs(response.get("candidates"))
        if isinstance(found := obj(candidate, "groundingMetadata").get("webSearchQueries"), list)
    )
    # Before Gemini 3, Google's fee was for the prompt, however many searches it led to.
    by_google = min(queries, 1) if model.startswith("gemini-2") else queries
    return by_google + sum(map(is_billed_search, objs(response.get("output"))))


def _estimated(call: Call, body: bytes, events: list[Json]) -> Call:
    """From the text alone: a stream wraps each token in a few hundred bytes."""
    # OpenAI's streams say everything again as each part of it ends.
    pieces = [event for event in events if name(event.get("type")).endswith(".delta")] or events
    output = max(sum(map(_characters, pieces)) // CHARACTERS_PER_TOKEN, call.tokens.output or 0)
    tokens = call.tokens._replace(output=output)
    if not tokens.context:
        sent = len(ENCODED.sub(b"", body))
        tokens = tokens._replace(input_uncached=sent // CHARACTERS_PER_TOKEN)
    return call._replace(tokens=tokens)


def _characters(event: Json) -> int:
    found, pending = 0, list[tuple[Any, bool]]([(event, False)])
    while pending:
        value, is_written = pending.pop()
        if isinstance(value, str):
            found += len(value) * is_written
        elif isinstance(value, list):
            pending += [(each, is_written) for each in value]
        elif isinstance(value, dict):
            for key, each in value.items():
                is_arguments = key in ("args", "input")
                pending.append((dumped(each) if is_arguments else each, key in WRITTEN))
    return found


def _objects(content: bytes) -> Iterator[Json]:
    """Those of a JSON document, or of a stream of server-sent events."""
    for text in re.findall(rb"^data:(.*)$", content, re.M) or [content]:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(text)
            yield from objs(parsed if isinstance(parsed, list) else [parsed])
