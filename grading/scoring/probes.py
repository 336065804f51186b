"""Adding a probe to a task, and what a change of its rubric does to it.

An import does these too. A lead's other actions on probes are in `grading.studies.probes`.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from benchmark.inputs import BadInput
from benchmark.jobs import notices
from benchmark.probes import actions, agent_settings, image, scripts, upkeep
from benchmark.probes.models import Probe, Probing
from benchmark.sandbox import work
from benchmark.studies import rubric
from benchmark.studies.models import Criterion, Task
from benchmark.studies.rubric import CriterionSpec
from grading.accounts.models import Person
from grading.scoring import history

# What a criterion asks of an app. A probe that was made for other words may try something else.
MEANING = ("title", "steps", "passing", "failing", "mode")


@transaction.atomic
def add_probe(task: Task, actor: Person | None, *, name: str, kind: str, **fields: Any) -> Probe:
    """Graders see a task's first probe. Unless it is `paused`, it begins on the runs there are."""
    take_turn(task)
    if kind == Probe.Kind.AGENT:
        fields.setdefault("most_seconds", agent_settings.MOST_SECONDS)
    probe = Probe(task=task, name=name, kind=kind, **fields)
    if "shown" not in fields:
        probe.shown = is_first(probe)
    check_name(probe)
    if not probe.paused or probe.script or probe.agent:
        check_work(probe)
    probe.save()
    log(probe, actor, "added a probe", after={"kind": kind})
    begin(probe)
    return probe


def take_turn(task: Task) -> None:
    """Changes to one task's probes take turns."""
    Task.objects.select_for_update(no_key=True).get(pk=task.pk)


def is_first(probe: Probe) -> bool:
    """A script that was begun and never saved does not count."""
    others = probe.task.probes.exclude(pk=probe.pk)
    return not others.exclude(kind=Probe.Kind.SCRIPT, script="", shown=False).exists()


def check_name(probe: Probe) -> None:
    try:
        Probe._meta.get_field("name").clean(probe.name, None)
    except ValidationError:
        raise BadInput(
            f"'{probe.name[:80]}' cannot be a probe's name. "
            "Use 1 to 60 of the letters a to z, digits, hyphens and underscores."
        ) from None
    if probe.task.probes.filter(name__iexact=probe.name).exclude(pk=probe.pk).exists():
        raise BadInput(f"The task already has a probe called '{probe.name}'. Choose another name.")


def check_work(probe: Probe) -> None:
    if probe.kind == Probe.Kind.AGENT:
        agent_settings.check(probe.agent, probe.agent_settings)
    elif probe.kind == Probe.Kind.SCRIPT and probe.script != scripts.built_in(probe.name):
        scripts.check(probe.script, [each.key for each in probe.task.criteria.all()])


def free_name(task: Task, wanted: str) -> str:
    taken = {name.lower() for name in task.probes.values_list("name", flat=True)}
    names = (wanted, *(f"{wanted}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def begin(probe: Probe) -> None:
    """On some of the revisions that are due. Upkeep asks for the rest."""
    if not probe.paused and actions.can_run(probe) and image.is_wanted():
        due = upkeep.due_unasked(probe).order_by("-run__priority", "pk")
        actions.ask_for(probe, list(due[: upkeep.CATCH_UP]), again=True, priority=work.BACKGROUND)


def add_built_in(task: Task, actor: Person | None = None) -> Probe | None:
    """For a new task. It gets the script that comes with a built-in rubric, if it has that one."""
    criteria = list(task.criteria.all())
    name = built_in_for(criteria)
    if not name or _unlike_built_in(name, criteria) or task.probes.exists():
        return None
    return accept_built_in(task, actor)


@transaction.atomic
def accept_built_in(task: Task, actor: Person | None) -> Probe:
    """Also for a task whose rubric has been changed here and there."""
    take_turn(task)
    criteria = list(task.criteria.all())
    if not (name := built_in_offered(criteria, task.probes.all())):
        raise BadInput("The task has the built-in script already, or it has another rubric.")
    script = scripts.built_in(name)
    probe = add_probe(task, actor, name=name, kind=Probe.Kind.SCRIPT, script=script)
    probe.outdated_for.set(_unlike_built_in(name, criteria))
    return probe


def built_in_offered(criteria: Iterable[Criterion], probes: Iterable[Probe]) -> str:
    name = built_in_for(criteria)
    has_it = any(p.name.lower() == name or p.script == scripts.built_in(name) for p in probes)
    return "" if has_it else name


def built_in_for(criteria: Iterable[Criterion | CriterionSpec]) -> str:
    """The built-in rubric with a script that most of these come from, if there is one."""
    own = {(each.key, each.title) for each in criteria}
    for name in scripts.built_in_names():
        specs = _specs_of(name).values()
        if 2 * sum((each.key, each.title) in own for each in specs) > len(specs):
            return name
    return ""


@cache
def _specs_of(name: str) -> dict[str, CriterionSpec]:
    return {each.key: each for each in rubric.built_in(name).criteria}


def _unlike_built_in(name: str, criteria: Iterable[Criterion]) -> list[Criterion]:
    specs = _specs_of(name)
    return [each for each in criteria if each.key in specs and _differ(each, specs[each.key])]


def _differ(one: Criterion, other: Criterion | CriterionSpec) -> bool:
    def words(side: object, name: str) -> list[str]:
        value = getattr(side, name)
        return (" ".join(value) if isinstance(value, list) else value).casefold().split()

    return any(words(one, name) != words(other, name) for name in MEANING)


def hold_back(criterion: Criterion, before: Criterion | None = None) -> None:
    """Keeps from graders what probes find of a criterion that is not the one they were made for.

    With no `before` it is new, and may have the key of one that was removed.
    """
    if before and not _differ(criterion, before):
        return
    for probe in criterion.task.probes.all():
        has_found = criterion.findings.filter(probing__probe=probe, probing__trial=False).exists()
        is_at_work = probe.probings.filter(trial=False, status=Probing.Status.RUNNING).exists()
        if probe.kind == Probe.Kind.SCRIPT:
            concerned = has_found or criterion.key in scripts.keys_in(probe.script)
        else:  # From now on it follows the new words.
            concerned = has_found or (is_at_work and before is not None)
        if concerned:
            probe.outdated_for.add(criterion)


def log(probe: Probe, actor: Person | None, action: str, **sides: Any) -> None:
    history.record(probe.task.study, actor, action, f"{probe.task.key}: {probe.name}", **sides)
    notices.announce(notices.study_topic(probe.task.study_id))
