"""A lead's actions on probes, each in the history."""

from collections.abc import Iterable
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes import actions, image
from benchmark.probes.models import UNFINISHED, Finding, FindingEvidence, Probe, Probing
from benchmark.sandbox import work
from benchmark.studies.models import Criterion, Study, Task
from benchmark.wording import count
from grading.accounts.models import Person
from grading.exchange import stored_files
from grading.scoring import misses, probes
from grading.scoring.models import Grading
from grading.scoring.probes import accept_built_in, add_built_in, add_probe, log
from grading.scoring.rubric_changes import last_changed, tell_graders
from grading.studies.deleting import Loss

__all__ = ["accept_built_in", "add_built_in", "add_probe"]

Kind = Probe.Kind


@transaction.atomic
def begin_script(task: Task, actor: Person | None) -> Probe:
    """A draft, which can be tried. It runs on nothing else until its script is saved."""
    probes.take_turn(task)
    draft = next(filter(is_draft, task.probes.all()), None)
    name = probes.free_name(task, "script")
    return draft or add_probe(task, actor, name=name, kind=Kind.SCRIPT, paused=True, shown=False)


def tasks_with_no_probe(study: Study) -> QuerySet[Task]:
    """Of those that have criteria."""
    criteria = Criterion.objects.active().filter(task=OuterRef("pk"))
    return study.tasks.filter(Exists(criteria), probes=None)


def is_draft(probe: Probe) -> bool:
    return lacks_work(probe) and not probe.probings.filter(trial=False).exists()


def lacks_work(probe: Probe) -> bool:
    """So do those that came in a bundle of results, which has their findings alone."""
    return probe.kind != Kind.OUTSIDE and not actions.can_run(probe)


@transaction.atomic
def save_probe(
    probe: Probe, actor: Person | None, *, also_for: Iterable[Task], **values: Any
) -> Probe:
    """Changes it, or adds it if it is new. The other tasks each get a copy."""
    if probe.pk:
        saved = change_probe(probe, actor, **values)
    else:
        saved = add_probe(probe.task, actor, kind=probe.kind, **values)
    for task in also_for:
        add_probe(task, actor, kind=probe.kind, **values)
    return saved


@transaction.atomic
def change_probe(probe: Probe, actor: Person | None, **values: Any) -> Probe:
    """Another script or agent makes a new version, and every revision is then probed again."""
    probe = _current(probe)
    after = {name: value for name, value in values.items() if getattr(probe, name) != value}
    before, was_draft, old_work = _now(probe, after), is_draft(probe), _work_of(probe)
    for name, value in after.items():
        setattr(probe, name, value)
    if "name" in after:
        probes.check_name(probe)
    if after.keys() & {"script", "agent", "agent_settings"}:
        probes.check_work(probe)
    if after.get("paused") is False and lacks_work(probe):
        raise BadInput(f"This probe has no {probe.kind} yet. Choose Edit, and give it one.")
    if _work_of(probe) != old_work:
        probe.version, probe.changed_at = probe.version + (not was_draft), timezone.now()
        probe.shown = probe.shown or (was_draft and probes.is_first(probe))
    if after:
        # Not `spent`, which a worker may be adding to.
        probe.save(update_fields=[*after, "version", "changed_at", "shown"])
        _log_change(probe, actor, before, after)
    if probe.paused and (after.get("paused") or _work_of(probe) != old_work):
        actions.withdraw(probe.probings.filter(trial=False))
    probes.begin(probe)
    return probe


def _now(probe: Probe, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(probe, name) for name in names}


def _work_of(probe: Probe) -> tuple[Any, ...]:
    """All that decides its findings. A limit does not."""
    settings = {k: each for k, each in probe.agent_settings.items() if k != "most_dollars"}
    return probe.script, probe.agent, settings


def _log_change(
    probe: Probe, actor: Person | None, before: dict[str, Any], after: dict[str, Any]
) -> None:
    if list(after) == ["paused"]:
        log(probe, actor, "paused a probe" if probe.paused else "resumed a probe")
        return
    if "script" in after:
        for side in (before, after):
            side["script"] = count(len(side["script"].splitlines()), "line")
        after["version"] = probe.version
    log(probe, actor, "changed a probe", before=before, after=after)


@transaction.atomic
def show_to_graders(probe: Probe, actor: Person | None, *, shown: bool = True) -> None:
    """In place of the task's other probes, which are then only measured."""
    probe = _current(probe)
    if probe.shown == shown:
        return
    if shown and is_draft(probe):
        raise BadInput("This probe has no script yet. Save one first.")
    probe.task.probes.filter(shown=True).update(shown=False)
    Probe.objects.filter(pk=probe.pk).update(shown=shown)
    log(probe, actor, "showed a probe to graders" if shown else "stopped showing a probe")
    tell_graders(probe.task.study)


