"""No agent's log stays in an artifact in silence, and no file of the app's is taken for one."""

import gzip
import json

import pytest

from benchmark.artifacts import removals
from benchmark.transcripts.reading import read_files
from tests.artifacts.test_sorting import APP, left_out, paths
from tests.support import more_agents as logs
from tests.support.transcripts import claude_session, lines

SESSION = "0b1e7c52-6d0a-4c59-9a35-5f0e2f1c7a11"
INIT = {"type": "system", "subtype": "init", "session_id": "s"}
CALL = {"role": "assistant", "content": [{"type": "toolCall", "name": "bash"}]}
TALK = "## User\n\nBuild it.\n\n## Assistant\n\nDone.\n"
UNREAD = {
    "out.traj": json.dumps({"trajectory": [], "info": {"swe_agent_version": "1.1"}}),
    "qwen.json": json.dumps([INIT | {"qwen_code_version": "0.9"}]),
    "chats/1.jsonl": lines({"parentUuid": None, "sessionId": "s", "message": {"parts": []}}),
    "out/a.jsonl": lines(INIT, {"type": "completion", "finalText": "Done", "session_id": "s"}),
    "out/b.jsonl": lines(INIT | {"session_id": f"T-{SESSION}"}),
    "out/c.jsonl": lines({"type": "message", "message": CALL}),
    "shared.md": "# Copilot CLI Session\n\n### User\n",
    "printed.txt": "Aider v0.86.2\nMain model: gpt-5 with diff edit format\n",
    "chat-history.md": TALK,
    "transcript.txt": "> Build it\n\n⏺ Bash(ls)\n",
    "goose.log": "starting session",
    "llm.history": "TO LLM 2026-06-10T10:00:00\n-------\nUSER Build it\n",
    "out.log": b"2026-06-10T10:00:00Z " + lines(INIT),
    "session.jsonl.gz": gzip.compress(claude_session(1), mtime=0),
}


@pytest.mark.parametrize(
    ("path", "content", "format"),
    [
        ("out.jsonl", logs.opencode_stream(1), "opencode-stream"),
        ("opencode.json", logs.opencode_export(1), "opencode-export"),
        ("cursor-cli.txt", logs.cursor_stream(1), "cursor-stream"),
        (".copilot/session-state/a/events.jsonl", logs.copilot_session(1), "copilot-session"),
        ("last.json", logs.mini_swe(1), "mini-swe-agent"),
        (".aider.chat.history.md", logs.aider(1), "aider"),
        ("history.md", logs.aider(1), "aider"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_log_inside_the_app_is_its_transcript(delivered, path, content, format):
    delivery = delivered(APP | {path: content})
    assert (paths(delivery), delivery.warnings) == (set(APP), [])
    assert read_files(delivery.transcripts).format == format


@pytest.mark.parametrize(
    "command",
    ["opencode run --format json", "cursor-agent -p", "copilot --yolo -p", "mini -y -t"],
)
def test_the_script_that_ran_the_agent_does_not_make_its_log_the_apps(delivered, command):
    script = f'OUT="out.jsonl"\n{command} "$1" > "$OUT"'
    delivery = delivered(APP | {"out.jsonl": logs.opencode_stream(1), "go.sh": script})
    assert [each.name for each in delivery.transcripts] == ["out.jsonl"]


def test_what_lies_beside_the_logs_goes_too_and_keys_are_not_stored(delivered):
    keys = ["app/opencode.json", ".local/share/opencode/auth.json", ".copilot/config.json"]
    keys += [".local/share/opencode/opencode.db", ".config/mini-swe-agent/.env"]
    notes = ["app/.aider.input.history", "app/.aider.tags.cache.v4/cache.db", ".copilot/logs/1.log"]
    notes += ["app/.opencode/agent/a.md", f"{SESSION}/workspace.yaml", f"{SESSION}/plan.md"]
    delivery = delivered(
        {f"app/{path}": text for path, text in APP.items()}
        | dict.fromkeys(keys + notes, "x")
        | {f"{SESSION}/events.jsonl": logs.copilot_session(1)}
    )
    assert (paths(delivery), len(delivery.transcripts)) == (set(APP), 1)
    assert {path for path, why in left_out(delivery).items() if why == "sign-in"} == set(keys)
    stored = {f.path for each in removals.load(delivery.removed).paths for f in each.files}
    assert stored == {*notes, f"{SESSION}/events.jsonl"}


def test_a_log_that_cannot_be_read_is_left_out_with_a_warning(delivered):
    delivery = delivered(APP | UNREAD)
    assert paths(delivery) == set(APP)
    assert {each.name for each in delivery.transcripts} == UNREAD.keys()
    assert {file.format for file in read_files(delivery.transcripts).files} == {"text"}
    [warning] = delivery.warnings
    assert "cannot read the format of chat-history.md, " in warning
    assert "out.traj (SWE-agent)" in delivered(APP | {"out.traj": UNREAD["out.traj"]}).warnings[0]


def test_one_that_the_app_reads_stays_with_a_warning(delivered):
    delivery = delivered(APP | {"out.traj": UNREAD["out.traj"], "a.py": 'open("out.traj")'})
    assert "out.traj" in paths(delivery)
    assert "out.traj is in an agent's log format, and stays" in delivery.warnings[0]


def test_an_apps_own_files_are_no_logs(delivered):
    own = {
        "README.md": f"Aider v0.86.2\nModel: gpt-5\n{logs.aider(1).decode()}{TALK}",
        "docs/prompts.md": TALK,
        "docs/transcript.md": "# The transcript page\n\nIt lists each turn.",
        "CLAUDE.md": TALK,
        "cursor.json": '{"next": "abc", "model_stats": {"instance_cost": 1}}',
        "gemini.txt": "Your week ahead.",
        "openapi.json": json.dumps({"openapi": "3.1", "example": CALL}),
        "tickets.json": json.dumps([{"role": "agent", "action": "close", "agentEvent": 1}]),
        "events.jsonl": lines({"type": "session.start", "data": {}, "sessionID": "ses_1"}),
        "workspace.yaml": "",
        "transcripts.jsonl": lines({"episode": 1}),
        "data/agent.jsonl": lines({"name": "Bond"}),
        "agent.log": "started",
        "fixtures/opencode.json": "{}",
        ".factory/widgets.js": "",
        "log.py": 'open("agent.log", "a")',
    }
    delivery = delivered(APP | own)
    assert (paths(delivery), delivery.warnings) == ({*APP, *own}, [])
