import pytest

from benchmark.studies.spend import Spend
from benchmark.transcripts.costs import spend_added, spend_of
from benchmark.transcripts.model_names import contradicting, disagree
from benchmark.transcripts.reading import read_files
from tests.support import transcripts as made
from tests.support.transcripts import (
    SONNET,
    SONNET_TURN,
    claude_result,
    claude_session,
    claude_turn,
    lines,
    stored,
)


def read(*contents):
    return read_files([stored(data) for data in contents if data is not None])


def cost_state(cost, whole):
    usage = claude_result(cost, whole)["modelUsage"]
    return lines({"type": "cost-state", "totalCostUSD": cost, "modelUsage": usage})


def priced(data, study=None):
    spend = spend_of([stored(data)], study)
    return spend.cost and round(spend.cost, 9), spend.cost_source


def test_a_reported_cost_comes_first_then_own_prices_then_the_list(study):
    assert priced(claude_session(1), study) == (SONNET_TURN, "priced")
    study.prices.create(model="anthropic/Claude Sonnet 4.6", input=1000, output=2000)
    assert priced(claude_session(1), study) == (0.21, "own-prices")
    assert priced(claude_session(1) + cost_state(7, 1), study) == (7, "reported")


def test_calls_after_the_last_reported_cost_are_priced_on_top():
    data = claude_session(1) + cost_state(7, 5) + claude_session(2)
    assert priced(data) == (7 + 2 * SONNET_TURN, "priced+reported")
    assert spend_of([stored(data)]).output_tokens == 700


def test_one_model_without_a_price_leaves_the_cost_unknown_and_the_tokens_known():
    spend = spend_of([stored(claude_session(1) + claude_session(2, model="in-house"))])
    assert spend == Spend(None, 30, 300, 0, 0, "", cost_at_least=SONNET_TURN)


def test_a_stream_that_has_no_result_has_no_count_of_output_and_so_no_cost():
    data = claude_session(1, session_id="s").replace(b"parentUuid", b"uuid")
    assert spend_of([stored(data)]) == Spend(None, 10, None, 0, 0, "", cost_at_least=0.00003)


def test_the_long_context_rate_applies_to_a_long_call_but_not_to_a_long_total():
    # 300,000 tokens in and 3,000,000 out; the rates are 1.25 and 10, or 2.50 and 15.
    assert priced(made.gemini_session(30_000))[0] == 45.75
    assert priced(made.gemini_session(14_000, 16_000))[0] == 30.375
    assert priced(made.gemini_stream(30_000))[0] == 30.375


def test_a_sum_names_every_source():
    total = Spend(1, cost_source="reported") + Spend(2, cost_source="priced+reported")
    assert total.source_in_words == "at list prices and reported by the agent"
    assert (total + Spend()).cost_source == ""


GROWING = [claude_session, made.codex_rollout, made.gemini_session, made.atif, made.openai_messages]


@pytest.mark.parametrize("session", GROWING)
def test_a_growing_file_gives_what_it_gained(session):
    spend = spend_added([read(session(1)), read(session(1, 2))], read(session(1, 2, 4)))
    assert spend.output_tokens == 400
    assert spend.cost == pytest.approx(spend_of([stored(session(4))]).cost)


@pytest.mark.parametrize("session", GROWING)
def test_a_growing_file_tells_nothing_without_the_one_before_it(session):
    for earlier in ([read()], [read(session(1)), read()], [read(b"notes")], [read(session(1, 2))]):
        assert spend_added(earlier, read(session(1, 2))) == Spend()


@pytest.mark.parametrize(
    ("earlier", "added", "output"),
    [
        ([made.codex_exec(1)], made.codex_exec(3), 200),
        ([made.codex_rollout(1)], made.codex_exec(3), 200),
        ([made.codex_exec(1)], made.codex_exec(3, "another thread"), 300),
        ([None], made.codex_exec(3), None),
        ([made.codex_exec(3)], made.codex_exec(1), None),
        ([made.gemini_stream(1)], made.gemini_stream(2), 200),
        ([None, None], made.gemini_stream(2), 200),
        ([made.gemini_session(1)], made.gemini_stream(2), 200),
        ([made.gemini_stream(1), made.gemini_stream(2)], made.gemini_session(1, 2, 4), 400),
        ([made.gemini_session(1), made.gemini_stream(2)], made.gemini_session(1, 2, 4), None),
        ([None], claude_session(2, session="fresh"), 200),
        ([made.atif(1)], claude_session(1, 2), None),
        ([claude_session(1)], b"pasted text", None),
    ],
    ids=lambda value: "",
)
def test_a_corrections_tokens_are_its_own_or_unknown(earlier, added, output):
    assert spend_added([read(each) for each in earlier], read(added)).output_tokens == output


