"""Reviewing findings, with the demo's board as a plain process."""

import pytest
from playwright.sync_api import expect

from benchmark.probes.findings import Found, Recorded
from benchmark.studies.models import Criterion
from grading.blinding.masking import HIDDEN
from grading.demo import variants
from grading.scoring import misses
from grading.scoring.evidence import OF_THE_PROBE
from grading.scoring.models import Correction, Evidence, Grading, Mark, Rating
from tests.site.test_accessibility import AXE, VIOLATIONS, WCAG
from tests.support.factories import make_person, make_run, make_study
from tests.support.probes import add_findings, make_probe
from tests.support.servers import wait_for
from tests.support.workbench import Workbench, drop
from tests.workbench.reviewing import answer, picture, pictured
from tests.workbench.test_keys_in_the_app import COUNT_ACTIONS

pytestmark = [pytest.mark.browser, pytest.mark.slow, pytest.mark.usefixtures("no_engine")]

TWO_PEOPLE = [picture(when, pane) for when in ("Before", "After") for pane in (1, 2)]
EXPORT = Recorded("download", "Downloaded 'board.csv'", 1, b"card,by\nMilk,Ada\n", "text/plain")
FAULTLESS = {str(key): pictured("works", f"Saw {key}.") for key in range(3, 13)} | {
    "1": "works",
    "2": "works",
    "9": Found("works", "Saw 9.", TWO_PEOPLE),
    "14": pictured("works", "Saw 14.", EXPORT),
}
LEGIBLE = 640  # Half the width of the probe's window.

# Its timer comes after the one that would open the ratings, however busy the machine is.
ONE_KEY_TOO_MANY = """() => {
  const press = () => new KeyboardEvent("keydown", { key: "3", code: "Digit3", bubbles: true });
  for (const each of [press(), press()]) document.activeElement.dispatchEvent(each);
  return new Promise((resolve) => setTimeout(resolve, 800));
}"""


class Review(Workbench):
    def __init__(self, page, probe):
        super().__init__(page)
        self.probe, self.finding = probe, page.locator("#probe > article:visible")
        self.pictures = self.finding.locator(".probe-view:visible img")

    def expect_stage(self, tab):
        expect(self.page.locator("#stage")).to_have_attribute("data-tab", tab)

    def room_for_pictures(self):
        """By each one's name, how wide it is if it has the shape of the probe's window."""
        links = self.finding.locator(".probe-view:visible a").all()
        boxes = {each.locator("img").get_attribute("alt"): each.bounding_box() for each in links}
        return {name: min(box["width"], box["height"] * 1.6) for name, box in boxes.items()}

    def find(self, found, **fields):
        add_findings(self.probe, Grading.objects.first().revision, found, **fields)

    def violations(self):
        self.page.evaluate(AXE)
        light = self.page.evaluate(VIOLATIONS, WCAG)
        self.page.emulate_media(color_scheme="dark")
        dark = self.page.evaluate(VIOLATIONS, ["color-contrast"])
        self.page.emulate_media(color_scheme="light")
        return light + dark


@pytest.fixture
def review(live, new_page):
    def begin(found, *, runs="a", kind="outside", scale=None, **fields):
        study = make_study(withheld_percent=0, route="relay", scale=scale)
        probe = make_probe(study.tasks.get(), kind=kind)
        for name in runs:
            run = make_run(study, name, {"model": "Kestrel 9"}, files=variants.files("hindsight"))
            add_findings(probe, run.revisions.get(), found, **fields)
        page = new_page(viewport={"width": 1280, "height": 720})
        live.sign_in(page, make_person("grader", study, "grader"))
        page.goto(f"{live.url}/studies/retro/grade/")
        return Review(page, probe).grade_next()

    return begin


def findings_shown():
    return dict(Mark.objects.values_list("criterion__key", "finding_shown"))


