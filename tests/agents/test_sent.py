"""What the real programs send, and what is recorded of it."""

import json

import pytest

from benchmark.agents import delivering, sent
from benchmark.agents.base import NotSetUp
from benchmark.agents.calls import Call
from tests.agents.support import CALL, begin
from tests.support.factories import make_person, make_run
from tests.support.model_api import Fail, Say, Shell, Use, need_agent

pytestmark = pytest.mark.usefixtures("off_the_network")


def deliver(agent, **settings):
    need_agent(agent)
    return delivering.deliver(agent, settings, "Build it.", study=None)


def kinds(delivered):
    return [(row.model, row.effort, row.calls, row.main) for row in delivered.rows]


@pytest.mark.slow
@pytest.mark.engine
def test_claude_codes_subagent_and_search_are_not_its_conversation(db, model_api):
    task = {"description": "Look", "prompt": "Look.", "model": "haiku", "run_in_background": False}
    model_api.script(Use("Agent", task), Say("Seen."), Use("WebSearch", {"query": "retro boards"}))
    own, subagent, search = deliver(
        "claude-code", model="claude-opus-4-7", effort="xhigh", network=True
    ).rows
    assert (own.model, own.effort, own.calls, own.main) == ("claude-opus-4-7", "xhigh", 3, True)
    assert {"Bash", "WebSearch"} <= set(own.tools)
    assert ("haiku" in subagent.model, subagent.main) == (True, False)
    assert (search.tools, search.main) == (["web_search"], False)


@pytest.mark.slow
@pytest.mark.engine
def test_claude_code_keeps_an_old_model_and_a_dropped_effort_is_on_record(db, model_api):
    delivered = deliver("claude-code", model="claude-opus-4-1", effort="high")
    assert kinds(delivered) == [("claude-opus-4-1", "", 1, True)]


@pytest.mark.slow
@pytest.mark.engine
def test_codex_searches_and_delegates_at_the_effort_ultra(db, model_api):
    model_api.script(
        Use("exec", 'text(await tools.web__run({search_query: [{q: "boards"}]}))'),
        Say("Found on the web."),
        Use("spawn_agent", {"task_name": "look", "message": "Look."}, "collaboration"),
        then=lambda call: (
            Say("Done.")
            if any("x-openai-subagent" in each.headers for each in model_api.calls)
            else Use("wait_agent", {}, "collaboration")
        ),
    )
    own, subagent = deliver("codex", model="gpt-6-sol", effort="ultra", network=True).rows
    assert model_api.calls[1].path == "/v1/alpha/search"
    assert "Found on the web." in model_api.calls[2].text
    assert (own.effort, own.main, subagent.main) == ("ultra", True, False)
    assert {"web__run", "exec_command"} <= set(own.tools)


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize("model", ["gpt-5.5", "gpt-6-sol"])
def test_codex_is_offered_no_search_without_a_network(db, model_api, model):
    assert kinds(deliver("codex", model=model, effort="max")) == [(model, "max", 1, True)]
    [call] = model_api.calls
    assert call.body["reasoning"]["effort"] == "max"
    assert "web_search" not in call.text
    assert "web__run" not in call.text


@pytest.mark.slow
@pytest.mark.engine
@pytest.mark.parametrize(
    ("declared", "model", "thinking"),
    [
        ("gemini-3.5-flash", "gemini-3.8-flash", {"thinkingLevel": "LOW"}),
        ("gemini-2.5-pro", "gemini-2.5-pro", {"thinkingBudget": 1024}),
        ("gemini-9-pro", "gemini-9-pro", {"thinkingLevel": "LOW"}),
    ],
)
def test_gemini_cli_sends_the_effort_in_the_form_that_the_model_takes(
    db, model_api, declared, model, thinking
):
    model_api.script(Shell("true"))
    assert kinds(deliver("gemini-cli", model=declared, effort="low")) == [(model, "low", 2, True)]
    for call in model_api.calls:
        config = call.body["generationConfig"]["thinkingConfig"]
        assert config == {"includeThoughts": True, **thinking}


@pytest.mark.slow
@pytest.mark.engine
def test_gemini_clis_subagent_and_search_are_not_its_conversation(db, model_api):
    model_api.script(
        Use("google_web_search", {"query": "boards"}),
        Say("Found."),
        Use("invoke_agent", {"agent_name": "generalist", "prompt": "Look."}),
        Use("complete_task", {"result": {"response": "Seen."}}),
    )
    own, search, subagent = deliver("gemini-cli", model="gemini-3.8-flash", network=True).rows
    assert (own.calls, own.main, subagent.main) == (3, True, False)
    assert (search.tools, search.main) == (["googleSearch"], False)


@pytest.mark.slow
@pytest.mark.engine
def test_a_refused_gemini_key_is_said_at_once(db, model_api):
    model_api.script(then=Fail(reason="API_KEY_INVALID"))
    with pytest.raises(NotSetUp, match=r"refused the key\. Check FIRSTTRY_GEMINI_KEY"):
        deliver("gemini-cli", model="gemini-3.8-flash")
    assert len(model_api.calls) == 1


@pytest.mark.slow
@pytest.mark.engine
def test_a_local_model_needs_no_key_and_reaches_no_limit(db, model_api, monkeypatch):
    model_api.key = ""
    monkeypatch.delenv("FIRSTTRY_ANTHROPIC_KEY")
    settings = {"command": CALL * 3, "provider": "anthropic", "most_dollars": 0.01}
    assert kinds(deliver("command", model="on-my-desk", **settings)) == [
        ("on-my-desk", "", 3, True)
    ]
    assert "x-api-key" not in model_api.calls[0].headers


def asking(model, *tools, **more):
    request = {"model": model, "tools": [{"name": name} for name in tools], **more}
    return Call("/v1/messages", {}, json.dumps(request).encode())


@pytest.mark.parametrize(("known", "mains"), [(True, ["a", "b"]), (False, ["a"])])
def test_a_change_of_model_in_mid_turn_counts_only_where_subagents_are_marked(known, mains):
    log = sent.CallLog(known=known)
    for call in (asking("title"), asking("a", "x", "y", "z"), asking("b", "x", "y")):
        log.note(call)
    assert [row.model for row in log.rows if row.main] == mains


def test_a_budget_that_has_no_word_is_kept_as_it_is():
    thinking = {"thinkingConfig": {"thinkingBudget": 512, "thinkingLevel": "LOW"}}
    assert asking("m", generationConfig=thinking).effort == "low and 512 tokens"


def test_a_runs_page_shows_what_each_turn_sent(study, client_of):
    run = make_run(study, "only-run", files={"app": "x"})
    grading = begin(study)
    sent.store(run, [sent.Row("first-model", "low", ["<b>Bash"], 3, True)])
    sent.store(run, [sent.Row("later-model", "", [], 1, False)], owner=grading.owner_key, turn=1)
    lead = client_of(make_person("lead", study, "lead"))
    page = lead.get(f"/studies/{study.slug}/runs/{run.pk}/").text
    card = page.partition("Sent to the provider")[2].partition("</section>")[0]
    first, later = card.split("Correction 1 by")
    for shown in ("first-model", "effort low", "3 calls, 1 tool", "&lt;b&gt;Bash"):
        assert shown in first
    for shown in ("later-model", "no effort", "1 side call"):
        assert shown in later
