import json
import subprocess

import psutil
import pytest
from django.core.management import CommandError, call_command

from benchmark.sandbox.diagnose import doctor
from benchmark.sandbox.models import SmokeTest
from benchmark.sandbox.runtimes import engine
from grading.demo import variants
from tests.sandbox.support import probe_app, revision_of
from tests.support.engine import leftovers
from tests.support.factories import make_run
from tests.support.servers import wait_for


def test_smoke_gives_each_run_a_status_and_keeps_progress_out_of_it(study, no_engine, capsys):
    revision_of(study, variants.files("huddle"), "works")
    revision_of(study, variants.files("huddle", ["build-fails"]), "fails")
    make_run(study, "no files")
    call_command("smoke", study.slug, format="json")
    printed = capsys.readouterr()
    runs = {run["run"]: run for run in json.loads(printed.out)["runs"]}
    assert {name: (run["status"], run["port"]) for name, run in runs.items()} == {
        "works": ("ready", 8000),
        "fails": ("build-failed", None),
    }
    assert runs["fails"]["modes"]["container"]["diagnosis"] == runs["fails"]["diagnosis"]
    assert "2/2" in printed.err
    assert "no artifact: 1" in printed.err

    finished = list(SmokeTest.objects.order_by("pk").values_list("finished_at"))
    call_command("smoke", study.slug, run="fails")
    assert "| error: asset check failed" in capsys.readouterr().out
    assert list(SmokeTest.objects.order_by("pk").values_list("finished_at")) == finished


def test_smoke_names_the_nearest_run_to_an_unknown_one(study):
    revision_of(study, probe_app(), "run-1")
    with pytest.raises(CommandError, match=r"no run 'run1'\. The nearest are: run-1"):
        call_command("smoke", study.slug, run="run1")


@pytest.mark.slow
@pytest.mark.engine
def test_a_build_that_was_killed_is_taken_up_beside_a_server(installation, tmp_path):
    step = f"RUN echo install''ing {tmp_path.parent.name} {psutil.Process().pid}; sleep 4"
    folder = tmp_path / "runs" / "one"
    folder.mkdir(parents=True)
    for name, text in probe_app(steps=step).items():
        (folder / name).write_text(text)
    installation.run("import", folder.parent, "--study", "s", "--rubric", "retro-board")
    sandbox = tmp_path / "home" / "sandbox"
    first = subprocess.Popen([*installation.program, "smoke", "s"], env=installation.env)
    try:
        wait_for(lambda: any(b"installing" in log.read_bytes() for log in sandbox.glob("logs/*/*")))
        builders = psutil.Process(first.pid).children(recursive=True)
    finally:
        first.kill()
        first.wait()

    installation.start()
    (run,) = json.loads(installation.run("smoke", "s", "--format", "json").stdout)["runs"]
    assert [result["status"] for result in run["modes"].values()] == ["ready", "ready"]
    assert not [p for p in builders if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not list((sandbox / "work").iterdir())
    assert not leftovers(*installation.ids())


def checks():
    return {check.name: check for check in doctor.examine()}


def test_doctor_says_how_to_get_an_engine(transactional_db, no_engine, capsys):
    with pytest.raises(SystemExit, match="1"):
        call_command("doctor")
    assert "Install Docker" in capsys.readouterr().out


@pytest.mark.slow
@pytest.mark.engine
def test_doctor_passes_a_working_engine_and_warns_of_what_weakens_it(settings, monkeypatch):
    sound = checks()
    assert {sound[name].state for name in ("Engine", "BuildKit", "Compose", "Forwarder")} == {"ok"}
    settings.BUILD_NETWORK = "host"
    settings.FORWARDER_IMAGE = "absent:1"
    monkeypatch.setattr(engine, "free_disk", lambda info: 1 << 30)
    monkeypatch.setenv("PATH", "")
    found = {name: check.state for name, check in checks().items() if check.cure}
    assert found == {
        "BuildKit": "problem",
        "Disk": "warning",
        "Build network": "warning",
        "Compose": "warning",
        "Forwarder": "warning",
    }
