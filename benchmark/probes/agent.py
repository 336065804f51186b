"""A probe that is an agent: its program in one container, and the browser's tools in another."""

import time
from contextlib import closing
from dataclasses import replace

from django.conf import settings as site
from django.db import transaction

from benchmark.agents import container
from benchmark.agents.base import AgentFault, NotSetUp, OverLimit
from benchmark.agents.key_proxy import KeyProxy
from benchmark.agents.programs import PROGRAMS
from benchmark.agents.providers import Provider
from benchmark.agents.running import Runner
from benchmark.agents.sent import CallLog
from benchmark.agents.settings import Settings, read
from benchmark.inputs import BadInput
from benchmark.probes import actions, agent_prompt, agent_settings
from benchmark.probes.agent_spending import Budget
from benchmark.probes.agent_tools import BrowserTools
from benchmark.probes.findings import Found
from benchmark.probes.models import Probe, Probing, Result
from benchmark.probes.visit import ProbeFault, Visit
from benchmark.sandbox.diagnose.failures import OurLimit

NOT_TRIED = "The probe's agent ended without trying this."
PAUSED = (
    "The probe has paused itself, since other runs would end the same way. Once that is put "
    "right, resume it, and probe this run again."
)
OPEN_CALL_SECONDS = 15  # A call that is open when the agent is stopped is paid for too.
SPARE_MINUTES = 120  # For restarts. The time limit itself is kept with the browser's.


class _Finished(Exception):
    """Every criterion has its finding, so a further call would be paid for nothing."""


def check_ready(probing: Probing) -> None:
    """Raises OurLimit if the agent could not begin. That is known before any app is started."""
    try:
        settings, provider = _set_up(probing.probe)
        provider.url()
        container.find_image(settings.image or site.AGENT_IMAGE)
        budget = Budget(probing.probe, provider)
    except (BadInput, NotSetUp) as error:
        raise _for_all_runs(probing, str(error)) from None
    except AgentFault as fault:
        raise OurLimit(str(fault)) from None
    budget.settle()
    if budget.is_all_spent:
        raise _for_all_runs(probing, budget.limit_in_words)


def run(visit: Visit) -> None:
    probing = visit.probing
    settings, provider = _set_up(probing.probe)
    _pass_over_other_modes(visit)
    if len(visit.found) == len(visit.criteria):
        return
    budget, calls = Budget(probing.probe, provider), CallLog(known=probing.probe.agent != "command")
    try:
        with closing(KeyProxy(provider, budget.meter, calls, network=False)) as proxy:
            try:
                _attend(visit, settings, proxy, budget)
            finally:
                is_whole = proxy.wait(OPEN_CALL_SECONDS)
                budget.settle()
                visit.fields["cost"] = cost = budget.meter.spend.cost if is_whole else None
                visit.log = f"{budget.in_words(cost)}\n{visit.log}"
    except OverLimit:
        why = budget.limit_in_words
        raise (_for_all_runs(probing, why) if budget.is_all_spent else ProbeFault(why)) from None
    except (AgentFault, ProbeFault) as fault:
        # If no call at all was answered, the cause is the key, the model's name or the program.
        if isinstance(fault, NotSetUp) or not calls.count:
            raise _for_all_runs(probing, str(fault)) from None
        raise (fault if isinstance(fault, ProbeFault) else OurLimit(str(fault))) from None


def _attend(visit: Visit, settings: Settings, proxy: KeyProxy, budget: Budget) -> None:
    probe = visit.probing.probe

    def checkpoint() -> None:
        budget.settle()
        if not tools.left:
            raise _Finished
        visit.checkpoint()
        if time.monotonic() > talk.until:
            raise ProbeFault(
                f"The probe was stopped at its limit of {probe.most_seconds:,} seconds."
            )

    with visit.talk("agent") as talk:
        tools = BrowserTools(visit, talk, settings, checkpoint)
        criteria = [visit.criteria[key] for key in tools.left]
        message = agent_prompt.message(probe.task.specification, criteria)
        runner = Runner(PROGRAMS[probe.agent], settings, proxy, tools)
        try:
            with runner.run(message, network=False) as (_, ending):
                visit.log += f"The agent's last words: {ending.reply[:2000]}\n"
        except _Finished:
            return
    if not tools.given:
        raise ProbeFault("The agent ended without giving a finding. The log has its last words.")
    visit.found |= dict.fromkeys(tools.left, Found(Result.UNKNOWN, NOT_TRIED))


def _set_up(probe: Probe) -> tuple[Settings, Provider]:
    agent_settings.check(probe.agent, probe.agent_settings)  # A bundle may have brought any.
    given = read(probe.agent, probe.agent_settings)
    settings = replace(
        given,
        extra_prompt=f"{agent_prompt.RULES}\n\n{given.extra_prompt}".strip(),
        most_minutes=probe.most_seconds / 60 + SPARE_MINUTES,
    )
    provider = PROGRAMS[probe.agent].provider_for(settings)
    assert provider
    provider.key()
    return settings, provider


def _pass_over_other_modes(visit: Visit) -> None:
    for key, criterion in visit.criteria.items():
        if criterion.mode not in ("", visit.mode):
            why = (
                f"This is judged in {criterion.mode} mode, and the probe had the app in "
                f"{visit.mode} mode."
            )
            visit.found[key] = Found(Result.UNKNOWN, why)


@transaction.atomic
def _for_all_runs(probing: Probing, why: str) -> OurLimit:
    """Stops what is waiting, so that the fault is met once. What is under way ends by itself."""
    if probing.trial:
        return OurLimit(why)
    Probe.objects.filter(pk=probing.probe_id).update(paused=True)
    others = probing.probe.probings.filter(trial=False).exclude(pk=probing.pk)
    actions.withdraw(others.filter(status=Probing.Status.QUEUED))
    return OurLimit(f"{why} {PAUSED}")
