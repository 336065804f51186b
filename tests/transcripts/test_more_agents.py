"""OpenCode, Cursor's CLI, Copilot CLI, mini-swe-agent and Aider."""

import json
from functools import partial

import pytest

from benchmark.transcripts.costs import spend_added, spend_of_reading
from benchmark.transcripts.parsing import parse_file
from benchmark.transcripts.reading import Reading
from tests.support import more_agents as logs
from tests.support.more_agents import TURN, cursor_says, document
from tests.support.transcripts import SAMPLES, SONNET, lines, needs_samples

approx = pytest.approx
CASES = SAMPLES.parent / "cases" / "transcripts"
COUNTED = {
    "opencode-stream": logs.opencode_stream,
    "opencode-export": logs.opencode_export,
    "opencode-export of version 2": logs.opencode_2_export,
    "cursor-stream": logs.cursor_stream,
    "copilot-session": logs.copilot_session,
    "copilot-session of an early version": partial(logs.copilot_session, early=True),
    "mini-swe-agent": logs.mini_swe,
    "mini-swe-agent in format 1": partial(logs.mini_swe, style="text"),
    "mini-swe-agent with the Responses API": partial(logs.mini_swe, style="responses"),
}


@pytest.fixture
def parse(tmp_path):
    def parse(data, sink=lambda event: None):
        (tmp_path / "log").write_bytes(data)
        return parse_file(tmp_path / "log", sink)

    return parse


@pytest.fixture
def read(parse):
    return lambda *files: Reading([parse(each) for each in files])


@pytest.fixture
def told(parse):
    def told(data, *kinds):
        events = []
        parse(data, events.append)
        return [(each.kind, each.text) for each in events if not kinds or each.kind in kinds]

    return told


def costs(reading, study=None):
    """The cost, and its lower bound where it is unknown."""
    spend = spend_of_reading(reading, study)
    return spend.cost, spend.cost_at_least


@needs_samples
@pytest.mark.parametrize(
    ("name", "format", "tool_calls", "turns"),
    [
        ("cursor-stream.jsonl", "cursor-stream", 2, 1),
        ("mini-swe.traj.json", "mini-swe-agent", 0, 2),
        ("opencode.jsonl", "opencode-stream", 0, 1),
    ],
)
def test_the_reported_cases(as_json, name, format, tool_calls, turns):
    found = as_json(CASES / name)
    assert (found["format"], found["tool_calls"]) == (format, tool_calls)
    tokens = found["tokens"]
    assert (tokens["input_uncached"], tokens["output"]) == (10_000 * turns, 1000 * turns)
    assert found["cost"] == approx(0.045 * turns)


@pytest.mark.parametrize("name", COUNTED)
def test_events_tokens_and_cost(read, told, name):
    data = COUNTED[name](1, 2)
    reading = read(data)
    assert (reading.format, reading.tool_calls) == (name.split()[0], 2)
    assert reading.tokens[:4] == (3000, 6000, 1200, 300)
    assert costs(reading) == (approx(3 * TURN), None)
    assert reading.files[0].unknown_records == 0
    assert [text[:7] for _, text in told(data, "reply")] == ["Reply 1", "Reply 2"]
    assert [text[-4:] for _, text in told(data, "tool-result")] == ["done", "done"]
    if name != "opencode-stream":  # It has neither the prompt nor the model.
        assert reading.main_efforts == {"high": 2}
        assert ["sonnet" in model.lower() for model in reading.models] == [True]
        assert told(data, "prompt")[0][1].startswith("Prompt")


@pytest.mark.parametrize("name", COUNTED)
def test_a_later_copy_adds_only_its_own_turn(read, name):
    first, both = COUNTED[name](1), COUNTED[name](1, 2)
    assert costs(read(first, both)) == (approx(3 * TURN), None)
    if name != "cursor-stream":  # Each invocation prints a file of its own.
        assert spend_added([read(first)], read(both)).cost == approx(2 * TURN)


@pytest.mark.parametrize("make", [logs.opencode_stream, logs.cursor_stream])
def test_a_correction_costs_what_its_own_output_says(read, make):
    assert spend_added([read(make(1))], read(make(2))).cost == approx(2 * TURN)


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        (logs.opencode_stream, logs.opencode_export),
        (logs.opencode_stream, logs.opencode_2_export),
        (logs.copilot_stream, logs.copilot_session),
    ],
)
def test_what_was_printed_counts_once_beside_the_session(read, printed, kept):
    reading = read(printed(1, 2), kept(1, 2))
    assert (costs(reading), reading.tool_calls) == ((approx(3 * TURN), None), 2)
    assert reading.main_models.total() == 2


@pytest.mark.parametrize(
    "events",
    [
        logs.opencode_events(1, 2)[:-1],
        logs.cursor_events(1, 2)[:-1],
        [*logs.cursor_events(2)[:-1], *logs.cursor_events(1)],
        logs.copilot_events(1, 2, early=True)[:-1],
        [*logs.copilot_events(2, early=True)[:-1], *logs.copilot_events(1, early=True)],
    ],
)
def test_a_turn_that_was_killed_leaves_a_lower_bound(read, events):
    cost, least = costs(read(lines(*events)))
    assert cost is None
    assert TURN <= round(least, 6) < 2 * TURN


