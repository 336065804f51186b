"""Evidence of what happens in the panes, recorded and worded by the code that does so for graders.

The shim's parts watch in the app's pages. The workbench's part runs in a page of our own.
"""

import base64
import secrets
import time
from collections import Counter
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import (
    Browser,
    BrowserContext,
    Download,
    Error,
    Frame,
    Locator,
    Page,
    Request,
    WebSocket,
)

MOST_PICTURES = 8  # For one criterion, besides those at its end.
MOST_REPORTS = 2000  # Of one kind, for one criterion.
LARGEST_PICTURE = 400 << 10
DOWNLOAD_HEAD = 200_000
LEFT_OUT = "Left out of the record: "

LOAD = """async ({ reports, passwords }) => {
  const address = (text) => `data:text/javascript,${encodeURIComponent(text)}`;
  const [from, to] = ["./passwords.js", address(passwords)].map((each) => JSON.stringify(each));
  const [own, known] = await Promise.all(
    [reports.replace(from, () => to), passwords].map((text) => import(address(text))),
  );
  Object.assign(window, { ...own, ...known, panes: new Map(), rests: 0 });
}"""
WORD = """([reports, sentence]) => {
  const entries = [];
  window.record = (entry) => entries.push(entry);
  rests += 60_000; // A script takes none between criteria, and each gets the full allowance.
  for (const { pane, type, details, heard } of reports) {
    if (!panes.has(pane)) {
      const hearers = new Map();
      const link = { hear: (name, hearer) => hearers.set(name, hearer) };
      listen(link, { record: (entry) => record({ ...entry, pane }), onLoad() {} });
      panes.set(pane, hearers);
    }
    Date.now = () => heard + rests;
    const bytes = Uint8Array.from(atob(details.file ?? ""), (letter) => letter.charCodeAt(0));
    const count = entries.length;
    panes.get(pane).get(type)?.({ ...details, head: details.file && bytes.buffer });
    for (const entry of entries.slice(count)) entry.at ??= heard;
  }
  return [entries, safely(sentence)];
}"""
HOLDING = """(fields, passwords) => fields.flatMap((field, place) =>
  field.type !== "password" && passwords.some((each) => field.value.includes(each)) ? [place] : [])
"""
FRAMES = "iframe, frame, object, embed"
PLACE = "(all, one) => all.indexOf(one)"


