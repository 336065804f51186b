"""Panes in the browsers that are not Chromium. WebKitGTK's cookie jar is not Safari's."""

import json
import re
from base64 import b64decode, b64encode

import pytest
from django.conf import settings
from django.test import Client
from selenium.common import TimeoutException
from selenium.webdriver import Keys

from grading.accounts.links import sign_in_link
from grading.preview.panes import FRAME_ALLOW, FRAME_SANDBOX, pane_path
from tests.preview.support import Bench, at, page_script
from tests.preview.test_guards import REQUESTS
from tests.support.factories import make_person
from tests.support.pane_pictures import DIFFERING, EXPECT_PICTURES, TAKE, page_of

pytestmark = [pytest.mark.browser, pytest.mark.slow]

# They fail in a pane too, but with another close code, and with a further try.
FAIL_OTHERWISE_IN_FIREFOX = ["tlsSocket", "closedPortEvents"]
COOKIES = ["plain=1", "secure=1; Secure", "__Host-prefixed=1; Secure; Path=/"]


@pytest.fixture
def browser(other_browser, grader):
    other_browser.driver.get(sign_in_link(grader))
    other_browser.shown("[aria-label='Account of grader-a']")
    return other_browser


def call(browser, function, *arguments):
    return browser.run(f"return ({function})(...arguments)", *arguments)


def open_pane(browser, launch, name, path="/", pane=1):
    address = pane_path(launch.key, pane, path=path)
    call(browser, Bench.ADD_PANE, [name, address, FRAME_SANDBOX, FRAME_ALLOW])
    browser.until(lambda: browser.run(f"return window.{name}.spoke"))
    return lambda: browser.inside(f"[name={name}]")


def expect_paths(browser, **paths):
    for name, path in paths.items():
        browser.until(lambda: browser.run(f"return window.{name}.path") == path)  # noqa: B023


def cookies_kept(browser):
    """Those that come back to the app, of the ones that its server and its script set."""
    lines = at("/text", *(f"Set-Cookie: {line}" for line in COOKIES))
    browser.run("return fetch(arguments[0]).then(() => null)", lines)
    browser.run("document.cookie = 'scripted=1; Secure'")
    heard = browser.run("return fetch('/echo').then(reply => reply.json())")
    return set(heard["cookie"].split("; "))


def test_an_app_has_its_cookies_as_on_localhost_and_no_one_elses(
    browser, live, launch, app, other_launch, other_app
):
    one, other = open_pane(browser, launch, "one"), open_pane(browser, other_launch, "other")
    with other():
        unwanted = browser.run("return origin") + "/unwanted"
    stranger = Client()
    stranger.force_login(make_person("stranger"))
    with one():
        assert browser.run("return document.cookie") == ""
        in_pane = cookies_kept(browser)
        call(browser, REQUESTS, unwanted)
        for name in (settings.SESSION_COOKIE_NAME, f"session-{settings.INSTALLATION_ID}"):
            for path in ("/", "/tokens"):
                # A blank frame has no shim.
                browser.run(
                    "document.body.appendChild(document.createElement('iframe'))"
                    ".contentDocument.cookie = arguments[0]",
                    f"{name}={stranger.session.session_key}; Path={path}; "
                    f"Domain={settings.DASHBOARD_HOST}",
                )
        assert stranger.session.session_key in browser.run("return document.cookie")
    assert "/unwanted" not in other_app.seen

    browser.driver.get(f"{live.url}/tokens/")
    browser.shown("[aria-label='Account of grader-a']")
    assert stranger.session.session_key not in browser.run("return document.cookie")

    browser.driver.get(f"http://localhost:{app.server_port}/")
    assert in_pane == cookies_kept(browser)
    assert ("secure=1" in in_pane) == (browser.name == "firefox")


def test_a_pane_moves_and_takes_the_keyboard_as_in_chromium(browser, launch, back_end):
    focusing = at("/", html="<input id=field><script>field.focus()</script>")
    one = open_pane(browser, launch, "one", focusing)
    assert browser.run("return document.activeElement.localName") == "body"
    browser.shown("[name=one]").click()
    browser.until(lambda: browser.run("return document.activeElement.name") == "one")
    browser.type("g", holding=Keys.ALT)
    browser.until(lambda: browser.run("return document.activeElement.localName") == "a")

    two = open_pane(browser, launch, "two", pane=2)
    for pane, path in [(one, "/first"), (one, "/second"), (two, "/third")]:
        with pane():
            browser.run("history.pushState(null, '', arguments[0])", path)
    expect_paths(browser, one="/second", two="/third")
    browser.run("window.one.back()")
    expect_paths(browser, one="/first", two="/third")
    browser.run("window.two.back()")
    expect_paths(browser, one="/first", two="/")
    browser.run("window.one.back()")
    expect_paths(browser, one=focusing, two="/")

    with two():
        browser.run("return fetch('http://localhost:3001/text', {mode: 'no-cors'}).then(() => 0)")
    assert "/text" in back_end.seen


def test_calls_and_files_fare_as_on_localhost(browser, launch, new_app, closed_port):
    def outcomes(**ports):
        ports["closed"] = closed_port
        seen = {}
        for script in ("calls", "files"):
            seen |= call(browser, page_script(script).rstrip("; \n") + "\n", ports)
        text = json.dumps(seen)
        for name, port in ports.items():
            text = re.sub(rf"localhost:{port}\b", name, text)
        return json.loads(text)

    with open_pane(browser, launch, "one")():
        in_pane = outcomes(front=3000, back=3001)
    front, back = new_app().server_port, new_app().server_port
    browser.driver.get(f"http://localhost:{front}/")
    straight = outcomes(front=front, back=back)
    for name in FAIL_OTHERWISE_IN_FIREFOX if browser.name == "firefox" else []:
        del in_pane[name], straight[name]
    assert in_pane == straight


def test_pictures_are_like_the_screen(browser, launch, tmp_path):
    def differing(picture):
        screen = b64encode(browser.driver.get_screenshot_as_png()).decode()
        return call(browser, DIFFERING, [screen, picture], True)

    # An animation begins with the first frame, which on a busy machine can come after the load.
    is_at_rest = """return document.readyState === "complete"
        && [...document.fonts].every(({status}) => status === "loaded")
        && document.getAnimations().every((each) => each.playState !== "running")"""
    # The second time, the first page's fonts and backgrounds come from the browser's memory.
    for number, page in enumerate(["styles", "styles", "forms", "scrolled", "layers", "media"]):
        name = f"{page}{number}"
        with open_pane(browser, launch, name, at("/", html=page_of(page)))():
            browser.until(lambda: browser.run(is_at_rest))
        call(browser, EXPECT_PICTURES, name)
        (picture,), _ = call(browser, TAKE, [name])
        # Of 15,000 squares. In an image, Firefox has plain controls and no scroll bars.
        most = 600 if browser.name == "firefox" and page in ("forms", "scrolled") else 20
        # WebKit's screen can lag behind its page, so the one picture meets fresh screenshots.
        try:
            browser.until(lambda: differing(picture) < most)  # noqa: B023
        except TimeoutException:
            (tmp_path / "picture.jpg").write_bytes(b64decode(picture))
            browser.driver.save_screenshot(tmp_path / "screen.png")
            pytest.fail(f"{differing(picture)} squares of {name} differ. See {tmp_path}.")
