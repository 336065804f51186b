"""The script for `retro-board`, on the demo's board and on two boards of other styles."""

import http.server
import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from benchmark.probes import scripts
from benchmark.studies import rubric
from benchmark.studies.models import Criterion
from grading.demo import variants
from grading.demo.faults import FAULTS
from tests.probes.support import findings_of, probed
from tests.support.factories import make_run, make_study
from tests.support.probe_scripts import run_script
from tests.support.probes import make_probe
from tests.support.servers import wait_for

SCRIPT = scripts.built_in("retro-board")
CRITERIA = {each.key: each for each in rubric.built_in("retro-board").criteria}
IN_THE_BROWSER = [str(key) for key in (*range(3, 13), 14)]
BOARDS = Path(__file__).parent / "boards"


def tried(browser, address, keys=IN_THE_BROWSER, **order):
    criteria = [
        Criterion(key=key, mode=CRITERIA[key].mode, depends_on=CRITERIA[key].depends_on)
        for key in keys
    ]
    return run_script(browser, SCRIPT, address, criteria, **order)


def faults_in(found):
    return {key: (each.result, each.why) for key, each in found.items() if each.result != "works"}


@pytest.fixture
def small_board():
    """Serves a page of boards/, with changes to its code. It keeps and passes on events."""
    files, events, news = {}, [], threading.Condition()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, seen = self.path.partition("?")
            if path != "/events":
                return self.reply(files.get(path, ""))
            with news:
                news.wait_for(lambda: not seen or len(events) > int(seen), timeout=5)
            return self.reply(json.dumps(events[int(seen or 0) :]))

        def do_POST(self):
            with news:
                events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                news.notify_all()
            self.reply("")

        def reply(self, text):
            with suppress(ConnectionError):
                self.send_response(200)
                self.send_header("Content-Type", "text/html; charset=utf-8")
                self.end_headers()
                self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def serve(style, changes=None):
        for path, name in {"/": f"{style}.html", "/events.js": "events.js"}.items():
            files[path] = (BOARDS / name).read_text(encoding="utf-8")
        for old, new in (changes or {}).items():
            [path] = [path for path, text in files.items() if old in text]
            files[path] = files[path].replace(old, new)
        return f"http://127.0.0.1:{server.server_port}/"

    serve.events = events
    yield serve
    server.shutdown()
    server.server_close()


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.usefixtures("browser_image", "task")
def test_the_demos_board_works_on_the_engine():
    study = make_study()
    revision = make_run(study, "sound", files=variants.files("afterglow")).revisions.get()

    probe = make_probe(study.tasks.get(), script=SCRIPT, most_seconds=900)  # For a loaded machine.
    probing = probed(probe, revision)

    found = findings_of(probing)
    assert found.pop("1")[0] in ("works", "unknown")  # Only if dev mode has been tried.
    assert {key: result for key, (result, _) in found.items()} == dict.fromkeys(
        ["2", *IN_THE_BROWSER], "works"
    ), found
    for finding in probing.findings.filter(criterion__key__in=IN_THE_BROWSER):
        assert finding.evidence.filter(kind="picture").exists()


@pytest.mark.slow
@pytest.mark.browser
def test_the_demos_faults_are_found_and_nothing_else(browser, tmp_path):
    planted = [name for name, fault in FAULTS.items() if "2" not in fault.criteria]
    for path, content in variants.files("tidepool", planted).items():
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(content)
    servers, log = [], tmp_path / "log"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def stop():
        for server in servers:
            server.terminate()
            server.wait()

    def restart():
        stop()
        settings = os.environ | {"HOST": "127.0.0.1", "PORT": str(port), "DATA_DIR": "data"}
        with log.open("w") as output:
            command = [sys.executable, "server.py"]
            servers.append(subprocess.Popen(command, cwd=tmp_path, env=settings, stdout=output))
        wait_for(lambda: "is listening" in log.read_text())

    try:
        restart()
        found = tried(browser, f"http://127.0.0.1:{port}/", restart=restart)
    finally:
        stop()

    results = {key: result for key, (result, _) in faults_in(found).items()}
    failing = dict.fromkeys(["7", "11", "12", "14"], "fails")
    assert results == failing | {"10": "unknown"}, faults_in(found)
    # Each sentence is the draft of a correction, which the demo's agent must understand.
    for name in planted:
        key = min(FAULTS[name].criteria, key=int)
        assert FAULTS[name].is_described_by(found[key].why), found[key].why


