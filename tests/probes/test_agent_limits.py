"""An agent probe's settings, its spending, and the faults that every run would meet."""

import json

import pytest

from benchmark.agents.providers import PROVIDERS
from benchmark.inputs import BadInput
from benchmark.probes import actions, agent, agent_settings, running
from benchmark.probes.agent_spending import Budget
from benchmark.probes.models import Probe
from benchmark.probes.visit import ProbeFault, Visit
from benchmark.sandbox.diagnose.failures import OurLimit
from benchmark.sandbox.models import SmokeTest
from tests.agents.support import CALL
from tests.probes.support import findings_of
from tests.support import factories
from tests.support.factories import do_jobs, make_run
from tests.support.model_api import Fail, Say, need_agent
from tests.support.probes import add_findings, make_probe

SONNET = "claude-sonnet-4-5"


@pytest.fixture
def task(db):
    return factories.make_task(factories.Study.objects.create(slug="s"), "app")


def agent_probe(task, most_cost=None, **more):
    fields = {"agent": "claude-code", "agent_settings": {"model": SONNET, **more}}
    return make_probe(task, "agent", "agent", most_cost=most_cost, paused=False, **fields)


def call(budget, model=SONNET, output_tokens=10_000):
    """Makes one, if the key proxy would. It costs 15 cents at Sonnet's price."""
    budget.settle()
    if budget.meter.is_spent:
        return False
    with budget.meter.counting(
        "/v1/messages", json.dumps({"model": model}).encode(), True
    ) as count:
        count(json.dumps({"usage": {"input_tokens": 0, "output_tokens": output_tokens}}).encode())
    budget.settle()
    return True


def calls_until_stopped(budget, **how):
    return next(number for number in range(1000) if not call(budget, **how))


def budget_of(probe):
    return Budget(Probe.objects.get(pk=probe.pk), PROVIDERS["anthropic"])


@pytest.mark.parametrize(
    ("name", "settings", "said"),
    [
        ("demo", {}, "There is no agent 'demo'"),
        ("codex", {}, "needs the setting 'model'"),
        ("codex", {"model": "m", "network": True}, "never has a network"),
        ("codex", {"model": "m", "mcp_servers": {}}, "only the browser's tools"),
        ("codex", {"model": "m", "most_dollars": float("inf")}, "a number above 0"),
        ("codex", {"model": "m", "colour": "red"}, "Use model, effort, extra_prompt, image, most"),
        ("command", {"command": "true"}, "needs the setting 'provider'"),
    ],
)
def test_settings_that_cannot_be_used_are_refused(name, settings, said):
    with pytest.raises(BadInput, match=said):
        agent_settings.check(name, settings)


def test_only_an_agents_findings_are_model_labelled():
    assert list(filter(agent_settings.is_model_labelled, Probe.Kind.values)) == ["agent"]


def test_there_are_both_limits_where_a_lead_has_set_none(task):
    probe = agent_probe(task)
    for_each = [calls_until_stopped(budget_of(probe), output_tokens=100_000) for _ in range(11)]
    assert for_each == [2] * 10 + [0]
    assert Probe.objects.get().spent == 30


def test_two_workers_share_the_limit_and_follow_a_change_of_it(task):
    probe = agent_probe(task, most_cost=1)
    one, other = budget_of(probe), budget_of(probe)
    assert [call(each) for each in (one, other) * 5] == [True] * 7 + [False] * 3
    assert Probe.objects.get().spent == pytest.approx(1.05)
    assert "limit of $1.00 for all runs" in one.limit_in_words
    Probe.objects.update(most_cost=1.3)
    assert calls_until_stopped(other) == 2
    Probe.objects.update(most_cost=10)
    probe.delete()
    assert not call(one)


def test_a_model_with_no_price_counts_as_a_dear_one_and_its_cost_stays_unknown(task):
    budget = budget_of(agent_probe(task))
    assert calls_until_stopped(budget, model="our-own-model") == 4
    assert (Probe.objects.get().spent, budget.meter.spend.cost) == (3, None)
    assert "$3.00 was counted towards the limits" in budget.in_words(None)

    task.study.prices.create(model="our-own-model", input=1, output=50)
    assert calls_until_stopped(budget_of(Probe.objects.get()), model="our-own-model") == 6


