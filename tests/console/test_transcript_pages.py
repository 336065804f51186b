import json
import re

import pytest
from django.urls import reverse
from playwright.sync_api import expect

from benchmark.artifacts import store
from benchmark.sandbox.models import SmokeTest
from benchmark.transcripts.actions import keep_with_run
from grading.scoring import costs
from tests.support.factories import make_run, make_submitted
from tests.support.transcripts import PNG, claude_result, claude_session, lines, stored

SCRIPT = "<script>alert(1)</script>"
PRICES = "/studies/retro/runs/prices/"


def run_with(study, data, levels=None, **fields):
    run = make_run(study, "one", levels, files={"app.js": "old\n"}, **fields)
    keep_with_run(run, [stored(data)])
    costs.recount([run])
    return run


def viewer(run):
    return reverse("transcript", args=["retro", run.pk, run.transcripts.first().pk])


def run_page(run):
    return reverse("run", args=["retro", run.pk])


def numbers(page):
    return [int(number) for number in re.findall(r'id="event-(\d+)"', page)]


def test_the_run_page_follows_a_correction_to_its_diff_smoke_result_and_cost(as_lead, study):
    run = run_with(study, lines(claude_result(1.25, 1)))
    grading = make_submitted(run)
    fixed = store.save_contents({"app.js": SCRIPT.encode(), "logo.png": PNG})
    revision = run.revisions.create(artifact=fixed, number=1, parent=run.revisions.get(), owner="g")
    SmokeTest.objects.create(
        revision=revision, mode="dev", headline=True, status="start-failed", diagnosis="It exited."
    )
    correction = grading.corrections.create(
        number=1, message="It is old", state="answered", round=1, result=revision
    )
    file = stored(lines(claude_result(2, 12, whole=13)), "after.json")
    correction.transcripts.create(run=run, owner="g", **vars(file))
    costs.record_usage(correction)
    page = as_lead.get(run_page(run)).text
    story = ["First delivery</h2>", "$1.25", "It is old", "Start failed", "It exited.", ">old<"]
    story += ["&lt;script&gt;alert", "Binary file", "$0.75", "by the agent", "1,200", "after.json"]
    assert re.search(".*?".join(map(re.escape, story)), page, re.DOTALL)
    assert SCRIPT not in page


@pytest.mark.parametrize(
    ("declared", "flagged"),
    [
        ({"levels": {"model": "Sonnet 4.6"}}, False),
        ({"levels": {"model": "B"}}, False),
        ({"levels": {"model": "Opus 4.7"}}, True),
        ({"agent_settings": {"model": "claude-opus-4-7"}}, True),
    ],
)
def test_both_pages_flag_a_transcript_of_another_model(as_lead, study, declared, flagged):
    run = run_with(study, claude_session(1), **declared)
    for path in (run_page(run), viewer(run)):
        assert ("by a transcript it ran with" in as_lead.get(path).text) == flagged


def test_the_viewer_pages_searches_and_filters_by_tool(as_lead, study):
    far_down = f"{'x' * 9000} ÉCOLE 100% {'y' * 9000}"
    data = claude_session(*range(1, 41)) + claude_session(41, tool="Read", result=far_down)
    path = viewer(run_with(study, data))
    assert numbers(as_lead.get(path).text) == list(range(1, 101))
    assert numbers(as_lead.get(path, {"page": 2}).text) == list(range(101, 124))
    assert numbers(as_lead.get(path, {"tool": "Read"}).text) == [123]
    assert "Nothing matches" in as_lead.get(path, {"q": "école", "tool": "Bash"}).text
    found = as_lead.get(path, {"q": "école 100%"}).text
    assert numbers(found) == [123]
    assert "<mark>ÉCOLE 100%</mark>" in found
    assert far_down not in found
    assert as_lead.get(re.search(r'href="(\S+/text/\d+/)"', found)[1]).text == far_down


