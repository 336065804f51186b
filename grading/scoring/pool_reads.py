"""The pool's queries. Each starts from an index, at the person's own rows or at one cell."""

from datetime import datetime, timedelta
from typing import Any, TypeVar

from django.db.models import Case, Count, Exists, F, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone

from benchmark.prepared import prepared
from benchmark.studies.models import Study
from grading.accounts.models import Role
from grading.scoring.dispute_models import Adjudication
from grading.scoring.lineup_models import Cell, Ticket
from grading.scoring.models import Calibration, Correction, Grading, Repeat

Kind, State = Grading.Kind, Grading.State
Rows = TypeVar("Rows", bound=QuerySet[Any, Any])

# A run whose claim lapsed may be taken again; one that was passed on may not.
HAD = Q(imported=False, state__in=(State.OPEN, State.SUBMITTED, State.PASSED_ON))


def idle_claims(study: Study) -> QuerySet[Grading]:
    """They lapse only when someone else wants the run, so a weekend off costs nobody's work."""
    graders = study.memberships.filter(role=Role.GRADER).values("person")
    in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
    quiet = Q(active_at__lt=timezone.now() - timedelta(hours=study.claim_hours))
    quiet &= ~Exists(in_flight) & Q(submitted_at=None)
    return study.gradings.filter(quiet | ~Q(grader__in=graders), state=State.OPEN)


def _has_had(run: str, person_id: int, kind: Grading.Kind) -> Exists:
    # Adding nothing keeps the database from starting at the grader, who has far more than the run.
    of_run = Grading.objects.filter(HAD, run=OuterRef(run), kind=kind)
    return Exists(of_run.alias(who=F("grader") + 0).filter(who=person_id))


def _adjudicated(study_id: int, person_id: int) -> QuerySet[Adjudication]:
    """Whoever has opened a run's dispute knows its marks, and can no longer grade it."""
    opened = Adjudication.objects.filter(adjudicator=person_id, opened_at__isnull=False)
    return opened.filter(run__study=study_id)


def not_had(rows: Rows, study_id: int, person_id: int) -> Rows:
    known = _adjudicated(study_id, person_id).filter(run=OuterRef("run"))
    return rows.filter(~_has_had("run", person_id, Kind.REGULAR), ~Exists(known))


@prepared
def cells(study_id: int) -> QuerySet[Cell]:
    return Cell.objects.filter(study=study_id)


@prepared
def next_vacant(study_id: int, person_id: int, cell_id: int, start: int) -> QuerySet[Ticket, int]:
    tickets = Ticket.objects.filter(cell=cell_id, vacant=True, lot__gte=start).order_by("lot")
    return not_had(tickets, study_id, person_id).values_list("pk", flat=True)[:1]


@prepared
def tally(study_id: int, person_id: int) -> QuerySet[Grading, Any]:
    """By kind, and by twice the cell's id plus one if the run is vacant."""
    own = Grading.objects.filter(HAD, grader=person_id, study=study_id).order_by()
    # A join would go through the runs, and read a page of the disk for each.
    ticket = Ticket.objects.filter(pk=OuterRef("run"))
    where = ticket.values_list(2 * F("cell") + Case(When(vacant=True, then=1), default=0))
    return own.annotate(where=Subquery(where)).values_list("where", "kind").annotate(Count("pk"))


@prepared
def adjudicated_tickets(study_id: int, person_id: int) -> QuerySet[Adjudication, Any]:
    return _adjudicated(study_id, person_id).values_list("run__ticket__cell", "run__ticket__vacant")


@prepared
def calibrations(person_id: int) -> QuerySet[Calibration, tuple[int, int]]:
    """Of every study: there are few, and a filter by study has the database walk all its runs."""
    due = Calibration.objects.filter(~_has_had("run", person_id, Kind.CALIBRATION))
    return due.exclude(known__grader=person_id).order_by("run").values_list("run", "run__study")


@prepared
def repeats(study_id: int, person_id: int) -> QuerySet[Repeat, tuple[int, int, datetime]]:
    drawn = Repeat.objects.filter(of__grader=person_id, of__study=study_id)
    due = drawn.filter(~_has_had("of__run", person_id, Kind.REPEAT), of__run__ticket__isnull=False)
    in_order = due.order_by("of__run__ticket__lot")
    return in_order.values_list("of__run", "of__run__ticket__cell", "due_at")


@prepared
def any_repeat() -> QuerySet[Repeat, int]:
    return Repeat.objects.values_list("pk", flat=True)[:1]
