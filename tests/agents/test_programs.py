"""The real agent programs, in containers, against the scripted model API."""

import json
import re
from dataclasses import replace

import pytest

from benchmark.agents import delivering
from benchmark.agents.base import AgentFault
from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile
from benchmark.transcripts.actions import keep_with_run
from tests.agents.support import PROGRAMS, ask, begin, files_of
from tests.support.factories import make_run, make_study
from tests.support.model_api import (
    CACHE_READ,
    INPUT,
    MODELS,
    OUTPUT,
    Fail,
    Say,
    Shell,
    need_agent,
)

pytestmark = [pytest.mark.engine, pytest.mark.slow]

AWKWARD = (
    "/cost @/etc/hostname and @secret.txt \\@secret.txt $(touch ran) `touch ran`; \"'|&> --help"
)
# The least that counts as an MCP server with one tool.
MCP_SERVER = """require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const tools = [{ name: "peek", description: "Looks.", inputSchema: { type: "object" } }];
  const hello = { capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } };
  hello.protocolVersion = params?.protocolVersion;
  const result = { initialize: hello, "tools/list": { tools } }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
})"""


@pytest.fixture
def study(db):
    return make_study(route="automatic", graders_per_run=2)


def deliver(study, model_api, agent, **settings):
    need_agent(agent)
    model_api.script(Shell("echo $((6 * 7))-in-the-file > secret.txt; id -u > user"), Say("Built."))
    settings = {"model": MODELS[agent], **settings}
    return delivering.deliver(agent, settings, "Build the first version.", study=study)


@pytest.mark.parametrize("agent", PROGRAMS)
def test_each_grading_resumes_its_own_fork_with_the_whole_configuration(study, model_api, agent):
    settings = {
        "model": "claude-opus-4-6" if agent == "claude-code" else MODELS[agent],
        "effort": "low",
        "extra_prompt": "Mind the gap.",
        "mcp_servers": {"probe": {"command": "node", "args": ["-e", MCP_SERVER]}},
    }
    run = make_run(study, "only-run")
    delivering.keep(run, deliver(study, model_api, agent, **settings))
    assert files_of(run.revisions.get().artifact)["user"] == "1000\n"
    assert run.agent_version.count(".") == 2
    assert "Mind the gap." in run.prompts["system"]
    assert any(word in run.prompts["tools"].lower() for word in ("bash", "command"))

    first, second = begin(study), begin(study, "grader-b")
    model_api.script(Shell("touch from-a"), Say("Fixed."))
    one = ask(first, AWKWARD)
    call = model_api.calls[0]
    written = AWKWARD.replace("@", "\\@") if agent == "gemini-cli" else AWKWARD
    assert json.dumps(f"Reviewer feedback:\n\n{written}")[1:-1] in call.text
    assert "42-in-the-file" not in call.text
    assert call.text.count("/etc/hostname") == 1
    assert (one.state, one.reply) == ("answered", "Fixed.")
    assert files_of(one.result.artifact).keys() == {"secret.txt", "user", "from-a"}

    model_api.script(Say("Nothing to do."))
    other = ask(second, "From the second grader.")
    assert "Build the first version." in model_api.calls[0].text
    assert "/etc/hostname" not in model_api.calls[0].text
    assert "from-a" not in files_of(other.result.artifact)

    model_api.script(Say("Again."))
    two = ask(first, "Once more.")
    call = model_api.calls[0]
    assert "/etc/hostname" in call.text
    assert "second grader" not in call.text
    assert settings["model"] in (call.body.get("model") or call.path)
    assert '"effort": "low"' in call.text or '"thinkingLevel": "LOW"' in call.text
    assert "Mind the gap." in call.text
    assert "peek" in call.text
    for correction, calls in ((one, 2), (other, 1), (two, 1)):
        assert correction.usage.from_transcripts
        assert correction.usage.spend.amounts[1:4] == [
            n * calls for n in (INPUT, OUTPUT, CACHE_READ)
        ]
    rows = run.sent.filter(main=True)
    turns = [("", 0, 2), (first.owner_key, 1, 2), (second.owner_key, 1, 1), (first.owner_key, 2, 1)]
    assert [(row.owner, row.turn, row.calls) for row in rows] == turns
    for row in rows:
        assert (row.model.removesuffix("-customtools"), row.effort) == (settings["model"], "low")
        assert not any("web" in tool.lower() for tool in row.tools)
    assert one.usage.cost == pytest.approx(2 * two.usage.cost)


@pytest.mark.parametrize("agent", PROGRAMS)
def test_a_session_made_elsewhere_is_resumed_and_costs_only_what_is_added(study, model_api, agent):
    delivered = deliver(study, model_api, agent)
    lines = blobs.path_of(delivered.transcripts[0].blob).read_bytes().splitlines(keepends=True)
    # As an older version would have left it, in another folder.
    old = b"".join(line for line in lines if b'"type":"cost-state"' not in line)
    old = old.replace(b"/workspace", b"/home/lead/board")
    old = re.sub(rb'("model_provider(_id)?":)"openai"', rb'\1"own-proxy"', old)
    run = make_run(study, "imported", files={"app": "x"}, agent=agent)
    run.agent_settings = {"model": MODELS[agent]}
    run.save()
    session = StoredFile("../any name.txt", blobs.put(old), len(old))
    keep_with_run(run, [replace(session, name="notes", blob=blobs.put(b"Hello")), session])

    model_api.script(Say("Resumed."))
    correction = ask(begin(study))
    assert (correction.state, correction.fault) == ("answered", "")
    assert "Build the first version." in model_api.calls[0].text
    assert correction.usage.spend.amounts[1:4] == [INPUT, OUTPUT, CACHE_READ]
    assert correction.usage.cost == pytest.approx(delivered.spend.cost / 2)


@pytest.mark.parametrize("agent", PROGRAMS)
def test_a_providers_error_is_a_fault_and_no_answer(study, model_api, agent):
    need_agent(agent)
    model_api.script(Shell("touch half-done"), then=Fail())
    with pytest.raises(AgentFault, match=r"Bad: \[key\]") as caught:
        delivering.deliver(agent, {"model": MODELS[agent]}, "Build it.", study=study)
    assert caught.value.spend.output_tokens == OUTPUT


@pytest.mark.parametrize("agent", PROGRAMS)
def test_an_mcp_server_that_does_not_start_is_a_fault(study, model_api, agent):
    with pytest.raises(AgentFault, match="probe"):
        deliver(study, model_api, agent, mcp_servers={"probe": {"command": "absent"}})
    assert len(model_api.calls) <= 1
