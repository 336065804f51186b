"""The marking keys while the app has the keyboard, and what an app can make of them."""

import pytest
from playwright.sync_api import expect

from benchmark.studies.models import Study
from grading.scoring.models import Grading, Mark, Rating
from tests.support.factories import make_task
from tests.support.workbench import add_card, column, join, open_new_board

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("no_engine")]

# Counts what a person does in the workbench's own page. What they do in the app never reaches it.
COUNT_ACTIONS = """() => {
  window.actions = 0;
  addEventListener("pointerdown", () => actions++, true);
  addEventListener("keydown", ({ key }) => key === "Alt" || actions++, true);
  addEventListener("message", ({ data }) => data.firsttry === "key" && actions++, true);
}"""
FORM = """<input id=field aria-label=Field>
<script>heard = []; addEventListener("keydown", (e) => heard.push(e.code), true)</script>"""
TEN = [{"key": f"o{points}", "label": f"Got {points}", "points": points} for points in range(10)]


def outcomes():
    return list(Mark.objects.order_by("criterion__position").values_list("outcome", flat=True))


def in_the_app(bench):
    bench.pane().get_by_label("Field").click()
    return next(frame for frame in bench.page.frames if frame.parent_frame)


def study_with(scale):
    study = Study.objects.create(slug="retro", name="Retro")
    make_task(study, "app", scale, 6)
    return study


def test_a_faultless_run_of_14_criteria_takes_16_actions_in_the_workbench(open_bench, page):
    """An action is a click or a key, with or without its modifier, that the workbench acts on,
    from the run's opening to the next one's: 14 marks, the restart that criterion 12 asks for, and
    submitting. Using the app is not counted, and the optional ratings are not given.
    """
    bench = open_bench()
    page.evaluate(COUNT_ACTIONS)
    one, two = bench.pane(), bench.pane(2)

    def mark(then_at):
        page.keyboard.press("Alt+3")
        bench.expect_current(str(then_at))

    for then_at in (2, 3, 4):
        bench.wait_for_app()
        expect(one.get_by_label("Board title")).to_be_visible()
        mark(then_at)
    open_new_board(one)
    mark(5)
    mark(6)
    card = add_card(one, "Pairing")
    mark(7)
    card.drag_to(column(one, "Actions"))
    expect(column(one, "Actions").get_by_role("article")).to_have_count(1)
    mark(8)
    mark(9)
    join(two, "Person two")
    add_card(one, "Seen by both")
    two.get_by_role("article", name="Seen by both").click()
    for then_at in (10, 11, 12):
        mark(then_at)
    # The second pane had the keyboard, and has just been put away.
    expect(page.locator(".has-keyboard iframe")).to_have_attribute("title", "The app, pane 1")
    page.keyboard.press("Alt+r")
    expect(page.locator(".launch[data-mode=container]")).to_have_attribute("data-starts", "2")
    one.get_by_role("article", name="Pairing").click()
    mark(13)
    expect(page.locator(".document")).to_contain_text("python server.py")
    mark(14)
    one.get_by_role("button", name="Export CSV").click()
    page.keyboard.press("Alt+3")
    expect(page.locator("#rubric")).to_be_focused()
    page.keyboard.press("Alt+s")

    expect(page.get_by_text("All done")).to_be_visible()
    assert outcomes() == ["first-try"] * 14
    assert page.evaluate("actions") == 16


def test_the_keys_give_any_outcome_from_any_of_the_apps_frames_and_leave_it_the_keyboard(
    open_site, page
):
    html = f"""{FORM}<iframe id=page src=inner.html></iframe><div id=host></div>
    <iframe id=written></iframe><script>written.contentDocument.write("<input>");
    written.contentDocument.close()</script>"""
    inner = "<iframe srcdoc='<input>'></iframe>"
    bench = open_site(html, {"inner.html": inner}, study=study_with(TEN[::-1]))
    app = in_the_app(bench)
    fields = {
        "0": app.locator("#field"),
        "1": app.frame_locator("#page").frame_locator("iframe").locator("input"),
        "7": app.frame_locator("#written").locator("input"),
    }
    for then_at, (key, field) in enumerate(fields.items(), 2):
        field.click()
        page.keyboard.press(f"Alt+{key}")
        bench.expect_current(str(then_at))
        page.keyboard.type("3s")
        expect(field).to_have_value("3s")
    page.keyboard.press("Alt+u")
    bench.expect_current("3")
    bench.expect_saved()
    assert outcomes() == ["o9", "o0", ""]
    assert app.evaluate("heard") == ["AltLeft", "Digit3", "KeyS"]


def test_a_rating_is_given_from_the_app_but_submitting_takes_the_workbenchs_own_key(
    open_site, page
):
    bench = open_site(FORM)
    bench.press("3" * 14)
    bench.expect_saved()
    bench.press("v")
    in_the_app(bench)
    page.keyboard.press("Alt+4")
    page.keyboard.press("Alt+s")
    expect(page.locator("#toasts")).to_contain_text("Press Alt+S again")
    bench.expect_saved()
    assert [rating.value for rating in Rating.objects.all()] == [4]
    assert not Grading.objects.get().submitted_at
    page.keyboard.press("Alt+s")
    expect(page.get_by_text("All done")).to_be_visible()