def test_a_faultless_run_takes_15_actions_and_20_with_its_five_ratings(review):
    """From this run's opening to the next one's. Every click and key counts, and none is in the
    app. Each criterion is first seen to show, unasked, all that it is judged from.
    """
    bench = review(FAULTLESS, runs="ab")
    page, code = bench.page, bench.code
    page.evaluate(COUNT_ACTIONS)
    for key in map(str, range(1, 15)):
        bench.expect_current(key)
        expect(bench.criterion(key).locator(".outcome[aria-pressed=true]")).to_have_count(0)
        if key == "13":
            expect(page.locator(".document")).to_contain_text("python server.py")
        elif key in ("1", "2"):
            expect(bench.pane().get_by_label("Board title")).to_be_visible(timeout=120_000)
        else:
            says = bench.finding.locator(".probe-says")
            expect(says).to_have_text(f"Probe Works Saw {key}.", use_inner_text=True)
            expect(bench.pictures).to_have_count(2 if key == "9" else 1)
            expect(bench.pictures.last).to_have_js_property("naturalWidth", 1)
        if key == "8":  # The next one's have come already.
            expect(page.locator("[data-key='9'] img").first).to_have_js_property("naturalWidth", 1)
        if key == "14":
            expect(bench.finding.get_by_role("cell", name="Milk")).to_be_visible()
        page.keyboard.press("3")
    assert page.evaluate("actions") == 14

    expect(page.locator(".entry.current")).to_have_attribute("data-rating", "polish")
    expect(bench.pictures).to_have_count(1)
    page.keyboard.type("45345s")
    expect(page.locator(".bench-bar h1")).not_to_have_text(code)
    expect(bench.finding).to_contain_text("Criterion 1: works.")

    assert page.evaluate("actions") == 20
    assert findings_shown() == dict.fromkeys(FAULTLESS, "works") | {"13": ""}
    assert Rating.objects.count() == 5
    pictures = Evidence.objects.filter(kind="picture")
    assert {*pictures.filter(OF_THE_PROBE).values_list("criterion__key", flat=True)} == {
        *FAULTLESS
    } - {"1", "2"}
    assert not pictures.exclude(OF_THE_PROBE).exclude(criterion__key__in=("1", "2"))


def test_the_live_app_is_one_key_away_and_keeps_its_state(review):
    found = FAULTLESS | {"8": pictured("unknown", "No way to comment was found.")}
    bench = review(found, kind="agent")
    page = bench.page
    bench.select("9")
    expect(bench.finding).to_contain_text("model-labelled")
    expect(page.locator("#probe > [role=status]")).to_contain_text("Saw 9.")
    assert bench.violations() == []
    page.set_viewport_size({"width": 1920, "height": 1000})
    assert min(bench.room_for_pictures().values()) >= LEGIBLE
    page.set_viewport_size({"width": 1280, "height": 720})
    assert bench.room_for_pictures()["Person 2: After"] >= LEGIBLE
    for name in ("Person 1: After", "Person 2: Before"):
        page.keyboard.press("ArrowLeft")
        assert bench.room_for_pictures()[name] >= LEGIBLE
    bench.press("e")
    expect(page.locator(".enlarged img")).to_have_attribute("alt", "Person 2: Before")
    bench.press("3e")
    expect(page.locator(".enlarged")).to_have_count(0)

    bench.press("k")
    bench.expect_stage("app")
    expect(bench.finding).to_contain_text("No way to comment was found.")
    expect(page.locator(".groundwork")).to_contain_text("6. A card can be added")
    bench.wait_for_app()
    assert bench.violations() == []
    title = bench.pane().get_by_label("Board title")
    title.click()
    page.keyboard.type("Kept")
    page.keyboard.press("Alt+t")
    expect(bench.pictures).to_be_visible()
    expect(page.locator("#rubric")).to_be_focused()
    page.keyboard.press("t")
    expect(title).to_have_value("Kept")
    expect(page.locator(".console li")).to_contain_text(["Kept"])

    # Having been used, the app is pictured even from behind the finding. A held key marks once.
    page.keyboard.press("t")
    for _ in range(4):
        page.keyboard.down("3")
    page.keyboard.up("3")
    bench.expect_current("9")
    own = Evidence.objects.filter(kind="picture").exclude(OF_THE_PROBE)
    assert wait_for(own.first).text == "At the mark: First try"
    assert findings_shown() == {"8": "unknown"}
    bench.press("t")
    expect(title).to_be_visible()
    expect(page.locator(".groundwork")).to_be_hidden()

    bench.press("3" * 12)
    bench.expect_saved()
    bench.expect_current("7")
    page.evaluate(ONE_KEY_TOO_MANY)
    bench.expect_remark("7", "First try")
    expect(page.locator(".entry.current")).to_have_count(0)
    assert not Rating.objects.exists()