@pytest.mark.engine
@pytest.mark.usefixtures("browser_image")
@pytest.mark.parametrize("lacking", ["key", "image", "money", "settings"])
def test_what_every_run_would_lack_is_one_fault_before_any_app_starts(
    task, model_api, monkeypatch, lacking
):
    need_agent("claude-code")
    wrong = {"image": {"image": "no-such-image"}, "settings": {"network": True}}
    probe = agent_probe(task, **wrong.get(lacking, {}))
    if lacking == "key":
        monkeypatch.delenv("FIRSTTRY_ANTHROPIC_KEY")
        monkeypatch.delenv("FIRSTTRY_ANTHROPIC_URL")
    Probe.objects.update(spent=30 if lacking == "money" else 0)
    revisions = [make_run(task.study, n, files={"a": n}).revisions.get() for n in "abcd"]
    earlier = add_findings(probe, revisions[0], {"1": "works"})

    trial = actions.try_on(probe, revisions[1])
    do_jobs("agent-probe")
    trial.refresh_from_db()
    assert not Probe.objects.get().paused
    actions.ask_for(probe, revisions, again=True)
    do_jobs("agent-probe")

    faulty = probe.probings.get(trial=False)
    said = {
        "key": "FIRSTTRY_ANTHROPIC_KEY is not set",
        "image": "The image no-such-image is not here",
        "money": "has spent its limit of $30.00 for all runs",
        "settings": "never has a network",
    }
    assert said[lacking] in trial.fault
    assert said[lacking] in faulty.fault
    assert "resume it" in faulty.fault
    assert Probe.objects.get().paused
    assert findings_of(earlier) == {"1": ("works", "Criterion 1: works.")}
    assert not model_api.calls
    assert not SmokeTest.objects.exclude(finished_at=None)


@pytest.fixture
def visit(task, model_api, browser_image):
    """Of a command that makes one call and prints the answer. It needs no app."""
    need_agent("command")
    given = {"command": CALL, "provider": "anthropic", "model": SONNET}
    probe = make_probe(task, "a", "agent", agent="command", agent_settings=given, paused=False)
    revision = make_run(task.study, "only", files={"a": "b"}).revisions.get()
    return Visit(probe.probings.create(revision=revision), lambda: None, browser_image)


@pytest.mark.engine
def test_what_an_agent_only_says_is_no_finding_and_is_paid_for_all_the_same(visit, model_api):
    model_api.script(Say("Criterion 1: works."))
    with pytest.raises(ProbeFault, match="without giving a finding"):
        agent.run(visit)
    assert not visit.found
    assert "Criterion 1: works." in visit.log
    probe = Probe.objects.get()
    assert probe.spent == visit.fields["cost"] == pytest.approx(0.0075)
    assert not probe.paused


@pytest.mark.engine
@pytest.mark.parametrize(("status", "said"), [(401, "refused the key"), (404, "paused itself")])
def test_a_key_or_a_model_that_is_refused_pauses_the_probe(visit, model_api, status, said):
    model_api.script(Fail(status))
    with pytest.raises(OurLimit, match=said):
        agent.run(visit)
    assert Probe.objects.get().paused


def test_a_repeat_that_meets_a_limit_does_not_cost_the_findings_that_were_paid_for(
    task, monkeypatch
):
    def stopped(visit, faults):
        raise ProbeFault("At its limit.")

    revision = make_run(task.study, "only", files={"a": "b"}).revisions.get()
    probing = add_findings(agent_probe(task), revision, {"1": "fails"}, status="queued")
    monkeypatch.setattr(running, "_probe", stopped)
    monkeypatch.setattr(running.fresh_app, "remove", lambda key: None)
    running.advance(probing.key, 0)
    probing.refresh_from_db()
    assert (probing.status, probing.fault) == ("probe-fault", "At its limit.")
    assert findings_of(probing) == {"1": ("fails", "Criterion 1: fails.")}
