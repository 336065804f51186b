"""A probe's agent from end to end: the real programs, engine and browser, and a scripted API."""

import re

import pytest
from django.conf import settings

from benchmark.agents.calls import Call
from benchmark.agents.models import Sent
from benchmark.contradictions.models import Contradiction
from benchmark.probes import actions, agent_prompt
from benchmark.studies import rubric
from benchmark.studies.actions import add_task
from benchmark.studies.models import Usage
from benchmark.transcripts.models import Transcript
from grading.demo import variants
from tests.agents.support import agent_containers
from tests.probes.scripted_model import finding, playing, ref, tool
from tests.probes.support import NOTES, do_all_but_pictures, evidence_of, findings_of, probed
from tests.support.engine import leftovers
from tests.support.factories import make_run
from tests.support.model_api import KEY, MODELS, need_agent
from tests.support.probes import make_probe

pytestmark = [pytest.mark.engine, pytest.mark.slow, pytest.mark.usefixtures("browser_image")]

# What Codex cannot be rid of. Our server has no resources for them to read.
CODEX_KEEPS = {"list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"}
CALL_COST = 0.0075  # Of the scripted API's token counts, at claude-sonnet-4-5's list price.
# A harness of a team's own, which speaks MCP to the server that it is given.
HARNESS = """node -e '
const { command, args } = JSON.parse(process.env.AGENT_MCP_SERVERS).browser;
const server = require("child_process").spawn(command, args);
const lines = require("readline").createInterface({ input: server.stdout })[Symbol.asyncIterator]();
const messages = [];
(async () => { for (;;) {
  const reply = await fetch(process.env.ANTHROPIC_BASE_URL + "/v1/messages", {
    method: "POST",
    headers: { "x-api-key": process.env.ANTHROPIC_API_KEY },
    body: JSON.stringify({ model: process.env.AGENT_MODEL, messages }),
  });
  const events = [...(await reply.text()).matchAll(/^data: (.*)/gm)].map((e) => JSON.parse(e[1]));
  const name = events[1]?.content_block.name?.replace("mcp__browser__", "");
  if (!name) process.exit(reply.ok ? 0 : 1);
  const params = { name, arguments: JSON.parse(events[2].delta.partial_json) };
  server.stdin.write(JSON.stringify({ id: 1, method: "tools/call", params }) + "\\n");
  const { content } = JSON.parse((await lines.next()).value).result;
  messages.push({ role: "user", content: [{ type: "tool_result", content }] });
}})()'"""


def agent_probe(task, agent, *, most_cost=None, **more):
    need_agent(agent)
    own = {"command": HARNESS, "provider": "anthropic", "model": MODELS["claude-code"]}
    given = (own if agent == "command" else {"model": MODELS[agent]}) | more
    fields = {"agent": agent, "agent_settings": given, "most_cost": most_cost}
    return make_probe(task, "agent", "agent", **fields)


def verdict(is_right, right, wrong):
    return finding("works", right) if is_right else finding("fails", wrong)


def column_of(snapshot, card):
    return re.findall(r'heading "([^"]+)" \[level=2\]', snapshot.partition(card)[0])[-1]


def on_the_board():
    yield tool("begin", criterion="4")
    seen = yield tool("look")
    field = ref(seen, 'textbox "Board title"')
    yield tool("type", ref=field, text="Sprint 9", enter=True)
    seen = yield tool("look", wait_for="Export CSV")
    yield verdict('heading "Sprint 9"' in seen, "The board opened.", "No board opened.")
    path = re.search(r"Pane 1 is at (\S+)", seen)[1]

    yield tool("begin", criterion="6")
    seen = yield tool("type", ref=ref(seen, 'textbox "Your name"'), text="Ada", enter=True)
    yield tool("type", ref=ref(seen, 'textbox "New card"'), text="Fewer meetings", enter=True)
    seen = yield tool("look", wait_for="Fewer meetings")
    yield verdict(
        seen.count('article "Fewer meetings"') == 1, "The card shows once.", "No card shows."
    )

    yield tool("begin", criterion="7")
    yield tool("drag", ref=ref(seen, "article"), to=ref(seen, 'heading "To improve"'))
    yield tool("open", pane=2, path=path)
    seen = yield tool("look", pane=2, wait_for="Fewer meetings")
    column = column_of(seen, "Fewer meetings")
    yield verdict(column == "To improve", f"The card is in {column}.", "The card did not move.")

    yield tool("begin", criterion="14")
    seen = yield tool("download", pane=2, ref=ref(seen, 'button "Export CSV"'))
    file = seen.partition("Pane 2 is at")[0]
    yield verdict("Fewer meetings" in file, "The file has the card.", "The file lacks the card.")

    yield tool("begin", criterion="12")
    yield tool("restart")
    seen = yield tool("open", path="/")
    yield verdict("Sprint 9" in seen, "The board is there.", "The board is gone.")


