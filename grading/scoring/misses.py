"""Where a probe passed what a person failed: noticing it, and what a lead decides about it."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from benchmark.jobs import notices
from benchmark.probes import findings
from benchmark.probes.models import Finding, Probe, Probing, Result
from benchmark.studies import scales
from benchmark.studies.models import Criterion, Study
from benchmark.studies.scales import Scale
from grading.accounts.models import Person
from grading.scoring import history
from grading.scoring.earlier_modes import earlier_modes
from grading.scoring.findings import IS_REWORDED
from grading.scoring.models import Correction, Grading, Mark, Miss
from grading.scoring.refusals import Refused


def worked_in(round: int, mark: Mark, scale: Scale, *, final: bool = False) -> bool | None:
    """What the grader saw of the app in that round. None: nothing, or something in between.

    An imported mark may have only its outcome. The files of a `final` artifact show its end.
    """
    if mark.failed_rounds or mark.passed_rounds:
        if round in mark.failed_rounds or round in mark.passed_rounds:
            return round in mark.passed_rounds
        return None
    if round or mark.blocked_by_id or (mark.regression and not final):
        return None
    if mark.outcome == scales.CORRECTED or mark.worked_in_the_end:
        return final
    return {scale.best: True, scale.worst: False}.get(mark.outcome)


def in_the_same_mode(mark_mode: str, probing_mode: str, criterion_mode: str) -> bool:
    return bool(criterion_mode) or not (mark_mode and probing_mode) or mark_mode == probing_mode


def record(gradings: QuerySet[Grading]) -> None:
    """Call it when their marks or their runs' findings are new.

    A failure counts once it is submitted or a correction names it, and so not while it is a slip.
    """
    passes = Finding.objects.filter(~IS_REWORDED, result=Result.WORKS, probing__trial=False)
    named = Correction.objects.filter(
        grading=OuterRef("grading"), criteria=OuterRef("criterion"), state__in=Correction.COUNTED
    )
    marks = Mark.objects.exclude(outcome=scales.FIRST_TRY).filter(
        Q(grading__state=Grading.State.SUBMITTED) | Exists(named),
        Exists(
            passes.filter(
                criterion=OuterRef("criterion"), probing__revision__run=OuterRef("grading__run")
            )
        ),
        grading__in=gradings.exclude(kind=Grading.Kind.CALIBRATION),
    )
    if not (
        failed := list(marks.select_related("grading__run").prefetch_related("criterion__task"))
    ):
        return
    # An import brings thousands at once, so no query is made for each.
    runs = marks.values("grading__run")
    corrections = Correction.objects.filter(grading__run__in=runs)
    results = defaultdict(list)  # A recorded correction may have brought none.
    for grading_id, round, result in corrections.values_list("grading", "round", "result"):
        results[grading_id, round].append(result)
    passed = defaultdict(list)
    for run_id, criterion_id, *about in passes.filter(probing__revision__run__in=runs).values_list(
        *("probing__revision__run", "criterion", "probing__probe", "probing__mode"),
        *("probing__revision", "probing__revision__number"),
    ):
        passed[run_id, criterion_id].append(about)
    modes = earlier_modes(gradings)
    found: dict[tuple[int, int, int], int] = {}
    for mark in failed:
        criterion, run = mark.criterion, mark.grading.run
        for round in mark.failed_rounds or [0]:
            if worked_in(round, mark, criterion.task.scale, final=run.final) is not False:
                continue
            for probe_id, mode, revision_id, number in passed[run.pk, criterion.pk]:
                was_seen = revision_id in results[mark.grading_id, round] if round else not number
                seen_in = modes.get((mark.grading_id, criterion.pk, number), mark.mode)
                if was_seen and in_the_same_mode(seen_in, mode, criterion.mode):
                    found.setdefault((probe_id, criterion.pk, mark.grading_id), number)
    _add(found)


def _add(found: dict[tuple[int, int, int], int]) -> None:
    """The revisions' numbers, by probe, criterion and grading."""
    earlier = Miss.objects.filter(probe__in={probe for probe, _, _ in found})
    known = set(earlier.values_list("probe", "criterion", "grading"))
    # Once it is hidden for good, there is nothing more to ask.
    for_good = set(earlier.filter(decision=Miss.Decision.HIDE).values_list("probe", "criterion"))
    new = [
        Miss(
            probe_id=probe,
            criterion_id=criterion,
            grading_id=grading,
            revision=number,
            decision=Miss.Decision.HIDE if (probe, criterion) in for_good else "",
        )
        for (probe, criterion, grading), number in found.items()
        if (probe, criterion, grading) not in known
    ]
    Miss.objects.bulk_create(new, ignore_conflicts=True)
    for each in Probe.objects.filter(pk__in={miss.probe_id for miss in new}).select_related("task"):
        _announce(each)


def hidden(probe: Probe) -> QuerySet[Miss]:
    """The misses that keep its findings for their criteria from graders."""
    return probe.misses.exclude(decision=Miss.Decision.SHOW)


def waiting(*studies: Study) -> QuerySet[Miss]:
    """Those that a lead has yet to decide on, of the probes that graders see."""
    return Miss.objects.filter(
        probe__task__study__in=studies, probe__shown=True, criterion__retired_at=None, decision=""
    )


@transaction.atomic
def decide(
    probe: Probe, criterion: Criterion, decision: str, actor: Person | None, *, up_to: int = 0
) -> None:
    """`up_to` is the id of the last miss that the lead saw. A later one still waits for them."""
    if decision not in Miss.Decision.values:
        raise Refused("Choose whether graders see these findings again.")
    misses = probe.misses.filter(criterion=criterion)
    if up_to and decision == Miss.Decision.SHOW:
        misses = misses.filter(pk__lte=up_to)
    if not misses.update(decision=decision):
        raise Refused(f"This probe has no miss on criterion {criterion.key}.")
    action = f"{'showed' if decision == Miss.Decision.SHOW else 'hid'} a probe's findings"
    subject = f"{probe.task.key}: {probe.name}, criterion {criterion.key}"
    history.record(probe.task.study, actor, action, subject)
    _announce(probe)


def _announce(probe: Probe) -> None:
    notices.announce(notices.study_topic(probe.task.study_id))
    if probe.shown:
        _tell_graders(Grading.objects.filter(run__task=probe.task_id))


def _tell_graders(gradings: QuerySet[Grading]) -> None:
    """Not those whose findings are withheld, who must learn nothing of them."""
    shown = gradings.filter(state=Grading.State.OPEN, findings=Grading.Findings.SHOWN)
    for owner in shown.values_list("owner_key", flat=True):
        notices.announce(notices.owner_topic(owner))


def _after_findings(probing: Probing) -> None:
    gradings = Grading.objects.filter(run=probing.revision.run_id)
    if owner := probing.revision.owner:
        gradings = gradings.filter(owner_key=owner)
    record(gradings)
    if probing.probe.shown:
        _tell_graders(gradings)


findings.after_storing(_after_findings)
