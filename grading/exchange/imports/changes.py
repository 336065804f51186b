"""What an import would add to a study. To replace any but outside findings is a conflict."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.intake import Contents
from benchmark.artifacts.models import Revision
from benchmark.artifacts.removals import no_longer_transcripts
from benchmark.artifacts.repairs import Repairs
from benchmark.inputs import BadInput
from benchmark.sandbox.build.task_recipes import by_runtime
from benchmark.sandbox.task_services import by_name, check_services
from benchmark.studies.actions import joining, level_key, rubric_of
from benchmark.studies.labels import checked_measures, measure_name
from benchmark.studies.models import Run, Task, Usage
from benchmark.studies.rubric import Rubric
from benchmark.studies.scales import Scale
from benchmark.studies.spend import AMOUNTS, CostSource, Spend
from benchmark.wording import some
from grading.exchange import run_fields
from grading.exchange.imports import sheets
from grading.exchange.imports.agent_changes import agent_changes
from grading.exchange.imports.existing import CURE, ExistingStudy
from grading.exchange.imports.finding_changes import FindingChanges
from grading.exchange.imports.grader_names import corrected_slips
from grading.exchange.imports.grading_changes import grading_changes
from grading.exchange.imports.marks import JUDGED
from grading.exchange.imports.parsed import (
    SHEET_GRADER,
    ParsedImport,
    ParsedRun,
    ParsedTask,
    filled,
)
from grading.exchange.imports.probe_changes import ProbeChanges
from grading.reports.data.measures import BUILT_IN
from grading.reports.data.selection import match

UNKNOWN = Spend()


@dataclass
class RunChange:
    name: str
    task: str
    existing: Run | None
    levels: dict[str, str] = field(default_factory=dict)
    usages: dict[str, Spend] = field(default_factory=dict)  # By scope.
    contents: Contents = field(default_factory=Contents)
    fields: dict[str, Any] = field(default_factory=dict)  # The plain ones that it sets.

    @property
    def final(self) -> bool:
        return bool(self.fields.get("final"))

    def add_notes(self, remarks: list[str]) -> None:
        notes = self.fields.get("notes", self.existing.notes if self.existing else "")
        if new := [each for each in dict.fromkeys(remarks) if each not in notes]:
            self.fields["notes"] = "\n\n".join([notes, *new]).strip()


class Changes:
    def __init__(self, parsed: ParsedImport, existing: ExistingStudy) -> None:
        self.existing, self.task_of, self._batch = existing, parsed.task_of, parsed.batch
        self._rubrics = parsed.rubrics
        self.conflicts: list[str] = []
        self.warnings: list[str] = []
        self.repairs = Repairs()
        self._sheets_factors = {existing.names.present(name)[0] for name in sheets.FACTORS.values()}
        self._kept_notes: list[str] = []
        self._kept_levels: list[str] = []
        self.given_criteria: dict[str, Rubric] = {}
        self._batches: dict[str, dict[str, Any]] = {}
        self._relabelled: list[str] = []
        self._kept_flags: dict[str, list[str]] = {}
        self.rescaled: dict[Scale, list[Task]] = {}
        self.tasks = list(filter(None, map(self._task, parsed.tasks.values())))
        self.gradings = grading_changes(parsed, existing, self.conflicts)
        self.slips = corrected_slips(parsed, existing)
        self.warnings += [
            f"The marks that the study has by '{slip}' are by '{name}' in these files, so the "
            "two are merged into one grader. The preview can keep them apart."
            for slip, name in self.slips.items()
        ]
        self._newly_marked = {each.new.run for each in self.gradings if each.new.marks}
        runs = [self._run(run) for run in parsed.runs.values()]
        runs += [
            RunChange(name, self.task_of[name], existing.runs[name])
            for name in parsed.remarks
            if name not in parsed.runs
        ]
        for run in runs:
            run.add_notes(parsed.remarks.get(run.name, []))
        self.agents = agent_changes(parsed, existing, self.conflicts, self.warnings)
        self.measure = _measure_change(parsed, existing, self.conflicts, self.warnings)
        self.probes = ProbeChanges(parsed, existing, self.warnings)
        delivered = {run.name for run in runs if run.contents.entries}
        self.findings = FindingChanges(parsed, existing, self.probes, delivered)
        self.conflicts += self.findings.conflicts
        self.warnings += self.findings.warnings
        self.runs = [
            run
            for run in runs
            if not run.existing
            or any((run.levels, run.usages, run.fields))
            or any((run.contents.entries, run.contents.transcripts))
        ]
        for kind, names in (("notes", self._kept_notes), ("levels", self._kept_levels)):
            if names:
                self.warnings.append(
                    f"These runs keep the {kind} that they have, though their sheets give others: "
                    f"{some(names)}."
                )
        if self._relabelled:
            self.warnings.append(
                f"These runs join the batch '{self._batch}', though their table names another: "
                f"{some(self._relabelled)}."
            )
        self.warnings += [
            f"These runs keep the '{name}' that they have, though the table differs: {some(names)}."
            for name, names in self._kept_flags.items()
        ]

    def counts(self) -> dict[str, int]:
        """By the name of one such thing. Empty if nothing would change."""
        counts = Counter[str]()
        for task in self.tasks:
            counts["task"] += task.rubric.key not in self.existing.tasks
            counts["recipe"] += len(task.recipe)
            counts["service"] += len(task.services)
            counts["limit"] += len(task.limits)
        counts["rubric"] = len(self.given_criteria)
        counts["changed scale"] = sum(map(len, self.rescaled.values()))
        counts["merged grader"] = len(self.slips)
        counts["run"] = sum(not run.existing for run in self.runs)
        counts["artifact"] = sum(bool(run.contents.entries) for run in self.runs)
        counts["transcript"] = sum(len(run.contents.transcripts) for run in self.runs)
        counts["repaired file"] = len(self.repairs.sources)
        counts["agent assignment"] = len(self.agents)
        counts["grading"] = sum(not grading.existing for grading in self.gradings)
        counts["mark"] = sum(len(grading.new.marks) for grading in self.gradings)
        counts["rating"] = sum(len(grading.new.ratings) for grading in self.gradings)
        for run in self.runs:
            if run.existing:  # A new run's are part of the run.
                counts["level"] += len(run.levels)
                counts["usage record"] += len(run.usages)
                counts["run note"] += "notes" in run.fields
                counts["run field"] += len(run.fields.keys() - {"notes", "final", "measures"})
                measured = run.fields.get("measures", {})
                counts["measured value"] += len(measured.keys() - run.existing.measures.keys())
        filled_in = (each for each in self.gradings if each.existing)
        counts["assistance record"] = sum(bool(each.new.findings) for each in filled_in)
        counts.update(self.probes.counts() | self.findings.counts())
        counts["main measure"] = bool(self.measure and self.existing.tasks)
        return dict(+counts)

    def _conflict(self, source: str, what: str, given: object, existing: object) -> None:
        self.conflicts.append(
            f"{source}: {what} is {given!r}, but the study has {existing!r}. {CURE}"
        )

    def _task(self, task: ParsedTask) -> ParsedTask | None:
        """A new task, or one of the study's with only what it lacks."""
        existing = self.existing.tasks.get(task.rubric.key)
        if existing is None:
            return task
        rubric = rubric_of(existing)
        if task.states_scale and rubric.criteria and rubric.scale != task.rubric.scale:
            rubric = replace(rubric, scale=task.rubric.scale)
            if existing.pk in self.existing.marked_tasks:
                self.conflicts.append(
                    f"{task.source}: the study's task '{existing.key}' has marks, so it keeps its "
                    "scale. Leave it out, or give it another key to add it as a new task."
                )
            self.rescaled.setdefault(rubric.scale, []).append(existing)
        if task.rubric.criteria and not (rubric.criteria or rubric.ratings):
            self.given_criteria[existing.key] = task.rubric  # A harness's task has none at first.
        elif _scoring(rubric) != _scoring(task.rubric):
            self.conflicts.append(
                f"{task.source}: its criteria, layers, weights, scale or ratings are not those "
                f"of the study's task '{existing.key}'. "
                "Give it another key to add it as a new task."
            )
        elif (rubric.criteria, rubric.ratings) != (task.rubric.criteria, task.rubric.ratings):
            self.warnings.append(f"{task.source}: the study keeps its own wording of this rubric.")

        def lacking(
            what: str, given: Mapping[str, Any], known: Mapping[str, Any]
        ) -> dict[str, Any]:
            for name in given:
                if known.get(name, given[name]) != given[name]:
                    self._conflict(task.source, f"{what} '{name}'", given[name], known[name])
            return {name: value for name, value in given.items() if name not in known}

        recipe = lacking("the recipe for", task.recipe, by_runtime(existing.recipe))
        limits = lacking("the limit", task.limits, existing.limits)
        services = [
            *lacking("the service", by_name(task.services), by_name(existing.services)).values()
        ]
        try:
            check_services([*existing.services, *services])
        except BadInput as error:
            self.conflicts.append(f"{task.source}: with the study's own services: {error}")
        if recipe or services or limits:
            return replace(task, recipe=recipe, services=services, limits=limits)
        return None

    def _run(self, run: ParsedRun) -> RunChange:
        existing = self.existing.runs.get(run.name)
        run_id = existing.pk if existing else 0
        change = RunChange(run.name, run.task, existing)
        if existing and run.task:
            task = next(
                key for key, each in self.existing.tasks.items() if each.pk == existing.task_id
            )
            if task != run.task:
                self._conflict(run.source, f"the task of '{run.name}'", run.task, task)
        change.levels = self._levels(run, self.existing.levels.get(run_id, {}), is_new=not existing)
        change.usages = self._usages(run, run_id)
        change.contents = self._contents(run, run_id)
        change.fields = self._fields(run, existing)
        if notes := run.sheet.prose if run.sheet else "":
            if not existing or not existing.notes:
                change.fields["notes"] = notes
            elif notes not in existing.notes:
                self._kept_notes.append(run.name)

        # It is decided when the second of the two arrives, so that a lead's own choice stands.
        sheet = [g for g in self.existing.gradings.get(run.name, []) if g.grader == SHEET_GRADER]
        failed = any(mark[0] in JUDGED[1:] for grading in sheet for mark in grading.marks.values())
        rubric = self._rubrics.get(run.task)
        if change.contents.entries:
            if run.corrected or (failed and rubric and rubric.scale.has_corrections):
                change.fields["final"] = True
        elif existing and run.corrected and run_id in self.existing.revisions:
            sheet_is_new = run.name in self._newly_marked or "notes" in change.fields
            if not existing.final and (sheet_is_new or change.usages):
                change.fields["final"] = True
        return change

    def _fields(self, run: ParsedRun, existing: Run | None) -> dict[str, Any]:
        """Blank text is filled in. A flag is never blank, so that of an existing run stands."""
        fields: dict[str, Any] = {}
        stated = dict(run.fields)
        if measures := self._measures(run, stated.pop("measures", {}), existing):
            fields["measures"] = measures
        if self._batch:
            other = stated.pop("batch", self._batch) != self._batch
            if not existing:
                fields["batch"] = self._batch
                self._relabelled += [run.name] if other else []
        for name, given in stated.items():
            known = getattr(existing, name) if existing else run_fields.BY_NAME[name].default
            if given == known or (name == "notes" and given in known):
                continue
            if name == "batch" and level_key(given) == level_key(known):
                continue
            if not existing or known == "":
                fields[name] = given
            elif isinstance(known, bool):
                self._kept_flags.setdefault(name, []).append(run.name)
            else:
                self._conflict(run.source, f"the {name} of '{run.name}'", given, known)
        if not existing and self.existing.study and (batch := fields.get("batch")):
            if batch not in self._batches:
                self._batches[batch] = joining(self.existing.study, batch)
            return fields | self._batches[batch]
        return fields

    def _measures(
        self, run: ParsedRun, given: dict[str, float], existing: Run | None
    ) -> dict[str, float]:
        """All that the run will have, or none if it gains none."""
        known: dict[str, float] = existing.measures if existing else {}
        given = {measure_name(name): value for name, value in given.items()}
        for name in sorted(given.keys() & known.keys()):
            if not math.isclose(given[name], known[name], rel_tol=1e-12):
                self._conflict(run.source, f"the {name} of '{run.name}'", given[name], known[name])
        if given.keys() <= known.keys():
            return {}
        try:
            return checked_measures(given | known)
        except BadInput as error:
            self.conflicts += [f"{run.source}: {problem}" for problem in error.problems]
            return {}

    def _levels(self, run: ParsedRun, existing: dict[str, str], is_new: bool) -> dict[str, str]:
        names, given = self.existing.names, dict[str, str]()
        for heading, spelling in run.levels.items():
            factor, level = names.present(heading, spelling)
            if level and given.get(factor, "") not in ("", level):
                self.conflicts.append(
                    f"{run.source}: '{heading}' and another column are both the study's factor "
                    f"'{factor}', and they differ. Keep one."
                )
            given[factor] = given.get(factor) or level
        differing = {f: level for f, level in given.items() if level and level != existing.get(f)}
        if run.levels_from_sheet and existing.keys() - self._sheets_factors:
            # A table gave them, and a table overrules a sheet.
            self._kept_levels += [run.name] if differing else []
            return {}
        for factor in sorted(differing.keys() & existing.keys()):
            self._conflict(
                run.source, f"the {factor} of '{run.name}'", differing[factor], existing[factor]
            )
        return given if is_new else differing

    def _usages(self, run: ParsedRun, run_id: int) -> dict[str, Spend]:
        usages = {}
        for scope, given in ((Usage.Scope.DELIVERY, run.delivery), (Usage.Scope.TOTAL, run.total)):
            usage = self.existing.usages.get((run_id, scope))
            # A person's figures take the place of those worked out from transcripts.
            existing = usage.spend if usage and not usage.from_transcripts else UNKNOWN
            for name, value, known in zip(AMOUNTS, given.amounts, existing.amounts, strict=True):
                if None not in (value, known) and not math.isclose(value, known, rel_tol=1e-12):
                    what = f"the {scope} {name.replace('_', ' ')} of '{run.name}'"
                    self._conflict(run.source, what, value, known)
            merged = filled(existing, Spend.of(given.amounts, CostSource.IMPORTED.value))
            if merged != existing:
                usages[scope.value] = merged
        return usages

    def _contents(self, run: ParsedRun, run_id: int) -> Contents:
        contents, revision = run.contents, self.existing.revisions.get(run_id)
        given = {each.blob: each for each in contents.transcripts}
        known = {blob for blob in given if (run_id, blob) in self.existing.transcripts}
        self.repairs.look_at(contents, known)
        if revision and contents.entries:
            known |= self._compare(run, revision)
        transcripts = [each for blob, each in given.items() if blob not in known]
        return replace(
            contents, entries=[] if revision else contents.entries, transcripts=transcripts
        )

    def _compare(self, run: ParsedRun, revision: Revision) -> set[str]:
        """Returns the blobs that a lead has said are the app's, and no transcripts."""
        try:
            stored, removed = self.repairs.read(revision, run.contents)
        except DamagedFile:
            self.conflicts.append(
                f"{run.source}: the stored list of the files of '{run.name}' is damaged, and "
                "these files do not give the same list. Import a bundle of the study, or restore "
                "a backup."
            )
            return set()
        differing, lacking = run.contents.differences(stored)
        if differing:
            self.conflicts.append(
                f"{run.source}: the artifact of '{run.name}' differs from the study's, in "
                f"{some(differing)}. An artifact never changes: give this run another name."
            )
        elif lacking:
            self.warnings.append(
                f"{run.source}: '{run.name}' keeps the artifact that it has, which lacks "
                f"{some(lacking)}. To have it whole, import it under another name, and exclude "
                "this run."
            )
        return no_longer_transcripts(removed)