def test_findings_that_arrive_leave_the_stage_alone_and_earlier_marks_unassisted(review, new_page):
    bench = review({}, scale="pass-partial-fail", status="running")
    page = bench.page
    expect(bench.finding).to_contain_text("The probe is still trying this app")
    bench.wait_for_app()
    new_page.provokes("POST .*/mark/", "GET .*/findings/.")
    page.route("**/mark/", lambda route: route.abort())
    bench.press("3")
    before = page.locator("#frames").bounding_box()
    dropped = drop(page, "**/findings/*/")

    bench.find({key: pictured("works", f"Saw {key}. " * 100) for key in "123"})
    expect(bench.finding).to_contain_text("Saw 2.")
    bench.expect_stage("app")
    assert page.locator("#frames").bounding_box() == before
    bench.press("t")
    expect(bench.pictures).to_have_js_property("naturalWidth", 1)
    assert dropped
    bench.press("2")

    bench.find({"3": pictured("fails", "Made elsewhere.")}, mode="dev")
    expect(page.locator("#probe [data-key='1']")).to_have_count(0)
    expect(bench.finding).to_contain_text("Saw 3.")
    bench.press("kj")
    expect(bench.finding.get_by_text("Found in dev mode")).to_be_visible()
    bench.expect_stage("app")
    bench.press("t1")
    page.unroute("**/mark/")
    bench.expect_saved()
    assert list(Mark.objects.order_by("pk").values_list("outcome", "finding_shown", "mode")) == [
        ("pass", "", "container"),
        ("partial", "works", "container"),
        ("fail", "fails", "dev"),
    ]


def test_a_finding_that_was_seen_and_then_hidden_still_makes_its_mark_assisted(review):
    bench = review(FAULTLESS)
    bench.select("7")
    expect(bench.finding).to_contain_text("Saw 7.")
    bench.select("8")
    seven = bench.probe.task.criteria.get(key="7")
    bench.probe.misses.create(criterion=seven)
    misses.decide(bench.probe, seven, "hide", None)
    expect(bench.page.locator("#probe > article[data-key='7']")).to_have_count(0)
    bench.press("k3")
    bench.expect_saved()
    assert findings_shown() == {"7": "works"}
    assert wait_for(Evidence.objects.filter(OF_THE_PROBE, text__contains="Saw 7.").first)


def opening(why, key):
    criterion = Criterion.objects.get(key=key)
    return f"{why}\nRequirement: {criterion.title}\nExpected: {criterion.passing}\n\nWhat I did:\n"


def test_a_draft_says_what_was_expected_and_how_to_get_there(review):
    added = Found("works", "Added.", [Recorded("step", "Typed 'Milk'", 1)] * 2)
    looked = Found("fails", "No Milk.", [Recorded("step", "Opened the app", 2)])
    bench = review({"6": added, "7": pictured("works", "Moved."), "9": looked})
    bench.select("9")
    expect(bench.finding).to_contain_text("It has no picture of this, so look for yourself.")
    bench.press("c")
    expect(bench.page.get_by_label("Message to the agent")).to_have_value(
        opening("No Milk.", "9")
        + "1. Person 1: Typed 'Milk' (2 times)\n2. Person 2: Opened the app\n\n"
    )
    bench.page.keyboard.press("Escape")
    bench.press("1")
    expect(bench.page.locator("#broken-reason")).to_have_value("No Milk.")