def test_the_chart_has_each_steps_context_and_a_link_to_it(as_lead, study):
    path = viewer(run_with(study, claude_session(1, 5, 3)))
    figure = re.search(r'<script type="application/json">(.*?)</script>', as_lead.get(path).text)
    [bars] = json.loads(figure[1])["data"]
    assert bars["y"] == [10, 50, 30]
    assert bars["customdata"][1] == f"{path}?page=1#event-5"


def test_nothing_in_a_transcript_is_served_as_markup(as_lead, study):
    svg = f'<svg xmlns="http://www.w3.org/2000/svg">{SCRIPT}</svg>'.encode()
    hostile = claude_session(2, result=SCRIPT, tool=SCRIPT, model=SCRIPT, image=svg)
    run = run_with(study, claude_session(1, image=PNG) + hostile)
    for path in (viewer(run), f"{viewer(run)}?q={SCRIPT}", run_page(run), PRICES):
        page = as_lead.get(path).text
        assert "&lt;script&gt;" in page
        assert SCRIPT not in page
    base = viewer(run).removesuffix("view/")
    image = as_lead.get(f"{base}image/1/")
    assert (image["Content-Type"], image.content) == ("image/png", PNG)
    for missing in ("image/2/", f"image/{10**30}/", "text/99/"):
        assert as_lead.get(base + missing).status_code == 404
    text = as_lead.get(f"{base}text/8/")
    assert (text["Content-Type"], text.text) == ("text/plain; charset=utf-8", SCRIPT)


@pytest.mark.parametrize("bad", [{"input": "-1"}, {"output": "nan"}, {"model": "/"}])
def test_a_bad_price_is_refused_and_a_good_one_replaces_the_last(as_lead, study, bad):
    good = {"model": "In House", "input": "1", "output": "2"}
    as_lead.post(PRICES, good)
    assert as_lead.post(PRICES, {**good, **bad}).status_code == 400
    assert study.prices.get().output == 2
    as_lead.post(PRICES, {**good, "model": "in-house", "output": "3"})
    assert study.prices.get().output == 3


def test_a_lower_bound_is_shown_as_one_with_its_cause_until_its_tier_has_a_price(as_lead, study):
    fast = claude_session(200).replace(b'"usage": {', b'"usage": {"speed": "fast", ')
    run = run_with(study, claude_session(100) + fast)
    for address in (run_page(run), viewer(run)):
        assert "At least $0.15" in (page := as_lead.get(address).text)
        assert "reports leave it out: a model has no price." in page
    assert "Set a price for claude-sonnet-4-6 (fast)" in as_lead.get(PRICES).text
    as_lead.post(PRICES, {"model": "claude-sonnet-4-6 (fast)", "input": "0", "output": "100"})
    assert run.usages.get().cost == pytest.approx(2.153)


@pytest.mark.browser
def test_a_lead_reads_a_transcript_and_prices_its_model(live, lead, study, page):
    run = run_with(
        study, claude_session(1, model="in-house", image=PNG) + claude_session(2, result="needle")
    )
    live.sign_in(page, lead)
    page.goto(live.url + viewer(run))
    expect(page.locator(".chart .bars .point")).to_have_count(2)
    expect(page.get_by_alt_text("Image 1 of event 3")).to_have_js_property("naturalWidth", 1)
    expect(page.get_by_text("needle")).to_be_hidden()
    page.get_by_role("button", name="Unfold all").click()
    expect(page.get_by_text("needle")).to_be_visible()
    page.get_by_role("searchbox").fill("NEEDLE")
    page.keyboard.press("Enter")
    expect(page.locator("mark")).to_have_text("needle")

    page.get_by_role("link", name="See the prices").click()
    page.get_by_role("link", name="Set a price for in-house").click()
    expect(page.get_by_label("Model", exact=True)).to_have_value("in-house")
    page.get_by_label("Input", exact=True).fill("0")
    page.get_by_label("Output").fill("20000")
    page.get_by_role("button", name="Save price").click()
    expect(page.get_by_text("The price is saved")).to_be_visible()
    page.goto(live.url + run_page(run))
    expect(page.locator(".spend")).to_contain_text("$2.00 at the study's own prices and at list")
