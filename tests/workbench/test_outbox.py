"""Unsent work outlasts reloads and closed tabs, is shared by tabs, and is stored once."""

import random
import re

import pytest
from playwright.sync_api import expect

from grading.access import roles
from grading.scoring import marks
from grading.scoring.models import Correction, Grading, HistoryEntry, Mark, Screenshot
from tests.support.problems import LOST_CONNECTION
from tests.support.workbench import Workbench

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

WRITES = re.compile(r"/grade/[\w-]+/(mark|note|add-screenshot|write|submit)/")
PASTE = """async ([target, width, text]) => {
  const canvas = new OffscreenCanvas(width, 30);
  canvas.getContext("2d").fillRect(0, 0, 20, 20);
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([await canvas.convertToBlob()], "a.png", { type: "image/png" }));
  if (text) clipboardData.setData("text/plain", text);
  const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
  return document.querySelector(target).dispatchEvent(event);
}"""
FILES_KEPT = """() => new Promise((done) => (indexedDB.open("outbox").onsuccess = ({ target }) => {
  const count = target.result.transaction("files").objectStore("files").count();
  count.onsuccess = () => done(count.result);
}))"""


class Line:
    """While it is cut, pages load and no write arrives."""

    def __init__(self, context):
        self.is_cut = False
        context.route(WRITES, lambda route: route.abort() if self.is_cut else route.continue_())


@pytest.fixture
def bench(open_bench, new_page):
    new_page.provokes(LOST_CONNECTION)
    return open_bench(files={"Dockerfile": "FROM scratch"})


def another_tab(bench):
    other = Workbench(bench.page.context.new_page())
    other.page.goto(bench.page.url)
    return other


def note_box(bench, key):
    return bench.criterion(key).locator(".note")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_whatever_happens_in_between_all_work_is_stored_once(bench, seed):
    dice, line, tabs = random.Random(seed), Line(bench.page.context), [bench]
    notes, unmarked, screenshots = {"1": "", "2": ""}, [str(n) for n in range(1, 15)], 0
    for step in range(30):
        tab = dice.choice(tabs)
        act = dice.choice(["type"] * 4 + ["mark", "mark", "paste", "line", "reload", "tab"])
        if act == "type":
            tab.select(key := dice.choice("12"))
            expect(note_box(tab, key)).to_have_value(notes[key])
            note_box(tab, key).focus()
            tab.page.keyboard.press("Control+End")
            tab.page.keyboard.type(f"w{step} ")
            notes[key] += f"w{step} "
        elif act == "mark" and unmarked:
            tab.select(key := unmarked.pop(0))
            tab.criterion(key).get_by_role("button", name="3 First try").click()
        elif act == "paste":
            tab.select("1")
            tab.page.evaluate(PASTE, ["body", 40 + step, ""])
            tab.page.evaluate(FILES_KEPT)
            screenshots += 1
        elif act == "line":
            line.is_cut = not line.is_cut
        elif act == "reload":
            tab.page.reload()
        elif act == "tab":
            tabs.append(another_tab(tab))
            if len(tabs) > 2:
                tabs.pop(0).page.close()
    last, line.is_cut = tabs[-1], True
    for key in unmarked:
        last.select(key)
        last.criterion(key).get_by_role("button", name="3 First try").click()
    last.select("2")
    expect(note_box(last, "2")).to_have_value(notes["2"])
    note_box(last, "2").fill(notes["2"] + "end")
    notes["2"] += "end"
    last.page.locator("#step").click()
    line.is_cut = False
    last.page.wait_for_url("**/studies/retro/grade/")

    assert Grading.objects.get().state == "submitted"
    stored = Mark.objects.filter(criterion__key__in=notes).values_list("criterion__key", "note")
    assert dict(stored) == notes
    assert HistoryEntry.objects.filter(action="marked").count() == 14
    assert Screenshot.objects.count() == screenshots
    assert last.page.evaluate("localStorage.length") == 0


def test_a_second_tab_shows_the_firsts_marks_before_and_after_they_are_stored(bench):
    line, other = Line(bench.page.context), another_tab(bench)
    line.is_cut = True
    bench.press("3")
    expect(other.criterion("1").locator(".saving .remark")).to_have_text("First try")
    expect(other.page.locator("#save-state")).not_to_have_text("Saved")
    bench.page.close()
    line.is_cut = False
    other.expect_remark("1", "First try")