@transaction.atomic
def confirm_criterion(probe: Probe, criterion: Criterion, actor: Person | None) -> None:
    """The criterion has been reworded, and the probe's findings hold for it as it is now."""
    if not probe.outdated_for.filter(pk=criterion.pk).exists():
        return
    if waiting := _to_be_replaced(probe, criterion):
        raise BadInput(
            f"{count(waiting, 'revision')} still {'has' if waiting == 1 else 'have'} an earlier "
            f"finding for criterion {criterion.key}. Let the probe replace those, and then confirm."
        )
    probe.outdated_for.remove(criterion)
    log(probe, actor, "confirmed a probe for a criterion", after={"criterion": criterion.key})
    misses.record(Grading.objects.filter(run__task=probe.task_id))
    tell_graders(probe.task.study)


def _to_be_replaced(probe: Probe, criterion: Criterion) -> int:
    """Findings that are being made again, or that the probe has been changed for since."""
    earlier = Q(status__in=UNFINISHED)
    if probe.changed_at > last_changed(criterion):
        earlier |= ~Q(version=probe.version)
    own = probe.probings.filter(earlier, trial=False, findings__criterion=criterion)
    own = own.filter(revision__run__excluded_because="")
    return own.exclude(revision__artifact=absent.DIGEST).count()


@transaction.atomic
def probe_again(probe: Probe, actor: Person | None, revisions: list[Revision]) -> int:
    probe = _current(probe)
    if not actions.can_run(probe):
        raise BadInput("This probe has no script or agent to run.")
    if not image.is_wanted():
        raise BadInput(actions.SWITCHED_OFF)
    # Above the background, so that smoke tests that met a fault are tried again too.
    priority = work.LEAD_WAITING if len(revisions) == 1 else work.BACKGROUND + 1
    if asked := actions.ask_for(probe, revisions, again=True, priority=priority):
        log(probe, actor, "ran a probe again", after={"revisions": asked})
    return asked


@transaction.atomic
def try_on(probe: Probe, actor: Person | None, revision: Revision, script: str = "") -> Probing:
    """Only an agent's try is in the history, since it costs money."""
    if not script:
        probes.check_work(probe)
        log(probe, actor, "tried a probe", after={"run": revision.run.name})
    return actions.try_on(probe, revision, script)


@transaction.atomic
def stop_probing(probe: Probe, actor: Person | None) -> int:
    """Pauses it too. Says how many revisions were waiting or under way."""
    probe = _current(probe)
    was_paused = probe.paused
    if (stopped := actions.stop(probe)) or not was_paused:
        log(probe, actor, "paused a probe", after={"stopped": stopped} if stopped else None)
    return stopped


def runnable(study: Study) -> QuerySet[Probe]:
    own = Probe.objects.filter(task__study=study).exclude(kind=Kind.OUTSIDE)
    return own.exclude(script="", agent="").select_related("task")


@transaction.atomic
def pause_all(study: Study, actor: Person | None) -> None:
    for probe in runnable(study):
        stop_probing(probe, actor)


@transaction.atomic
def resume_all(study: Study, actor: Person | None) -> None:
    for probe in runnable(study).filter(paused=True):
        change_probe(probe, actor, paused=False)


def loss_of(probe: Probe) -> Loss:
    own = {"probing__probe": probe, "probing__trial": False}
    evidence = FindingEvidence.objects.filter(finding__in=Finding.objects.filter(**own))
    decided = probe.misses.exclude(decision="").values("criterion").distinct()
    return Loss(
        {
            "script": int(bool(probe.script)),
            "finding": Finding.objects.filter(**own).count(),
            "picture": evidence.filter(kind="picture").count(),
            "decision": decided.count(),
        }
    )


@transaction.atomic
def delete_probe(probe: Probe, actor: Person | None) -> Loss:
    probe = _current(probe)
    loss = loss_of(probe)
    actions.stop(probe)
    stored_files.give_up_findings(probing__probe=probe)
    spent = {"spent": probe.spent} if probe.spent else {}
    log(probe, actor, "deleted a probe", before={"kind": probe.kind, "with": str(loss)} | spent)
    probe.delete()
    tell_graders(probe.task.study)
    return loss


def forget_findings(revision: Revision) -> None:
    """Its files have changed, so what probes found of it is no longer known to be true."""
    actions.withdraw(revision.probings.all())
    stored_files.give_up_findings(probing__revision=revision)
    revision.probings.all().delete()


def _current(probe: Probe) -> Probe:
    probes.take_turn(probe.task)
    if found := Probe.objects.select_related("task__study").filter(pk=probe.pk).first():
        return found
    raise BadInput("Someone has deleted this probe.")
