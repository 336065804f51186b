"""A picture of a pane shows what the screen did, and the app does not notice it."""

from base64 import b64decode
from pathlib import Path

import pytest

from tests.preview.support import at
from tests.support.pane_pictures import EXPECT_PICTURES, TAKE, page_of, squares_differing

pytestmark = [pytest.mark.browser, pytest.mark.slow]

FEW = 3  # Of 15,000 squares. One short word covers more.
WATCH = """() => {
    window.noticed = [];
    new MutationObserver(() => noticed.push("a change")).observe(
        document, {attributes: true, characterData: true, childList: true, subtree: true});
    for (const type of ["message", "securitypolicyviolation", "error", "resize", "scroll", "blur"])
        addEventListener(type, () => noticed.push(type), true);
}"""


class Camera:
    def __init__(self, bench, launch):
        self.bench, self.launch, self.page = bench, launch, bench.page

    def open(self, html, *headers, name="one", pane=1):
        frame = self.bench.open(self.launch, at("/", *headers, html=html), pane, name)
        self.page.evaluate(EXPECT_PICTURES, name)
        frame.evaluate("document.fonts.ready")
        return frame

    def screen(self):
        # Playwright hides the caret by changing the page.
        return self.page.locator("[name=one]").screenshot(caret="initial")

    def take(self, names=("one",), then="null"):
        pictures, missing = self.page.evaluate(f"names => ({TAKE})(names, {then})", list(names))
        return [b64decode(picture) for picture in pictures], missing

    def differing(self, screen, then="null"):
        (picture,), _ = self.take(then=then)
        return squares_differing(self.page, screen, picture)


@pytest.fixture
def camera(bench, launch):
    return Camera(bench, launch)


@pytest.mark.parametrize("name", ["styles", "scrolled", "layers", "media"])
def test_a_picture_is_like_the_screen_and_the_app_notices_nothing(camera, app, name):
    frame = camera.open(page_of(name))
    screen = camera.screen()
    frame.evaluate(WATCH)
    assert camera.differing(screen) <= FEW
    assert frame.evaluate("[noticed, window.made === 2, parent.length]") == [[], False, 1]
    asked = len(app.seen)
    frame.evaluate("document.querySelector('h1').textContent = 'Bored'; scrollBy(0, 9)")
    assert camera.differing(screen) > FEW
    assert len(app.seen) == asked


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_fields_show_their_values_and_the_pointer_and_focus_their_effects(camera, scheme):
    camera.page.emulate_media(color_scheme=scheme)
    frame = camera.open(page_of("forms") + "<style>* { caret-color: transparent }</style>")
    frame.fill("#typed", "Typed since")
    frame.hover("#pointed")
    assert camera.differing(camera.screen()) <= FEW


def test_files_come_from_the_browsers_cache(camera, app):
    frame = camera.open(
        "<style>@font-face { font-family: Own; src: url(/font) } h1 { font-family: Own }"
        "@font-face { font-family: Idle; src: url(/idle) } b { background: url(/idle) }</style>"
    )
    frame.wait_for_function("[...document.fonts].some(({status}) => status === 'loaded')")
    asked = list(app.seen)
    assert camera.differing(camera.screen()) <= FEW
    assert app.seen == asked


def test_another_sites_web_font_is_drawn_and_a_sheet_that_cannot_be_read_is_owned_up_to(
    camera, new_page
):
    font = next(Path("/usr/share/fonts").rglob("DejaVuSansMono-Bold.ttf")).read_bytes()
    sheet = "@font-face { font-family: 'Far'; src: url(far.ttf) } h1 { font-family: Far }"
    files = {"a.css": sheet, "far.ttf": font, "closed.css": "h1 { background: red }"}

    def answer(route):
        name = route.request.url.rpartition("/")[2]
        allowed = "https://site.example" if name == "closed.css" else "*"
        headers = {"access-control-allow-origin": allowed, "content-type": "text/css"}
        route.fulfill(body=files[name], headers=headers)

    camera.page.context.route("https://fonts.example/*", answer)
    frame = camera.open("<link rel=stylesheet href=https://fonts.example/a.css>")
    assert camera.differing(camera.screen()) <= FEW

    new_page.provokes("closed.css' from origin 'null' has been blocked by CORS")
    frame.add_style_tag(url="https://fonts.example/closed.css")
    (picture,), _ = camera.take()
    height = "async (bytes) => (await createImageBitmap(new Blob([new Uint8Array(bytes)]))).height"
    assert camera.page.evaluate(height, list(picture)) > 400  # By the line that says so.


def test_it_works_under_a_strict_policy_and_shows_only_what_the_policy_let_through(camera):
    policy = "Content-Security-Policy: default-src 'self'; require-trusted-types-for 'script'"
    html = (
        "<link rel=stylesheet href='/text?type=text/css&text=h1{background:teal}'><input value=a>"
    )
    frame = camera.open(html, policy)
    frame.evaluate("document.querySelector('input').style.background = 'gold'")
    screen = camera.screen()
    frame.evaluate(WATCH)
    assert camera.differing(screen) <= FEW
    assert frame.evaluate("noticed") == []


