"""A working app works in a pane, in Chromium."""

import base64
import hashlib
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmark.sandbox import actions
from benchmark.sandbox.models import Status
from grading.preview import mappings
from grading.preview.panes import pane_path
from tests.preview.support import at, change, expect_mappings, make_grading
from tests.support.engine import BASE_IMAGE

pytestmark = [pytest.mark.browser, pytest.mark.slow]

ECHO = "url => fetch(url).then(reply => reply.json())"
FIRST_MESSAGE = """([kind, url]) => new Promise((resolve, reject) => {
    const source = Object.assign(new window[kind](url), {onerror: reject});
    source.onmessage = ({data}) => (source.close(), resolve(data));
})"""
CORS = "Access-Control-Allow-Origin: http://localhost:3000"
SVG = {"type": "image/svg+xml", "text": "<svg xmlns='http://www.w3.org/2000/svg' width='7'/>"}


def heard_in(frame):
    """What the app heard, once the frame shows its echo."""
    expect(frame.locator("body")).to_contain_text('"target"')
    return frame.evaluate("JSON.parse(document.querySelector('pre').textContent)")


def test_an_ordinary_app_works_with_nothing_adapted(bench, launch, tmp_path):
    export = at("/text", "Content-Disposition: attachment; filename=a.csv", text="a,b")
    html = f"""<p draggable=true ondragstart="event.dataTransfer.setData('text', 'Moved')">Card</p>
        <h2 ondragover="return false"
            ondrop="textContent = event.dataTransfer.getData('text')">To</h2>
        <a href="{export}">CSV</a>
        <form method=post action=/echo enctype=multipart/form-data><input type=file name=f>
        <button>Send</button></form>"""
    page, frame = bench.page, bench.open(launch, at("/", html=html, gzip=1))
    assert frame.evaluate("[document.compatMode, document.scripts.length]") == ["CSS1Compat", 0]
    assert frame.evaluate("new WebSocket('/socket').constructor === WebSocket && WebSocket.OPEN")
    assert frame.evaluate(FIRST_MESSAGE, ["EventSource", "/events"]) == "first"
    assert "localhost:3000" in frame.evaluate(FIRST_MESSAGE, ["WebSocket", "/socket"])

    page.once("dialog", lambda dialog: dialog.accept("Ann"))
    assert frame.evaluate("prompt('Name?')") == "Ann"
    frame.drag_and_drop("p", "h2")
    expect(frame.locator("h2")).to_have_text("Moved")
    page.context.grant_permissions(["clipboard-write"])  # Browsers give it; a headless one may not.
    frame.evaluate("navigator.clipboard.writeText('a link')")

    with page.expect_download() as download:
        frame.click("a")
    assert Path(download.value.path()).read_text() == "a,b"
    with page.expect_popup() as popup:
        frame.evaluate("void open('/?header=Cross-Origin-Opener-Policy: same-origin')")
    expect(popup.value.locator("h1")).to_have_text("Board")

    (tmp_path / "note.txt").write_text("An uploaded note")
    frame.set_input_files("input", tmp_path / "note.txt")
    frame.click("button")
    assert "An uploaded note" in heard_in(frame)["end"]
    expect_mappings(launch)


def test_two_panes_are_two_people_until_one_is_reset(bench, launch):
    lines = [
        "strict=1; SameSite=Strict; HttpOnly; Path=/echo",
        "local=1; Domain=localhost; Secure; SameSite=None",
    ]
    one = bench.open(launch, at("/", *(f"Set-Cookie: {line}" for line in lines)))
    two = bench.open(launch, pane=2, name="two")
    stored = "[localStorage.who, sessionStorage.who, document.cookie]"
    for frame, who in [(one, "a"), (two, "b")]:
        frame.evaluate("who => { localStorage.who = sessionStorage.who = who }", who)
        frame.evaluate("who => { document.cookie = `who=${who}; domain=localhost` }", who)
    assert one.evaluate(stored) == ["a", "a", "local=1; who=a"]
    assert one.evaluate(ECHO, "/echo")["cookie"] == "strict=1; local=1; who=a"
    assert "cookie" not in one.evaluate("fetch('/echo', {credentials: 'omit'}).then(r => r.json())")
    expect_mappings(launch, mappings.COOKIE_DOMAIN)

    bench.page.evaluate(f"one.open('{pane_path(launch.key, 1, path='/after', fresh=True)}')")
    one.wait_for_url("**/after")
    assert one.evaluate(stored) == [None, None, ""]
    assert "cookie" not in one.evaluate(ECHO, "/echo")
    assert two.evaluate(stored) == ["b", "b", "who=b"]

    origin = one.evaluate("origin")
    assert bench.open(launch, name="again").evaluate("origin") == origin


