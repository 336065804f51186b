"""Evidence from the demo board: whose it is, when it is kept, and what `c` drafts from it."""

import re

import pytest
from playwright.sync_api import expect

from benchmark.artifacts import blobs
from benchmark.studies.models import Study
from grading.blinding.masking import HIDDEN
from grading.scoring.models import Correction, Evidence, Grading, Mark
from grading.studies.actions import change_settings
from tests.support.problems import LOST_CONNECTION
from tests.support.workbench import Workbench, add_card, column, lose_the_answer, open_new_board

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.usefixtures("no_engine")]

SENDING = "**/add-evidence/"
# The colour in the middle of a picture.
COLOUR = """async (address) => {
  const picture = await createImageBitmap(await (await fetch(address)).blob());
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.drawImage(picture, picture.width / 2, picture.height / 2, 1, 1, 0, 0, 1, 1);
  const [red, green, blue] = pen.getImageData(0, 0, 1, 1).data;
  return Object.entries({ red, green, blue }).filter(([, amount]) => amount > 100).map(([name]) => name).join();
}"""  # noqa: E501


@pytest.fixture
def bench(open_bench):
    bench = open_bench()
    bench.wait_for_app()
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
    return bench


def kept(key, *kinds, **more):
    rows = Evidence.objects.filter(criterion__key=key, kind__in=kinds or ["step"], **more)
    return list(rows.values_list("text", flat=True))


def until(bench, condition):
    """Waits in the browser, which must go on serving the test's routes."""
    for _ in range(400):
        if condition():
            return
        bench.page.wait_for_timeout(50)
    raise AssertionError(list(Evidence.objects.values_list("criterion__key", "kind", "text")))


def in_app(bench, script, pane=1):
    return bench.pane(pane).locator("html").evaluate(f"() => {{ {script} }}")


def paint(bench, colour, pane=1):
    style = f"position: fixed; inset: 0; pointer-events: none; z-index: 9; background: {colour}"
    in_app(bench, f"document.body.appendChild(document.createElement('i')).style = '{style}'", pane)


def colours(bench, key, **more):
    rows = Evidence.objects.filter(criterion__key=key, kind="picture", **more).order_by(
        "at", "pane"
    )
    return [bench.page.evaluate(COLOUR, f"/grade/{bench.code}/pictures/{e.pk}/") for e in rows]


def finish(bench):
    """Straight after the last mark, whose picture is still being drawn."""
    bench.page.locator("#step").click()
    bench.page.wait_for_url("**/studies/retro/grade/")


def test_each_mark_gets_its_steps_and_pictures_with_no_extra_action(bench, page):
    bench.press("3")
    bench.wait_for_app()  # The next criterion is in the other mode.
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
    bench.press("3")
    open_new_board(bench.pane())
    bench.press("3")
    add_card(bench.pane(), "Pairing").drag_to(column(bench.pane(), "To improve"))
    with page.expect_download():
        bench.pane().get_by_text("Export").click()
    expect(page.locator("#file")).to_contain_text("Pairing")
    expect(page.locator("#file")).to_contain_text("1 row below the top one")
    with page.expect_response("**/launch/"), page.expect_event("framedetached"):
        bench.press("r")  # It cuts the board's socket, which is no error of the board's.
    column(bench.pane(), "Went well").get_by_label("New card").press_sequentially("Unfinished")
    # With the focus left in the field, as when the mark is given from inside the app.
    bench.criterion("4").get_by_role("button", name="3 First try").dispatch_event("click")
    bench.press("3" * 10)
    finish(bench)

    assert [re.sub(r"/\w+$", "/ID", text) for text in kept("3")] == [
        "Typed 'Sprint 12' in 'Board title'",
        "Clicked 'Create board'",
        "Arrived at /boards/ID",
        "Typed 'Person one' in 'Your name'",
        "Clicked 'Join'",
    ]
    assert kept("4") == [
        "Typed 'Pairing' in 'New card' under 'Went well'",
        "Clicked 'Add card' under 'Went well'",
        "Dragged 'Pairing' from 'Went well' to 'To improve'",
        "Clicked 'Export CSV'",
        "Restarted the app",
        "Typed 'Unfinished' in 'New card' under 'Went well'",
    ]
    assert kept("4", "console", "request") == []
    download = Evidence.objects.get(kind="download", criterion__key="4")
    assert b"Pairing" in blobs.read(download.blob)
    assert {kept(key, "picture", pane=1)[0] for key in "1234"} == {"At the mark: First try"}
    assert Grading.objects.get().state == "submitted"
    assert page.evaluate("Object.keys(localStorage)") == []


