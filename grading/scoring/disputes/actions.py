"""Settling disputes: which runs an adjudicator may take, what they choose among, and deciding."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from benchmark.artifacts.models import Revision
from benchmark.jobs import notices
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.models import Launch
from benchmark.studies.models import Criterion, Mode, Run, Study
from grading.accounts.models import Person
from grading.scoring import history
from grading.scoring.assignment.quotas import seeded_fraction
from grading.scoring.assignment.seals import grades_blind
from grading.scoring.disputes.differences import FAILED_AS_DELIVERED, Disputes, contending_marks
from grading.scoring.disputes.models import Adjudication, Decision
from grading.scoring.models import Grading, Mark
from grading.scoring.notes import merged
from grading.scoring.refusals import Refused, Stale, typed


def gradings_that_bar(person: Person) -> QuerySet[Grading]:
    """Nobody adjudicates a run that they have graded, or begun to, here or under their name."""
    return Grading.objects.filter(Q(grader=person) | Q(grader_name__iexact=person.username))


class DisputeQueue:
    """A study's disputes, as they stand for one adjudicator."""

    def __init__(self, study: Study, person: Person) -> None:
        self._person = person
        self.disputes = disputes = Disputes(Q(run__study=study))
        own = set(gradings_that_bar(person).filter(study=study).values_list("run", flat=True))
        # Ids follow the runs' names, so their order would give configurations away.
        self.run_ids = sorted(
            (disputes.open.keys() | disputes.decided.keys()) - own,
            key=lambda pk: (
                pk not in disputes.open,
                seeded_fraction(study, "dispute", person.username, pk),
            ),
        )
        self.open = [pk for pk in self.run_ids if pk in disputes.open]
        self.barred = len(disputes.open.keys() & own)

    def codes(self, run_ids: Sequence[int]) -> dict[int, str]:
        """A run gets its code when it is first listed."""
        own = self._person.adjudications.filter(run__in=run_ids)
        missing = set(run_ids).difference(own.values_list("run", flat=True))
        Adjudication.objects.bulk_create(
            (Adjudication(run_id=pk, adjudicator=self._person) for pk in missing),
            ignore_conflicts=True,
        )
        return dict(own.values_list("run", "code"))


@dataclass(frozen=True)
class Question:
    """One criterion of a run that is in dispute, or was."""

    criterion: Criterion
    marks: dict[str, Mark]  # By the letter that stands for its grader.
    decision: Decision | None
    lapsed: bool

    @property
    def version(self) -> str:
        """Changes with the marks and with the decision. A write must name the one it saw."""
        marks = [(letter, each.outcome, each.version) for letter, each in self.marks.items()]
        decided_at = self.decision and self.decision.at.isoformat()
        return hashlib.sha256(repr((marks, decided_at)).encode()).hexdigest()[:16]

    def can_be_chosen(self, mark: Mark) -> bool:
        """A bare "failed as delivered" gives way to a mark that says how the correction went."""
        failures = [each for each in self.marks.values() if each.outcome in FAILED_AS_DELIVERED]
        if mark in failures and mark.grading.first_delivery_only:
            return all(each.grading.first_delivery_only for each in failures)
        return True


def questions_of(run: Run) -> dict[str, Question]:
    """By criterion key, in the rubric's order."""
    disputes = Disputes(Q(run=run))
    decided = disputes.decided.get(run.pk, {})
    ever_decided = set(run.decisions.values_list("criterion", flat=True))
    marks = list(contending_marks(Q(run=run)).select_related("grading", "revision", "blocked_by"))
    order = sorted(
        {each.grading_id for each in marks}, key=lambda pk: seeded_fraction(run.study, "letter", pk)
    )
    by_criterion: dict[int, dict[str, Mark]] = defaultdict(dict)
    for mark in sorted(marks, key=lambda each: order.index(each.grading_id)):
        by_criterion[mark.criterion_id][_letter(order.index(mark.grading_id))] = mark
    wanted = [*disputes.open.get(run.pk, ()), *decided]
    return {
        each.key: Question(
            each,
            by_criterion[each.pk],
            decided.get(each.pk),
            lapsed=each.pk in ever_decided and each.pk not in decided,
        )
        for each in Criterion.objects.filter(pk__in=wanted)
    }


def _letter(index: int) -> str:
    laps, place = divmod(index, len(ascii_uppercase))
    return ascii_uppercase[place] * (laps + 1)


def _lock(adjudication: Adjudication) -> dict[str, Question]:
    """The run's questions, which no other adjudicator can change until the transaction ends."""
    Run.objects.select_for_update(no_key=True).get(pk=adjudication.run_id)
    return questions_of(adjudication.run)


