import json

import pytest

from benchmark.agents.base import AgentFault, Request
from grading.demo import variants
from grading.demo.agent import ScriptedAgent
from grading.demo.faults import FAULTS

BUILD_LOG = """\
#7 [3/7] COPY server.py routes.py rooms.py store.py websocket.py csv_export.py ./
#8 0.301 Compiling './csv_export.py'...
#11 0.254 error: asset check failed: static/index.html is missing
"""
REQUEST_LOG = """\
10:02:11 'POST /api/cards/1/comments HTTP/1.1' 201
10:02:15 'GET /api/boards/3fa1/export.csv HTTP/1.1' 200
"""


def correct(workspace, faults, message, **settings):
    for name, content in variants.files("huddle", faults).items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_bytes(content)
    return ScriptedAgent().correct(Request(workspace, message, settings))


@pytest.mark.parametrize(
    ("message", "repaired"),
    [
        ("The Docker build fails.", {"build-fails"}),
        (BUILD_LOG, {"build-fails"}),
        ("The container doesn't start.", {"crashes-at-start"}),
        ("    import csv_export\nModuleNotFoundError: No module named 'x'", {"crashes-at-start"}),
        ("Dragging a card does nothing", {"drag-broken"}),
        ("I can't move cards.", {"drag-broken"}),
        ("A new comment shows only after a reload.", {"comments-not-live"}),
        ("The second window misses comments", {"comments-not-live"}),
        ("After a restart, all boards, cards and comments are gone.", {"data-lost"}),
        (f"Nothing survives.\n{REQUEST_LOG}", {"data-lost"}),
        ("The CSV button gives an error.", {"export-broken"}),
        ("10:02:15 'GET /api/boards/3fa1/export.csv HTTP/1.1' 500", {"export-broken"}),
        ("Drag and drop is broken, and so is the export.", {"drag-broken", "export-broken"}),
    ],
)
def test_it_repairs_what_the_message_is_about_and_nothing_else(message, repaired, tmp_path):
    reply = correct(tmp_path, FAULTS, message)

    assert variants.identify(tmp_path) == ("huddle", FAULTS.keys() - repaired)
    assert {name for name in FAULTS if FAULTS[name].repair in reply.text} == repaired


@pytest.mark.parametrize("message", ["Das geht nicht!", "The export is broken."])
def test_it_repairs_the_first_fault_when_the_message_matches_none_that_is_there(message, tmp_path):
    correct(tmp_path, ["data-lost", "drag-broken"], message)

    assert variants.identify(tmp_path) == ("huddle", {"data-lost"})


def test_it_claims_a_fix_that_it_cannot_make(tmp_path):
    faults = ["drag-broken", "data-lost", "export-broken"]

    reply = correct(tmp_path, faults, "Data is lost. Export fails.", cannot_fix=["data-lost"])

    assert FAULTS["data-lost"].repair in reply.text
    assert variants.identify(tmp_path) == ("huddle", {"drag-broken", "data-lost"})


def test_it_leaves_a_working_app_alone(tmp_path):
    reply = correct(tmp_path, [], "Dragging is broken.")

    assert "changed nothing" in reply.text
    assert variants.identify(tmp_path) == ("huddle", set())


def test_it_refuses_a_workspace_that_is_not_a_demo_app(tmp_path):
    (tmp_path / "server.py").write_text("print('mine')")

    with pytest.raises(AgentFault, match="only the bundled demo apps"):
        ScriptedAgent().correct(Request(tmp_path, "Fix it.", {}))

    assert [path.read_text() for path in tmp_path.iterdir()] == ["print('mine')"]


def test_the_same_request_gets_the_same_reply_and_another_costs_differently(tmp_path):
    first, again, other = (
        correct(tmp_path / str(i), ["data-lost"], message)
        for i, message in enumerate(["Data is lost.", "Data is lost.", "Nothing persists."])
    )

    assert first == again
    assert 0 < first.spend.cost != other.spend.cost


def test_the_transcript_records_the_exchange_and_adds_up_to_the_spend(tmp_path):
    reply = correct(tmp_path, ["data-lost"], "Data is lost.", model="heron-2")

    messages = json.loads(reply.transcript)
    turns = [message for message in messages if message["role"] == "assistant"]
    blocks = [block for message in messages[1:] for block in message["content"]]
    calls = {block["id"]: block["name"] for block in blocks if block["type"] == "tool_use"}
    assert messages[0] == {"role": "user", "content": "Data is lost."}
    assert "simulated" in blocks[0]["text"]
    assert [calls[b["tool_use_id"]] for b in blocks if "tool_use_id" in b] == ["Read", "Edit"]
    assert blocks[-1]["text"] == reply.text
    assert {turn["model"] for turn in turns} == {"heron-2"}
    assert "heron" not in reply.text
    for kind, total in {
        "input_tokens": reply.spend.input_tokens,
        "output_tokens": reply.spend.output_tokens,
        "cache_read_input_tokens": reply.spend.cache_read_tokens,
        "cache_creation_input_tokens": reply.spend.cache_write_tokens,
    }.items():
        assert sum(turn["usage"][kind] for turn in turns) == total
