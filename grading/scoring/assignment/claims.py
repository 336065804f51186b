"""Taking the next run."""

from dataclasses import replace

from django.db import transaction
from django.db.models import QuerySet

from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.scoring import gradings, history
from grading.scoring.assignment import ahead, lineup, seals, withholding
from grading.scoring.assignment.pool import NextRun, Pool, idle_claims
from grading.scoring.models import Correction, Grading
from grading.scoring.refusals import Refused


class NeedsWarning(Refused):
    """Claiming would seal the person from what they can now see, and they have not agreed."""


def own_gradings(study: Study, person: Person) -> QuerySet[Grading]:
    return study.gradings.filter(grader=person, imported=False)


def next_grading(
    study: Study, person: Person, *, passing: str = "", accepts_seal: bool = False, key: str = ""
) -> Grading | None:
    """Unfinished work comes first, unless the grader is `passing` over the one of that code.

    Asking again with the same `key` gives the same grading, for as long as it is open.
    """
    key = gradings.as_write_key(key)
    lineup.bring_up_to_date(study)  # Before the turn, in which others would wait for it.
    with transaction.atomic():
        study = lineup.take_turn(study.pk)
        held = own_gradings(study, person).filter(state=Grading.State.OPEN)
        for each in held:
            if key in each.write_keys:
                return each
        unfinished = None
        if held:
            workable = held.exclude(corrections__state=Correction.State.SENT)
            unfinished = workable.exclude(code=passing).first()
        if unfinished and not passing:
            return unfinished
        # Asked first: with the last place taken, a seal would look due to lift.
        needs_warning = not accepts_seal and seals.would_be_sealed(study, person)
        next_run = _reserve(study, person)
        if next_run is None:
            return unfinished
        if needs_warning:
            raise NeedsWarning("Grading seals you from this study's configurations.")
        return _claim(study, person, next_run, key)


def _reserve(study: Study, person: Person) -> NextRun | None:
    """One that holds until the claim's turn ends. A free place is counted as taken."""
    while next_run := Pool(study, person, lined_up=True).first():
        if next_run.kind != Grading.Kind.REGULAR:
            break
        if next_run.displaces:
            # Its grader may have come back, or submitted it, since it was found idle.
            gradings.locked(Grading(pk=next_run.displaces))
            if idle_claims(study).filter(pk=next_run.displaces).exists():
                break
        elif (place := lineup.update_ticket(next_run.run_id, taking=True)) is not None:
            return replace(next_run, place=place)
    return next_run


def _claim(study: Study, person: Person, next_run: NextRun, key: str) -> Grading:
    if next_run.displaces:
        idle = Grading.objects.get(pk=next_run.displaces)
        gradings.abandon(idle, None, "It lay idle, and another grader took the run.")
        lineup.update_ticket(next_run.run_id, taking=True)
    seal = seals.put_on(study, person)
    revision = next_run.delivered()
    first_delivery_only = bool(next_run.place) and not study.second_graders_correct
    if next_run.kind == Grading.Kind.REPEAT:  # On the same terms as the grading that it repeats.
        repeated = revision.run.gradings.filter(grader=person, repeat__isnull=False)
        first_delivery_only = repeated.filter(first_delivery_only=True).exists()
    # Where there are no corrections, a grading without them is a whole one.
    first_delivery_only &= revision.run.task.scale.has_corrections
    findings = ""
    if revision.offered_findings:  # type: ignore[attr-defined]
        findings = withholding.findings_for(study, revision.run, next_run.kind, person)
    grading = Grading.objects.create(
        study=study,
        run=revision.run,
        revision=revision,
        grader=person,
        grader_name=person.username,
        kind=next_run.kind,
        place=next_run.place,
        first_delivery_only=first_delivery_only,
        blind=seal.broken_at is None,
        findings=findings,
        write_keys=[key] if key else [],
    )
    history.record(grading, person, "claimed", after=next_run.kind)
    ahead.take_over(grading, person)
    gradings.announce(grading)
    return grading