def is_settled(questions: dict[str, Question]) -> bool:
    return all(each.decision for each in questions.values())


def own_reason(adjudication: Adjudication, key: str, decision: Decision | None) -> str:
    is_own = decision and decision.adjudicator_id == adjudication.adjudicator_id
    return str(adjudication.reasons.get(key, decision.reason if decision and is_own else ""))


@transaction.atomic
def write_reason(adjudication: Adjudication, key: str, text: str, *, replacing: str) -> None:
    """Before or after choosing."""
    question = _lock(adjudication).get(key)
    adjudication.refresh_from_db(fields=["reasons"])
    decision = question.decision if question else None
    text = merged(own_reason(adjudication, key, decision), text, replacing)
    if question is None:
        return  # It is no longer in dispute, and its box is gone.
    adjudication.reasons[key] = text
    adjudication.save(update_fields=["reasons"])
    is_own = decision and decision.adjudicator_id == adjudication.adjudicator_id
    if decision and is_own and decision.reason != text.strip():
        decision.reason = text.strip()
        decision.save(update_fields=["reason"])
        grading, person = decision.mark.grading, adjudication.adjudicator
        history.record(grading, person, "gave a reason", key, reason=decision.reason)


@transaction.atomic
def decide(
    adjudication: Adjudication, key: str, letter: str, *, version: str, reason: str = ""
) -> None:
    """Chooses one grader's mark. An adjudicator may change their own decision, and no other."""
    run, person = adjudication.run, adjudication.adjudicator
    questions = _lock(adjudication)
    question = questions.get(key)
    before = question.decision if question else None
    if before and before.adjudicator_id != person.pk:
        raise Stale(f"Not saved: another adjudicator has decided criterion {key}.")
    adjudication.refresh_from_db(fields=["reasons"])
    if reason:
        adjudication.reasons[key] = typed(reason)
        adjudication.save(update_fields=["reasons"])
    reason = own_reason(adjudication, key, before).strip()
    if question and before and (before.mark, before.reason) == (question.marks.get(letter), reason):
        return  # As when a page repeats a write whose answer it never got.
    if question is None or question.version != version:
        raise Stale(
            f"Not saved: criterion {key} has changed since this page showed it. "
            "This page now shows what is stored."
        )
    mark = question.marks.get(letter)
    if mark is None or not question.can_be_chosen(mark):
        raise Refused("Choose one of the marks that are offered.")
    decision, _ = Decision.objects.update_or_create(
        run=run,
        criterion=question.criterion,
        defaults={
            "mark": mark,
            "outcome": mark.outcome,
            "blocked": mark.outcome == run.task.scale.worst and mark.blocked_by_id is not None,
            "among": [(each.pk, each.outcome) for each in question.marks.values()],
            "adjudicator": person,
            "blind": grades_blind(person, run.study),
            "reason": reason,
            "at": timezone.now(),
        },
    )
    history.record(
        mark.grading,
        person,
        "decided a dispute",
        key,
        before={"outcome": before.outcome} if before else None,
        after={
            "outcome": decision.outcome,
            "among": [outcome for _, outcome in decision.among],
            "blind": decision.blind,
        },
        reason=decision.reason,
    )
    if all(each.decision or each is question for each in questions.values()):
        release(run.adjudications.all())
    notices.announce(notices.study_topic(run.study_id))


def note_opening(adjudication: Adjudication) -> None:
    unopened = Adjudication.objects.filter(pk=adjudication.pk, opened_at=None)
    unopened.update(opened_at=timezone.now())


@transaction.atomic
def launch(adjudication: Adjudication, revision: Revision | None, mode: str) -> Launch:
    """Puts the revision on the adjudicator's page. The others keep their data, for comparing."""
    if is_settled(_lock(adjudication)):
        raise Refused("This dispute is settled, so the app is no longer running.")
    if revision is None or mode not in Mode.values:
        raise Refused("There is nothing to launch in that mode.")
    adjudication.revision = revision
    adjudication.save(update_fields=["revision"])
    notices.announce(notices.owner_topic(adjudication.owner_key))
    return sandbox.launch(revision, adjudication.owner_key, mode)


def current_launches(adjudication: Adjudication) -> QuerySet[Launch]:
    return Launch.objects.filter(
        owner=adjudication.owner_key, revision=adjudication.revision, released_at=None
    ).order_by("mode")


def release(adjudications: QuerySet[Adjudication]) -> None:
    for adjudication in adjudications.exclude(revision=None):
        with transaction.atomic():
            sandbox.release(adjudication.owner_key)
            Adjudication.objects.filter(pk=adjudication.pk).update(revision=None)
