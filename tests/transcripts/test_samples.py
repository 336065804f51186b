"""Files that the real programs wrote, against counts that were worked out apart from this code."""

import json

import pytest

from benchmark.transcripts.costs import spend_added, spend_of
from benchmark.transcripts.reading import read_files
from tests.support.transcripts import SAMPLES, needs_samples, stored

pytestmark = needs_samples
EXPECTED = json.loads((SAMPLES / "expected.json").read_bytes()) if SAMPLES.is_dir() else {}
FIELDS = {
    "format": "format",
    "models": "models",
    "tool_calls": "tool_calls",
    "human_prompts": "prompts",
    "assistant_texts": "replies",
    "unparseable_lines": "damaged_lines",
    "reported_cost_usd": "cost",
}


def files(program, names):
    return [
        stored(next((SAMPLES / "scripted" / program).glob(f"{n}.*")).read_bytes()) for n in names
    ]


@pytest.mark.parametrize("name", EXPECTED.get("files", []))
def test_each_sample_gives_its_counts(as_json, name):
    expected, got = EXPECTED["files"][name], as_json(SAMPLES / name)
    for theirs, ours in FIELDS.items():
        if theirs in expected:
            assert got[ours] == expected[theirs], ours
    assert got["tokens"] == (expected["tokens"] or dict.fromkeys(got["tokens"]))
    assert (got["cost_source"] == "reported") == ("reported_cost_usd" in expected)


@pytest.mark.parametrize(
    ("program", "names"),
    [
        ("claude", "session subagent"),
        ("claude", "stream-3 result-5 stream-1 session stream-2 subagent stream-4"),
        ("claude", "result-5 stream-1 stream-2"),
        ("codex", "rollout subagent"),
        ("codex", "exec-1 exec-3 exec-2 subagent"),
        ("codex", "subagent exec-3 rollout"),
        ("gemini", "session subagent"),
        ("gemini", "stream-1 stream-2 result-3 subagent"),
        ("gemini", "stream-1 stream-2 result-3 session subagent"),
    ],
)
def test_any_full_set_of_files_bills_what_the_api_issued(program, names):
    issued = EXPECTED["usage_issued_in_scripted_runs"][program]
    tokens = read_files(files(program, names.split())).bill.tokens
    assert (tokens.total, tokens.output) == (issued["total"], issued["output"])


def test_a_stream_beside_its_session_file_adds_no_tool_calls():
    reading = read_files(files("claude", ["stream-1", "session", "subagent", "stream-2"]))
    assert reading.tools == {"Bash": 2, "mcp__demo__shot": 1, "Agent": 1}


@pytest.mark.parametrize(
    ("program", "prefix", "model"),
    [("claude", "stream", ""), ("codex", "exec", "gpt-5.4"), ("gemini", "stream", "")],
)
def test_a_resume_is_told_apart_from_the_start(program, prefix, model):
    first, second = (read_files(files(program, [f"{prefix}-{n}"])) for n in (1, 2))
    spend = spend_added([first], second, model=model)
    assert (spend.input_tokens, spend.output_tokens) == (27, 107)
    assert 0.002 < spend.cost < 0.006


def test_list_prices_give_what_claude_code_reported():
    rows = (SAMPLES / "scripted/claude/session.jsonl").read_bytes().split(b"\n")
    end = next(n for n, row in enumerate(rows) if b'"cost-state"' in row)
    spend = spend_of([stored(b"\n".join(rows[:end]))])
    assert spend.cost_source == "priced"
    assert spend.cost == pytest.approx(json.loads(rows[end])["totalCostUSD"])


def test_a_continued_trajectory_is_not_added_to_its_start(as_json):
    got = as_json(*(SAMPLES / "atif").glob("terminus2*"))
    assert got["tokens"]["total"] == 8832
