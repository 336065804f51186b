import re
import zipfile

import pytest
from playwright.sync_api import expect

from benchmark.jobs.notices import announce, study_topic
from tests.support.factories import make_person, make_run, make_study

pytestmark = pytest.mark.browser


def test_a_new_owner_creates_a_study_and_invites_a_grader(installation, new_page):
    server = installation.start()
    owner = new_page(permissions=["clipboard-read", "clipboard-write"])
    owner.goto(re.search(r"^http\S+$", server.output, re.MULTILINE)[0])
    owner.get_by_label("Username").fill("owner")
    owner.get_by_label("Password").fill("a password for the owner")
    owner.get_by_role("button", name="Create account").click()

    owner.get_by_role("link", name="New study").click()
    owner.wait_for_load_state()
    owner.get_by_label("Name").fill("Première étude")
    expect(owner.get_by_label("Slug")).to_have_value("premiere-etude")
    owner.get_by_role("button", name="Create study").click()
    expect(owner.get_by_role("heading", name="No runs yet")).to_be_visible()

    owner.get_by_role("link", name="Invite graders").click()
    owner.get_by_label("Username").fill("grader-a")
    owner.get_by_role("button", name="Invite").click()
    owner.wait_for_load_state()
    owner.get_by_role("button", name="Copy link").click()
    expect(owner.get_by_text("Copied.")).to_be_visible()
    link = owner.evaluate("navigator.clipboard.readText()")

    grader = new_page()
    grader.goto(link)
    expect(grader).to_have_url(f"{server.url}/studies/premiere-etude/grade/")
    grader.get_by_role("main").get_by_role("link", name="Choose a password").click()
    grader.get_by_label("New password").fill("a password for the grader")
    grader.get_by_role("button", name="Save password").click()
    expect(grader.get_by_text("Your password is set")).to_be_visible()

    latecomer = new_page()
    new_page.provokes("^410 GET /link/")
    latecomer.goto(link)
    expect(latecomer.get_by_role("heading", name="This link no longer works")).to_be_visible()


def test_the_list_follows_typing_and_arrivals_and_leads_to_the_files(live, page):
    study = make_study()
    make_run(study, "first", {"effort": "High"}, files={"README.md": "Hello"})
    make_run(study, "second", {"effort": "Low"})
    live.sign_in(page, make_person("lead", study, "lead")).goto(f"{live.url}/studies/retro/runs/")
    search, rows = page.get_by_role("searchbox"), page.locator("#runs tbody th")
    search.press_sequentially("hi")
    expect(rows).to_have_text(["first"])

    make_run(study, "third", {"effort": "High"})
    announce(study_topic(study.pk))
    expect(rows).to_have_text(["first", "third"])
    page.keyboard.type("gh fir")
    expect(rows).to_have_text(["first"])
    expect(page).to_have_url(re.compile(r"q=high(%20|\+)fir"))

    page.get_by_role("link", name="first", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download zip").click()
    assert zipfile.ZipFile(download.value.path()).read("README.md") == b"Hello"
