import csv
import io
import re

import pytest
import tomli_w
from django.core.management import call_command
from playwright.sync_api import expect

from benchmark.artifacts.removals import Reason, Removal, Removed
from benchmark.artifacts.store import Entry
from benchmark.contradictions.checking import check
from benchmark.contradictions.models import Contradiction
from benchmark.studies.models import Level
from benchmark.transcripts.actions import keep_with_run
from grading.plans.actions import create_plan
from grading.reports.comparing.overview import Overview
from grading.reports.data.report import build_report
from grading.studies import bulk, factors, putting_back
from tests.support.factories import make_run, make_submitted
from tests.support.more_agents import cursor_stream
from tests.support.transcripts import SONNET, claude_session, codex_rollout, stored

PAGE = "/studies/retro/runs/factors/contradicted/"
BROWSE = "mcp__playwright__browser_navigate"


def found(run):
    return {each.level.factor.name: each.ran for each in run.contradictions.unsettled()}


def ran(study, name, levels, transcript=None, files=None, **sent):
    run = make_run(study, name, levels, files=files)
    if transcript:
        keep_with_run(run, [stored(transcript)])
    if sent:
        run.sent.create(**{"model": SONNET} | sent)
    check(run)
    return run


@pytest.mark.parametrize(
    ("levels", "transcript", "expected"),
    [
        ({"model": "Opus 4.7"}, claude_session(1), {"model": SONNET}),
        ({"model": "Sonnet"}, claude_session(1), {}),
        ({"model": "Our own"}, claude_session(1), {}),
        ({"effort": "xHigh"}, claude_session(1, effort="high"), {"effort": "high"}),
        ({"effort": "Extra high"}, claude_session(1, effort="xhigh"), {}),
        (
            {"reasoning_effort": "Low"},
            claude_session(1, effort="high"),
            {"reasoning_effort": "high"},
        ),
        ({"effort": "High"}, claude_session(1), {}),
        ({"effort": "thorough"}, claude_session(1, effort="low"), {}),
        ({"priority": "low"}, claude_session(1, effort="high"), {}),
        ({"agent": "Claude Code"}, codex_rollout(1), {"agent": "Codex"}),
        ({"agent": "opencode"}, cursor_stream(1), {"agent": "Cursor"}),
        ({"agent": "claude-code"}, claude_session(1), {}),
        ({"agent": "Our wrapper"}, claude_session(1), {}),
        ({"tool": "None"}, claude_session(1, tool=BROWSE), {"tool": "playwright"}),
        ({"tool": "None"}, claude_session(1, tool="mcp__notes__read"), {}),
        ({"tool": "Playwright"}, claude_session(1), {}),
        ({"playwright": "no"}, claude_session(1, tool=BROWSE), {"playwright": "playwright"}),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else str(value),
)
def test_a_transcript_contradicts_only_what_it_disproves(study, levels, transcript, expected):
    make_run(study, "other", {"tool": "Playwright"})
    assert found(ran(study, "one", levels, transcript)) == expected


@pytest.mark.parametrize(
    ("levels", "sent", "expected"),
    [
        ({"effort": "high"}, {"effort": ""}, {"effort": "no effort"}),
        ({"effort": "none"}, {"effort": ""}, {}),
        ({"effort": "xhigh"}, {"effort": "high"}, {"effort": "high"}),
        ({"effort": "High"}, {"effort": "high"}, {}),
        ({"model": "Opus 4.7"}, {"model": "claude-haiku-4-5", "main": False}, {}),
        (
            {"model": "gemini-3.5-flash"},
            {"model": "gemini-3.8-flash"},
            {"model": "gemini-3.8-flash"},
        ),
        ({"effort": "low"}, {"effort": "high", "owner": "g", "turn": 1}, {"effort": "high"}),
    ],
    ids=str,
)
def test_traffic_contradicts_a_level_that_was_not_sent(study, levels, sent, expected):
    assert found(ran(study, "one", levels, **sent)) == expected


@pytest.mark.parametrize(
    ("agent", "given", "sent", "expected"),
    [
        ("command", "m", {"model": "m", "effort": ""}, {}),
        ("command", "m", {"model": "m", "effort": "512 tokens"}, {}),
        ("command", "m", {"model": "m", "effort": "low"}, {"effort": "low"}),
        ("command", "own-1", {"model": "own-1-large"}, {}),
        ("codex", "own-1", {"model": "own-2"}, {"model": "own-2"}),
        ("codex", "gpt-5", {"model": "gpt-5.1"}, {"model": "gpt-5.1"}),
        ("claude-code", "opus", {"model": "claude-opus-4-7"}, {}),
        (
            "gemini-cli",
            "gemini-3-pro-preview",
            {"model": "gemini-3-pro"},
            {"model": "gemini-3-pro"},
        ),
        ("gemini-cli", "gemini-3-pro-preview", {"model": "gemini-3-pro-preview-customtools"}, {}),
    ],
    ids=str,
)
def test_only_a_known_program_must_send_just_what_it_was_given(study, agent, given, sent, expected):
    run = make_run(study, "one", {"model": given, "effort": "high"})
    run.agent, run.agent_settings = agent, {"model": given}
    run.sent.create(**{"effort": "high"} | sent)
    check(run)
    assert found(run) == expected


def test_a_plans_prompts_and_like_servers_contradict_nothing_but_another_model_does(study, lead):
    content = {"name": "p", "task": "retro-board", "agent": "claude-code", "replicates": 1}
    content["settings"] = {"model": SONNET}
    content["factors"] = {
        "effort": {"low": {"prompt": "Be quick."}, "high": {"prompt": "Take care."}},
        "tool": {name: {"mcp_servers": {name: {"command": "mcp"}}} for name in ("web", "web-pro")},
    }
    plan, _ = create_plan(study, tomli_w.dumps(content).encode(), "p.toml", actor=lead)
    for planned in plan.planned_runs.all():
        levels = dict(planned.cell.levels)
        planned.run = run = make_run(study, str(planned.pk), levels)
        planned.save()
        run.sent.create(model=SONNET, effort="high", tools=[f"mcp__{levels['tool']}__open"])
        check(run)
    assert (study.runs.count(), Contradiction.objects.count()) == (4, 0)

    # No factor answers for the model, yet this run differs from the other arms by it.
    keep_with_run(run, [stored(claude_session(1, model="claude-haiku-4-5"))])
    check(run)
    assert found(run) == {"effort": "claude-haiku-4-5", "tool": "claude-haiku-4-5"}


def test_a_planned_level_answers_for_what_it_sets_whatever_it_is_called(study, lead):
    server = {"mcp_servers": {"playwright": {"command": "mcp"}}}
    content = {"name": "p", "task": "retro-board", "agent": "claude-code", "replicates": 1}
    content["settings"] = {"model": "claude-opus-4-7"}
    content["factors"] = {
        "care": {"quick": {"effort": "low"}, "slow": {"effort": "high"}},
        "eyes": {"shut": {}, "open": server},
    }
    plan, _ = create_plan(study, tomli_w.dumps(content).encode(), "p.toml", actor=lead)
    results = {}
    for planned in plan.planned_runs.all():
        levels = dict(planned.cell.levels)
        tools = ["Bash", BROWSE] if levels["care"] == "slow" else ["Bash"]
        planned.run = run = make_run(study, str(planned.pk), levels)
        planned.save()
        run.sent.create(model="claude-opus-4-7", effort="high", tools=tools)
        check(run)
        results[levels["care"], levels["eyes"]] = found(run)
    assert results == {
        ("quick", "shut"): {"care": "high"},
        ("quick", "open"): {"care": "high", "eyes": "no tool of playwright"},
        ("slow", "shut"): {"eyes": "playwright"},
        ("slow", "open"): {},
    }


@pytest.fixture
def mixed(study):
    """Two runs in each of four cells. One that is declared xhigh ran with high."""
    for effort in ("high", "xhigh"):
        for prompt in ("short", "long"):
            for number in (1, 2):
                name = f"{effort}-{prompt}-{number}"
                used = "high" if name == "xhigh-long-2" else effort
                transcript = claude_session(1, effort=used, session=name)
                make_submitted(ran(study, name, {"effort": effort, "prompt": prompt}, transcript))
    return study


def sizes(study, factor, a, b):
    return Overview(build_report(study)).compare(factor, a, b).sizes


def said(*arguments):
    call_command(*arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


def test_a_contradicted_run_leaves_only_that_factors_figures_and_each_says_so(
    mixed, monkeypatch, capsys
):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)
    assert sizes(mixed, "effort", "high", "xhigh") == (4, 3)
    assert sizes(mixed, "prompt", "short", "long") == (4, 4)
    groups = build_report(mixed, by=["effort"]).groups
    assert {g.levels["effort"]: g.runs for g in groups} == {"high": 4, "xhigh": 3, "": 1}
    for group in groups:
        assert (
            build_report(mixed, where={"effort": [group.levels["effort"]]}).whole.runs == group.runs
        )

    assert "Contradicted: 1 run did not run with the declared effort" in said("report", "retro")
    compared = " ".join(said("compare", "retro", "effort", "high", "xhigh").split())
    assert "This leaves out 1 run that did not run with the declared effort." in compared
    said("export", "retro", "--table", "runs")
    rows = csv.DictReader(io.StringIO(capsys.readouterr().out))
    doubted = [(x["run"], x["effort"]) for x in rows if x["contradicted_factors"] == "effort"]
    assert doubted == [("xhigh-long-2", "xhigh")]


def test_the_comparison_lists_the_run_and_leads_to_it(mixed, as_lead):
    page = as_lead.get("/studies/retro/report/compare/?factor=effort&a=high&b=xhigh").text
    assert "did not run with this level" in page
    [link] = set(re.findall(r'href="([^"]*left-out%3Acontradicted[^"]*)"', page))
    listed = as_lead.get(link.replace("&amp;", "&"))
    assert [each.result.name for each in listed.context["listed_runs"]] == ["xhigh-long-2"]
    assert "Did not run with effort xhigh" in listed.text
    runs = as_lead.get("/studies/retro/runs/?where=effort=xhigh")
    assert (len(runs.context["rows"]), runs.text.count("Effort contradicted")) == (4, 1)


def settle(client, **form):
    [alike] = client.get(PAGE).context["found"]
    return client.post(PAGE, {"key": alike.key, **form}, follow=True).text


def test_a_lead_keeps_the_level_with_a_reason_and_can_take_that_back(mixed, as_lead):
    assert "Give a reason" in settle(as_lead, reason=" ")
    stale = as_lead.get(PAGE).context["found"][0].key
    assert "Kept the level of 1 run" in settle(as_lead, reason="The log <b>is</b> wrong")
    assert "have changed since" in as_lead.post(PAGE, {"key": stale, "exclude": ""}).text
    check(run := mixed.runs.get(name="xhigh-long-2"))
    assert sizes(mixed, "effort", "high", "xhigh") == (4, 4)
    assert "Kept: The log &lt;b&gt;is" in as_lead.get("/studies/retro/report/methods/").text
    assert mixed.history.last().reason == "The log <b>is</b> wrong"

    settle(as_lead)
    assert found(run) == {"effort": "high"}
    settle(as_lead, reason="It stands")
    run.sent.create(model=SONNET, effort="low")
    check(run)
    assert found(run) == {"effort": "low"}


def test_changing_the_level_or_excluding_the_run_settles_it(mixed, as_lead, lead):
    assert "Set the level of 1 run" in settle(as_lead, level="high")
    assert sizes(mixed, "effort", "high", "xhigh") == (5, 3)
    assert not Contradiction.objects.exists()
    bulk.take_back(bulk.changes_of(mixed).first(), actor=lead)
    assert "Nothing is contradicted" in settle(as_lead, exclude="")
    assert not build_report(mixed).whole.contradicted


def test_renaming_a_level_checks_its_runs_again(mixed, lead):
    factors.rename_level(Level.objects.get(name="high"), "medium", actor=lead)
    assert build_report(mixed).whole.contradicted == {"effort": 5}


def test_a_run_with_no_files_to_check_keeps_what_was_found(mixed):
    run = mixed.runs.get(name="xhigh-long-2")
    run.transcripts.all().delete()
    check(run)
    assert found(run) == {"effort": "high"}


def test_a_run_that_takes_anothers_place_has_what_that_one_sent(study):
    old = ran(study, "one", {"effort": "high", "model": "Opus"}, files={"a": "b"}, effort="low")
    old.contradictions.filter(ran=SONNET).update(kept_because="Renamed")
    make_submitted(old, imported=False)
    file = stored(b"notes", ".claude/notes.md")
    removal = Removal(file.name, Reason.AGENT, [Entry(file.name, file.blob, file.size)])
    old.revisions.update(removed=Removed("", [removal]).save())
    new = putting_back.put_back(old.revisions.get(), file.name, actor=None).run
    assert (new != old, new.sent.get().effort, found(new)) == (True, "low", {"effort": "low"})


def test_an_import_finds_them_and_says_so(study, tmp_path, monkeypatch, capsys, as_lead):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)
    (tmp_path / "a.jsonl").write_bytes(claude_session(1))
    (tmp_path / "runs.csv").write_text("run,model,transcript\none,Opus 4.7,a.jsonl\n")
    said("import", str(tmp_path / "runs.csv"), "--study", "retro")
    assert found(study.runs.get()) == {"model": SONNET}
    told = "1 run with a level that was not what ran"
    assert told in capsys.readouterr().err
    assert told in as_lead.get("/studies/retro/", follow=True).text


@pytest.mark.browser
def test_a_lead_goes_from_the_run_to_settling_it(live, lead, mixed, page):
    live.sign_in(page, lead)
    page.goto(f"{live.url}/studies/retro/runs/{mixed.runs.get(name='xhigh-long-2').pk}/")
    page.get_by_role("link", name="settle it").click()
    expect(page.get_by_role("heading", name="xhigh, but it ran with high")).to_be_visible()
    expect(page.get_by_label("It should be")).to_have_value("high")
    page.get_by_role("button", name="Change the level").click()
    expect(page.get_by_text("Nothing is contradicted")).to_be_visible()
