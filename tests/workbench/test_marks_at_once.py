"""The workbench shows a mark before the server has answered."""

import pytest
from playwright.sync_api import expect

from benchmark.sandbox.models import UNDER_WAY, Launch
from grading.scoring.models import Mark
from tests.support.problems import LOST_CONNECTION
from tests.support.servers import wait_for
from tests.support.workbench import Workbench

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

# Notes each different thing that the rubric shows, whether or not it lasts until the next frame.
WATCH = """() => {
  window.seen = [];
  new MutationObserver(() => {
    const heads = [...document.querySelectorAll(".entry-head.first-try .key")];
    const now = `${heads.map((key) => key.textContent)} = ${marked.textContent}`;
    if (now !== seen.at(-1)) seen.push(now);
  }).observe(document.querySelector(".rubric"), { subtree: true, childList: true });
}"""


class Held:
    """Keeps requests from the server until the test lets each go."""

    def __init__(self, page, pattern):
        self.page, self.routes = page, []
        page.route(pattern, lambda route: self.routes.append(route))

    def wait(self):
        while not self.routes:
            self.page.evaluate("new Promise(requestAnimationFrame)")
        return self.routes[0]

    def let_go(self):
        route = self.wait()
        with self.page.expect_response(route.request.url):
            self.routes.pop(0).continue_()


@pytest.fixture
def bench(open_bench, page):
    """It hears only the notices that the test sends to `bench.socket`."""
    sockets = []
    page.route_web_socket("**/sockets/grade/**", lambda socket: sockets.append(socket))
    with page.expect_response("**/state/"):
        bench = open_bench(files={"Dockerfile": "FROM scratch"})
    [bench.socket] = sockets
    return bench


def expect_shown(bench, remarks, marked, saved):
    expect(bench.page.locator(".remark:not(:empty)")).to_have_text(remarks)
    expect(bench.page.locator("#next-step")).to_contain_text(f"{marked} of 14 marked")
    expect(bench.page.get_by_label("Criteria marked")).to_have_js_property("value", marked)
    expect(bench.page.locator("#save-state")).to_have_text(saved)


def test_a_mark_brings_news_of_an_awaited_app_although_the_socket_is_silent(bench, page):
    wait_for(lambda: not Launch.objects.filter(status__in=UNDER_WAY).exists())
    Launch.objects.update(status="starting", diagnosis="")
    bench.socket.send('{"event": "changed"}')
    bench.wait_for_status("Starting")
    Launch.objects.update(status="unreachable")
    bench.press("3")
    bench.wait_for_status("Unreachable")


def test_marks_show_at_once_and_are_called_saved_only_after_the_last_answer(bench, page):
    marks = Held(page, "**/mark/")
    page.evaluate(WATCH)
    bench.press("33")
    bench.criterion("3").get_by_role("button", name="3 First try").click()
    bench.expect_current("4")
    expect(bench.criterion("3").locator(".outcome[aria-pressed=true]")).to_contain_text("First try")
    expect(bench.criterion("3").locator(".sign svg")).to_be_visible()
    assert not Mark.objects.exists()
    for key in "123":
        expect_shown(bench, ["First try"] * 3, 3, "Saving…")
        marks.let_go()
        bench.expect_remark(key, "First try")
    expect_shown(bench, ["First try"] * 3, 3, "Saved")
    bench.expect_current("4")
    assert page.evaluate("seen") == ["1 = 1", "1,2 = 2", "1,2,3 = 3"]


def test_a_mark_taken_back_and_given_again_does_not_flicker_as_the_answers_come(bench, page):
    marks = Held(page, "**/mark/")
    page.evaluate(WATCH)
    bench.press("3u")
    expect_shown(bench, [], 0, "Saving…")
    bench.press("3")
    for _ in range(3):
        marks.let_go()
    expect_shown(bench, ["First try"], 1, "Saved")
    assert page.evaluate("seen") == ["1 = 1", " = 0", "1 = 1"]
    bench.press("u")
    bench.expect_current("1")


def test_a_refusal_puts_back_what_is_stored_and_says_why(bench, page, new_page):
    new_page.provokes("^422 POST .*/mark/")
    bench.write("c", "It does not start.")
    bench.select("1")
    stored = bench.criterion("1").inner_html()
    marks = Held(page, "**/mark/")
    bench.press("3")
    expect_shown(bench, ["First try"], 1, "Saving…")
    marks.let_go()
    expect(page.locator("#toasts")).to_contain_text("Correction 1 names criterion 1")
    expect_shown(bench, ["Correction drafted"], 0, "Saved")
    bench.expect_current("1")
    assert bench.criterion("1").inner_html() == stored


def test_a_refresh_that_comes_before_the_answer_leaves_the_mark_on_show(bench, page, new_page):
    other = Workbench(new_page())  # Another browser, which shares no outbox.
    other.page.context.add_cookies(page.context.cookies())
    other.page.goto(page.url)
    other.criterion("1").get_by_role("textbox").fill("From the other tab")
    other.select("13")
    other.press("3")
    other.expect_remark("13", "First try")
    other.expect_saved()

    states, marks = Held(page, "**/state/"), Held(page, "**/mark/")
    bench.socket.send('{"event": "changed"}')
    states.wait()
    page.evaluate(WATCH)
    bench.press("3")
    states.let_go()
    expect(bench.criterion("1").locator(".note")).to_have_value("From the other tab")
    expect_shown(bench, ["First try"] * 2, 2, "Saving…")
    marks.let_go()
    expect_shown(bench, ["First try"] * 2, 2, "Saved")
    assert page.evaluate("seen") == ["1 = 1", "1,13 = 2"]


def test_marks_given_offline_stay_on_show_until_they_are_stored(bench, page, new_page):
    new_page.provokes(LOST_CONNECTION)
    page.context.set_offline(True)
    bench.press("33")
    expect_shown(bench, ["First try"] * 2, 2, "Not saved yet. Trying again…")
    page.context.set_offline(False)
    expect_shown(bench, ["First try"] * 2, 2, "Saved")
    assert Mark.objects.filter(outcome="first-try").count() == 2
