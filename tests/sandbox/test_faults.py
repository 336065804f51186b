"""The engine restarts, the disk fills, an app runs wild. None of it is put down to another."""

import os
import secrets

import pytest

from benchmark.sandbox import actions, folders, work
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.launch import placement
from benchmark.sandbox.models import Build, SmokeTest
from benchmark.sandbox.runtimes import engine
from grading.scoring.models import Mark
from tests.agents.support import begin
from tests.sandbox.support import (
    ask,
    launched,
    probe_app,
    revision_of,
    smoked,
    status_of,
    whole_log,
)
from tests.support.factories import do_jobs
from tests.support.servers import wait_for

pytestmark = [pytest.mark.engine, pytest.mark.slow]


def test_a_restart_of_the_engine_counts_against_no_app(study, own_engine, live, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", own_engine.url)
    monkeypatch.setattr(work, "PAUSE_SECONDS", 1)
    running = actions.launch(revision_of(study, probe_app()), "grader", "container")
    wait_for(lambda: status_of(running) == "ready")
    ask(running, "save/this")
    step = f"RUN echo half''way {secrets.token_hex(4)}; sleep 2"
    building = revision_of(study, probe_app(steps=step))
    actions.smoke_test(building)
    test = SmokeTest.objects.get()
    wait_for(lambda: "halfway" in whole_log(test))

    since = engine.since()
    own_engine.stop()
    assert wait_for(lambda: status_of(running) != "ready" and running.status) == "environment-fault"
    own_engine.start()
    assert engine.since() == engine.since() != since
    wait_for(lambda: status_of(test) and test.finished_at)
    assert test.status in ("ready", "environment-fault"), whole_log(test)
    assert not Build.objects.filter(status="build-failed").exists()

    actions.retry_smoke(building)
    actions.restart(running)
    wait_for(lambda: status_of(running) == status_of(test) == "ready")
    assert ask(running, "saved") == "volume container"

    # As an administrator would, or an engine that is still answering while it shuts down.
    own_engine.client.containers.list(filters={"label": f"firsttry.key={running.key}"})[0].kill()
    wait_for(lambda: status_of(running) != "ready")
    assert running.status == "environment-fault"
    assert "stopped from outside" in running.diagnosis


def test_on_a_full_disk_no_build_or_start_is_the_apps_failure(study, small_disk, settings):
    settings.HOME = small_disk.path
    crashing = revision_of(study, probe_app(command=["false"]))
    unbuilt = revision_of(study, probe_app())
    launch = launched(crashing)
    assert launch.status == "start-failed"

    with small_disk.full():
        actions.restart(launch)
        result = smoked(unbuilt)
        do_jobs()
    for attempt in (result, type(launch).objects.get()):
        assert (attempt.status, "disk is full" in attempt.diagnosis) == ("environment-fault", True)
    actions.retry_smoke(unbuilt)
    assert smoked(unbuilt).status == "ready"


def test_apps_that_flood_their_log_or_eat_their_memory_harm_only_themselves(study, limits):
    limits.memory_mib, limits.log_bytes = 64, 64 << 10
    revision = revision_of(study, probe_app())
    loud, greedy, quiet = (launched(revision, owner=name) for name in ("loud", "greedy", "quiet"))
    ask(loud, "babble")
    ask(greedy, "hoard")
    wait_for(lambda: LogFile(loud.key).end() > 16 * limits.log_bytes)
    wait_for(lambda: status_of(greedy) != "ready")

    assert (greedy.status, "ran out of memory" in greedy.diagnosis) == ("start-failed", True)
    assert (status_of(loud), status_of(quiet), ask(quiet)) == ("ready", "ready", "hello")
    assert Mark.objects.filter(grading=begin(study), outcome="first-try").count() == 14
    placement.stop(loud)
    do_jobs("launch")
    kept = sum(map(os.path.getsize, (folders.shelf("logs") / loud.key).iterdir()))
    assert 0 < kept < 4 * limits.log_bytes
