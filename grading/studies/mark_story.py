"""All that is on record about one mark. An exporter may read all of it but its files."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Q

from benchmark.studies.models import Criterion, Study
from grading.reports.data.results import RunResult, run_results
from grading.reports.evidence import EvidenceOf
from grading.scoring.disputes.differences import decisions_of
from grading.scoring.disputes.models import Decision
from grading.scoring.models import Correction, Grading, Mark
from grading.scoring.shown_evidence import IN_FULL, MarkEvidence
from grading.studies.run_story import Change, change_of


@dataclass(frozen=True)
class MarkStory:
    mark: Mark  # Unsaved, if the grader has said nothing yet.
    address: str
    result: RunResult
    evidence: MarkEvidence
    corrections: list[Correction]
    decision: tuple[Decision, bool] | None  # And whether it stands.
    changes: list[Change]
    other_graders: list[tuple[Mark, str]]  # Each with its address.
    rubric: list[tuple[Criterion, Mark | None, str]]  # The grading's marks, and their addresses.

    @property
    def levels(self) -> list[tuple[str, str]]:
        return [(factor, level) for factor, level in self.result.levels.items() if level]


def _hidden(change: Change, hide: Callable[[str], str]) -> Change:
    change.entry.reason = hide(change.entry.reason)
    return Change(change.entry, hide(change.before), hide(change.after))


def story_of(
    study: Study, grading: Grading, criterion: Criterion, *, with_files: bool
) -> MarkStory:
    run = grading.run
    own = {each.criterion_id: each for each in grading.marks.select_related("blocked_by")}
    mark = own.get(criterion.pk) or Mark(grading=grading, criterion=criterion)
    others = Mark.objects.filter(
        grading__in=run.gradings.exclude(pk=grading.pk), criterion=criterion
    ).exclude(outcome="")
    theirs = list(others.select_related("grading").order_by("grading"))
    gradings = [grading.pk, *(each.grading_id for each in theirs)]
    evidence = EvidenceOf(study, gradings, [criterion.pk], with_files=with_files, most=IN_FULL)
    # One that names something else may still be what mended or broke this.
    began = Q(round__in=sorted({*mark.failed_rounds, *mark.passed_rounds})[1:])
    sent = grading.corrections.filter(Q(criteria=criterion) | began, state__in=Correction.COUNTED)
    corrections = list(sent.distinct().prefetch_related("criteria"))
    decisions = [pair for pair in decisions_of(run) if pair[0].criterion_id == criterion.pk]
    evidence.hide_in([mark, *corrections, *(decision for decision, _ in decisions)])
    entries = grading.history.filter(subject=criterion.key).exclude(action="rated")
    [result] = run_results(study, study.runs.filter(pk=run.pk))
    return MarkStory(
        mark=mark,
        address=evidence.address(grading.pk, criterion.key),
        result=result,
        evidence=evidence.mark(mark),
        corrections=corrections,
        decision=decisions[0] if decisions else None,
        changes=[_hidden(change_of(entry, run.task.scale), evidence.hide) for entry in entries],
        other_graders=[(each, evidence.address(each.grading_id, criterion.key)) for each in theirs],
        rubric=[
            (each, own.get(each.pk), evidence.address(grading.pk, each.key))
            for each in run.task.criteria.all()
            if each.pk in own or each == criterion or not each.retired_at
        ],
    )
