"""What an import adds, or would add, as plain data that can be kept as JSON."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from benchmark.studies.rubric import Rubric
from benchmark.studies.scales import Scale
from benchmark.wording import count, dollars
from grading.exchange.imports.changes import Changes
from grading.exchange.imports.parsed import ParsedImport

MOST_RUNS = 200
MOST_LEVELS = 40


@dataclass(frozen=True)
class Summary:
    added: dict[str, int]  # By the name of one such thing. Empty if nothing changed.
    final: int = 0  # How many artifacts already have fixes in them, by their sheets.
    warnings: list[str] = field(default_factory=list)
    sheets: int = 0
    factors: list[dict[str, Any]] = field(default_factory=list)
    near_misses: list[dict[str, Any]] = field(default_factory=list)
    runs: list[dict[str, Any]] = field(default_factory=list)  # The first of those that it touches.
    more_runs: int = 0
    removed: list[dict[str, Any]] = field(default_factory=list)  # Left out of the new artifacts.
    is_bundle: bool = False  # Then its runs and levels have only names.
    mappings: list[dict[str, Any]] = field(default_factory=list)
    layout: dict[str, Any] = field(default_factory=dict)
    tasks: list[dict[str, Any]] = field(default_factory=list)  # The first of the new ones.
    more_tasks: int = 0
    has_tasks: bool = False  # Whether the study would have several.
    criteria: int = 0  # Of all the new tasks.
    measures: list[dict[str, Any]] = field(default_factory=list)
    main_measure: str = ""  # If the import sets it.
    batches: list[dict[str, Any]] = field(default_factory=list)
    graders: list[dict[str, Any]] = field(default_factory=list)  # Names that may be one's.
    probes: list[dict[str, Any]] = field(default_factory=list)  # Their findings, by result.
    rescaled: list[str] = field(default_factory=list)  # A sentence for each new scale.

    @property
    def phrases(self) -> list[str]:
        return [count(number, name) for name, number in self.added.items()]


def summarise(parsed: ParsedImport, changes: Changes) -> Summary:
    levels = _levels(changes)
    marks = Counter[str]()
    for grading in changes.gradings:
        marks[grading.new.run] += len(grading.new.marks)
    found = changes.findings.by_run
    names = list(dict.fromkeys([*(run.name for run in changes.runs), *marks, *found]))
    tasks = [each.rubric for each in changes.tasks if each.rubric.key not in changes.existing.tasks]
    measures = _tally(name for run in changes.runs for name in run.fields.get("measures", ()))
    return Summary(
        added=changes.counts(),
        final=sum(
            run.final and not parsed.runs[run.name].fields.get("final") for run in changes.runs
        ),
        warnings=[*parsed.warnings, *changes.warnings],
        sheets=sum(bool(run.sheet) for run in parsed.runs.values()),
        factors=[_factor(name, counts, changes) for name, counts in levels.items()],
        near_misses=[
            {"factor": factor, "levels": pair}
            for factor, counts in levels.items()
            for pair in changes.existing.names.near_misses(factor, counts)[:MOST_LEVELS]
        ],
        runs=_runs(
            names[:MOST_RUNS], list(levels), [each["name"] for each in measures], marks, changes
        ),
        more_runs=len(names[MOST_RUNS:]),
        removed=[
            {"run": run.name, "path": each.path, "why": each.why, "is_kept": each.is_kept}
            for run in changes.runs
            if run.contents.entries
            for each in run.contents.removed.paths
        ],
        mappings=parsed.mappings,
        layout=parsed.layout,
        tasks=list(map(_task, tasks[:MOST_RUNS])),
        more_tasks=len(tasks[MOST_RUNS:]),
        criteria=sum(len(rubric.criteria) for rubric in tasks),
        has_tasks=len(tasks) + len(changes.existing.tasks) > 1,
        measures=measures,
        graders=parsed.like_graders,
        rescaled=[
            f"The scale becomes {_outcomes(scale)} for {count(len(tasks), 'task')} with no marks."
            for scale, tasks in changes.rescaled.items()
        ],
        probes=changes.findings.tallies[:MOST_LEVELS],
        main_measure=changes.measure,
        batches=_tally(run.fields["batch"] for run in changes.runs if "batch" in run.fields),
    )


def _task(rubric: Rubric) -> dict[str, Any]:
    return {
        "key": rubric.key,
        "title": rubric.title,
        "criteria": len(rubric.criteria),
        "scale": _outcomes(rubric.scale),
    }


def _outcomes(scale: Scale) -> str:
    return " / ".join(each.label for each in scale.outcomes)


def _number(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").rstrip(".")


def _tally(names: Iterable[str]) -> list[dict[str, Any]]:
    return [{"name": name, "runs": runs} for name, runs in Counter(names).most_common(MOST_LEVELS)]


def _levels(changes: Changes) -> dict[str, Counter[str]]:
    """How many runs get each level of each factor. A blank one is unknown."""
    levels: dict[str, Counter[str]] = {}
    pairs = Counter(pair for run in changes.runs for pair in run.levels.items())
    for (factor, level), runs in pairs.items():
        levels.setdefault(factor, Counter())[level] += runs
    new = [run for run in changes.runs if not run.existing]
    for factor, counts in levels.items():
        counts[""] += sum(factor not in run.levels for run in new)
    return levels


def _factor(name: str, counts: Counter[str], changes: Changes) -> dict[str, Any]:
    known = set(changes.existing.names.levels.get(name, []))
    levels = [
        # In a new factor, every level is new, and saying so tells nothing.
        {"name": level, "runs": runs, "new": bool(known) and level not in known}
        for level, runs in counts.most_common()
        if level
    ]
    return {
        "name": name,
        "levels": levels[:MOST_LEVELS],
        "more_levels": len(levels[MOST_LEVELS:]),
        "unknown": counts[""],
    }


def _runs(
    names: list[str], factors: list[str], measures: list[str], marks: Counter[str], changes: Changes
) -> list[dict[str, Any]]:
    changed, rows = {run.name: run for run in changes.runs}, []
    for name in names:
        existing = changes.existing.runs.get(name)
        levels = dict(changes.existing.levels.get(existing.pk, {})) if existing else {}
        row: dict[str, Any] = {"name": name, "new": not existing, "marks": marks[name]}
        row["findings"] = changes.findings.by_run[name]
        row["task"] = changes.task_of.get(name, "")
        values = existing.measures if existing else {}
        if run := changed.get(name):
            values = run.fields.get("measures", values)
            levels |= run.levels
            spend = run.usages.get("total") or run.usages.get("delivery")
            row |= {
                "files": len(run.contents.entries),
                "final": run.final,
                "transcripts": len(run.contents.transcripts),
                "cost_shown": dollars(spend.cost) if spend and spend.cost is not None else "",
                "excluded": run.fields.get("excluded_because", ""),
            }
        row["measures"] = [_number(values[key]) if key in values else "" for key in measures]
        rows.append(row | {"levels": [levels.get(factor, "") for factor in factors]})
    return rows
