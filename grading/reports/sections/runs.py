"""The runs behind a figure, each with the notes, evidence and corrections of its failures."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from django.core.paginator import Paginator
from django.http import QueryDict

from benchmark.sandbox.models import FAILED, SmokeTest
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.measures import BUILT_IN, Measure
from grading.reports.data.report import Report
from grading.reports.data.results import RunResult
from grading.reports.data.selection import BATCH, TASK
from grading.reports.evidence import EvidenceOf
from grading.reports.render import wording
from grading.reports.render.links import Links
from grading.reports.sections.content import Builder, Content
from grading.reports.sections.narrowing import NARROWING, Narrowing
from grading.reports.trust.links import ListedFinding
from grading.reports.trust.wording import title as title_of
from grading.scoring.disputes.models import Decision
from grading.scoring.models import Correction, Mark
from grading.scoring.shown_evidence import MarkEvidence

RUNS_PER_PAGE = 25


class ListedMark(NamedTuple):
    criterion: CountedCriterion
    outcome: str
    mark: Mark | None
    decided: bool
    evidence: MarkEvidence
    address: str


@dataclass(frozen=True)
class ListedRun:
    result: RunResult
    marks: list[ListedMark]  # Those that fell short of the best outcome, or that have a note.
    other_marks: list[ListedMark]  # Those of the rest that have evidence.
    other_failures: list[str]
    corrections: list[Correction]
    smoke_tests: list[SmokeTest]
    measure: Measure
    labels: list[str]
    link: str
    findings: list[ListedFinding]  # Those that a figure of a probe counts.

    @property
    def left_out(self) -> str:
        """A run with no marks still counts for a measure that needs none."""
        why = self.result.left_out
        return wording.REASONS[why] if why and not self.measure.counts(self.result) else ""

    @property
    def cost(self) -> str:
        return wording.dollars(self.result.spend.cost)

    @property
    def value(self) -> str:
        """Of the measure, unless it is one that every run shows."""
        if self.measure.name in BUILT_IN:
            return ""
        value = self.measure.read(self.result)
        return wording.UNKNOWN if value is None else wording.value_of(self.measure, value)


def content_for(query: QueryDict, *, with_files: bool) -> Builder:
    def content(report: Report, links: Links) -> Content:
        narrowing = Narrowing(report, query)
        found = narrowing.runs()
        page = Paginator(found, RUNS_PER_PAGE).get_page(query.get("page"))
        extra = {
            "page": page,
            "listed_runs": _listed(list(page), narrowing, links, with_files=with_files),
            "probe": title_of(narrowing.of_probe.probe) if narrowing.of_probe else "",
            "narrowing": [(name, value) for name in NARROWING for value in query.getlist(name)],
        }
        return Content(narrowing.sentence(found), spending=False, extra=extra)

    return content


def _listed(
    runs: list[RunResult], narrowing: Narrowing, links: Links, *, with_files: bool
) -> list[ListedRun]:
    """For one page of runs."""
    gradings, ids = [run.grading_id for run in runs], [run.run_id for run in runs]
    made = Mark.objects.filter(grading__in=gradings).select_related("blocked_by")
    marks = {(each.grading_id, each.criterion_id): each for each in made}
    decisions = Decision.objects.filter(run__in=ids).select_related("mark__blocked_by")
    chosen = {(each.run_id, each.criterion_id): each.mark for each in decisions}
    sent = Correction.objects.filter(grading__in=gradings, state__in=Correction.COUNTED)
    corrections, tests = defaultdict(list), defaultdict(list)
    for each in sent.prefetch_related("criteria"):
        corrections[each.grading_id].append(each)
    failed = SmokeTest.objects.filter(revision__run__in=ids, revision__number=0, status__in=FAILED)
    for test in failed.select_related("revision").order_by("mode"):
        tests[test.revision.run_id].append(test)

    report, is_narrow = narrowing.report, narrowing.is_of_failures
    criteria = {each.key: each for each in report.criteria}
    asked_of = {run.run_id: narrowing.failures_of(run) for run in runs}
    wanted = {criteria[key].id for keys in asked_of.values() for key in keys} if is_narrow else None
    shown_marks = (*marks.values(), *chosen.values())
    of_gradings = {each.grading_id for each in shown_marks}
    evidence = EvidenceOf(report.study, of_gradings, wanted, with_files=with_files)
    evidence.hide_in(chain(shown_marks, *corrections.values()))
    findings = narrowing.of_probe.listed(runs) if narrowing.of_probe else {}
    found = []
    for run in runs:
        listed, rest, asked = [], [], asked_of[run.run_id]
        for key, outcome in run.outcomes.items():
            criterion, decided = criteria[key], key in run.decided
            mark = marks.get((run.grading_id or 0, criterion.id))
            mark = chosen.get((run.run_id, criterion.id)) if decided else mark
            is_telling = outcome != run.scale.best or decided or (mark and mark.note)
            if is_narrow and key not in asked:
                continue
            seen = evidence.mark(mark) if mark else MarkEvidence()
            address = evidence.address(mark.grading_id, criterion.key_in_task) if mark else ""
            row = ListedMark(criterion, outcome, mark, decided, seen, address)
            if is_narrow or is_telling:
                listed.append(row)
            elif seen:
                rest.append(row)
        others = [key for key in run.failed if key not in asked]
        messages = corrections[run.grading_id or 0]
        messages = _about(listed, messages) if is_narrow else messages
        shown = (
            report.measure,
            _labels(report, run),
            links.to_run(run.run_id),
            findings.get(run.run_id, []),
        )
        found.append(ListedRun(run, listed, rest, others, messages, tests[run.run_id], *shown))
    return found


def _labels(report: Report, run: RunResult) -> list[str]:
    several_tasks = len(report.factors.levels[TASK]) > 1
    labels = [*run.levels.items(), (TASK, run.task if several_tasks else ""), (BATCH, run.batch)]
    return [f"{name}: {value}" for name, value in labels if value]


def _about(listed: list[ListedMark], corrections: list[Correction]) -> list[Correction]:
    """Those that name a failure or its blocker. With none, any other may have mended it."""
    ids = {each.criterion.id for each in listed}
    ids |= {each.mark.blocked_by_id or 0 for each in listed if each.mark}
    naming = [each for each in corrections if any(c.pk in ids for c in each.criteria.all())]
    return naming or corrections
