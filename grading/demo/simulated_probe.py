"""A probe for the simulated study, with a real one's kinds of error. It changes no mark."""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import timedelta

from benchmark.artifacts import absent, store
from benchmark.artifacts.models import Revision
from benchmark.probes.findings import Found, unknown_behind_failures
from benchmark.probes.models import Finding, Probe, Probing, Result
from benchmark.studies.models import Mode, Run, Task, active_dependencies
from grading.scoring.models import Correction, Grading, Mark, Miss

NAME = "simulated-probe"
NOT_TRIED = {"13"}  # A browser cannot judge documentation.
# By criterion, the chances of passing a failure and of failing a pass. Starting is easy to see.
ERRORS = {"1": (0.03, 0.01), "2": (0.03, 0.01), "7": (0.3, 0.06)}
USUAL_ERRORS = (0.12, 0.008)
CHANCE_OF_UNKNOWN = 0.04
KEPT_HIDDEN = "7"  # After any other miss, the lead shows the findings again at once.
SAVED = 0.6  # Of the time up to a grading's first correction, or its end.
WHY = {
    Result.WORKS: "Simulated: it did as the steps say.",
    Result.FAILS: "Simulated: the steps did not have their effect.",
    Result.UNKNOWN: "Simulated: no control for it was found.",
}


class SimulatedProbe:
    """Its findings are outside ones, so that there is never anything to run."""

    def __init__(self, task: Task, seed: int) -> None:
        self.probe, _ = task.probes.get_or_create(name=NAME, kind=Probe.Kind.OUTSIDE, shown=True)
        self.criteria = {each.key: each for each in task.criteria.all()}
        self.needs = active_dependencies(list(self.criteria.values()))
        self.random = random.Random(f"findings {seed}")
        self.found: list[tuple[Run, dict[str, Found], Grading]] = []
        self.misses: list[Miss] = []

    def assist(
        self,
        marks: Sequence[Mark],
        corrections: Sequence[Correction],
        is_withheld: Callable[[int], bool],
    ) -> None:
        """Call it before these are saved. `is_withheld` takes a run's place in their order."""
        by_grading: dict[int, list[Mark]] = defaultdict(list)
        for mark in marks:
            by_grading[id(mark.grading)].append(mark)
        first_sent = {id(each.grading): each.created_at for each in corrections if each.number == 1}
        known: dict[int, tuple[dict[str, Found], bool]] = {}
        for own in by_grading.values():
            grading = own[0].grading
            if id(grading.run) not in known:
                known[id(grading.run)] = self._find(own), is_withheld(len(known))
                self.found.append((grading.run, known[id(grading.run)][0], grading))
            found, withheld = known[id(grading.run)]
            grading.findings = Grading.Findings.WITHHELD if withheld else Grading.Findings.SHOWN
            if not withheld:
                self._show(own, found)
                until = first_sent.get(id(grading)) or grading.submitted_at or grading.created_at
                grading.created_at += (until - timedelta(seconds=90) - grading.created_at) * SAVED
            self._note_misses(own, found)

    def _find(self, marks: list[Mark]) -> dict[str, Found]:
        found = {}
        for mark in (each for each in marks if each.criterion.key not in NOT_TRIED):
            fails, key = bool(mark.failed_rounds), mark.criterion.key
            missing, alarming = ERRORS.get(key, USUAL_ERRORS)
            errs = self.random.random() < (missing if fails else alarming)
            result = Result.FAILS if fails != errs else Result.WORKS
            if self.random.random() < CHANCE_OF_UNKNOWN:
                result = Result.UNKNOWN
            found[key] = Found(result, WHY[result])
        return unknown_behind_failures(found, self.needs)

    def _show(self, marks: list[Mark], found: dict[str, Found]) -> None:
        hidden = {e.criterion.key for e in self.misses if e.decision == Miss.Decision.HIDE}
        for mark in marks:
            key = mark.criterion.key
            if key in found and key not in hidden and not mark.blocked_by:
                mark.finding_shown = found[key].result

    def _note_misses(self, marks: list[Mark], found: dict[str, Found]) -> None:
        for mark in marks:
            key, grading = mark.criterion.key, mark.grading
            if 0 in mark.failed_rounds and key in found and found[key].result == Result.WORKS:
                miss = Miss(probe=self.probe, criterion=mark.criterion, grading=grading)
                miss.decision = Miss.Decision.HIDE if key == KEPT_HIDDEN else Miss.Decision.SHOW
                miss.created_at = grading.submitted_at or miss.created_at
                self.misses.append(miss)

    def save(self) -> None:
        """After the gradings. A finding is of a revision, so each run gets one with no files."""
        artifact = store.save([], absent.FOLDERS)
        revisions = Revision.objects.bulk_create(
            Revision(run=run, artifact=artifact) for run, *_ in self.found
        )
        probings = Probing.objects.bulk_create(
            Probing(
                probe=self.probe,
                revision=revision,
                status=Probing.Status.DONE,
                mode=Mode.CONTAINER,
                finished_at=grading.created_at - timedelta(hours=1),
            )
            for revision, (*_, grading) in zip(revisions, self.found, strict=True)
        )
        Finding.objects.bulk_create(
            Finding(probing=probing, criterion=self.criteria[key], result=each.result, why=each.why)
            for probing, (_, found, _) in zip(probings, self.found, strict=True)
            for key, each in found.items()
        )
        Miss.objects.bulk_create(self.misses)
