"""The check before a plan spends anything, with the real programs."""

import json
import re
import subprocess
import tomllib

import pytest
import tomli_w

from benchmark.agents.rehearsing import rehearse
from benchmark.inputs import BadInput
from benchmark.jobs import queue
from benchmark.jobs.models import Job
from benchmark.plans import checking
from benchmark.plans.models import Attempt
from benchmark.plans.reading import EXAMPLE
from grading.plans import actions, jobs
from grading.plans.actions import Limits
from grading.plans.overview import Overview
from tests.agents.support import CALL
from tests.support.factories import do_jobs
from tests.support.model_api import Fail, need_agent

pytestmark = [
    pytest.mark.engine,
    pytest.mark.slow,
    pytest.mark.usefixtures("off_the_network", "model_api"),
]

ROOT = EXAMPLE.parents[2]
COMMAND = {"command": CALL, "provider": "anthropic", "model": "claude-sonnet-4-6"}


def save(study, agent, settings, levels, **fields):
    need_agent(agent)
    content = {"name": "pilot", "task": "retro-board", "agent": agent, "replicates": 1, **fields}
    content |= {"settings": settings, "factors": {"arm": levels}}
    return actions.create_plan(study, tomli_w.dumps(content).encode(), "p.toml", actor=None)[0]


def start(plan):
    actions.start(plan, Limits(2, None, None), actor=None)


def check_one():
    """Does the plan's next check, and no attempt. Says whether there was one."""
    if job := queue.claim(Job.objects.filter(name=jobs.CHECK)):
        jobs.check_next(**job.arguments)
        queue.finish(job)
    return bool(job)


def checked(plan):
    """The lines of its refusal, or none if its runs were queued."""
    start(plan)
    while check_one():
        pass
    plan.refresh_from_db()
    assert Attempt.objects.exists() == (plan.state == "running") == (not plan.stopped_because)
    return plan.stopped_because.splitlines()


