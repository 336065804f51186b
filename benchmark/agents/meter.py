"""Counts what passes through the key proxy, call by call, so that a limit holds for any program."""

import json
import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from benchmark.studies.spend import Spend
from benchmark.transcripts.events import Tokens
from benchmark.transcripts.prices import PriceList

Json = dict[str, Any]

# Towards the limit only, a call with no known price counts at a dear model's rates.
DEAR_PER_MILLION = (15, 1.5, 18.75, 75)  # In the order of Tokens.
_BYTES_PER_TOKEN = 4


class Meter:
    def __init__(self, most_dollars: float, prices: PriceList) -> None:
        self.most_dollars, self._prices = most_dollars, prices
        self.spend = Spend(0, 0, 0, 0, 0)
        self.counted_dollars = 0.0
        self.turned_away = False
        self._lock = threading.Lock()

    @property
    def is_spent(self) -> bool:
        return self.counted_dollars >= self.most_dollars

    @contextmanager
    def counting(
        self, url: str, headers: Mapping[str, str], body: bytes, billed: bool
    ) -> Iterator[Callable[[bytes], None]]:
        """Yields what takes the response, in whole lines."""
        received: list[bytes] = []
        try:
            yield received.append
        finally:
            if billed and not re.search("count_?tokens", url.partition("?")[0], re.I):
                request = next(_objects(body), {})
                named = re.search(r"/models/([^:]+):", url)
                model = named[1] if named else str(request.get("model", ""))
                with self._lock:
                    self._count(model, len(body), b"".join(received))

    def _count(self, model: str, sent_bytes: int, response: bytes) -> None:
        usage: Json = {}
        for event in _objects(response):
            inner = event.get("message") or event.get("response")
            found = event.get("usage") or event.get("usageMetadata") or _get(inner, "usage")
            if isinstance(found, dict):
                usage |= {name: value for name, value in found.items() if value is not None}
        if usage:
            tokens = _tokens(usage)
            cost, source = self._prices.of_call(model, tokens) or (None, "")
            uncached, read, written, output = tokens[:4]
            self.spend += Spend(cost, uncached, output, read, written, str(source))
        else:
            cost = None
            tokens = Tokens(sent_bytes // _BYTES_PER_TOKEN, 0, 0, len(response) // _BYTES_PER_TOKEN)
            self.spend += Spend()
        dear = sum((n or 0) * rate for n, rate in zip(tokens[:4], DEAR_PER_MILLION, strict=True))
        self.counted_dollars += dear / 1e6 if cost is None else cost


def _tokens(usage: Json) -> Tokens:
    if "promptTokenCount" in usage:
        cached = _number(usage, "cachedContentTokenCount")
        given = _number(usage, "promptTokenCount") + _number(usage, "toolUsePromptTokenCount")
        output = _number(usage, "candidatesTokenCount") + _number(usage, "thoughtsTokenCount")
        return Tokens(max(given - cached, 0), cached, 0, output)
    asked, answered = ("prompt", "completion") if "prompt_tokens" in usage else ("input", "output")
    # OpenAI counts cached tokens inside the input, and Anthropic beside it.
    read = _number(usage, f"{asked}_tokens_details", "cached_tokens")
    written = _number(usage, f"{asked}_tokens_details", "cache_write_tokens")
    return Tokens(
        input_uncached=max(_number(usage, f"{asked}_tokens") - read - written, 0),
        cache_read=read + _number(usage, "cache_read_input_tokens"),
        cache_write=written + _number(usage, "cache_creation_input_tokens"),
        output=_number(usage, f"{answered}_tokens"),
        cache_write_1h=_number(usage, "cache_creation", "ephemeral_1h_input_tokens"),
    )


def _objects(content: bytes) -> Iterator[Json]:
    """Those of a JSON document, or of a stream of server-sent events."""
    for text in re.findall(rb"^data:(.*)$", content, re.M) or [content]:
        with suppress(ValueError, RecursionError):
            parsed = json.loads(text)
            yield from (each for each in _list(parsed) or [parsed] if isinstance(each, dict))


def _get(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _number(usage: Json, *path: str) -> int:
    value = _get(usage, *path)
    return max(value, 0) if isinstance(value, int) else 0
