"""The check before a plan spends anything: is all there, and do its cells send what they say?"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace

from django.conf import settings as site

from benchmark.agents import container
from benchmark.agents.base import AgentFault
from benchmark.agents.programs import PROGRAMS
from benchmark.agents.rehearsing import Rehearsal, as_rehearsed, rehearse
from benchmark.agents.settings import Settings, read
from benchmark.plans.design import Definition, in_words
from benchmark.plans.models import Cell, Plan
from benchmark.wording import some

MOST_PROBLEMS = 10


def _contained(plan: Plan) -> list[Cell]:
    """Our own agents need no image and no key, and send nothing."""
    return list(plan.cells.exclude(agent__in=list(site.AGENTS)))


def unchecked(plan: Plan) -> list[Cell]:
    return list(plan.cells.exclude(agent__in=list(site.AGENTS)).filter(rehearsal__isnull=True))


def _settings(cell: Cell) -> Settings:
    settings = read(cell.agent, cell.settings)
    return replace(
        settings,
        image=settings.image or site.AGENT_IMAGE,
        most_minutes=float(settings.most_minutes),
        most_dollars=float(settings.most_dollars),
    )


def lacking(plan: Plan) -> list[str]:
    """The keys and images that it needs, and that this process does not have."""
    cells = [(PROGRAMS[cell.agent], _settings(cell)) for cell in _contained(plan)]
    found = []
    for provider in dict.fromkeys(program.provider_for(settings) for program, settings in cells):
        try:
            if provider:
                provider.url()
                provider.key()
        except AgentFault as fault:
            found.append(str(fault))
    for image in dict.fromkeys(settings.image for _, settings in cells):
        try:
            container.find_image(image)
        except AgentFault as fault:
            found.append(str(fault))
    return list(dict.fromkeys(found))[:MOST_PROBLEMS]


def rehearse_next(plan: Plan) -> None:
    """One rehearsal serves all the cells that differ only in what it cannot show."""
    waiting = [
        (cell.pk, (cell.agent, as_rehearsed(cell.agent, _settings(cell))))
        for cell in unchecked(plan)
    ]
    if waiting:
        first = waiting[0][1]
        rehearsal = asdict(rehearse(*first))
        alike = [pk for pk, configuration in waiting if configuration == first]
        plan.cells.filter(pk__in=alike).update(rehearsal=rehearsal)


def refusal(plan: Plan) -> str:
    """Once all its cells are rehearsed. Blank if the plan may run."""
    cells, sharing = _contained(plan), defaultdict(list)
    for cell in cells:
        for problem in _rehearsal(cell).problems:
            sharing[problem].append(cell)
    problems = [f"{_named(cells)}: {problem}" for problem, cells in sharing.items()]
    sound = [cell for cell in cells if not _rehearsal(cell).problems]
    for one, other in _twins(Definition.from_stored(plan.definition), sound, _as_sent):
        seen = _rehearsal(one)
        same = f"would send the same: {seen.asks_for}" if seen.digest else "have the same settings"
        problems.append(_alike(one, other, f"{same}, and the same prompts"))
    if not problems:
        return ""
    more = [f"And {left:,} more."] if (left := len(problems) - MOST_PROBLEMS) > 0 else []
    opening = "The plan is refused, because its cells would not run as declared."
    return "\n".join([opening, *problems[:MOST_PROBLEMS], *more])


def alike_as_written(definition: Definition, cells: Sequence[Cell]) -> list[str]:
    """What can be told as soon as a plan is saved."""
    twins = _twins(definition, cells, lambda cell: cell.settings)
    return [_alike(*pair, "give the agent the same settings and prompt") for pair in twins]


def _rehearsal(cell: Cell) -> Rehearsal:
    return Rehearsal(**cell.rehearsal or {})


def _as_sent(cell: Cell) -> object:
    """Limits, the image, the network and the like count as written."""
    settings, digest = _settings(cell), _rehearsal(cell).digest
    others = replace(settings, model="", effort="", extra_prompt="") if digest else settings
    return digest, asdict(others)


def _twins(
    definition: Definition, cells: Sequence[Cell], settings_of: Callable[[Cell], object]
) -> Iterator[tuple[Cell, Cell]]:
    first: dict[str, Cell] = {}
    for cell in cells:
        key = json.dumps([cell.agent, settings_of(cell), cell.prompt], sort_keys=True)
        twin = first.setdefault(key, cell)
        if not definition.lets_be_alike(twin.levels, cell.levels):
            yield twin, cell


def _alike(one: Cell, other: Cell, how: str) -> str:
    factors = [a[0] for a, b in zip(one.levels, other.levels, strict=True) if a != b]
    return (
        f"{_named([one, other])} {how}. Make them differ, or if that is meant, write "
        f"`may_be_alike = {json.dumps(factors, ensure_ascii=False)}` at the top of the plan."
    )


def _named(cells: Sequence[Cell]) -> str:
    names = [f"{cell.number} ({in_words(cell.levels)})" for cell in cells]
    listed = " and ".join(names) if len(names) == 2 else some(names, 4)
    return f"{'Cells' if len(cells) > 1 else 'Cell'} {listed}"