def test_a_note_that_is_too_long_is_kept_and_holds_up_submitting(bench, page, new_page):
    new_page.provokes("^422 POST .*/note/")
    note_box(bench, "1").fill("x" * 50_001)
    page.locator("#rubric").focus()
    bench.press("3" * 14 + "s")
    expect(page.locator("#toasts")).to_contain_text("criterion 1 is not saved")
    page.reload()
    expect(page.locator("#save-state")).to_have_text("Not saved")
    expect(note_box(bench, "1")).to_have_value("x" * 50_001)
    assert Grading.objects.get().state == "open"
    bench.select("1")
    note_box(bench, "1").fill("Shorter")
    bench.expect_saved()
    assert Mark.objects.get(criterion__key="1").note == "Shorter"


def test_a_paste_of_text_with_an_image_keeps_both(bench, page):
    is_left_to_the_browser = page.evaluate(PASTE, [".entry.current .note", 40, "A caption"])
    expect(page.get_by_alt_text("Screenshot 1")).to_be_visible()
    assert is_left_to_the_browser


def test_a_draft_keeps_its_ticks_and_can_be_edited_in_two_tabs(bench, page, new_page):
    new_page.provokes("^409 POST .*/write/")
    bench.press("cFirst")
    page.locator("#correction-composer [name=keys][value='7']").check()
    page.reload()
    bench.write("c", " words")
    draft = Correction.objects.get()
    assert (draft.message.split()[-2:], draft.criteria.count()) == (["First", "words"], 2)

    tabs = bench, another_tab(bench)
    for tab, text in zip(tabs, ["From one", "From two"], strict=True):
        tab.select("1")
        tab.press("c")
        tab.page.locator(".composer[open] textarea").fill(text)
    bench.write("", "")
    tab.page.keyboard.press("Control+Enter")
    expect(tab.page.locator(".composer[open] textarea")).to_have_value("From one\nFrom two")
    tab.write("", "")
    assert Correction.objects.get().message == "From one\nFrom two"


def test_a_removed_graders_open_page_says_what_happened(bench, page, new_page):
    new_page.provokes("^404 GET .*/(state|evidence)/", "WebSocket")
    grading = Grading.objects.get()
    roles.remove_member(grading.study, grading.grader, actor=None)
    expect(page.locator("#toasts")).to_contain_text("A lead has taken away your role")


def test_a_note_that_version_0_1_0_left_unsent_is_stored(bench, page):
    draft = '{"text": "From before", "base": ""}'
    page.evaluate("(pair) => localStorage.setItem(...pair)", [f"draft {bench.code} note 2", draft])
    with page.expect_response("**/note/"):
        page.reload()
    assert Mark.objects.get(criterion__key="2").note == "From before"


def test_a_correction_on_its_way_is_neither_changed_nor_saved_twice(bench, page):
    line = Line(page.context)
    line.is_cut = True
    for _ in range(2):
        bench.press("cHello")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".composer[open] textarea")).not_to_be_editable()
        page.reload()
    line.is_cut = False
    bench.expect_remark("1", "Correction drafted")
    bench.expect_saved()
    assert Correction.objects.get().message.count("Hello") == 1


def test_a_refusal_that_another_tab_gets_keeps_the_words(bench, page, new_page):
    new_page.provokes("^422 POST .*/write/")
    another_tab(bench)
    page.route(WRITES, lambda route: route.abort())
    bench.press("c")
    page.locator(".composer[open] textarea").fill("x" * 50_001)
    page.keyboard.press("Control+Enter")
    expect(page.locator(".composer[open] [role=alert]")).to_contain_text("50,001 characters")


def test_a_screenshot_that_the_server_fails_on_holds_up_submitting(bench, page, new_page):
    new_page.provokes("^500 POST .*/add-screenshot/")
    page.route("**/add-screenshot/", lambda route: route.fulfill(status=500))
    page.evaluate(PASTE, ["body", 40, ""])
    bench.press("3" * 14 + "s")
    expect(page.locator("#toasts")).to_contain_text("screenshot on criterion 1 is not saved")
    bench.expect_saved()
    assert Grading.objects.get().state == "open"


def test_a_late_refusal_does_not_take_the_keyboard_from_a_note(bench, page, new_page):
    new_page.provokes("^409 POST .*/mark/")
    grading, line = Grading.objects.get(), Line(page.context)
    line.is_cut = True
    bench.press("3nHalf")
    marks.broken(grading, marks.Seen("1", 0, 0), reason="In another browser")
    line.is_cut = False
    expect(page.locator("#toasts")).to_contain_text("another tab")
    page.keyboard.type(" of 3")
    expect(note_box(bench, "2")).to_have_value("Half of 3")
