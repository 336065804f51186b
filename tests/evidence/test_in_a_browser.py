import pytest
from playwright.sync_api import expect

from tests.support.disputes import adjudication_of
from tests.support.evidence import page_of, record

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]
COUNT_STATES = """addEventListener("DOMContentLoaded", () => {
  [window.first, window.states] = [document.querySelector(".evidence"), 0];
  document.body.addEventListener("grading:state", () => (window.states += 1));
})"""


def check_side_by_side_and_enlarge(page):
    before, after = (
        page.get_by_role("group", name=f"{when} correction 1") for when in ("Before", "After")
    )
    expect(before).to_contain_text("TypeError: column is null")
    left, right = before.bounding_box(), after.bounding_box()
    assert left["y"] == right["y"]
    assert left["x"] + left["width"] <= right["x"]

    before.get_by_role("img").click()
    dialog = page.get_by_role("dialog", name="Picture")
    expect(dialog).to_contain_text("Before correction 1 · When the correction was written · 1 of 2")
    page.keyboard.press("ArrowRight")
    expect(dialog).to_contain_text("After correction 1 · At the mark · 2 of 2")
    expect(dialog.get_by_role("img")).not_to_have_js_property("naturalWidth", 0)
    page.keyboard.press("Escape")
    expect(dialog).to_have_count(0)
    expect(before.get_by_role("link")).to_be_focused()


def test_a_lead_sends_a_marks_address_and_the_reviewer_signs_in_to_it(live, case, new_page):
    lead = live.sign_in(new_page(permissions=["clipboard-read", "clipboard-write"]), case.lead)
    lead.goto(f"{live.url}/studies/retro/runs/{case.run.pk}/")
    check_side_by_side_and_enlarge(lead)
    expect(lead.get_by_text("Clicked 'Add card'")).to_be_hidden()
    lead.get_by_text("1 picture, 1 step").click()
    expect(lead.get_by_text("Clicked 'Add card'")).to_be_visible()
    lead.get_by_role("link", name="The page of the mark for criterion 7").first.click()
    lead.get_by_role("button", name="Copy link").click()
    expect(lead.get_by_text("Copied.")).to_be_visible()
    address = lead.evaluate("navigator.clipboard.readText()")
    assert address == live.url + page_of(case.first, "7")

    reviewer = new_page()
    reviewer.goto(address)
    reviewer.get_by_label("Username").fill("exporter")
    reviewer.get_by_label("Password").fill("a long test password")
    reviewer.keyboard.press("Enter")
    expect(reviewer).to_have_url(address)
    expect(reviewer.get_by_role("group", name="After correction 1")).to_contain_text("'again'")
    reviewer.get_by_role("link", name="plover-run").click()
    lead.goto(f"{live.url}/studies/retro/report/runs/")
    check_side_by_side_and_enlarge(lead)
    lead.goto(address)
    check_side_by_side_and_enlarge(lead)
    reviewer.get_by_text("1 other mark").click()
    reviewer.get_by_role("link", name="1 picture, 1 step").click()
    expect(reviewer).to_have_url(live.url + page_of(case.first, "5"))


def test_an_adjudicator_compares_the_rounds_and_reads_a_download_as_text(live, case, page):
    markup = "<script>document.title = 'ran'</script>"
    record(case.second, "7", "download", "Downloaded 'page.html'", markup.encode())
    code = adjudication_of(case.adjudicator, case.run).code
    page.add_init_script(COUNT_STATES)
    live.sign_in(page, case.adjudicator).goto(f"{live.url}/disputes/{code}/")
    page.wait_for_function("() => window.states > 0")
    assert page.evaluate("window.first.isConnected")  # Else each picture would be fetched twice.
    check_side_by_side_and_enlarge(page)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Downloaded 'page.html'").click()
    expect(opened.value.locator("pre")).to_have_text(markup)