class Recording:
    def __init__(self, browser: Browser, recorder: dict[str, str]) -> None:
        self.downloads: list[Download] = []
        self.used: set[int] = set()  # The panes in which something was done since the last take.
        # For the server to tell whether a failure may be the machine's. Never emptied.
        self.unanswered: list[dict[str, str]] = []
        self.has_crashed = False
        # Panes whose page is from before a restart. What fails there is the restart's doing.
        self.stale: set[int] = set()
        self._shim = recorder["shim"]
        self._name = f"_{secrets.token_hex(8)}"
        self._reports: list[dict[str, Any]] = []
        self._counts = Counter[str]()
        self._pictures: list[dict[str, Any]] = []
        self._unread: list[tuple[int, Download, float]] = []
        self._passwords: dict[str, None] = {}
        self._own_page = browser.new_page()
        self._own_page.evaluate(LOAD, recorder)

    def watch(self, context: BrowserContext, pane: int) -> None:
        def downloading(download: Download) -> None:
            self.downloads.append(download)
            self._unread.append((pane, download, _now()))

        def opened(page: Page) -> None:
            page.on("download", downloading)
            page.on("crash", lambda _: setattr(self, "has_crashed", True))
            page.on("websocket", self._watch_socket)

        def told(source: dict[str, Any], kind: object, details: object) -> None:
            if kind == "loading" and not source["frame"].parent_frame:
                self.stale.discard(pane)
            if isinstance(kind, str) and isinstance(details, dict):
                details.pop("file", None)
                self._hear(pane, kind, details)

        context.on("page", opened)
        context.on("requestfailed", self._failed)
        context.expose_binding(self._name, told)
        context.add_init_script(f"({self._shim})({self._name!r})")

    def step(self, text: str, pane: int = 0) -> None:
        # As the app's words, it would be cut to the length of a name.
        parts = [part for at in range(0, 700, 100) for part in (text[at : at + 100], "")]
        self._hear(pane, "record", {"kind": "step", "parts": parts, "at": _now()})

    def picture(self, page: Page, pane: int, caption: str, *, is_last: bool = False) -> str:
        """Returns it as WebP in Base64, or nothing if it could not be taken."""
        self._counts["picture"] += 1
        if self._counts["picture"] > MOST_PICTURES and not is_last:
            self.step(f"{LEFT_OUT}pictures after the first {MOST_PICTURES} of this criterion")
        elif webp := self.look(page):
            entry = {"kind": "picture", "text": caption[:200], "pane": pane, "at": _now()}
            self._pictures.append(entry | {"picture": webp})
            return webp
        else:
            self.step(f"{LEFT_OUT}a picture, since the page did not answer", pane)
        return ""

    def look(self, page: Page) -> str:
        """A picture that is not kept."""
        self.finish_typing(page)
        with suppress(Error):
            return _screenshot(page, [each for f in page.frames for each in self._showing(f)])
        if self._passwords:  # An inner frame may have gone, or be stuck. All are then covered.
            with suppress(Error):
                return _screenshot(page, [*self._showing(page.main_frame), page.locator(FRAMES)])
        return ""

    def finish_typing(self, page: Page) -> None:
        with suppress(Error):  # `evaluate` would wait for ever on a page that is stuck.
            page.wait_for_function(f"dispatchEvent(new Event({self._name!r}))", timeout=3000)

    def take(self, sentence: str) -> tuple[list[dict[str, Any]], str]:
        """All since the last take, in order, and the sentence without passwords."""
        while self._unread:
            self._read(*self._unread.pop(0))
        reports, self._reports = self._reports, []
        reports.sort(key=lambda each: each["type"] != "password")  # Known before all else.
        entries, sentence = self._own_page.evaluate(WORD, [reports, sentence])
        for each in self._pictures:
            each["text"] = self._own_page.evaluate("(text) => safely(text)", each["text"])
        entries = sorted([*entries, *self._pictures], key=lambda each: each["at"])
        self._pictures, self.used, self.stale = [], set(), set()
        self._counts.clear()
        return entries, sentence

    def _hear(self, pane: int, kind: str, details: dict[str, Any]) -> None:
        sort = str(details.get("kind"))[:20]
        if pane in self.stale and sort in ("console", "request"):
            return
        self._counts[f"reports of {sort}"] += 1
        if self._counts[f"reports of {sort}"] > MOST_REPORTS or len(self._counts) > 20:
            return
        if sort == "step" and pane:
            self.used.add(pane)
        value = details.get("value")
        if kind == "password" and isinstance(value, str) and len(value) >= 4:
            self._passwords = {k: None for k in self._passwords if not value.startswith(k)}
            self._passwords[value[:200]] = None
        self._reports.append({"pane": pane, "type": kind, "details": details, "heard": _now()})

    def _showing(self, frame: Frame) -> list[Locator]:
        """What has a password in plain sight."""
        if not (passwords := list(self._passwords)[-20:]):
            return []
        if frame.parent_frame and not frame.url:  # It would not answer, so all of it is covered.
            frames = frame.parent_frame.locator(FRAMES)
            return [frames.nth(frames.evaluate_all(PLACE, frame.frame_element()))]
        frame.wait_for_function("true", timeout=3000)
        fields = frame.locator("input, textarea")
        holding = map(fields.nth, fields.evaluate_all(HOLDING, passwords))
        return [*holding, *map(frame.get_by_text, passwords)]

    def _read(self, pane: int, download: Download, at: float) -> None:
        with suppress(Error, OSError):
            path = download.path()
            size = path.stat().st_size
            amount = f"{size} byte{'s' * (size != 1)}" if size < 1000 else f"{size / 1000:,.0f} KB"
            with path.open("rb") as file:
                head = base64.b64encode(file.read(DOWNLOAD_HEAD)).decode()
            parts = ["Downloaded '", download.suggested_filename, f"' ({amount})"]
            self._hear(pane, "record", {"kind": "download", "parts": parts, "at": at, "file": head})

    def _failed(self, request: Request) -> None:
        if request.failure != "net::ERR_ABORTED":  # The page itself gave it up.
            with suppress(Error):
                is_inner = request.resource_type == "document" and request.frame.parent_frame
                kind = "frame" if is_inner else request.resource_type
                self._note(kind, request.url, request.failure or "")

    def _watch_socket(self, socket: WebSocket) -> None:
        socket.on("socketerror", lambda why: self._note("websocket", socket.url, str(why)))

    def _note(self, kind: str, url: str, why: str) -> None:
        with suppress(ValueError):
            address = urlsplit(url)
            path = address.path[:200] if kind == "stylesheet" else ""
            found = {"kind": kind, "host": (address.hostname or "")[:250], "path": path}
            if (found := found | {"why": why[:100]}) not in self.unanswered:
                self.unanswered = [*self.unanswered[:99], found]


def _screenshot(page: Page, mask: list[Locator]) -> str:
    for quality in (80, 40, 5):
        webp = page.screenshot(
            type="webp", quality=quality, timeout=10_000, mask=mask, mask_color="gray"
        )
        if len(webp) <= LARGEST_PICTURE:
            return base64.b64encode(webp).decode()
    return ""


def _now() -> float:
    return time.time() * 1000
