"""The demo's app runs as a plain process here, which is quicker and needs no engine."""

import pytest
from playwright.sync_api import expect

from benchmark.sandbox.models import Launch
from grading.demo import variants
from grading.scoring.disputes.models import Decision
from tests.support.disputes import adjudication_of
from tests.support.factories import make_person, make_run, make_study
from tests.support.workbench import Workbench, add_card, drop, open_new_board

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.usefixtures("no_engine")]


def test_two_graders_differ_an_adjudicator_decides_and_the_leads_figures_follow(live, new_page):
    study = make_study(graders_per_run=2)
    files = variants.files("hindsight", ["export-broken"])
    run = make_run(study, "plover-run", {"model": "Kestrel"}, files=files)

    def arrive(name, role, path=""):
        page = live.sign_in(new_page(), make_person(name, study, role))
        page.goto(f"{live.url}/studies/retro/{path}")
        return page

    first = Workbench(arrive("grader-one", "grader")).grade_next()
    first.press("3" * 14 + "s")
    expect(first.page.get_by_text("All done")).to_be_visible()
    first.page.close()
    lead = arrive("lead", "lead", "report/agreement/")
    expect(lead.get_by_text("No run has been graded twice yet")).to_be_visible()
    page = arrive("adjudicator", "adjudicator")
    expect(page.get_by_text("There is nothing for you to decide")).to_be_visible()

    second = Workbench(arrive("grader-two", "grader")).grade_next()
    second.press("3" * 13)
    second.expect_current("14")
    second.criterion("14").get_by_role("textbox").fill("Kestrel again, I would guess.")
    second.page.keyboard.press("Control+Enter")
    second.write("1", "The export gives a server error.")
    second.expect_remark("14", "Broken")
    second.press("s")
    expect(second.page.get_by_text("All done")).to_be_visible()
    second.page.close()

    # Both pages were open all along.
    expect(lead.get_by_text("Graders agree on 93% of 14 units")).to_be_visible()
    lead.get_by_role("link", name="Configurations").click()
    expect(lead.locator(".headline")).to_contain_text("1 of 1 run was first-try perfect")
    expect(lead.locator(".caveats")).to_contain_text("1 open dispute")
    new_page.provokes("^net::ERR_FAILED GET .*/disputes")
    dropped = [drop(page, "**/disputes/next/"), drop(page, "**/disputes.css")]
    page.get_by_role("link", name="Decide next").click()

    side = page.get_by_role("article").filter(has_text="The export gives a server error.")
    expect(side).to_contain_text("\u2039hidden\u203a again")
    side.get_by_role("button", name="Launch as delivered").click()
    stage = Workbench(page)
    stage.wait_for_app()
    open_new_board(stage.pane())
    add_card(stage.pane(), "Seen for myself")
    page.get_by_role("button", name="Logs").click()
    expect(page.get_by_role("log")).not_to_be_empty()
    page.keyboard.press("d")
    expect(page.get_by_role("document", name="README.md")).to_be_visible()
    for name in ("kestrel", "plover", "grader-one", "grader-two"):
        assert name not in page.content().lower()

    page.get_by_label("Reason for your decision").fill("It fails for me too.")
    page.get_by_role("button", name="Broken").click()
    expect(page.get_by_text("This dispute is settled")).to_be_visible()
    assert not Launch.objects.filter(released_at=None).exists()
    dropped.append(drop(page, "**/disputes/next/"))
    page.keyboard.press("Enter")
    expect(page.get_by_text("Every dispute is settled")).to_be_visible()
    assert all(dropped)

    expect(lead.locator(".headline")).to_contain_text("0 of 1 run was first-try perfect")
    expect(lead.locator(".caveats")).to_contain_text("Decided by an adjudicator: 1 outcome.")
    expect(lead.locator(".caveats")).not_to_contain_text("open dispute")
    lead.goto(f"{live.url}/studies/retro/runs/{run.pk}/")
    expect(lead.locator("#decisions")).to_contain_text("It fails for me too.")


def test_a_reason_is_stored_whenever_it_is_typed(live, case, page):
    live.sign_in(page, case.adjudicator)
    page.goto(f"{live.url}/disputes/{adjudication_of(case.adjudicator, case.run).code}/")
    question, state = page.locator(".question").first, page.locator("#save-state")
    box, choices = question.locator(".note"), question.locator("[data-command=decide]")
    box.fill("Before")
    choices.first.click()
    expect(question.locator(".decision")).to_contain_text("Before")
    box.fill("Before, and after")
    expect(question.locator(".decision")).to_contain_text("Before, and after")
    page.reload()
    expect(box).to_have_value("Before, and after")
    first = Decision.objects.get().mark
    choices.last.click()
    expect(state).to_have_text("Saved")
    assert (Decision.objects.get().reason, Decision.objects.get().mark != first) == (
        "Before, and after",
        True,
    )
