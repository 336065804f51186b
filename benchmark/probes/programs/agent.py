"""Does in the browser what an agent's tool calls ask for, and says what the pane then shows."""

import re
import time
from contextlib import suppress
from fnmatch import fnmatch
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Error, Locator, Page, Request

from benchmark.probes.programs import line
from benchmark.probes.programs.app import App, DidNotRestart, Downloaded, app_for
from benchmark.probes.programs.beside import LOCAL_HOSTS
from benchmark.probes.programs.recording import MOST_PICTURES

PART = 8000  # Characters of a snapshot. Some agent programs cut a longer answer.
LONGEST_DOWNLOAD = 4000
WAIT_SECONDS = 10
SETTLE_SECONDS = 3  # A page that polls or ticks never settles.
PAUSE_MS = 200

Json = dict[str, Any]


class NotFound(Exception):
    pass


class Pane:
    """One person's page, and where it has been."""

    def __init__(self, page: Page, address: str) -> None:
        self.page, self._in_app = page, address
        self._waiting: set[Request | str] = set()
        self._heading_for = address
        page.on("request", self._began)
        page.on("requestfinished", self._waiting.discard)
        page.on("requestfailed", self._waiting.discard)
        # Playwright tells of a new tab only once that has its page.
        session = page.context.new_cdp_session(page)
        session.on("Page.windowOpen", lambda _: self._waiting.add("tab"))
        session.send("Page.enable")
        page.on("popup", lambda _: self._waiting.discard("tab"))

    def element(self, ref: str) -> Locator:
        element = self.page.locator(f"aria-ref={ref}")
        self.check_answers()
        with suppress(Error):  # As for a frame that has gone.
            if element.count():
                return element
        raise NotFound

    def check_answers(self) -> None:
        """For calls that would wait for ever on a page that is stuck."""
        self.page.wait_for_function("true")

    def settle(self) -> str:
        """Its snapshot, once that has stopped changing."""
        until, before = time.monotonic() + SETTLE_SECONDS, None
        while True:
            now = self.page.aria_snapshot(mode="ai")
            if (now == before and not self._waiting) or time.monotonic() > until:
                self._waiting.clear()  # What is still open is a long poll.
                return now
            before = now
            self.page.wait_for_timeout(PAUSE_MS)

    def keep_in_app(self) -> bool:
        """Says whether it had left. A new tab of the app takes the place of the page."""
        has_left = False
        for tab in self.page.context.pages:
            if tab != self.page and tab.url not in ("", ":", "about:blank"):  # Not yet a download.
                address = tab.url
                tab.close()
                if _is_local(address):
                    self.page.goto(address, wait_until="domcontentloaded")
                has_left |= not _is_local(address)
        # The browser's page for an error has an address of its own.
        is_error = self.page.url.startswith("chrome-error:")
        if _is_local(address := self._heading_for if is_error else self.page.url):
            self._in_app = address
            return has_left
        self.page.goto(self._in_app, wait_until="domcontentloaded")
        return True

    def _began(self, request: Request) -> None:
        if request.is_navigation_request() and request.frame == self.page.main_frame:
            self._heading_for = request.url
        if request.resource_type not in ("eventsource", "media"):
            self._waiting.add(request)


