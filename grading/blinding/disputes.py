"""The one way from an adjudicator's pages to disputes. Only allow-listed types come back.

Their allow-list is the types below. It forbids all that `types` does, and people's names.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from django.core.paginator import Page, Paginator

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.jobs.notices import owner_topic, study_topic
from benchmark.sandbox import known_secrets
from benchmark.sandbox.build.offers import usual_mode
from benchmark.sandbox.models import Launch
from benchmark.studies.models import Criterion
from grading.access.permissions import Need, adjudication_for, standing_in, study_for
from grading.accounts.models import Person
from grading.blinding.documents import Documentation
from grading.blinding.evidence import BlindEvidence
from grading.blinding.gradings import CONTROLS
from grading.blinding.logs import MaskedLogs
from grading.blinding.masking import HIDDEN, masker_for
from grading.blinding.names import any_name_of
from grading.blinding.present import present_launch, present_outcome
from grading.blinding.types import BlindLaunch, BlindOutcome
from grading.scoring.assignment.seals import grades_blind
from grading.scoring.disputes import actions
from grading.scoring.disputes.actions import Question
from grading.scoring.disputes.models import Adjudication
from grading.scoring.models import Correction, Mark
from grading.scoring.refusals import Stale
from grading.scoring.shown_evidence import MarkEvidence

PAGE_SIZE = 50


@dataclass(frozen=True)
class BlindMessage:
    number: int
    text: str
    keys: list[str]


@dataclass(frozen=True)
class BlindSide:
    """One grader's mark."""

    letter: str
    outcome: BlindOutcome
    remarks: list[str]
    imported: bool
    first_delivery_only: bool
    reason: str
    note: str
    messages: list[BlindMessage]  # Those that name the criterion.
    other_messages: list[BlindMessage]
    evidence: MarkEvidence
    mode: str
    revision: int | None  # The one that it was made on, where that is on record.
    revisions: list[int]  # Those worth launching: that one, and any on which it failed.
    can_be_chosen: bool
    chosen: bool


@dataclass(frozen=True)
class BlindDecision:
    outcome: BlindOutcome
    reason: str
    own: bool


@dataclass(frozen=True)
class BlindQuestion:
    key: str
    title: str
    steps: list[str]
    passing: str
    failing: str
    layer: str
    panes: int
    version: str
    sides: list[BlindSide]
    decision: BlindDecision | None
    own_reason: str
    lapsed: bool


@dataclass(frozen=True)
class BlindDispute:
    code: str
    task_title: str
    blind: bool
    final: bool
    has_corrections: bool
    questions: list[BlindQuestion]
    undecided: int
    revision: int | None  # The one on show.
    revision_of: str  # The letter of the grader whose corrections made it.
    launches: list[BlindLaunch]


@dataclass(frozen=True)
class BlindDisputeRow:
    code: str
    undecided: list[str]
    decided: list[str]


@dataclass(frozen=True)
class BlindDisputeSummary:
    open: int
    settled: int
    barred: int  # Open, but of runs that the person graded.
    blind: bool
    next_code: str