@pytest.mark.parametrize("second", [claude_result(2.5, 2, whole=3), claude_result(1.5, 2)])
def test_claude_codes_totals_may_run_on_or_start_again(second):
    spend = spend_added([read(lines(claude_result(1, 1)))], read(lines(second)))
    assert (spend.cost, spend.output_tokens, spend.cost_source) == (1.5, 200, "reported")


@pytest.mark.parametrize(
    ("declared", "used", "contradiction"),
    [
        ("Opus 4.7", "claude-opus-4-7", False),
        ("Claude Opus 4.7 (1M context)", "claude-opus-4-7[1m]", False),
        ("Opus", "us.anthropic.claude-opus-4-1-20250805-v1:0", False),
        ("Opus 4", "claude-opus-4-20250514", False),
        ("opus47", "claude-opus-4-7", False),
        ("Sonnet 3.5", "claude-3-5-sonnet-20241022", False),
        ("Gemini 3.1 Pro", "gemini-3.1-pro-preview", False),
        ("GPT-5.1", "openai/gpt-5.1-codex-max", False),
        ("Qwen3 Coder", "qwen3-coder-480b", False),
        ("Kestrel", "claude-opus-4-7", False),
        ("opusplan", "claude-sonnet-4-6", False),
        ("Opus + Sonnet", "claude-sonnet-4-6", False),
        ("Opus 4.7", "team-proxy", False),
        ("Opus 4.7", "claude-opus-4-6", True),
        ("Opus 4.7", "claude-opus-4-20250514", True),
        ("Opus", "claude-sonnet-4-6", True),
        ("Gemini 2.5 Pro", "gemini-2.5-flash", True),
        ("GPT-5.4", "gpt-5.4-mini", True),
        ("Qwen", "gpt-5.4", True),
        ("GPT-5 Codex", "gpt-5-codex", False),
        ("GPT-5.6", "gpt-5.6-sol", False),
        ("Sonnet 4.6", "Claude 4.6 Sonnet", False),
        ("Copilot Pro, Sonnet 4.6", "github-copilot/claude-sonnet-4.6", False),
        ("mini-swe-agent GPT-5", "gpt-5", False),
        ("Claude Code 2.1, Opus", "claude-opus-4-7", False),
        ("Opus run 2", "claude-opus-4-7", False),
        ("DeepSeek V3.1", "deepseek.v3-1-v1:0", False),
        ("Sonnet 4.6", "Auto", False),
        ("gpt-5.6-sol", "gpt-5.6-luna", True),
        ("Fable 5", "claude-opus-5", True),
        ("Sonnet 4.6", "Composer 2.5", True),
        ("o3", "o4-mini", True),
        ("GPT-5", "gpt-oss-120b", True),
        ("DeepSeek V3", "deepseek-v4-pro", True),
        ("Kimi K2.5", "kimi-k2.6", True),
        ("Sonnet", "MiniMax-M2", True),
    ],
)
def test_only_names_that_cannot_be_one_model_disagree(declared, used, contradiction):
    assert disagree(declared, used) == contradiction


def test_a_helper_model_alone_is_no_contradiction():
    haiku = "claude-haiku-4-5"
    subagent = lines(*(r for n in (7, 8) for r in claude_turn(n, model=haiku, isSidechain=True)))
    for reading in (
        read(claude_session(1), subagent),
        read(claude_session(1, 2, 3, 4, 5) + claude_session(6, model=haiku)),
        read(lines(claude_result(1, 1, models=[haiku, SONNET]))),
    ):
        assert contradicting("Sonnet 4.6", reading) == []
        assert SONNET in contradicting("Opus", reading)
    assert contradicting("Haiku", read(claude_session(1), subagent)) == [SONNET]
