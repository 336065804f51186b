"""Real workers on PostgreSQL and Redis, and what happens when one is killed."""

import asyncio
import secrets
import socket

import pytest

from benchmark.artifacts import blobs
from benchmark.jobs.models import Job, Worker
from benchmark.sandbox import actions
from benchmark.sandbox.launch import tunnel
from benchmark.sandbox.models import Build, Launch, SmokeTest
from benchmark.studies.models import Route
from tests.agents.support import agent_containers, begin, files_of, send
from tests.sandbox.support import probe_app, revision_of, slow_app, status_of, whole_log
from tests.support.engine import engine_client
from tests.support.factories import make_run, make_study
from tests.support.model_api import need_agent
from tests.support.servers import wait_for

pytestmark = [pytest.mark.team, pytest.mark.engine]


@pytest.fixture
def study(team):
    study = make_study()
    study.tasks.get().criteria.update(mode="")
    return study


def ready(launch, starts=1):
    wait_for(lambda: status_of(launch) == "ready" and launch.starts == starts, 90)
    return launch


def ask(launch, path="", via=None):
    with asyncio.run(tunnel.connect(via or launch.via, launch.key, launch.port)) as connection:
        connection.settimeout(30)
        connection.sendall(f"GET /{path} HTTP/1.0\r\n\r\n".encode())
        return connection.makefile().read().partition("\n\n")[2]


def holds(client, launch):
    return bool(client.containers.list(filters={"label": f"firsttry.key={launch.key}"}))


def test_a_launch_stays_with_its_worker_until_that_is_lost(team, study, own_engine, settings):
    engines = {"one": engine_client(), "two": own_engine.client}
    workers = {
        "one": team.worker("one", "--builds", "1", "--apps", "2"),
        "two": team.worker("two", "--builds", "1", "--apps", "2", DOCKER_HOST=own_engine.url),
    }
    team.wait_until_up()
    revision = revision_of(study, probe_app())
    launch = ready(actions.launch(revision, "grader", "container"))
    holder, (other,) = launch.worker, workers.keys() - {launch.worker}
    assert (holds(engines[holder], launch), holds(engines[other], launch)) == (True, False)
    ask(launch, "save/this")

    # Only a caller with the installation's secret gets through, and only at the holder.
    with pytest.raises(ConnectionRefusedError):
        ask(launch, via=Worker.objects.get(name=other).address)
    secret, settings.SECRET_KEY = settings.SECRET_KEY, "that of another installation"
    with pytest.raises(ConnectionRefusedError):
        ask(launch)
    settings.SECRET_KEY = secret
    with socket.create_connection(("127.0.0.1", launch.via.split(":")[1]), 30) as plain:
        plain.sendall(b"GET /saved HTTP/1.0\r\n\r\n")
        assert len(plain.makefile("rb").read()) == tunnel.CHALLENGE_BYTES

    # With every place for a build taken, a restart still goes through, to the same container.
    slow = [actions.launch(revision_of(study, slow_app()), "slow", "container") for _ in range(3)]
    building = Build.objects.filter(status="building").values_list("worker", flat=True)
    wait_for(lambda: sorted(building.all()) == ["one", "two"])
    actions.restart(launch)
    assert ask(ready(launch, starts=2), "saved") == "volume container"
    assert sorted(map(status_of, slow)) == ["building", "building", "queued"]
    actions.release("slow")

    workers[holder].kill()
    assert ask(ready(launch, starts=3), "saved") == ""
    assert (launch.worker, launch.lost_data) == (other, True)
    assert "Starting on another, with empty data" in whole_log(launch)

    # Back again, it removes what it no longer holds, and leaves the rest alone.
    team.worker(holder, **({"DOCKER_HOST": own_engine.url} if holder == "two" else {}))
    wait_for(lambda: not holds(engines[holder], launch))
    assert ask(launch) == "hello"


def test_a_worker_killed_in_mid_build_costs_the_artifact_nothing(team, study):
    workers = {name: team.worker(name) for name in ("one", "two")}
    step = f"RUN echo half''way {secrets.token_hex(4)}; sleep 3"
    actions.smoke_test(revision_of(study, probe_app(steps=step)))
    test = SmokeTest.objects.get()
    wait_for(lambda: "halfway" in whole_log(test))
    killed = Build.objects.get().worker
    workers[killed].kill()

    seen = set()
    wait_for(lambda: seen.add(status_of(test)) or test.finished_at, 90)
    assert seen <= {"queued", "building", "starting", "ready"}
    assert (test.status, test.faults, {killed, test.worker}) == ("ready", 0, {"one", "two"})
    assert SmokeTest.objects.count() == Build.objects.count() == 1


def test_the_worker_that_has_the_build_takes_the_picture(team, study, browser_image):
    team.worker("one", FIRSTTRY_BROWSER_IMAGE=browser_image)
    revision = revision_of(study, probe_app())
    actions.smoke_test(revision)

    picture = wait_for(revision.pictures.current().first, 120)
    assert picture.fault == ""
    assert blobs.read(picture.phone).startswith(b"RIFF")


def test_a_worker_killed_in_mid_correction_gives_one_revision(team, study, settings):
    need_agent("command")
    workers = {name: team.worker(name) for name in ("one", "two")}
    study.route = Route.AUTOMATIC
    study.save()
    command = {"command": "echo mended >> notes.txt; sleep 3"}
    run = make_run(study, "run", files={"notes.txt": ""}, agent="command", agent_settings=command)
    correction = send(begin(study))
    (working,) = wait_for(lambda: agent_containers(settings.INSTALLATION_ID))
    workers[working["Labels"]["firsttry.owner"].rpartition("-")[2]].kill()

    wait_for(lambda: correction.refresh_from_db() or correction.state == "answered", 90)
    wait_for(lambda: not Job.objects.filter(queue="agent").exists())
    assert (correction.route, correction.fault) == ("automatic", "")
    assert files_of(correction.result.artifact) == {"notes.txt": "mended\n"}
    assert (run.revisions.count(), run.gradings.get().round) == (2, 1)


def test_a_full_worker_sends_apps_on_and_then_has_them_wait(team, study):
    for name in ("one", "two"):
        team.worker(name, "--apps", "1")
    team.wait_until_up()
    revision = revision_of(study, probe_app())
    first = ready(actions.launch(revision, "first", "container"))
    ahead = ready(actions.launch(revision, "ahead", "container", ahead=True))
    assert {first.worker, ahead.worker} == {"one", "two"}

    # What is only prepared gives way to a grader. An app in use does not.
    ready(actions.launch(revision, "second", "container"))
    assert (status_of(first), status_of(ahead)) == ("ready", "stopped")
    third = actions.launch(revision, "third", "container")
    wait_for(lambda: status_of(third) == "queued" and "as many apps" in third.diagnosis)
    actions.release("first")
    assert ready(third).diagnosis == ""
    assert Launch.objects.filter(status="ready").count() == 2


def test_a_worker_that_would_clash_says_why_and_does_not_start(team, tmp_path):
    team.worker("one")
    team.wait_until_up()
    assert "at work already" in team.run("worker", "--name", "one").stderr
    apart = team.run("worker", "--name", "two", FIRSTTRY_HOME=str(tmp_path / "apart"))
    assert (apart.returncode, "another data folder" in apart.stderr) == (1, True)
    assert list(Worker.objects.values_list("name", flat=True)) == ["one"]