@pytest.mark.parametrize(
    "name", ["opencode-export", "mini-swe-agent", "mini-swe-agent in format 1"]
)
def test_a_leads_price_outranks_the_programs_table(read, study, name):
    study.prices.create(model=SONNET, input=1, output=1)
    assert costs(read(COUNTED[name](1)), study) == (approx(0.0035), None)


def test_opencodes_subagent_is_in_a_session_of_its_own(read):
    parent = logs.opencode_stream(1, child="ses_b")
    assert costs(read(parent)) == (None, approx(TURN))
    child = logs.opencode_export(2, session="ses_b", parentID="ses_a")
    assert costs(read(parent, child)) == (approx(3 * TURN), None)
    assert read(parent, child).main_models == {}


def test_the_order_of_a_documents_fields_makes_no_difference(read):
    def turned(data):
        return document(dict(reversed(json.loads(data).items())))

    assert read(turned(logs.mini_swe(1))).main_efforts == {"high": 1}
    child = turned(logs.opencode_export(2, session="ses_b", parentID="ses_a"))
    assert read(logs.opencode_stream(1, child="ses_b"), child).main_models == {}


@pytest.mark.parametrize("name", ["opencode-stream", "cursor-stream", "mini-swe-agent"])
def test_harbors_retelling_counts_once(read, name):
    metrics = {"prompt_tokens": 3400, "cached_tokens": 2000, "completion_tokens": 100}
    step = {"source": "agent", "message": "Done", "metrics": metrics | {"cost_usd": TURN}}
    agent = {"model_name": f"anthropic/{SONNET}"}
    session = {"opencode-stream": "ses_a", "cursor-stream": "c"}.get(name, "of its own")
    retold = {"schema_version": "ATIF-v1.7", "session_id": session, "agent": agent, "steps": [step]}
    assert costs(read(COUNTED[name](1), document(retold))) == (approx(TURN), None)


def test_opencodes_own_sum_adds_the_call_for_a_title(read):
    tokens = {"input": 1500, "output": 70, "reasoning": 40, "cache": {"read": 2000, "write": 400}}
    reading = read(logs.opencode_2_export(1, tokens=tokens, cost=0.007))
    assert (costs(reading), reading.tokens.output) == ((0.007, None), 110)


def test_opencode_once_had_reasoning_inside_its_output(read):
    *start, last = logs.opencode_events(1)
    last["part"]["tokens"] |= {"total": 3500, "output": 100}
    assert read(lines(*start, last)).tokens.output == 100


def test_opencodes_zero_is_no_price(read):
    *start, last = logs.opencode_events(1)
    last["part"]["cost"] = 0
    assert costs(read(lines(*start, last))) == (None, None)
    assert spend_of_reading(read(lines(*start, last)), model=SONNET).cost == approx(TURN)


def test_cursors_pieces_make_one_reply(told):
    def in_pieces(*texts):
        return [cursor_says(text, timestamp_ms=1) for text in texts]

    thought = {"type": "thinking", "subtype": "delta", "text": "Hm", "timestamp_ms": 1}
    records = [logs.cursor_events(1)[0], thought, thought, *in_pieces("ha", "ha")]
    records += [cursor_says("haha", timestamp_ms=1, model_call_id="m")]
    records += [*in_pieces("A", "B", "AB"), *in_pieces("End"), cursor_says("End")]
    replies = [("reply", text) for text in ("haha", "AB", "End")]
    assert told(lines(*records)) == [("thinking", "HmHm"), *replies]


@pytest.mark.parametrize(
    ("title", "model", "effort", "cost"),
    [
        ("Sonnet 4.6 1M Thinking", "Claude Sonnet 4.6", "", TURN),
        ("Opus 4.6 High Fast", "Claude Opus 4.6", "high", TURN * 10),
        ("Auto", "Auto", "", None),
        ("Composer 2 Extra High Fast", "Composer 2 Fast", "xhigh", None),
    ],
)
def test_cursors_title_of_a_model_holds_its_settings(read, title, model, effort, cost):
    reading = read(logs.cursor_stream(1, model=title))
    assert (reading.models, reading.calls[0].effort) == ([model], effort)
    assert costs(reading)[0] == approx(cost)


def test_cursors_effort_is_known_though_its_responses_have_no_ids(read):
    reading = read(logs.cursor_stream(1).replace(b"model_call_id", b"other"))
    assert (reading.main_efforts, costs(reading)) == ({"high": 1}, (approx(TURN), None))


def test_a_leads_price_holds_for_cursors_name_of_the_model(read, study):
    study.prices.create(model="claude-sonnet-4-6", input=1, output=5)
    assert costs(read(logs.cursor_stream(1)), study) == (approx(0.0039), None)


