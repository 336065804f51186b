import json
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.db import transaction

from benchmark.artifacts import absent
from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes import actions, batch, image, scripts
from benchmark.probes.models import Probe, Probing
from benchmark.studies.models import Study, Task
from grading.exchange import stored_files
from grading.scoring.probes import free_name
from grading.site import probe_output
from grading.site.command import FirstTryCommand, add_format_option, study_named
from grading.site.probe_output import Row
from grading.site.waiting import deliveries, waiting
from grading.studies import probes

ADD_ONE = "Add one with `--script FILE`, or on the study's Probes page."


class Command(FirstTryCommand):
    help = "Have each task's probe try its criteria on the runs, and print the findings."
    example = "probe retro --format json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("slug", metavar="SLUG", help="the study")
        add("--run", metavar="NAME", help="only this run")
        add("--task", metavar="KEY", help="only this task's runs")
        add("--probe", metavar="NAME", help="only this probe")
        add("--again", action="store_true", help="also probe what has findings")
        add("--script", metavar="FILE_OR_NAME", help="first save this as the task's script")
        add("--try", metavar="FOLDER", type=Path, help="save nothing, and write the pictures there")
        add_format_option(parser)

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["slug"])
        revisions = deliveries(study, options["run"], self.warn)
        tasks = _tasks(study, options["task"], options["run"])
        script = scripts.read(options["script"]) if options["script"] is not None else ""
        if script and len(tasks) != 1:
            keys = ", ".join(each.key for each in tasks[:20])
            raise BadInput(f"A script belongs to one task. Name it with --task: {keys}.")
        if script and not image.is_wanted():
            raise BadInput(actions.SWITCHED_OFF)
        name, more = options["probe"], list[str]()
        if options["try"]:
            if not options["run"] or not revisions:
                raise BadInput("A try is made on one run that has an artifact. Name it with --run.")
            rows, more = self.try_on(revisions[0], name, script, options["try"])
        else:
            if script:
                name = self.save(tasks[0], name, script, options["script"]).name
            rows = self.probe_all(tasks, revisions, name, options["again"])
        if options["format"] == "json":
            self.stdout.write(json.dumps({"runs": rows}, indent=2))
        elif rows:
            self.stdout.write("\n".join([probe_output.as_text(rows), *more]))
        self.say_what_is_lacking(rows)

    def save(self, task: Task, name: str | None, script: str, source: str) -> Probe:
        if probe := _script_probe(task, name):
            self.warn(f"Saving the script of the probe '{probe.name}'.")
            return probes.change_probe(probe, None, script=script, paused=False)
        name = name or free_name(task, source if script == scripts.built_in(source) else "script")
        probe = probes.add_probe(task, None, name=name, kind=Probe.Kind.SCRIPT, script=script)
        self.warn(f"Added the probe '{name}'.")
        return probe

    def probe_all(
        self, tasks: list[Task], revisions: list[Revision], name: str | None, again: bool
    ) -> list[Row]:
        chosen = {task: found for task in tasks if (found := _probes_of(task, name))}
        if not chosen:
            raise _no_probe(tasks, name)
        own = {task: [e for e in revisions if e.run.task_id == task.pk] for task in tasks}
        if left_out := sum(len(own[task]) for task in tasks if task not in chosen):
            self.warn(f"Runs left out, their task having no such probe: {left_out}. {ADD_ONE}")
        running = [
            each
            for first, *others in chosen.values()
            for each in (first, *others)
            if actions.can_run(each)
            and (not each.paused or name or (each == first and each.kind == Probe.Kind.SCRIPT))
        ]
        if running and not image.is_wanted():
            raise BadInput(actions.SWITCHED_OFF)
        asked = Probing.objects.filter(probe__in=running, revision__in=revisions, trial=False)
        try:
            with waiting("Probes", self.warn, hidden=not (running and revisions)) as report:
                for each in running:
                    batch.ask_for_missing(each, own[each.task], again=again)
                batch.finish(asked, report)
        finally:  # If it was interrupted, a server must not go on with a paused probe.
            actions.withdraw(asked.filter(probe__paused=True))
        rows = [row for task in chosen for row in probe_output.rows_for(chosen[task][0], own[task])]
        fileless = {each.run.name for each in revisions if each.artifact_id == absent.DIGEST}
        if lacking := {row["run"] for row in rows if not row["status"]} & fileless:
            self.warn(f"Runs left out, having no files here: {len(lacking)}.")
        return sorted((row for row in rows if row["run"] not in lacking), key=lambda e: e["run"])

    def try_on(
        self, revision: Revision, name: str | None, script: str, folder: Path
    ) -> tuple[list[Row], list[str]]:
        task = revision.run.task
        probe = _script_probe(task, name) if script else next(iter(_probes_of(task, name)), None)
        if not (probe or script):
            raise _no_probe([task], name)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise BadInput(f"The folder {folder} cannot be made: {error.strerror}.") from None
        tried = probe or task.probes.create(
            name=free_name(task, "script"), kind=Probe.Kind.SCRIPT, paused=True
        )
        trial = tried.probings.filter(revision=revision, trial=True)
        try:
            actions.try_on(tried, revision, script)
            with waiting("Trying", self.warn) as report:
                batch.finish(trial, report)
            lines = [line for each in trial for line in probe_output.write_evidence(each, folder)]
            return probe_output.rows_for(tried, [revision], trial=True), lines
        finally:
            with transaction.atomic():
                actions.withdraw(trial)
                # A lead may have taken it for a draft of their own meanwhile.
                if not probe and (made := Probe.objects.filter(pk=tried.pk, script="")):
                    stored_files.give_up_findings(probing__probe=tried)
                    made.delete()

    def say_what_is_lacking(self, rows: list[Row]) -> None:
        faults = (row["fault"] for row in rows if row["status"] == Probing.Status.ENVIRONMENT_FAULT)
        for fault in list(dict.fromkeys(faults))[:3]:
            self.warn(f"An environment fault: {fault}")
        if lacking := sum(row["status"] is None for row in rows):
            raise CommandError(
                f"Runs with no findings and no fault: {lacking}. Their probe is paused, or takes "
                "outside findings. Run a paused one with `--probe NAME`, and bring in outside "
                "findings with `firsttry import`."
            )