class _Presenter:
    def __init__(self, adjudication: Adjudication) -> None:
        self._adjudication, self._run = adjudication, adjudication.run
        self._scale = self._run.task.scale
        self.questions = actions.questions_of(self._run)
        self._delivered = self._run.revisions.filter(owner="").first()
        self._masker = cache(lambda: masker_for(self._run.study))
        self._secrets = cache(lambda: known_secrets.of_run(self._run))
        names = self._run.gradings.filter(imported=False).values_list("grader_name", flat=True)
        self._names = any_name_of(names)
        self._corrections = defaultdict(list)
        sent = Correction.objects.filter(grading__run=self._run, state__in=Correction.COUNTED)
        for each in sent.select_related("asked_of").prefetch_related("criteria"):
            self._corrections[each.grading_id].append(each)

    def dispute(self) -> BlindDispute:
        adjudication, shown = self._adjudication, self._adjudication.revision
        letters = {
            mark.grading.owner_key: letter
            for question in self.questions.values()
            for letter, mark in question.marks.items()
        }
        return BlindDispute(
            code=adjudication.code,
            task_title=self._run.task.title,
            blind=grades_blind(adjudication.adjudicator, self._run.study),
            final=self._run.final,
            has_corrections=self._scale.has_corrections,
            questions=[self._question(each) for each in self.questions.values()],
            undecided=sum(not each.decision for each in self.questions.values()),
            revision=shown.number if shown else None,
            revision_of=letters.get(shown.owner, "") if shown else "",
            launches=[
                # An adjudicator sends no corrections.
                replace(present_launch(each, self._masker), suggestion="")
                for each in actions.current_launches(adjudication)
            ],
        )

    def revisions(self, mark: Mark) -> dict[int, Revision]:
        """By number: as delivered, each that its corrections were asked of, and its own."""
        naming = (e for e in self._corrections[mark.grading_id] if self._names_it(e, mark))
        found = [self._delivered, *(each.asked_of for each in naming), mark.revision]
        return {each.number: each for each in found if each and each.artifact_id != absent.DIGEST}

    def mode(self, mark: Mark) -> str:
        """An imported mark may have none on record, and then gets the rubric's."""
        if mark.mode or self._delivered is None:
            return mark.mode
        return mark.criterion.mode or usual_mode(self._delivered)

    def evidence(self) -> BlindEvidence:
        marks = [mark for question in self.questions.values() for mark in question.marks.values()]
        return BlindEvidence(self._adjudication.code, marks, self._mask)

    @cached_property
    def _evidence_by_mark(self) -> dict[int, MarkEvidence]:
        return self.evidence().of_marks()

    def _mask(self, text: str) -> str:
        return text and self._names.sub(HIDDEN, self._masker().mask(self._secrets().hide(text)))

    @staticmethod
    def _names_it(correction: Correction, mark: Mark) -> bool:
        return any(each.pk == mark.criterion_id for each in correction.criteria.all())

    def _message(self, correction: Correction) -> BlindMessage:
        keys = [criterion.key for criterion in correction.criteria.all()]
        return BlindMessage(correction.number, self._mask(correction.message), keys)

    def _question(self, question: Question) -> BlindQuestion:
        criterion, decision = question.criterion, None
        if made := question.decision:
            own = made.adjudicator_id == self._adjudication.adjudicator_id
            outcome = present_outcome(self._scale, made.outcome)
            decision = BlindDecision(outcome, self._mask(made.reason), own)
        return BlindQuestion(
            key=criterion.key,
            title=criterion.title,
            steps=criterion.steps,
            passing=criterion.passing,
            failing=criterion.failing,
            layer=criterion.layer,
            panes=criterion.panes,
            version=question.version,
            sides=[self._side(question, letter, mark) for letter, mark in question.marks.items()],
            decision=decision,
            own_reason=actions.own_reason(self._adjudication, criterion.key, made),
            lapsed=question.lapsed,
        )

    def _side(self, question: Question, letter: str, mark: Mark) -> BlindSide:
        grading, sent = mark.grading, self._corrections[mark.grading_id]
        blocker = mark.blocked_by if mark.outcome == self._scale.worst else None
        remarks = [
            f"Blocked by {blocker.key}" if blocker else "",
            "Worked in the end" if mark.worked_in_the_end else "",
            "Regression" if mark.regression else "",
        ]
        return BlindSide(
            letter=letter,
            outcome=present_outcome(self._scale, mark.outcome),
            remarks=list(filter(None, remarks)),
            imported=grading.imported,
            first_delivery_only=grading.first_delivery_only and self._scale.has_corrections,
            # Whoever wrote an imported note may have known the configuration, and said so.
            reason="" if grading.imported else self._mask(mark.reason),
            note="" if grading.imported else self._mask(mark.note),
            messages=[self._message(each) for each in sent if self._names_it(each, mark)],
            other_messages=[self._message(each) for each in sent if not self._names_it(each, mark)],
            evidence=self._evidence_by_mark[mark.pk],
            mode=self.mode(mark),
            revision=mark.revision.number if mark.revision else None,
            revisions=sorted(self.revisions(mark)),
            can_be_chosen=question.can_be_chosen(mark),
            chosen=question.decision is not None and question.decision.mark_id == mark.pk,
        )