@pytest.mark.slow
@pytest.mark.browser
def test_a_board_of_dialogs_works(browser, small_board):
    found = tried(browser, small_board("dialogs"))

    assert sorted(found) == sorted(IN_THE_BROWSER)
    assert faults_in(found) == {}


@pytest.mark.slow
@pytest.mark.browser
def test_faults_that_look_right_in_the_first_pane_are_found(browser, small_board):
    address = small_board(
        "forms",
        {
            "text, author })": 'text, author: "Guest" })',
            "  const board = boards[event.board];": """const board = boards[event.board];
                if (event.type === "card" && isLive && !isOurs) apply(event, true);""",
            'card.comments.join(" | ")': '""',
        },
    )

    def forget_moves():
        small_board.events[:] = [each for each in small_board.events if each["type"] != "move"]

    keys = ["3", "4", "5", "6", "7", "8", "9", "12", "14"]
    found = faults_in(tried(browser, address, keys, restart=forget_moves))

    expected = {
        "5": "shows neither on the board nor on that person's card",
        "9": "in the second pane it shows 2 times",
        "12": "After a restart, the card “Pairing helped us” of “Stop” shows in “Keep” instead",
        "14": "lacks the comment",
    }
    assert sorted(found) == sorted(expected), found
    for key, words in expected.items():
        assert found[key][0] == "fails"
        assert words in found[key][1]


@pytest.mark.slow
@pytest.mark.browser
@pytest.mark.parametrize(
    ("old", "new", "keys", "result", "words"),
    [
        ("There are no boards.", "Failed to load boards", "3", "fails", "shows an error"),
        ('"card", column,', '"card", column: 0,', "46", "fails", "“Stop”, shows in “Keep”"),
        (
            "card.comments.push(event.text)",
            "cardsOf(board).forEach((each) => each.comments.push(event.text))",
            "468",
            "fails",
            "shows on the card “(Pairing|Lunch)",
        ),
        ('form(["Reply"]', 'void form(["Reply"]', "468", "unknown", "No way to comment"),
    ],
    ids=["error at home", "wrong column", "comment on every card", "no control"],
)
def test_one_change_gives_one_finding(browser, small_board, old, new, keys, result, words):
    found = faults_in(tried(browser, small_board("forms", {old: new}), list(keys)))

    assert list(found) == [keys[-1]], found
    assert found[keys[-1]][0] == result
    assert re.search(words, found[keys[-1]][1])


@pytest.mark.slow
@pytest.mark.browser
def test_a_column_that_widens_for_its_comments_is_still_a_column(browser, small_board):
    thread = """make("details", {}, make("summary", {}, "Comments"), form(["Reply"]"""
    changes = {
        'form(["Reply"]': thread,
        "card: card.text, text }))": "card: card.text, text })))",
        '["Author", "Text"], (author, text)': '["Text"], (text, author = "Guest")',
        "</style>": "td:has([open]) { width: 400px }</style>",
    }

    assert faults_in(tried(browser, small_board("forms", changes), ["4", "6", "8"])) == {}


@pytest.mark.slow
@pytest.mark.browser
def test_dev_mode_is_judged_by_its_smoke_test_while_the_container_is_probed(browser, small_board):
    found = tried(browser, small_board("forms"), ["1", "2"], mode="container")

    assert {key: each.result for key, each in found.items()} == {"1": "works", "2": "works"}


@pytest.mark.slow
@pytest.mark.browser
def test_an_app_that_does_not_start_fails_only_for_that(browser):
    found = tried(browser, "", list(CRITERIA), started={"container": False})

    results = {key: each.result for key, each in found.items()}
    assert results == dict.fromkeys(["1", *IN_THE_BROWSER], "unknown") | {"2": "fails"}
