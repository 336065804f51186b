"""From a probe to the review, a correction, the recheck and the report, on the real demo."""

import re

import pytest
from playwright.sync_api import expect

from tests.end_to_end.test_demo import arrive_as, exported
from tests.support.servers import wait_for
from tests.support.workbench import BUILD_SECONDS, Workbench

PROBE_SECONDS = 2 * BUILD_SECONDS


def finding(bench, key, result):
    found = bench.page.locator("#probe > article:visible")
    expect(found).to_have_attribute("data-key", key, timeout=PROBE_SECONDS)
    expect(found).to_have_attribute("data-result", result)
    return found


def agree(bench, *keys):
    for key in keys:
        finding(bench, key, "works")
        if key not in ("1", "2"):
            picture = bench.page.locator(".probe-view:visible img:visible").first
            expect(picture).to_have_js_property("naturalWidth", 1280)
        bench.press("3")


def review_the_run_whose_dragging_is_broken(bench):
    page = bench.page
    agree(bench, "1", "2", "3", "4", "5", "6")
    why = finding(bench, "7", "fails").locator(".why").inner_text()
    bench.press("c")
    message = page.get_by_label("Message to the agent")
    expect(message).to_have_value(re.compile(re.escape(why)))
    assert "probe" not in message.input_value().lower()
    message.press("Control+Enter")
    agree(bench, "8", "9", "11", "12")
    expect(page.locator(".document")).to_contain_text("python server.py")
    bench.press("3")
    agree(bench, "14")
    bench.press("s")

    expect(page.locator("#heading")).to_contain_text("Revision 1", timeout=BUILD_SECONDS)
    expect(bench.criterion("7").locator(".rechecked.repair")).to_be_visible(timeout=PROBE_SECONDS)
    expect(page.locator(".rechecked.regression")).to_have_count(0)
    bench.expect_remark("7", "Check again")  # The recheck has set no mark.
    finding(bench, "7", "works")
    bench.press("2")
    finding(bench, "10", "works")


def grade_the_run_that_does_not_build(bench):
    page = bench.page
    expect(page.locator(".unassisted")).to_be_visible()
    bench.wait_for_app()
    bench.press("3")
    bench.wait_for_status("Build failed")
    expect(page.locator("#probe > article")).to_have_count(0)
    bench.press("1")
    page.get_by_label("Reason").first.fill("It does not build, and I would not ask twice.")
    page.get_by_label("Mark all that it blocks").check()
    page.get_by_role("button", name="Mark broken").click()
    bench.expect_current("13")
    submit_after(bench, "3")


def submit_after(bench, keys):
    code = bench.code
    bench.press(f"{keys}s")
    expect(bench.page.locator(".bench-bar h1")).not_to_have_text(code)


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.engine
def test_a_run_is_probed_reviewed_corrected_rechecked_and_reported(
    installation, new_page, browser_image
):
    installation.env["FIRSTTRY_BROWSER_IMAGE"] = browser_image
    server = installation.start("demo")
    bench = Workbench(arrive_as("grader", server, new_page)).grade_next()
    review_the_run_whose_dragging_is_broken(bench)

    lead = arrive_as("lead", server, new_page)
    lead.goto(f"{server.url}/studies/live/probes/")
    lead.get_by_label("Share of runs withheld").fill("100")
    with lead.expect_navigation():
        lead.get_by_role("button", name="Save the share").click()
    submit_after(bench, "3")
    grade_the_run_that_does_not_build(bench)

    def checks():
        lead.goto(f"{server.url}/studies/live/report/checks/")
        return lead.locator("main").inner_text()

    # The second run's probing may end after its grading.
    wait_for(lambda: "no measure yet" not in checks(), seconds=PROBE_SECONDS / 1000)
    assert "On 1 run graded with the findings withheld, the probe “retro-board” caught" in checks()
    assert "too few" in checks()
    lead.goto(f"{server.url}/studies/live/report/methods/")
    expect(lead.locator("main")).to_contain_text("Of 28 submitted marks, 13 were assisted")

    exporter = arrive_as("exporter", server, new_page)
    exporter.goto(f"{server.url}/studies/live/export/")
    found = {
        (row["revision"], row["criterion"]): row["finding"]
        for row in exported(exporter, "findings")
        if row["run"] == "kestrel-low-1"
    }
    assert len(found) == 2 * 13
    not_working = {place: each for place, each in found.items() if each != "works"}
    assert not_working == {("0", "7"): "fails", ("0", "10"): "unknown"}
    [corrected] = (row for row in exported(exporter, "marks") if "correction" in row["outcome"])
    assert (corrected["criterion"], corrected["finding_shown"]) == ("7", "fails")
