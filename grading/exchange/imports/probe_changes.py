"""The probes that an import adds to tasks, and the share of runs that it withholds them from."""

from collections import defaultdict

from benchmark.inputs import BadInput
from benchmark.probes.models import Probe
from benchmark.studies.models import Study
from benchmark.studies.rubric import ProbeSpec
from grading.accounts.models import Person
from grading.exchange import outside, rubric_probes
from grading.exchange.imports.existing import ExistingStudy
from grading.exchange.imports.parsed import ParsedImport
from grading.scoring import history, probes


class ProbeChanges:
    def __init__(self, parsed: ParsedImport, existing: ExistingStudy, warnings: list[str]) -> None:
        self._known: dict[str, dict[str, Probe]] = defaultdict(dict)  # By task, and name.
        study = existing.study
        ours = Probe.objects.filter(task__study=study.pk if study else 0)
        for probe in ours.select_related("task"):
            self._known[probe.task.key][probe.name.lower()] = probe
        self._new: list[tuple[str, Probe, ProbeSpec | None]] = []
        # These tasks get their criteria now, and with them any built-in probe.
        self._fresh = [
            key
            for key, task in parsed.tasks.items()
            if key not in existing.tasks or not existing.tasks[key].criteria.all()
            if probes.built_in_for(task.rubric.criteria)
        ]
        for key, task in parsed.tasks.items():
            if not (spec := task.rubric.probe):
                continue
            if not (own := self.named(key, spec.name)):
                if not self._add(key, spec.name, Probe.Kind.SCRIPT, spec).shown:
                    warnings.append(
                        f"{task.source}: the task has another probe, so graders do not see the "
                        f"findings of '{spec.name}' until you choose it on the Probes page."
                    )
            elif own.script.strip() != spec.script.strip():
                warnings.append(
                    f"{task.source}: the study keeps its own probe '{own.name}', which differs. "
                    "Change its script on the Probes page."
                )
        self._withheld = _withheld_change(parsed.withheld_percent, study, warnings)

    def named(self, task: str, name: str) -> Probe | None:
        """One that the import adds has no id until it is written."""
        return self._known[task].get(name.lower())

    def add(self, task: str, name: str, kind: str, source: str) -> Probe:
        """One that only holds a table's findings."""
        if len(self._known[task]) >= outside.MOST_PROBES:
            raise BadInput(
                f"{source}: the task '{task}' would have over {outside.MOST_PROBES} probes. Give "
                "all of one harness's rows the same probe, or leave that column out."
            )
        return self._add(task, name, kind, None)

    def _add(self, task: str, name: str, kind: str, spec: ProbeSpec | None) -> Probe:
        probe = Probe(name=name, kind=kind, shown=all(map(_is_draft, self._known[task].values())))
        self._known[task][name.lower()] = probe
        self._new.append((task, probe, spec))
        return probe

    def counts(self) -> dict[str, int]:
        return {"probe": len(self._new), "withheld share": int(self._withheld is not None)}

    def write(self, study: Study, actor: Person | None) -> None:
        """Once the tasks are there."""
        if self._withheld is not None:
            before, after = (
                {"withheld_percent": n} for n in (study.withheld_percent, self._withheld)
            )
            history.record(study, actor, "changed settings", before=before, after=after)
            study.withheld_percent = self._withheld
            study.save(update_fields=["withheld_percent"])
        if not (self._new or self._fresh):
            return
        tasks = {task.key: task for task in study.tasks.all()}
        for key, probe, spec in self._new:
            if spec:
                probe.pk = rubric_probes.add_to(tasks[key], spec, actor).pk
            else:  # An agent's has no agent, so there is nothing that it could run.
                name, kind, paused = probe.name, probe.kind, probe.kind == Probe.Kind.AGENT
                probe.pk = probes.add_probe(
                    tasks[key], actor, name=name, kind=kind, paused=paused
                ).pk
        for key in self._fresh:
            probes.add_built_in(tasks[key], actor)


def _is_draft(probe: Probe) -> bool:
    return bool(probe.pk) and probe.kind == Probe.Kind.SCRIPT and not (probe.script or probe.shown)


def _withheld_change(percent: int | None, study: Study | None, warnings: list[str]) -> int | None:
    """None if the study's stays as it is."""
    usual = Study._meta.get_field("withheld_percent").get_default()
    own = study.withheld_percent if study else usual
    if percent in (None, own):
        return None
    if study and (own != usual or study.gradings.filter(imported=False).exclude(findings="")):
        warnings.append(
            f"The study goes on withholding findings for {own}% of runs, though the files give "
            f"{percent}%. Change it on the Probes page."
        )
        return None
    return percent
