"""Which of a report's runs a figure counts, as the figure's link names them.

| In the address | Keeps the runs |
|---|---|
| `show` | Of each of these kinds, which commas part |
| `failed` | That failed any of these criteria or layers |
| `check` | With a failure within this check's reach |
| `outcome`, `blocked` | With a failure that has this outcome, or is blocked (`yes`) or not (`no`) |
| `reason` | That a lead excluded for this reason |
| `smoke` | Whose smoke test failed for this cause |
| `timed` | With a correction whose times are on record |
| `matched` | That the comparison in the address matches |
| `probe` | Behind a figure of this probe: see `grading.reports.trust.links` |
| `graded` | Graded with the findings `shown` or `withheld` |
| `run` | With these ids |
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from django.http import QueryDict

from benchmark.inputs import BadInput
from benchmark.wording import count
from grading.reports.checks.data import keys_within
from grading.reports.data.correction_times import correction_times
from grading.reports.data.criteria import named_criteria
from grading.reports.data.groups import MARKED
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut, RunResult
from grading.reports.data.smoke import smoke_of
from grading.reports.render import wording
from grading.reports.render.terms import terms_of
from grading.reports.trust.links import PARAMETERS, Asked

NARROWING = (
    *("show", "failed", "check", "outcome", "blocked", "reason", "smoke", "timed", "run"),
    *("matched", "factor", "a", "b", "graded", *PARAMETERS),
)
MOST_NAMED = 3


class RunKind(NamedTuple):
    words: str
    holds: Callable[[RunResult], object]


def kinds_of(report: Report) -> dict[str, RunKind]:
    whole, measure = report.whole, report.measure

    def spends(run: RunResult) -> bool:
        return measure.counts(run) if whole.unmarked else not run.left_out

    def left_out(why: LeftOut) -> RunKind:
        return RunKind(wording.REASONS[why], lambda run: run.left_out is why)

    def has_both_parts(run: RunResult) -> bool:
        total, first = run.comparable_cost, run.delivery_spend.cost
        return not run.left_out and total is not None and first is not None and total >= first

    return {
        "counted": RunKind("counted", lambda run: not run.left_out),
        "marked": RunKind("with marks that count", lambda run: run.left_out in MARKED),
        "measured": RunKind(
            f"with a value for {measure.title}", lambda run: measure.of(run) is not None
        ),
        "perfect": RunKind(
            terms_of(report).perfect, lambda run: not run.left_out and run.first_try_perfect
        ),
        "failing": RunKind(
            f"with a {terms_of(report).failure}", lambda run: run.left_out in MARKED and run.failed
        ),
        "corrected": RunKind("with a correction", lambda run: not run.left_out and run.corrections),
        "priced": RunKind(
            "with a cost", lambda run: spends(run) and run.comparable_cost is not None
        ),
        "split": RunKind("with a cost for the first delivery", has_both_parts),
        "not-comparable": RunKind(
            "whose cost is not comparable", lambda run: spends(run) and not run.cost_comparable
        ),
        "contradicted": RunKind(
            "with a contradicted level",
            lambda run: run.contradicted and run.left_out is not LeftOut.EXCLUDED,
        ),
        "left-out": RunKind("left out", lambda run: not spends(run)),
        **{why.value: left_out(why) for why in LeftOut},
    }


class Narrowing:
    def __init__(self, report: Report, query: QueryDict) -> None:
        self.report, self.query = report, query
        self.shown = list(filter(None, query.get("show", "").split(",")))
        self.outcome, self.blocked = query.get("outcome", ""), query.get("blocked", "")
        self.keys, self.place = self._criteria()
        if self.blocked not in ("", "yes", "no"):
            raise BadInput(f"'blocked' cannot be '{self.blocked}'. Choose from: yes, no.")
        if "check" in query:
            self.blocked = "no"  # A blocked failure is in no check's reach.
        self.is_of_failures = bool(self.place or self.outcome or self.blocked)
        self.of_probe = Asked(report, query) if "probe" in query else None
        self._assisted: dict[int, int] = {}  # Marks by run, if they are what was counted.
        self.kinds = [*self._kinds_shown(), *self._other_kinds()]

    def _criteria(self) -> tuple[set[str], str]:
        """The keys of those whose failures are asked for, and the same in words."""
        if check := self.query.get("check"):
            return keys_within(self.report, check)
        if not (names := self.query.getlist("failed")):
            return {each.key for each in self.report.criteria}, ""
        named = named_criteria(self.report.criteria, names)
        titles = {each.layer: f"the {each.layer} layer" for each in named}
        titles |= {each.key: f"criterion {each.key} ({each.title})" for each in named}
        places = " or ".join(titles.get(name, f"criterion {name}") for name in names)
        places = places if len(names) <= MOST_NAMED else f"criteria {', '.join(names)}"
        return {each.key for each in named}, f"in {places}"

    def _kinds_shown(self) -> Iterator[RunKind]:
        kinds = kinds_of(self.report)
        for name in self.shown:
            if name not in kinds:
                known = ", ".join(kinds)
                raise BadInput(f"There is no kind of run '{name}'. Choose from: {known}.")
            yield kinds[name]

    def _other_kinds(self) -> Iterator[RunKind]:
        def among(ids: Collection[int], words: str) -> RunKind:
            return RunKind(words, lambda run: run.run_id in ids)

        if reason := self.query.get("reason"):
            runs = self.report.study.runs.filter(excluded_because=reason)
            yield among(set(runs.values_list("pk", flat=True)), f"for the reason “{reason}”")
        if cause := self.query.get("smoke"):
            causes = {each.words: each.run_ids for each in smoke_of(self.report).causes}
            yield among(causes.get(cause, ()), f"whose smoke test says “{cause.removesuffix('.')}”")
        if "timed" in self.query:
            yield among(self._timed, "with a timed correction")
        if "matched" in self.query:
            # Late: only these lists pay for importing NumPy.
            from grading.reports.comparing.links import matched_runs

            yield among(*matched_runs(self.report, self.query))
        if self.of_probe:
            yield among(self.of_probe.run_ids, self.of_probe.words)
        if graded := self.query.get("graded"):
            from grading.reports.methods.assistance import runs_graded  # Late, as above.

            run_ids, words, self._assisted = runs_graded(self.report, graded)
            yield among(run_ids, words)
        if ids := set(self.query.getlist("run")):
            yield RunKind("", lambda run: str(run.run_id) in ids)

    @cached_property
    def _timed(self) -> Counter[int]:
        """By run, how many of its corrections have times."""
        return Counter(each.run_id for each in correction_times(self.report) if each.working)

    def failures_of(self, run: RunResult) -> list[str]:
        """The keys of those that are asked for."""
        return [
            key
            for key in run.failed
            if key in self.keys
            and self.outcome in ("", run.outcomes[key])
            and self.blocked in ("", "yes" if key in run.blocked else "no")
        ]

    def runs(self) -> list[RunResult]:
        runs = self.report.whole.results
        if self.is_of_failures:
            runs = list(filter(self.failures_of, self.report.whole.marked))
        for kind in self.kinds:
            runs = list(filter(kind.holds, runs))
        return runs

    def sentence(self, runs: list[RunResult]) -> str:
        """It has the number that the link showed, be that of runs, failures or corrections."""
        words = count(len(runs), "run")
        if kinds := ", ".join(kind.words for kind in self.kinds if kind.words):
            words += f": {kinds}" if self.shown else f" {kinds}"
        if self.is_of_failures:
            words += f"{',' if kinds else ''} with {self._failures(runs)}"
        elif "failing" in self.shown:
            words += f". They have {self._failures(runs)}"
        elif "timed" in self.query:
            timed = sum(self._timed[run.run_id] for run in runs)
            words += f". They have {count(timed, 'timed correction')}"
        elif self.of_probe and (marks := self.of_probe.marks_of(runs)):
            words += f". They have {marks}"
        elif self._assisted:
            assisted = sum(self._assisted[run.run_id] for run in runs)
            words += f". They have {count(assisted, 'mark')} given with a finding on show"
        elif "corrected" in self.shown:
            words += f". They have {count(sum(run.corrections or 0 for run in runs), 'correction')}"
        return f"{words}."

    def _failures(self, runs: list[RunResult]) -> str:
        total = sum(len(self.failures_of(run)) for run in runs)
        words = [count(total, terms_of(self.report).failure), self.place]
        if self.outcome and runs:
            words.append(f"marked “{runs[0].scale.label(self.outcome)}”")
        if self.blocked and "check" not in self.query:
            words.append(f"({'' if self.blocked == 'yes' else 'not '}blocked by another)")
        return " ".join(filter(None, words))
