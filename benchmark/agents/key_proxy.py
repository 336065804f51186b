"""Passes an agent's API calls to its provider, with the real key in place of the job's token.

The calls arrive over the container's own output, so nothing listens on the worker, and the token
is good for nothing once that line is closed.
"""

import base64
import json
import logging
import re
import secrets
import threading
from collections.abc import Callable, Iterator
from typing import Any

from benchmark.agents.calls import CallLog
from benchmark.agents.meter import Meter
from benchmark.agents.providers import Provider

# Its debug lines show a response's headers, before any key is taken out of them.
logging.getLogger("httpcore").setLevel(logging.INFO)

HIDDEN = b"[key]"
CALLS_AT_ONCE = 8
_TOKEN_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
_NOT_FORWARDED = re.compile(
    r"host|connection|keep-alive|upgrade|te|trailer|expect|cookie|proxy-.*|x-forwarded-.*"
    r"|transfer-encoding|content-length|accept-encoding|openai-(organization|project)"
    r"|x-goog-user-project|x-http-method.*"
)
_RETURNED = re.compile(r"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id")


class KeyProxy:
    def __init__(self, provider: Provider, meter: Meter) -> None:
        import httpx  # Late: it would add a quarter to every command's start-up.

        self.token = f"job-{secrets.token_hex(20)}"
        self.last_trouble = ""
        self.key_refused = False
        self.calls = CallLog()
        self._provider, self._meter = provider, meter
        self._url, self._key = provider.url(), provider.key()
        self._closed = threading.Event()
        self._places = threading.Semaphore(CALLS_AT_ONCE)
        # It follows no redirect. The environment is trusted for a proxy and certificates only.
        self._client = httpx.Client(
            timeout=httpx.Timeout(600, connect=15), trust_env=not provider.is_local()
        )

    def take(self, call: dict[str, Any], tell: Callable[..., None]) -> None:
        def in_turn() -> None:
            with self._places:
                self.answer(call, tell)

        # A daemon, so that a provider that hangs cannot hold up the worker's exit.
        threading.Thread(target=in_turn, name="key-proxy", daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def answer(self, call: dict[str, Any], tell: Callable[..., None]) -> None:
        def say(kind: str, **fields: Any) -> None:
            tell(kind, id=call["id"], **fields)

        if refusal := self._refusal(call):
            return _refuse(say, *refusal)
        begun = False
        try:
            for kind, fields in self._forward(call):
                say(kind, **fields)
                begun = True
        except Exception as error:  # Whatever it is, the agent must not be left waiting.
            said = self._scrub(f"{type(error).__name__}: {error}".encode()).decode()
            self.last_trouble = f"The call to the provider failed ({said})."
            return say("break") if begun else _refuse(say, 502, self.last_trouble)
        return say("end")

    def _refusal(self, call: dict[str, Any]) -> tuple[int, str] | None:
        given = (str(call["headers"].get(name, "")) for name in _TOKEN_HEADERS)
        if self._closed.is_set() or self.token not in (g.removeprefix("Bearer ") for g in given):
            return 401, "That is not this job's token."
        path = call["url"].partition("?")[0]
        if call["method"] != "POST" or not re.fullmatch(self._provider.paths, path, re.ASCII):
            return 404, "Only model calls are passed on."
        if "content-encoding" in call["headers"]:
            return 415, "Send the request uncompressed."
        if self._meter.is_spent:
            self._meter.turned_away = True
            return 402, "This job has reached its limit on spend."
        return None

    def _forward(self, call: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
        headers = {
            name: str(value)
            for name, value in call["headers"].items()
            if name not in _TOKEN_HEADERS and not _NOT_FORWARDED.fullmatch(name)
        }
        headers[self._provider.key_header] = self._provider.key_prefix + self._key
        body, url = base64.b64decode(call["body"]), self._url + call["url"]
        with self._client.stream("POST", url, headers=headers, content=body) as response:
            returned = {
                name: self._scrub(value.encode()).decode()
                for name, value in response.headers.items()
                if _RETURNED.fullmatch(name)
            }
            if response.is_success:
                self.calls.note(call["url"], headers, body)
            else:
                self.last_trouble = f"The provider answered {response.status_code}."
                self.key_refused |= response.status_code == 401
            yield "head", {"status": response.status_code, "headers": returned}
            with self._meter.counting(call["url"], headers, body, response.is_success) as count:
                for lines in _in_whole_lines(response.iter_bytes()):
                    if self._closed.is_set():
                        return
                    count(lines)
                    yield "data", {"data": self._scrub(lines)}

    def _scrub(self, data: bytes) -> bytes:
        """A provider's error may quote the key, and the agent would write that down."""
        in_json = json.dumps(self._key)[1:-1]
        for form in (self._key, in_json, in_json.replace("/", "\\/")):
            data = data.replace(form.encode(), HIDDEN)
        return data


def _in_whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """So that no key is split between two pieces."""
    pending = b""
    for chunk in chunks:
        lines, newline, pending = (pending + chunk).rpartition(b"\n")
        if newline:
            yield lines + newline
    if pending:
        yield pending


def _refuse(say: Callable[..., None], status: int, message: str) -> None:
    body = {"type": "error", "error": {"type": "api_error", "code": status, "message": message}}
    say("head", status=status, headers={"content-type": "application/json"})
    say("data", data=json.dumps(body).encode())
    say("end")
