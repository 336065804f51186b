"""Scripts beside a fresh launch, with the real engine and the real browser image."""

import json

import pytest
from django.conf import settings

from benchmark.artifacts import blobs
from benchmark.probes import actions, browser, running, visit
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox import upkeep, work
from benchmark.sandbox.accommodations import grant_variable
from benchmark.sandbox.launch import watching
from benchmark.sandbox.runtimes import engine
from benchmark.sandbox.runtimes.container_app import forwarder_name
from grading.studies import deleting
from tests.probes.support import (
    NOTES,
    do_all_but_pictures,
    evidence_of,
    findings_of,
    probed,
    script,
    with_smoke_result,
)
from tests.sandbox.support import ask, revision_of
from tests.support.engine import leftovers
from tests.support.factories import make_run
from tests.support.probes import make_probe
from tests.support.servers import wait_for

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.usefixtures("browser_image")]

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

@criterion("5")
def afterwards(app):
    return fails("Nothing answers.")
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
        "5": ("unknown", visit.WAS_DOWN),
    }
    assert evidence_of(probing, "1") == [
        (1, "step", "Opened the app"),
        (1, "step", "Typed 'Milk' in 'Note'"),
        (1, "step", "Clicked 'Add'"),
        (2, "step", "Opened the app"),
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


def test_a_new_revision_is_probed_unasked_in_the_mode_that_starts(task):
    body = """
    @criterion("1")
    def container(app):
        return works() if app.started("container") else fails("The image does not build.")

    @criterion("2")
    def restarting(app):
        app.restart()
        return works(app.mode) if app.shows(app.pane(1).get_by_text("Notes"), 30) else fails()

    @criterion("3")
    def lacking_a_site(app):
        app.pane(1).evaluate("fetch('https://cdn.example.com/lib.js').catch(() => {})")
        return fails("Nothing shows.")
    """
    task.criteria.filter(key="1").update(mode="container")
    task.criteria.filter(key="6").update(mode="dev")
    start = "python server.py 127.0.0.1"
    sandbox.set_recipe(task, {"base_image": "python:3.12-slim", "start": start, "ports": [8000]})
    probe = make_probe(task, script=script(body), paused=False)
    revision = revision_of(task.study, NOTES | {"Dockerfile": "FROM python:3.12-slim\nNONSENSE"})

    sandbox.smoke_test(revision)
    do_all_but_pictures()

    probing = probe.probings.get()
    assert (probing.fault + probing.log, probing.mode, probing.criteria_done) == ("", "dev", 3)
    found = findings_of(probing)
    assert (found["1"], found["2"]) == (("fails", "The image does not build."), ("works", "dev"))
    assert found["3"][0] == "unknown"
    assert found["3"][1].startswith("The app needs cdn.example.com, which the probe could not")


def test_a_lost_build_is_made_again_and_a_fault_of_the_machine_never_gives_fails(task, monkeypatch):
    body = """
    @criterion("1")
    def first(app):
        return works()

    @criterion("2")
    def second(app):
        return fails("It is too slow.")
    """
    monkeypatch.setattr(work, "TRIES", 2)
    revision = with_smoke_result(task)  # As from a bundle: it has no build.
    before = list(revision.smoke_tests.values("status", "finished_at"))
    probe, faults, say = make_probe(task, script=script(body)), [], browser.Talk.say

    def lose_the_forwarder():
        [watch] = watching.watches.values()
        engine.remove_container(forwarder_name(watch.key, watch.services[0]))
        wait_for(lambda: any(each.is_lost for each in watch.app._forwarders.values()))

    def overload():
        monkeypatch.setattr(engine, "is_overloaded", lambda: True)

    def spoil_and_say(talk, message):
        if message == {"result": "works"}:
            faults.pop(0)()
        say(talk, message)

    faults += [lose_the_forwarder, overload]
    monkeypatch.setattr(browser.Talk, "say", spoil_and_say)

    probing = probed(probe, revision)

    assert (probing.status, probing.fault, faults) == ("environment-fault", visit.TOO_BUSY, [])
    assert findings_of(probing) == {"1": ("works", ""), "2": ("unknown", running.NOT_REACHED)}
    assert list(revision.smoke_tests.values("status", "finished_at")) == before
    assert not leftovers(settings.INSTALLATION_ID)


def test_a_run_that_is_deleted_while_it_is_probed_leaves_nothing(task, monkeypatch):
    body = """
    @criterion("1")
    def first(app):
        app.pane(1)
        return works()

    @criterion("2")
    def second(app):
        while True:
            app.pane(1).wait_for_timeout(100)
    """
    probe, say = make_probe(task, script=script(body)), browser.Talk.say

    def delete_and_say(talk, message):
        if message == {"result": "works"}:
            deleting.delete_runs(task.study, task.runs.all(), actor=None)
        say(talk, message)

    monkeypatch.setattr(browser.Talk, "say", delete_and_say)
    actions.ask_for(probe, [revision_of(task.study, NOTES)])

    do_all_but_pictures()

    assert not task.runs.exists()
    assert not probe.probings.exists()
    assert not leftovers(settings.INSTALLATION_ID)


FIRST = """
@criterion("1")
def first(app):
    return works() if app.started("container") else fails("It does not start.")

@criterion("2")
def second(app):
"""


def test_an_app_that_does_not_start_leaves_unknown_what_needs_it(task):
    probe = make_probe(task, script=script(FIRST + "    return fails(app.pane(1).title())"))

    probing = probed(probe, with_smoke_result(task, "start-failed", diagnosis="It crashed."))

    assert (probing.status, probing.mode, probing.fault) == ("not-started", "", "")
    assert probing.log == "In container mode: It crashed."
    assert findings_of(probing) == {
        "1": ("fails", "It does not start."),
        "2": ("unknown", "The app did not start, so this could not be tried."),
    }


SAYING = "from benchmark.probes.programs import line; line.say"


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("while True: print('loud ' * 100)", "stopped at its limit of 300 seconds"),
        ("kept = [b'x' * 2**26 for _ in range(99)]", "memory"),
        (f"{SAYING}({{'type': 'finding', 'key': '2'}})", "cannot read"),
        (f"{SAYING}({{'type': 'x' * 2**24}})", "more than can be kept"),
    ],
    ids=["hangs", "memory", "nonsense", "too much"],
)
def test_a_script_that_cannot_go_on_is_a_probe_fault_and_keeps_its_findings(
    task, monkeypatch, line, fault
):
    hear = browser.Talk.hear

    def hear_until_loud(talk):
        def end_when_loud():
            if "[cut]" in talk.log:
                talk.until = 0

        talk._checkpoint = end_when_loud
        return hear(talk)

    monkeypatch.setattr(browser.Talk, "hear", hear_until_loud)
    probe = make_probe(task, script=script(f"{FIRST}    {line}"))

    probing = probed(probe, with_smoke_result(task, "build-failed"))

    assert (probing.status, fault in probing.fault) == ("probe-fault", True), probing.fault
    assert findings_of(probing) == {
        "1": ("fails", "It does not start."),
        "2": ("unknown", running.NOT_REACHED),
    }
    assert len(probing.log) < 66_000
    assert not leftovers(settings.INSTALLATION_ID)


def test_a_script_that_crashes_as_it_loads_names_its_line(task):
    probe = make_probe(task, script=script(f"import pandas{FIRST}    pass"))

    probing = probed(probe, with_smoke_result(task, "build-failed"))

    assert (probing.status, probing.fault) == (
        "probe-fault",
        "The script could not be loaded. Line 2: ModuleNotFoundError: No module named 'pandas'",
    )
    assert findings_of(probing) == dict.fromkeys("12", ("unknown", running.NOT_REACHED))
