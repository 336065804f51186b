"""The runs behind a figure of a probe, as an address names them.

| In the address | Names |
|---|---|
| `probe` | The probe, by its key |
| `sample` | Whose marks: `withheld` or `other` |
| `finding` | A key of MARKS or RUNS. With no sample, why runs were left out, or COSTED |
| `criterion`, `reach` | Only this criterion, or those within this check's reach |
| `once` | With `started`, only the criteria that are not on starting the app |
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from django.http import QueryDict

from benchmark.inputs import BadInput
from benchmark.probes.models import Finding
from benchmark.sandbox import known_secrets
from benchmark.wording import count
from grading.reports.checks.data import keys_within
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.report import Report
from grading.reports.data.results import RunResult
from grading.reports.render.links import Links
from grading.reports.trust import wording
from grading.reports.trust.data import Measurement, ProbeTrust, trust_of
from grading.reports.trust.tallies import DEFINITE, FAILURES, MATCHES, WRONG, Match

Known = TypeVar("Known")
LinkTo = Callable[[str], str]  # From a key of MARKS or RUNS.

PARAMETERS = ("probe", "sample", "finding", "criterion", "reach", "once")
# The kinds of cell that each name stands for, and the words for such marks.
MARKS: dict[str, tuple[Collection[str], str]] = {
    "compared": (MATCHES, "set against {}"),
    "failures": (FAILURES, "that failed, set against {}"),
    "failed-by-either": ((*FAILURES, Match.FALSE_ALARM), "that the person or {} failed"),
    "answered": (DEFINITE, "of which {} said works or fails"),
    "wrong": (WRONG, "about which {} was wrong"),
    **{
        match: ([match], words)
        for match, words in {
            Match.CAUGHT: "that failed, caught by {}",
            Match.MISSED: "that failed, missed by {}",
            Match.UNKNOWN_FAILURE: "that failed, of which {} said unknown",
            Match.FALSE_ALARM: "that passed, on which {} raised a false alarm",
            Match.AGREED: "that passed, with which {} agreed",
            Match.UNKNOWN_PASS: "that passed, of which {} said unknown",
        }.items()
    },
    **{
        why: ([why], f"left out for {{}}: {words}") for why, words in wording.MARKS_LEFT_OUT.items()
    },
}
# Some of a measurement's runs, and the words for them.
RUNS = {
    "fitted": (attrgetter("fitted"), "with marks from before the last change of {}"),
    "earlier-version": (attrgetter("outdated"), "with findings of an earlier version of {}"),
    "disputed": (attrgetter("disputed"), "where one grader failed what another and {} passed"),
    "final": (attrgetter("final"), "with a final artifact, set against {}"),
}
COSTED, STARTED = "costed", "started"


def to_marks(
    links: Links,
    found: Measurement,
    finding: str,
    levels: Mapping[str, str] | None = None,
    **place: str,
) -> str:
    named = {"probe": found.probe.key, "sample": found.sample.value, "finding": str(finding)}
    return links.to_runs(levels, (), **named, **place)


def to_probed(links: Links, probe: ProbeTrust, why: str) -> str:
    return links.to_runs(probe=probe.key, finding=str(why))


class ListedFinding(NamedTuple):
    criterion: CountedCriterion
    words: str
    result: str  # Blank if it has no finding.
    why: str


class Asked:
    def __init__(self, report: Report, query: QueryDict) -> None:
        self.report = report
        self.probe = _one_of({each.key: each for each in trust_of(report)}, query, "probe")
        self.cells: dict[int, dict[str, str]] = {}  # By run: those that are asked for.
        self.run_ids: Collection[int]
        self._marks = ""
        finding, named = query.get("finding", ""), wording.named(self.probe)
        if finding == COSTED:
            self.run_ids, self.words = self.probe.costs, f"with a cost on record for {named}"
            return
        if "sample" not in query:
            self.run_ids = _one_of(self.probe.left_out, query, "finding")
            why = _one_of(wording.RUNS_LEFT_OUT, query, "finding")
            self.words = f"left out for {named}: {why}"
            return
        found = _one_of(self.probe.samples, query, "sample")
        if finding in RUNS:
            runs_of, words = RUNS[finding]
            self.run_ids = runs_of(found)
            self.words = f"{wording.GRADED[found.sample]}, {words.format(named)}"
            return
        kinds, words = _one_of(MARKS, query, "finding")
        keys, place = self._criteria(query)
        for run_id, cells in found.cells.items():
            if own := {k: kind for k, kind in cells.by_key.items() if kind in kinds and k in keys}:
                self.cells[run_id] = own
        self.run_ids, self.words = self.cells, wording.GRADED[found.sample]
        self._marks = place + words.format(named)

    def _criteria(self, query: QueryDict) -> tuple[Collection[str], str]:
        criteria = {each.key: each for each in self.report.criteria}
        if "criterion" in query:
            one = _one_of(criteria, query, "criterion")
            return {one.key}, f"in criterion {one.key} ({one.title}) "
        if "reach" in query:
            keys, words = keys_within(self.report, query.get("reach", ""))
            return keys, f"{words} "
        if "once" in query:
            words = _one_of(
                {STARTED: "in criteria that are not on starting the app "}, query, "once"
            )
            return self.probe.beyond_starting, words
        return criteria, ""

    def marks_of(self, runs: Sequence[RunResult]) -> str:
        """With the number that the link showed. Blank if it counted only runs."""
        total = sum(len(self.cells.get(run.run_id, ())) for run in runs)
        return self._marks and f"{count(total, 'mark')} {self._marks}"

    def listed(self, runs: Sequence[RunResult]) -> dict[int, list[ListedFinding]]:
        """For one page of runs."""
        ids = [run.run_id for run in runs if run.run_id in self.cells]
        stored = Finding.objects.filter(
            probing__probe__in=list(self.probe.by_task.values()),
            probing__trial=False,
            probing__revision__number=0,
            probing__revision__run__in=ids,
        ).values_list("probing__revision__run", "criterion", "result", "why")
        secrets = known_secrets.of_runs(ids)
        said = {(run, pk): (result, secrets.hide(why)) for run, pk, result, why in stored}
        criteria = {each.key: each for each in self.report.criteria}
        found = defaultdict(list)
        for run_id in ids:
            for key, kind in self.cells[run_id].items():
                words = wording.MATCHES.get(kind) or "Left out"
                finding = said.get((run_id, criteria[key].id), ("", ""))
                found[run_id].append(ListedFinding(criteria[key], words, *finding))
        return found


def _one_of(known: Mapping[Any, Known], query: QueryDict, name: str) -> Known:
    if (asked := query.get(name, "")) not in known:
        cure = f"Choose from: {', '.join(known)}." if known else "These runs have none."
        raise BadInput(f"There is no {name} '{asked}'. {cure}")
    return known[asked]
