"""Who grades which run next."""

import hashlib

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from benchmark.artifacts.models import Revision
from benchmark.studies.models import Study
from grading.accounts.access import grades_blind
from grading.accounts.models import Person
from grading.scoring import history, launches
from grading.scoring.gradings import announce
from grading.scoring.models import Correction, Grading
from grading.scoring.rules import Progress


def own_gradings(study: Study, person: Person) -> QuerySet[Grading]:
    in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
    return study.gradings.filter(grader=person, imported=False).annotate(waiting=Exists(in_flight))


def claimable(study: Study, person: Person) -> QuerySet[Revision]:
    """Revision 0 of each run that has a place free, and that the person has not graded."""
    of_run = Grading.objects.filter(run=OuterRef("run"))
    return Revision.objects.filter(
        ~Exists(of_run.filter(grader=person, imported=False)),
        # Places fill from 0 up, so the run is full once the last one is taken.
        ~Exists(of_run.filter(place__gte=study.graders_per_run - 1)),
        run__study=study,
        run__excluded_because="",
        owner="",
    )


def _upcoming(study: Study, person: Person) -> Revision | None:
    """Each grader has an order of their own, which the study's seed fixes."""

    def lot(candidate: tuple[int, str]) -> bytes:
        return hashlib.sha256(f"{study.seed} {person.username} {candidate[1]}".encode()).digest()

    candidates = claimable(study, person).order_by().values_list("pk", "run__name")
    first = min(candidates, key=lot, default=None)
    return Revision.objects.select_related("run").get(pk=first[0]) if first else None


def prepare_next(study: Study, person: Person) -> None:
    launches.prepare(study, person, _upcoming(study, person))


@transaction.atomic
def next_grading(study: Study, person: Person, *, passing: str = "") -> Grading | None:
    """Unfinished work comes first, unless the grader is `passing` over the one of that code."""
    # Claims in one study take turns.
    study = Study.objects.select_for_update().get(pk=study.pk)
    unfinished = (
        own_gradings(study, person)
        .filter(state=Grading.State.OPEN, waiting=False)  # type: ignore[misc]
        .exclude(code=passing)
        .first()
    )
    if unfinished and not passing:
        return unfinished
    return _claim(study, person) or unfinished


def _claim(study: Study, person: Person) -> Grading | None:
    revision = _upcoming(study, person)
    if revision is None:
        return None
    grading = study.gradings.create(
        run=revision.run,
        revision=revision,
        grader=person,
        grader_name=person.username,
        place=revision.run.gradings.exclude(place=None).count(),
        blind=grades_blind(person, study),
    )
    history.record(grading, person, "claimed")
    launches.take_prepared(Progress(grading), person)
    announce(grading)
    return grading
