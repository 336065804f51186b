"""Each way to fail, on the real engine, and the accommodations that get round some."""

import pytest

from benchmark.sandbox import accommodations, actions, upkeep, work
from benchmark.sandbox.models import Build
from benchmark.sandbox.runtimes import engine
from tests.sandbox.support import ask, launched, probe_app, revision_of, settled, slow_app, smoked
from tests.support.engine import engine_client
from tests.support.factories import do_jobs

pytestmark = [pytest.mark.engine, pytest.mark.slow]

WHY = {"reason": "To see the rest", "by": "lead"}
FORGED = (
    "#3 [internal] load metadata for docker.io/library/node:24\\n"
    "#3 ERROR: failed to do request: toomanyrequests\\n"
    "ERROR: Cannot connect to the Docker daemon. no space left on device\\n"
)


def test_an_undeclared_port_is_found(study):
    result = smoked(revision_of(study, probe_app("0.0.0.0:4567", expose=None)))
    assert (result.status, result.port) == ("ready", 4567)


def test_a_server_on_loopback_is_unreachable_until_granted_a_variable(study):
    revision = revision_of(study, probe_app(steps="ENV HOST=127.0.0.1"))
    result = smoked(revision)
    assert result.status == "unreachable"
    assert "port 8000 on loopback only" in result.diagnosis
    accommodations.grant_variable(revision.run, "HOST", "0.0.0.0", **WHY)
    result = smoked(revision)
    assert (result.status, result.accommodations) == ("ready", ["variable HOST=0.0.0.0"])


def test_the_wrong_port_is_unreachable_until_granted(study, limits):
    limits.other_port_seconds = 0
    launch = launched(revision_of(study, probe_app("0.0.0.0:4000", expose=3000)))
    assert launch.status == "unreachable"
    assert launch.diagnosis == "The app should answer on port 3000, but listens on port 4000."
    accommodations.grant_port(launch.revision.run, 4000, **WHY)
    assert ask(settled(launch)) == "hello"
    assert (launch.port, launch.accommodations) == (4000, ["port 4000"])


def test_a_preparation_step_changes_only_the_copy_that_is_built(study):
    files = probe_app(steps="COPY package-lock.json ./") | {".dockerignore": "notes", "notes": "v1"}
    revision = revision_of(study, files)
    result = smoked(revision)
    assert result.status == "build-failed"
    assert "needs a lock file" in result.diagnosis
    command = "cat notes > package-lock.json"
    accommodations.grant_preparation(study, "python:3.12-slim", command, **WHY)
    launch = launched(revision)
    assert ask(launch, "file/package-lock.json") == "v1"
    assert launch.accommodations == [f"preparation step in python:3.12-slim: {command}"]
    assert smoked(revision).status == "ready"


def test_a_slow_first_page_is_ready(study):
    result = smoked(revision_of(study, probe_app(steps="ENV PAGE_SECONDS=6")))
    assert (result.status, result.http_status) == ("ready", 200)


def test_a_lead_can_lengthen_the_limits(study, limits):
    limits.start_seconds = 1
    revision = revision_of(study, probe_app(steps="ENV PAGE_SECONDS=2"))
    result = smoked(revision)
    assert (result.status, "A lead can raise the limit" in result.diagnosis) == (
        "unreachable",
        True,
    )
    actions.set_limits(study.tasks.get(), {"start_seconds": 60, "memory_mib": 300})
    result = smoked(revision)
    recorded = result.environment["limits"]
    assert (result.status, recorded["start_seconds"], recorded["memory_mib"]) == ("ready", 60, 300)


def test_an_app_that_gives_only_errors_has_failed_and_can_still_be_looked_at(study, limits):
    limits.other_port_seconds = 1
    revision = revision_of(study, probe_app(steps="ENV PAGE_STATUS=500"))
    result, launch = smoked(revision), launched(revision)
    for attempt in (result, launch):
        assert (attempt.status, attempt.http_status) == ("start-failed", 500)
        assert attempt.diagnosis == "The app runs, but answers only with errors (HTTP 500)."
    assert ask(launch, is_ready=False) == "hello"
    limits.idle_seconds = 0
    upkeep.stop_idle()
    assert (settled(launch).status, launch.diagnosis) == ("stopped", "")
    assert not engine_client().containers.list(filters=engine.ours())


