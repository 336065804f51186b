"""The demo board, run as a process and graded on the 14 criteria as a person would grade it."""

import csv
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import TimeoutError as WaitTimeout
from playwright.sync_api import expect
from websockets.sync.client import connect

from grading.demo import variants
from grading.demo.faults import FAULTS

CARD = {"column_id": "went-well", "text": "Shipped on time", "author": "Ada"}
CONTAINER_FAULTS = ["build-fails", "crashes-at-start"]


class App:
    def __init__(self, folder):
        self.folder = folder
        self.port = 0

    def start(self):
        """Whether the server came up. If not, `output` says why."""
        self.process = subprocess.Popen(
            [sys.executable, "-S", "server.py"],  # -S hides everything but the standard library.
            cwd=self.folder,
            env={**os.environ, "HOST": "127.0.0.1", "PORT": str(self.port), "DATA_DIR": "data"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.output = self.process.stdout.readline()
        listening = re.search(r"listening on http://localhost:(\d+)", self.output)
        if not listening:
            self.output += self.process.stdout.read()
            return False
        self.port = int(listening[1])
        self.url = f"http://127.0.0.1:{self.port}"
        return True

    def stop(self):
        self.process.terminate()
        self.process.wait(timeout=5)
        self.process.stdout.close()

    def call(self, method, path, body=None):
        return httpx.request(method, self.url + path, json=body, trust_env=False, verify=False)

    def add_board(self, title="Sprint 12"):
        return self.call("POST", "/api/boards", {"title": title}).json()["id"]

    def watch(self, board):
        return connect(f"ws://127.0.0.1:{self.port}/ws/boards/{board}", proxy=None)


@pytest.fixture
def launch():
    with ExitStack() as stack:

        def launch(folder):
            app = App(folder)
            app.came_up = app.start()
            stack.callback(app.stop)
            return app

        yield launch


@pytest.fixture
def app(launch, tmp_path):
    return launch(write(tmp_path))


def write(folder, faults=()):
    for name, content in variants.files("hindsight", faults).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def build(source, image):
    """Follow the Dockerfile's COPY and RUN steps. Returns the output of a step that failed."""
    image.mkdir()
    for line in filter(None, (source / "Dockerfile").read_text().splitlines()):
        step, *words = line.split()
        if step == "COPY":
            for name in words[:-1]:
                copy = shutil.copytree if (source / name).is_dir() else shutil.copy
                copy(source / name, image / words[-1])
        elif step == "RUN":
            command = [sys.executable, "-S", *words[1:]]
            done = subprocess.run(command, cwd=image, capture_output=True, text=True)
            if done.returncode:
                return done.stderr
    return None


def column(page, title):
    return page.get_by_role("region", name=title)


def join(page, name):
    page.get_by_label("Your name", exact=True).fill(name)
    page.get_by_role("button", name="Join").click()


def add_card(page, title, text):
    column(page, title).get_by_label("New card").fill(text)
    column(page, title).get_by_role("button", name="Add card").click()


@pytest.mark.browser
@pytest.mark.parametrize(
    "fault", [None, *(name for name in FAULTS if name not in CONTAINER_FAULTS)]
)
def test_a_variant_fails_just_the_criteria_of_its_fault(fault, launch, new_page, tmp_path):
    expected = FAULTS[fault].criteria if fault else frozenset()
    source = write(tmp_path / "source", [fault] if fault else [])
    image = tmp_path / "image"
    works = {}

    def shows(key, locator):
        # Waiting in full for what should never come would only slow the suite.
        try:
            locator.wait_for(timeout=400 if key in expected else 10_000)
        except WaitTimeout:
            return False
        return True

    works["2"] = build(source, image) is None and launch(image).came_up
    app = launch(source)
    works["1"] = app.came_up

    ada, grace = (new_page(viewport={"width": 450, "height": 500}) for _ in range(2))
    for page in (ada, grace):
        page.goto(app.url)
    works["3"] = shows("3", ada.get_by_text("No boards yet"))

    ada.get_by_label("Board title").fill("Sprint 12")
    ada.get_by_role("button", name="Create board").click()
    works["4"] = shows("4", ada.get_by_role("heading", name="Sprint 12"))
    grace.get_by_role("link", name="Sprint 12").click()
    expect(grace.get_by_role("heading", name="Sprint 12")).to_be_visible()
    expect(grace.get_by_role("status")).to_have_text("Live")

    join(ada, "Ada")
    ada.reload()
    works["5"] = shows("5", ada.get_by_role("button", name="Ada"))

    add_card(ada, "Went well", "Pairing")
    works["6"] = shows("6", column(ada, "Went well").get_by_role("article", name="Pairing"))
    works["9"] = shows("9", column(grace, "Went well").get_by_role("article", name="Pairing"))

    card = ada.get_by_role("article", name="Pairing")
    card.drag_to(column(ada, "Actions"))
    works["7"] = shows("7", column(ada, "Actions").get_by_role("article"))
    works["10"] = shows("10", column(grace, "Actions").get_by_role("article"))

    card.get_by_role("button", name="Comment", exact=True).click()
    card.get_by_label("New comment").fill("More of this")
    card.get_by_role("button", name="Post comment").click()
    works["8"] = shows("8", card.get_by_text("Ada More of this"))
    works["11"] = shows("11", grace.get_by_text("Ada More of this"))

    if "14" in expected:
        ada.get_by_role("button", name="Export CSV").click()
        expect(ada.get_by_role("alert")).to_have_text("The server ran into an error.")
        works["14"] = False
    else:
        with ada.expect_download() as download:
            ada.get_by_role("button", name="Export CSV").click()
        exported = Path(download.value.path()).read_text(encoding="utf-8-sig")
        works["14"] = "Pairing,More of this,Ada" in exported

    app.stop()
    assert app.start()
    ada.reload()
    works["12"] = shows("12", card.get_by_text("Ada More of this"))

    readme, api = ((source / name).read_text() for name in ("README.md", "docs/api.md"))
    works["13"] = "python server.py" in readme and "POST /api/boards" in api

    assert works == {str(key): str(key) not in expected for key in range(1, 15)}


@pytest.mark.browser
def test_a_window_catches_up_after_a_restart_and_keeps_what_was_being_typed(app, page):
    board = app.add_board()
    page.goto(f"{app.url}/boards/{board}")
    expect(page.get_by_role("status")).to_have_text("Live")
    draft = column(page, "Actions").get_by_label("New card")
    draft.fill("Half a thou")

    app.stop()
    expect(page.get_by_role("status")).to_have_text("Reconnecting")
    assert app.start()
    app.call("POST", f"/api/boards/{board}/cards", {**CARD, "text": "<b>Not markup</b>"})

    expect(page.get_by_role("article")).to_contain_text("<b>Not markup</b>")
    expect(draft).to_have_value("Half a thou")


@pytest.mark.browser
def test_a_card_waits_for_its_author_to_give_a_name(app, page):
    page.goto(f"{app.url}/boards/{app.add_board()}")

    add_card(page, "Actions", "Fix the flaky test")
    expect(page.get_by_role("alert")).to_have_text("Give your name first.")
    join(page, "Ada")
    column(page, "Actions").get_by_role("button", name="Add card").click()

    expect(page.get_by_role("article", name="Fix the flaky test")).to_contain_text("Ada")


@pytest.mark.parametrize("fault", CONTAINER_FAULTS)
def test_a_container_fault_leaves_the_app_itself_as_it_was(fault):
    changed = variants.files("hindsight", [fault]).items() - variants.files("hindsight").items()

    assert [name for name, _ in changed] == ["Dockerfile"]
    assert FAULTS[fault].criteria == {"2"}


def test_the_failing_build_names_the_missing_file(tmp_path):
    output = build(write(tmp_path / "source", ["build-fails"]), tmp_path / "image")

    assert "static/index.html is missing" in output
    assert FAULTS["build-fails"].is_described_by(output)


def test_the_crashing_image_builds_and_then_leaves_a_traceback(launch, tmp_path):
    assert build(write(tmp_path / "source", ["crashes-at-start"]), tmp_path / "image") is None

    output = launch(tmp_path / "image").output

    assert "ModuleNotFoundError: No module named 'rooms'" in output
    assert [name for name in FAULTS if FAULTS[name].is_described_by(output)] == ["crashes-at-start"]


def test_events_reach_only_the_windows_on_that_board(app):
    ours, theirs = app.add_board(), app.add_board()

    with app.watch(ours) as window:
        app.call("POST", f"/api/boards/{theirs}/cards", CARD)
        card = app.call("POST", f"/api/boards/{ours}/cards", CARD).json()

        assert json.loads(window.recv(timeout=5)) == {"event": "card.added", "data": card}


def test_the_socket_answers_pings_and_closes_cleanly(app):
    with app.watch(app.add_board()) as window:
        window.send("ignored " * 100)
        assert window.ping(b"there?").wait(timeout=5)

    assert window.close_code == 1000


def test_the_export_keeps_awkward_text_intact_and_formulas_inert(app):
    board = app.add_board("Sprint 12: Café")
    awkward = 'Commas, "quotes"\nand 日本語'
    card = app.call("POST", f"/api/boards/{board}/cards", {**CARD, "text": awkward}).json()
    app.call("POST", f"/api/cards/{card['id']}/comments", {"text": "=1+1", "author": "Grace"})

    response = app.call("GET", f"/api/boards/{board}/export.csv")

    assert response.headers["Content-Disposition"] == 'attachment; filename="sprint-12-caf.csv"'
    rows = csv.reader(response.content.decode("utf-8-sig").splitlines(keepends=True))
    assert [row[:5] for row in rows] == [
        ["type", "column", "card", "comment", "author"],
        ["card", "Went well", awkward, "", "Ada"],
        ["comment", "Went well", awkward, "'=1+1", "Grace"],
    ]


def test_bad_requests_are_refused_and_change_nothing(app):
    board = app.add_board()
    cards = f"/api/boards/{board}/cards"

    for status, method, path, body in [
        (400, "POST", cards, None),
        (400, "POST", cards, [CARD]),
        (400, "POST", cards, {**CARD, "text": "  "}),
        (400, "POST", cards, {**CARD, "text": "x" * 501}),
        (400, "POST", cards, {**CARD, "column_id": "elsewhere"}),
        (404, "POST", "/api/boards/nowhere/cards", CARD),
        (404, "PATCH", "/api/cards/1", CARD),
        (404, "POST", "/api/cards/1/comments", CARD),
        (404, "GET", "/static/..%2Fserver.py", None),
        (400, "GET", "/ws", None),
    ]:
        assert app.call(method, path, body).status_code == status, (method, path, body)

    assert app.call("GET", f"/api/boards/{board}").json()["cards"] == []
    assert app.call("POST", cards, CARD).status_code == 201


def test_requests_are_logged_as_they_happen(app):
    app.call("GET", "/api/boards")
    app.process.kill()  # Anything still in a buffer is lost.

    assert "'GET /api/boards HTTP/1.1' 200" in app.process.stdout.read()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM to handle")
def test_sigterm_stops_the_server_even_with_a_connection_open(app):
    with socket.create_connection(("127.0.0.1", app.port)) as idle:
        idle.sendall(b"HEAD / HTTP/1.1\r\n\r\n")
        assert idle.recv(1024).startswith(b"HTTP/1.1 200")
        app.stop()

    assert app.process.returncode == 0
