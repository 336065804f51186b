"""Follows the guide to probes in Chromium, with its command and its script as they are printed."""

import re
import shlex
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import call_command
from playwright.sync_api import expect

from benchmark.probes.models import Probe
from benchmark.studies.models import Study
from tests.site.test_accessibility import AXE, VIOLATIONS, WCAG
from tests.support.factories import make_person

pytestmark = [
    pytest.mark.browser,
    pytest.mark.engine,
    pytest.mark.slow,
    pytest.mark.usefixtures("browser_image"),
]

ROOT = Path(__file__).resolve().parents[2]
GUIDE = (ROOT / "docs" / "probes.md").read_text(encoding="utf-8")
SLOWLY = 240_000


def printed(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE, re.M | re.S)


def test_a_lead_builds_the_guides_script_in_the_editor(live, page, monkeypatch):
    monkeypatch.chdir(ROOT)
    call_command(*shlex.split(printed("sh")[0])[1:], stdout=StringIO())
    page.add_init_script(AXE)
    live.sign_in(page, make_person("lead", Study.objects.get(), "lead"))
    page.goto(f"{live.url}/studies/todo/probes/")
    page.get_by_text("Add a probe").click()
    page.get_by_role("button", name="Write a script").click()
    editor, trial = page.get_by_role("textbox", name="Script"), page.locator("#trial")
    expect(editor).to_have_value(re.compile(r'@criterion\("add"\)[^@]*# 2\. Choose Add\.'))

    script = "\n\n".join(printed("python"))
    editor.fill(script.replace("app.pane(1)", "app.pane(1", 1))
    editor.press("Control+Enter")
    trial.get_by_role("button", name="Line 14").click()
    selected = "(each) => each.value.slice(each.selectionStart, each.selectionEnd)"
    assert editor.evaluate(selected) == "    page = app.pane(1"

    page.on("dialog", lambda dialog: dialog.accept())
    file = {"name": "todo.py", "mimeType": "text/plain", "buffer": script.encode("utf-16")}
    page.locator("#script-file").set_input_files(file)
    expect(editor).to_have_value(script)
    page.get_by_role("button", name="Try it on one run").click()
    expect(trial.get_by_role("progressbar")).to_be_visible()
    editor.press("Control+End")
    editor.press_sequentially("# Typed meanwhile")
    results = trial.locator(".findings .result")
    expect(results).to_have_text(["Works", "Works", "Works", "Fails"], timeout=SLOWLY)
    expect(trial).to_contain_text("Clicked 'Add'")
    last = trial.locator(".findings > li").last
    last.scroll_into_view_if_needed()
    expect(last.get_by_alt_text("At the end")).to_have_js_property("naturalWidth", 1280)
    expect(editor).to_have_value(f"{script}# Typed meanwhile")
    assert Probe.objects.get().script == ""
    assert page.evaluate(VIOLATIONS, WCAG) == []

    page.get_by_role("button", name="Save and run").click()
    found = page.get_by_role("row", name=re.compile("run-1.*Works 3.*Fails 1"))
    expect(found).to_be_visible(timeout=SLOWLY)
    assert page.evaluate(VIOLATIONS, WCAG) == []
    page.get_by_role("row", name="Items outlast a restart").get_by_role("link").click()
    expect(page.get_by_role("link", name="run-1", exact=True)).to_be_visible()