def test_a_picture_is_of_the_moment_and_only_of_a_mark_that_was_made(bench, new_page):
    new_page.provokes("^422 POST .*/mark/")
    bench.select("3")
    bench.press("p")
    expect(bench.pane(2).get_by_label("Board title")).to_be_visible()
    paint(bench, "red")
    paint(bench, "blue", pane=2)
    bench.press("3")
    until(bench, lambda: len(kept("3", "picture")) == 2)
    assert colours(bench, "3") == ["red", "blue"]

    bench.press("pu")
    bench.press("c")  # The failure is on show now, and gone by the time that it is written up.
    until(bench, lambda: "Took the mark back" in kept("3"))
    paint(bench, "lime")
    bench.write("", "It fails.")
    bench.select("3")
    bench.press("3")
    expect(bench.page.locator("#toasts")).to_contain_text("Correction 1 names criterion 3")
    bench.press("i")
    until(bench, lambda: "Extra picture" in kept("3", "picture"))
    assert kept("3", "picture", pane=1) == [
        "At the mark: First try",
        "When the correction was written",
        "Extra picture",
    ]
    assert colours(bench, "3", pane=1) == ["red", "red", "green"]


def test_c_drafts_from_what_the_console_shows_and_never_over_the_graders_words(bench, page):
    box = page.get_by_label("Message to the agent")
    bench.select("6")
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
    in_app(bench, "console.error('No config for Claude')")  # Before any step: as the page loads.
    until(bench, lambda: kept("6", "console"))
    bench.select("3")
    bench.pane().get_by_label("Board title").fill("Ask Claude")
    bench.press("c")
    steps = f"What I did:\n1. Typed 'Ask {HIDDEN}' in 'Board title'\n"
    errors = f"\nErrors in the browser:\n- When the page loaded: No config for {HIDDEN}\n\n"
    expect(box).to_have_value(steps + errors)

    page.get_by_role("dialog").get_by_role("checkbox").nth(3).click()
    page.keyboard.press("Escape")
    bench.pane().get_by_label("Board title").press("Escape")
    bench.press("c")
    page.keyboard.type("It ")  # Before the last step has come back.
    draft = f"{steps}2. Pressed Escape\n{errors}"
    expect(box).to_have_value(f"{draft}It ")
    page.keyboard.type("hangs.")
    page.keyboard.press("Escape")
    bench.pane().get_by_label("Board title").fill("More")
    bench.press("c")
    until(bench, lambda: len(kept("3")) == 3)
    expect(box).to_have_value(f"{draft}It hangs.")
    bench.write("", "")
    correction = Correction.objects.get()
    assert correction.for_the_agent == correction.message.replace(HIDDEN, "Claude")
    until(bench, lambda: kept("3", "picture") and kept("4", "picture"))


def test_steps_alone_are_no_correction_and_each_round_has_its_own(bench, page):
    bench.pane().get_by_label("Board title").fill("Before")
    bench.press("c")
    box = page.get_by_label("Message to the agent")
    expect(box).to_have_value("What I did:\n1. Typed 'Before' in 'Board title'\n\n")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("Add what went wrong")
    bench.write("", "Nothing happens.")
    bench.expect_saved()
    Correction.objects.update(state="answered", round=1)
    Grading.objects.update(round=1)
    page.reload()
    bench.select("1")
    bench.pane().get_by_label("Board title").fill("After")
    bench.press("c")
    expect(box).to_have_value("What I did:\n1. Typed 'After' in 'Board title'\n\n")
    page.keyboard.press("Escape")
    bench.press("2")
    until(bench, lambda: kept("1", "picture", round=1))
    assert [kept("1", "step", "picture", round=number) for number in (0, 1)] == [
        ["Typed 'Before' in 'Board title'", "When the correction was written"],
        ["Typed 'After' in 'Board title'", "At the mark: After one correction"],
    ]


