import json

import pytest

from tests.support.http_grader import KEYS, Grader, fill


def test_a_full_disk_refuses_marks_by_name_and_loses_none(small_disk, installation):
    made = fill(installation, runs=20, graders=1)
    server = installation.start()
    grader = Grader(server, made["graders"][0]).arrive()
    grader.claim()
    grader.mark("1")

    def mark_until_refused():
        """SQLite reuses the room in its log, so some marks may still be stored."""
        for _ in range(500):
            grader.mark("2", write_key=f"second-{grader.versions[grader.code, '2']}")

    with small_disk.full():
        with pytest.raises(AssertionError, match="503 The server's disk is full"):
            mark_until_refused()
        assert json.loads(grader.request("ready", "/ready", expect=503).text)["files"] is False
        grader.request("health", "/health")

    stored = grader.versions[grader.code, "2"]
    grader.mark("2", write_key=f"second-{stored}")
    for key in KEYS[2:]:
        grader.mark(key)
    grader.write("submit")
    grader.leave()
    history = installation.run("export", "retro", "--table", "history", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in history.splitlines()]
    own = [row for row in rows if row["actor"] and row["grading"] is not None]
    latest = [row for row in own if row["grading"] == own[-1]["grading"]]
    marked = [row["subject"] for row in latest if row["action"] == "marked"]
    assert marked == ["1", *["2"] * stored, *KEYS[1:]]
