"""Each way in which a cost can come out wrong. Rates are in dollars a million tokens."""

import json
from itertools import count

import pytest

from benchmark.studies.spend import Spend
from benchmark.transcripts.costs import fuller, spend_added, spend_of_reading, why_unknown
from benchmark.transcripts.events import Tokens
from benchmark.transcripts.provider_usage import tokens_of
from benchmark.transcripts.reading import read_files
from tests.support import transcripts as made
from tests.support.transcripts import SONNET, SONNET_TURN, WHEN, claude_session, lines, stored

OPUS = "claude-opus-4-7"
USAGE = {"input_tokens": 100_000, "output_tokens": 10_000}
CALL = 0.45  # That usage, at Sonnet's 3 and 15.
GPT_CALL = 0.4  # And at GPT-5.4's 2.50 and 15.
_uuids = count()


def read(*contents):
    return read_files([stored(data) for data in contents])


def spend(*contents, study=None):
    return spend_of_reading(read(*contents), study, model="gpt-5.4")


def cost(*contents, study=None):
    found = spend(*contents, study=study).cost
    return found if found is None else round(found, 9)


def row(role, message, **fields):
    head = {"type": role, "sessionId": "s", "parentUuid": None, "uuid": f"u{next(_uuids)}"}
    return {**head, "timestamp": WHEN, "message": {"role": role, **message}, **fields}


def reply(id="m", model=SONNET, usage=None, stop="end_turn", content="Done", **fields):
    message = {"id": id, "model": model, "content": content, "stop_reason": stop}
    return row("assistant", {**message, "usage": USAGE | (usage or {})}, **fields)


def calling(tool_id, tool="Bash", **fields):
    return reply(
        stop="tool_use", content=[{"type": "tool_use", "id": tool_id, "name": tool}], **fields
    )


def result(tool_id, **fields):
    return row("user", {"content": [{"type": "tool_result", "tool_use_id": tool_id, **fields}]})


def prompt():
    return row("user", {"content": "Go on."})


def totals(**shares):
    """Claude Code's own sum, with that usage for each model."""
    each = {"inputTokens": 100_000, "outputTokens": 10_000}
    usage = {model: {**each, "costUSD": share} for model, share in shares.items()}
    return {"type": "cost-state", "totalCostUSD": sum(shares.values()), "modelUsage": usage}


def rollout(*payloads, **header):
    rows = [("session_meta", {"id": "t", **header}), ("turn_context", {"model": "gpt-5.4"})]
    return lines(*({"type": k, "timestamp": WHEN, "payload": p} for k, p in [*rows, *payloads]))


def counted(running=1):
    info = {"total_token_usage": {"total_tokens": running}, "last_token_usage": USAGE}
    return "event_msg", {"type": "token_count", "info": info}


def step(extra=None, **metrics):
    given = {"prompt_tokens": 100_000, "completion_tokens": 10_000, "extra": extra, **metrics}
    return {"source": "agent", "message": "Done", "timestamp": WHEN, "metrics": given}


def trajectory(*steps, agent="any", model=SONNET, session="a", **fields):
    head = {"schema_version": "ATIF-v1.7", "session_id": session}
    return {**head, "agent": {"name": agent, "model_name": model}, "steps": steps, **fields}


def final(calls=1, **fields):
    sums = {"total_prompt_tokens": calls * 100_000, "total_completion_tokens": calls * 10_000}
    return {"final_metrics": sums | fields}


def started(session):
    reference = {"subagent_trajectory_ref": [{"session_id": session}]}
    return {"source": "system", "observation": {"results": [reference]}}


AGAIN = reply()
CHILD = {"isSidechain": True}
PRINTED_RESULT = made.claude_result(CALL, 1) | {"uuid": "r"}
ONCE = {
    "rows of a response": [lines(reply(usage={"output_tokens": 1}, stop=None), reply())],
    "a result between the rows": [lines(calling("a"), result("a"), calling("b"), result("b"))],
    "counts that come late": [lines(reply(usage={"input_tokens": 0}, stop=None), reply())],
    "a row written again": [lines(AGAIN, prompt(), AGAIN)],
    "a fork": [lines(reply()), lines(reply(sessionId="fork"))],
    "a result in two files": [lines(PRINTED_RESULT), lines(PRINTED_RESULT) + b"\n"],
    "a trajectory with its own session id": [lines(reply()), lines(trajectory(step()))],
    "a subagent within its parent's total": [
        lines(trajectory(started("b"), **final())),
        lines(trajectory(step(), session="b", **final())),
    ],
}