def _tasks(study: Study, key: str | None, run_name: str | None) -> list[Task]:
    tasks = study.tasks.all() if run_name is None else study.tasks.filter(runs__name=run_name)
    if key is not None and not tasks.filter(key=key):
        keys = ", ".join(each.key for each in tasks[:20])
        whose = f"The run '{run_name}'" if run_name else f"The study '{study.slug}'"
        raise BadInput(f"{whose} has no task '{key}'. Choose from: {keys}.")
    return list((tasks if key is None else tasks.filter(key=key)).prefetch_related("probes"))


def _probes_of(task: Task, name: str | None) -> list[Probe]:
    """First the one whose findings are printed."""
    own = Probe.objects.filter(task=task).select_related("task").order_by("-shown", "pk")
    return [each for each in own if name in (None, each.name) and not probes.is_draft(each)]


def _script_probe(task: Task, name: str | None) -> Probe | None:
    """The one whose script `--script` replaces."""
    found = [each for each in task.probes.all() if each.name == name] if name else []
    if found and found[0].kind != Probe.Kind.SCRIPT:
        raise BadInput(f"The probe '{name}' is no script. Give --probe another name.")
    if not name:
        found = [each for each in task.probes.all() if each.kind == Probe.Kind.SCRIPT]
        if found[1:]:
            names = ", ".join(each.name for each in found)
            raise BadInput(f"The task has several scripts. Name one with --probe: {names}.")
    return next(iter(found), None)


def _no_probe(tasks: list[Task], name: str | None) -> BadInput:
    names = sorted({probe.name for task in tasks for probe in _probes_of(task, None)})
    if names:
        return BadInput(f"There is no probe '{name}'. Choose from: {', '.join(names)}.")
    whose = f"The task '{tasks[0].key}'" if len(tasks) == 1 else "The study"
    return BadInput(f"{whose} has no probe. {ADD_ONE}")
