"""The app as a probe meets it: two panes, a restart, downloads, and a record of it all."""

import codecs
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from playwright.sync_api import Browser, BrowserContext, Dialog, Error, Locator, Page, expect
from playwright.sync_api import TimeoutError as TimedOut

from benchmark.probes.programs import dragging, line
from benchmark.probes.programs.beside import browser_for
from benchmark.probes.programs.recording import Recording

ACTION_SECONDS = 5
LOAD_SECONDS = 30  # A dev server compiles a page when it is first asked for it.
DOWNLOAD_SECONDS = 10
LARGEST_DOWNLOAD = 20 << 20

Reply = str | bool | None


class Line(Protocol):
    def say(self, message: dict[str, Any]) -> None: ...
    def hear(self) -> dict[str, Any]: ...


class CannotTell(Exception):
    """Its text is the sentence of an `unknown`."""


class DidNotRestart(CannotTell):
    """Through the app's own fault. A fault of the machine ends the probe instead."""


@dataclass(frozen=True)
class Downloaded:
    name: str
    content: bytes

    @property
    def text(self) -> str:
        is_wide = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return self.content.decode("utf-16" if is_wide else "utf-8-sig", "replace")


class App:
    """Scripts use what docs/reference/probes.md lists. `begin` and `finish` are for programs."""

    def __init__(self, browser: Browser, order: dict[str, Any], server: Line) -> None:
        self.address: str = order["address"]  # Blank if the app did not start.
        self.mode: str = order["mode"]
        self.dialogs: list[str] = []  # What the browser's own dialogs have said.
        self.recording = Recording(browser, order["recorder"])
        self._browser, self._order, self._server = browser, order, server
        self._contexts: dict[int, BrowserContext] = {}
        self._pages: dict[int, Page] = {}
        self._reply: Reply | Callable[[str], Reply] = True
        self._key = ""
        self._untested = ""  # A mode of which this criterion has learnt nothing by asking.

    def started(self, mode: str) -> bool | None:
        started: dict[str, bool | None] = self._order["started"]
        if started.get(mode) is None:
            self._untested = mode
        return started.get(mode)

    def pane(self, number: int = 1) -> Page:
        if number not in (1, 2):
            raise ValueError("There are two panes, 1 and 2.")
        self._check_usable()
        self.recording.used.add(number)
        if number not in self._contexts:
            self._contexts[number] = self._new_context(number)
        if number not in self._pages or self._pages[number].is_closed():
            self._pages[number] = page = self._contexts[number].new_page()
            self.recording.step("Opened the app", number)
            page.goto(self.address, wait_until="domcontentloaded")
            with suppress(TimedOut):  # A picture from another site may never come.
                page.wait_for_load_state("load", timeout=ACTION_SECONDS * 1000)
        return self._pages[number]

    def shows(self, thing: Locator, seconds: float = ACTION_SECONDS) -> bool:
        self._use(thing.page)
        try:
            thing.filter(visible=True).first.wait_for(timeout=max(seconds * 1000, 1))
        except TimedOut:
            return bool(thing.filter(visible=True).count())  # A last look, for a slow machine.
        return True

    def drag(self, source: Locator, target: Locator) -> None:
        self._use(source.page)
        dragging.drag(source, target)

    def answer(self, reply: Reply | Callable[[str], Reply]) -> None:
        self._reply = reply

    def download(
        self, page: Page, action: Callable[[], object], seconds: float = DOWNLOAD_SECONDS
    ) -> Downloaded | None:
        self._use(page)
        downloads = self.recording.downloads
        before = len(downloads)
        try:
            action()
        except Error as error:
            if "Download is starting" not in error.message:  # As `goto` says of a file.
                raise
        until = time.monotonic() + seconds
        while len(downloads) == before and time.monotonic() < until:
            page.wait_for_timeout(50)
        if len(downloads) == before or downloads[before].failure():
            return None
        with downloads[before].path().open("rb") as file:
            return Downloaded(downloads[before].suggested_filename, file.read(LARGEST_DOWNLOAD))

    def restart(self) -> None:
        self._check_usable()
        self.step("Restarted the app")
        self.recording.stale = set(self._pages)
        self._server.say({"type": "restart"})
        if why := self._server.hear()["why_not"]:
            raise DidNotRestart(why)

    def picture(self, caption: str, pane: int | None = None) -> None:
        """Of that pane, or else of each that this criterion has used."""
        for number in [pane] if pane else sorted(self.recording.used) or [1]:
            self.recording.picture(self.pane(number), number, str(caption))

    def step(self, text: str) -> None:
        for page in self._pages.values():
            self.recording.finish_typing(page)
        self.recording.step(str(text))

    def begin(self, key: str) -> None:
        self._key, self._untested = key, ""

    def finish(self, result: str, why: str) -> str:
        """Sends the finding of the criterion that was begun, with its evidence, and its result."""
        recording = self.recording
        for page in self._pages.values():
            recording.finish_typing(page)
        if recording.used and (why_not := self._why_unusable()):
            result, why = "unknown", why_not
        elif result == "fails" and self._untested and not recording.used:
            result = "unknown"
            why = f"It is not known whether the app starts in {self._untested} mode."
        for number in sorted(recording.used & self._pages.keys()):
            recording.picture(self._pages[number], number, "At the end", is_last=True)
        evidence, why = recording.take(why)
        self._server.say(
            {"type": "finding", "key": self._key, "result": result, "why": why}
            | {"evidence": evidence, "unanswered": recording.unanswered}
            | {"has_crashed": recording.has_crashed}
        )
        self._key = ""
        return str(self._server.hear()["result"])  # The server knows of faults that we do not.

    def _why_unusable(self) -> str:
        if not self.address:
            return "The app did not start, so this could not be tried."
        mode = self._order["criteria"].get(self._key, {}).get("mode")
        if mode and mode != self.mode:
            return f"This is judged in {mode} mode, and the probe had the app in {self.mode} mode."
        return ""

    def _check_usable(self) -> None:
        if why := self._why_unusable():
            raise CannotTell(why)

    def _use(self, page: Page) -> None:
        self._check_usable()
        self.recording.used.update(n for n, own in self._contexts.items() if own == page.context)

    def _new_context(self, number: int) -> BrowserContext:
        context = self._browser.new_context(
            viewport={"width": 1280, "height": 800},
            locale="en-US",  # The container's own is one that `Intl` refuses.
            base_url=self.address,
        )
        context.set_default_timeout(ACTION_SECONDS * 1000)
        context.set_default_navigation_timeout(LOAD_SECONDS * 1000)
        context.on("dialog", self._answer)
        self.recording.watch(context, number)
        return context

    def _answer(self, dialog: Dialog) -> None:
        self.dialogs = [*self.dialogs[-99:], dialog.message]
        # Playwright has no public way to tell that the script listens for itself.
        if dialog.page and dialog.page._impl_obj.listeners("dialog"):
            return
        reply = self._reply(dialog.message) if callable(self._reply) else self._reply
        with suppress(Error):
            if reply in (False, None) and dialog.type != "beforeunload":
                dialog.dismiss()
            else:  # Some pages ask for a name until they get one.
                dialog.accept(reply if isinstance(reply, str) else dialog.default_value or "Guest")


@contextmanager
def app_for(order: dict[str, Any]) -> Iterator[App]:
    expect.set_options(timeout=ACTION_SECONDS * 1000)
    with browser_for(order) as browser:
        yield App(browser, order, line)
