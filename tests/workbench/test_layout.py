"""Scaled panes, the folded rubric, and the workbench on a tablet."""

import pytest
from playwright.sync_api import expect

from grading.scoring.models import Mark

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

# Three columns, with a card for the browser's own drag and drop and one that follows the pointer.
BOARD = """<style>body { display: flex; margin: 0 } section { flex: 0 0 360px; height: 400px }
p { height: 60px; margin: 0; touch-action: none; user-select: none }</style>
<section id=a><p id=native draggable=true>Native</p><p id=pointed>Pointed</p></section>
<section id=b></section><section id=c><button onclick="this.remove()">Far</button></section>
<script>
native.ondragstart = (event) => event.dataTransfer.setData("text/x-card", "1");
c.ondragover = (event) => event.preventDefault();
c.ondrop = () => c.append(native);
pointed.onpointerdown = (event) => pointed.setPointerCapture(event.pointerId);
pointed.onpointerup = ({ x, y }) => document.elementFromPoint(x, y).append(pointed);
</script>"""
OFF_SCREEN = """() => [...document.querySelectorAll(
  ".bench-bar > *, .stage-bar button, .pane, .current .verdicts button, .current .steps, #step"
)].filter((each) => {
  const { left, right, bottom } = each.getBoundingClientRect();
  return each.checkVisibility() && (left < 0 || right > innerWidth || bottom > innerHeight);
}).map((each) => each.outerHTML)"""


def frame_of(bench, number):
    return bench.page.locator(f"iframe[title='The app, pane {number}']:visible")


def place_of(bench, number, x, y):
    """Where a point of the app is on the screen."""
    frame = frame_of(bench, number)
    box = frame.bounding_box()
    scale = box["width"] / frame.evaluate("frame => frame.clientWidth")
    return box["x"] + x * scale, box["y"] + y * scale


def drag(bench, start, end):
    mouse = bench.page.mouse
    mouse.move(*place_of(bench, 2, *start))
    mouse.down()
    mouse.move(*place_of(bench, 2, *end), steps=8)
    mouse.up()


def test_two_panes_show_the_whole_desktop_width_and_take_clicks_and_drags(open_site, page):
    page.set_viewport_size({"width": 1600, "height": 900})
    bench = open_site(BOARD)
    bench.press("p")
    two, fit = bench.pane(2), page.locator("[data-command=fit]")
    for pane in (bench.pane(), two):
        expect(pane.locator("body")).to_have_js_property("clientWidth", 1100)
    expect(fit).to_contain_text("53%")

    drag(bench, (100, 90), (500, 200))
    expect(two.locator("#b #pointed")).to_be_visible()
    drag(bench, (100, 30), (1000, 200))
    expect(two.locator("#c #native")).to_be_visible()
    page.mouse.click(*place_of(bench, 2, 735, 10))
    expect(two.get_by_role("button")).to_have_count(0)

    bench.press("z")
    expect(fit).to_contain_text("71%")
    bench.press("+")
    page.reload()
    bench.wait_for_app()
    expect(fit).to_contain_text("100%")
    bench.press("p")
    expect(fit).to_contain_text("80%")
    expect(two.locator("body")).to_have_js_property("clientWidth", 1100)
    assert page.locator(".pane .scaled").last.evaluate("box => box.scrollWidth") == 880
    fit.click()
    expect(fit).to_contain_text("71%")
    bench.press("w")
    expect(two.locator("body")).to_have_js_property("clientWidth", 390)


@pytest.mark.parametrize("page", [{"has_touch": True}], indirect=True)
def test_a_run_is_marked_by_touch_on_a_tablet(open_site, page):
    page.set_viewport_size({"width": 820, "height": 1180})
    bench = open_site(BOARD)
    page.get_by_role("button", name="Two panes").tap()
    expect(bench.pane(2).get_by_role("button")).to_be_visible()
    assert page.evaluate(OFF_SCREEN) == []
    assert frame_of(bench, 2).bounding_box()["width"] > 790
    page.touchscreen.tap(*place_of(bench, 2, 735, 10))
    expect(bench.pane(2).get_by_role("button")).to_have_count(0)

    expect(page.get_by_text("Check that the app answers in the pane.")).to_be_in_viewport()
    page.get_by_role("button", name="3 First try").tap()
    page.get_by_role("button", name="Not judged").tap()
    page.locator(".composer[open] textarea").fill("No time.")
    page.locator(".composer[open] .primary").tap()
    bench.expect_current("3")
    bench.criterion("14").locator(".entry-head").tap()
    expect(bench.criterion("14").locator(".title")).to_be_in_viewport(ratio=0.99)
    assert sorted(Mark.objects.values_list("outcome", flat=True)) == ["first-try", "not-judged"]

    page.get_by_role("button", name="Fold the rubric").tap()
    expect(bench.criterion("4").locator(".title")).to_be_in_viewport()
    assert page.evaluate(OFF_SCREEN) == []