class Hands:
    def __init__(self, app: App) -> None:
        self._app = app
        self._panes: dict[int, Pane] = {}
        self._downloads = 0  # Those that the agent has been told of.
        self._pictures = 0

    def do(self, call: Json) -> Json | None:
        """What to answer, unless the library does."""
        app = self._app
        match call["tool"]:
            case "begin":
                self._pictures = 0
                app.begin(call["key"])
                return None
            case "finish":
                app.finish(call["result"], call["why"])
                return None
            case "answer_dialogs":
                app.answer(call["accept"] and (call["text"] or True))
                return {"outcome": "done"}
            case "restart":
                return self._restart()
        try:
            pane = self._pane(call["pane"])
        except Error:
            return {"outcome": "not-loaded"}
        try:
            outcome = self._act(pane, call)
        except NotFound:
            outcome = "not-found"
        except Error:
            outcome = "not-loaded" if call["tool"] in ("open", "reload", "back") else "not-usable"
        try:
            return {"outcome": outcome} | self._look(pane, call)
        except Error:
            return {"outcome": "no-answer"}

    def _pane(self, number: int) -> Pane:
        page = self._app.pane(number)
        if number not in self._panes or self._panes[number].page != page:
            self._panes[number] = Pane(page, self._app.address)
        return self._panes[number]

    def _restart(self) -> Json:
        for number in sorted(self._app.recording.used & self._panes.keys()):
            self._app.recording.picture(self._panes[number].page, number, "Before the restart")
        try:
            self._app.restart()
        except DidNotRestart as why:
            return {"outcome": "not-back", "text": str(why)}
        return {"outcome": "done"}

    def _act(self, pane: Pane, call: Json) -> str:
        app, page = self._app, pane.page
        match call["tool"]:
            case "look" if text := call["wait_for"]:
                return "done" if app.shows(page.get_by_text(text), WAIT_SECONDS) else "no-text"
            case "click":
                _click(pane.element(call["ref"]), call["how"], call["at"])
            case "type":
                _type(pane.element(call["ref"]), call["text"], call["enter"])
            case "press":
                pane.check_answers()
                page.keyboard.press(call["key"])
            case "choose":
                pane.element(call["ref"]).select_option(call["option"])
            case "drag":
                app.drag(pane.element(call["ref"]), pane.element(call["to"]))
            case "download":
                return "done" if app.download(page, pane.element(call["ref"]).click) else "no-file"
            case "open":
                address = app.address.rstrip("/") + call["path"]  # It may lead to a file.
                app.download(page, lambda: page.goto(address, wait_until="domcontentloaded"), 0)
            case "reload":
                page.reload(wait_until="domcontentloaded")
            case "back":
                page.go_back(wait_until="domcontentloaded")
        return "done"

    def _look(self, pane: Pane, call: Json) -> Json:
        page, recording = pane.page, self._app.recording
        snapshot = pane.settle()
        address = page.url
        if (has_left := pane.keep_in_app()) or page.url != address:
            snapshot = pane.settle()
        parts = _in_parts(snapshot)
        part = min(call.get("part", 1), len(parts))
        path = re.sub(r"^https?://[^/]+", "", page.url)[:500]
        lines = [*self._happenings(), f"Pane {call['pane']} is at {path}", parts[part - 1]]
        seen = {"text": "\n".join(lines), "parts": len(parts), "has_left": has_left}
        if call.get("picture"):
            self._pictures += 1
            caption = f"On the way, picture {self._pictures}"
            is_kept = self._pictures <= MOST_PICTURES
            picture = recording.picture(page, call["pane"], caption) if is_kept else ""
            seen["picture"] = picture or recording.look(page)
        return seen | {"shows_pane": True}

    def _happenings(self) -> list[str]:
        """What a snapshot does not show, since the last answer."""
        dialogs, self._app.dialogs = self._app.dialogs, []
        lines = [f"A dialog was answered, which said: {each[:300]}" for each in dialogs[-5:]]
        downloads = self._app.recording.downloads
        for each in downloads[self._downloads :][-2:]:
            if not each.failure():
                with each.path().open("rb") as file:
                    text = Downloaded("", file.read(4 * LONGEST_DOWNLOAD + 4)).text
                cut = "\n(The rest of the file is left out.)" * (len(text) > LONGEST_DOWNLOAD)
                name = each.suggested_filename
                lines.append(f"Downloaded {name}, which holds:\n{text[:LONGEST_DOWNLOAD]}{cut}")
        self._downloads = len(downloads)
        return lines


def _click(element: Locator, how: str, at: list[int]) -> None:
    position: Any = {"x": at[0], "y": at[1]} if at else None
    if how == "hover":
        element.hover(position=position)
    elif how == "double":
        element.dblclick(position=position)
    else:
        element.click(position=position, button="right" if how == "right" else "left")


def _type(field: Locator, text: str, enter: bool) -> None:
    field.fill(text)
    if enter:
        field.press("Enter")


def _in_parts(snapshot: str) -> list[str]:
    parts = [""]
    for text in snapshot.splitlines(keepends=True):
        for start in range(0, len(text), PART):
            piece = text[start : start + PART]
            if len(parts[-1]) + len(piece) > PART:
                parts.append("")
            parts[-1] += piece
    return parts if snapshot else ["(The page shows nothing.)"]


def _is_local(address: str) -> bool:
    place = urlsplit(address.removeprefix("blob:"))
    is_here = any(fnmatch(place.hostname or "", host) for host in LOCAL_HOSTS)
    return is_here and place.scheme in ("http", "https")


def main(order: Json) -> None:
    with app_for(order) as app:
        hands = Hands(app)
        while True:
            if (seen := hands.do(line.hear())) is not None:
                line.say({"type": "seen", **seen})
