"""A lead's changes to runs: their levels, their agents, and whether they count."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from benchmark.agents.settings import check
from benchmark.inputs import BadInput
from benchmark.jobs.notices import announce, study_topic
from benchmark.studies import labels
from benchmark.studies.actions import LevelBook
from benchmark.studies.models import Run, RunLevel, Study
from grading.accounts.models import Person
from grading.reports.data.selection import match
from grading.scoring import history
from grading.scoring.assignment import lineup
from grading.scoring.models import Calibration
from grading.scoring.refusals import typed
from grading.scoring.rubric_changes import ask_for_missing_marks, tell_graders
from grading.studies import factors, repricing


@transaction.atomic
def exclude(run: Run, reason: str, *, actor: Person | None) -> None:
    """It leaves the figures and the graders' pool. Its gradings are kept."""
    if not (reason := typed(reason).strip()):
        raise BadInput("Give a reason for excluding the run. Reports show it.")
    _set_exclusion(run, reason, actor)


@transaction.atomic
def include(run: Run, *, actor: Person | None) -> None:
    _set_exclusion(run, "", actor)


def _set_exclusion(run: Run, reason: str, actor: Person | None) -> None:
    run = _current(run)
    if Calibration.objects.filter(run=run).exists():
        raise BadInput("A calibration run is always excluded. Stop calibrating with it first.")
    before, run.excluded_because = run.excluded_because, reason
    if reason != before:
        run.save(update_fields=["excluded_because"])
        action = "excluded a run" if reason else "included a run again"
        factors.log(run.study, actor, action, run.name, before=before or None, reason=reason)
        ask_for_missing_marks(run.gradings.all(), actor)
        tell_graders(run.study)


@transaction.atomic
def change(run: Run, levels: Mapping[str, str], *, actor: Person | None, **flags: bool) -> None:
    """`levels` is by factor, and a blank is unknown. Flags: `final` and `cost_comparable`."""
    run = _current(run)
    if flags.get("final") and Calibration.objects.filter(run=run, known__imported=True).exists():
        raise BadInput(
            "Graders are calibrated against this run's imported marks, which a final artifact "
            "would not show. Stop calibrating with it first."
        )
    _set_levels(run, levels, actor)
    if after := {name: value for name, value in flags.items() if getattr(run, name) != value}:
        Run.objects.filter(pk=run.pk).update(**after)
        before = {name: not value for name, value in after.items()}
        factors.log(run.study, actor, "changed a run", run.name, before=before, after=after)


@transaction.atomic
def rename(run: Run, name: str, *, actor: Person | None) -> None:
    run, name = _current(run), name.strip()
    if name == run.name:
        return
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise BadInput("A run's name is one line of up to 200 characters.")
    if run.study.runs.filter(name=name).exists():
        raise BadInput(f"The study already has a run called “{name}”. Choose another name.")
    Run.objects.filter(pk=run.pk).update(name=name)
    run.study.removed_levels.create(name=run.name)  # Its artifact may hold the old name.
    factors.log(run.study, actor, "renamed a run", name, before=run.name, after=name)


@transaction.atomic
def set_batch(run: Run, name: str, *, actor: Person | None) -> None:
    run, name = _current(run), labels.checked_batch(name)
    others = run.study.runs.exclude(pk=run.pk).order_by().values_list("batch", flat=True)
    _set_field(run, "batch", match(name, set(others.distinct())) or name, actor)


@transaction.atomic
def set_measures(run: Run, measures: Mapping[str, float], *, actor: Person | None) -> None:
    run = _current(run)
    if measures == run.measures:
        return
    try:
        measures = labels.checked_measures(measures)
    except BadInput as error:
        raise BadInput(*(f"Measures: {problem}" for problem in error.problems)) from None
    if len({*labels.measures_in(run.study), *measures}) > labels.MOST_MEASURES:
        raise BadInput(f"A study has at most {labels.MOST_MEASURES} measures. Leave some out.")
    _set_field(run, "measures", measures, actor)


LABELS: dict[str, Callable[..., None]] = {
    "batch": set_batch,
    "measures": set_measures,
    "name": rename,
}


@transaction.atomic
def edit(
    run: Run,
    levels: Mapping[str, str],
    flags: Mapping[str, bool],
    new_labels: Mapping[str, Any],
    *,
    actor: Person | None,
) -> None:
    """All of it, or none. `new_labels` has those of `LABELS` that are to change."""
    change(run, levels, actor=actor, **flags)
    for name, value in new_labels.items():
        LABELS[name](run, value, actor=actor)


def _set_field(run: Run, name: str, value: Any, actor: Person | None) -> None:
    if (before := getattr(run, name)) != value:
        Run.objects.filter(pk=run.pk).update(**{name: value})
        sides = {"before": {name: before}, "after": {name: value}}
        factors.log(run.study, actor, "changed a run", run.name, **sides)


def _set_levels(run: Run, levels: Mapping[str, str], actor: Person | None) -> None:
    study, book = run.study, LevelBook(run.study)
    had = dict(run.levels.values_list("factor__name", "level__name"))
    itself, after = study.runs.filter(pk=run.pk), {}
    for name, given in levels.items():
        if not (factor := factors.named(study, name)):
            raise BadInput(f"The study has no factor “{name}”. Add it under Factors.")
        _, level = book.present_names(factor.name, given.strip() and factors.level_name(given))
        if level == had.get(factor.name, ""):
            continue
        if factors.assigned_by_plans(itself, factor):
            raise BadInput(
                f"A plan gave this run its {factor.name} at random, so that stays. "
                "If the run did not get what was planned, exclude it."
            )
        run.levels.filter(factor=factor).delete()
        RunLevel.objects.bulk_create(book.rows(run, {factor.name: level}))
        repricing.reprice(itself)
        after[factor.name] = level or None
    if after:
        before = {name: had.get(name) for name in after}
        factors.log(study, actor, "set a run's levels", run.name, before=before, after=after)


def _current(run: Run) -> Run:
    lineup.take_turn(run.study_id)
    return run.study.runs.get(pk=run.pk)


@transaction.atomic
def set_agent(
    study: Study,
    runs: QuerySet[Run],
    agent: str,
    settings: Mapping[str, Any],
    *,
    actor: Person | None,
) -> int:
    """A blank agent takes theirs away. Returns how many runs were changed."""
    if agent:
        check(agent, settings)
    chosen = list(runs.filter(study=study))
    if not chosen:
        raise BadInput("No run has all of these levels. Choose fewer.")
    after = {"agent": agent, "settings": dict(settings) if agent else {}}
    changed = 0
    for run in chosen:
        before = {"agent": run.agent, "settings": run.agent_settings}
        if before != after:
            Run.objects.filter(pk=run.pk).update(agent=agent, agent_settings=after["settings"])
            history.record(study, actor, "set a run's agent", run.name, before=before, after=after)
            changed += 1
    announce(study_topic(study.pk))
    return changed
