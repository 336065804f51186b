"""An agent probe's settings, their defaults, and what its findings are called."""

from collections.abc import Mapping
from typing import Any

from django.conf import settings as site

from benchmark.agents import settings as of_agents
from benchmark.agents.base import NotSetUp
from benchmark.agents.programs import PROGRAMS
from benchmark.agents.settings import ONLY_FOR_COMMANDS, TITLES
from benchmark.inputs import BadInput
from benchmark.probes.models import Probe

MODEL_LABELLED = "model-labelled"
NAMES = ("model", "effort", "extra_prompt", "image", "most_dollars", *ONLY_FOR_COMMANDS)
# The defaults.
MOST_DOLLARS = 3.0  # For one revision.
MOST_COST = 30.0  # For all revisions together.
MOST_SECONDS = 1200  # For one revision. A model takes some seconds over each step.

_NOT_FOR_PROBES = {
    "network": "A probe's agent never has a network.",
    "mcp_servers": "A probe's agent has only the browser's tools.",
    "most_minutes": "The probe has a time limit of its own.",
}


def is_model_labelled(kind: str) -> bool:
    """Whether the findings of this kind of probe must be called so, wherever they show."""
    return kind == Probe.Kind.AGENT


def check(agent: str, settings: Mapping[str, Any]) -> None:
    """Raises BadInput. It looks for no key and no image, which only a worker may have."""
    if agent not in TITLES:
        raise BadInput(f"There is no agent '{agent}'. Use one of: {', '.join(TITLES)}.")
    known = [name for name in NAMES if agent == "command" or name not in ONLY_FOR_COMMANDS]
    problems = [
        f"'{name}' is not a setting of this probe. "
        + _NOT_FOR_PROBES.get(name, f"Use {', '.join(known)}.")
        for name in settings
        if name not in known
    ]
    if agent == "command" and not settings.get("provider"):
        problems.append("A probe's command needs the setting 'provider' to reach a model. Add it.")
    try:
        of_agents.check(agent, {name: settings[name] for name in known if name in settings})
    except BadInput as error:
        problems += error.problems
    if problems:
        raise BadInput(*problems)


def missing_key(probe: Probe) -> str:
    """What is wrong with its provider's key. Only a team's workers can tell that of theirs."""
    if probe.kind != Probe.Kind.AGENT or site.TEAM:
        return ""
    try:
        settings = of_agents.read(probe.agent, probe.agent_settings)
        if provider := PROGRAMS[probe.agent].provider_for(settings):
            provider.key()
    except (BadInput, NotSetUp) as error:
        return str(error)
    return ""


def most_dollars(probe: Probe) -> float:
    """For one revision."""
    return float(probe.agent_settings.get("most_dollars", MOST_DOLLARS))


def most_cost(probe: Probe) -> float:
    """For all revisions together. There is always a limit."""
    return MOST_COST if probe.most_cost is None else probe.most_cost
