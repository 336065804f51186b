"""The same page runs straight on ports of localhost and in a pane, and all must be alike."""

import json
import re
from collections import defaultdict

import pytest

from grading.preview import admissions
from tests.preview.support import at, change, page_script

pytestmark = [pytest.mark.browser, pytest.mark.slow]

HEARD = (
    *("method", "origin", "cookie", "accept", "content-type", "authorization", "last-event-id"),
    *("access-control-request-method", "access-control-request-headers", "sec-fetch-dest"),
)
REGISTER = """async (url) => {
    const { serviceWorker } = navigator;
    const before = [serviceWorker.controller, await serviceWorker.getRegistrations()];
    await serviceWorker.register(url);
    const { active } = await serviceWorker.ready;
    return [...before, active.scriptURL === origin + url];
}"""
WORKERS = {
    "passes": "onfetch = (event) => event.respondWith(fetch(event.request))",
    "ignores": "onfetch = () => {}",
}


@pytest.fixture
def compare(bench, launch, app, back_end, new_app, new_page, closed_port):
    """Runs a function on each, and returns what it gave on localhost once they are found alike."""

    def outcome(frame, run, apps, ports):
        ports = {**ports, "closed": closed_port}
        seen, heard = run(frame, ports), defaultdict(list)
        for name, each in zip(["front", "back"], apps, strict=True):
            for request in each.heard:
                # Browsers try a request again themselves if a connection was not a fresh one.
                if (path := request["target"].partition("?")[0]) not in ("/favicon.ico", "/reset"):
                    heard[name + path].append({h: request[h] for h in HEARD if h in request})
        # A pane stands for a tab, so the app is told of no frame.
        text = json.dumps({**seen, **heard}).replace('dest": "iframe"', 'dest": "document"')
        for name, port in ports.items():
            text = re.sub(rf"localhost:{port}\b", name, text)
        return json.loads(text)

    def run_both(run, *, with_requests=True):
        apps, page = [new_app(), new_app()], new_page()
        page.goto(f"http://localhost:{apps[0].server_port}/")
        straight = outcome(
            page, run, apps, {"front": apps[0].server_port, "back": apps[1].server_port}
        )
        shown = outcome(bench.open(launch), run, [app, back_end], {"front": 3000, "back": 3001})
        names = [n for n in {**straight, **shown} if with_requests or "/" not in n]
        unlike = [n for n in names if straight.get(n) != shown.get(n)]
        assert not unlike, "\n".join(f"{n}\n  {straight.get(n)}\n  {shown.get(n)}" for n in unlike)
        return straight

    return run_both


def test_calls_between_ports(compare):
    seen = compare(lambda frame, ports: frame.evaluate(page_script("calls"), ports))
    assert seen["fetch json"][0][0] == 200
    assert seen["fetch jsonNotAllowed"][0] == seen["closedPort"][0] == "failed: TypeError"
    assert [each["method"] for each in seen["back/text/xhr-put"]] == ["OPTIONS", "PUT"]


def test_an_app_notices_nothing_of_the_recording(compare):
    def run(frame, ports):
        page = getattr(frame, "page", frame)
        page.on("dialog", lambda dialog: dialog.accept("Ann"))
        frame.evaluate(page_script("watched"))
        frame.get_by_label("Text").click()
        page.keyboard.type("a\tb\n")
        frame.get_by_text("Add").dblclick()
        frame.get_by_text("Card").drag_to(frame.get_by_text("Column"))
        with page.expect_download() as download:
            attached = at("/text/file", "Content-Disposition: attachment", text="a,b")
            frame.evaluate("url => void (location.href = url)", attached)
        return {"file": download.value.path().read_text(), **frame.evaluate("finish()")}

    seen = compare(run)
    assert {"drop", "submit", "dblclick"} < {event[0] for event in seen["events"]}
    assert (seen["unhandled"], seen["returned"][-2:]) == (["TypeError"], [True, "Ann"])
    assert (seen["file"], len(seen["front/text/file"])) == ("a,b", 1)


def test_calls_need_no_service_worker(compare, bench):
    bench.page.add_init_script(
        "delete Navigator.prototype.serviceWorker; delete ServiceWorkerContainer"
    )
    compare(lambda frame, ports: frame.evaluate(page_script("calls"), ports))


def test_files_and_workers_that_name_localhost(compare):
    seen = compare(lambda frame, ports: frame.evaluate(page_script("files"), ports))
    failed = {name for name, outcome in seen.items() if "failed" in json.dumps(outcome)}
    assert failed == {
        *("importWithoutCors", "fontWithoutCors", "imageWithoutCors", "imageKeptToItsOrigin")
    }


@pytest.mark.parametrize("worker", WORKERS)
def test_an_app_with_a_service_worker_of_its_own(compare, worker):
    def run(frame, ports):
        url = at("/text", type="text/javascript", text=WORKERS[worker])
        registered = frame.evaluate(REGISTER, url)
        frame.goto(frame.url)
        assert frame.evaluate("navigator.serviceWorker.controller.scriptURL").endswith(url)
        calls = frame.evaluate(page_script("calls"), ports)
        return {"registered": registered, **calls, **frame.evaluate(page_script("files"), ports)}

    assert compare(run, with_requests=False)["registered"] == [None, [], True]


def test_nothing_reaches_a_server_on_the_graders_own_machine(bench, launch, new_app, new_page):
    new_page.provokes("importScripts", "Content Security Policy")
    graders_own, frame = new_app(), bench.open(launch)
    port = graders_own.server_port
    for script in ["files", "calls"]:
        frame.evaluate(page_script(script), {"front": 3000, "back": port, "closed": port})
    for host in [
        "127.0.0.1",
        "127.1",
        "0.0.0.0",
        "api.localhost",
        "localhost.",
        "[::ffff:127.0.0.1]",
    ]:
        assert (
            frame.evaluate("url => fetch(url).catch(e => e.name)", f"http://{host}:{port}/")
            == "TypeError"
        )
    frame.evaluate(
        "url => fetch(url).catch(() => {})",
        at("/text", f"Location: http://localhost:{port}/", status=302),
    )
    url = f"http://localhost:{port}/"
    html = f"""<iframe src={url}></iframe><object data={url}></object><embed src={url}>
        <video src={url}></video><link rel=preload as=fetch href={url}><iframe id=blank></iframe>
        <script>new blank.contentWindow.WebSocket("ws://localhost:{port}/");
        blank.contentWindow.fetch("{url}").catch(() => {{}});
        navigator.sendBeacon("{url}")</script>"""
    bench.open(launch, at("/", html=html), name="parsed").evaluate("fetch('/text')")
    assert graders_own.heard == []


def test_a_loaded_page_reaches_a_port_that_opens_late(bench, launch, new_app, monkeypatch):
    monkeypatch.setattr(admissions, "RECHECK_SECONDS", 600)
    frame, late = bench.open(launch), new_app()
    url = f"http://localhost:4000{at('/text', 'Access-Control-Allow-Origin: *')}"
    outcome = "url => fetch(url).then(reply => reply.status, error => error.name)"
    assert frame.evaluate(outcome, url) == "TypeError"
    change(launch, addresses={**launch.addresses, "4000": late.address})
    assert frame.evaluate(outcome, url) == 200
    change(launch, addresses={})
    frame.goto(frame.url)
    assert frame.evaluate(outcome, "/text") == "TypeError"
