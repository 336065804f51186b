"""What follows from a grading's marks and corrections. Nothing here writes.

Time is counted in rounds: round 0 is the delivery, and each answered correction begins the next.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any

from django.db.models import Exists, F, FilteredRelation, Q

from benchmark.studies import scales
from benchmark.studies.models import Criterion, Mode, active_dependencies
from benchmark.studies.scales import Scale
from grading.scoring.models import Correction, Grading, Mark
from grading.scoring.refusals import Refused

PENDING = (Correction.State.DRAFT, Correction.State.QUEUED, Correction.State.SENT)
OFF_THE_SCALE = "This task's scale does not have that. Reload the page, and choose an outcome."


def listed(marks: Iterable[Mark]) -> str:
    keys = [mark.criterion.key for mark in marks]
    if len(keys) == 1:
        return f"criterion {keys[0]}"
    return f"criteria {', '.join(keys[:-1])} and {keys[-1]}"


def is_failing(mark: Mark) -> bool:
    """Seen to fail for reasons of its own, and not seen to work since.

    On a scale with no corrections, only the worst outcome records a failure.
    """
    return (
        bool(mark.failed_rounds)
        and mark.outcome not in (scales.FIRST_TRY, scales.CORRECTED, scales.NOT_JUDGED)
        and not (mark.blocked_by_id or mark.worked_in_the_end)
    )


def _rubric_with_marks(grading: Grading) -> list[Any]:
    """Criteria with their `saved` marks, in one query, since nearly every request reads them.

    A criterion comes once for each of its screenshots.
    """
    criteria = Criterion.objects.filter(task=grading.run.task_id).annotate(
        saved=FilteredRelation("marks", condition=Q(marks__grading=grading.pk)),
        screenshot=F("saved__screenshots"),
        screenshot_blob=F("saved__screenshots__blob"),
        has_corrections=Exists(Correction.objects.filter(grading=grading.pk)),
        # The grading's own copy of its task may be from before the lock, and so from an old scale.
        outcomes=F("task__outcomes"),
    )
    with_marks = criteria.select_related("saved")  # type: ignore[misc]  # Not a field.
    # Sorted here, since Django hashes every selected column to write an ORDER BY.
    return sorted(with_marks.order_by(), key=attrgetter("position", "pk", "screenshot"))


class Scorecard:
    """A grading with its corrections, and a mark, perhaps unsaved, for each active criterion."""

    def __init__(self, grading: Grading) -> None:
        self.grading = grading
        self.receipts: Collection[str] = ()  # Of the findings on show, during a change.
        rows = _rubric_with_marks(grading)
        self.scale = Scale.from_stored(rows[0].outcomes) if rows else grading.run.task.scale
        criteria = list(dict.fromkeys(rows))
        self._needed_by: dict[str, list[str]] = defaultdict(list)
        for key, needs in active_dependencies(criteria).items():
            for needed in needs:
                self._needed_by[needed].append(key)
        self.marks: dict[str, Mark] = {}
        self._retired: list[Mark] = []
        for criterion in criteria:
            mark = getattr(criterion, "saved", None) or Mark(criterion=criterion)
            mark.grading = grading
            if mark.revision_id and mark.revision_id == grading.revision_id:
                mark.revision = grading.revision  # Spares a query when it is marked again.
            if criterion.retired_at:
                self._retired.append(mark)
            else:
                self.marks[criterion.key] = mark
        # The number and the blob of each, by criterion key.
        self.screenshots: dict[str, list[tuple[int, str]]] = defaultdict(list)
        for row in rows:
            if row.screenshot:
                self.screenshots[row.key].append((row.screenshot, row.screenshot_blob))
        self.corrections: list[Correction] = []
        if not rows or rows[0].has_corrections:
            self.corrections += grading.corrections.select_related("result").prefetch_related(
                "criteria"
            )

    def mark(self, key: str) -> Mark:
        if key not in self.marks:
            raise Refused("The rubric has no such criterion. Reload the page.")
        return self.marks[key]

    def is_locked(self, key: str) -> bool:
        """Reopened for added criteria, a grading stays as it was submitted in all the others."""
        return bool(self.grading.reopened_for) and key not in self.grading.reopened_for

    def refuse_if_locked(self, key: str = "") -> None:
        if self.is_locked(key):
            raise Refused(
                "That stays as you submitted it. This grading was reopened only for what has "
                "been added to the rubric."
            )

    def refuse_if_no_corrections(self) -> None:
        if not self.scale.has_corrections:
            raise Refused(OFF_THE_SCALE)

    def correction(self, number: int) -> Correction:
        for correction in self.corrections:
            if correction.number == number:
                return correction
        raise Refused("There is no such correction. Reload the page.")

    def in_state(self, *states: str) -> list[Correction]:
        return [correction for correction in self.corrections if correction.state in states]

    def naming(self, mark: Mark, *states: str) -> list[Correction]:
        if not self.corrections:
            return []
        return [each for each in self.in_state(*states) if mark.criterion in each.criteria.all()]

    def blocker(self, mark: Mark) -> Mark | None:
        """It may have been retired since."""
        if mark.blocked_by_id is None:
            return None
        marks = (*self.marks.values(), *self._retired)
        return next((each for each in marks if each.criterion_id == mark.blocked_by_id), None)

    def earlier_failures(self, mark: Mark) -> list[int]:
        """These are on record for good. One of this round can still be taken back."""
        return [number for number in mark.failed_rounds if number < self.grading.round]

    def gets_no_correction(self, mark: Mark) -> bool:
        """It has had its one, or this grading sends none. Failing now makes it broken."""
        answered = self.naming(mark, Correction.State.ANSWERED)
        return bool(answered) or self.grading.first_delivery_only or not self.scale.has_corrections

    def needed_more_than_one(self, mark: Mark) -> bool:
        """Whether it failed again after its own correction, or was named in a second."""
        rounds = [each.round or 0 for each in self.naming(mark, Correction.State.ANSWERED)]
        failures = self.earlier_failures(mark)
        return len(rounds) > 1 or any(failed >= fixed for fixed in rounds for failed in failures)

    def awaits_check(self, mark: Mark) -> bool:
        """It failed, a correction has been answered since, and none of its own is on its way."""
        return (
            is_failing(mark)
            and self.grading.round not in mark.failed_rounds
            and not self.naming(mark, *PENDING)
            and not self.is_locked(mark.criterion.key)
        )

    def is_settled(self, mark: Mark) -> bool:
        """It has an outcome, given since the last answer to a message that names it."""
        answers = (each.round or 0 for each in self.naming(mark, Correction.State.ANSWERED))
        unchecked = self.awaits_check(mark) and max(answers, default=0) > max(mark.failed_rounds)
        return bool(mark.outcome) and not unchecked

    def invites_recheck(self, mark: Mark) -> bool:
        worked = mark.outcome in (scales.FIRST_TRY, scales.CORRECTED)
        due = worked and self.grading.round not in mark.passed_rounds
        return due and not self.is_locked(mark.criterion.key)

    def dependents(self, mark: Mark) -> list[Mark]:
        """Whatever depends on it, directly or not, in the rubric's order."""
        found = [mark.criterion.key]
        for key in found:
            found += [each for each in self._needed_by[key] if each not in found]
        return [other for key, other in self.marks.items() if key in found and other is not mark]

    def unjudged(self, marks: Iterable[Mark]) -> list[Mark]:
        return [mark for mark in marks if not mark.outcome and not mark.failed_rounds]

    def behind_a_failure(self) -> set[str]:
        """What can wait for a correction. Behind one that has ended broken, nothing waits."""
        return {
            other.criterion.key
            for mark in self.marks.values()
            if is_failing(mark) and (not mark.outcome or self.naming(mark, *PENDING))
            for other in self.dependents(mark)
        }

    def container_ended_broken(self) -> bool:
        return any(
            mark.criterion.mode == Mode.CONTAINER
            and mark.outcome == self.scale.worst
            and not mark.worked_in_the_end
            for mark in self.marks.values()
        )

    def why_not_send(self) -> str:
        """One fix can repair other things, which would then pass for first tries."""
        behind = self.behind_a_failure()
        within_reach = (mark for key, mark in self.marks.items() if key not in behind)
        if waiting := self.unjudged(within_reach):
            return f"Judge {listed(waiting)} before sending: one fix can repair other things."
        return ""

    def why_not_submit(self) -> str:
        if not self.marks:
            return "The rubric has no criteria yet, so there is nothing to submit."
        if pending := self.in_state(*PENDING):
            number = pending[0].number
            if pending[0].state == Correction.State.DRAFT:
                return f"Send or withdraw correction {number} before submitting."
            return f"Correction {number} has not been answered yet."
        if missing := [mark for mark in self.marks.values() if not self.is_settled(mark)]:
            return f"Mark {listed(missing)} before submitting."
        return ""
