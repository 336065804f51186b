"""Putting right what an import brought: merging two names of one grader, and removing a grading."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet, RestrictedError

from benchmark.jobs import notices
from benchmark.studies.models import Study
from benchmark.wording import count
from grading.accounts.models import Person
from grading.scoring import history
from grading.scoring.assignment import lineup
from grading.scoring.gradings import locked
from grading.scoring.models import Grading
from grading.scoring.refusals import Refused, typed
from grading.scoring.rubric_changes import tell_graders


def _imported(study: Study) -> QuerySet[Grading]:
    return study.gradings.filter(imported=True).select_related("run")


def grader_names(study: Study) -> list[str]:
    names = _imported(study).order_by().values_list("grader_name", flat=True).distinct()
    return sorted(names, key=str.casefold)


@transaction.atomic
def merge_graders(study: Study, slip: str, name: str, *, actor: Person | None) -> int:
    """Gives every imported grading by `slip` to `name`. Returns how many there were."""
    lineup.take_turn(study.pk)
    if slip == name or not {slip, name} <= set(grader_names(study)):
        raise Refused("Choose another of the graders whose marks were imported.")
    strays = list(_imported(study).filter(grader_name=slip))
    # From the last to the first, so that the first of a run's is the one that stays in the dict.
    theirs = _imported(study).filter(grader_name=name).order_by("-pk")
    twins = {(each.run_id, each.kind, each.first_delivery_only): each for each in theirs}
    before = [_on_record(each) for each in strays]
    for stray in strays:
        if twin := twins.pop((stray.run_id, stray.kind, stray.first_delivery_only), None):
            # The earlier one stays, as the order of import decides which grading is primary.
            _join(*sorted((stray, twin), key=lambda each: each.pk))
    _imported(study).filter(grader_name=slip).update(grader_name=name)
    subject = f"{slip} into {name}, in {count(len(strays), 'grading')}"
    _log(study, actor, "merged imported graders", subject, before=before)
    return len(strays)


def _join(kept: Grading, other: Grading) -> None:
    def differing(what: str) -> Refused:
        return Refused(
            f"{kept.grader_name} and {other.grader_name} differ on {what} of the run "
            f"{kept.run.name}, so nothing was merged. If they are one grader, first remove the "
            "grading that is wrong."
        )

    marks = {mark.criterion_id: mark for mark in kept.marks.all()}
    for mark in other.marks.select_related("criterion"):
        stays = mark
        if own := marks.get(mark.criterion_id):
            if own.outcome and mark.outcome not in ("", own.outcome):
                raise differing(f"criterion {mark.criterion.key}")
            stays, goes = (own, mark) if own.outcome else (mark, own)
            stays.note = "\n\n".join(dict.fromkeys(filter(None, (own.note, mark.note))))
            stays.reason = stays.reason or goes.reason
            goes.delete()
        stays.grading = kept
        stays.save()
    values = dict(kept.ratings.values_list("scale", "value"))
    for rating in other.ratings.filter(scale__in=values):
        if rating.value != values[rating.scale_id]:
            raise differing(f"the rating “{rating.scale.title}”")
    other.ratings.exclude(scale__in=values).update(grading=kept)
    kept.blind = kept.blind and other.blind
    if not kept.findings or other.findings == Grading.Findings.SHOWN:
        kept.findings = other.findings
    kept.save(update_fields=["blind", "findings"])
    _delete(other)


@transaction.atomic
def remove(grading: Grading, reason: str, *, actor: Person | None) -> None:
    study = lineup.take_turn(grading.study_id)
    grading = locked(grading)
    if not grading.imported:
        raise Refused("Only an imported grading can be removed. One made here can be reopened.")
    if not (reason := typed(reason).strip()):
        raise Refused("Give a reason. It goes into the history.")
    before, subject = _on_record(grading), f"{grading.run.name}, by {grading.grader_name}"
    _delete(grading)
    _log(study, actor, "removed an imported grading", subject, before=before, reason=reason[:2000])


def _delete(grading: Grading) -> None:
    try:
        grading.delete()
    except RestrictedError:
        raise Refused(
            f"The grading of {grading.run.name} by {grading.grader_name} is used for calibration "
            "or has a history of its own, so nothing was changed."
        ) from None


def _on_record(grading: Grading) -> dict[str, Any]:
    return {
        "run": grading.run.name,
        "marks": dict(grading.marks.values_list("criterion__key", "outcome")),
        "ratings": dict(grading.ratings.values_list("scale__key", "value")),
    }


def _log(study: Study, actor: Person | None, action: str, subject: str, **more: Any) -> None:
    history.record(study, actor, action, subject, **more)
    notices.announce(notices.study_topic(study.pk))
    tell_graders(study)
