"""study.toml: a study's name, its tasks, and where its runs and tables are."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from django.utils.text import slugify

from benchmark.agents.settings import check as check_agent
from benchmark.artifacts.locations import MOST_PROSE, Place
from benchmark.inputs import BadInput
from benchmark.sandbox.build.task_recipes import by_runtime
from benchmark.sandbox.limits import check_limits
from benchmark.sandbox.task_services import check_services
from benchmark.studies import rubric as rubrics
from grading.exchange.imports import findings
from grading.exchange.imports.mapping import KINDS
from grading.exchange.imports.parsed import ParsedAgent, ParsedImport, ParsedTask
from grading.exchange.imports.task_lists import read_task_list
from grading.exchange.rubric_probes import with_script
from grading.exchange.rubrics import read_toml, rubric_from_file

TABLES = ("factors", "grades", "ratings", "findings")
HOW_TO_READ = ("folders", "columns", "marks", "graders", "scale", "outcomes", "findings_probe")
SETTINGS = ("name", "description", "measure", "withheld_percent")
STUDY_FIELDS = (*SETTINGS, "runs", *TABLES, "tasks", "agents", *HOW_TO_READ)
TASK_FIELDS = ("rubric", "key", "title", "runs", "recipe", "services", "limits", "probe")
AGENT_FIELDS = ("agent", "settings", "levels", "runs")


@dataclass
class StudyFile:
    runs: list[tuple[Place, str]] = field(default_factory=list)  # Each with its task, if named.
    tables: dict[str, Place] = field(default_factory=dict)


def read_study_file(place: Place, parsed: ParsedImport) -> StudyFile:
    content = read_toml(place.read(MOST_PROSE), place.label)
    if "criteria" in content:
        raise BadInput(f"{place.label}: this is a rubric, not a study. Give it as the rubric.")

    top = _Section(content, place.label, STUDY_FIELDS, place, parsed)
    parsed.name, parsed.description = top.text("name"), top.text("description")
    parsed.check_length(place.label, "name", parsed.name, 200)
    study = StudyFile(runs=[(runs, "") for runs in top.places("runs")])
    study.tables = {name: found for name in TABLES if (found := top.place(name, top.text(name)))}
    parsed.measure = top.text("measure")
    parsed.check_length(place.label, "measure", parsed.measure, 120)
    parsed.withheld_percent = top.percent("withheld_percent")
    _how_to_read(top, parsed)
    tasks = content.get("tasks", [])
    if isinstance(tasks, str):
        for task_list in top.places("tasks"):
            read_task_list(task_list, parsed)
        tasks = []
    if not isinstance(tasks, list) or not all(isinstance(task, dict) for task in tasks):
        raise BadInput(f"{place.label}: start each task with a line that says [[tasks]].")
    for number, values in enumerate(tasks, 1):
        section = _Section(values, f"{place.label}, task {number}", TASK_FIELDS, place, parsed)
        runs = section.places("runs")
        try:
            key = _add_task(section, parsed)
        except BadInput as error:
            parsed.problems += error.problems
            parsed.runs_missing = True
        else:
            study.runs += [(each, key) for each in runs]
    agents = content.get("agents", [])
    if not isinstance(agents, list) or not all(isinstance(agent, dict) for agent in agents):
        raise BadInput(f"{place.label}: start each agent with a line that says [[agents]].")
    for number, values in enumerate(agents, 1):
        section = _Section(values, f"{place.label}, agent {number}", AGENT_FIELDS, place, parsed)
        with parsed.noting_problems():
            parsed.agents.append(_agent(section))
    return study


def _how_to_read(top: "_Section", parsed: ParsedImport) -> None:
    if folders := top.text("folders"):
        parsed.choices.setdefault("folders", folders)
    if probe := top.text("findings_probe"):
        parsed.choices.setdefault(findings.CHOICE, probe)
    parsed.scale = top.text("scale")
    if "outcomes" in top.values:
        if parsed.scale:
            raise BadInput(f"{top.source}: 'outcomes' is a whole scale. Remove it, or 'scale'.")
        parsed.scale = json.dumps(top.values["outcomes"], ensure_ascii=False, default=str)
    if not isinstance(words := top.values.get("marks", {}), dict):
        raise BadInput(f"{top.source}: put the words for outcomes under a line that says [marks].")
    parsed.words = _in_lower_case(words)
    if not isinstance(graders := top.values.get("graders", {}), dict):
        raise BadInput(f"{top.source}: put graders' other names under a line that says [graders].")
    named = {slip: name or slip for slip, name in _by_heading(graders)}
    for name in named.values():
        parsed.check_length(top.source, "grader's name", name, 150)
    parsed.same_graders = named | parsed.same_graders
    columns = top.values.get("columns", {})
    for kind, meanings in columns.items() if isinstance(columns, dict) else [("", None)]:
        if kind not in KINDS or not isinstance(meanings, dict):
            raise BadInput(
                f"{top.source}: put the columns of a table under one of these lines: "
                f"{', '.join(f'[columns.{each}]' for each in KINDS)}."
            )
        parsed.columns[kind] = _in_lower_case(meanings)


def _in_lower_case(meanings: dict[str, Any]) -> dict[str, str]:
    return {heading: meaning.lower() for heading, meaning in _by_heading(meanings)}


def _by_heading(meanings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """To TOML, `tests.title` without quotes is a table in a table."""
    for heading, meaning in meanings.items():
        if isinstance(meaning, dict):
            yield from _by_heading(meaning, f"{prefix}{heading}.")
        else:
            yield prefix + heading, str(meaning).strip()


def _agent(section: "_Section") -> ParsedAgent:
    agent, source = section.text("agent"), section.source
    settings, levels = (section.values.get(name, {}) for name in ("settings", "levels"))
    runs = section.values.get("runs", [])
    if not (isinstance(settings, dict) and isinstance(levels, dict) and isinstance(runs, list)):
        raise BadInput(
            f"{source}: give 'settings' and 'levels' as tables, like {{ model = \"name\" }}, "
            "and 'runs' as a list of names."
        )
    try:
        check_agent(agent, settings)
    except BadInput as error:
        raise BadInput(*(f"{source}: {each}" for each in error.problems)) from error
    wanted = {factor.strip().lower(): str(level) for factor, level in levels.items()}
    return ParsedAgent(source, agent, settings, wanted, [str(name) for name in runs])


def _add_task(section: "_Section", parsed: ParsedImport) -> str:
    name = section.text("rubric")
    if name in rubrics.built_in_names():
        rubric = rubrics.built_in(name)
    elif name and (place := section.home.find(name)):
        rubric = rubric_from_file(place.read(MOST_PROSE), place.label, place)
    else:
        raise BadInput(
            f"{section.source}: there is no rubric '{name}'. Set 'rubric' to a file beside "
            f"this one, or to one of: {', '.join(rubrics.built_in_names())}."
        )
    key = slugify(section.text("key"))[:60] or rubric.key
    rubric = replace(rubric, key=key, title=section.text("title") or rubric.title)
    parsed.check_length(section.source, "title", rubric.title, 200)
    problems: list[str] = []
    probe = rubrics.probe_from(section.values.get("probe"), section.source, problems)
    if problems:
        raise BadInput(*problems)
    if probe:
        rubric = with_script(replace(rubric, probe=probe), section.source, section.home)
    if key in parsed.tasks:
        raise BadInput(f"{section.source}: another task has the key '{key}'. Set 'key' for one.")
    parsed.tasks[key] = ParsedTask(rubric, section.source, **_launching(section))
    return key


def _launching(section: "_Section") -> dict[str, Any]:
    source, values = section.source, section.values
    recipe, limits = values.get("recipe", {}), values.get("limits", {})
    services = values.get("services", [])
    for name, table in (("recipe", recipe), ("limits", limits)):
        if not isinstance(table, dict):
            raise BadInput(f"{source}: put the {name} under a line that says [tasks.{name}].")
    if not isinstance(services, list) or not all(isinstance(each, dict) for each in services):
        raise BadInput(f"{source}: start each service with a line that says [[tasks.services]].")
    try:
        check_services(services)
        check_limits(limits)
        return {"recipe": by_runtime(recipe), "services": services, "limits": limits}
    except BadInput as error:
        raise BadInput(*(f"{source}: {each}" for each in error.problems)) from error


class _Section:
    def __init__(
        self,
        values: dict[str, Any],
        source: str,
        fields: tuple[str, ...],
        home: Place,
        parsed: ParsedImport,
    ) -> None:
        self.values, self.source, self.home, self._parsed = values, source, home, parsed
        parsed.problems += [
            f"{source}: '{name}' is not a field. Use {', '.join(fields)}."
            for name in values
            if name not in fields
        ]

    def text(self, name: str) -> str:
        value = self.values.get(name, "")
        if not isinstance(value, str):
            self._parsed.problems.append(f"{self.source}: '{name}' must be text, in quotes.")
            return ""
        return value.strip()

    def percent(self, name: str) -> int | None:
        value = self.values.get(name)
        if value is None or (type(value) in (int, float) and value in range(101)):
            return value and int(value)
        self._parsed.problems.append(
            f"{self.source}: '{name}' must be a whole number from 0 to 100, without quotes."
        )
        return None

    def place(self, name: str, path: str) -> Place | None:
        found = self.home.find(path) if path else None
        if path and not found:
            self._parsed.runs_missing = True
            self._parsed.problems.append(
                f"{self.source}: '{name}' names '{path}', which is not there. Give a path that "
                "starts from this file's folder, and keep both in one archive or upload."
            )
        return found

    def places(self, name: str) -> list[Place]:
        value = self.values.get(name, [])
        paths = value if isinstance(value, list) else [value]
        return [found for path in paths if (found := self.place(name, str(path)))]
