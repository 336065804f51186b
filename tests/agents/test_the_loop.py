"""From the command line and the browser, with nothing faked but the model."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile
from benchmark.transcripts.reading import read_files
from tests.agents.support import CALL, PROGRAMS, agent_containers, places_with
from tests.support.model_api import (
    CACHE_READ,
    INPUT,
    KEY,
    MODELS,
    OUTPUT,
    Fail,
    Say,
    Shell,
    need_agent,
)
from tests.support.problems import LOST_CONNECTION
from tests.support.servers import wait_for
from tests.support.workbench import BUILD_SECONDS, Workbench

pytestmark = [pytest.mark.browser, pytest.mark.engine, pytest.mark.slow]

RUBRIC = """key = "greeting"
specification = "Make a page that says hello."
[[criteria]]
title = "It greets"
"""
PLAN = """name = "one"
task = "greeting"
agent = "{agent}"
replicates = 1
[factors.model]
only = {{ model = "{model}" }}
"""
DOCKERFILE = """FROM python:3.12-slim
COPY index.html /site/
EXPOSE 8000
CMD ["python", "-m", "http.server", "8000", "-d", "/site"]
"""
BUILD = f"printf '%s' '{DOCKERFILE}' > Dockerfile; echo '<h1>Goodbye</h1>' > index.html"
MEND = "sed -i s/Goodbye/Hello/ index.html"
# List prices of one scripted call, worked out by hand.
DOLLARS = {"claude-code": 0.0075, "codex": 0.003875, "gemini-cli": 0.0054}


@pytest.fixture
def site(installation, model_api, tmp_path):
    installation.env |= model_api.variables
    (tmp_path / "rubric.toml").write_text(RUBRIC)
    installation.run("import", "--study", "s", "--rubric", tmp_path / "rubric.toml")
    return installation


def sign_in(site, page, role):
    page.goto(site.run("invite", "s", role, "--role", role).stdout.strip())
    return page


def choose_automatic(lead, server):
    lead.goto(f"{server.url}/studies/s/settings/")
    lead.get_by_label("Automatic").check()
    lead.get_by_role("button", name="Save settings").click()
    expect(lead.get_by_text("The settings are saved.")).to_be_visible()


def see_it_fail_and_say_so(bench):
    bench.wait_for_app()
    expect(bench.pane().get_by_role("heading")).to_have_text("Goodbye")
    bench.write("c", "It says goodbye.")
    bench.page.locator("[data-command=send]").first.click()


def see_it_work_and_submit(bench):
    expect(bench.page.locator(".correction")).to_contain_text("revision 1", timeout=BUILD_SECONDS)
    expect(bench.pane().get_by_role("heading")).to_have_text("Hello", timeout=BUILD_SECONDS)
    seen = bench.page.content()
    bench.press("2")
    bench.expect_remark("1", "After one correction")
    bench.press("s")
    expect(bench.page.get_by_text("All done")).to_be_visible()
    return seen


def table(site, name):
    lines = site.run("export", "s", "--table", name, "--format", "jsonl").stdout
    return [json.loads(line) for line in lines.splitlines()]


@pytest.mark.parametrize("agent", PROGRAMS)
def test_a_planned_run_delivers_a_faulty_app_and_a_correction_repairs_it(
    site, model_api, new_page, tmp_path, agent
):
    need_agent(agent)
    (tmp_path / "plan.toml").write_text(PLAN.format(agent=agent, model=MODELS[agent]))
    site.run("plan", "s", tmp_path / "plan.toml")
    model_api.script(Shell(BUILD), Shell("env"), Say("Ok."))
    site.run("run", "s")
    assert "Make a page that says hello." in model_api.calls[0].text

    server = site.start()
    lead = sign_in(site, new_page(), "lead")
    choose_automatic(lead, server)
    # The first try fails, with an error that quotes the key.
    model_api.script(Fail(), Shell(MEND), Say("Mended."))
    bench = Workbench(sign_in(site, new_page(), "grader")).grade_next()
    see_it_fail_and_say_so(bench)
    seen = see_it_work_and_submit(bench)
    assert not re.search(r"claude|codex|gemini|gpt|one-001|Mended", seen, re.IGNORECASE)

    (run,), (correction,) = table(site, "runs"), table(site, "corrections")
    one = DOLLARS[agent]
    assert (run["delivery_cost"], correction["cost"]) == pytest.approx((3 * one, 2 * one))
    assert (run["cost"], run["output_tokens"]) == pytest.approx((5 * one, 5 * OUTPUT))

    lead.goto(f"{server.url}/studies/s/runs/1/")
    for number, (tool_calls, calls) in enumerate([(2, 3), (3, 5)], 1):
        with lead.expect_download() as download:
            lead.evaluate(f"location.href = 'transcripts/{number}/'")
        content = download.value.path().read_bytes()
        read = read_files([StoredFile("session", blobs.put(content), len(content))])
        assert (read.models, read.tool_calls) == ([MODELS[agent]], tool_calls)
        assert read.tokens.total == calls * (INPUT + CACHE_READ + OUTPUT)
        assert (b"It says goodbye." in content) == (number == 2)
    assert places_with(KEY, tmp_path) == []
    assert agent_containers(*site.ids()) == []


def test_a_killed_server_leaves_no_agent_behind_and_keeps_one_result(
    site, model_api, new_page, tmp_path
):
    new_page.provokes(LOST_CONNECTION)
    need_agent("command")
    app = tmp_path / "runs" / "only-run"
    app.mkdir(parents=True)
    (app / "Dockerfile").write_text(DOCKERFILE)
    (app / "index.html").write_text("<h1>Goodbye</h1>")
    (tmp_path / "study.toml").write_text(
        'runs = "runs"\n[[agents]]\nagent = "command"\n[agents.settings]\nprovider = "anthropic"\n'
        f'model = "claude-sonnet-4-5"\ncommand = {json.dumps(CALL + MEND)}'
    )
    site.run("import", tmp_path / "study.toml", "--study", "s")
    server, killed = site.start(), threading.Event()
    choose_automatic(sign_in(site, new_page(), "lead"), server)
    model_api.script(lambda call: killed.wait(60) and Say("Nobody hears this."))
    bench = Workbench(sign_in(site, new_page(), "grader")).grade_next()
    see_it_fail_and_say_so(bench)
    wait_for(lambda: model_api.calls)
    assert len(agent_containers(*site.ids())) == 1

    server.kill()
    server.wait()
    wait_for(lambda: not agent_containers(*site.ids()), 30)
    killed.set()
    site.start(port=server.port)
    see_it_work_and_submit(bench)
    (correction,) = table(site, "corrections")
    assert (len(model_api.calls), correction["cost"]) == (2, pytest.approx(0.0075))
    assert sum(row["action"] == "kept a result" for row in table(site, "history")) == 1
