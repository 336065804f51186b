"""The whole job, on the real `firsttry demo`."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.support import engine
from tests.support.workbench import Workbench, add_card, column, join, open_new_board

MESSAGE = "A card springs back when I drag it to another column."
DRAFT = "What I did:\n1. Dragged 'Pairing' from 'Went well' to 'Actions'"


def arrive_as(role, server, new_page):
    page = new_page()
    page.goto(re.search(rf"As {role},.*\n(\S+)", server.output)[1])
    expect(page.get_by_label(f"Account of {role}")).to_be_visible()
    return page


def grade_the_run_whose_dragging_is_broken(bench):
    page = bench.page
    bench.wait_for_app()
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
    bench.press("3")
    bench.expect_current("2")
    bench.wait_for_app()
    open_new_board(bench.pane())
    card = add_card(bench.pane(), "Pairing")
    expect(page.get_by_text("The app has the keyboard")).to_be_visible()
    bench.press("33333")

    bench.expect_current("7")
    card.drag_to(column(bench.pane(), "Actions"))
    expect(column(bench.pane(), "Went well").get_by_role("article")).to_have_count(1)
    bench.press("c")
    expect(page.get_by_label("Message to the agent")).to_have_value(re.compile(f"^{DRAFT}"))
    bench.write("", MESSAGE)
    bench.press("s")
    expect(page.locator("#toasts")).to_contain_text("Judge criteria 8, 9, 11, 12, 13 and 14")
    bench.press("3")

    bench.expect_current("9")
    join(bench.pane(2), "Person two")
    add_card(bench.pane(), "Seen by both")
    expect(bench.pane(2).get_by_role("article", name="Seen by both")).to_be_visible()
    bench.press("33")

    bench.expect_current("12")
    bench.press("r")
    expect(page.locator(".launch[data-mode=container]")).to_have_attribute("data-starts", "2")
    expect(bench.pane().get_by_role("article", name="Pairing")).to_be_visible()
    bench.press("3")
    expect(page.locator(".document")).to_contain_text("python server.py")
    bench.press("3")
    with page.expect_download() as download:
        bench.pane().get_by_role("button", name="Export CSV").click()
    assert "Pairing" in download.value.path().read_text()
    bench.press("3s")

    expect(page.locator("#heading")).to_contain_text("Revision 1")
    bench.expect_remark("7", "Check again")
    bench.wait_for_app()
    open_new_board(bench.pane())
    add_card(bench.pane(), "Moves now").drag_to(column(bench.pane(), "Actions"))
    expect(column(bench.pane(), "Actions").get_by_role("article")).to_have_count(1)
    bench.expect_current("7")
    bench.press("2")
    bench.expect_remark("7", "After one correction")
    bench.expect_current("10")
    code = bench.code
    bench.press("3s")
    expect(page.locator(".bench-bar h1")).not_to_have_text(code)


def exported(page, table):
    with page.expect_download() as download:
        page.locator(f"a[href*='{table}'][href*='csv']").first.click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.browser
@pytest.mark.engine
def test_a_run_goes_from_its_container_through_a_correction_to_chart_and_csv(
    installation, new_page
):
    new_page.provokes("^422 POST .*/send/")
    server = installation.start("demo")
    bench = Workbench(arrive_as("grader", server, new_page)).grade_next()
    bench.wait_for_app()
    expect(bench.page.get_by_text("runs as a plain process")).to_have_count(0)
    assert engine.leftovers(*installation.ids())
    grade_the_run_whose_dragging_is_broken(bench)

    lead = arrive_as("lead", server, new_page)
    lead.goto(f"{server.url}/studies/live/report/failures/?by=model")
    expect(lead.locator(".js-plotly-plot").first).to_contain_text("Kestrel")
    traces = lead.evaluate(
        "[...document.querySelectorAll('.js-plotly-plot')].flatMap(chart => chart.data)"
    )
    corrected = [trace for trace in traces if trace.get("name") == "After one correction"]
    assert [sum(trace["x"]) for trace in corrected][:1] == [1]

    exporter = arrive_as("exporter", server, new_page)
    exporter.goto(f"{server.url}/studies/live/export/")
    marks = {row["criterion"]: row["outcome"] for row in exported(exporter, "marks")}
    assert marks == {str(key): "first-try" for key in range(1, 15)} | {"7": "after-one-correction"}
    [message] = (row["message"] for row in exported(exporter, "corrections"))
    drafted, _, typed = message.rpartition("\n\n")
    assert ("Dragged 'Pairing'" in drafted, typed) == (True, MESSAGE)
    graded = [row for row in exported(exporter, "runs") if row["score"]]
    assert [(row["run"], float(row["score"])) for row in graded] == [("kestrel-low-1", 41)]
    assert {row["kind"] for row in exported(exporter, "evidence")} >= {"step", "picture"}

    lead.goto(f"{server.url}/studies/live/report/runs/?failed=7")
    lead.get_by_role("link", name="7. A card can be moved").click()
    for when in ("Before", "After"):
        seen = lead.get_by_role("group", name=f"{when} correction 1")
        expect(seen).to_contain_text("Dragged")
        expect(seen.get_by_role("img").first).not_to_have_js_property("naturalWidth", 0)


@pytest.mark.browser
def test_with_no_engine_the_same_loop_runs_as_plain_processes_under_a_notice(
    installation, new_page, tmp_path
):
    new_page.provokes("^422 POST .*/send/")
    installation.env["DOCKER_HOST"] = f"unix://{tmp_path}/none.sock"
    server = installation.start("demo")
    bench = Workbench(arrive_as("grader", server, new_page)).grade_next()
    bench.wait_for_app()
    expect(bench.page.locator(".uncontained:visible")).to_contain_text("runs as a plain process")
    grade_the_run_whose_dragging_is_broken(bench)

    # The next run's build fails, and the log offers the correction.
    bench.wait_for_app()
    bench.press("3")
    bench.wait_for_status("Build failed")
    bench.page.get_by_role("button", name="Draft a correction from this").click()
    message = bench.page.get_by_label("Message to the agent")
    expect(message).to_have_value(re.compile(r"static/index\.html is missing"))
    message.press("Control+Enter")
    bench.expect_current("13")
    bench.press("3s")
    bench.expect_remark("2", "Check again")
    bench.wait_for_app()
    expect(bench.pane().get_by_label("Board title")).to_be_visible()
