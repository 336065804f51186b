"""Chromium, for tests marked `browser`. What problems.py notes fails the test."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support.problems import Problems

PROGRAMS = [
    "chromium-headless-shell",  # The same engine, and several times quicker to open a page.
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]
QUIET = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


# Not for the session: while Playwright's event loop runs, Django's test client cannot.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        candidates = [os.environ.get("CHROMIUM"), *PROGRAMS, playwright.chromium.executable_path]
        program = next(filter(None, map(shutil.which, filter(None, candidates))), None)
        if program is None:
            pytest.skip("No Chromium was found. Install it, or name the program in CHROMIUM.")
        try:
            chromium = playwright.chromium.launch(executable_path=Path(program), args=QUIET)
        except Error as error:
            pytest.skip(f"Chromium does not start: {error.message.splitlines()[0]}")
        expect.set_options(timeout=20_000)
        yield chromium
        chromium.close()


@pytest.fixture
def new_page(browser):
    """Opens a page in a fresh private context, as another person would.

    A test that provokes a failure names it by a pattern: `new_page.provokes("409 POST .*/mark/")`.
    """
    contexts, problems = [], Problems()

    def open_page(**options):
        context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}, **options})
        problems.watch(context)
        contexts.append(context)
        return context.new_page()

    open_page.problems = problems
    open_page.provokes = lambda *patterns: problems.provoked.extend(patterns)
    yield open_page
    problems.test_is_over = True
    for context in contexts:
        context.close()
    unprovoked = list(dict.fromkeys(problems.unprovoked()))
    assert not unprovoked, "In the browser:\n" + "\n".join(unprovoked)


@pytest.fixture
def page(new_page, request):
    return new_page(**getattr(request, "param", {}))