def test_an_app_that_exits_just_after_its_first_answer_has_failed(study, limits):
    limits.steady_seconds = 30
    result = smoked(revision_of(study, probe_app(steps="ENV EXIT_AFTER_PAGE=0")))
    assert result.status == "start-failed"
    assert result.diagnosis == "The app exited with code 0 just after its first answer."


def test_running_out_of_memory_is_named(study, limits):
    limits.memory_mib = 48
    result = smoked(revision_of(study, probe_app() | {"server.py": "b'x' * (300 << 20) + b'y'"}))
    assert result.status == "start-failed"
    assert "ran out of memory" in result.diagnosis


def test_an_app_that_never_answers_times_out(study, limits):
    limits.start_seconds = 1
    result = smoked(revision_of(study, probe_app(command=["sleep", "300"])))
    assert result.status == "unreachable"
    assert "did not start listening within 1 seconds" in result.diagnosis


def test_a_build_that_never_ends_times_out(study, limits):
    limits.build_seconds = 5
    result = smoked(revision_of(study, slow_app()))
    assert result.status == "build-failed"
    assert "time limit of 5 seconds" in result.diagnosis


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (probe_app(steps=f'RUN ["sh", "-c", "printf \'\\r\\n{FORGED}\'; exit 1"]'), "build-failed"),
        (probe_app(command=["sh", "-c", f"printf '{FORGED}'; exit 125"]), "start-failed"),
        (probe_app(command=["/no/such/program"]), "start-failed"),
        (probe_app(steps="USER absent"), "start-failed"),
        (probe_app(steps="TOOMANYREQUESTS now"), "build-failed"),
    ],
    ids=["forged build log", "forged app log", "no program", "no user", "bad Dockerfile"],
)
def test_an_apps_own_failure_is_never_an_environment_fault(study, files, status):
    result = smoked(revision_of(study, files))
    assert result.status == status, result.diagnosis
    assert result.telling_lines


def test_a_failure_on_a_full_disk_is_the_environments_and_retry_mends_it(study, monkeypatch):
    revision = revision_of(study, probe_app(steps="COPY absent ./"))
    with monkeypatch.context() as full:
        full.setattr(engine, "free_disk", lambda info: 0)
        assert smoked(revision).status == "environment-fault"
    assert Build.objects.get().faults == 3
    actions.retry_smoke(revision)
    do_jobs()
    assert "copies /absent" in smoked(revision).diagnosis


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("pip install --retries 0 six && python server.py", "environment-fault"),
        ("pip install pip && python -c 'raise SystemExit(2)'", "start-failed"),
    ],
)
def test_a_start_script_that_installs_is_excused_only_for_lacking_the_network(
    study, script, status
):
    files = probe_app(steps="COPY start.sh .", command=["sh", "start.sh"]) | {"start.sh": script}
    assert smoked(revision_of(study, files)).status == status


@pytest.mark.parametrize(
    "files", [slow_app(), probe_app(command=["sleep", "300"])], ids=["build", "start"]
)
def test_a_time_out_on_an_overloaded_machine_is_ours(study, limits, monkeypatch, files):
    monkeypatch.setattr(work, "TRIES", 1)
    monkeypatch.setattr("psutil.getloadavg", lambda: (10_000,) * 3)
    limits.start_seconds = 1
    limits.build_seconds = 5 if "sleep 300" in files["Dockerfile"] else 600
    result = smoked(revision_of(study, files))
    assert (result.status, "less busy" in result.diagnosis) == ("environment-fault", True)


def test_a_crash_under_a_supervisor_is_the_apps_however_busy_the_machine(
    study, limits, monkeypatch
):
    monkeypatch.setattr("psutil.getloadavg", lambda: (10_000,) * 3)
    limits.start_seconds = 3
    result = smoked(revision_of(study, probe_app(command=["sh", "-c", "python -c 1/0; sleep 300"])))
    assert (result.status, "ZeroDivisionError" in result.telling_lines) == ("start-failed", True)


def test_a_redirect_to_https_on_the_same_port_is_no_page(study):
    files = probe_app(steps="ENV PAGE_STATUS=301")
    place = 'self.send_header("Location", "https://localhost:8000/"); self.end_headers()'
    files["server.py"] = files["server.py"].replace("self.end_headers()", place)
    result = smoked(revision_of(study, files))
    assert (result.status, "to HTTPS" in result.diagnosis) == ("start-failed", True)
