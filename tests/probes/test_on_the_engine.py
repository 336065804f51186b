"""Scripts beside a fresh launch, with the real engine and the real browser image."""

import json

import pytest
from django.conf import settings

from benchmark.artifacts import blobs
from benchmark.probes import browser
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox import upkeep
from benchmark.sandbox.accommodations import grant_variable
from tests.probes.support import (
    NOTES,
    do_all_but_pictures,
    evidence_of,
    findings_of,
    probed,
    script,
)
from tests.sandbox.support import ask
from tests.support.engine import leftovers
from tests.support.factories import make_run
from tests.support.probes import make_probe

pytestmark = [pytest.mark.engine, pytest.mark.usefixtures("browser_image")]

KEY = "sk-live-7Hq2Zx9LmP4vTb8NcR1dWe5Y"
ADDING = """
def add(page, text):
    page.get_by_label("Note").fill(text)
    page.get_by_role("button", name="Add").click()
    page.get_by_text(text).wait_for()
"""
ALL_ROUND = (
    script(ADDING)
    + """
import os, subprocess

@criterion("1")
def adding(app):
    print('{"type": "end"}')
    os.write(1, b'{"type": "end"}\\n')
    subprocess.run(["echo", "from a child"])
    add(app.pane(1), "Milk")
    return works("It shows.") if app.shows(app.pane(2).get_by_text("Milk")) else fails("No.")

@criterion("2")
def keeping(app):
    app.restart()
    page = app.pane(1)
    page.reload()
    file = app.download(page, page.get_by_text("Export").click)
    return works(f"{file.name}: {file.text}")

@criterion("3")
def telling(app):
    app.pane(1).goto("/key")
    key = app.pane(1).inner_text("body")
    print(key)
    app.step(f"Saw {key}")
    return fails(f"It shows {key} in {app.mode} mode.")

@criterion("4")
def breaking(app):
    app.pane(1).goto("/")
    add(app.pane(1), "poison")
    try:
        app.restart()
    except DidNotRestart as why:
        return fails(why)
"""
)


def test_a_script_has_a_launch_of_its_own_and_learns_nothing_of_the_run(task, monkeypatch):
    run = make_run(task.study, "wombat-1", {"model": "quokka"}, files=NOTES | {"a.txt": "numbat"})
    revision = run.revisions.get()
    grant_variable(run, "API_KEY", KEY, reason="To start", by="lead")
    graders = sandbox.launch(revision, "grader", "container")
    do_all_but_pictures()
    graders.refresh_from_db()
    given, say = [], browser.Talk.say

    def note_and_say(talk, message):
        if not given:
            upkeep.reclaim()  # It must not take the app for a stray.
            things = leftovers(settings.INSTALLATION_ID)
            given.extend(e.attrs for e in things if "take_over" in str(e.attrs))
        given.append(message)
        say(talk, message)

    monkeypatch.setattr(browser.Talk, "say", note_and_say)

    probing = probed(make_probe(task, script=ALL_ROUND), revision)

    assert (probing.status, probing.fault, probing.mode) == ("done", "", "container"), probing.log
    found = findings_of(probing)
    assert found.pop("4")[1].startswith("The app did not come back after a restart. The app ")
    assert found == {
        "1": ("works", "It shows."),
        "2": ("works", "notes.csv: note Milk"),
        "3": ("fails", "It shows SECRET_REMOVED in container mode."),
    }
    assert evidence_of(probing, "1") == [
        (1, "step", "Typed 'Milk' in 'Note'"),
        (1, "step", "Clicked 'Add'"),
        (1, "picture", "At the end"),
        (2, "picture", "At the end"),
    ]
    assert evidence_of(probing, "2") == [
        (0, "step", "Restarted the app"),
        (1, "step", "Reloaded the page"),
        (1, "step", "Clicked 'Export'"),
        (1, "download", "Downloaded 'notes.csv' (9 bytes)"),
        (1, "picture", "At the end"),
    ]
    download, picture = probing.findings.get(criterion__key="2").evidence.exclude(blob="")
    assert blobs.read(download.blob) == b"note\nMilk"
    assert blobs.read(picture.blob)[24:30] == b"\xff\x04\x00\x1f\x03\x00"  # 1280 by 800.
    assert "from a child" in probing.log
    assert KEY not in probing.log + str(evidence_of(probing, "3"))
    assert given[0]["Mounts"] == []
    for hidden in ("wombat", "quokka", "numbat", "ThreadingHTTPServer((sys", KEY, run.uid):
        assert hidden not in json.dumps(given)
    assert ask(graders, "notes") == "[]"
    assert type(graders).objects.get().starts == 1
    assert not [e for e in leftovers(settings.INSTALLATION_ID) if probing.key in str(e.attrs)]
