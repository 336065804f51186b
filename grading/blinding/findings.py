"""The probe's findings on the revision that a grader has open, masked as logs are."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from django.http import Http404
from django.urls import reverse

from benchmark.artifacts import blobs
from benchmark.probes.agent_settings import MODEL_LABELLED, is_model_labelled
from benchmark.probes.models import UNFINISHED, Finding, FindingEvidence, Result
from grading.access.inert import TEXT
from grading.blinding.own_evidence import Hiding, file_name
from grading.blinding.types import (
    BlindFinding,
    BlindFindings,
    BlindMoment,
    BlindPicture,
    BlindStep,
)
from grading.scoring import findings, receipts
from grading.scoring.evidence import LONGEST_DOWNLOAD, Kind
from grading.scoring.misses import in_the_same_mode
from grading.scoring.models import Grading, Mark
from grading.scoring.rules import Scorecard
from grading.scoring.shown_evidence import is_before

MOST_MOMENTS, MOST_STEPS = 12, 100  # The last ones, which led to the finding.
MOST_GROUNDWORK = 5
START_OF_A_DOWNLOAD = 4_000
# By how it was when the grader last judged it, and what the probe finds now.
CHANGES: dict[tuple[str, str], str] = {
    (Result.WORKS, Result.FAILS): "regression",
    (Result.FAILS, Result.WORKS): "repair",
    (Result.WORKS, Result.UNKNOWN): "doubt",  # As when a correction has removed a control.
}


def file_of(grading: Grading, name: str) -> tuple[bytes, str]:
    """A picture or a download's text, and its type."""
    rows = FindingEvidence.objects.filter(finding__in=findings.on_show(grading)).exclude(blob="")
    for blob, content_type in rows.values_list("blob", "content_type"):
        if receipts.name_for(grading, blob) == name:
            content = blobs.read(blob)
            if content_type == TEXT:
                text = content.decode(errors="replace")
                content = Hiding(grading).mask(text, most=LONGEST_DOWNLOAD).encode()
            return content, content_type
    raise Http404


def _compared(moments: list[BlindMoment]) -> BlindMoment | None:
    """Two people's pictures fill the stage already."""
    if not moments or len(moments[-1].pictures) > 1:
        return None
    alone = (each for each in reversed(moments[:-1]) if len(each.pictures) == 1)
    return next((each for each in alone if is_before(each.caption)), None)