def test_it_outlasts_an_outage_and_a_closed_tab_and_holds_up_no_mark(bench, page, new_page):
    new_page.provokes(LOST_CONNECTION)
    page.route(SENDING, lose_the_answer, times=1)
    page.context.route(SENDING, lambda route: route.abort())
    bench.pane().get_by_label("Board title").fill("Kept once")
    bench.press("3")
    bench.expect_remark("1", "First try")
    expect(page.locator("#save-state")).to_have_text("Evidence not saved yet")
    until(bench, lambda: "picture" in page.evaluate("Object.values(localStorage).join()"))
    assert Mark.objects.get().outcome == "first-try"

    tabs = [Workbench(page.context.new_page()) for _ in range(2)]
    for tab in tabs:
        tab.page.goto(page.url)
    page.close()
    page.context.unroute(SENDING)
    tab = tabs[0]
    until(tab, lambda: tab.page.evaluate("localStorage.length") == 0)
    assert kept("1", "step", "picture") == [
        "Typed 'Kept once' in 'Board title'",
        "At the mark: First try",
    ]
    for tab in tabs:
        tab.page.bring_to_front()
        tab.press("o")
        expect(tab.page.get_by_text("Typed 'Kept once'")).to_have_count(1, timeout=10_000)


def test_evidence_that_the_server_will_not_take_costs_no_mark(bench, page, new_page):
    new_page.provokes("^500 POST .*/add-evidence/")
    page.route(SENDING, lambda route: route.fulfill(status=500))
    bench.pane().get_by_label("Board title").fill("Lost")
    bench.press("3" * 14)
    finish(bench)
    assert (Grading.objects.get().state, Evidence.objects.count()) == ("submitted", 0)
    assert Mark.objects.filter(outcome="first-try").count() == 14


def test_turned_off_it_keeps_nothing_and_the_console_and_drafts_still_work(bench, page):
    expect(page.locator("#recording")).to_be_visible()
    Study.objects.update(records_evidence=False)
    in_app(bench, "console.error('Claude is away')")  # The page has not heard of the change.
    expect(page.locator("#recording")).to_have_count(0)
    bench.pane().get_by_label("Board title").fill("Unsaved")
    bench.press("c")
    expect(page.get_by_label("Message to the agent")).to_have_value(
        re.compile(f"Typed 'Unsaved'.*{HIDDEN} is away", re.S)
    )
    bench.write("", "")
    bench.expect_saved()
    assert Correction.objects.get().for_the_agent.endswith("- Claude is away")
    assert (Evidence.objects.count(), page.evaluate("localStorage.length")) == (0, 0)
    change_settings(Study.objects.get(), actor=None, records_evidence=True)
    expect(page.locator("#recording")).to_be_visible()


def test_passing_on_takes_the_evidence_along(bench, page):
    bench.pane().get_by_label("Board title").fill("Last words")
    page.get_by_text("This run").first.click()
    page.get_by_role("button", name="Pass it on").first.click()
    page.keyboard.type("No time.")
    page.keyboard.press("Control+Enter")
    page.wait_for_url("**/studies/retro/grade/")
    assert kept("1") == ["Typed 'Last words' in 'Board title'"]


def test_a_password_stays_hidden_after_a_reload_and_leaves_the_tab_with_the_run(open_site, page):
    bench = open_site("<input type=password aria-label=Word><a href=#zq7Kv9>Yours is zq7Kv9</a>")
    bench.pane().get_by_label("Word").fill("zq7Kv9")
    page.keyboard.press("Enter")
    until(bench, lambda: len(kept("1")) == 2)
    page.reload()
    bench.pane().get_by_text("Yours is").click()
    until(bench, lambda: len(kept("1")) == 4)
    assert kept("1")[2:] == ["Clicked 'Yours is (password)'", "Arrived at /#(password)"]
    bench.select("2")
    bench.press("3" * 14)
    bench.expect_saved()
    finish(bench)
    assert "zq7" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_the_count_of_marks_stays_once_the_first_is_saved(bench, page):
    page.reload()
    bench.press("3")
    bench.expect_saved()
    expect(page.locator("#next-step")).to_contain_text("1 of 14 marked")
