"""All that an import has read, as plain data. Nothing here touches the database."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchmark.artifacts.intake import Contents
from benchmark.inputs import BadInput
from benchmark.probes.findings import Found
from benchmark.studies.rubric import Rubric
from benchmark.studies.spend import Spend
from grading.exchange.imports.sheets import Sheet
from grading.exchange.progress import Progress, silent

# Graders' names where a sheet or a table gives none.
SHEET_GRADER = "sheet"
TABLE_GRADER = "imported"


@dataclass
class ParsedTask:
    rubric: Rubric
    source: str
    recipe: dict[str, dict[str, Any]] = field(default_factory=dict)  # By runtime.
    services: list[dict[str, Any]] = field(default_factory=list)
    limits: dict[str, int] = field(default_factory=dict)
    states_scale: bool = False  # A list gave it one, which an unmarked task of the study takes.


@dataclass
class ParsedAgent:
    """For the runs that are named, if any are, and that have all of the levels."""

    source: str
    agent: str
    settings: dict[str, Any]
    levels: dict[str, str]
    runs: list[str]


@dataclass(frozen=True)
class HarnessTask:
    """A task as Harbor or Inspect names it."""

    title: str
    other_names: tuple[str, ...]  # By which the study may have it.
    specification: str = ""


@dataclass
class ParsedRun:
    name: str
    source: str
    task: str = ""
    levels: dict[str, str] = field(default_factory=dict)
    levels_from_sheet: bool = False
    fields: dict[str, Any] = field(default_factory=dict)  # From a table; see `run_fields`.
    total: Spend = field(default_factory=Spend)
    delivery: Spend = field(default_factory=Spend)
    contents: Contents = field(default_factory=Contents)
    sheet: Sheet | None = None
    corrected: bool = False  # Its sheet records a correction.
    folder_levels: dict[str, str] = field(default_factory=dict)  # From the folders above it.
    folders_are_named: bool = False  # By the lead, and not by a guess.
    harness_task: HarnessTask | None = None


@dataclass(slots=True)
class ParsedMark:
    source: str
    outcome: str = ""
    note: str = ""
    reason: str = ""
    blocked_by: str = ""  # A criterion's key.
    worked_in_the_end: bool = False
    regression: bool = False
    mode: str = ""
    finding_shown: str = ""
    as_delivered: str = ""


@dataclass
class ParsedGrading:
    run: str
    grader: str  # Blank for ratings that go to whichever grading was imported first.
    marks: dict[str, ParsedMark] = field(default_factory=dict)
    ratings: dict[str, tuple[int, str]] = field(default_factory=dict)  # Each with its source.
    primary: bool = False
    blind: bool = False
    kind: str = "regular"
    first_delivery_only: bool = False
    findings: str = ""  # Shown or withheld.


class Probed(NamedTuple):
    """What a table calls a revision, and the probe that tried it."""

    run: str
    revision: int
    grading: str
    probe: str


@dataclass
class ParsedProbing:
    source: str  # Its first row.
    kind: str = ""  # The probe's, as an exported table says.
    mode: str = ""
    found: dict[str, Found] = field(default_factory=dict)  # By criterion.
    rows: dict[str, int] = field(default_factory=dict)  # Their numbers, likewise.


@dataclass
class ParsedImport:
    """It starts with the rubrics and runs that the study already has, which files may refer to."""

    rubrics: dict[str, Rubric] = field(default_factory=dict)  # By task key.
    task_of: dict[str, str] = field(default_factory=dict)  # By run name.
    levels_of: dict[str, dict[str, str]] = field(default_factory=dict)  # The study's, by run name.
    factors: set[str] = field(default_factory=set)  # The study's, in lower case.
    measures: set[str] = field(default_factory=set)  # Those that the study's runs came with.
    graders: set[str] = field(default_factory=set)  # Those of the study's gradings.
    same_graders: dict[str, str] = field(default_factory=dict)  # By a spelling, whose it is.
    like_graders: list[dict[str, Any]] = field(
        default_factory=list
    )  # For the preview to ask about.
    choices: dict[str, Any] = field(default_factory=dict)  # How the lead says to read the files.
    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # From a study file.
    words: dict[str, str] = field(default_factory=dict)  # Its outcomes, by a table's word for them.
    scale: str = ""  # From a study file, for tasks whose list names none.
    # How each table and the folders were read, for the preview to show and the lead to change.
    mappings: list[dict[str, Any]] = field(default_factory=list)
    layout: dict[str, Any] = field(default_factory=dict)
    batch: str = ""  # For the runs that are new.
    measure: str = ""  # The main one, for a study that has none.
    harness_measure: str = ""  # The main one, if no task has criteria.
    name: str = ""
    description: str = ""
    tasks: dict[str, ParsedTask] = field(default_factory=dict)
    runs: dict[str, ParsedRun] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)  # To add to runs' notes, by run.
    agents: list[ParsedAgent] = field(default_factory=list)
    # By run, grader and, where a table tells two of one grader's apart, its label for them.
    gradings: dict[tuple[str, str, str], ParsedGrading] = field(default_factory=dict)
    probings: dict[Probed, ParsedProbing] = field(default_factory=dict)
    withheld_percent: int | None = None
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # Whether a file of runs was unreadable, so that any run may seem unknown.
    runs_missing: bool = False
    progress: Progress = silent
    _first_labels: dict[tuple[str, str], str] = field(default_factory=dict)

    @contextmanager
    def noting_problems(self) -> Iterator[None]:
        try:
            yield
        except BadInput as error:
            self.problems += error.problems

    def check_length(self, source: str, kind: str, text: str, longest: int) -> None:
        if len(text) > longest:
            self.problems.append(
                f"{source}: the {kind} '{text[:30]}…' is over {longest} characters. Shorten it."
            )

    def add_run(self, run: ParsedRun) -> None:
        self.check_length(run.source, "run name", run.name, 200)
        if twin := self.runs.get(run.name):
            self.problems.append(
                f"{run.source}: the run '{run.name}' is also in {twin.source}. "
                "Give each run its own name."
            )
        else:
            self.runs[run.name] = run

    def grading(self, run: str, grader: str, label: str = "") -> ParsedGrading:
        grader = self.same_graders.get(grader, grader)
        whose = (run, grader.casefold())
        # A grader's first grading of a run is the same one in files that have no labels.
        is_first = not label or self._first_labels.setdefault(whose, label) == label
        key = (*whose, "" if is_first else label)
        if key not in self.gradings:
            self.gradings[key] = ParsedGrading(run, grader)
        return self.gradings[key]


def filled(spend: Spend, other: Spend) -> Spend:
    """What the first does not know is taken from the other."""
    pairs = zip(spend.amounts, other.amounts, strict=True)
    source = (other if spend.cost is None else spend).cost_source
    return Spend.of([theirs if ours is None else ours for ours, theirs in pairs], source)
