from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from benchmark.artifacts import archives
from benchmark.artifacts.locations import Place, on_disk
from benchmark.inputs import BadInput
from benchmark.probes.models import Result
from benchmark.studies import scales
from benchmark.studies.rubric import built_in_names
from benchmark.wording import count
from grading.exchange.imports.actions import import_study
from grading.exchange.imports.reading import Sources
from grading.exchange.imports.summary import Summary
from grading.exchange.outside import USUAL_NAME
from grading.site.command import FirstTryCommand, study_named
from grading.studies.contradictions import contradicted_runs


class Command(FirstTryCommand):
    help = "Create or extend a study from folders, archives and tables."
    example = "import runs/ --study retro --rubric retro-board --factors factors.csv"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            metavar="PATH",
            nargs="?",
            help="a folder or archive with one folder or archive per run, a runs table, a "
            "Harbor job, Inspect logs, a study.toml or a bundle; "
            "leave it out to add only tables to a study",
        )
        parser.add_argument("--study", required=True, metavar="SLUG", help="new or existing")
        parser.add_argument(
            "--rubric",
            metavar="NAME_OR_FILE",
            help=f"a rubric file, a task of the study, or one of: {', '.join(built_in_names())}",
        )
        parser.add_argument(
            "--scale",
            help=f"for tasks whose list names no scale: {', '.join(scales.NAMED)}, or outcomes "
            "like 'Full = 2, Some = 1, None = 0'",
        )
        parser.add_argument(
            "--batch",
            default="",
            metavar="NAME",
            help="a label for the runs that are added; with it, a bundle joins an existing study",
        )
        parser.add_argument(
            "--folders",
            metavar="LEVELS",
            help="what each level of folders under PATH stands for, such as model/task/run; "
            "'-' is a level that stands for nothing, and '.' makes PATH one run",
        )
        for option, meaning in [
            ("--tasks", "many tasks with their criteria: JSON Lines, a JSON array or a table"),
            ("--factors", "a table with a 'run' column and a column per factor"),
            ("--grades", "a table of run, criterion, grader, outcome; or a column per criterion"),
            ("--ratings", "a table with a 'run' column and a column per rating"),
            ("--findings", "a table of run, criterion and finding, from a harness of your own"),
        ]:
            parser.add_argument(option, metavar="FILE", help=meaning)
        parser.add_argument(
            "--probe",
            metavar="NAME",
            help=f"whose findings they are, where the table does not say; default: {USUAL_NAME}",
        )
        parser.add_argument(
            "--no-sheet-marks",
            action="store_true",
            help="leave out the score sheets' marks, instead of keeping them as an earlier grading",
        )
        parser.add_argument("--dry-run", action="store_true", help="check, and change nothing")

    def handle(self, *arguments: Any, **options: Any) -> None:
        slug, dry_run = options["study"], options["dry_run"]
        try:
            with archives.scratch() as scratch, self.progress() as progress:
                summary = import_study(
                    slug, _sources(options), scratch, actor=None, dry_run=dry_run, progress=progress
                )
        except BadInput as error:
            heading = f"Nothing was imported. {count(len(error.problems), 'problem')}:"
            raise BadInput(heading, *(f"- {problem}" for problem in error.problems)) from error
        for warning in summary.warnings:
            self.warn(f"Warning: {warning}")
        for miss in summary.near_misses:
            self.warn(
                "Warning: '{}' and '{}' may be one level of {}. They are kept apart; merge them "
                "on the study's Factors page if they are.".format(*miss["levels"], miss["factor"])
            )
        if summary.added and not dry_run and (runs := contradicted_runs(study_named(slug))):
            self.warn(
                f"Warning: the study has {count(runs, 'run')} with a level that was not what ran. "
                "Reports count such a level as unknown until you settle it on the Factors page."
            )
        self.stdout.write(_result(summary, slug, dry_run))