def test_calls_to_the_apps_own_ports_reach_the_launch(bench, launch):
    script = at("/text", type="text/javascript", text="window.loaded = true; var URL = 1")
    export = at("/text", "Content-Disposition: attachment", text="a,b")
    html = f"""<script src="http://localhost:3001{script}"></script>
        <img src="http://localhost:3001{at("/text", **SVG)}">
        <a href="http://localhost:3001{export}">CSV</a>
        <form action="http://localhost:3001/echo"><input name=q value=1></form>"""
    page, frame = bench.page, bench.open(launch, at("/", html=html))
    assert frame.evaluate("[window.loaded, document.images[0].naturalWidth]") == [True, 7]
    hostname = frame.evaluate("location.hostname")
    for host in ["localhost", "127.0.0.1", hostname]:
        assert frame.evaluate(ECHO, f"http://{host}:3000/echo?a=1")["target"] == "/echo?a=1"
        heard = frame.evaluate(ECHO, f"http://{host}:3001{at('/echo', CORS)}")
        assert (heard["host"], heard["origin"]) == ("localhost:3001", "http://localhost:3000")
        socket = ["WebSocket", f"ws://{host}:3001/socket"]
        assert '"host": "localhost:3001"' in frame.evaluate(FIRST_MESSAGE, socket)

    allows = [CORS, "Access-Control-Allow-Credentials: true", "Set-Cookie: id=1"]
    echo = f"http://localhost:3001{at('/echo', *allows)}"
    request = f"new Request('{echo}', {{method: 'POST', body: 'hi', credentials: 'include'}})"
    posted = f"fetch({request}).then(reply => reply.json())"
    assert frame.evaluate(posted)["end"] == "hi"
    by_xhr = """url => { const request = new XMLHttpRequest();
        request.open("GET", url, false); request.withCredentials = true; request.send();
        return JSON.parse(request.response); }"""
    assert frame.evaluate(by_xhr, echo)["cookie"] == "id=1"
    events = f"http://localhost:3001{at('/events', CORS)}"
    assert frame.evaluate(FIRST_MESSAGE, ["EventSource", events]) == "first"

    for action in [
        "document.links[0].click()",
        f"void open('http://localhost:3001{export}', '_blank')",
        f"location.href = 'http://localhost:3001{export}'",
    ]:
        with page.expect_download() as download:
            frame.evaluate(action)
        assert Path(download.value.path()).read_text() == "a,b"

    assert frame.evaluate("[...new FormData(document.forms[0]).keys()]") == ["q"]
    frame.evaluate("document.forms[0].requestSubmit()")
    heard = heard_in(frame)
    assert (heard["host"], heard["target"]) == ("localhost:3001", "/echo?q=1")
    expect_mappings(launch, mappings.direct_call(3000), mappings.direct_call(3001))


def test_a_back_end_without_cors_fails_as_it_would_on_localhost(bench, launch):
    frame = bench.open(launch)
    outcome = "url => fetch(url).then(reply => reply.status, error => error.name)"
    assert frame.evaluate(outcome, f"http://localhost:3001{at('/echo', CORS)}") == 200
    assert frame.evaluate(outcome, "http://localhost:3001/echo") == "TypeError"
    expect_mappings(launch, mappings.direct_call(3001), mappings.no_cors(3001, 3000))


def test_a_page_on_a_second_port_stays_there_until_it_leaves(bench, launch, back_end):
    frame = bench.open(launch)
    frame.evaluate("location.href = 'http://localhost:3001/docs?html=<a href=/more>More</a>'")
    frame.click("a")
    frame.wait_for_url("**/more?*")
    frame.evaluate("history.pushState(null, '', '/routed')")
    heard = frame.evaluate("fetch(new Request('/echo')).then(reply => reply.json())")
    assert heard["referer"] == "http://localhost:3001/routed"
    assert back_end.seen == ["/docs", "/more", "/echo"]
    frame.evaluate("location.href = 'http://localhost:3000/home?a=1'")
    frame.wait_for_url("**/home?a=1")
    assert frame.evaluate(ECHO, "/echo")["host"] == "localhost:3000"


