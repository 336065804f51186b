import json
import re
from pathlib import Path

import pytest
from django.core.management import call_command

from grading.blinding import scan, terms
from grading.blinding.documents import Documentation
from grading.blinding.masking import HIDDEN
from tests.support.factories import do_jobs, make_person, make_run


@pytest.fixture
def runs(study):
    artifacts = {
        "run-a-ignores": {".dockerignore": "node_modules\n.claude\n", "CLAUDE.md": "Notes"},
        "run-b-documents": {"README.md": "# Board\r\nMade with Zephyr_4.7\r\n".encode("utf-16")},
        "run-c-package": {"package.json": '{\n  "name": "zephyr-4-7-high"\n}'},
        "run-d-heading": {"src/App.jsx": "<h1>Zephyr 4.7</h1>\n<b>xHigh</b>", ".x": "gpt"},
        "run-e-clean": {"src/App.jsx": "3 high scores, Project Moth", "a.bin": b"\x01\0claude"},
    }
    for name, files in artifacts.items():
        make_run(study, name, {"model": "Zephyr 4.7", "effort": "xHigh"}, files=files)
    make_run(study, "run-f-has-no-artifact")


def found(study):
    return [
        (named.run, *finding[:3])
        for named in scan.results_of(study).named
        for finding in named.findings
    ]


def test_the_scan_says_where_and_who_could_see_it_the_gravest_first(study, runs):
    assert scan.scan(study)
    assert found(study) == [
        ("run-d-heading", "app", "src/App.jsx", 1),
        ("run-d-heading", "app", "src/App.jsx", 2),
        ("run-d-heading", "unseen", ".x", 1),
        ("run-c-package", "logs", "package.json", 2),
        ("run-b-documents", "documentation", "README.md", 2),
        ("run-a-ignores", "unseen", ".dockerignore", 2),
        ("run-a-ignores", "unseen", "CLAUDE.md", None),
    ]


def test_a_stray_byte_hides_no_name_from_the_scan(study):
    readme = "Made with Zéphyr\n".encode() + "café\n".encode("cp1252")
    make_run(study, "one", {"model": "Zéphyr"}, files={"README.md": readme})
    scan.scan(study)
    assert found(study) == [("one", "documentation", "README.md", 1)]


def test_what_else_could_tell_a_grader_is_flagged(study):
    files = {
        "README.md": "# Board (High)\nEffort: High\nA high-level view. Low cost.",
        "data/board.db": b"SQLite format 3\0".ljust(4096),
        "NOTES.md": "Cards: fixed in iteration 1",
        "index.html": "<script>fetch('CLAUDE.md')</script>",
        "CLAUDE.md": "",
    }
    make_run(study, "one", {"effort": "High"}, files=files)
    make_run(study, "two", {"effort": "Low"}, files={"package.json": '{"name": "board-low"}'})
    scan.scan(study)
    assert found(study) == [
        ("one", "app", "CLAUDE.md", None),
        ("one", "app", "index.html", 1),
        ("one", "database", "data/board.db", None),
        ("one", "ordinary", "README.md", 1),
        ("one", "verdict", "NOTES.md", 1),
        ("one", "documentation", "README.md", 2),
        ("two", "ordinary", "package.json", 1),
    ]


def test_an_artifact_is_read_again_only_when_the_list_changes(study, runs, monkeypatch):
    scan.scan(study)
    with monkeypatch.context() as patch:
        patch.setattr(scan, "findings_in", None)
        scan.scan(study)
    terms.add(study, "Project Moth", actor=None)
    assert scan.results_of(study).scanned == 0
    scan.scan(study)
    assert ("run-e-clean", "app", "src/App.jsx", 1) in found(study)


def test_a_long_line_gives_a_short_excerpt(study):
    make_run(study, "minified", files={"app.js": "a;" * 5000 + "'Claude'" + ";b" * 5000})
    scan.scan(study)
    [finding] = scan.results_of(study).named[0].findings
    assert finding.name == "Claude"
    assert len(finding.excerpt) < 120


def test_the_page_starts_the_scan_and_shows_files_as_text(study, runs, client_of, monkeypatch):
    monkeypatch.setattr(scan, "SECONDS_PER_JOB", 0)  # One artifact in each turn.
    client = client_of(make_person("lead", study, "lead"))
    assert "Scanning: 0 of 5" in client.get("/studies/retro/settings/blinding/").text
    do_jobs("upkeep")
    page = client.get("/studies/retro/settings/blinding/").text
    assert "4 of 5 to check" in page
    assert "&lt;b&gt;<mark>xHigh</mark>&lt;/b&gt;" in page
    assert page.count("/as-a-grader/") == 4


def test_the_command_gives_text_and_json(study, runs, capsys):
    call_command("scan", "retro")
    text = capsys.readouterr().out
    assert 'run-c-package  package.json:2  "name": "zephyr-4-7-high"' in text
    assert text.index("The running app may show it") < text.index("No grader sees it")
    call_command("scan", "retro", "--format", "json")
    content = json.loads(capsys.readouterr().out)
    assert (content["scanned"], content["runs"][0]["exposure"]) == (5, "app")
    assert content["runs"][2]["findings"][0]["excerpt"] == "Made with Zephyr_4.7"


def test_the_shared_case_that_names_its_builders(study):
    folder = Path(__file__).parents[3] / "shared/data/cases/apps/names-its-builder"
    if not folder.is_dir():
        pytest.skip("The shared cases are not here.")
    run = make_run(study, "one", files={each.name: each.read_bytes() for each in folder.iterdir()})
    scan.scan(study)
    assert found(study)[0] == ("one", "app", "index.html", 1)
    html = Documentation(run.revisions.get().artifact, study).read(0).html
    assert re.findall(r"(?:in|by|with) ([^<]+)\.", html) == [HIDDEN] * 8
