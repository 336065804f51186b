import json
import subprocess

import pytest
from django.core.management import CommandError, call_command

from tests.probes.support import NOTES, script, with_smoke_result
from tests.sandbox.support import revision_of
from tests.support.engine import leftovers
from tests.support.factories import make_task
from tests.support.probes import SCRIPT, add_findings, make_probe
from tests.support.servers import wait_for

RUBRIC = 'key = "notes"\n[[criteria]]\ntitle = "Loads"\n[[criteria]]\ntitle = "Keeps"\n'
BODY = """
@criterion("1")
def loading(app):
    print("Looking")
    app.pane(1).get_by_label("Note").fill("Milk", timeout=60_000)
    return works("It has a field.")
"""


@pytest.fixture
def file(tmp_path, settings):
    settings.BROWSER_IMAGE = "firsttry-browser"
    (tmp_path / "mine.py").write_text(SCRIPT)
    return str(tmp_path / "mine.py")


@pytest.mark.slow
@pytest.mark.engine
def test_a_script_is_tried_then_saved_and_outlasts_a_killed_command(
    installation, tmp_path, browser_image
):
    installation.env["FIRSTTRY_BROWSER_IMAGE"] = browser_image
    (folder := tmp_path / "runs" / "one").mkdir(parents=True)
    for name, text in NOTES.items():
        (folder / name).write_text(text)
    (rubric := tmp_path / "notes.toml").write_text(RUBRIC)
    (file := tmp_path / "notes.py").write_text(script(BODY))
    installation.run("import", folder.parent, "--study", "s", "--rubric", rubric)

    tried = installation.run(
        "probe", "s", "--script", file, "--run", "one", "--try", tmp_path / "p"
    )

    [picture] = (tmp_path / "p").iterdir()
    assert picture.read_bytes()[8:12] == b"WEBP"
    for words in ("1  works    It has a field.", "Typed 'Milk' in 'Note'", str(picture), "Looking"):
        assert words in tried.stdout

    def browsers():
        return [each for each in leftovers(*installation.ids()) if "take_over" in str(each.attrs)]

    arguments = [*installation.program, "probe", "s", "--script", file]
    command = subprocess.Popen(arguments, env=installation.env, stderr=subprocess.PIPE, text=True)
    try:
        assert command.stderr.readline() == "Added the probe 'script'.\n"  # The try saved none.
        wait_for(browsers, 120)
    finally:
        command.kill()
        command.communicate()

    [run] = json.loads(installation.run("probe", "s", "--format", "json").stdout)["runs"]

    assert (run["run"], run["status"]) == ("one", "done")
    assert run["criteria"] == {"1": {"finding": "works", "why": "It has a field."}}
    assert not leftovers(*installation.ids())


def test_with_no_engine_each_run_has_a_fault_that_says_the_cure(
    task, no_engine, file, capsys, monkeypatch
):
    monkeypatch.setattr("benchmark.probes.actions.AT_ONCE", 1)  # The last gets its job later.
    for name in ("one", "two"):
        revision_of(task.study, NOTES, name)

    call_command("probe", "notes", script=file, format="json")

    printed = capsys.readouterr()
    _, run = json.loads(printed.out)["runs"]
    assert (run["status"], run["criteria"]["3"]["finding"]) == ("environment-fault", "unknown")
    assert "Install Docker Engine" in run["fault"]
    assert "Install Docker Engine" in printed.err


def test_it_prints_the_shown_probes_findings_and_repeats_nothing(task, file, capsys):
    revision = with_smoke_result(task, name="one")
    add_findings(make_probe(task, "other", shown=False, paused=False), revision, {"3": "works"})
    agent = make_probe(task, "shown", "agent", agent="codex", paused=False)
    add_findings(agent, revision, {"3": "fails"}, status="environment-fault", seconds=9.0)

    call_command("probe", "notes")
    call_command("probe", "notes", probe="other")

    shown, other = capsys.readouterr().out.split("Findings: ")[:2]
    assert "one: environment-fault in container mode, model-labelled\n  3  fails " in shown
    assert "one: done in container mode\n  3  works    Criterion 3: works." in other


@pytest.mark.parametrize("is_a_try", [False, True])
def test_an_interrupted_command_leaves_a_paused_agent_nothing_to_spend_on(
    task, file, tmp_path, monkeypatch, is_a_try
):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("benchmark.probes.batch.finish", interrupt)
    with_smoke_result(task, name="one")
    agent = make_probe(task, "model", "agent", agent="codex")

    with pytest.raises(SystemExit, match="130"):
        call_command("probe", "notes", *["--try", tmp_path] * is_a_try, probe="model", run="one")

    assert not agent.probings.exists()


def test_a_run_that_lacks_outside_findings_is_listed_and_fails_the_command(task, capsys):
    with_smoke_result(task, name="one")
    make_probe(task, "harness", "outside")

    with pytest.raises(CommandError, match="no findings and no fault: 1"):
        call_command("probe", "notes", format="json")

    [run] = json.loads(capsys.readouterr().out)["runs"]
    assert (run["status"], run["criteria"]) == (None, {})


def test_a_script_replaces_that_of_its_task(task, file):
    probe = make_probe(task, script=SCRIPT + "# Old")
    make_task(task.study, "other")

    with pytest.raises(CommandError, match="Name it with --task: notes, other"):
        call_command("probe", "notes", script=file)
    call_command("probe", "notes", script=file, task="notes")

    probe.refresh_from_db()
    assert (probe.script, probe.version, task.probes.count()) == (SCRIPT, 2, 1)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ([], "The task 'notes' has no probe. Add one with `--script FILE`"),
        (["--script", "missing.py"], "missing.py cannot be read"),
        (["--script", __file__], "tries no criterion"),
        (["--task", "nope"], "no task 'nope'. Choose from: notes"),
        (["--try", "pictures"], "Name it with --run"),
    ],
)
def test_bad_input_names_its_cure_and_changes_nothing(task, file, arguments, problem):
    with_smoke_result(task)

    with pytest.raises(CommandError, match=problem):
        call_command("probe", "notes", *arguments)

    assert not task.probes.exists()
