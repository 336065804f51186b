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
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from benchmark.agents.base import NotSetUp, OverLimit
from benchmark.agents.calls import Call
from benchmark.agents.meter import Meter
from benchmark.agents.providers import SHORTEST_KEY, Provider
from benchmark.agents.sent import CallLog

if TYPE_CHECKING:
    import httpx

# Its debug lines show a response's headers, before any key is taken out of them.
logging.getLogger("httpcore").setLevel(logging.INFO)

HIDDEN = b"[key]"
CALLS_AT_ONCE = 8
NO_WEB = "The provider's web tools are refused, as the setting 'network' is false."
# Google answers a bad key with 400 or 403, and gives the cause as a reason.
_BAD_KEY = re.compile(rb'"reason":\s*"API_KEY_\w+"')
_TOKEN_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
_NOT_FORWARDED = re.compile(
    r"host|connection|keep-alive|upgrade|te|trailer|expect|cookie|proxy-.*|x-forwarded-.*"
    r"|transfer-encoding|content-length|accept-encoding|openai-(organization|project)"
    r"|x-goog-user-project|x-http-method.*"
)
_RETURNED = re.compile(r"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id")


class KeyProxy:
    def __init__(self, provider: Provider, meter: Meter, calls: CallLog, *, network: bool) -> None:
        self.token = f"job-{secrets.token_hex(20)}"
        self.last_trouble = ""
        self.key_refused = False
        self.calls, self._network = calls, network
        self._provider, self._meter = provider, meter
        self._closed = threading.Event()
        self._open: list[threading.Thread] = []
        self._places = threading.Semaphore(CALLS_AT_ONCE)
        self._url, self._key, self._client = self._connection()

    def _connection(self) -> "tuple[str, str, httpx.Client]":
        import httpx  # Late: it would add a quarter to every command's start-up.

        provider, timeout = self._provider, httpx.Timeout(600, connect=15)
        url, key = provider.url(), provider.key()
        # It follows no redirect. The environment is trusted for a proxy and certificates only.
        return url, key, httpx.Client(timeout=timeout, trust_env=not provider.is_local())

    def stop_if_need_be(self) -> None:
        """Raises the fault that ends the turn, where the program would go on trying."""
        if self._meter.turned_away:
            raise OverLimit(f"The agent was stopped at its limit of ${self._meter.most_dollars:g}.")
        if self.key_refused:
            what = "refused the key" if self._key else "asks for a key"
            raise NotSetUp(f"The provider {what}. Check {self._provider.key_variable}.")

    def take(self, call: dict[str, Any], tell: Callable[..., None]) -> None:
        def in_turn() -> None:
            with self._places:
                self.answer(call, tell)

        # A daemon, so that a provider that hangs cannot hold up the worker's exit.
        thread = threading.Thread(target=in_turn, name="key-proxy", daemon=True)
        self._open = [*(each for each in self._open if each.is_alive()), thread]
        thread.start()

    def wait(self, seconds: float) -> bool:
        """Says whether the calls that were open have ended in that time, and so been counted."""
        until = time.monotonic() + seconds
        for thread in self._open:
            thread.join(max(until - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in self._open)

    def close(self) -> None:
        self._closed.set()
        self._client.close()

    def answer(self, call: dict[str, Any], tell: Callable[..., None]) -> None:
        def say(kind: str, **fields: Any) -> None:
            tell(kind, id=call["id"], **fields)

        asked = read_call(call)
        if refusal := self._refusal(call["method"], asked):
            return refuse(say, *refusal)
        begun = False
        try:
            for kind, fields in self._forward(asked):
                say(kind, **fields)
                begun = True
        except Exception as error:  # Whatever it is, the agent must not be left waiting.
            said = self._scrub(f"{type(error).__name__}: {error}".encode()).decode()
            self.last_trouble = f"The call to the provider failed ({said})."
            return say("break") if begun else refuse(say, 502, self.last_trouble)
        return say("end")

    def _refusal(self, method: str, call: Call) -> tuple[int, str] | None:
        given = (call.headers.get(name, "") for name in _TOKEN_HEADERS)
        if self._closed.is_set() or self.token not in (g.removeprefix("Bearer ") for g in given):
            return 401, "That is not this job's token."
        path = call.url.partition("?")[0]
        searches = bool(path) and path == self._provider.search_path
        if method != "POST" or not (searches or re.fullmatch(self._provider.paths, path, re.ASCII)):
            return 404, "Only model calls are passed on."
        if "content-encoding" in call.headers:
            return 415, "Send the request uncompressed."
        if not self._network and (searches or call.web_tools):
            self.last_trouble = NO_WEB
            return 403, NO_WEB
        if self._meter.is_spent:
            self._meter.turned_away = True
            return 402, "This job has reached its limit on spend."
        return None

    def _forward(self, call: Call) -> Iterator[tuple[str, dict[str, Any]]]:
        headers = {
            name: value
            for name, value in call.headers.items()
            if name not in _TOKEN_HEADERS and not _NOT_FORWARDED.fullmatch(name)
        }
        if self._key:
            headers[self._provider.key_header] = self._provider.key_prefix + self._key
        body, url = call.body, self._url + call.url
        with self._client.stream("POST", url, headers=headers, content=body) as response:
            returned = {
                name: self._scrub(value.encode()).decode()
                for name, value in response.headers.items()
                if _RETURNED.fullmatch(name)
            }
            if response.is_success:
                self.calls.note(call)
            else:
                self.last_trouble = f"The provider answered {response.status_code}."
                self.key_refused |= response.status_code == 401
            yield "head", {"status": response.status_code, "headers": returned}
            with self._meter.counting(call.url, body, response.is_success) as count:
                for lines in _in_whole_lines(response.iter_bytes()):
                    if self._closed.is_set():
                        return
                    self.key_refused |= response.is_client_error and bool(_BAD_KEY.search(lines))
                    count(lines)
                    yield "data", {"data": self._scrub(lines)}

    def _scrub(self, data: bytes) -> bytes:
        """A provider's error may quote the key, and the agent would write that down."""
        if len(self._key) < SHORTEST_KEY:  # A local model's, which may be any common word.
            return data
        in_json = json.dumps(self._key)[1:-1]
        for form in (self._key, in_json, in_json.replace("/", "\\/")):
            data = data.replace(form.encode(), HIDDEN)
        return data


def read_call(message: dict[str, Any]) -> Call:
    """From the supervisor's message."""
    headers = {name: str(value) for name, value in message["headers"].items()}
    return Call(message["url"], headers, base64.b64decode(message["body"]))


def _in_whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """So that no key is split between two pieces."""
    pending = b""
    for chunk in chunks:
        lines, newline, pending = (pending + chunk).rpartition(b"\n")
        if newline:
            yield lines + newline
    if pending:
        yield pending


def refuse(say: Callable[..., None], status: int, message: str) -> None:
    body = {"type": "error", "error": {"type": "api_error", "code": status, "message": message}}
    say("head", status=status, headers={"content-type": "application/json"})
    say("data", data=json.dumps(body).encode())
    say("end")
