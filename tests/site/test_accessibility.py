"""Every page in the URL configuration against WCAG 2.2 AA, as far as axe-core can tell."""

from functools import partial
from importlib.resources import files

import pytest
from django.db import transaction
from django.template.loader import render_to_string

from tests.blinding.planted import plant
from tests.blinding.routes import CLASS_OF
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.routes import addresses, client_for, routes

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

AXE = files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
VIOLATIONS = """async (runOnly) => {
    // As a person meets it: drawn, which is when the page finds its boxes that scroll.
    await new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn)));
    const { violations } = await axe.run({ runOnly, iframes: false, resultTypes: ["violations"] });
    return violations.flatMap(({ id, nodes }) =>
        nodes.map(({ target, failureSummary }) => `${id} at ${target}: ${failureSummary}`));
}"""
# Null once the focus has left the page's last stop. A hidden field's label shows the focus for it.
FAULT_OF_FOCUS = """() => {
    const stop = document.activeElement;
    if (stop === document.body) return null;
    const shows = (each) => {
        const { outlineStyle, outlineWidth, opacity } = getComputedStyle(each);
        const isOutlined = outlineStyle !== "none" && outlineWidth !== "0px";
        return isOutlined && opacity !== "0" && each.getBoundingClientRect().width > 1;
    };
    const isShown = [stop, ...(stop.labels ?? [])].some(shows);
    return isShown ? "" : `No focus shows on ${stop.outerHTML.slice(0, 120)}`;
}"""
UNFOLD = "document.querySelectorAll('details:not(.menu)').forEach((each) => (each.open = true))"
# Who visits a route, by its class. The lead visits the others.
VISITOR = {
    "public": "anonymous",
    "grader": "grader",
    "own grading": "grader",
    "own dispute": "adjudicator",
    "member": "sealed",
}
# The pages with the most colours, whose contrast is checked in the dark scheme too.
COLOURFUL = {"workbench", "dispute", "run", "mark-page", "transcript", "launches", "report"}
MAIN = {"sign-in", "workbench", "runs", "report"}


def pages(planted, only):
    """The name, visitor, address and status of each route that answers with a whole page."""
    clients = {who: client_for(person) for who, person in planted.people.items()}
    for name, route in routes():
        who = VISITOR.get(CLASS_OF[name], "lead")
        for address, whose in addresses(planted, route):
            if whose not in (None, who) or (only and name not in only):
                continue
            with transaction.atomic():
                response = clients[who].get(address)
                start = response.getvalue()[:100].lstrip().lower()
                transaction.set_rollback(True)
            is_file = "attachment" in response.get("Content-Disposition", "")
            if start.startswith(b"<!doctype html") and not is_file:
                yield name, who, address, response.status_code


@pytest.fixture
def tour(live, new_page):
    """Opens each page in turn, and gives its name and its tab."""
    planted = plant()

    def visit(only=(), **options):
        tabs = {}
        for name, who, address, status in list(pages(planted, only)):
            if who not in tabs:
                tabs[who] = new_page(**options)
                tabs[who].add_init_script(AXE)
                if person := planted.people[who]:
                    live.sign_in(tabs[who], person)
            if status != 200:
                new_page.provokes(f"^{status} GET {address}$")
            tab = tabs[who]
            tab.goto(live.url + address)
            if name == "api-docs":
                tab.locator(".opblock").first.wait_for()
            yield name, tab

    return visit


@pytest.mark.parametrize(
    "only", [MAIN, pytest.param((), marks=pytest.mark.slow)], ids=["main", "all"]
)
def test_no_page_breaks_a_rule_of_accessibility(tour, only):
    found = {}
    for name, tab in tour(only):
        found[name] = tab.evaluate(VIOLATIONS, WCAG)
        if name in COLOURFUL:
            tab.emulate_media(color_scheme="dark")
            found[f"{name}, dark"] = tab.evaluate(VIOLATIONS, ["color-contrast"])
            tab.emulate_media(color_scheme="light")
    assert found.keys() >= MAIN
    assert_none(found)


@pytest.mark.slow
@pytest.mark.parametrize("width", [390, 1280, 1920])
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_nor_does_one_unfolded_at_any_width_in_either_scheme(tour, scheme, width):
    found = {}
    for name, tab in tour(color_scheme=scheme, viewport={"width": width, "height": 900}):
        tab.evaluate(UNFOLD)
        found[name] = tab.evaluate(VIOLATIONS, WCAG)
    assert_none(found)


@pytest.mark.slow
def test_every_stop_of_the_tab_key_shows_and_none_is_a_trap(tour):
    found = {}
    for name, tab in tour():
        found[name] = []
        for _ in range(300):
            tab.keyboard.press("Tab")
            fault = tab.evaluate(FAULT_OF_FOCUS)
            if fault is None:
                break
            found[name] += [fault] if fault else []
        else:
            found[name].append("The focus never leaves the page.")
    assert_none(found)


def test_the_debrief_and_the_error_pages_break_no_rule_either(live, page, new_page):
    new_page.provokes("^403 POST ")
    study = make_study()
    run = make_run(study, "only-run", {"model": "Wombat 9"})
    study.guess_factor = study.factors.get()
    study.save()
    grader = make_person("grader", study, "grader")
    grading = make_submitted(run, grader=grader, debrief_due=True)
    page.add_init_script(AXE)
    live.sign_in(page, grader).goto(f"{live.url}/grade/{grading.code}/debrief/")
    found = {"debrief": page.evaluate(VIOLATIONS, WCAG)}

    page.locator("main [name=csrfmiddlewaretoken]").evaluate("(token) => token.remove()")
    page.get_by_label("No idea").press("Enter")
    page.get_by_text("That form was out of date").wait_for()
    found["403"] = page.evaluate(VIOLATIONS, WCAG)
    for status in (500, 503):
        body = render_to_string(f"{status}.html", {"outage": "The database is away."})
        page.route("**/fault/", partial(fulfil, body))
        page.goto(f"{live.url}/fault/")
        page.get_by_text(f"Error {status}").wait_for()
        found[str(status)] = page.evaluate(VIOLATIONS, WCAG)
    assert_none(found)


def fulfil(body, route, *_):
    route.fulfill(body=body, content_type="text/html")


def assert_none(found):
    lines = [f"{name}: {' '.join(each.split())}" for name in found for each in found[name]]
    assert not lines, "\n".join(lines)