def on_the_notes():
    yield tool("begin", criterion="1")
    seen = yield tool("look")
    yield tool("type", ref=ref(seen, 'textbox "Note"'), text="Milk", enter=True)
    seen = yield tool("look", wait_for="Milk", picture=True)
    yield verdict(re.search("listitem.*Milk", seen), "The note shows.", "No note shows.")


def assert_confined(model_api, agent):
    first = model_api.calls[0]
    asked = Call(first.path, first.headers, first.text.encode())
    ours = {name for name in asked.tools if "browser" in name}
    assert len(ours) == 14
    assert set(asked.tools) - ours == (CODEX_KEEPS if agent == "codex" else set())
    assert agent_prompt.RULES in asked.text


@pytest.mark.parametrize("agent", ["claude-code"])
def test_an_agent_follows_the_rubric_on_the_demo_board(task, model_api, agent):
    study = task.study
    board = add_task(study, rubric.built_in("retro-board"))
    files = variants.files("hindsight", ["data-lost"])
    run = make_run(study, "run-zq7", {"model": "level-xk4"}, files=files, task=board)
    probe = agent_probe(board, agent)
    model_api.script(then=playing(on_the_board()))

    probing = probed(probe, run.revisions.get())

    assert (probing.status, probing.fault) == ("done", ""), probing.log
    found = findings_of(probing)
    assert {key: each for key, each in found.items() if each[0] != "unknown"} == {
        "4": ("works", "The board opened."),
        "6": ("works", "The card shows once."),
        "7": ("works", "The card is in To improve."),
        "12": ("fails", "The board is gone."),
        "14": ("works", "The file has the card."),
    }
    assert len(found) == 14
    assert "judged in dev mode" in found["1"][1]
    assert "without trying this" in found["9"][1]
    moving = evidence_of(probing, "7")
    assert (1, "step", "Dragged 'Fewer meetings' from 'Went well' to 'To improve'") in moving
    assert moving[-2:] == [(1, "picture", "At the end"), (2, "picture", "At the end")]
    assert (0, "step", "Restarted the app") in evidence_of(probing, "12")
    assert "download" in {kind for _, kind, _ in evidence_of(probing, "14")}

    assert_confined(model_api, agent)
    assert "Cards are moved between columns" in model_api.calls[0].text
    for private in ("run-zq7", "level-xk4", "csv_export"):
        assert private not in model_api.calls[-1].text
    assert KEY not in probing.log

    probe.refresh_from_db()
    assert probe.spent == pytest.approx(probing.cost)
    if agent == "claude-code":
        assert probing.cost == pytest.approx(CALL_COST * len(model_api.calls))
    for model in (Usage, Sent, Transcript, Contradiction):
        assert not model.objects.exists()
    assert not leftovers(settings.INSTALLATION_ID)
    assert not agent_containers(settings.INSTALLATION_ID)


@pytest.mark.parametrize("agent", ["codex", "gemini-cli"])
def test_the_other_programs_get_the_same_tools_and_pictures(task, model_api, agent):
    task.criteria.exclude(key="1").delete()
    run = make_run(task.study, "only", files=NOTES)
    model_api.script(then=playing(on_the_notes()))

    probing = probed(agent_probe(task, agent), run.revisions.get())

    assert findings_of(probing) == {"1": ("works", "The note shows.")}, probing.fault + probing.log
    assert_confined(model_api, agent)
    assert "image/webp" in model_api.calls[-1].text
    assert len(model_api.calls) == 5  # None once every criterion has its finding.
    assert probing.cost > 0


def test_at_each_limit_findings_are_kept_and_the_lead_is_told_how_to_go_on(task, model_api):
    def without_end():
        yield tool("begin", criterion="1")
        seen = yield tool("look")
        yield verdict('heading "Notes"' in seen, "It has a heading.", "It has none.")
        while True:
            yield tool("begin", criterion="2")

    def each_anew(call):
        if not call.body["messages"]:
            steps[:] = [playing(without_end())]
        return steps[0](call)

    steps = []
    revisions = [make_run(task.study, name, files=NOTES).revisions.get() for name in "abc"]
    probe = agent_probe(task, "command", most_dollars=4.5 * CALL_COST, most_cost=0.065)
    probe.paused = False
    probe.save()
    model_api.script(then=each_anew)

    actions.ask_for(probe, revisions)
    do_all_but_pictures()

    probe.refresh_from_db()
    first, second = probe.probings.order_by("finished_at")  # The third was never begun.
    assert first.status == "probe-fault"  # So `firsttry probe` does not pay for it again unasked.
    assert "limit of $0.03 for one revision" in first.fault
    assert "probe this run again" in first.fault
    assert "limit of $0.07 for all runs. Raise that limit" in second.fault
    for probing, calls in ((first, 5), (second, 4)):
        assert probing.cost == pytest.approx(calls * CALL_COST)
        results = [result for result, _ in findings_of(probing).values()]
        assert results == ["works", *["unknown"] * 5]
    assert (len(model_api.calls), probe.paused) == (9, True)
    assert probe.spent == pytest.approx(9 * CALL_COST)