@pytest.mark.parametrize(
    "show",
    [
        "field.type = 'text'",
        "field.replaceWith(Object.assign(document.createElement('input'), {value: field.value}))",
    ],
)
def test_a_password_is_dots_even_once_it_is_shown(camera, show):
    frame = camera.open("<input id=field type=password><style>input { font-size: 30px }</style>")
    frame.fill("#field", "WMWMWMWM")
    frame.click("h1")
    dotted = camera.screen()
    frame.evaluate(show)
    assert squares_differing(camera.page, dotted, camera.screen()) > FEW
    assert camera.differing(dotted) <= FEW


def test_a_password_that_the_page_repeats_is_dots(camera):
    frame = camera.open("<input id=field type=password><h2>Hello <b id=out>••••••••</b></h2>")
    camera.page.evaluate("""async () => {
      const { listen } = await import("/static/js/workbench/reports.js");
      listen(one, { record: () => (window.heard = true), onLoad() {} });
    }""")
    frame.fill("#field", "WMWMWMWM")
    frame.click("h1")
    camera.bench.until("window.heard")
    dotted = camera.screen()
    frame.evaluate("out.textContent = field.value")
    assert squares_differing(camera.page, dotted, camera.screen()) > FEW
    assert camera.differing(dotted) <= FEW


def test_links_look_like_links(camera):
    camera.open(
        "<style>a { font: bold 30px sans-serif } .own:link { color: red } .bare { color: green }"
        "</style><a href=/1>Plain</a> <a href=/2 class=own>Own</a> <a href=/3 class=bare>Bare</a>"
    )
    assert camera.differing(camera.screen()) <= FEW


def test_a_shown_password_is_dots_in_a_frame_inside_the_app_too(camera):
    inner = at(
        "/inner", html="<input id=field type=password style='font-size: 30px; width: 200px'>"
    )
    frame = camera.open(f"<iframe src='{inner}'></iframe>")
    field = frame.frame_locator("iframe").locator("#field")
    field.fill("WMWMWMWM")
    frame.click("h1")
    field.evaluate("field => field.type = 'text'")
    (shown,), _ = camera.take()
    assert squares_differing(camera.page, shown, camera.screen()) > FEW
    field.evaluate("field => field.type = 'password'")
    assert camera.differing(shown) <= FEW


@pytest.mark.parametrize(
    "then",
    ["frame.width = 300", "frame.parentNode.hidden = true", "document.querySelector('a').focus()"],
)
def test_a_picture_is_of_the_moment_whatever_the_workbench_does_next(camera, then):
    editor = """<input id=editor style='position: fixed; top: 90px; caret-color: transparent'
        onblur='this.remove()'><script>onresize = () => window.list?.remove()</script>"""
    frame = camera.open(page_of("scrolled") + editor)
    frame.click("#editor")
    assert camera.differing(camera.screen(), f"(frame) => {{ {then} }}") <= FEW
    assert camera.page.evaluate("document.querySelector('[name=one]').style.minWidth") == ""


def test_what_cannot_be_drawn_is_hatched_rather_than_left_blank(camera):
    frame = camera.open("<iframe sandbox srcdoc='' style='border: 0'></iframe>")
    screen = camera.screen()
    assert camera.differing(screen) > FEW
    frame.evaluate("document.querySelector('iframe').style.visibility = 'hidden'")
    assert camera.differing(screen) <= FEW


def test_two_crowded_panes_fit_in_a_fourteenth_of_two_megabytes(camera):
    crowd = """<canvas id=noise width=1100 height=700></canvas><script>
        const pixels = new ImageData(1100, 700);
        pixels.data.forEach((_, at) => (pixels.data[at] = Math.random() * 255));
        noise.getContext("2d").putImageData(pixels, 0, 0)</script>"""
    camera.open(crowd)
    camera.open(crowd, name="two", pane=2)
    pictures, _ = camera.take(["one", "two"])
    assert [picture[8:12] for picture in pictures] == [b"WEBP", b"WEBP"]
    assert sum(map(len, pictures)) < 2_000_000 / 14


def test_a_pane_that_cannot_be_pictured_says_why(camera):
    camera.open("<script>document.write('<p>Row</p>'.repeat(20000))</script>")
    other = camera.open("", name="two", pane=2)
    with other.expect_navigation():
        other.evaluate("location.href = '/text?text=No page'")
    pictures, missing = camera.take(["one", "two"])
    assert pictures == []
    assert missing[0] == "No picture was kept of pane 1: its page is too large to copy."
    assert missing[1].startswith("No picture was kept of pane 2: its page did not answer.")


@pytest.mark.parametrize(
    "forged",
    [
        "new Blob(['<script>top.ran = true</' + 'script>'], {type: 'image/webp'})",
        "({...copy, tree: {...copy.tree, children: [{tag: 'script', space: copy.tree.space,"
        " attributes: {}, children: ['document.documentElement.remove()']},"
        " ...copy.tree.children]}})",
    ],
)
def test_what_an_app_sends_in_place_of_a_copy_never_runs_or_is_kept(camera, forged):
    frame = camera.open("")
    screen = camera.screen()
    frame.evaluate(f"""() => {{
        const {{ postMessage }} = MessagePort.prototype;
        MessagePort.prototype.postMessage = function (copy) {{ postMessage.call(this, {forged}) }};
    }}""")
    pictures, missing = camera.take()
    if "Blob" in forged:
        assert (pictures, len(missing)) == ([], 1)
    else:
        assert squares_differing(camera.page, screen, pictures[0]) <= FEW
