import pytest
from playwright.sync_api import expect

from benchmark.studies.models import Study
from grading.demo.seed import seed
from grading.scoring.models import Grading
from tests.support.factories import make_person
from tests.support.workbench import Workbench


@pytest.mark.browser
@pytest.mark.usefixtures("no_engine")
def test_one_person_runs_a_blind_study_alone(live, page, new_page):
    new_page.provokes("^403 GET /studies/live/report/")
    seed()
    study = Study.objects.get(slug="live")
    study.runs.exclude(name="osprey-low-5").update(excluded_because="One run is enough here.")
    received = []
    live.sign_in(page, make_person("owner", is_owner=True))
    page.goto(f"{live.url}/studies/live/settings/grading/")
    page.get_by_label("ask for a guess of").select_option("effort")
    page.get_by_role("button", name="Save settings").click()
    page.goto(f"{live.url}/studies/live/people/")
    page.locator("form[action$='grade-too/'] button").click()
    page.get_by_role("link", name="Grade", exact=True).click()
    page.get_by_role("button", name="Grade next").click()
    page.get_by_role("button", name="Seal me and grade").click()
    expect(page.get_by_label("Rubric", exact=True)).to_be_visible()

    bench, address = Workbench(page), page.url
    page.goto(f"{live.url}/studies/live/report/")
    expect(page.get_by_role("heading", level=1)).to_have_text("You are sealed while you grade")
    received.append(page.content())
    page.goto(address)
    bench.wait_for_app()
    bench.press("3")
    bench.wait_for_status("Build failed")
    bench.write("c", "")
    bench.press("3s")
    bench.expect_remark("2", "Check again")
    bench.wait_for_app()
    page.get_by_text("This run").first.click()
    page.get_by_role("button", name="I could tell").click()
    page.get_by_label("What gave away").fill("The colours.")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("You could tell")).to_be_visible()
    bench.expect_current("2")
    bench.press("2")
    bench.expect_current("3")
    received.append(page.content())
    bench.press("3" * 11 + "s")

    page.get_by_label("Low").check()
    expect(page.get_by_role("link", name="Sealed")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_text("All done")).to_be_visible()
    assert "osprey" not in "".join(received).lower()

    page.get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="osprey-low-5").click()
    expect(page.get_by_text("The grader could tell: The colours.")).to_be_visible()
    grading = Grading.objects.get(study=study)
    assert (grading.blind, grading.guess.name) == (True, "Low")
