"""All that is on record about one run: its delivery, each correction, and its gradings."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from django.db.models import Prefetch

from benchmark.agents.models import Sent
from benchmark.artifacts import absent, removals
from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.diffs import Diff, diff_of
from benchmark.artifacts.models import Revision
from benchmark.artifacts.removals import Removal
from benchmark.artifacts.stored_logs import logs_in
from benchmark.probes.models import Probing
from benchmark.sandbox.queries import SmokeResult, smoke_results
from benchmark.studies.models import Criterion, Run, Usage
from benchmark.studies.scales import Scale
from benchmark.studies.spend import Spend
from benchmark.transcripts.actions import fallback_model
from benchmark.transcripts.costs import why_unknown
from benchmark.transcripts.models import Transcript
from benchmark.transcripts.prices import NO_PRICE
from benchmark.transcripts.reading import Reading, read_files
from grading.reports.evidence import EvidenceOf
from grading.scoring.models import Correction, Grading, HistoryEntry, Mark, Rating
from grading.scoring.replies import reply_to
from grading.scoring.shown_evidence import MarkEvidence
from grading.studies.shown_findings import ShownFinding, ShownProbing, shown_probings

Read = TypeVar("Read")
Probed = Mapping[int | None, list[ShownProbing]]  # By revision.


@dataclass(frozen=True)
class Step:
    title: str
    revision: Revision | None
    transcripts: list[Transcript]
    spend: Spend
    correction: Correction | None = None
    probed: list[ShownProbing] = field(default_factory=list)
    damage: set[str] = field(default_factory=set)  # What reading its files has met so far.

    @cached_property
    def reading(self) -> Reading:
        return self._unless_damaged(lambda: read_files(self.transcripts)) or Reading([])

    @property
    def tools(self) -> list[tuple[str, int]]:
        return self.reading.tools.most_common()

    @cached_property
    def why_no_cost(self) -> list[str]:
        if not self.transcripts:
            return []
        run = self.transcripts[0].run
        return why_unknown(self.reading, run.study, model=fallback_model(run))

    @property
    def lacks_price(self) -> bool:
        return NO_PRICE in self.why_no_cost

    @cached_property
    def reply(self) -> str:
        return reply_to(self.correction) if self.correction else ""

    @cached_property
    def logs_inside(self) -> list[str]:
        """Agents' logs that an earlier version left in the artifact."""
        if not (revision := self.revision):
            return []
        logs = self._unless_damaged(lambda: logs_in(revision.artifact).transcripts)
        return [each.path for each in logs or ()]

    @property
    def why_no_files(self) -> str:
        return absent.WHY if self.revision and self.revision.artifact_id == absent.DIGEST else ""

    @cached_property
    def diff(self) -> Diff | None:
        if self.correction is None or self.revision is None or self.why_no_files:
            return None
        parent, after = self.revision.parent, self.revision.artifact
        return self._unless_damaged(lambda: diff_of(parent.artifact if parent else None, after))

    @cached_property
    def left_out(self) -> list[Removal]:
        digest = self.revision.removed if self.revision and self.correction else ""
        paths = self._unless_damaged(lambda: removals.load(digest).paths) or []
        return [each for each in paths if not each.put_back]

    def _unless_damaged(self, read: Callable[[], Read]) -> Read | None:
        """The rest of the run's story can still be told."""
        try:
            return read()
        except DamagedFile as error:
            self.damage.add(str(error))
            return None

    @cached_property
    def smoke(self) -> SmokeResult | None:
        return smoke_results([self.revision.pk]).get(self.revision.pk) if self.revision else None


def probed_revisions(run: Run) -> Probed:
    probed: dict[int | None, list[ShownProbing]] = {}
    for each in shown_probings(run.study, Probing.objects.filter(revision__run=run, trial=False)):
        probed.setdefault(each.probing.revision_id, []).append(each)
    return probed


def first_delivery(run: Run, probed: Probed | None = None) -> Step:
    revision = run.revisions.filter(number=0).select_related("artifact").first()
    usage = run.usages.filter(scope=Usage.Scope.DELIVERY).first()
    return Step(
        "First delivery" if run.task.scale.has_corrections else "Delivery",
        revision,
        list(run.transcripts.filter(owner="")),
        usage.spend if usage else Spend(),
        probed=(probed or {}).get(revision.pk if revision else None, []),
    )


def step_of(correction: Correction, probed: Probed | None = None) -> Step:
    return Step(
        f"Correction {correction.number}",
        correction.result,
        list(correction.transcripts.all()),
        correction.usage.spend if correction.usage else Spend(),
        correction,
        (probed or {}).get(correction.result_id, []),
    )


def step_with(transcript: Transcript) -> Step:
    if not transcript.owner:
        return first_delivery(transcript.run)
    correction = transcript.corrections.first()
    return step_of(correction) if correction else Step("A grading", None, [transcript], Spend())


@dataclass(frozen=True)
class Change:
    entry: HistoryEntry
    before: str
    after: str