def _scoring(rubric: Rubric) -> object:
    criteria = {each.key: (each.layer, each.weight) for each in rubric.criteria}
    return rubric.scale, criteria, {each.key for each in rubric.ratings}


def _measure_change(
    parsed: ParsedImport, existing: ExistingStudy, conflicts: list[str], warnings: list[str]
) -> str:
    """The main measure that the import gives the study. Blank if it stays as it is."""
    if not parsed.measure or parsed.runs_missing:
        return ""
    known = _measures(parsed, existing)
    name = match(parsed.measure, known) or match(parsed.measure.partition(":")[2], known)
    if existing.measure:
        if existing.measure != (name or parsed.measure):
            warnings.append(
                f"The study keeps its main measure, '{existing.measure}', though the files give "
                f"'{parsed.measure}'. Change it in the study's settings."
            )
        return ""
    if name is None and (parsed.runs or existing.runs):
        conflicts.append(
            f"The main measure is '{parsed.measure}', which no run has. Set 'measure' in the "
            f"study file to one of: {some(known, 20)}."
        )
    return name or parsed.measure


def _measures(parsed: ParsedImport, existing: ExistingStudy) -> list[str]:
    """By the names that reports give them."""
    ratings = {each.key for rubric in parsed.rubrics.values() for each in rubric.ratings}
    numbers = {name for run in existing.runs.values() for name in run.measures}
    numbers |= {name for run in parsed.runs.values() for name in run.fields.get("measures", ())}
    known: list[str] = [*BUILT_IN]
    for kind, names in (("rating", ratings), ("measure", numbers)):
        known += [f"{kind}:{name}" if name in known else name for name in sorted(names)]
    return known
