"""The script that a rubric file or a study file gives a task as its probe."""

import re
from dataclasses import replace

import tomli_w

from benchmark.artifacts.locations import MOST_PROSE, Place
from benchmark.inputs import BadInput
from benchmark.probes import scripts
from benchmark.probes.models import Probe
from benchmark.studies.models import Task
from benchmark.studies.rubric import ProbeSpec, Rubric
from grading.accounts.models import Person
from grading.exchange.text import file_text
from grading.scoring import probes


def with_script(rubric: Rubric, source: str, beside: Place | None) -> Rubric:
    """Reads the file that its probe names, from the folder of `beside`, and checks the script."""
    if not (probe := rubric.probe):
        return rubric
    place = f"{source}, probe"
    if probe.file:
        if not (found := beside and beside.find(probe.file)):
            raise BadInput(
                f"{place}: '{probe.file}' is not there. Give a path that starts from this file's "
                "folder, and import both in one folder or archive. Or put the script's text under "
                "[probe], as 'script'."
            )
        place = found.label
        probe = replace(probe, file="", script=file_text(found.read(MOST_PROSE)))
    script = re.sub(r"\r\n?", "\n", probe.script).strip("\n") + "\n"
    try:
        scripts.check(script, [each.key for each in rubric.criteria])
    except BadInput as error:
        raise BadInput(*(f"{place}: {each}" for each in error.problems)) from error
    return replace(rubric, probe=replace(probe, script=script))


def add_to(task: Task, probe: ProbeSpec, actor: Person | None) -> Probe:
    limit = {"most_seconds": probe.most_seconds} if probe.most_seconds else {}
    kind = Probe.Kind.SCRIPT
    return probes.add_probe(task, actor, name=probe.name, kind=kind, script=probe.script, **limit)


def of_task(task: Task) -> ProbeSpec | None:
    """The script that graders see, or else the first. A built-in one comes back by itself."""
    built_in = [scripts.built_in(name) for name in scripts.built_in_names()]
    own = task.probes.filter(kind=Probe.Kind.SCRIPT).exclude(script__in=["", *built_in])
    probe = own.order_by("-shown", "pk").first()
    return ProbeSpec(probe.name, probe.script, most_seconds=probe.most_seconds) if probe else None


def as_toml(rubric: Rubric) -> str:
    """For the end of a rubric file. The script stands in it, since a download is one file."""
    if not (probe := rubric.probe):
        return ""
    if set(scripts.keys_in(probe.script)) - {each.key for each in rubric.criteria}:
        return "\n# The probe is left out, since its script tries criteria that are not here.\n"
    fields = {"name": probe.name, "most_seconds": probe.most_seconds, "script": probe.script}
    given = {name: value for name, value in fields.items() if value}
    return "\n" + tomli_w.dumps({"probe": given}, multiline_strings=True)