@pytest.mark.parametrize("case", ONCE)
def test_one_call_counts_once(case):
    assert cost(*ONCE[case]) == CALL


def listed(*messages):
    return lines([{"role": "user", "content": "Go."}, *messages])


SAID = reply()["message"]
TWICE = {
    "one id, two requests": [lines(reply(requestId="a"), reply(requestId="b"))],
    "one id, a prompt between": [lines(reply(), prompt(), reply())],
    "one id, a result between": [lines(calling("a"), result("a"), reply())],
    "one id, a longer context": [
        lines(
            calling("a", usage={"input_tokens": 90_000}),
            result("a"),
            calling("b", usage={"input_tokens": 110_000}),
        )
    ],
    "one id in two sessions": [lines(reply()), lines(reply(sessionId="other", content="Again"))],
    "one id in two subagents": [lines(reply(agentId=name, **CHILD)) for name in "ab"],
    "one id in a list": [listed(SAID, {"role": "user", "content": "More."}, SAID)],
    "equal steps": [lines(trajectory(step(), step()))],
    "equal trajectories": [lines(trajectory(step(), session=name)) for name in "ab"],
    "equal subagents in a trajectory": [
        lines(trajectory(subagent_trajectories=[trajectory(step()), trajectory(**final())]))
    ],
}


@pytest.mark.parametrize("case", TWICE)
def test_different_calls_are_never_merged(case):
    assert cost(*TWICE[case]) == 2 * CALL


def test_codex_threads_with_equal_counts_and_responses_with_one_id_all_count():
    children = [rollout(counted(), id=name, parent_thread_id="t") for name in "ab"]
    assert cost(rollout(counted()), *children) == pytest.approx(3 * GPT_CALL)
    records = [{"response_id": "r", "usage": USAGE, "thread_token_usage": n} for n in (1, 2)]
    assert cost(rollout(*(("token_usage_record", each) for each in records))) == 2 * GPT_CALL


def test_a_session_that_a_gateway_gave_one_id_counts_once_beside_its_stream():
    session = lines(*(r for n in (1, 2, 3) for r in (prompt(), reply(usage={"input_tokens": n}))))
    stream = session.replace(b"parentUuid", b"x").replace(b"sessionId", b"session_id")
    assert spend(session, stream).amounts[:3] == [pytest.approx(0.450018), 6, 30_000]
    first = b"".join(session.splitlines(keepends=True)[:2])
    assert spend_added([read(first)], read(session)).output_tokens == 20_000


@pytest.mark.parametrize(
    ("iterations", "more"),
    [
        ([{"type": "message", **USAGE}], 0),
        ([{"type": "compaction", **USAGE}, {"type": "message", **USAGE}], CALL),
        ([{"type": "advisor_message", "model": OPUS, **USAGE}] * 2, 1.5),
        (
            [
                {"type": "message", "model": OPUS, **USAGE},
                {"type": "fallback_message", "model": SONNET},
            ],
            0.75,
        ),
    ],
)
def test_calls_within_a_response_are_found_in_every_format(iterations, more):
    extra = {"iterations": iterations}
    for data in (
        lines(reply(usage=extra), reply(usage=extra)),
        listed(reply(usage=extra)["message"]),
        lines(trajectory(step(extra), **final())),
    ):
        assert cost(data) == CALL + more
        assert read(data).main_models == {SONNET: 1}


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens_details": {"cached_tokens": 30, "cache_write_tokens": 60}},
        {"prompt_tokens_details": {"cached_tokens": 30, "cache_creation_tokens": 60}},
        {"cache_read_input_tokens": 30, "cache_creation_input_tokens": 60},
        {
            "prompt_tokens_details": {"cached_tokens": 30, "cache_creation_tokens": 60},
            "cache_read_input_tokens": 30,
            "cache_creation_input_tokens": 60,
        },
    ],
)
def test_litellms_cache_counts_are_found_once(usage):
    assert tokens_of({"prompt_tokens": 100, "completion_tokens": 5, **usage}) == Tokens(
        10, 30, 60, 5
    )