def _sources(options: dict[str, Any]) -> Sources:
    places: dict[str, Place] = {}
    problems = []
    for name in ("path", "tasks", "factors", "grades", "ratings", "findings"):
        try:
            if options[name]:
                places[name] = _place(options[name])
        except BadInput as error:
            problems += error.problems
    rubric = options["rubric"]
    if not places and not problems and not rubric:
        problems.append("There is nothing to read. Give a PATH, or a table such as --grades.")
    if problems:
        raise BadInput(*problems)
    is_file = rubric and rubric not in built_in_names() and Path(rubric).is_file()
    rubric = _place(rubric) if is_file else rubric
    return Sources(
        rubric=rubric,
        sheet_marks=not options["no_sheet_marks"],
        batch=options["batch"],
        choices={name: options[name] for name in ("scale", "folders", "probe") if options[name]},
        **places,
    )


def _place(text: str) -> Place:
    path = Path(text)
    return on_disk(path.resolve() if path.name in ("", "..") else path)


def _result(summary: Summary, slug: str, dry_run: bool) -> str:
    if not summary.added:
        return f"Nothing to add: {slug} already has all of this."
    lines = [f"{'Would add' if dry_run else 'Added'} to {slug}: {', '.join(summary.phrases)}."]
    for factor in summary.factors if dry_run else ():
        named = "{name}" if summary.is_bundle else "{name} ({runs:,})"
        levels = [named.format(**level) for level in factor["levels"]]
        levels += [f"{factor['more_levels']:,} more"] if factor["more_levels"] else []
        levels += [f"unknown ({factor['unknown']:,})"] if factor.get("unknown") else []
        lines.append(f"  {factor['name']}: {', '.join(levels)}")
    lines += map(_probe_line, summary.probes)
    if dry_run:
        lines += _details(summary)
    if summary.main_measure:
        lines.append(
            f"The study's main measure {'would be' if dry_run else 'is'} {summary.main_measure}."
        )
    if summary.removed and dry_run:
        lines.append("Left out of the artifacts:")
        lines += [f"  {e['run']}: {_printable(e['path'])} ({e['why']})" for e in summary.removed]
    elif summary.removed:
        lines.append(
            f"Left out of the artifacts: {count(len(summary.removed), 'path')}. Each run's page "
            "lists its own, and can put one back."
        )
    if summary.final:
        lines.append(
            f"Final artifacts, whose sheets record a correction: {summary.final:,}. "
            "New gradings of them stay out of first-try figures."
        )
    if "artifact" in summary.added and not dry_run:
        lines.append(
            f"Smoke tests are queued: `firsttry serve` or `firsttry smoke {slug}` does them."
        )
    return "\n".join(lines)


def _probe_line(probe: dict[str, Any]) -> str:
    results = ", ".join(f"{probe.get(name, 0):,} {name}" for name in Result.values)
    use = "shown to graders" if probe["shown"] else "measured, and not shown to graders"
    return f"  Findings of the probe {probe['probe']} for {probe['task']} ({use}): {results}"


def _details(summary: Summary) -> list[str]:
    lines = [
        f"{heading}: " + ", ".join("{name} ({runs:,})".format(**each) for each in found)
        for heading, found in (("Measures", summary.measures), ("Batches", summary.batches))
        if found
    ]
    if len(summary.tasks) > 1:
        keys = [task["key"] for task in summary.tasks]
        outcomes = dict.fromkeys(task["scale"] for task in summary.tasks if task["criteria"])
        graded = (
            f"{summary.criteria:,} criteria ({'; '.join(outcomes)})" if outcomes else "no criteria"
        )
        more = len(keys[5:]) + summary.more_tasks
        lines.append(
            f"Tasks, with {graded}: {', '.join(keys[:5])}" + (f" and {more:,} more" if more else "")
        )
    return lines


def _printable(path: str) -> str:
    """A file's name may hold line breaks and a terminal's escape codes."""
    return path if path.isprintable() else ascii(path)
