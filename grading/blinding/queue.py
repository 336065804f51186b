"""A grader's own runs in a study, known by their codes."""

from functools import cached_property
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import BooleanField, Count, Exists, ExpressionWrapper, OuterRef, Q, QuerySet

from benchmark.studies.scales import Scale
from grading.access.permissions import Need, study_for
from grading.accounts.models import Person
from grading.blinding.types import BlindQueue, BlindRow
from grading.scoring.assignment import ahead, claims, seals
from grading.scoring.assignment.claims import NeedsWarning
from grading.scoring.assignment.pool import Pool
from grading.scoring.gradings import grader_topic
from grading.scoring.models import Correction, Grading

__all__ = ["NeedsWarning", "Queue"]

PAGE_SIZE = 50


class Queue:
    def __init__(self, person: Person, slug: str) -> None:
        self._person = person
        self._study, self.standing = study_for(person, slug, Need.GRADE)
        self.topic = grader_topic(person.pk)

    @property
    def _gradings(self) -> QuerySet[Grading]:
        """Each says whether it is `waiting` for the answer to a correction."""
        in_flight = Correction.objects.filter(grading=OuterRef("pk"), state=Correction.State.SENT)
        return claims.own_gradings(self._study, self._person).annotate(waiting=Exists(in_flight))

    @cached_property
    def _tasks(self) -> dict[int, tuple[int, bool]]:
        """How many criteria each has, and whether its scale has corrections."""
        size = Count("criteria", filter=Q(criteria__retired_at=None))
        rows = self._study.tasks.order_by().values_list("pk", "outcomes").annotate(size=size)
        return {pk: (n, Scale.from_stored(outcomes).has_corrections) for pk, outcomes, n in rows}

    def summary(self) -> BlindQueue:
        is_open = Q(state=Grading.State.OPEN)
        counts = self._gradings.aggregate(
            submitted=Count("pk", filter=Q(state=Grading.State.SUBMITTED)),
            unfinished=Count("pk", filter=is_open & Q(waiting=False)),
            on_hold=Count("pk", filter=is_open & Q(waiting=True)),
        )
        pool = Pool(self._study, self._person)
        unclaimed = pool.unclaimed
        return BlindQueue(
            submitted=counts["submitted"],
            unfinished=counts["unfinished"],
            waiting=counts["on_hold"],
            unclaimed=unclaimed,
            held_by_others=0 if unclaimed else pool.held_by_others,
            due_later=pool.due_later,
            debrief_due=self.debrief_code() is not None,
            blind=not seals.is_broken(self._study, self._person),
            would_be_sealed=seals.would_be_sealed(self._study, self._person),
            has_corrections=any(corrects for _, corrects in self._tasks.values()),
            records_evidence=self._study.records_evidence,
        )

    def page(self, number: str | None) -> Page[BlindRow]:
        """Open ones first, and then the newest: an order that says nothing about the runs."""
        with_outcome = Q(marks__outcome__gt="", marks__criterion__retired_at=None)
        counted = Q(corrections__state__in=Correction.COUNTED)
        order = (ExpressionWrapper(~Q(state=Grading.State.OPEN), BooleanField()), "-pk")
        ids = self._gradings.order_by(*order).values_list("pk", flat=True)
        page = Paginator(ids, PAGE_SIZE).get_page(number)
        found = (
            self._gradings.filter(pk__in=list(page))
            .order_by(*order)
            .annotate(
                marked=Count("marks", filter=with_outcome, distinct=True),
                sent=Count("corrections", filter=counted, distinct=True),
            )
            .values("code", "state", "waiting", "marked", "sent", "created_at", "run__task_id")
        )
        rows = []
        for row in found:
            state, label = row["state"], Grading.State(row["state"]).label
            if row["waiting"]:
                state, label = "sent", "Waiting for a correction"
            size, corrects = self._tasks.get(row["run__task_id"], (0, False))
            sent = row["sent"] if corrects else None
            rows.append(
                BlindRow(row["code"], state, label, row["marked"], size, sent, row["created_at"])
            )
        places: Any = range(page.paginator.count)
        return Page(rows, page.number, Paginator(places, PAGE_SIZE))

    def prepare_next(self, *, can_wait: bool = True) -> None:
        ahead.prepare_soon(self._study.pk, self._person.pk, can_wait=can_wait)

    def debrief_code(self) -> str | None:
        due = self._study.gradings.filter(grader=self._person, debrief_due=True)
        return due.values_list("code", flat=True).first()

    def next_code(self, *, passing: str, accepts_seal: bool, key: str = "") -> str | None:
        accepts_seal |= not self.standing.has_role_for(Need.RESULTS)  # It closes nothing to them.
        grading = claims.next_grading(
            self._study, self._person, passing=passing, accepts_seal=accepts_seal, key=key
        )
        return grading.code if grading else None
