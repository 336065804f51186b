import io
import json
import tracemalloc

import pytest
from django.core.management import CommandError
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmark.artifacts import blobs
from benchmark.transcripts import browsing, index, records
from benchmark.transcripts.costs import spend_of
from benchmark.transcripts.parsing import PARSERS, parse_file
from benchmark.transcripts.reading import read_files
from tests.support import transcripts as made
from tests.support.transcripts import claude_session, claude_turn, lines, stored

# Each is turns 1 and 2, or as many tokens, with the number of tool calls that it shows.
FORMATS = {
    "claude-session": (claude_session(1, 2), 2),
    "claude-json": (lines(made.claude_result(0.5, 3)), 0),
    "claude-stream": (lines(*claude_turn(3, session_id="s"), made.claude_result(0.5, 3)), 1),
    "codex-rollout": (made.codex_rollout(1, 2), 2),
    "codex-exec": (made.codex_exec(3), 1),
    "gemini-session": (made.gemini_session(1, 2), 2),
    "gemini-stream": (made.gemini_stream(3), 1),
    "atif": (made.atif(1, 2), 2),
    "openai-messages": (made.openai_messages(1, 2), 2),
    "anthropic-messages": (lines([row["message"] for row in claude_turn(3)]), 1),
}
FORMATS["claude-stream"] = (FORMATS["claude-stream"][0].replace(b"parentUuid", b"uuid"), 1)
STATS = {"models": {"m": {"tokens": {"input": 30, "candidates": 200, "thoughts": 100}}}}
FORMATS["gemini-json"] = (json.dumps({"session_id": "g", "stats": STATS}, indent=2).encode(), 0)
SAVED_AS = {
    "given": lambda data: data,
    "windows": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "marked": lambda data: b"\xef\xbb\xbf\n\n" + data.rstrip(),
}


def read(data):
    return read_files([stored(data)])


@pytest.mark.parametrize("saved", SAVED_AS)
@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_its_tokens_and_tool_calls(format, saved):
    data, tool_calls = FORMATS[format]
    reading = read(SAVED_AS[saved](data))
    assert (reading.format, reading.tool_calls, reading.damaged_lines) == (format, tool_calls, 0)
    assert (reading.tokens.input_uncached, reading.tokens.output) == (30, 300)


@pytest.mark.parametrize("format", ["atif", "gemini-json", "openai-messages", "codex-exec"])
def test_a_warning_printed_first_is_skipped(format):
    reading = read(b"[WARN] Loaded cached settings.\n" + FORMATS[format][0])
    assert (reading.format, reading.damaged_lines, reading.tokens.total) == (format, 1, 330)


@pytest.mark.parametrize("cut", [b'{"type": "assist', b'{"message":', b"\x00\xff", b"{", b"[{"])
def test_damaged_lines_anywhere_are_counted_and_the_rest_is_read(cut):
    reading = read(b"\n".join([cut, claude_session(1), cut, claude_session(2), cut]))
    assert (reading.damaged_lines, reading.tokens.output, reading.tool_calls) == (3, 300, 2)
    assert reading.files[0].prompts == 2


def test_a_document_cut_short_gives_its_whole_steps():
    reading = read(made.atif(1, 2)[:-60])
    assert (reading.format, reading.damaged_lines, reading.tokens.output) == ("atif", 1, 100)


def test_a_line_separator_inside_a_string_ends_no_line():
    data = claude_session(1).replace(b"Prompt", "Pro\u2028mpt".encode())
    assert (read(data).damaged_lines, read(data).files[0].prompts) == (0, 1)


def test_quoted_numbers_and_capital_roles_are_read_and_a_missing_count_is_not_zero():
    data = made.openai_messages(1, 2).replace(b'"assistant"', b'"Assistant"')
    tokens = read(data.replace(b": 200", b': "200"').replace(b": 20,", b": null,")).tokens
    assert (tokens.input_uncached, tokens.output) == (None, 300)


def test_anything_else_is_kept_as_text():
    file = stored("I typed this.\ncafé\n".encode("cp1252"))
    reading = read_files([file])
    assert (reading.format, reading.tokens.known, spend_of([file]).cost) == ("text", False, None)
    assert browsing.whole_text(file.blob, 1) == "I typed this.\ncafé\n"


