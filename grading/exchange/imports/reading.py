"""Reads all of an import's files, noting every problem on the way."""

from dataclasses import dataclass, field
from typing import Any

from benchmark.artifacts import archives
from benchmark.artifacts.archives import Scratch
from benchmark.artifacts.locations import Place, unreadable
from benchmark.artifacts.zips import open_zip
from benchmark.inputs import BadInput
from benchmark.wording import some
from grading.exchange import checked_zip
from grading.exchange.bundles.detect import HEAD
from grading.exchange.imports import finding_columns, findings, folders, grader_names, grades, marks
from grading.exchange.imports.harnesses.inspect_files import is_log
from grading.exchange.imports.harnesses.inspect_logs import read_logs
from grading.exchange.imports.mapping import read_for
from grading.exchange.imports.parsed import ParsedImport, ParsedRun, filled
from grading.exchange.imports.run_tables import RunRow, read_paths, read_runs_table
from grading.exchange.imports.run_tasks import assign_tasks
from grading.exchange.imports.study_file import TABLES, read_study_file
from grading.exchange.imports.task_columns import is_task_list
from grading.exchange.imports.task_lists import read_task_list
from grading.exchange.progress import counted
from grading.exchange.tables import RUN_COLUMNS, read_table

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class Sources:
    path: Place | None = None
    rubric: Place | str | None = None  # A file, a task's key or a built-in rubric's name.
    factors: Place | None = None
    grades: Place | None = None
    ratings: Place | None = None
    sheet_marks: bool = True  # Without them, sheets still give factors, usage and what is final.
    tasks: Place | None = None
    findings: Place | None = None
    batch: str = ""
    choices: dict[str, Any] = field(default_factory=dict)

    @property
    def names(self) -> str:
        given = (self.path, self.tasks, self.rubric, *(getattr(self, name) for name in TABLES))
        return ", ".join(each if isinstance(each, str) else each.name for each in given if each)


def parse_sources(sources: Sources, parsed: ParsedImport, scratch: Scratch) -> None:
    reading = _Reading(sources, parsed, scratch)
    problems_before = len(parsed.problems)
    try:
        reading.read_runs()
    except BadInput as error:
        parsed.problems += error.problems
        parsed.runs_missing = True
    assign_tasks(parsed, sources.rubric)
    for run in parsed.runs.values():
        parsed.warnings += run.contents.warnings
        for level in run.levels.values():
            parsed.check_length(run.source, "level", level, 200)
        if run.sheet and run.task in parsed.rubrics:
            rubric = parsed.rubrics[run.task]
            marks.add_sheet(run, run.sheet, rubric, parsed, keep_marks=sources.sheet_marks)
    readers = grades.read_grades, grades.read_ratings, findings.read_findings
    for name, read in zip(("grades", "ratings", "findings"), readers, strict=True):
        if place := reading.tables.get(name):
            with parsed.noting_problems():
                read(place, parsed)
    grader_names.warn_of_slips(parsed)
    if parsed.choices.get("folders") and not parsed.layout and not parsed.runs_missing:
        parsed.problems.append(
            "Levels of folders are named, but no runs come from plain folders. Leave out 'folders'."
        )
    if parsed.choices.get(findings.CHOICE) and "findings" not in reading.tables:
        parsed.problems.append("A probe is named, but there is no table of its findings. Give one.")
    has_list = any(each["kind"] == "tasks" for each in parsed.mappings)
    if (parsed.choices.get("scale") or parsed.scale) and not has_list and not parsed.runs_missing:
        parsed.problems.append(
            "A scale is given, but no list of tasks for it. Set 'scale' in the rubric instead."
        )
    if not parsed.rubrics and len(parsed.problems) == problems_before:
        parsed.problems.append(
            "There is nothing to make a study from. Give its runs or its rubric."
        )


def _is_table(place: Place) -> bool:
    if place.file is None or archives.SUFFIX.search(place.name):
        return False
    try:
        if not archives.is_archive(place.file.location) or place.name.lower().endswith(".xlsx"):
            return True
        with place.file.location.open("rb") as packed, open_zip(packed) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except OSError as error:
        raise unreadable(place.label, error) from error
    except archives.DAMAGE:
        return False


def _table_of_artifacts(folder: Place) -> Place | None:
    """A table called runs.*, which says where in the folder each artifact is."""
    for suffix in (*TABLE_SUFFIXES, ".json", ".jsonl", ".md", ".parquet"):
        if place := folder.find(f"runs{suffix}"):
            try:
                table = read_table(place.read(), place.label, any_header=True)
            except BadInput:
                if suffix in TABLE_SUFFIXES:
                    raise
                continue  # Files of these kinds are often no tables.
            if table.column("artifact") is not None:
                return place
    return None


