"""Nothing is clipped or covered, at a laptop's width or a phone's."""

from itertools import combinations
from math import dist

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from grading.reports.sections.content import SECTIONS
from tests.reports.studies import FOUR, fill
from tests.support.factories import make_task

pytestmark = [pytest.mark.browser, pytest.mark.slow]

LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
MODELS = [f"A model with a rather long name, version 4.{number}" for number in range(8)]
OPEN_TABLES = "document.querySelectorAll('.figure details').forEach((each) => (each.open = true))"
CLIPPED = """() => [...document.querySelectorAll("html, .table-frame, .chart-frame")]
    .filter((each) => each.scrollWidth > each.clientWidth)
    .map((each) => each.id || each.ariaLabel || "the page")"""
# With each frame scrolled to its end, the names of every row must still be level with it.
LOST_LABELS = """() => {
  const box = (each) => each.getBoundingClientRect();
  return [...document.querySelectorAll(".table-frame, .chart-frame")].filter((frame) => {
    frame.scrollLeft = frame.scrollWidth;
    if (!frame.scrollLeft) return false;
    const names = [...frame.querySelectorAll("tbody th, .row-labels > *")];
    const labels = names.map(box).filter(({ width }) => width);
    if (!labels.length || labels.some(({ left }) => left < box(frame).left - 1)) return true;
    const plot = frame.querySelector(".nsewdrag");
    if (!plot) return false;
    const middleOf = (row) => box(plot).top + (box(plot).height * (row + 0.5)) / labels.length;
    return labels.some(({ top, height }, row) => Math.abs(top + height / 2 - middleOf(row)) > 4);
  }).map((each) => each.id || each.ariaLabel);
}"""
POINTS = """(chart) => [...chart.querySelectorAll(".scatterlayer .textpoint text")].map((each) => {
    const { x, y, width, height } = each.getBoundingClientRect();
    return [x + width / 2, y + height / 2];
})"""


@pytest.fixture
def wide(study):
    make_task(study, "shop", FOUR)
    return fill(study, MODELS, each=2)


def drawn(page):
    expect(page.locator(".chart:visible:not(:has(.main-svg))")).to_have_count(0)


def test_every_page_fits_a_laptop_and_keeps_its_labels_on_a_phone(live, wide, lead, page):
    live.sign_in(page, lead)
    addresses = [reverse(each.route, args=["retro"]) + "?by=model&by=effort" for each in SECTIONS]
    addresses.append("/studies/retro/report/compare/?factor=effort")
    for address in addresses:
        page.set_viewport_size(LAPTOP)
        page.goto(live.url + address)
        drawn(page)
        page.evaluate(OPEN_TABLES)
        assert settled(page, CLIPPED) == [], address
        page.set_viewport_size(PHONE)
        assert settled(page, LOST_LABELS) == [], address
        assert "the page" not in page.evaluate(CLIPPED), address


def settled(page, faults):
    """Charts and tables are fitted a moment after the change."""
    for _ in range(100):
        if not (found := page.evaluate(faults)):
            break
        page.wait_for_timeout(100)
    return found


@pytest.mark.parametrize("size", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_no_point_of_the_cost_chart_covers_another(live, wide, lead, new_page, size):
    page = live.sign_in(new_page(viewport=size), lead)
    page.goto(f"{live.url}/studies/retro/report/cost/?by=model&by=effort&measure=first-try")
    chart = page.locator("#chart-frontier")
    expect(chart.locator(".scatterlayer .trace")).to_have_count(16 + 3)
    assert chart.bounding_box()["width"] > 0.8 * size["width"]
    points = chart.evaluate(POINTS)
    assert len(points) == 16
    assert min(dist(*pair) for pair in combinations(points, 2)) >= 19


def test_a_long_menu_is_searched_and_a_pictures_caption_wraps(live, wide, lead, page, tmp_path):
    for number in range(3):
        make_task(wide, f"task-{number}")
    only = "&".join(f"where=model={model}" for model in MODELS)
    live.sign_in(page, lead).goto(f"{live.url}/studies/retro/report/?by=model&{only}")
    expect(page.locator("summary", has_text="model: 8 chosen")).to_be_visible()
    page.get_by_label("Measure", exact=True).select_option("steps")
    expect(page.get_by_text("Measure: steps.")).to_be_visible()
    page.locator("summary", has_text="criteria").click()
    page.get_by_label("Find in criteria").fill("shop check 2")
    page.locator("#omissions .check:visible").click()
    expect(page.locator(".caveats")).to_contain_text("shop/2")
    expect(page.locator("#omissions .check:visible")).to_have_count(1)

    with page.expect_download() as download:
        page.locator("#groups").get_by_role("button", name="SVG").click()
    download.value.save_as(tmp_path / "chart.svg")
    page.goto((tmp_path / "chart.svg").as_uri())
    caption = page.locator(".gtitle-subtitle")
    assert all(words in caption.text_content() for words in ("4.0", "4.7", "shop/2", "steps"))
    box, title = caption.bounding_box(), page.locator(".gtitle").bounding_box()
    assert box["x"] + box["width"] <= 1200
    assert title["y"] >= 0
    assert box["y"] + box["height"] <= page.locator(".annotation").first.bounding_box()["y"]