def example_plans():
    """Those that differ only in comments or in size are one."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    blocks = re.findall(r"```toml\n(.*?)```", "".join(p.read_text() for p in pages), re.S)
    found = [tomllib.loads(text) for text in (EXAMPLE.read_text(), *blocks) if "[factors." in text]
    assert len(found) > 1
    plans = [{"design": "full-factorial", **each, "replicates": 1} for each in found]
    return list({json.dumps(each, sort_keys=True): each for each in plans}.values())


@pytest.mark.parametrize("example", example_plans(), ids=lambda example: example["name"])
def test_the_arms_of_every_example_differ_on_the_wire(study, model_api, example):
    need_agent(example["agent"])
    plan, _ = actions.create_plan(study, tomli_w.dumps(example).encode(), "e.toml", actor=None)
    assert (checked(plan), model_api.calls) == ([], [])
    do_jobs(jobs.QUEUE)
    heard = set()
    for planned, call in zip(plan.planned_runs.all(), model_api.calls, strict=True):
        cell = planned.cell
        asked = (call.body["model"], call.body["output_config"]["effort"])
        assert asked == (cell.settings["model"], cell.settings["effort"])
        assert [(row.model, row.effort) for row in planned.run.sent.all()] == [asked]
        prompt = call.body["messages"][0]["content"][-1]["text"]
        assert prompt == cell.prompt
        heard.add((asked, prompt))
    assert len(heard) == plan.cells.count() > 1


def test_an_effort_that_is_dropped_or_changed_is_refused_and_so_is_the_default(study, model_api):
    levels = {
        "dropped": {"model": "claude-sonnet-4-5", "effort": "medium"},
        "changed": {"effort": "xHigh"},
        "high": {"effort": "high"},
        "default": {},
    }
    plan = save(study, "claude-code", {"model": "claude-sonnet-4-6"}, levels)
    _, dropped, changed, same = checked(plan)
    assert dropped == (
        "Cell 1 (arm=dropped): the effort medium is declared, but for claude-sonnet-4-5 Claude "
        "Code would send no effort. Remove the effort, or choose a model that takes medium."
    )
    assert re.match(
        r'Cell 2 \(arm=changed\).* xhigh .*send high\. Declare `effort = "high"`', changed
    )
    assert same.startswith(
        "Cells 3 (arm=high) and 4 (arm=default) would send the same: "
        "claude-sonnet-4-6 with the effort high"
    )
    assert model_api.calls == []


def test_a_promoted_model_a_changed_prompt_and_a_hollow_ultra_are_refused(study):
    levels = {
        "flash": {"model": "gemini-3.5-flash", "extra_prompt": "Use @playwright/test for tests."},
        "ultra": {"agent": "codex", "model": "gpt-5.5", "effort": "ultra"},
    }
    _, promoted, prompt, ultra = checked(save(study, "gemini-cli", {}, levels))
    assert "gemini-3.5-flash is declared, but Gemini CLI would send gemini-3.8-flash" in promoted
    assert "would not send the extra_prompt as written" in prompt
    assert "ultra is declared, but for gpt-5.5 Codex would send xhigh" in ultra


@pytest.mark.parametrize(
    ("agent", "one", "other"),
    [
        ("claude-code", {"model": "opus"}, {"model": "claude-opus-5-6"}),
        ("codex", {"model": "gpt-5.5"}, {"model": "gpt-5.5", "effort": "medium"}),
        ("gemini-cli", {"model": "flash"}, {"model": "gemini-3.8-flash", "effort": "high"}),
    ],
)
def test_two_ways_to_say_the_same_are_refused(study, agent, one, other):
    _, same = checked(save(study, agent, {}, {"one": one, "other": other}))
    assert "would send the same" in same


def test_what_differs_on_the_wire_in_any_way_may_run(study):
    levels = {
        "plain": {},
        "long": {"model": "claude-sonnet-4-6[1m]"},
        "told": {"extra_prompt": "Mind the gap."},
        "online": {"network": True, "mcp_servers": {"fetched": {"command": "absent"}}},
        "max": {"agent": "codex", "model": "gpt-6-sol", "effort": "max"},
        "ultra": {"agent": "codex", "model": "gpt-6-sol", "effort": "ultra"},
        "pro": {"agent": "gemini-cli", "model": "gemini-3.1-pro-preview", "extra_prompt": "`@a/b`"},
        "auto": {"agent": "gemini-cli", "model": "auto", "effort": "low"},
    }
    assert checked(save(study, "claude-code", {"model": "claude-sonnet-4-6"}, levels)) == []


def test_a_server_that_does_not_start_is_found_before_anything_is_spent(study):
    levels = {"tool": {"mcp_servers": {"probe": {"command": "absent"}}}}
    _, refused = checked(save(study, "claude-code", {"model": "claude-sonnet-4-6"}, levels))
    assert "Cell 1 (arm=tool): The MCP server probe did not start" in refused


def test_one_rehearsal_serves_cells_that_differ_in_prompt_or_limits(study, monkeypatch):
    rehearsed = []
    monkeypatch.setattr(checking, "rehearse", lambda *a: rehearsed.append(a) or rehearse(*a))
    levels = {"a": {}, "b": {"prompt": "Hurry."}, "c": {"most_minutes": 5}, "d": {"model": "other"}}
    plan = save(study, "command", COMMAND, levels)
    start(plan)
    check_one()
    plan.refresh_from_db()
    assert Overview(plan).checking.endswith("3 of 4 done")
    assert not Attempt.objects.exists()
    assert checked(plan) == []  # As another `run` after a restart, which goes on from there.
    assert (len(rehearsed), Overview(plan).checking) == (2, "")


def test_a_command_that_ignores_its_effort_is_refused_unless_that_is_meant(study):
    levels = {"low": {"effort": "low"}, "high": {"effort": "high"}}
    _, same = checked(save(study, "command", COMMAND, levels))
    assert '`may_be_alike = ["arm"]`' in same
    with pytest.raises(BadInput, match="'may_be_alike' has 'leg'"):
        save(study, "command", COMMAND, levels, may_be_alike=["leg"])
    assert checked(save(study, "command", COMMAND, levels, may_be_alike=["Arm"])) == []


def test_a_command_may_use_its_settings_in_ways_of_its_own(study):
    rounds = f'{CALL}if [ "$AGENT_EFFORT" = high ]; then {CALL} fi'
    levels = {
        "once": {"command": rounds, "effort": "low"},
        "twice": {"command": rounds, "effort": "high"},
        "endless": {"command": f"while true; do {CALL} done"},
        "unseen": {"command": "exit 1", "effort": "low"},
        "unseen too": {"command": "exit 1", "effort": "high"},
        "no provider": {"provider": ""},
    }
    assert checked(save(study, "command", COMMAND, levels)) == []


def test_a_missing_key_and_image_are_said_first(study, monkeypatch):
    plan = save(study, "claude-code", {"model": "opus", "image": "no-such-image"}, {"a": {}})
    monkeypatch.delenv("FIRSTTRY_ANTHROPIC_KEY")
    monkeypatch.delenv("FIRSTTRY_ANTHROPIC_URL")
    assert checked(plan) == [
        "FIRSTTRY_ANTHROPIC_KEY is not set. Set it in the environment of `firsttry`, and start "
        "again.",
        "The image no-such-image is not here. Make it with docker build.",
    ]


def test_a_refused_key_stops_the_plan_at_its_first_call(study, model_api):
    plan = save(study, "command", COMMAND, {"a": {}}, replicates=8)
    model_api.script(then=Fail(401))
    start(plan)
    do_jobs(jobs.QUEUE)
    plan.refresh_from_db()
    assert plan.stopped_because == "The provider refused the key. Check FIRSTTRY_ANTHROPIC_KEY."
    assert len(model_api.calls) == 1
    assert set(plan.planned_runs.values_list("state", "faults")) == {("waiting", 0)}


def test_a_check_that_was_killed_is_taken_up_again(installation, model_api, tmp_path):
    need_agent("command")
    installation.env |= model_api.variables
    levels = {"quick": {}, "slow": {"command": f"sleep 3; {CALL}"}}
    plan = {"task": "retro-board", "agent": "command", "replicates": 1, "settings": COMMAND}
    (tmp_path / "p.toml").write_text(tomli_w.dumps(plan | {"factors": {"arm": levels}}))
    installation.run("plan", "s", tmp_path / "p.toml")
    killed = subprocess.Popen(
        [*installation.program, "run", "s"], env=installation.env, stderr=subprocess.PIPE
    )
    with killed:
        assert any(b"1 of 2 done" in line for line in killed.stderr)
        killed.kill()
    again = installation.run("run", "s")
    assert "0 of 2 done" not in again.stderr
    assert "2 of 2 runs delivered" in again.stdout