class MarkRow(NamedTuple):
    criterion: Criterion
    mark: Mark  # Unsaved, if the grader has said nothing yet.
    evidence: MarkEvidence
    address: str
    # The shown probe's, on the first delivery and on each of the grading's revisions that differs.
    findings: list[tuple[Revision, ShownFinding]]


@dataclass(frozen=True)
class GradingStory:
    grading: Grading
    marks: list[MarkRow]
    steps: list[Step]
    changes: list[Change]
    probed: list[ShownProbing]  # By the probe that graders see.

    @property
    def assistance(self) -> str:
        """Blank where there were no findings to show or to withhold."""
        if any(row.mark.finding_shown for row in self.marks):
            return "Findings shown"
        if not any(each.findings for each in self.probed):
            return ""
        if self.grading.findings == Grading.Findings.WITHHELD:
            return "Findings withheld"
        is_to_come = self.grading.findings and self.grading.state == Grading.State.OPEN
        return "Findings shown" if is_to_come else "No findings shown"


def stories_of(run: Run, probed: Probed | None = None) -> list[GradingStory]:
    criteria, scale = list(run.task.criteria.all()), run.task.scale
    marks = Mark.objects.select_related("blocked_by", "revision")
    corrections = Correction.objects.select_related(
        "result__artifact", "result__parent__artifact", "usage"
    ).prefetch_related("criteria", "transcripts")
    gradings = run.gradings.prefetch_related(
        Prefetch("marks", marks),
        Prefetch("corrections", corrections),
        Prefetch("ratings", Rating.objects.select_related("scale").order_by("scale__position")),
        "history",
    )
    stories, evidence = [], EvidenceOf(run.study, [each.pk for each in gradings], with_files=True)
    for grading in gradings:
        marked = {mark.criterion_id: mark for mark in grading.marks.all()}
        shown = [each for each in criteria if each.pk in marked or not each.retired_at]
        changes = [change_of(entry, scale) for entry in grading.history.all()]
        steps = [step_of(correction, probed) for correction in grading.corrections.all()]
        line = _probed_in(grading, probed or {})
        rows = []
        for each in shown:
            mark = marked.get(each.pk) or Mark(grading=grading, criterion=each)
            address = evidence.address(grading.pk, each.key)
            rows.append(MarkRow(each, mark, evidence.mark(mark), address, _changes_in(line, each)))
        stories.append(GradingStory(grading, rows, steps, changes, line))
    return stories


def _probed_in(grading: Grading, probed: Probed) -> list[ShownProbing]:
    shown = (each for some in probed.values() for each in some if each.probing.probe.shown)
    own = (each for each in shown if each.probing.revision.owner in ("", grading.owner_key))
    return sorted(own, key=lambda each: each.probing.revision.number)


def _changes_in(
    line: list[ShownProbing], criterion: Criterion
) -> list[tuple[Revision, ShownFinding]]:
    found = [(each.probing.revision, own) for each in line if (own := each.of(criterion.pk))]
    return [next(same) for _, same in groupby(found, lambda pair: pair[1].result)]


def change_of(entry: HistoryEntry, scale: Scale | None) -> Change:
    """`scale` is that of the entry's grading, if it has one."""
    before, after = entry.before, entry.after
    if isinstance(after, dict):  # A bulk change keeps what it needs to be taken back.
        after = {name: value for name, value in after.items() if name != "undo"}
    if scale and not scale.has_corrections:
        before, after = _on_scale(before, scale), _on_scale(after, scale)
    if entry.action.endswith("a screenshot"):  # Its digest tells a reader nothing.
        before = after = None
    if isinstance(before, dict) and isinstance(after, dict):
        same = {name for name in before.keys() & after.keys() if before[name] == after[name]}
        before, after = (
            {k: v for k, v in side.items() if k not in same} for side in (before, after)
        )
    return Change(entry, _in_words(before), _in_words(after))


def _on_scale(side: Any, scale: Scale) -> Any:
    """A lead's keys may say little, and there is only the one revision."""
    if not isinstance(side, dict):
        return side
    shown = {name: value for name, value in side.items() if name != "revision"}
    if "outcome" in side:
        shown["outcome"] = scale.label(side["outcome"])
    if "among" in side:
        shown["among"] = [scale.label(key) for key in side["among"]]
    return shown


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        parts = ((name.replace("_", " "), _in_words(each)) for name, each in value.items())
        return "; ".join(f"{name}: {words}" for name, words in parts if words)
    if isinstance(value, list):
        return ", ".join(map(_in_words, value))
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value)


def sent_by_turn(run: Run) -> list[tuple[str, list[Sent]]]:
    """Each turn's name and what it sent to the provider, the agent's own conversation first."""
    turns = defaultdict(list)
    for row in run.sent.all():
        turns[row.owner, row.turn].append(row)
    corrected = any(owner for owner, _ in turns)
    graders = {each.owner_key: each.grader_name for each in run.gradings.all()} if corrected else {}
    delivery = "First delivery" if run.task.scale.has_corrections else "Delivery"
    return [
        (
            f"Correction {turn} by {graders.get(owner) or 'a grader'}" if owner else delivery,
            sorted(rows, key=lambda row: not row.main),
        )
        for (owner, turn), rows in turns.items()
    ]
