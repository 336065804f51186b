"""Apps that start under plain Docker start after an import too."""

import json

import pytest

from benchmark.artifacts import archives
from benchmark.artifacts.locations import on_disk
from benchmark.sandbox.accommodations import grant_preparation
from grading.exchange.imports.actions import import_study
from grading.exchange.imports.reading import Sources
from grading.studies.putting_back import put_back
from tests.sandbox.conftest import study  # noqa: F401 - it clears away what was launched.
from tests.sandbox.support import ask, launched, smoked
from tests.support.files import tar_of
from tests.support.transcripts import claude_result, lines

pytestmark = [pytest.mark.engine, pytest.mark.slow]

LOG = lines(claude_result(10.5, 3))
DOCKERFILE = """FROM python:3.12-slim
WORKDIR /app
COPY . .
USER 1234:1234
EXPOSE 8000
CMD python start.py && python -m http.server 8000
"""
START = """import os
open("data/made.txt", "w").write("made")
open("app.db", "a").write("added")
assert os.listdir("uploads") == []
assert os.stat("private").st_mode & 0o777 == 0o700
open("transcripts/welcome.json"), open(".agents/config.json")
"""
FILES = {
    "index.html": '<script src="node_modules/tiny/index.js"></script>',
    "node_modules/tiny/index.js": "tiny()",
    "transcripts/welcome.json": json.dumps(
        [{"role": r, "content": ""} for r in ("user", "assistant")]
    ),
    ".agents/config.json": "{}",
    "fixtures/result.json": LOG.decode(),
    "a:b.txt": "colon",
}


def imported(study, folder, files, **packing):  # noqa: F811
    (folder / "run.tar").write_bytes(tar_of({"Dockerfile": DOCKERFILE} | files, **packing))
    with archives.scratch() as scratch:
        import_study(study.slug, Sources(on_disk(folder)), scratch, actor=None)
    return study.runs.get().revisions.get()


def test_an_app_has_all_of_its_own_and_nothing_of_the_agents(study, tmp_path):  # noqa: F811
    modes = {"data/": 0o777, "uploads/": 0o755, "private/": 0o700, "app.db": 0o666}
    others = {".claude/settings.json": "{}", ".venv/pyvenv.cfg": "", ".git/HEAD": ""}
    files = FILES | others | dict.fromkeys(modes, "") | {"start.py": START}
    revision = imported(study, tmp_path, files, modes=modes, links={".venv/bin/python": "/bin/sh"})

    assert smoked(revision).status == "ready"
    launch = launched(revision)
    assert {path: ask(launch, path) for path in FILES} == FILES
    assert (ask(launch, "data/made.txt"), ask(launch, "app.db")) == ("made", "added")
    assert all("File not found" in ask(launch, path) for path in others)
    assert not revision.run.usages.exists()


def test_folders_keep_their_modes_through_a_preparation_step(study, tmp_path):  # noqa: F811
    grant_preparation(study, "python:3.12-slim", "touch prepared", reason="A test", by="lead")
    files = {"data/": "", "start.py": 'open("prepared"), open("data/made.txt", "w")'}
    assert smoked(imported(study, tmp_path, files, modes={"data/": 0o777})).status == "ready"


def test_an_app_starts_once_the_path_that_it_needs_is_put_back(study, tmp_path):  # noqa: F811
    files = {"start.py": 'open("fe" + "ed.jsonl")', "feed.jsonl": LOG}
    revision = imported(study, tmp_path, files)
    assert smoked(revision).status == "start-failed"
    revision = put_back(revision, "feed.jsonl", actor=None)
    assert smoked(revision).status == "ready"
    assert ask(launched(revision), "feed.jsonl") == LOG.decode()


def test_a_name_that_the_server_cannot_write_is_no_fault_of_the_app(study, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr("benchmark.artifacts.store.ON_WINDOWS", True)
    launch = launched(imported(study, tmp_path, {"a:b.txt": ""}))
    assert launch.status == "environment-fault"
    assert "from a Linux server" in launch.diagnosis
