import csv
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from benchmark.jobs.notices import announce, study_topic
from tests.support.factories import make_run, make_submitted

pytestmark = [pytest.mark.browser, pytest.mark.slow]

MARKUP = '<a href="/x">a</a> &lt; %{x} </script>'


def test_filters_live_in_the_address_and_gradings_arrive_in_place(live, graded, lead, page):
    live.sign_in(page, lead).goto(f"{live.url}/studies/retro/report/")
    rows = page.locator("#chart-groups .ytick")
    expect(rows).to_have_count(4)

    page.get_by_role("group", name="Group by").get_by_label("effort").uncheck()
    expect(rows).to_have_text(["Beta, large", "Alpha"])
    page.locator("summary", has_text="model").click()
    alpha = page.get_by_role("checkbox", name="Alpha")
    alpha.press("Space")
    expect(rows).to_have_text(["Alpha"])
    expect(page).to_have_url(re.compile(r"by=model&where=model%3DAlpha$"))

    page.set_viewport_size({"width": 1440, "height": 500})
    page.evaluate("scrollTo(0, 60); window.drawing = document.querySelector('.main-svg')")
    make_submitted(make_run(graded, "new", {"model": "Alpha"}))
    make_submitted(make_run(graded, "filtered out", {"model": "Aardvark"}))
    announce(study_topic(graded.pk))
    expect(page.locator(".headline")).to_contain_text("2 of 3 runs")
    expect(page.locator("#chart-groups")).to_contain_text("n = 3")
    expect(alpha).to_be_checked()
    expect(alpha).to_be_focused()
    assert page.evaluate("[scrollY, drawing.isConnected]") == [60, True]

    page.go_back()
    expect(rows).to_have_count(3)


def test_a_filter_chosen_while_refreshes_are_waiting_is_not_undone(live, graded, lead, page):
    live.sign_in(page, lead).goto(f"{live.url}/studies/retro/report/")
    page.evaluate("""() => {
        document.body.dispatchEvent(new Event("changed"));
        document.body.dispatchEvent(new Event("changed"));
        document.querySelector("[value='model=Alpha']").click();
    }""")
    expect(page.locator(".headline")).to_contain_text("1 of 2 runs")
    expect(page.locator("[value='model=Alpha']")).to_be_checked()


def test_on_a_phone_bars_fit_the_screen_with_their_labels_above_them(live, graded, lead, page):
    live.sign_in(page, lead).goto(f"{live.url}/studies/retro/report/failures/")
    chart = page.locator("#chart-criteria")
    expect(chart.locator(".ytick")).to_have_count(14)
    page.set_viewport_size({"width": 390, "height": 800})
    expect(chart.locator(".annotation").nth(1)).to_contain_text("2. Container builds and runs")
    expect(chart.locator(".ytick")).to_have_count(0)
    assert chart.bounding_box()["width"] < 390
    expect(page.locator("#frame-heat-retro-board .row-labels > *")).to_have_count(4)


def test_an_empty_report_fills_in_and_its_charts_lead_to_the_runs(live, study, lead, page):
    live.sign_in(page, lead).goto(f"{live.url}/studies/retro/report/failures/")
    expect(page.get_by_text("No runs yet")).to_be_visible()
    make_submitted(make_run(study, "first"), {"2": "broken"})
    announce(study_topic(study.pk))
    page.locator("summary", has_text="criteria").click()
    page.get_by_label("documentation layer").check()
    expect(page.locator("#chart-criteria .ytick")).to_have_count(13)
    page.locator("#chart-criteria .bars .point").nth(1).click(force=True)
    expect(page).to_have_url(re.compile(r"/report/runs/\?without=documentation&failed=2$"))
    page.go_back()
    page.locator("#heat-retro-board .heatmap-label", has_text="1").click(force=True)
    expect(page.get_by_role("article")).to_contain_text("2. Container builds and runs")


def test_a_report_file_draws_alone_in_both_themes_with_names_as_text(
    graded, report, page, tmp_path
):
    make_submitted(make_run(graded, MARKUP, {"model": MARKUP}))
    graded.tasks.get().criteria.filter(key="1").update(title=MARKUP)
    path = tmp_path / "report.html"
    path.write_text(report("--by", "model", format="html"), encoding="utf-8")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    expect(page.locator("#chart-groups .ytick").first).to_have_text(MARKUP)
    expect(page.locator("#chart-criteria .ytick").first).to_have_text(f"1. {MARKUP}")
    expect(page.locator("a:not([href^='#'])")).to_have_count(0)
    assert requests == [path.as_uri()]
    page.set_viewport_size({"width": 1200, "height": 900})  # Plotly forgets a resized height.
    saved = {}
    for kind in ("PNG", "SVG", "CSV"):
        with page.expect_download() as download:
            page.locator("#groups").get_by_role("button", name=kind).click()
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert saved["retro-groups.png"].startswith(b"\x89PNG")
    words = "".join(ElementTree.fromstring(saved["retro-groups.svg"]).itertext())
    assert MARKUP in words
    assert "By model" in words
    rows = list(csv.DictReader(saved["retro-groups.csv"].decode("utf-8-sig").splitlines()))
    assert [(row["model"], row["median_cost"]) for row in rows[::2]] == [
        (MARKUP, ""),
        ("Alpha", "1.5"),
    ]

    label = page.locator("#chart-groups .ytick text").first
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        expect(label).to_have_css("fill", page.evaluate("getComputedStyle(document.body).color"))
