"""A lead puts a path that was left out back into an app.

A mark must go on naming the files that it was given for. So a revision is changed only while
nobody has judged it, and otherwise its successor stands beside it.
"""

from itertools import count
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import Model, Q

from benchmark.artifacts import removals
from benchmark.artifacts.models import Artifact, Revision
from benchmark.contradictions import checking as contradictions
from benchmark.inputs import BadInput
from benchmark.plans.models import PlannedRun
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.models import Accommodation
from benchmark.studies.models import Run, Usage, new_uid
from grading.accounts.models import Person
from grading.scoring import costs, launches
from grading.scoring.assignment import lineup
from grading.scoring.disputes.models import Adjudication
from grading.scoring.gradings import announce, changing
from grading.scoring.models import Correction, Grading, new_code, new_owner_key
from grading.studies import factors, probes, runs

Row = TypeVar("Row", bound=Model)


def is_judged(run: Run) -> bool:
    """Whether anyone here is judging its first delivery, or has."""
    counted = Q(state__in=(Grading.State.OPEN, Grading.State.SUBMITTED))
    begun = counted | Q(marks__isnull=False) | Q(corrections__isnull=False)
    return (
        run.gradings.filter(begun, imported=False).exists()
        or Adjudication.objects.filter(run=run).exists()
    )


@transaction.atomic
def put_back(revision: Revision, path: str, *, actor: Person | None) -> Revision:
    """Returns the revision that has the path. That may be one of a new run."""
    lineup.take_turn(revision.run.study_id)
    revision = Revision.objects.select_related("run", "artifact").get(pk=revision.pk)
    before, removed = revision.artifact_id, removals.load(revision.removed)
    removal = next((each for each in removed.paths if each.path == path), None)
    if removal is None or removal.put_back:
        raise BadInput(f"Nothing was changed: {path[:200]} is not left out of this revision.")
    if not removal.is_kept:
        raise BadInput(
            f"{path} was not stored, so it cannot be put back. If the app needs it, rename it or "
            "name it in the Dockerfile, and import the app as a new run."
        )
    artifact, removed = removals.put_back(revision.artifact, removed, removal)
    if revision.owner:
        revision = _follow_in_grading(revision, artifact, removed.save())
    elif is_judged(revision.run):
        revision = _follow_in_new_run(revision, artifact, removed.save(), path, actor)
    else:
        _change(revision, artifact, removed.save())
    run = revision.run
    _forget_transcripts(revision, removals.no_longer_transcripts(removed))
    sides = {
        "before": {"artifact": before[:12]},
        "after": {"path": path, "artifact": artifact.pk[:12]},
    }
    factors.log(run.study, actor, "put a path back", run.name, **sides)
    return revision


def _change(revision: Revision, artifact: Artifact, removed: str) -> None:
    revision.artifact, revision.removed = artifact, removed
    revision.save(update_fields=["artifact", "removed"])
    probes.forget_findings(revision)
    sandbox.retry_smoke(revision)
    for launch in revision.launches.filter(released_at=None):  # A lead's, or prepared ahead.
        sandbox.reset(launch)


def _follow_in_new_run(
    revision: Revision, artifact: Artifact, removed: str, path: str, actor: Person | None
) -> Revision:
    """Its gradings judged an app that lacked the path, so they leave the figures with the run."""
    old = revision.run
    names = (f"{old.name[:180]} (whole{f' {n}' if n > 1 else ''})" for n in count(1))
    name = next(name for name in names if not old.study.runs.filter(name=name).exists())
    run = _copy(old, name=name, uid=new_uid())
    for rows in (
        old.levels.all(),
        old.usages.exclude(scope=Usage.Scope.CORRECTION),
        old.transcripts.filter(owner=""),
        old.sent.filter(owner=""),
        Accommodation.objects.filter(run=old),
    ):
        for row in rows:
            _copy(row, run_id=run.pk)
    for grading in old.gradings.filter(imported=True):  # Those were made of the whole app.
        keys = {"uid": new_uid(), "code": new_code(), "owner_key": new_owner_key()}
        twin = _copy(grading, run_id=run.pk, revision_id=None, **keys)
        for mark in grading.marks.all():
            _copy(mark, grading_id=twin.pk, revision_id=None)
        for rating in grading.ratings.all():
            _copy(rating, grading_id=twin.pk)
    PlannedRun.objects.filter(run=old).update(run=run)
    contradictions.check(run)
    for kept in old.contradictions.exclude(kept_because=""):
        same = run.contradictions.filter(level=kept.level, ran=kept.ran)
        same.update(kept_because=kept.kept_because)
    reason = old.excluded_because or f"It was graded without {path}. {name} takes its place."
    runs.exclude(old, reason, actor=actor)
    successor = run.revisions.create(artifact=artifact, removed=removed)
    sandbox.retry_smoke(successor)
    return successor


def _follow_in_grading(revision: Revision, artifact: Artifact, removed: str) -> Revision:
    """The grader goes on with a next revision, as the result of the same correction."""
    stale = BadInput(
        "Nothing was changed: a path can be put back into a correction's result only while that "
        "is being graded, and no other correction is on its way."
    )
    if not (grading := Grading.objects.filter(revision=revision, state=Grading.State.OPEN).first()):
        raise stale
    with changing(grading) as scorecard:
        grading = scorecard.grading
        if grading.revision_id != revision.pk or scorecard.in_state(Correction.State.SENT):
            raise stale
        grading.revision = successor = _copy(
            revision, artifact_id=artifact.pk, removed=removed, number=revision.number + 1
        )
        grading.save(update_fields=["revision"])
        grading.corrections.filter(result=revision).update(result=successor)
        launches.move_to_new_revision(scorecard)
        announce(grading)
    return successor


def _forget_transcripts(revision: Revision, blobs: set[str]) -> None:
    run = revision.run
    transcripts = run.transcripts.filter(owner=revision.owner, blob__in=blobs)
    priced = list(Correction.objects.filter(transcripts__in=transcripts).values_list("usage"))
    if transcripts.delete()[0]:
        worked_out = run.usages.filter(pk__in=[pk for (pk,) in priced], from_transcripts=True)
        Correction.objects.filter(usage__in=worked_out).update(usage=None)
        worked_out.delete()
        costs.recount([run])


def _copy(row: Row, **changes: Any) -> Row:
    fields = (each.attname for each in row._meta.concrete_fields if not each.primary_key)
    return type(row)._base_manager.create(**{n: getattr(row, n) for n in fields} | changes)