def test_a_finding_opens_on_its_pictures_of_before_and_after(review):
    pictures = [picture(each) for each in ("Before the restart", "Signing in", "At the end")]
    bench = review({"12": Found("fails", "Gone.", pictures)})
    bench.select("12")
    expect(bench.pictures.filter(visible=True)).to_have_attribute("alt", "At the end")
    bench.page.set_viewport_size({"width": 1920, "height": 1000})
    room = bench.room_for_pictures()
    assert list(room) == ["Before the restart", "At the end"]
    assert min(room.values()) >= LEGIBLE


def test_a_long_draft_opens_on_what_is_wrong(review):
    steps = [Recorded("step", f"Clicked 'Card {number}'", 1) for number in range(20)]
    bench = review({"1": pictured("fails", "It is gone.", *steps)}, mode="dev")
    bench.press("c")
    box = bench.page.get_by_label("Message to the agent")
    expect(box).to_be_focused()
    assert box.evaluate("box => [box.scrollHeight > box.clientHeight, box.scrollTop]") == [True, 0]


def test_a_failure_is_drafted_and_the_recheck_leads_to_exactly_what_changed(review):
    recorded = [Recorded("step", "Typed 'Probe card'", 1), Recorded("console", "No kestrel-9", 1)]
    bench = review(FAULTLESS | {"12": pictured("fails", "The probe's card is gone.", *recorded)})
    page = bench.page
    bench.press("3" * 11 + "c")
    expect(page.get_by_label("Message to the agent")).to_have_value(
        opening("The test's card is gone.", "12")
        + "1. Clicked 'Add' (3 times)\n2. Typed 'Test card'\n\n"
        f"Errors in the browser:\n- No {HIDDEN}\n\n"
    )
    assert not Correction.objects.exists()
    page.keyboard.press("Control+Enter")
    bench.expect_current("13")
    bench.press("33s")
    sent = wait_for(Correction.objects.filter(state="sent").first)
    assert findings_shown()["12"] == "fails"
    assert Mark.objects.get(criterion__key="12").mode == "container"

    revision = answer(sent.grading)
    bench.find({}, status="running")
    expect(bench.finding).to_contain_text("still rechecking")
    expect(page.locator("#probe [data-result]")).to_have_count(0)
    bench.expect_current("12")
    bench.press("s")
    expect(page.locator("#toasts")).to_contain_text("Wait for it, or press s again")

    lost = {key: pictured("fails", f"Lost {key}.") for key in ("5", "11", "13")} | {"14": "unknown"}
    add_findings(bench.probe, revision, FAULTLESS | lost)
    expect(bench.finding).to_contain_text("It failed before the correction. Saw 12.")
    expect(page.locator(".groundwork")).to_be_visible()
    expect(page.locator(".rechecked:visible")).to_have_text(
        [f"Probe: {each} now" for each in ("fails", "fails", "works", "fails", "unknown")]
    )
    bench.press("2")
    bench.expect_current("13")
    bench.expect_stage("finding")  # And not its documentation.
    bench.press("3")
    bench.expect_current("14")
    bench.expect_stage("app")
    bench.press("3")
    bench.expect_current("5")
    assert bench.room_for_pictures()["Now: Lost 5."] >= LEGIBLE
    bench.finding.get_by_role("link", name="Before the correction").click()
    assert bench.room_for_pictures()["Before the correction: Saw 5."] >= LEGIBLE
    assert bench.violations() == []
    bench.press("s")
    bench.expect_current("11")
    bench.press("3")
    bench.expect_current("5")
    bench.press("3")
    expect(page.locator(".entry.current")).to_have_count(0)
    expect(page.get_by_text("worth a recheck")).to_be_hidden()
    bench.press("s")
    expect(page.get_by_text("All done")).to_be_visible()
    rechecked = [each.criterion.key for each in Mark.objects.all() if 1 in each.passed_rounds]
    assert sorted(rechecked) == ["11", "12", "13", "14", "5"]