def test_an_app_that_forbids_framing_is_shown_under_the_rest_of_its_policy(bench, launch, new_page):
    code = "window.ran = true"
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    rest = "connect-src http://localhost:3001; frame-ancestors 'none'; upgrade-insecure-requests"
    for number, (policy, runs) in enumerate(
        [
            ("default-src 'none'", False),
            ("script-src 'self'; require-trusted-types-for 'script'", False),
            ("script-src 'unsafe-inline'", True),
            (f"script-src 'strict-dynamic' 'sha256-{digest}'", True),
        ]
    ):
        headers = ["X-Frame-Options: DENY", f"Content-Security-Policy: {policy}; {rest}"]
        path = at("/", *headers, html=f"<script>{code}</script>")
        frame = bench.open(launch, path, name=f"pane{number}")
        assert frame.evaluate("window.ran ?? false") == runs, policy
        assert frame.evaluate(ECHO, f"http://localhost:3001{at('/echo', CORS)}")["method"] == "GET"
    expect_mappings(launch, mappings.FRAMING, mappings.POLICY, mappings.direct_call(3001))
    assert all("inline script" in problem for problem in new_page.problems)
    new_page.problems.clear()


def test_an_app_whose_service_worker_answers_every_page_can_be_opened_again(bench, launch):
    worker = """oninstall = (e) => e.waitUntil(caches.open("a").then((c) => c.add("/shell")));
        onfetch = (event) => {
            if (event.request.mode === "navigate") event.respondWith(caches.match("/shell"));
        };"""
    bench.open(launch).evaluate(
        "url => navigator.serviceWorker.register(url).then(() => navigator.serviceWorker.ready)",
        at("/text", type="text/javascript", text=worker),
    )
    frame = bench.open(launch, "/board/7", name="again")
    assert bench.page.evaluate("again.path") == "/board/7"
    assert frame.evaluate("navigator.serviceWorker.controller !== null")


def test_the_app_appears_by_itself_once_it_is_ready(bench, launch):
    change(launch, status=Status.STARTING, addresses={})
    frame = bench.open(launch, "/board#top")
    expect(frame.locator("h1")).to_have_text("The app is starting")
    change(launch, status=Status.READY, addresses=launch.addresses)
    expect(frame.locator("h1")).to_have_text("Board")
    assert frame.url.endswith("/board#top")


@pytest.mark.engine
def test_an_app_in_a_real_container_works_through_a_restart(bench, study, grader):
    files = {
        "app.py": Path(__file__).with_name("app.py").read_text(),
        "Dockerfile": f"FROM {BASE_IMAGE}\nCOPY app.py /\nEXPOSE 3000 3001\n"
        'CMD ["python", "/app.py", "3000", "3001"]\n',
    }
    grading = make_grading(study, grader, "run-a", files)
    launch = actions.launch(grading.revision, grading.owner_key, "container")
    frame = bench.open(launch, at("/board", "X-Frame-Options: DENY", "Set-Cookie: id=1"))

    def expect_it_to_work():
        expect(frame.locator("h1")).to_have_text("Board", timeout=120_000)
        assert frame.evaluate(ECHO, "/echo")["cookie"] == "id=1"
        assert frame.evaluate(FIRST_MESSAGE, ["EventSource", "/events"]) == "first"
        socket = ["WebSocket", "ws://localhost:3001/socket"]
        assert '"host": "localhost:3001"' in frame.evaluate(FIRST_MESSAGE, socket)

    expect_it_to_work()
    frame.evaluate("localStorage.who = 'a'")
    actions.restart(launch)
    with frame.expect_navigation():
        bench.page.evaluate("one.reload()")
    expect_it_to_work()
    assert frame.evaluate("[localStorage.who, location.pathname]") == ["a", "/board"]
    expect_mappings(launch, mappings.FRAMING, mappings.direct_call(3001))
