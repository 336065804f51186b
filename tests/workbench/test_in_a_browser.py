"""The demo's apps run as plain processes here, which is quicker and needs no engine."""

import shutil

import pytest
from playwright.sync_api import expect

from grading.demo import variants
from grading.scoring.models import Correction, Grading, HistoryEntry, Mark, Rating
from tests.support.problems import LOST_CONNECTION
from tests.support.workbench import (
    BUILD_SECONDS,
    Workbench,
    add_card,
    drop,
    lose_the_answer,
    open_new_board,
)
from tests.workbench.conftest import SERVER

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

PASTE_AN_IMAGE = """async () => {
  const canvas = new OffscreenCanvas(40, 30);
  canvas.getContext("2d").fillRect(0, 0, 20, 20);
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([await canvas.convertToBlob()], "a.png", { type: "image/png" }));
  document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


def outcomes():
    return dict(Mark.objects.values_list("criterion__key", "outcome"))


def test_a_perfect_run_takes_one_key_per_criterion_and_one_to_submit(open_bench, page):
    bench = open_bench()
    bench.press("3" * 15 + "s")
    expect(page.get_by_text("All done")).to_be_visible()
    assert list(outcomes().values()) == ["first-try"] * 14
    assert not Rating.objects.exists()

    page.get_by_role("link", name=Grading.objects.get().code).click()
    expect(page.get_by_text("You have submitted this grading")).to_be_visible()
    expect(page.get_by_role("button", name="Broken")).to_have_count(0)


def test_a_mark_on_an_app_that_has_not_started_stands_with_a_warning(open_bench, page, monkeypatch):
    monkeypatch.setattr("benchmark.sandbox.launch.launching.advance", lambda key: None)
    open_bench().press("3")
    expect(page.locator("#toasts")).to_contain_text("Marked, but the app has not started yet")
    assert outcomes() == {"1": "first-try"}


def test_undo_straight_after_a_mark_takes_that_mark_back(open_bench):
    bench = open_bench()
    bench.press("333u")
    bench.expect_saved()
    bench.expect_current("3")
    assert outcomes() == {"1": "first-try", "2": "first-try", "3": ""}


def test_marks_notes_screenshots_and_ratings_are_there_after_a_reload(open_bench, page):
    bench = open_bench()
    note = "</textarea><b>Slow</b>\nbut it works"
    bench.criterion("1").get_by_role("textbox").fill(note)
    page.evaluate(PASTE_AN_IMAGE)
    bench.criterion("1").get_by_role("button", name="3 First try").click()
    bench.write("x", "Out of time.")
    bench.press("v42")
    bench.expect_saved()

    page.reload()
    bench.expect_current("3")
    bench.expect_remark("2", "Not judged")
    bench.select("1")
    expect(bench.criterion("1").get_by_role("textbox")).to_have_value(note)
    expect(page.get_by_alt_text("Screenshot 1")).to_have_js_property("naturalWidth", 40)
    assert dict(Rating.objects.values_list("scale__key", "value")) == {
        "polish": 4,
        "color-typography": 2,
    }


def test_restarting_gets_away_from_a_page_that_ends_the_app(open_site, page):
    server = SERVER.replace(
        "address =",
        "send = SimpleHTTPRequestHandler.send_error\n"
        "def send_error(self, *given):\n"
        "    send(self, *given)\n"
        "    if self.path == '/fatal':\n"
        "        os._exit(3)\n"
        "SimpleHTTPRequestHandler.send_error = send_error\n"
        "address =",
    )
    bench = open_site("<a href=/fatal>Go on</a> <a href=/?harmless>Stay</a>", {"server.py": server})
    bench.pane().get_by_role("link", name="Go on").click()
    for starts in "12":  # It gets its page back once, since the cause may have been another.
        ended = f".launch[data-starts='{starts}'][data-status=start-failed]:visible"
        expect(page.locator(ended)).to_be_visible(timeout=BUILD_SECONDS)
        expect(page.locator(".pane-path").first).to_have_value("/fatal")
        if starts == "1":
            bench.press("3")
            expect(page.locator("#toasts")).to_contain_text("the app is no longer running")
        bench.press("r")
    bench.wait_for_app()
    expect(page.locator("#toasts")).to_contain_text("its home page in place of /fatal")
    bench.pane().get_by_role("link", name="Stay").click()
    expect(page.locator(".pane-path").first).to_have_value("/?harmless")

    bench.press("r")
    expect(page.locator(".launch[data-starts='4']")).to_be_attached(timeout=BUILD_SECONDS)
    expect(bench.pane().get_by_role("link", name="Stay")).to_be_visible()
    expect(page.locator(".pane-path").first).to_have_value("/?harmless")


def test_a_stale_browser_is_told_so_and_loses_no_words(open_bench, page, new_page):
    new_page.provokes("^409 POST .*/mark/")
    first = open_bench()
    second = Workbench(new_page())
    second.page.context.add_cookies(page.context.cookies())
    # With no notices, it learns of changes only from the answers to its own writes.
    second.page.route_web_socket("**/sockets/**", lambda socket: None)
    with second.page.expect_response("**/state/"):
        second.page.goto(page.url)

    first.write("1", "It does not start.")
    second.press("3")
    expect(second.page.locator("#toasts")).to_contain_text("changed in another tab")
    second.expect_remark("1", "Broken")
    assert outcomes() == {"1": "broken"}

    first.criterion("2").get_by_role("textbox").fill("From the first tab")
    first.expect_saved()
    second.select("2")
    box = second.criterion("2").get_by_role("textbox")
    box.fill("From the second tab")
    expect(box).to_have_value("From the first tab\nFrom the second tab")
    assert Mark.objects.get(criterion__key="2").note == box.input_value()


def test_words_and_marks_outlast_lost_answers_a_minute_offline_and_a_closed_tab(
    open_bench, page, new_page
):
    new_page.provokes(LOST_CONNECTION, "^503 POST .*/mark/")
    page.clock.install()
    bench = open_bench(files={"Dockerfile": "FROM scratch"})
    context, state = page.context, page.locator("#save-state")

    page.route("**/mark/", lose_the_answer, times=1)
    bench.press("3")
    bench.expect_remark("1", "First try")
    bench.expect_saved()
    expect(page.locator("#toasts")).not_to_contain_text("another tab")

    full = {"status": 503, "content_type": "text/plain", "body": "The disk is full."}
    page.route("**/mark/", lambda route: route.fulfill(**full))
    bench.press("3")
    expect(page.locator("#toasts")).to_have_text("The disk is full.")
    page.unroute("**/mark/")
    bench.expect_saved()
    expect(page.locator("#toasts")).to_be_empty()

    context.set_offline(True)
    bench.press("3nHalf a")
    expect(state).to_contain_text("Trying again")
    for _ in range(12):
        page.clock.run_for(5_000)
    page.keyboard.type(" note")
    assert (outcomes().get("3"), state.get_attribute("data-state")) == (None, "offline")
    context.set_offline(False)
    page.clock.run_for(5_000)
    bench.expect_saved()
    assert Mark.objects.get(criterion__key="4").note == "Half a note"

    # One write of the note arrives unanswered, more is typed offline, and the tab is closed.
    page.route("**/note/", lose_the_answer, times=1)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/note/")):
        page.keyboard.type(", and")
    context.set_offline(True)
    page.keyboard.type(" the rest")
    address = page.url
    page.close()
    context.set_offline(False)
    bench = Workbench(context.new_page())
    with bench.page.expect_response("**/note/"):
        bench.page.goto(address)
    bench.expect_saved()
    assert Mark.objects.get(criterion__key="4").note == "Half a note, and the rest"
    assert bench.page.evaluate("localStorage.length") == 0
    marked = HistoryEntry.objects.filter(action="marked").values_list("subject", flat=True)
    assert list(marked) == ["1", "2", "3"]


def test_a_failed_build_is_gradable_and_one_action_marks_what_it_blocks(open_bench, page, new_page):
    new_page.provokes("^422 POST .*/mark/")
    bench = open_bench("build-fails")
    bench.wait_for_app()
    bench.press("3")
    bench.wait_for_status("Build failed")
    expect(page.get_by_role("log")).to_contain_text("static/index.html is missing")
    bench.expect_saved()
    assert outcomes() == {"1": "first-try"}
    expect(page.locator("#toasts")).to_be_empty()

    bench.press("3")
    expect(page.locator("#toasts")).to_contain_text("Marked, but the app failed to start")
    bench.press("u")
    bench.expect_saved()
    bench.expect_current("2")

    bench.press("1")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("needs a reason")
    page.get_by_label("Reason").fill("The image does not build.")
    page.get_by_label("Mark all that it blocks").check()
    page.get_by_role("button", name="Mark broken").click()
    bench.expect_remark("14", "Blocked by 2")
    bench.expect_current("13")
    bench.press("3s")
    expect(page.get_by_text("All done")).to_be_visible()
    assert list(outcomes().values()).count("broken") == 12


def test_once_the_container_ends_broken_the_rest_is_judged_in_dev_mode(open_bench, page):
    bench = open_bench("crashes-at-start")
    bench.wait_for_app()
    bench.press("3")
    bench.wait_for_status("Start failed")
    bench.write("1", "It crashes.")
    bench.expect_current("3")
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
    bench.press("3")
    bench.expect_remark("3", "First try")
    assert Mark.objects.get(criterion__key="3").mode == "dev"


def test_an_attached_artifact_launches_as_the_next_revision(open_bench, page, tmp_path, new_page):
    new_page.provokes("^422 POST .*/attach/")
    for path, content in variants.files("tidepool").items():
        (tmp_path / "fixed" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "fixed" / path).write_bytes(content)
    archive = shutil.make_archive(tmp_path / "fixed", "zip", tmp_path, "fixed")
    (tmp_path / "session.txt").write_text("What the agent did.")

    bench = open_bench("build-fails")
    bench.press("3")
    bench.write("c", "It does not build.")
    bench.press("3s")
    page.get_by_label("Corrected artifact").set_input_files(tmp_path / "session.txt")
    page.get_by_role("button", name="Attach", exact=True).click()
    expect(page.locator("#toasts")).to_contain_text("The corrected artifact")
    page.get_by_label("Corrected artifact").set_input_files(archive)
    page.get_by_label("Transcript").set_input_files(tmp_path / "session.txt")
    page.get_by_role("button", name="Attach", exact=True).click()

    expect(page.locator("#heading")).to_contain_text("Revision 1")
    expect(bench.pane().get_by_text("Tidepool").first).to_be_visible()
    bench.expect_current("2")
    bench.press("2")
    bench.expect_remark("2", "After one correction")
    assert Correction.objects.get().transcripts.get().name == "session.txt"
    assert Mark.objects.get(criterion__key="2").revision.number == 1


def test_after_one_correction_asks_for_the_message(open_bench):
    bench = open_bench()
    bench.write("2", "npm start was missing.")
    bench.expect_remark("1", "After one correction")
    assert Correction.objects.get().message == "npm start was missing."


@pytest.mark.parametrize("dropped", ["**/workbench/stage.js", "**/panes/*/1/*", "**/static/app.js"])
def test_a_request_that_the_browser_drops_does_not_leave_the_app_blank(
    open_bench, page, new_page, dropped
):
    new_page.provokes("^net::ERR_FAILED GET .*/workbench/stage.js")
    lost = drop(page, dropped)
    bench = open_bench()
    bench.wait_for_app()
    open_new_board(bench.pane())
    assert len(lost) == 1


def test_reset_empties_the_data_and_the_panes_storage(open_bench, page):
    bench = open_bench()
    bench.wait_for_app()
    open_new_board(bench.pane())
    add_card(bench.pane(), "Soon gone")
    page.get_by_role("button", name="Phone width").click()
    assert bench.pane().locator("html").evaluate("() => innerWidth") == 390

    page.get_by_label("More ways to restart").click()
    page.get_by_role("button", name="Reset").click()
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
    expect(bench.pane().get_by_role("link", name="Sprint 12")).to_have_count(0)
    open_new_board(bench.pane())  # It asks for a name again.


def test_with_no_engine_other_apps_do_not_run_and_are_not_blamed(open_bench, page):
    bench = open_bench(files={"Dockerfile": "FROM scratch", "server.py": "print('untrusted')"})
    bench.wait_for_status("not with the app")
    bench.wait_for_status("Docker")
    expect(page.get_by_role("button", name="Draft a correction from this")).to_have_count(0)
    expect(page.get_by_role("log", include_hidden=True)).not_to_contain_text("untrusted")


def test_the_grader_is_told_once_where_the_preview_differs_from_localhost(open_bench, page):
    bench = open_bench()
    bench.wait_for_app()
    expect(bench.pane().get_by_role("heading").first).to_be_visible()
    frames = "<iframe hidden sandbox src=/></iframe>" * 2
    bench.pane().locator("body").evaluate(
        f"body => body.insertAdjacentHTML('beforeend', '{frames}')"
    )
    expect(page.locator(".pane-differences .notice")).to_contain_text(["sandboxed frame"])
    expect(page.locator(".pane-differences .notice")).to_have_count(1)
