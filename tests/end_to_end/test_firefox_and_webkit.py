"""The grading loop on the real `firsttry demo`, in the browsers that are not Chromium."""

import re

import pytest
from selenium.webdriver import Keys

from tests.support.other_browsers import WATCH

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MESSAGE = "A card springs back when I drag it to another column."


def pane(browser, number):
    frame = f"iframe[title='The app, pane {number}']"
    browser.shown(frame).click()  # WebKit's driver would move the focus without telling the page.
    return browser.inside(frame)


def fill(browser, selector, text):
    field = browser.shown(selector)
    field.click()
    field.send_keys(text + Keys.ENTER)


def press(browser, keys, then_at=None):
    if browser.run("return document.activeElement.matches('iframe')"):
        browser.type("g", holding=Keys.ALT)
        browser.shown("#rubric:focus")
    browser.type(keys)
    if then_at:
        browser.shown(f".entry.current[data-criterion='{then_at}']")


def write(browser, key, text):
    press(browser, key)
    browser.shown("textarea:focus")
    browser.type(text)
    browser.type(Keys.ENTER, holding=Keys.CONTROL)
    browser.shown("#rubric:focus")


def join(browser, name):
    fill(browser, "#join input", name)
    browser.shown("#me", name)
    browser.shown("#connection", "Live")


def test_a_run_is_graded_through_a_correction(other_browser, installation, tmp_path):
    browser = other_browser
    installation.env["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"  # Apps start at once.
    server = installation.start("demo")
    link = re.search(r"As grader,.*\n(\S+)", server.output)[1]
    browser.driver.get(link.replace("firsttry.localhost", "localhost"))  # As on an older Mac.
    grade_next = browser.shown("#grade-next")
    browser.run(WATCH)
    grade_next.click()
    with pane(browser, 1):
        browser.shown("main input")
    code = browser.shown(".bench-bar h1").text
    press(browser, "3", then_at="2")

    browser.shown(".launch[data-mode=container][data-status=ready]")
    with pane(browser, 1):
        fill(browser, "main input", "Sprint 12")
        join(browser, "Person one")
        browser.run("document.cookie = 'who=one; Path=/'")
    browser.shown("#keyboard-hint")
    browser.type("33", holding=Keys.ALT)
    browser.shown(".entry.current[data-criterion='4']")
    browser.shown(".has-keyboard")
    press(browser, "333", then_at="7")
    write(browser, "n", "Tried with the mouse.")
    write(browser, "c", MESSAGE)
    press(browser, "3", then_at="9")

    with pane(browser, 2):
        browser.shown("h1", "Sprint 12")
        assert browser.run("return [document.cookie, localStorage.length]") == ["", 0]
        join(browser, "Person two")
        fill(browser, ".column input", "Seen by both")
    with pane(browser, 1):
        browser.shown(".card", "Person two")  # It came by the app's WebSocket.
        browser.run("window.stale = true")
    browser.shown("[data-command=pane-reload]").click()
    with pane(browser, 1):
        browser.until(lambda: browser.run("return !window.stale"))
        browser.shown("#me", "Person one")
        assert browser.run("return document.cookie") == "who=one"
        if browser.name == "firefox":  # WebKit's driver cannot answer where to save it.
            browser.shown("#export").send_keys(Keys.ENTER)  # Its clicks miss in a scaled frame.
            files = browser.downloads.iterdir
            browser.until(lambda: any(b"Seen by both" in file.read_bytes() for file in files()))
    browser.shown("[data-command=pane-back]").click()
    with pane(browser, 1):
        browser.shown("input[name=title]")

    press(browser, "333", then_at="13")
    browser.shown(".document", "python server.py")
    press(browser, "33s")
    browser.shown("#heading", "Revision 1")
    browser.shown(".entry.current[data-criterion='7'] .remark", "Check again")
    with pane(browser, 1):
        browser.shown("main input")
    press(browser, "2", then_at="10")
    press(browser, "3s")
    browser.until(lambda: browser.shown(".bench-bar h1").text != code)
    with pane(browser, 1):
        browser.shown("main input")
    assert browser.run("return problems") == []

    installation.env["FIRSTTRY_HOME"] += "/demo"
    marks = installation.run("export", "live", "--table", "marks").stdout
    assert marks.count(",first-try,") == 13
    assert re.search(r",after-one-correction,.*Tried with the mouse\.", marks)
