"""A request to a pane, and how addresses differ between the browser's view and the app's.

The app believes that it is at `http://localhost:<port>`, as under `docker run -p`. All its ports
share the pane's origin, as they would share cookies on localhost; a marker at the end of the
query says which port a call is for. The shim adds the same marker in pages.
"""

import re
from collections.abc import Awaitable, Callable, Iterable, MutableMapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.conf import settings

from benchmark.sandbox.models import Launch

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Headers = list[tuple[str, str]]  # Names are in lower case.

OWN_PATHS = "/.firsttry/"
ENTRY_PATH = f"{OWN_PATHS}enter"
FOUND_PATH = f"{OWN_PATHS}found"
SHIM_PATH = f"{OWN_PATHS}shim.js"
STATUS_PATH = f"{OWN_PATHS}status"
DIFFERENCES_PATH = f"{OWN_PATHS}differences"
DOWNLOADS_PATH = f"{OWN_PATHS}downloads"
SEEN_PATH = f"{OWN_PATHS}seen"
FAILING_PATH = f"{OWN_PATHS}fail"
MARKER = "__firsttry_port"
WORKER_MARKER = "__firsttry_worker"
FAILED = "x-firsttry-failed"  # Tells the shim to show a network error, and not to try again.
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "0.0.0.0", "[::1]")
# Every name for the browser's own machine. JavaScript reads this pattern too.
LOOPBACK = r"(.+\.)?localhost\.?|127(\.\d+){3}|0\.0\.0\.0|\[::1?\]|\[::ffff:7f\w\w:\w+\]"

_MARKED = re.compile(rf"(?<=[?&]){MARKER}=(\d{{1,5}})(&|$)")
_WORKER = re.compile(rf"[?&]{WORKER_MARKER}=(classic|module)")
_ABSOLUTE = re.compile(r"(?:https?:|wss?:)?//([^/?#]+?)(?::(\d{1,5}))?([/?#].*)?", re.I | re.S)
_NOTE = re.compile(r"(?:^|, )firsttry/(\w*)\.(\w*)\.(\d{1,5})\.([a-z-]+)\.([a-z-]+)\.(\w*)(;\S*)?$")


