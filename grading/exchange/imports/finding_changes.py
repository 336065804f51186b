"""Which of a table's findings the study lacks or has otherwise, and which probe takes them."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import replace

from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes.findings import Found
from benchmark.probes.models import Probe, Probing
from benchmark.studies.models import Study, active_dependencies
from benchmark.wording import some
from grading.exchange import outside
from grading.exchange.imports.existing import ExistingStudy
from grading.exchange.imports.parsed import ParsedImport, ParsedProbing, Probed
from grading.exchange.imports.probe_changes import ProbeChanges
from grading.exchange.revisions import revisions_of

Kind = Probe.Kind
MOST_CONFLICTS = 20
# A run's name, and the id of a correction's revision. With none, it is the delivery.
Target = tuple[str, int | None]


class FindingChanges:
    def __init__(
        self,
        parsed: ParsedImport,
        existing: ExistingStudy,
        probes: ProbeChanges,
        delivered: Collection[str],
    ) -> None:
        """`delivered` names the runs whose artifacts the import brings."""
        self._parsed, self._existing, self._probes = parsed, existing, probes
        self.conflicts: list[str] = []
        self.warnings: list[str] = []
        self.by_run = Counter[str]()
        self.fileless: list[str] = []  # Runs that need a revision for their findings to be of.
        self._counts = Counter[str]()
        self._changes: list[tuple[Probe, Target, outside.Change]] = []
        self.tallies: list[dict[str, object]] = []
        if not parsed.probings:
            return
        self._read_the_study()
        self._overruled = 0
        for (task, name), probings in self._by_probe().items():
            try:
                self._add(task, self._probe_for(task, name, probings), probings)
            except BadInput as error:
                self.conflicts += error.problems
        self.fileless = sorted(self.by_run.keys() - self._with_revisions - set(delivered))
        del self.conflicts[MOST_CONFLICTS:]
        if self._overruled:
            self.warnings.append(
                "Findings that count as unknown, since their criteria depend on one that fails: "
                f"{self._overruled:,}."
            )

    def counts(self) -> dict[str, int]:
        return dict(self._counts)

    def _read_the_study(self) -> None:
        self._corrected: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)  # By grading.
        self._with_revisions: set[str] = set()
        self._gradings: set[str] = set()
        self._stored: dict[tuple[int, Target], tuple[dict[str, Found], str]] = {}
        if not (study := self._existing.study):
            return
        uids = {key: f"g-{uid}" for key, uid in study.gradings.values_list("owner_key", "uid")}
        self._gradings = set(uids.values())
        targets: dict[int, Target] = {}
        revisions = revisions_of(study)
        for pk, run, number, owner in revisions.values_list("pk", "run__name", "number", "owner"):
            targets[pk] = run, pk if owner else None
            self._with_revisions.add(run)
            if owner:
                self._corrected[run, number][uids.get(owner, "")] = pk
        probings = Probing.objects.filter(revision__in=revisions, trial=False)
        found = outside.stored_in(probings)
        for pk, probe, revision, mode in probings.values_list("pk", "probe", "revision", "mode"):
            if revision in targets:
                self._stored[probe, targets[revision]] = found[pk], mode

    def _by_probe(self) -> dict[tuple[str, str], dict[Target, ParsedProbing]]:
        """By the task's key and the probe's name, as the table first spells it."""
        found: dict[tuple[str, str], dict[Target, ParsedProbing]] = defaultdict(dict)
        spellings: dict[str, str] = {}
        foreign = 0
        for probed, probing in self._parsed.probings.items():
            if probed.grading.startswith("g-") and probed.grading not in self._gradings:
                foreign += len(probing.found)
                continue
            try:
                target = self._target(probed, probing.source)
            except BadInput as error:
                self.conflicts += error.problems
                continue
            name = spellings.setdefault(probed.probe.lower(), probed.probe)
            own = found[self._parsed.task_of[probed.run], name]
            if (twin := own.setdefault(target, probing)) is not probing:
                self.conflicts.append(
                    f"{probing.source}: this is the revision and the probe of {twin.source}, under "
                    "other names. Name them alike."
                )
        if foreign:
            self.warnings.append(
                "Findings that are skipped, since they are for corrections in gradings that this "
                f"study lacks: {foreign:,}. A bundle carries those."
            )
        return found

    def _target(self, probed: Probed, source: str) -> Target:
        run, number, grading, _ = probed
        if not number:
            return run, None
        candidates = self._corrected.get((run, number), {})
        if grading in candidates or (not grading and len(candidates) == 1):
            return run, candidates.get(grading) or next(iter(candidates.values()))
        if not candidates:
            raise BadInput(
                f"{source}: the run '{run}' has no revision {number}. Revision 0 is as delivered, "
                "and each correction makes another."
            )
        raise BadInput(
            f"{source}: revision {number} of '{run}' was made in {some(sorted(candidates))}. Name "
            "its grading in a 'grading' column."
        )

    def _probe_for(self, task: str, name: str, probings: dict[Target, ParsedProbing]) -> Probe:
        """An export's rows for a script or an agent come back under a name of their own."""
        first = next(iter(probings.values()))
        # An agent's findings stay model-labelled, with a probe that has no agent to run.
        kind = Kind.AGENT if first.kind == Kind.AGENT else Kind.OUTSIDE
        probe, copy = self._probes.named(task, name), f"{name[:51]}-imported"
        if probe and probe.kind != Kind.OUTSIDE and not self._has_all(probe, probings):
            is_exported = first.kind in (Kind.SCRIPT, Kind.AGENT)
            if not (is_exported and self._probes.named(task, copy)):
                self._refuse_to_overwrite(probe, probings, may_add=is_exported)
            if not _is_for_imports(probe, kind):
                self.warnings.append(
                    f"The probe '{probe.name}' makes its own findings. The table's go to '{copy}'."
                )
                name, probe = copy, self._probes.named(task, copy)
                if probe and probe.kind != Kind.OUTSIDE:
                    self._refuse_to_overwrite(probe, probings, _is_for_imports(probe, kind))
        return probe or self._probes.add(task, name, kind, first.source)

    def _has_all(self, probe: Probe, probings: dict[Target, ParsedProbing]) -> bool:
        return all(
            key in stored and stored[key].result == found.result
            for target, probing in probings.items()
            for stored in [self._stored_for(probe, target)[0]]
            for key, found in probing.found.items()
        )

    def _refuse_to_overwrite(
        self, probe: Probe, probings: dict[Target, ParsedProbing], may_add: bool
    ) -> None:
        for target, probing in probings.items():
            stored, _ = self._stored_for(probe, target)
            for key, found in probing.found.items():
                if stored[key].result != found.result if key in stored else not may_add:
                    raise BadInput(
                        f"{probing.source}: the probe '{probe.name}' is "
                        f"{'an agent' if probe.kind == Kind.AGENT else 'a script'}, and no table "
                        f"changes its findings, such as that for criterion {key} of '{target[0]}'. "
                        "Give the table's probe another name."
                    )

    def _stored_for(self, probe: Probe, target: Target) -> tuple[dict[str, Found], str]:
        return self._stored.get((probe.pk, target)) or ({}, "")

    def _add(self, task: str, probe: Probe, probings: dict[Target, ParsedProbing]) -> None:
        needs = {each.key: each.depends_on for each in self._parsed.rubrics[task].criteria}
        if (known := self._existing.tasks.get(task)) and known.criteria.all():
            needs = active_dependencies(list(known.criteria.all()))
        results = Counter[str]()
        for target, probing in probings.items():
            stored, mode = self._stored_for(probe, target)
            if probe.kind != Kind.OUTSIDE and stored.keys() >= probing.found.keys():
                continue
            change = outside.change_from(stored, probing.found, needs)
            if probing.mode not in ("", mode):
                change = replace(change, fields={"mode": probing.mode})
            if change:
                self._changes.append((probe, target, change))
                self._counts["finding"] += len(change.found.keys() - stored.keys())
                self._counts["replaced finding"] += len(change.found.keys() & stored.keys())
                self._counts["launch mode"] += not change.found
                self._overruled += len(change.overruled)
                self.by_run[target[0]] += len(change.found)
                results.update(str(each.result) for each in change.found.values())
        if results:
            about = {"task": task, "probe": probe.name, "new": not probe.pk, "shown": probe.shown}
            self.tallies.append(about | dict(results))

    def write(self, study: Study, runs: dict[str, int]) -> None:
        """Once the runs, their revisions and the probes are there."""
        if not self._changes:
            return
        revisions = Revision.objects.filter(run__study=study)
        delivered = dict(revisions.filter(owner="").values_list("run", "pk"))
        still_there = set(revisions.values_list("pk", flat=True))  # A lead can replace a result.
        changes = {
            (probe.pk, revision or delivered[runs[run]]): change
            for probe, (run, revision), change in self._changes
            if not revision or revision in still_there
        }
        outside.write(study, changes)


def _is_for_imports(probe: Probe, kind: str) -> bool:
    return probe.kind == kind == Kind.AGENT and not probe.agent
