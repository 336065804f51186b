"""Chromium drops requests as containers come and go. A grader's pages carry on."""

import re

import pytest
from playwright.sync_api import expect

from grading.scoring.models import Grading, Mark
from tests.support.factories import make_person, make_run, make_study
from tests.support.workbench import Workbench, drop, lose_the_answer

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]


@pytest.fixture
def bench(live, page, new_page):
    """At the list of runs, with three to grade."""
    new_page.provokes("^net::ERR_FAILED ")
    study = make_study()
    for name in "abc":
        make_run(study, name, files={"Dockerfile": "FROM scratch", "README.md": "Just run it."})
    live.sign_in(page, make_person("grader", study, "grader"))
    page.goto(f"{live.url}/studies/retro/grade/")
    return Workbench(page)


def expect_a_working_run_other_than(code, bench):
    expect(bench.page.locator(".bench-bar h1")).not_to_have_text(code)
    expect(bench.page).to_have_url(re.compile(f"/grade/{bench.code}/$"))
    expect(bench.page.locator(".rubric")).to_have_css("display", "flex")
    bench.expect_current("1")
    bench.press("3")
    bench.expect_remark("1", "First try")
    assert Mark.objects.filter(grading__code=bench.code).count() == 1


def test_a_grader_goes_from_run_to_run_although_every_request_is_dropped_once(bench, page):
    page.wait_for_load_state("networkidle")  # The list fetches the workbench's modules ahead.
    asked = set()

    def drop_the_first(route):
        request = (route.request.url, route.request.post_data)
        route.fallback() if request in asked else route.abort()
        asked.add(request)

    page.route(lambda url: not url.endswith("/mark/"), drop_the_first)
    documents = []
    page.on("request", lambda each: each.is_navigation_request() and documents.append(each.url))
    bench.grade_next()
    expect_a_working_run_other_than("", bench)
    first = bench.code
    bench.press("d")
    expect(page.locator(".document")).to_contain_text("Just run it.")
    bench.press("3" * 13 + "s")
    expect_a_working_run_other_than(first, bench)
    page.get_by_role("link", name="Your runs").click()
    expect(page.get_by_role("row")).to_have_count(3)
    expect(page.get_by_role("button", name="Grade next")).to_be_focused()
    assert (Grading.objects.count(), documents) == (2, [])


def test_a_claim_whose_answer_is_lost_is_made_once(bench, page):
    page.route("**/grade/next/", lose_the_answer, times=1)
    first = bench.grade_next().code
    assert Grading.objects.count() == 1
    page.route("**/grade/next/", lose_the_answer, times=1)
    page.get_by_text("This run", exact=True).click()
    page.get_by_role("button", name="Come back to it later").click()
    expect_a_working_run_other_than(first, bench)
    assert Grading.objects.count() == 2


def test_a_run_is_left_only_once_it_is_saved_and_back_returns_to_it(bench, page):
    first = bench.grade_next().code
    dropped = drop(page, "**/note/", times=2)
    bench.criterion("1").get_by_role("textbox").fill("Slow.")
    page.get_by_text("This run", exact=True).click()
    page.get_by_role("button", name="Come back to it later").click()
    expect_a_working_run_other_than(first, bench)
    assert (len(dropped), Mark.objects.get(note="Slow.").grading.code) == (2, first)
    expect(bench.criterion("1").locator(".note")).to_have_value("")
    page.go_back()
    expect(page.locator(".bench-bar h1")).to_have_text(first)
    expect(bench.criterion("1").locator(".note")).to_have_value("Slow.")


def test_forward_overtakes_a_back_whose_page_is_still_on_its_way(bench, page):
    first = bench.grade_next().code
    page.get_by_text("This run", exact=True).click()
    page.get_by_role("button", name="Come back to it later").click()
    expect(page.locator(".bench-bar h1")).not_to_have_text(first)
    page.route(f"**/grade/{first}/", lambda route: None)
    with page.expect_request(f"**/grade/{first}/"):
        page.evaluate("history.back()")
    with page.expect_event("load"):
        page.evaluate("history.forward()")
    expect_a_working_run_other_than(first, bench)


def test_a_page_hears_of_changes_although_its_first_socket_is_dropped(bench, page, new_page):
    other = Workbench(new_page())  # Another browser, which only a socket can tell.
    other.page.context.add_cookies(page.context.cookies())
    bench.grade_next()
    sockets = []

    def connect(socket):
        sockets.append(socket)
        socket.close() if len(sockets) == 1 else socket.connect_to_server()

    other.page.route_web_socket("**/sockets/**", connect)
    with other.page.expect_response("**/state/"):  # On the drop.
        other.page.goto(page.url)
    bench.write("c", "It fails.")
    bench.press("m")
    bench.page.get_by_role("button", name="Withdraw").click()
    expect(other.page.locator(".correction[data-state=withdrawn]")).to_be_attached()
    assert len(sockets) == 2


# A module is asked for twice: ahead of time, and when it is imported.
@pytest.mark.parametrize(
    ("file", "times"), [("workbench.css", 1), ("htmx*.js", 1), ("stage.js", 2)]
)
def test_a_workbench_that_loses_a_file_as_it_loads_waits_out_the_burst(bench, page, file, times):
    bench.grade_next()
    dropped, burst = drop(page, f"**/{file}", times), drop(page, "**/health", times=2)
    with page.expect_response("**/health"):
        page.reload()
    page.wait_for_event("load")
    expect_a_working_run_other_than("", bench)
    assert (len(dropped), len(burst)) == (times, 2)


@pytest.mark.parametrize("file", ["css/base.css", "js/workbench/stage.js"])
def test_grade_next_is_not_lost_on_a_list_that_lost_a_file_as_it_loaded(bench, page, file):
    dropped = drop(page, f"**/{file}")
    page.route("**/health", lambda route: route.abort())
    page.reload()
    with page.expect_response("**/grade/next/"):
        page.get_by_role("button", name="Grade next").click()
    page.unroute("**/health")
    expect_a_working_run_other_than("", bench)
    assert (len(dropped), Grading.objects.count()) == (1, 1)


def test_a_list_that_lost_its_script_does_not_load_again_over_a_slow_claim(bench, page):
    drop(page, "**/js/site.js", times=2)
    claims = []
    page.route("**/health", lambda route: route.continue_() if claims else route.abort())
    page.route("**/grade/next/", lambda route: claims.append(route))
    page.reload()
    with page.expect_event("response", lambda response: response.url.endswith("/health")):
        page.get_by_role("button", name="Grade next").click(no_wait_after=True)
    claims[0].continue_()
    expect_a_working_run_other_than("", bench)