def decoded(raw: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1").lower(), value.decode("latin-1")) for name, value in raw]


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def unmarked(target: str) -> tuple[str, int | None]:
    """A path and query without the marker, and the port that it named."""
    if not (found := _MARKED.search(target)):
        return target, None
    before = target[: found.start()]
    return before + target[found.end() :] if found[2] else before[:-1], int(found[1])


def marked(url: str, port: int) -> str:
    target, sign, fragment = url.partition("#")
    return f"{target}{'&' if '?' in target else '?'}{MARKER}={port}{sign}{fragment}"


class Asked:
    """A request as the browser made it."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.headers = decoded(scope["headers"])
        self._by_name = dict(self.headers)
        self.method: str = scope.get("method", "GET")
        self.is_socket: bool = scope["type"] == "websocket"
        self.host = self.header("host").lower()
        self.hostname = self.host.partition(":")[0]
        self.scheme = "https" if settings.URL.startswith("https:") else "http"
        self.origin = f"{self.scheme}://{self.host}"
        self.accept, self.note = _split_note(self.header("accept"))

    def header(self, name: str) -> str:
        return self._by_name.get(name, "")

    @cached_property
    def label(self) -> str:
        """The subdomain of the dashboard that was asked for, if any."""
        label = self.hostname.removesuffix(f".{settings.DASHBOARD_HOST}")
        return "" if label == self.hostname else label

    @property
    def dashboard_origin(self) -> str:
        return f"{self.scheme}://{self.host.partition('.')[2]}"

    @property
    def target(self) -> str:
        path, query = self.scope["raw_path"], self.scope["query_string"]
        return bytes(path + b"?" + query if query else path).decode("latin-1")

    @property
    def is_navigation(self) -> bool:
        # Browsers send Sec-Fetch headers only to HTTPS and localhost.
        upgrades = bool(self.header("upgrade-insecure-requests"))
        return upgrades or self.header("sec-fetch-mode") == "navigate"

    @property
    def is_download(self) -> bool:
        """By a link that says so. Whatever comes back is saved, and is no page."""
        is_for_no_frame = self.header("sec-fetch-dest") == "empty"
        return self.is_navigation and is_for_no_frame and "text/html" not in self.accept

    @property
    def is_secure(self) -> bool:
        """Whether browsers allow the pane a service worker."""
        return self.scheme == "https" or self.hostname.endswith(".localhost")

    @property
    def mode(self) -> str:
        return self.note.mode if self.note else self.header("sec-fetch-mode")

    @property
    def destination(self) -> str:
        if self.note:
            return self.note.destination or "empty"
        return "document" if self.is_navigation else self.header("sec-fetch-dest")

    @property
    def credentials(self) -> str:
        if self.note:
            return self.note.credentials
        return "same-origin" if self.mode == "cors" else "include"

    @property
    def worker_kind(self) -> str:
        """If this asks for the script of a worker: "classic" or "module"."""
        if found := _WORKER.search(self.target):
            return found[1]
        is_apps_own = self.header("service-worker") and self.scope["path"] != SHIM_PATH
        return "classic" if is_apps_own else ""

    @property
    def cookies(self) -> list[str]:
        """Each as `name=value`, exactly as sent."""
        lines = (value for name, value in self.headers if name == "cookie")
        return [pair.strip(" ") for line in lines for pair in line.split(";") if pair.strip(" ")]

    @property
    def referring_target(self) -> str:
        """The path and query of the pane's own page that made the request, if it is known."""
        referer = self.header("referer")
        return referer[len(self.origin) :] if referer.startswith(f"{self.origin}/") else ""


@dataclass(frozen=True)
class Call:
    """A request as the app will see it."""

    asked: Asked
    launch: Launch
    target: str
    port: int
    page_port: int  # The port that the calling page came from.
    named_port: bool

    @classmethod
    def of(cls, asked: Asked, launch: Launch) -> "Call":
        target, port = unmarked(_WORKER.sub("", asked.target))
        referring_port = unmarked(asked.referring_target)[1]
        page_port = asked.note.page_port if asked.note else referring_port or launch.port or 0
        if port is None:
            return cls(asked, launch, target, referring_port or page_port, page_port, False)
        return cls(asked, launch, target, port, page_port, True)

    @property
    def is_between_ports(self) -> bool:
        """Whether it would be cross-origin if the ports were published on localhost."""
        is_page_known = bool(self.asked.note or self.asked.referring_target)
        return is_page_known and self.port != self.page_port

    @property
    def has_cookies(self) -> bool:
        """Whether the app's cookies go with it, and may be set by its reply."""
        credentials = self.asked.credentials
        return credentials == "include" or (credentials != "omit" and not self.is_between_ports)

    @property
    def address(self) -> str | None:
        """Where to send it. It comes from the launch's row and from nowhere else."""
        address: str | None = self.launch.addresses.get(str(self.port))
        return address

    @property
    def app_host(self) -> str:
        return _localhost(self.port)

    @property
    def page_origin(self) -> str:
        return f"http://{_localhost(self.page_port)}"

    def own_port_in(self, url: str) -> tuple[int, str] | None:
        """If an absolute address means the app: its port, open or not, and what follows that."""
        if not (found := _ABSOLUTE.fullmatch(url)):
            return None
        name, port, rest = found[1].lower(), int(found[2] or 80), found[3] or ""
        if name == self.asked.hostname:
            if self.asked.host == (f"{name}:{found[2]}" if found[2] else name):
                return None  # The pane's own address, which needs no change.
        elif f".{name}".endswith(f".{settings.DASHBOARD_HOST}") or not re.fullmatch(LOOPBACK, name):
            return None
        return port, rest if rest.startswith("/") else f"/{rest}"

    def for_browser(self, url: str) -> str:
        """Where a redirect from the app should lead."""
        if found := self.own_port_in(url):
            port, rest = found
            on_main_port = port == self.page_port == self.launch.port
            return self.asked.origin + (rest if on_main_port else marked(rest, port))
        is_relative = not re.match(r"[a-z][a-z0-9+.-]*:|//", url, re.I)
        return marked(url, self.port) if is_relative and self.port != self.page_port else url


def _localhost(port: int) -> str:
    return "localhost" if port == 80 else f"localhost:{port}"


@dataclass(frozen=True)
class Note:
    """What the shim tells the gateway about a request, which the browser takes for same-origin.

    It is a last media type in `Accept`. A header of our own would follow a redirect to another site
    and call for a preflight there, and a parameter in the query would defeat the browser's cache.
    """

    key: str  # The same in each try of a request. Blank if it is never repeated.
    attempt: str  # Blank in the first try.
    page_port: int
    mode: str
    credentials: str
    destination: str
    needs_preflight: bool  # Whatever its method.
    unsafe_headers: tuple[str, ...]


def _split_note(accept: str) -> tuple[str, Note | None]:
    """The header as the app's page gave it, and the note."""
    if not (found := _NOTE.search(accept)):
        return accept, None
    key, attempt, port, mode, credentials, destination, names = found.groups("")
    unsafe = tuple(filter(None, names.split(";")))
    note = Note(key, attempt, int(port), mode, credentials, destination, bool(names), unsafe)
    return accept[: found.start()], note