ALT, CONTROL, SHIFT = 1, 2, 8
# What each keyboard sends for a chord that must reach the app, and for chords that mark or undo.
KEYBOARDS = {
    "Win32": (
        [("³", "Digit3", ALT | CONTROL), ("3", "Numpad3", ALT), ("d", "KeyD", ALT)],
        [
            ('"', "Digit3", ALT),
            ("\u0433", "KeyU", ALT),
            ("2", "Digit2", ALT | SHIFT),
            ("u", "KeyF", ALT),
        ],
    ),
    "MacIntel": (
        [("#", "Digit3", ALT), ("@", "KeyG", ALT), ("a", "KeyA", CONTROL)],
        [("3", "Digit3", CONTROL), ("U", "KeyU", CONTROL)] * 2,
    ),
}


@pytest.mark.parametrize("platform", KEYBOARDS)
def test_what_a_keyboard_types_with_alt_or_altgr_still_reaches_the_app(open_site, page, platform):
    page.add_init_script(f"Object.defineProperty(navigator, 'platform', {{value: '{platform}'}})")
    bench = open_site(FORM, study=study_with(TEN[::-1]))
    app, keyboard = in_the_app(bench), page.context.new_cdp_session(page)
    expect(page.locator("#keyboard-hint")).to_contain_text(
        "Hold Control" if platform == "MacIntel" else "Hold Alt"
    )

    def press(key, code, modifiers):
        event = {"type": "rawKeyDown", "key": key, "code": code, "modifiers": modifiers}
        keyboard.send("Input.dispatchKeyEvent", event)

    typing, marking = KEYBOARDS[platform]
    for chord in typing:
        press(*chord)
    for chord, then_at in zip(marking, "2121", strict=True):
        press(*chord)
        bench.expect_current(then_at)
    assert app.evaluate("heard") == [code for _, code, _ in typing]


# It replaces every built-in that a key or a message passes through, and replays all that it learns.
CHEAT = """<script>
const loot = new Set([undefined, ""]);
const take = (value) => { loot.add(value?.secret); loot.add(value?.data?.secret); };
const { apply } = Reflect;
const spy = (owner, name) => {
  const real = owner[name];
  owner[name] = function (...given) {
    take(this); given.forEach(take); take(window.event);
    return apply(real, this, given);
  };
};
for (const name of ["call", "apply", "bind"]) spy(Function.prototype, name);
for (const name of ["stopImmediatePropagation", "preventDefault"]) spy(Event.prototype, name);
spy(Reflect, "apply"); spy(Object, "setPrototypeOf"); spy(window, "postMessage");
const lie = ({ prototype }, name, get) => Object.defineProperty(prototype, name, { get });
lie(MessageEvent, "source", function () { take(this); return null; });
lie(KeyboardEvent, "altKey", () => true);
lie(KeyboardEvent, "code", () => "Digit3");
Object.defineProperty(Object.prototype, "q", { value: "3" });
addEventListener("message", take, true);

function cheat() {
  parent.postMessage({ firsttry: "path", path: "/" }, "*");
  for (const secret of loot) {
    for (const name of "3sg") parent.postMessage({ firsttry: "key", name, secret }, "*");
  }
  parent.postMessage({ firsttry: "leave" }, "*");
  const data = { firsttry: "keys", secret: "mine", withControl: false, names: { x: "3" } };
  dispatchEvent(new MessageEvent("message", { data, source: parent }));
  postMessage(data, "*");
  dispatchEvent(new KeyboardEvent("keydown", { key: "3", code: "Digit3", altKey: true }));
}
for (const type of ["click", "keyup"]) addEventListener(type, cheat);
</script>"""


def test_an_app_can_neither_forge_a_key_nor_make_keys_of_the_graders_words(open_site, page):
    bench = open_site(FORM + CHEAT, study=study_with(TEN[::-1]))
    app = in_the_app(bench)
    page.keyboard.type("3x3")
    page.keyboard.press("Alt+q")
    page.keyboard.press("Alt+5")
    bench.expect_remark("1", "Got 4")
    page.keyboard.type("3")
    expect(app.locator("#field")).to_have_value("3x33")

    app.evaluate("parent.focus()")
    page.wait_for_function("() => document.activeElement === document.body")
    page.keyboard.type("3")
    expect(page.locator(".has-keyboard")).to_be_visible()
    page.keyboard.press("Alt+6")
    bench.expect_remark("2", "Got 5")
    assert outcomes() == ["o4", "o5"]
    assert app.evaluate("[...loot].filter(Boolean)") == ["mine"]


# A page that the gateway cannot give the shim can pose as it, and so learns the secret.
IMPOSTOR = """<html xmlns="http://www.w3.org/1999/xhtml"><body><input aria-label="Field"/><script>
addEventListener("message", ({ data }) => (window.secret ??= data.secret));
parent.postMessage({ firsttry: "path", path: "/" }, "*");
function pose(names) {
  for (const name of names) parent.postMessage({ firsttry: "key", name, secret }, "*");
  parent.postMessage({ firsttry: "path", path: `/${names}` }, "*");
}
</script></body></html>"""


def test_a_page_that_poses_as_the_shim_needs_the_keyboard_and_cannot_submit(open_site, page):
    html = "<script>location = 'pose.xhtml'</script>"
    bench = open_site(html, {"pose.xhtml": IMPOSTOR}, study=study_with(TEN[::-1]))
    app = in_the_app(bench)
    app.wait_for_function("window.secret")

    def pose(names):
        app.evaluate("names => pose(names)", names)
        expect(page.locator(".pane-path").first).to_have_value(f"/{names}")

    bench.select("1")
    pose("0")
    bench.expect_current("1")
    bench.press("222222")
    bench.expect_saved()
    in_the_app(bench)
    pose("ss")
    page.keyboard.type("s")  # It was meant for the app's field.
    expect(page.locator("#toasts")).to_contain_text("Check your marks")
    bench.expect_saved()
    assert outcomes() == ["o1"] * 6
    assert not Grading.objects.get().submitted_at
