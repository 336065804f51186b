import json

import psutil
import pytest
from playwright.sync_api import expect

from tests.support import engine
from tests.support.problems import LOST_CONNECTION
from tests.support.servers import wait_for
from tests.support.workbench import BUILD_SECONDS, Workbench

DOCKERFILE = """FROM python:3.12-slim
COPY index.html /site/
RUN echo "halfway $((6 * 7))" && sleep 12
EXPOSE 8000
CMD ["python", "-m", "http.server", "8000", "-d", "/site"]
"""
RUBRIC = """
[[criteria]]
title = "It is documented"
[[criteria]]
title = "It greets"
"""


def has_ended(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@pytest.mark.browser
@pytest.mark.slow
@pytest.mark.engine
def test_a_kill_in_mid_build_loses_no_mark_and_leaves_no_container(
    installation, page, new_page, tmp_path
):
    app = tmp_path / "runs" / "only-run"
    app.mkdir(parents=True)
    (app / "Dockerfile").write_text(DOCKERFILE)
    (app / "index.html").write_text(f"<h1>Hello</h1><!-- Not in any build cache: {tmp_path} -->")
    (tmp_path / "rubric.toml").write_text(RUBRIC)
    installation.run("import", app.parent, "--study", "s", "--rubric", tmp_path / "rubric.toml")
    server = installation.start()
    page.goto(installation.run("invite", "s", "grader", "--role", "grader").stdout.strip())
    bench = Workbench(page).grade_next()
    expect(page.get_by_role("log")).to_contain_text("halfway 42", timeout=BUILD_SECONDS)
    bench.press("nSaved before the kill")
    page.keyboard.press("Escape")
    bench.press("3")
    bench.expect_remark("1", "First try")
    bench.expect_saved()
    expect(page.locator(".launch")).to_have_attribute("data-status", "building")

    builders = psutil.Process(server.pid).children(recursive=True)
    assert builders
    new_page.provokes(LOST_CONNECTION)
    server.kill()
    server.wait()
    bench.press("nTyped while it was down")
    expect(page.locator("#save-state")).to_contain_text("Not saved yet")
    installation.start(port=server.port)

    # The page was never reloaded: it reconnects, saves what it held, and shows the app.
    bench.wait_for_app()
    expect(bench.pane().get_by_role("heading")).to_have_text("Hello")
    page.keyboard.press("Escape")
    bench.press("3s")
    expect(page.get_by_text("All done")).to_be_visible()

    lines = installation.run("export", "s", "--table", "marks", "--format", "jsonl").stdout
    assert [(row["outcome"], row["note"]) for row in map(json.loads, lines.splitlines())] == [
        ("first-try", "Saved before the kill"),
        ("first-try", "Typed while it was down"),
    ]
    wait_for(lambda: not engine.leftovers(*installation.ids()))
    assert all(map(has_ended, builders))
