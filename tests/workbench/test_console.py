"""The Console tab, downloaded files and extra pictures."""

import pytest
from playwright.sync_api import expect

from grading.scoring.models import Evidence
from tests.site.test_accessibility import AXE, VIOLATIONS, WCAG, assert_none

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.usefixtures("no_engine")]

MARKUP = "<img src=x onerror=alert(1)>"
APP = f"""<button onclick="console.error('{MARKUP} broke'); fetch('/missing')">Break</button>
<a href=cards.csv download>Export</a> <a href=notes.txt download>Notes</a>"""
FILES = {"cards.csv": f'card,by\r\n"Slow, but\n""fine""",{MARKUP}\r\n', "notes.txt": "<b>a,b</b>"}
TABLES = {
    "a,b\r\n1,2\r\n": [["a", "b"], ["1", "2"]],
    "\ufeffa;b\n1,5;2": [["a", "b"], ["1,5", "2"]],
    'a\t"b,c,d"\r1\t': [["a", "b,c,d"], ["1", ""]],
    'a,b\n\n"x ""y""\nz",': [["a", "b"], [""], ['x "y"\nz', ""]],
    'a,b\n1,2,3\n5" nail,"open\nend': [["a", "b"], ["1", "2", "3"], ['5" nail', "open\nend"]],
    "": [],
}


def test_the_console_counts_errors_and_shows_each_panes_entries_as_text(open_site, page):
    bench = open_site(APP)
    bench.press("p")
    bench.pane(2).get_by_role("button").click()
    expect(page.locator("#error-count")).to_have_text("2 errors")
    bench.press("ro")
    lines = page.locator("#console li:visible .typed")
    expect(lines).to_contain_text(["Clicked 'Break'", f"{MARKUP} broke", "404", "Restarted"])
    page.get_by_role("button", name="Person 1").click()
    expect(lines).to_have_text(["Restarted the app"])
    page.get_by_role("button", name="Person 2 2 errors").click()
    page.get_by_role("button", name="Errors", exact=True).click()
    expect(lines).to_have_count(2)
    expect(page.locator("#console img")).to_have_count(0)

    page.reload()
    expect(page.locator("#error-count")).to_have_text("2 errors")


def test_a_download_opens_by_itself_as_a_table_or_as_text(open_site, page):
    bench = open_site(APP, FILES)
    file = page.get_by_role("region", name="Downloaded file")
    bench.pane().get_by_role("link", name="Export").click()
    expect(file.get_by_role("cell")).to_have_text(["card", "by", 'Slow, but "fine"', MARKUP])
    expect(page.locator(".has-keyboard")).to_be_visible()
    bench.pane().get_by_role("link", name="Notes").click()
    expect(file.locator("pre")).to_have_text("<b>a,b</b>")
    page.keyboard.press("Alt+3")
    expect(file).to_be_hidden()

    bench.expect_saved()
    page.reload()
    bench.press("o")
    opening = page.locator("#console").get_by_role("button", name="Open")
    expect(opening).to_have_count(2)
    expect(file).to_be_hidden()
    opening.first.click()
    file.get_by_role("button", name="Text").click()
    expect(file.locator("pre")).to_contain_text('""fine""",<img')

    read = "async (all) => all.map((await import('/static/js/workbench/csv.js')).rowsOf)"
    assert page.evaluate(read, list(TABLES)) == list(TABLES.values())


def test_one_key_takes_an_extra_picture_which_the_criterion_shows(open_site, page):
    bench = open_site("<input>")
    bench.pane().locator("input").click()
    expect(page.get_by_role("img", name="Has pictures")).to_have_count(0)
    page.keyboard.press("Alt+i")
    expect(page.locator("#toasts")).to_have_text("Picture taken for criterion 1.")
    expect(bench.criterion("1").get_by_role("img", name="Has pictures")).to_be_visible()
    picture = bench.criterion("1").get_by_alt_text("Extra picture")
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    assert Evidence.objects.get(kind="picture").criterion.key == "1"

    bench.press("di")
    expect(page.locator("#toasts")).to_contain_text("No picture was taken")


def test_the_console_a_file_and_the_folded_rubric_break_no_rule_of_accessibility(open_site, page):
    page.add_init_script(f"if (window === top) {{ {AXE} }}")
    bench = open_site(APP, FILES)
    bench.pane().get_by_role("button").click()
    bench.pane().get_by_role("link", name="Export").click()
    bench.press("i")
    expect(page.get_by_role("img", name="Has pictures")).to_be_visible()
    bench.press("oz")
    expect(page.get_by_role("cell", name="card")).to_be_visible()
    found = {}
    for scheme, width in [("light", 1280), ("dark", 820)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 900})
        found[scheme] = page.evaluate(VIOLATIONS, WCAG)
    assert_none(found)