HOUR = {"ephemeral_1h_input_tokens": 60_000}


@pytest.mark.parametrize(
    ("agent", "extra", "uncached", "rate"),
    [
        ("pi", {"cache_write_tokens": 60_000}, 40_000, 3.75),
        ("opencode", {"cache_write_tokens": 60_000}, 100_000, 3.75),
        ("kimi-cli", {"input_cache_creation": 60_000}, 40_000, 3.75),
        ("claude-code", {"cache_creation_input_tokens": 60_000, "cache_creation": HOUR}, 40_000, 6),
        ("mini", {"prompt_tokens_details": {"cache_creation_tokens": 60_000}}, 40_000, 3.75),
        ("mini", {"prompt_tokens_details": {"cache_creation_token_details": HOUR}}, 40_000, 6),
    ],
)
def test_a_converters_cache_writes_are_found_though_its_total_lacks_them(
    agent, extra, uncached, rate
):
    found = spend(lines(trajectory(step(extra), agent=agent, **final())))
    assert (found.input_tokens, found.cache_write_tokens) == (uncached, 60_000)
    assert found.cost == pytest.approx(uncached * 3e-6 + 0.15 + 0.06 * rate)


@pytest.mark.parametrize(
    ("model", "usage", "right"),
    [
        (OPUS, {"speed": "fast"}, 4.5),
        ("claude-opus-5", {"speed": "fast"}, 1.5),
        ("claude-opus-5", {"speed": "fast", "inference_geo": "us"}, 1.65),
        (
            SONNET,
            {"speed": "standard", "service_tier": "standard", "inference_geo": "global"},
            CALL,
        ),
        (SONNET, {"service_tier": "batch"}, 0.225),
        (SONNET, {"service_tier": "priority"}, None),  # Its price is by contract.
        (SONNET, {"speed": "fast"}, None),
        ("gpt-5.4", {"service_tier": "priority"}, 0.8),
        ("gpt-5.4", {"service_tier": "flex"}, 0.2),
        (SONNET, {"server_tool_use": {"web_search_requests": 3}}, 0.48),
        ("claude-sonnet-4-5", {"input_tokens": 300_000}, 2.025),
        ("claude-sonnet-4-5", {"input_tokens": 300_000, "iterations": [USAGE] * 3}, 1.05),
        ("global.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, CALL),
        ("bedrock/eu.anthropic.claude-sonnet-4-5-20250929-v1:0", {}, 0.495),
        ("claude-sonnet-4-5@20250929", {}, CALL),
        ("vertex_ai/claude-sonnet-4-6", {}, CALL),
        ("Claude 4.6 Sonnet", {}, CALL),
        ("z-ai/glm-4.6", {}, 0.082),
        ("ollama/deepseek-r1", {}, None),
    ],
)
def test_the_price_is_the_one_charged(model, usage, right):
    assert cost(lines(reply(model=model, usage=usage))) == right


def test_codex_pays_for_its_tier_while_that_lasts_and_for_its_searches():
    def tier(name):
        settings = {"service_tier": name}
        return "event_msg", {"type": "thread_settings_applied", "thread_settings": settings}

    web = [
        ("response_item", {"type": "web_search_call", "action": {"type": t}})
        for t in ("search", "open_page")
    ]
    assert cost(rollout(tier("priority"), counted(1), tier(None), *web, counted(2))) == 1.21
    search = lines({"type": "item.completed", "item": {"type": "web_search"}})
    first, second = (search + made.codex_exec(n) for n in (1000, 2000))
    assert cost(first, second) == 3.07


def test_own_prices_take_the_tiers_the_hour_and_the_fees_too(study):
    study.prices.create(model=OPUS, input=1, output=10)
    usage = {"speed": "fast", "server_tool_use": {"web_search_requests": 1}}
    hour = {"cache_creation_input_tokens": 60_000, "cache_creation": HOUR}
    assert cost(lines(reply(model=OPUS, usage=usage)), study=study) == 1.21
    assert cost(lines(reply(model=OPUS, usage=hour)), study=study) == 0.32
    study.prices.create(model=f"{OPUS} (fast)", input=2, output=20)
    assert cost(lines(reply(model=OPUS, usage=usage)), study=study) == 0.41


def test_claude_codes_figure_stands_only_for_anthropics_own_models(study):
    data = lines(reply(), totals(**{SONNET: 0.5, "in-house": CALL}))
    assert spend(data) == Spend(None, 200_000, 20_000, cost_at_least=0.5)
    study.prices.create(model="in-house", input=1, output=1)
    study.prices.create(model=SONNET, input=1, output=1)
    assert (cost(data, study=study), spend(data, study=study).cost_source) == (
        0.61,
        "own-prices+reported",
    )
    bedrock = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
    assert cost(lines(reply(model=bedrock), totals(**{bedrock: CALL}))) == 0.495
    retold = trajectory(step(), agent="claude-code", model="glm-4.6", **final(total_cost_usd=CALL))
    assert cost(lines(retold)) == 0.082


@pytest.mark.parametrize(
    "fields", [{}, final(total_cost_usd=7), {"final_metrics": {"total_cost_usd": 7}}]
)
def test_another_programs_guess_stands_until_a_lead_sets_a_price(study, fields):
    data = lines(trajectory(step(cost_usd=7), **fields))
    assert cost(data, study=study) == 7
    assert cost(data.replace(b'cost_usd": 7', b'cost_usd": 0')) == CALL
    study.prices.create(model=SONNET, input=1, output=1)
    assert cost(data, study=study) == 0.11


def test_a_total_is_priced_by_the_calls_that_it_is_known_to_hold():
    fast = step({"speed": "fast"}) | {"model_name": OPUS}
    assert cost(lines(trajectory(step(), fast, **final(3)))) == 2 * CALL + 4.5


COMPACTED = {"type": "system", "subtype": "compact_boundary"}
NOTHING = {"input_tokens": 0, "output_tokens": 0}
SPAWNED = [
    ("response_item", {"type": "function_call", "name": "spawn_agent", "call_id": "c"}),
    counted(),
    ("response_item", {"type": "function_call_output", "call_id": "c", "output": "{}"}),
]
UNBILLED = [("turn_context", {}), ("response_item", {"type": "message", "role": "assistant"})]
WORKED = lines({"type": "item.completed", "item": {"type": "agent_message", "text": "Half"}})
INCOMPLETE = {
    "compacted": (lines(reply(), COMPACTED), CALL),
    "subagent": (lines(calling("a", "Agent"), result("a")), CALL),
    "searched": (lines(calling("a", "WebSearch"), result("a")), CALL),
    "no count": (lines(reply(), reply("n", usage=NOTHING)), CALL),
    "final counts": (
        lines(reply(usage={"output_tokens": 0}, stop=None, content=[{"text": "x" * 999}])),
        0.3,
    ),
    "damaged": (lines(reply()) + lines(reply("n"))[:-9], CALL),
    "no count of": (listed(SAID, {"role": "user"}, {"role": "assistant", "content": "Hi"}), CALL),
    "a damaged part": (json.dumps(trajectory(step(), step()), indent=1).encode()[:-30], CALL),
    "subagent's": (rollout(*SPAWNED), GPT_CALL),
    "a call has no": (rollout(counted(), *UNBILLED), GPT_CALL),
    "call has no count": (rollout(UNBILLED[1], counted(), UNBILLED[1]), GPT_CALL),
    "another program": (lines(reply()) + rollout(counted()), CALL),
    "ends before": (made.codex_exec(1000) + WORKED, 1.525),
    "Google's": (made.gemini_session(1000).replace(b'"shell"', b'"google_web_search"'), 1.0125),
    "fee": (
        lines(reply(model="glm-4.6", usage={"server_tool_use": {"web_search_requests": 1}})),
        0.082,
    ),
}


@pytest.mark.parametrize("why", INCOMPLETE)
def test_a_cost_that_is_known_to_be_incomplete_is_only_a_lower_bound(why):
    data, least = INCOMPLETE[why]
    assert (spend(data).cost, spend(data).cost_at_least) == (None, pytest.approx(least))
    [reason] = why_unknown(read(data), model="gpt-5.4")
    assert why in reason


@pytest.mark.parametrize("before", [[], [("response_item", {"type": "reasoning"})]])
def test_an_early_codex_gave_its_counts_before_its_answer(before):
    assert cost(rollout(*before, counted(), UNBILLED[1])) == GPT_CALL


def test_a_model_that_codex_ran_on_this_machine_has_only_a_leads_price(study):
    data = made.codex_rollout(1000, model="openai/gpt-oss-20b")
    local = data.replace(b'"id": "t"', b'"id": "t", "model_provider": "lmstudio"')
    assert (cost(data) > 0, cost(local)) == (True, None)
    study.prices.create(model="gpt-oss-20b", input=0, output=0)
    assert cost(local, study=study) == 0


@pytest.mark.parametrize("helper", [0, 1000])
def test_a_call_that_another_model_answered_is_priced_as_that_one(helper):
    haiku = "claude-haiku-4-5"
    usage = {SONNET: {"inputTokens": 100_000, "outputTokens": 10_000, "costUSD": CALL}}
    usage[haiku] = {"inputTokens": helper, "outputTokens": 0, "costUSD": helper / 1e6}
    total = {"type": "cost-state", "modelUsage": usage, "totalCostUSD": CALL + helper / 1e6}
    assert cost(lines(reply(model=haiku), total)) == pytest.approx(0.15 + helper / 1e6)
    assert spend(lines(reply(), total)).cost_source == "reported"


def test_what_was_lacking_can_be_made_up():
    assert cost(lines(reply(), COMPACTED, totals(**{SONNET: 0.5}))) == 0.5
    assert cost(lines(reply(), totals(**{SONNET: 0.5}), COMPACTED)) is None
    assert cost(INCOMPLETE["subagent"][0], lines(reply("n", **CHILD))) == 2 * CALL
    assert cost(lines(calling("a", "Agent"), result("a", is_error=True))) == CALL
    assert cost(b"[WARN] Slow.\n" + lines(reply()) + lines(prompt())[:-9]) == CALL


def test_an_invocation_that_was_killed_is_not_hidden_by_the_one_before():
    killed = lines(reply(session_id="s")).replace(b"parentUuid", b"x")
    assert spend(lines(made.claude_result(1, 9000)), killed).cost_at_least == 1 + CALL
    # Its session file has the total that it did not live to print.
    assert cost(killed, lines(reply(), totals(**{SONNET: 0.5}))) == 0.5


def test_a_gap_in_the_first_delivery_is_no_gap_in_a_correction():
    before = claude_session(1) + lines(COMPACTED)
    after = read(before + claude_session(2))
    assert spend_added([read(before)], after).cost == pytest.approx(2 * SONNET_TURN)
    assert spend_added([read(claude_session(1))], after).cost is None


def test_a_sum_with_a_lower_bound_is_a_lower_bound():
    assert Spend(1) + Spend(cost_at_least=2) == Spend(cost_at_least=3)


def test_the_meter_counts_where_it_saw_more_than_the_transcript():
    told = Spend(1, 10, 10, cost_source="reported")
    more, same = Spend(2, 20, 10, cost_source="priced"), Spend(2, 10, 10, cost_source="priced")
    assert [fuller(told, each) for each in (more, same, None)] == [more, told, told]
    assert fuller(Spend(None, 10, 10, cost_at_least=1), same) == same
    assert fuller(told, Spend(None, 20, 10, cost_at_least=2)).cost is None


def test_the_main_conversations_models_and_efforts_leave_out_subagents():
    main = lines(reply("a", effort="high"), reply("b", effort="low"))
    reading = read(main, lines(reply("c", OPUS, effort="max", **CHILD)))
    assert (reading.main_models, reading.main_efforts) == ({SONNET: 2}, {"high": 1, "low": 1})
    assert read(rollout(("turn_context", {"effort": "xhigh"}), counted())).main_efforts == {
        "xhigh": 1
    }


def test_the_command_states_a_lower_bound(command, as_json, tmp_path):
    path = tmp_path / "session.jsonl"
    path.write_bytes(INCOMPLETE["subagent"][0])
    assert "unknown, but at least $0.4500: a subagent's transcript is missing" in command(path)[0]
    assert (as_json(path)["cost"], as_json(path)["cost_at_least"]) == (None, CALL)