class Review:
    def __init__(self, scorecard: Scorecard) -> None:
        self._scorecard, self._grading = scorecard, scorecard.grading
        on_show = findings.on_show(self._grading).select_related("probing__probe")
        self._found: dict[tuple[int | None, int], Finding] = {
            (each.probing.revision_id, each.criterion_id): each
            for each in on_show.defer("probing__log", "probing__probe__script")
        }
        # By round. A recorded correction may bring none, and then the probe has not seen that app.
        self._revisions = {0: self._grading.revision_id}
        for each in scorecard.corrections:
            if each.round:
                self._revisions[each.round] = each.result_id
            if each.round == 1:
                self._revisions[0] = each.asked_of_id

    def present(self) -> BlindFindings:
        grading, marks = self._grading, self._scorecard.marks
        revision = self._revisions.get(grading.round)
        now = {key: self._found.get((revision, mark.criterion_id)) for key, mark in marks.items()}
        absent = [key for key, found in now.items() if not found]
        shown = [self._finding(marks[key], found, absent) for key, found in now.items() if found]
        # Each of the app's looks once, for the ratings.
        looks = {
            each.moments[-1].pictures[0].address: marks[each.key].criterion.title
            for each in shown
            if each.moments and each.result != Result.UNKNOWN
        }
        unfinished = findings.probings_on_show(grading).filter(status__in=UNFINISHED)
        return BlindFindings(
            revision=grading.revision.number if grading.revision else 0,
            round=grading.round,
            is_working=bool(revision) and unfinished.filter(revision=revision).exists(),
            findings=shown,
            looks=[
                BlindMoment(title, [BlindPicture(address, "")]) for address, title in looks.items()
            ],
            groundwork=self._groundwork({each.key for each in shown}),
        )

    @cached_property
    def _hiding(self) -> Hiding:
        return Hiding(self._grading)

    @cached_property
    def _evidence(self) -> dict[int, list[FindingEvidence]]:
        rows = defaultdict(list)
        for row in FindingEvidence.objects.filter(finding__in=self._found.values()):
            rows[row.finding_id].append(row)
        return rows

    def _finding(self, mark: Mark, finding: Finding, absent: list[str]) -> BlindFinding:
        grading, criterion, probing = self._grading, mark.criterion, finding.probing
        rows = self._evidence[finding.pk]
        change, earlier = self._change(mark, finding)
        before = self._moments(earlier)[-1:] if earlier else []
        # A sentence may give the finding of the criterion that it depends on, which may be hidden.
        tells = any(re.search(rf"[Cc]riterion {re.escape(key)}\b", finding.why) for key in absent)
        steps = [row for row in rows if row.kind != Kind.PICTURE]
        moments = self._moments(finding)
        return BlindFinding(
            key=criterion.key,
            result=finding.result,
            why=""
            if tells and finding.result == Result.UNKNOWN
            else self._hiding.mask(finding.why),
            label=MODEL_LABELLED if is_model_labelled(probing.probe.kind) else "",
            # With nothing recorded, it is of the criterion's own mode, as from a smoke test.
            mode=probing.mode if rows or not criterion.mode else criterion.mode,
            receipt=receipts.receipt(grading, criterion.key, finding.result),
            name=receipts.name_for(grading, finding.pk),
            moments=moments,
            steps=[self._step(row) for row in steps[-MOST_STEPS:]],
            steps_left_out=len(steps[:-MOST_STEPS]),
            change=change,
            before=before[0] if before else None,
            compared=_compared(moments),
        )

    def _change(self, mark: Mark, finding: Finding) -> tuple[str, Finding | None]:
        """Since the grader last judged it, and the finding of that time. Their word comes first."""
        now = self._grading.round
        if not now:
            return "", None
        rounds = (*mark.failed_rounds, *mark.passed_rounds)
        judged = max((each for each in rounds if each < now), default=None)
        earlier = self._found.get((self._revisions.get(judged or 0), mark.criterion_id))
        mode, fixed_mode = finding.probing.mode, mark.criterion.mode
        if earlier and not in_the_same_mode(earlier.probing.mode, mode, fixed_mode):
            earlier = None
        was = earlier.result if earlier else ""
        # A false alarm that the grader has overruled is no news when it comes again.
        if was == finding.result or not in_the_same_mode(mark.mode, mode, fixed_mode):
            return "", None
        if finding.result == Result.UNKNOWN and (was != Result.WORKS or self._is_behind(mark)):
            return "", None
        if judged is not None:
            was = Result.WORKS if judged in mark.passed_rounds else Result.FAILS
        change = CHANGES.get((was, finding.result), "")
        return change, earlier if change else None

    def _is_behind(self, mark: Mark) -> bool:
        """Whether it depends on a criterion that the probe could not get past."""
        revision = self._revisions.get(self._grading.round)
        return any(
            found.result != Result.WORKS and mark in self._scorecard.dependents(other)
            for other in self._scorecard.marks.values()
            if (found := self._found.get((revision, other.criterion_id)))
        )

    def _moments(self, finding: Finding) -> list[BlindMoment]:
        """Pictures of different panes that follow each other under one caption belong together."""
        rows = self._evidence[finding.pk]
        has_two = any(row.pane > 1 for row in rows)
        groups: list[tuple[str, dict[int, str]]] = []
        for row in rows:
            if row.kind == Kind.PICTURE and row.blob:
                if not groups or groups[-1][0] != row.text or row.pane in groups[-1][1]:
                    groups.append((row.text, {}))
                groups[-1][1][row.pane] = row.blob
        return [
            BlindMoment(
                self._hiding.mask(caption),
                [
                    BlindPicture(self._address(blob), f"Person {pane}" if has_two and pane else "")
                    for pane, blob in sorted(panes.items())
                ],
            )
            for caption, panes in groups[-MOST_MOMENTS:]
        ]

    def _step(self, row: FindingEvidence) -> BlindStep:
        text = self._hiding.mask(row.text)
        if row.kind == Kind.DOWNLOAD and row.content_type == TEXT:
            with suppress(blobs.DamagedFile):  # The rest is still worth showing.
                whole = blobs.read(row.blob).decode(errors="replace")
                start = self._hiding.mask(whole, most=START_OF_A_DOWNLOAD)
                name, address = file_name(text, row.text), self._address(row.blob)
                return BlindStep(row.kind, row.pane, text, name, start, address)
        return BlindStep(row.kind, row.pane, text)

    def _address(self, blob: str) -> str:
        name = receipts.name_for(self._grading, blob)
        return reverse("finding-file", args=[self._grading.code, name])

    def _groundwork(self, found: set[str]) -> dict[str, dict[str, str]]:
        """For each criterion, those that it rests on and that were tried in the probe's launch."""
        titles = defaultdict(list)
        for key, mark in self._scorecard.marks.items():
            if mark.criterion.layer not in ("environment", "documentation"):
                for other in self._scorecard.dependents(mark):
                    titles[other.criterion.key].append((key, mark.criterion.title))
        return {
            key: dict(needs[-MOST_GROUNDWORK:])
            for key, needs in titles.items()
            if found & dict(needs).keys()
        }
