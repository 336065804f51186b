"""Runs an agent against the stub, to see whether its settings would be sent as declared."""

import hashlib
import json
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace

from benchmark.agents.base import AgentFault, LastingFault
from benchmark.agents.calls import Call
from benchmark.agents.key_proxy import NO_WEB
from benchmark.agents.meter import Meter
from benchmark.agents.programs import PROGRAMS
from benchmark.agents.running import Runner
from benchmark.agents.sent import CallLog
from benchmark.agents.settings import EFFORT_WORDS, TITLES, Settings
from benchmark.agents.stub import MOST_CALLS, StubProxy
from benchmark.transcripts.model_names import disagree, is_replaced
from benchmark.transcripts.prices import PriceList
from benchmark.wording import count

MESSAGE = "Answer with the word Done."
PROGRAM_MINUTES, COMMAND_MINUTES = 3, 1


@dataclass(frozen=True)
class Rehearsal:
    digest: str = ""  # Of all that was sent. Blank: no call was seen.
    model: str = ""
    effort: str = ""
    tools: int = 0
    problems: list[str] = field(default_factory=list)

    @property
    def asks_for(self) -> str:
        effort = f"the effort {self.effort}" if self.effort else "no effort"
        return f"{self.model or 'no model'} with {effort} and {count(self.tools, 'tool')}"

    @property
    def in_words(self) -> str:
        return f"Sends {self.asks_for}." if self.digest else "The check saw no call of it."


def as_rehearsed(agent: str, settings: Settings) -> Settings:
    """Without what a rehearsal cannot show. Settings that are then equal need only one."""
    return replace(
        settings,
        # There is no network in a rehearsal, and a server may need one to start.
        mcp_servers={} if settings.network else settings.mcp_servers,
        most_minutes=PROGRAM_MINUTES if PROGRAMS[agent].provider else COMMAND_MINUTES,
        most_dollars=math.inf,
    )


def rehearse(agent: str, settings: Settings) -> Rehearsal:
    """Raises AgentFault where another try might end otherwise."""
    program, settings = PROGRAMS[agent], as_rehearsed(agent, settings)
    known, provider = bool(program.provider), program.provider_for(settings)
    if provider is None:  # Its calls, if it makes any, do not pass through the key proxy.
        return Rehearsal()
    calls, meter = CallLog(known=known), Meter(math.inf, PriceList(()))
    problems = []
    with closing(StubProxy(provider, meter, calls, network=settings.network)) as stub:
        try:
            with Runner(program, settings, stub).run(MESSAGE, network=False):
                pass
        except AgentFault as fault:
            # A command may well fail for want of a network, or of a real answer.
            if known and not isinstance(fault, LastingFault):
                raise
            problems += [" ".join(str(fault).split())] if known else []
    if stub.last_trouble == NO_WEB:
        problems.append(f"{NO_WEB} Set `network = true`, or have the command offer none.")
    if (call := calls.leading) is None:
        return Rehearsal(problems=problems)
    problems += _not_as_declared(agent, settings, call)
    digest = _digest(calls, call, settings, known)
    return Rehearsal(digest, call.model, call.effort, len(call.tools), problems)


def _not_as_declared(agent: str, settings: Settings, call: Call) -> Iterator[str]:
    known = bool(PROGRAMS[agent].provider)
    who = TITLES[agent] if known else "the command"
    model, effort = settings.model, settings.effort
    if disagree(model, call.model) or (known and is_replaced(model, call.model)):
        yield (
            f"the model {model} is declared, but {who} would send {call.model}. "
            f'Declare `model = "{call.model}"`, or choose another model.'
        )
    # A command may have an effort of its own kind, such as a budget or a number of rounds.
    comparable = known or {effort, call.effort} <= EFFORT_WORDS
    if effort and effort != call.effort and comparable:
        cure = f'Declare `effort = "{call.effort}"`' if call.effort else "Remove the effort"
        yield (
            f"the effort {effort} is declared, but for {call.model} {who} would send "
            f"{call.effort or 'no effort'}. {cure}, or choose a model that takes {effort}."
        )
    if known and "".join(settings.extra_prompt.split()) not in "".join(call.text.split()):
        yield (
            f"{who} would not send the extra_prompt as written. Put any word that begins with @ "
            "in backticks, or give the text as `prompt`."
        )


def _digest(calls: CallLog, leading: Call, settings: Settings, known: bool) -> str:
    """The known programs' own text holds dates and ids, so what we add to it stands for it."""
    sent = [
        (each.model, each.effort, sorted(each.tools), each.options, "" if known else each.text)
        for each in ([leading] if known else calls.firsts)
    ]
    besides = settings.extra_prompt.split() if known else [str(min(calls.count, MOST_CALLS))]
    return hashlib.sha256(json.dumps([sent, besides], sort_keys=True).encode()).hexdigest()
