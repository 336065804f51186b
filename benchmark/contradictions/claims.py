"""What a run's levels claim of its agent, as far as that can be told.

A plan says what each level sets. Elsewhere only the names of the factor and the level can tell.
"""

import re
from dataclasses import dataclass, field
from typing import Any

from benchmark.agents.settings import EFFORT_WORDS
from benchmark.plans.design import Definition
from benchmark.plans.models import PlannedRun
from benchmark.studies.actions import level_key
from benchmark.studies.models import Level, Run
from benchmark.transcripts.model_names import disagree, recognise

_EFFORT_SPELLINGS = {"extrahigh": "xhigh", "med": "medium", "maximum": "max"}
_EFFORT_FACTOR = re.compile(r"(model)?(reasoning|thinking)?(effort|effortlevel)|reasoning")
_TOOL_FACTOR = re.compile(r"(mcp)?(tools?|servers?)|mcps?")
_WITHOUT = {"none", "no", "off", "false", "without", "notool", "notools", "disabled"}
# By the start of a transcript's format.
PROGRAMS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}
PROGRAMS |= {"aider": "Aider", "copilot": "Copilot CLI", "cursor": "Cursor"}
PROGRAMS |= {"mini": "mini-swe-agent", "opencode": "OpenCode"}


@dataclass
class Claim:
    """A blank or empty field claims nothing."""

    level: Level
    model: str = ""
    effort: str = ""
    program: str = ""
    servers: set[str] = field(default_factory=set)  # MCP servers whose tools it was offered.
    absent_servers: set[str] = field(default_factory=set)  # Those that other levels have.


def letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def effort_named(name: str) -> str:
    """Blank for a name that is no provider's word for an effort."""
    word = _EFFORT_SPELLINGS.get(letters(name), letters(name))
    return word if word in EFFORT_WORDS else ""


def names_it(level: str, ran: str) -> bool:
    is_the_model = recognise(level) and recognise(ran) and not disagree(level, ran)
    return bool(is_the_model) or letters(ran) in (letters(level), effort_named(level))


def claims_of(run: Run) -> list[Claim]:
    planned = PlannedRun.objects.filter(run=run).select_related("plan", "cell").first()
    levels = [row.level for row in run.levels.select_related("level__factor")]
    return [_by_name(level) if planned is None else _by_plan(level, planned) for level in levels]


def _names(level: Level) -> set[str]:
    return {letters(name) for name in (level.factor.name, *level.factor.aliases)}


def _by_name(level: Level) -> Claim:
    claim, factor, own = Claim(level), _names(level), letters(level.name)
    if "model" in factor:
        claim.model = level.name
    if any(map(_EFFORT_FACTOR.fullmatch, factor)):
        claim.effort = effort_named(level.name)
    if "agent" in factor:
        programs = {letters(title): title for title in PROGRAMS.values()}
        claim.program = programs.get(own, "")
    if own in _WITHOUT:
        claim.absent_servers = factor
        if any(map(_TOOL_FACTOR.fullmatch, factor)):
            others = level.factor.levels.values_list("name", flat=True)
            claim.absent_servers = set(map(letters, others)) - {own}
    return claim


def _by_plan(level: Level, planned: PlannedRun) -> Claim:
    """A level answers for each setting that any level of its factor sets."""
    factors = Definition.from_stored(planned.plan.definition).factors
    spec = next((each for each in factors if letters(each.name) in _names(level)), None)
    drawn = dict(planned.cell.levels).get(spec.name, "") if spec else ""
    if spec is None or level_key(drawn) not in map(level_key, (level.name, *level.aliases)):
        return _by_name(level)
    settings: dict[str, Any] = planned.cell.settings
    varied = {name for each in spec.levels for name in each.settings}
    # An `effort` that only words a prompt claims none. A command's own text may set anything.
    claim = _by_name(level) if "command" in varied else Claim(level)
    is_fixed = not any("model" in x.settings for each in factors for x in each.levels)
    if "model" in varied or is_fixed:  # With another model, it is no run of any of its arms.
        claim.model = str(settings.get("model", claim.model))
    if "effort" in varied:
        claim.effort = effort_named(str(settings.get("effort", "")))
    if "mcp_servers" in varied:
        claim.servers = set(map(letters, settings.get("mcp_servers", {})))
        anywhere = (name for each in spec.levels for name in each.settings.get("mcp_servers", {}))
        claim.absent_servers = set(map(letters, anywhere)) - claim.servers
    return claim