def test_a_subagents_file_counts_with_its_parent_and_a_fork_counts_once():
    subagent = lines(*claude_turn(4, isSidechain=True, tool="Read"))
    fork = claude_session(1, 2).replace(b'"sessionId": "s"', b'"sessionId": "fork"')
    reading = read_files([stored(each) for each in (subagent, claude_session(1), fork)])
    assert (reading.tokens.output, reading.tools) == (700, {"Bash": 2, "Read": 1})


@pytest.mark.parametrize("harm", [None, b"", b"not a database at all"])
def test_a_lost_or_damaged_index_is_made_again_from_the_untouched_bytes(harm):
    data = claude_session(1, result=repr(harm))
    file = stored(data)
    before, path = index.summary_of(file.blob), index.path_of(file.blob)
    path.unlink() if harm is None else path.write_bytes(harm)
    assert index.summary_of(file.blob) == before == parse_file(blobs.path_of(file.blob))
    assert blobs.path_of(file.blob).read_bytes() == data


@pytest.mark.parametrize("one_document", [False, True])
def test_memory_does_not_grow_with_the_file(tmp_path, one_document):
    rows = [row for n in range(1, 301) for row in claude_turn(n, result="x" * 100_000)]
    path = tmp_path / "large"
    path.write_bytes(lines([row["message"] for row in rows]) if one_document else lines(*rows))
    tracemalloc.start()
    summary = parse_file(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(summary.tools), summary.damaged_lines) == (300, 0)
    assert peak < path.stat().st_size / 3


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from(["\ud800", "assistant", "user", "gemini", "image", 10**400]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0), VALUES), min_size=1, max_size=6))
def test_no_value_in_any_place_crashes_a_parser(format, changes):
    text = FORMATS[format][0].decode()
    rows = (
        [records.parse(text)] if records.parse(text) else list(map(json.loads, text.splitlines()))
    )
    for position, value in changes:
        found = list(places(rows))
        holder, key = found[position % len(found)]
        holder[key] = value
    file = stored(lines(*rows))
    assert (spend_of([file]).cost or 0) >= 0
    browsing.entries(file.blob, browsing.matching(file.blob, "p"), "p", most=50)
    # Whatever detection would say, every parser has to bear these records.
    for name, parser_type in PARSERS.items():
        parser = parser_type(name, lambda event: event.text.encode())
        for record in records.Records(io.StringIO(lines(*rows).decode())):
            parser.take(record)
        parser.finish()


@given(st.sampled_from(list(FORMATS)), st.integers(0), st.integers(0, 200), st.binary())
def test_no_bytes_crash_the_reader(format, start, length, noise):
    data = FORMATS[format][0]
    start %= len(data)
    assert read(data[:start] + noise + data[start + length :]).tool_calls <= 3
    assert read(noise).format == "text"


@given(st.lists(st.dictionaries(st.text(), VALUES, max_size=3)), st.integers(1, 40), st.booleans())
def test_a_document_reads_the_same_wherever_its_chunks_end(steps, chunk, indented):
    text = json.dumps({"before": 12345.5e3, "steps": steps, "after": 678}, indent=indented or None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "CHUNK", chunk)
        found = list(records.Records(io.StringIO(text)))
    assert json.dumps([each for each in found if type(each) is dict]) == json.dumps(steps)
    heads = [each for each in found if isinstance(each, records.Head)]
    assert heads[-1] == {"before": 12345.5e3, "after": 678}


def test_the_command_says_where_a_cost_comes_from_or_why_there_is_none(command, tmp_path):
    path = tmp_path / "log"
    path.write_bytes(made.codex_exec(1000) + b"cut")
    text, warnings = command(path)
    assert "Give one with --model" in text
    assert warnings == f"{path}: skipped 1 damaged line.\n"
    assert "$1.0250, at list prices (genai-prices" in command(path, "--model", "gpt-4o")[0]


@pytest.mark.parametrize(("name", "cause"), [("gone", "no such file"), (".", "not a single file")])
def test_the_command_names_a_file_that_it_cannot_read(command, tmp_path, name, cause):
    with pytest.raises(CommandError, match=cause):
        command(tmp_path / name)
