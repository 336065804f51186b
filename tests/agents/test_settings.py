"""An agent's settings, and the ways in which a lead gives them to runs."""

import json

import pytest
from django.core.management import CommandError, call_command

from benchmark.agents.settings import check
from benchmark.artifacts import blobs
from benchmark.inputs import BadInput
from grading.studies.actions import may_be_automatic
from tests.agents.support import ask, begin
from tests.support.factories import make_person, make_run

AGENTS = "/studies/retro/corrections/agents/"
FOR_HIGH = """[[agents]]
agent = "claude-code"
levels = { Effort = "High" }
settings = { model = "some-model", effort = "high" }
"""


@pytest.fixture
def runs(study):
    return [make_run(study, name, {"effort": name}, files={"a": "x"}) for name in ("high", "low")]


@pytest.fixture
def as_lead(client_of, study):
    return client_of(make_person("lead", study, "lead"))


@pytest.fixture
def import_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)

    def run(text):
        (tmp_path / "study.toml").write_text(text)
        call_command("import", str(tmp_path / "study.toml"), study="retro")
        return "".join(capsys.readouterr())

    return run


def agents_of(study):
    return {run.name: (run.agent, run.agent_settings) for run in study.runs.all()}


def add_session(run, session_id="0156c75d-de17-4da0-b80b-3f2183a1e3e5", **fields):
    content = json.dumps({"sessionId": session_id, "parentUuid": None, **fields}).encode()
    run.transcripts.create(name="session.jsonl", blob=blobs.put(content), size=len(content))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"modle": "x"}, "'modle' is not a setting of codex"),
        ({"model": ""}, "needs the setting 'model'"),
        ({"model": "--help"}, "cannot be a name"),
        ({"effort": "most"}, "Use one of: none, minimal"),
        ({"extra_prompt": 3}, "must be text"),
        ({"network": "yes"}, "true or false"),
        ({"most_dollars": float("nan")}, "a number above 0"),
        ({"command": "ls"}, "'command' is not a setting"),
        ({"mcp_servers": {"a": {"args": []}}}, "no command for 'a'"),
        ({"mcp_servers": {"a": {"command": "b", "args": "c"}}}, "is wrong for 'a'"),
    ],
)
def test_a_bad_setting_is_named(change, complaint):
    good = {"model": "m", "effort": "xHigh", "mcp_servers": {"a": {"command": "b", "args": ["c"]}}}
    check("codex", good)
    with pytest.raises(BadInput, match=complaint):
        check("codex", good | change)


def test_a_lead_sets_the_agent_by_levels_or_for_one_run(as_lead, study, runs):
    level = runs[0].levels.get()
    form = {"agent": "codex", "model": "m", f"factor-{level.factor_id}": level.level_id}
    assert "Use one of" in as_lead.post(AGENTS, form | {"effort": "much"}).text
    assert "number above 0" in as_lead.post(AGENTS, form | {"most_dollars": "0"}).text
    assert not study.history.exists()
    as_lead.post(AGENTS, form | {"command": "left in the hidden field"})
    assert agents_of(study) == {"high": ("codex", {"model": "m"}), "low": ("", {})}

    as_lead.post(f"{AGENTS}{runs[1].pk}/", {"agent": "command", "command": "go", "network": "on"})
    as_lead.post(f"{AGENTS}{runs[0].pk}/", {"agent": "none", "model": "m"})
    assert agents_of(study) == {
        "high": ("", {}),
        "low": ("command", {"command": "go", "network": True}),
    }
    assert study.history.last().before == {"agent": "codex", "settings": {"model": "m"}}


def test_the_automatic_route_needs_each_runs_own_session(as_lead, study, runs):
    as_lead.post(AGENTS, {"agent": "claude-code", "model": "m"})
    add_session(runs[0])
    add_session(runs[1], isSidechain=True)
    add_session(runs[1], session_id="../../elsewhere")
    assert not may_be_automatic(study)
    assert as_lead.get(AGENTS).text.count("It has no session file of Claude Code") == 1
    add_session(runs[1])
    assert may_be_automatic(study)


@pytest.mark.parametrize(("agent", "fault"), [("", ""), ("codex", "no session file of codex")])
def test_a_run_that_cannot_be_resumed_goes_to_the_relay_queue(study, agent, fault):
    study.route = "automatic"
    study.save()
    make_run(study, "late", files={"a": "x"}, agent=agent, agent_settings={"model": "m"})
    correction = ask(begin(study))
    assert (correction.state, correction.route) == ("sent", "relay")
    assert fault in correction.fault


def test_a_study_file_gives_agents_to_the_runs_with_its_levels_once(study, runs, import_file):
    assert "1 agent assignment" in import_file(FOR_HIGH)
    given = {"high": ("claude-code", {"model": "some-model", "effort": "high"}), "low": ("", {})}
    assert agents_of(study) == given
    assert "assignment" not in import_file(FOR_HIGH)
    assert "no run has these levels" in import_file(FOR_HIGH.replace('"High"', '"Other"'))

    for text, complaint in (
        (FOR_HIGH.replace("some-", "other-"), "agent 1: the study has another agent"),
        (FOR_HIGH * 2, "agent 2: an earlier agent is for high too"),
        (FOR_HIGH + 'runs = ["absent"]', "agent 1: there is no run absent"),
        (FOR_HIGH.replace("claude-code", "clod"), "agent 1: There is no agent 'clod'"),
        (FOR_HIGH + "runs = 3", "'runs' as a list"),
        ('agents = "codex"', r"\[\[agents\]\]"),
    ):
        with pytest.raises(CommandError, match=complaint):
            import_file(text)
    assert agents_of(study) == given
