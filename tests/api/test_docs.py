"""The manual's examples and the reference page, against the real server."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from benchmark.artifacts import blobs, store
from grading.api.errors import STATUS
from tests.api.waiting import send_correction
from tests.support.evidence import record
from tests.support.factories import make_run, make_submitted
from tests.support.files import write_folder
from tests.support.transcripts import PNG, claude_turn, lines

MANUAL = (Path(__file__).parents[2] / "docs/reference/api.md").read_text(encoding="utf-8")
AGENT = f"""#!{sys.executable}
import pathlib, sys
pathlib.Path(sys.argv[1], "FIXED.md").write_text(sys.stdin.read())
"""
FINDINGS = MANUAL.split("```json")[1].split("```")[0]
HARNESS = f"""#!{sys.executable}
import pathlib, sys
pathlib.Path(sys.argv[2], "findings.json").write_text({FINDINGS!r})
pathlib.Path(sys.argv[2], "export.png").write_bytes({PNG!r})
"""


@pytest.mark.skipif(not (shutil.which("curl") and shutil.which("sh")), reason="Needs curl and sh.")
def test_every_example_in_the_manual_works(live, api, study, tmp_path, monkeypatch):
    make_run(study, "waiting", files={"README.md": "A board"})
    correction = send_correction(study)
    for n, effort in enumerate(["low", "low", "high", "high"]):
        run = make_run(study, f"run-{n}", {"effort": effort, "model": "Model A"})
        make_submitted(run, {} if n else {"2": "broken"})
    picture = record(run.gradings.get(), "2", "picture", "At the mark")
    files = {"app/README.md": "Another", "session.jsonl": lines(*claude_turn(1)), "my-agent": AGENT}
    monkeypatch.chdir(write_folder(tmp_path, files))
    Path("my-harness").write_text(HARNESS)
    for name in ("my-agent", "my-harness"):
        Path(name).chmod(0o755)
    monkeypatch.setenv("API", f"http://127.0.0.1:{live.port}/api/v1")
    monkeypatch.setenv("TOKEN", api.token)
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    notebook, printed = {}, ""
    for language, code in re.findall(r"^```(\w*)\n(.*?)^```", MANUAL, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, notebook)
        elif language == "sh":
            done = subprocess.run(["sh", "-ec", code], capture_output=True, text=True, timeout=120)
            assert done.returncode == 0, done.stdout + done.stderr
            printed += done.stdout
    notebook["api"].close()

    assert '"username": "lead"' in printed
    assert '"difference": 0.5' in printed
    pushed = study.runs.get(name="high-1")
    assert (pushed.usages.get().cost, pushed.transcripts.count()) == (3.15, 1)
    assert [each.path for each in store.entries(pushed.revisions.get().artifact)] == ["README.md"]
    correction.refresh_from_db()
    fixed, _ = store.entries(correction.result.artifact)
    assert correction.message in store.read(fixed, 1000).decode()
    rechecked = correction.result.probings.get(probe__name="nightly").findings.get(result="fails")
    assert [each.kind for each in rechecked.evidence.all()] == ["step", "picture"]
    assert len(notebook["marks"]) == len(Path("marks.csv").read_bytes().splitlines()) - 1 == 56
    assert Path(f"{picture.blob}.png").read_bytes() == blobs.read(picture.blob)
    assert notebook["rates"].to_dict() == {"low": 0.5, "high": 1}
    assert notebook["groups"].loc["low", "first_try_perfect"] == 1
    assert all(f"| {status} | `{code}` |" in MANUAL for code, status in STATUS.items())


@pytest.mark.browser
def test_a_token_from_the_menu_works_in_the_reference_which_loads_only_from_us(live, api, page):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    live.sign_in(page, api.person).goto(live.url)
    page.get_by_label("Account of lead").click()
    page.get_by_role("link", name="API tokens").click()
    page.get_by_label("What is the new token for?").fill("notebook")
    page.keyboard.press("Enter")
    token = page.get_by_label("Your new token").input_value()
    page.get_by_role("link", name="API reference").click()
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(token)
    page.keyboard.press("Enter")
    page.locator(".close-modal").click()
    page.get_by_text("Whose token this is").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"username": "lead"')
    assert [url for url in asked if not url.startswith((live.url, "data:", "blob:"))] == []
