"""Which runs get which agent, by a study file's [[agents]]."""

from collections.abc import Mapping

from benchmark.studies.models import Run
from benchmark.wording import some
from grading.exchange.imports.plan import AgentPlan, Plan
from grading.exchange.imports.stored import Stored


def agent_changes(
    plan: Plan, stored: Stored, conflicts: list[str], warnings: list[str]
) -> dict[str, AgentPlan]:
    """By run name, for the runs that have none yet."""
    if not plan.agents or plan.runs_missing:
        return {}
    levels = {name: dict(stored.levels.get(run.pk, {})) for name, run in stored.runs.items()}
    for name, run in plan.runs.items():
        levels[name] = _present(run.levels, stored) | levels.get(name, {})
    chosen: dict[str, AgentPlan] = {}
    for entry in plan.agents:
        if unknown := [name for name in entry.runs if name not in levels]:
            conflicts.append(f"{entry.source}: there is no run {some(unknown)}. Check the names.")
        wanted = _present(entry.levels, stored).items()
        names = [
            name
            for name, has in levels.items()
            if (not entry.runs or name in entry.runs)
            and all(has.get(factor, "") == level for factor, level in wanted)
        ]
        if not names:
            warnings.append(f"{entry.source}: no run has these levels, so none gets this agent.")
        if twice := [name for name in names if name in chosen]:
            conflicts.append(
                f"{entry.source}: an earlier agent is for {some(twice)} too. "
                "Narrow one of them with 'levels' or 'runs'."
            )
        if differing := [name for name in names if _differs(entry, stored.runs.get(name))]:
            conflicts.append(
                f"{entry.source}: the study has another agent or other settings for "
                f"{some(differing)}. An import only adds: change them under Corrections, Agents."
            )
        chosen |= dict.fromkeys(names, entry)
    has_one = {name for name, run in stored.runs.items() if run.agent}
    return {name: entry for name, entry in chosen.items() if name not in has_one}


def _present(levels: Mapping[str, str], stored: Stored) -> dict[str, str]:
    return dict(stored.names.present(*pair) for pair in levels.items())


def _differs(entry: AgentPlan, run: Run | None) -> bool:
    if run is None or not run.agent:
        return False
    return (run.agent, run.agent_settings) != (entry.agent, entry.settings)
