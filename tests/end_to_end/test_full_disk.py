import json

import pytest

from tests.support.http_grader import KEYS, Grader, fill


def test_a_full_disk_refuses_marks_by_name_and_loses_none(small_disk, installation):
    made = fill(installation, runs=20, graders=1)
    server = installation.start()
    grader = Grader(server, made["graders"][0]).arrive()
    grader.claim()
    grader.mark("1")

    with small_disk.full():
        with pytest.raises(AssertionError, match="503 The server's disk is full"):
            grader.mark("2", write_key="second")
        assert json.loads(grader.request("ready", "/ready", expect=503).text)["files"] is False
        grader.request("health", "/health")

    grader.mark("2", write_key="second")
    for key in KEYS[2:]:
        grader.mark(key)
    grader.write("submit")
    grader.leave()
    history = installation.run("export", "retro", "--table", "history", "--format", "jsonl").stdout
    rows = [json.loads(line) for line in history.splitlines()]
    own = [row for row in rows if row["actor"] and row["grading"] is not None]
    latest = [row for row in own if row["grading"] == own[-1]["grading"]]
    assert [row["subject"] for row in latest if row["action"] == "marked"] == KEYS