class DisputeList:
    def __init__(self, person: Person, slug: str) -> None:
        self._person = person
        self._study, self.standing = study_for(person, slug, Need.ADJUDICATE)
        self.topic = study_topic(self._study.pk)

    def show(self, number: str | None) -> tuple[BlindDisputeSummary, Page[Any]]:
        queue = actions.DisputeQueue(self._study, self._person)
        found = queue.disputes
        # A dispute also ends when its graders come to agree, and then no decision stops the apps.
        own = self._person.adjudications.filter(run__study=self._study).exclude(revision=None)
        actions.release(own.filter(pk__in=[e.pk for e in own if e.run_id not in found.open]))

        page: Page[Any] = Paginator(queue.run_ids, PAGE_SIZE).get_page(number)
        codes = queue.codes([*page, *queue.open[:1]])
        keys = dict(Criterion.objects.filter(task__study=self._study).values_list("pk", "key"))
        page.object_list = [
            BlindDisputeRow(
                codes[run_id],
                [key for pk, key in keys.items() if pk in found.open.get(run_id, ())],
                [key for pk, key in keys.items() if pk in found.decided.get(run_id, ())],
            )
            for run_id in page
        ]
        summary = BlindDisputeSummary(
            open=len(queue.open),
            settled=len(queue.run_ids) - len(queue.open),
            barred=queue.barred,
            blind=grades_blind(self._person, self._study),
            next_code=codes[queue.open[0]] if queue.open else "",
        )
        return summary, page


class OwnDispute:
    def __init__(self, person: Person, code: str) -> None:
        self._person = person
        self._adjudication = adjudication_for(person, code)
        self.standing = standing_in(person, self._adjudication.run.study)

    def show(self) -> BlindDispute:
        self._adjudication = adjudication_for(self._person, self._adjudication.code)
        actions.note_opening(self._adjudication)
        return _Presenter(self._adjudication).dispute()

    def documentation(self) -> Documentation | None:
        run = self._adjudication.run
        revision = self._adjudication.revision or run.revisions.filter(owner="").first()
        return Documentation(revision.artifact, run.study) if revision else None

    def file(self, name: str) -> tuple[bytes, str]:
        return _Presenter(self._adjudication).evidence().file(name)

    def launch(self, key: str, letter: str, revision: int) -> None:
        """Launches one of a mark's revisions, in that mark's mode."""
        presenter = _Presenter(self._adjudication)
        question = presenter.questions.get(key)
        mark = question.marks.get(letter) if question else None
        if mark is None:
            raise Stale("That mark is no longer in dispute.")
        chosen = presenter.revisions(mark).get(revision)
        actions.launch(self._adjudication, chosen, presenter.mode(mark))

    def control_launch(self, mode: str, command: str) -> None:
        launch = actions.launch(self._adjudication, self._adjudication.revision, mode)
        if command in CONTROLS:
            CONTROLS[command](launch)

    def decide(self, key: str, letter: str, version: str, reason: str) -> None:
        actions.decide(self._adjudication, key, letter, version=version, reason=reason)

    def write_reason(self, key: str, text: str, replacing: str) -> None:
        actions.write_reason(self._adjudication, key, text, replacing=replacing)


class DisputeLogFollower(MaskedLogs):
    def __init__(self, person: Person, code: str) -> None:
        self._person, self._code = person, code
        adjudication = adjudication_for(person, code)
        super().__init__(adjudication.run.study, [owner_topic(adjudication.owner_key)])

    def launches(self) -> Iterable[Launch]:
        return actions.current_launches(adjudication_for(self._person, self._code))
