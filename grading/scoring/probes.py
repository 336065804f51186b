"""Adding a probe to a task, which an import does too. A lead's other actions are in `studies`."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from benchmark.inputs import BadInput
from benchmark.jobs import notices
from benchmark.probes import agent_settings
from benchmark.probes.models import Probe
from benchmark.studies.models import Task
from grading.accounts.models import Person
from grading.scoring import history


@transaction.atomic
def add_probe(task: Task, actor: Person | None, *, name: str, kind: str, **fields: Any) -> Probe:
    """Graders see a task's first probe. Unless it is `paused`, it begins on the runs there are."""
    task = Task.objects.select_for_update(no_key=True).get(pk=task.pk)
    if kind == Probe.Kind.AGENT:
        fields.setdefault("most_seconds", agent_settings.MOST_SECONDS)
    probe = Probe(task=task, name=name, kind=kind, **{"shown": not task.probes.exists()} | fields)
    check_name(probe)
    check_work(probe)
    probe.save()
    log(probe, actor, "added a probe", after={"kind": kind})
    return probe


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


def add_built_in(task: Task, actor: Person | None = None) -> Probe | None:
    return None


def log(probe: Probe, actor: Person | None, action: str, **sides: Any) -> None:
    history.record(probe.task.study, actor, action, f"{probe.task.key}: {probe.name}", **sides)
    notices.announce(notices.study_topic(probe.task.study_id))
