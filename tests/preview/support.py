"""Ways to use a pane: as a script would, and in a frame of a dashboard page."""

import socket
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import httpx
from django.conf import settings
from django.test import Client
from websockets.sync.client import connect

from benchmark.sandbox import folders
from benchmark.sandbox.models import Launch, Status, new_key
from grading.preview.panes import FRAME_ALLOW, FRAME_SANDBOX, pane_path
from tests.support import factories
from tests.support.servers import wait_for

NAVIGATION = {"Sec-Fetch-Mode": "navigate"}
BY_THE_SHIM = {"Accept": "*/*, firsttry/..3000.cors.same-origin."}


def page_script(name):
    return (Path(__file__).parent / "pages" / f"{name}.js").read_text(encoding="utf-8")


def at(path, *headers, **query):
    """A path of the test app, which will reply with these headers."""
    return f"{path}?{urlencode([*(('header', line) for line in headers), *query.items()])}"


def make_grading(study, grader, name, files=None):
    run = factories.make_run(study, name, files=files or {"README.md": name})
    revision = run.revisions.get()
    return run.gradings.create(study=study, grader=grader, grader_name="a", revision=revision)


@contextmanager
def launch_of(grading, apps):
    """A ready launch whose ports lead to test apps. The first serves its pages."""
    key = new_key()
    with folders.lock(key):  # The sandbox stops a launch that no process looks after.
        yield Launch.objects.create(
            key=key,
            revision=grading.revision,
            owner=grading.owner_key,
            mode="container",
            status=Status.READY,
            port=next(iter(apps)),
            addresses={str(port): app.address for port, app in apps.items()},
        )


def change(launch, **fields):
    Launch.objects.filter(pk=launch.pk).update(**fields)


def expect_mappings(launch, *sentences):
    def recorded():
        return sorted(Launch.objects.get(pk=launch.pk).mappings)

    wait_for(lambda: len(recorded()) >= len(sentences), 10)
    assert recorded() == sorted(sentences)


def ask_dashboard(live, client, path, headers=None):
    """The reply to a GET, in the session of Django's test client."""
    cookie = "; ".join(f"{name}={cookie.value}" for name, cookie in client.cookies.items())
    headers = {"Cookie": cookie, **(headers or {})}
    url = f"http://127.0.0.1:{live.port}{path}"
    return httpx.get(url, headers=headers, trust_env=False, verify=False, timeout=20)


class Visitor:
    """A person in a pane, without a browser."""

    def __init__(self, live, person, launch, pane=1):
        self.port = live.port
        self.dashboard = Client()
        self.dashboard.force_login(person)
        opened = ask_dashboard(live, self.dashboard, pane_path(launch.key, pane))
        entry = urlsplit(opened.headers["location"])
        self.host, self.origin = entry.netloc, f"http://{entry.netloc}"
        self.entry = f"{entry.path}?{entry.query}"
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{live.port}", trust_env=False, verify=False, timeout=20
        )
        self.cookie = ""
        self.cookie = self.get(self.entry).headers["set-cookie"].partition(";")[0]

    def request(self, method, target, headers=None, *, stream=False, **options):
        headers = {"Host": self.host, "Cookie": self.cookie, **(headers or {})}
        extensions = {"target": target.encode()}
        request = self.http.build_request(
            method, "/", headers=headers, extensions=extensions, **options
        )
        return self.http.send(request, stream=stream)

    def get(self, target, headers=None, **options):
        return self.request("GET", target, headers, **options)

    def socket(self, target="/socket", origin=None, **options):
        return connect(
            f"ws://{self.host}{target}",
            sock=socket.create_connection(("127.0.0.1", self.port)),
            origin=origin or self.origin,
            additional_headers={"Cookie": self.cookie},
            max_size=None,
            **options,
        )


class Bench:
    """A page with the dashboard's origin and policy, which holds panes as the workbench does."""

    ADD_PANE = """async ([name, src, sandbox, allow]) => {
        const { connectPane } = await import("/static/js/preview/pane.js");
        const frame = Object.assign(document.createElement("iframe"), {name, sandbox, allow});
        Object.assign(frame, {width: 600, height: 400});
        Object.assign(frame.style, {display: "block", border: 0, background: "Canvas"});
        document.body.prepend(document.createElement("div"));
        document.body.firstChild.append(frame);
        const pane = (window[name] = connectPane(frame, {
            onPath: () => (pane.spoke = true),
            onDifference: (sentence) => pane.differences.push(sentence),
            onLeave: () => document.querySelector("a").focus(),
        }));
        pane.differences = [];
        pane.open(src);
    }"""

    def __init__(self, live, page, person):
        self.page = live.sign_in(page, person)
        self.url = live.url
        policy = page.goto(f"{live.url}/").headers["content-security-policy"]
        assert f"*.{settings.DASHBOARD_HOST}" in policy

    def open(self, launch, path="/", pane=1, name="one", patience=20):
        """Returns the frame. In the page, `window[name]` is what `connectPane` returned."""
        src = pane_path(launch.key, pane, path=path)
        self.page.evaluate(self.ADD_PANE, [name, src, FRAME_SANDBOX, FRAME_ALLOW])
        self.until(f"{name}.spoke", patience)
        frame = self.page.frame(name)
        frame.wait_for_load_state()
        return frame

    def until(self, expression, patience=20):
        wait_for(lambda: self.page.evaluate(expression), patience)
