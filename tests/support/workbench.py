"""Drives the workbench, and the demo board inside it, as a grader would."""

import re

from playwright.sync_api import expect

BUILD_SECONDS = 120_000


class Workbench:
    def __init__(self, page):
        self.page = page

    def grade_next(self):
        self.page.get_by_role("button", name="Grade next").click()
        self.page.wait_for_url(re.compile(r"/grade/\w+-\w+/$"))
        return self

    @property
    def code(self):
        return self.page.locator(".bench-bar h1").inner_text()

    def pane(self, number=1):
        # The other mode's panes stay on screen for a moment after a mark, for their pictures.
        in_use = self.page.locator("#frames > :not([hidden])")
        return in_use.locator(f"iframe[title='The app, pane {number}']:visible").content_frame

    def wait_for_app(self):
        expect(self.page.locator("#stage[data-ready]")).to_be_visible(timeout=BUILD_SECONDS)

    def wait_for_status(self, words):
        status = self.page.locator(".launch-status:visible")
        expect(status).to_contain_text(words, timeout=BUILD_SECONDS)

    def criterion(self, key):
        return self.page.locator(f"[data-criterion='{key}']")

    def select(self, key):
        self.criterion(key).locator(".entry-head").click()

    def expect_current(self, key):
        expect(self.page.locator(".entry.current")).to_have_attribute("data-criterion", key)

    def expect_remark(self, key, words):
        """As the server has it: the page shows a verdict before that."""
        remark = self.page.locator(f"[data-criterion='{key}'] .entry-head:not(.saving) .remark")
        expect(remark).to_have_text(words)

    def expect_saved(self):
        expect(self.page.locator("#save-state")).to_have_text("Saved")

    def press(self, keys):
        """Takes the keyboard back from the app first, if the app has it."""
        if self.page.evaluate("document.activeElement.matches('iframe')"):
            self.page.keyboard.press("Alt+g")
            expect(self.page.locator("#rubric")).to_be_focused()
        self.page.keyboard.type(keys)

    def write(self, key, text):
        """Opens a composer by its key, adds the text and saves."""
        self.press(key)
        self.page.keyboard.type(text)
        self.page.keyboard.press("Control+Enter")
        expect(self.page.locator(".composer[open]")).to_have_count(0)


def drop(page, pattern, times=1):
    """Returns a list to which each dropped request is added."""
    dropped = []
    page.context.route(pattern, lambda route: (dropped.append(route), route.abort()), times=times)
    return dropped


def lose_the_answer(route):
    """For `page.route`: the server gets the request, and the page hears nothing."""
    request = route.request
    cookies = request.frame.page.context.cookies()
    headers = {
        **request.headers,
        "cookie": "; ".join(f"{each['name']}={each['value']}" for each in cookies),
        "host": request.url.split("/")[2],
    }
    # By address, since only the browser knows the dashboard's name.
    address = request.url.replace("firsttry.localhost", "127.0.0.1")
    assert route.fetch(url=address, headers=headers, max_redirects=0).status < 400
    route.abort()


def open_new_board(pane, title="Sprint 12", name="Person one"):
    pane.get_by_label("Board title").fill(title)
    pane.get_by_role("button", name="Create board").click()
    join(pane, name)


def join(pane, name):
    pane.get_by_label("Your name", exact=True).fill(name)
    pane.get_by_role("button", name="Join").click()
    expect(pane.get_by_role("status")).to_have_text("Live")


def column(pane, name):
    return pane.get_by_role("region", name=name)


def add_card(pane, text, to="Went well"):
    column(pane, to).get_by_label("New card").fill(text)
    column(pane, to).get_by_role("button", name="Add card").click()
    card = pane.get_by_role("article", name=text)
    expect(card).to_be_visible()
    return card
