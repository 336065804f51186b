"""Photographs an app's first page, and says what it saw."""

import base64
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Error, Page, Request, Response

from benchmark.probes.programs import line
from benchmark.probes.programs.beside import browser_for

SIZES = {"desktop": (1280, 800), "phone": (390, 844), "thumbnail": (560, 350)}
LOAD_SECONDS = 30  # A dev server compiles the page when it is first asked for it.
QUIET_SECONDS = 0.5
BUSY_SECONDS = 4  # A page that polls is never quiet.
BLANK_SECONDS = 5
MOST = 20

# Both run in a page of our own, out of the app's reach.
DRAW = """async ([png, width, height]) => {
  const image = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
  await image.decode();
  window.canvas = Object.assign(document.createElement("canvas"), { width, height });
  const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
  context.drawImage(image, 0, 0, width, height);
  return canvas.toDataURL("image/webp", 0.85).split(",")[1];
}"""
# Anything to read or use has edges both ways. A colour, a gradient or a band across it does not.
IS_BLANK = """() => {
  const { width, height } = canvas;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  const hasEdge = (step) => {
    for (let at = 0; at < 4 * width * (height - 1); at++) {
      const isLastInRow = (at >> 2) % width === width - 1;
      if (!isLastInRow && Math.abs(data[at] - data[at + step]) > 8) return true;
    }
    return false;
  };
  return !(hasEdge(4) && hasEdge(4 * width));
}"""


class Visit:
    """One person's first sight of the app."""

    def __init__(self, browser: Browser, easel: Page, size: str) -> None:
        self.errors: list[str] = []
        self.failed: list[dict[str, str]] = []
        self._easel, self._size = easel, size
        self._waiting: set[Request] = set()
        self._active_at = time.monotonic()
        width, height = SIZES[size]
        self.page = page = browser.new_page(
            viewport={"width": width, "height": height},
            locale="en-US",  # The container's own is one that `Intl` refuses.
            accept_downloads=False,
        )
        page.set_default_timeout(LOAD_SECONDS * 1000)
        # Some pages ask for a name until they get one.
        page.on("dialog", lambda dialog: dialog.accept(dialog.default_value or "Guest"))
        page.on("pageerror", self._threw)
        page.on("request", self._began)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)

    def look(self, address: str) -> dict[str, Any]:
        began = time.monotonic()
        try:
            self.page.goto(address, wait_until="domcontentloaded")
        except Error:
            # As when it leads straight to another site, which is for the server to say.
            if not any(each["kind"] == "document" for each in self.failed):
                raise
        loaded = self._active_at = time.monotonic()  # Its first calls may be still to come.
        while not self._is_quiet() and time.monotonic() < loaded + BUSY_SECONDS:
            self.page.wait_for_timeout(100)
        while True:
            is_loading = any(each.resource_type == "script" for each in self._waiting)
            png = base64.b64encode(self.page.screenshot(animations="disabled")).decode()
            pictures = {self._size: self._easel.evaluate(DRAW, [png, *SIZES[self._size]])}
            is_blank = self._easel.evaluate(IS_BLANK)
            if is_loading:
                loaded = time.monotonic()
            is_late = time.monotonic() > min(loaded + BLANK_SECONDS, began + LOAD_SECONDS)
            if not is_blank or is_late or self._size == "phone":
                break
            self.page.wait_for_timeout(500)
        if self._size == "desktop":
            pictures["thumbnail"] = self._easel.evaluate(DRAW, [png, *SIZES["thumbnail"]])
        seen = {"errors": self.errors[:MOST], "failed": self.failed[: 5 * MOST]}
        self.page.context.close()
        return pictures | seen | {"is_blank": is_blank, "is_loading": is_loading}

    def _is_quiet(self) -> bool:
        return not self._waiting and time.monotonic() - self._active_at > QUIET_SECONDS

    def _threw(self, error: Error) -> None:
        text = f"{error.name}: {error.message}" if error.name else error.message
        if len(self.errors) < MOST and (text := _text(text)) not in self.errors:
            self.errors.append(text)

    def _began(self, request: Request) -> None:
        if request.resource_type not in ("eventsource", "media"):
            self._waiting.add(request)

    def _ended(self, request: Request) -> None:
        self._waiting.discard(request)
        self._active_at = time.monotonic()

    def _answered(self, response: Response) -> None:
        if response.status >= 400 and response.request.resource_type == "script":
            self._note(response.request, f"HTTP {response.status}")

    def _failed(self, request: Request) -> None:
        self._ended(request)
        if request.failure != "net::ERR_ABORTED":  # The page itself gave it up.
            self._note(request, request.failure or "")

    def _note(self, request: Request, why: str) -> None:
        with suppress(ValueError, Error):
            kind, address = request.resource_type, urlsplit(request.url)
            if kind == "document" and request.frame.parent_frame:
                kind = "frame"
            found = {"kind": kind, "host": address.hostname or "", "path": address.path, "why": why}
            self.failed.append({name: _text(text) for name, text in found.items()})


def _text(text: str) -> str:
    return text[:5000].encode(errors="replace").decode()


def main(order: dict[str, Any]) -> None:
    address = order["address"]
    with browser_for(order) as browser:
        easel = browser.new_page()
        seen = Visit(browser, easel, "desktop").look(address)
        seen["phone"] = Visit(browser, easel, "phone").look(address)["phone"]
        line.say(seen)