def test_cursors_other_files(read, told):
    result = read(lines(logs.cursor_events(1)[-1]))
    assert (result.format, result.tokens.total) == ("cursor-json", 3500)
    use = {"type": "tool_use", "name": "Shell", "input": {"command": "ls"}}
    asked = [{"type": "text", "text": "<user_query>Build</user_query>"}]
    session = read(
        lines(
            {"role": "user", "message": {"content": asked}},
            {"role": "assistant", "message": {"content": [use]}},
        )
    )
    assert (session.format, session.tools) == ("cursor-session", {"Shell": 1})
    assert costs(session) == (None, None)


def test_copilots_charge_stands_unless_it_is_partial(read, study):
    study.prices.create(model="claude-sonnet-4.6", input=1, output=1)
    charged = {"totalNanoAiu": 25 * 10**9}
    assert costs(read(logs.copilot_session(1, **charged)), study) == (0.25, None)
    assert costs(read(logs.copilot_session(1, 2, early=True, **charged))) == (0.5, None)
    in_part = logs.copilot_session(1, accountingSnapshot={"aiCreditsStatus": "partial"}, **charged)
    assert costs(read(in_part)) == (approx(TURN), None)


def test_copilot_prints_no_counts(read):
    reading = read(logs.copilot_stream(1))
    assert (reading.format, reading.tool_calls) == ("copilot-stream", 1)
    assert (reading.tokens.known, costs(reading)) == (False, (None, None))


def test_copilots_subagent_is_paid_for_but_is_not_the_main_conversation(read):
    events = logs.copilot_events(1, 2)
    for event in events[8:-1]:
        event["agentId"] = "helper"
    reading = read(lines(*events))
    assert (reading.tool_calls, reading.main_models.total(), reading.files[0].prompts) == (1, 1, 1)
    assert costs(reading) == (approx(3 * TURN), None)


def test_mini_pays_for_a_response_that_it_could_not_use(read):
    fields = logs.mini_fields(1, 2)
    *start, reply, _ = fields["messages"]
    refusal = {"role": "user", "content": "Use a tool."}
    kept = fields | {"messages": [*start, refusal | {"extra": reply["extra"]}]}
    assert costs(read(document(kept))) == (approx(3 * TURN), None)
    assert costs(read(document(fields | {"messages": [*start, refusal]}))) == (None, approx(TURN))


def test_minis_early_files_have_a_cost_and_no_counts(read):
    fields = logs.mini_fields(1, style="text")
    del fields["messages"][2]["extra"]
    reading = read(document(fields))
    assert (reading.format, reading.tools) == ("mini-swe-agent", {"bash": 1})
    assert (costs(reading), reading.tokens.known) == ((TURN, None), False)


def test_aiders_rounded_figures_are_never_exact(read, study):
    reading = read(logs.aider(1, 2))
    assert (reading.format, reading.tools) == ("aider", {"edit": 2})
    assert (reading.main_models, reading.main_efforts) == ({SONNET: 2}, {"high": 2})
    assert (reading.tokens.known, costs(reading)) == (False, (None, approx(0.295)))
    later = logs.aider(1, 2) + logs.aider(4, started="2026-01-16 09:00:00")
    assert costs(read(logs.aider(1, 2), later)) == (None, approx(0.69))
    assert spend_added([reading], read(later)).cost is None
    study.prices.create(model=SONNET, input=0, output=0)
    assert costs(reading, study) == (None, None)


def test_aiders_own_estimate_may_be_too_high_where_a_provider_caches_unasked(read):
    assert costs(read(logs.aider(1, model="gpt-5"))) == (None, None)
    assert costs(read(logs.aider(1, model="gpt-5", flags="--no-stream"))) == (None, approx(0.095))


def test_aiders_own_lines_are_told_from_markdown_in_a_reply(told):
    quoted = "#### Heading\n> Applied edit to b.js\n>>>>>>> REPLACE"
    history = logs.aider(1, result=quoted)
    expected = [
        ("prompt", "Prompt 1"),
        ("reply", f"Reply 1\n\na.js\n```\n{quoted}\n```"),
        ("tool-call", "path: a.js"),
    ]
    for data in (history, history.replace(b"  \n", b"\n"), history.replace(b"\n", b"\r\n")):
        assert told(data, "prompt", "reply", "tool-call") == expected


@pytest.mark.parametrize("name", COUNTED)
def test_a_field_of_another_type_stops_no_reader(read, name):
    def spoiled(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            original = value[key]
            for value[key] in (None, 1e300, "x", [[]], {"": {}}):
                yield
            value[key] = original
            if isinstance(original, dict | list):
                yield from spoiled(original)

    data = COUNTED[name](1)
    is_lines = data.startswith(b'{"')
    whole = [*map(json.loads, data.splitlines())] if is_lines else json.loads(data)
    for _ in spoiled(whole):
        assert read(lines(*whole) if is_lines else document(whole)).tokens.total <= 7000
