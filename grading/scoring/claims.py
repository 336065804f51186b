"""Taking the next run."""

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from benchmark.artifacts.models import Revision
from benchmark.studies.models import Study
from grading.accounts import seals
from grading.accounts.access import grades_blind
from grading.accounts.models import Person
from grading.scoring import gradings, history, launches
from grading.scoring.models import Correction, Grading
from grading.scoring.pool import Offer, Pool
from grading.scoring.refusals import Refused
from grading.scoring.rules import Progress


class NeedsWarning(Refused):
    """Claiming would seal the person from what they can now see, and they have not agreed."""


def own_gradings(study: Study, person: Person) -> QuerySet[Grading]:
    in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
    return study.gradings.filter(grader=person, imported=False).annotate(waiting=Exists(in_flight))


def would_be_sealed(study: Study, person: Person) -> bool:
    return not grades_blind(person, study) and not seals.is_broken(study, person)


def _delivered(offer: Offer) -> Revision:
    return Revision.objects.select_related("run").get(run=offer.run_id, owner="")


def prepare_next(study: Study, person: Person) -> None:
    # Someone who can still see the launches would learn from them which run comes first.
    offer = None if would_be_sealed(study, person) else Pool(study, person).first()
    launches.prepare(study, person, _delivered(offer) if offer else None)


@transaction.atomic
def next_grading(
    study: Study, person: Person, *, passing: str = "", accepts_seal: bool = False
) -> Grading | None:
    """Unfinished work comes first, unless the grader is `passing` over the one of that code."""
    # Claims in one study take turns.
    study = Study.objects.select_for_update().get(pk=study.pk)
    unfinished = (
        own_gradings(study, person)
        .filter(state=Grading.State.OPEN, waiting=False)  # type: ignore[misc]
        .exclude(code=passing)
        .first()
    )
    offer = None if unfinished and not passing else Pool(study, person).first()
    if offer is None:
        return unfinished
    if not accepts_seal and would_be_sealed(study, person):
        raise NeedsWarning("Grading seals you from this study's configurations.")
    return _claim(study, person, offer)


def _claim(study: Study, person: Person, offer: Offer) -> Grading:
    if offer.displaces:
        idle = Grading.objects.get(pk=offer.displaces)
        gradings.abandon(idle, None, "It lay idle, and another grader took the run.")
    seals.put_on(study, person)
    revision = _delivered(offer)
    # A repeat is made on the same terms as the grading that it repeats.
    repeats_a_short_one = revision.run.gradings.filter(
        grader=person, repeat__isnull=False, first_delivery_only=True
    ).exists()
    grading = study.gradings.create(
        run=revision.run,
        revision=revision,
        grader=person,
        grader_name=person.username,
        kind=offer.kind,
        place=offer.place,
        first_delivery_only=repeats_a_short_one
        or (bool(offer.place) and not study.second_graders_correct),
        blind=not seals.is_broken(study, person),
    )
    history.record(grading, person, "claimed", after=offer.kind)
    launches.take_prepared(Progress(grading), person)
    gradings.announce(grading)
    return grading
