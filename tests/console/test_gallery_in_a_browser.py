import pytest
from playwright.sync_api import expect

from benchmark.jobs.notices import announce, study_topic
from grading.demo import variants
from tests.site.test_accessibility import AXE, VIOLATIONS, WCAG
from tests.support.factories import make_person, make_run, make_study
from tests.support.pictures import add_picture

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]


def test_a_lead_picks_two_apps_across_filters_and_uses_them_side_by_side(live, page):
    study = make_study()
    runs = {
        look: make_run(study, look, {"model": model}, files=variants.files(look))
        for look, model in (("hindsight", "Kestrel"), ("huddle", "Kestrel"), ("lantern", "Osprey"))
    }
    for look in ("hindsight", "lantern"):
        add_picture(runs[look].revisions.get())
    page.add_init_script(AXE)
    live.sign_in(page, make_person("lead", study, "lead")).goto(f"{live.url}/studies/retro/runs/")
    expect(page.get_by_alt_text("The first page of lantern")).to_have_js_property("naturalWidth", 1)
    page.goto(f"{live.url}/studies/retro/report/?where=model=Osprey")
    page.get_by_role("link", name="Gallery").click()

    expect(page.locator("#gallery li")).to_have_count(1)
    page.get_by_label("Choose lantern").check()
    expect(page.get_by_role("button", name="Open side by side")).to_be_disabled()
    page.locator("#filters summary").click()
    page.locator("#filters").get_by_label("Osprey").uncheck()
    expect(page.locator("#gallery li")).to_have_count(3)
    page.keyboard.press("Escape")
    page.get_by_label("Phone").check()
    expect(page.locator("#gallery.phone img[src$='phone.webp']")).to_have_count(2)
    assert "width=phone" in page.url
    add_picture(runs["huddle"].revisions.get())
    announce(study_topic(study.pk))
    expect(page.locator("#gallery img")).to_have_count(3)
    expect(page.get_by_label("Choose lantern")).to_be_checked()
    page.get_by_label("Choose hindsight").check()
    page.get_by_role("button", name="Open side by side").click()

    left, right = (page.frame_locator(f"iframe[title={name}]") for name in ("lantern", "hindsight"))
    expect(left.locator("body")).to_contain_text("Lantern", timeout=60_000)
    expect(right.locator("body")).to_contain_text("Hindsight", timeout=60_000)
    assert left.locator("body").evaluate("() => innerWidth") == 1100
    left.get_by_role("textbox").first.fill("Typed here")
    with page.expect_response(lambda each: each.status == 204):
        announce(study_topic(study.pk))
    page.get_by_role("button", name="Phone").click()
    expect(left.locator("html")).to_have_js_property("clientWidth", 390)
    expect(left.get_by_role("textbox").first).to_have_value("Typed here")
    assert page.evaluate(VIOLATIONS, WCAG) == []