class _Reading:
    def __init__(self, sources: Sources, parsed: ParsedImport, scratch: Scratch) -> None:
        self.sources, self.parsed, self.scratch = sources, parsed, scratch
        given = {name: getattr(sources, name) for name in TABLES}
        self.tables: dict[str, Place] = {name: place for name, place in given.items() if place}
        self.rows: dict[str, RunRow] = {}  # Of the table of factors.
        self.folder: Place | None = None
        self._has_runs = False  # Whether anything but that table gives runs.

    def read_runs(self) -> None:
        path = self.sources.path
        if path and not is_log(path) and not _is_table(path):
            self.parsed.progress("Unpacking" if path.file else "Reading runs", 0, 0)
            path = path.opened(self.scratch)
            path = folders.unwrapped(path, {}).find("study.toml") or path
        places = [(path, "")] if path else []
        # A study file says how to read the tables, and tables name the tasks.
        if path and path.file and path.name.lower().endswith(".toml"):
            study = read_study_file(path, self.parsed)
            places, self.tables = study.runs, study.tables | self.tables
        if self.sources.tasks:
            read_task_list(self.sources.tasks, self.parsed)
        elif path and self.sources.factors and self._is_task_list(path):
            read_task_list(path, self.parsed)
            places = []  # The table of factors gives the runs.
        self._has_runs = bool(places)
        self._read_factors(self.tables.get("factors"))
        if path and not path.file:
            whole, path = path, folders.unwrapped(path, self.rows)
            if path.find(checked_zip.SUMS) and path.find(HEAD):
                raise BadInput(
                    f"{path.label}: this is a bundle that was unpacked or packed again. "
                    "Give the zip file that was exported."
                )
            table = _table_of_artifacts(path)
            path, places = table or path, [(table or whole, "")]
        for place, task in places:
            for run in self._runs_in(place):
                run.task = run.task or task
                self.parsed.add_run(run)
        self._apply_factors()
        if path and not path.file:
            self._mention_tables(path)

    def _is_task_list(self, place: Place) -> bool:
        if not place.file or place.name.lower().endswith(".toml") or is_log(place):
            return False
        return is_task_list(read_for("runs", place, self.parsed, RUN_COLUMNS), self.parsed)

    def _mention_tables(self, folder: Place) -> None:
        rubric = self.sources.rubric
        read = {each.name for each in (*self.tables.values(), rubric) if isinstance(each, Place)}
        files = [child.name for child in folder.children() if child.file]
        tables = [name for name in files if name.lower().endswith(TABLE_SUFFIXES)]
        is_an_app = any(run.source == folder.label for run in self.parsed.runs.values())
        if not is_an_app and (unread := [name for name in tables if name not in read]):
            self.parsed.warnings.append(
                f"{folder.label}: these tables are read only if you give them as the factors, "
                f"grades, ratings or findings: {some(unread)}."
            )

    def _read_factors(self, place: Place | None) -> None:
        if place:
            with self.parsed.noting_problems():
                table = read_for("factors", place, self.parsed, RUN_COLUMNS)
                self.rows = read_runs_table(place, table, self.parsed, "factors")
            self.parsed.runs_missing |= not self.rows

    def _runs_in(self, place: Place) -> list[ParsedRun]:
        if is_log(place):
            return read_logs([place], self.scratch, self.parsed)
        if _is_table(place):
            table = read_for("runs", place, self.parsed, RUN_COLUMNS)
            if finding_columns.is_of_findings(table, self.parsed):
                if self.tables.setdefault("findings", place) is not place:
                    raise BadInput(f"{place.label}: these are findings too. Import one at a time.")
                return []
            rows = read_runs_table(place, table, self.parsed).values()
            for row in counted(rows, "Reading runs", self.parsed.progress):
                self._read_paths(row, row.run)
            return [row.run for row in rows]
        whole = place.opened(self.scratch)
        self.folder = folders.unwrapped(whole, self.rows)
        return folders.read_folder(whole, self.rows, self.scratch, self.parsed)

    def _read_paths(self, row: RunRow, run: ParsedRun) -> None:
        run.contents = read_paths(row, run.contents, self.scratch, self.parsed, self.folder)
        if row.artifact and not run.sheet:
            with self.parsed.noting_problems():
                folders.attach_sheet(run, f"{row.run.source}, {row.artifact}")
            if run.sheet and run.sheet.is_template:
                run.sheet = None

    def _apply_factors(self) -> None:
        parsed, absent = self.parsed, []
        for name, row in self.rows.items():
            if name not in parsed.runs:
                if self._has_runs and name not in parsed.task_of and not row.artifact:
                    absent.append(name)
                    continue
                parsed.add_run(ParsedRun(name, row.run.source))
            run = parsed.runs[name]
            self._read_paths(row, run)
            if row.run.levels:
                run.levels |= {f: v for f, v in row.run.levels.items() if v or f not in run.levels}
                run.source = row.run.source
            run.task = row.run.task or run.task
            measures = run.fields.get("measures", {}) | row.run.fields.get("measures", {})
            run.fields |= row.run.fields | ({"measures": measures} if measures else {})
            run.total = filled(row.run.total, run.total)

        # A sheet speaks only for a run that no table describes, and adds no factor to a table's.
        factors = {factor for row in self.rows.values() for factor in row.run.levels}
        for run in parsed.runs.values():
            if run.sheet and not run.levels:
                levels = run.sheet.levels.items()
                run.levels = {f: level for f, level in levels if f in factors or not factors}
                run.levels_from_sheet = True
            if run.folder_levels:
                given = {factor: level for factor, level in run.levels.items() if level}
                overrules = run.levels_from_sheet and run.folders_are_named
                # What the study knows of a run outranks a guess.
                known = {} if run.folders_are_named else parsed.levels_of.get(run.name, {})
                named = {f: level for f, level in run.folder_levels.items() if f not in known}
                run.levels |= named | ({} if overrules else given)
        if not self.rows:
            return
        source = self.tables["factors"].label
        if absent:
            parsed.warnings.append(
                f"{source}: skipped, since they are not among the runs: {some(absent)}. "
                "To add them with no artifact, import the table itself."
            )
        if unlisted := [name for name in parsed.runs if name not in self.rows]:
            parsed.warnings.append(f"{source}: there is no row for these runs: {some(unlisted)}.")
