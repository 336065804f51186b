from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from benchmark.artifacts import archives
from benchmark.artifacts.places import Place, on_disk
from benchmark.inputs import BadInput
from benchmark.studies.rubric import built_in_names
from grading.exchange.imports.actions import Summary, import_study
from grading.exchange.imports.reading import Sources
from grading.site.command import FirstTryCommand


class Command(FirstTryCommand):
    help = "Create or extend a study from folders, archives and tables."
    example = "import runs/ --study retro --rubric retro-board --factors factors.csv"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            metavar="PATH",
            nargs="?",
            help="a folder or archive with one folder or archive per run, a runs table, or a "
            "study.toml; leave it out to add only tables to a study",
        )
        parser.add_argument("--study", required=True, metavar="SLUG", help="new or existing")
        parser.add_argument(
            "--rubric",
            metavar="NAME_OR_FILE",
            help=f"a rubric file, a task of the study, or one of: {', '.join(built_in_names())}",
        )
        for option, meaning in [
            ("--factors", "a table with a 'run' column and a column per factor"),
            ("--grades", "a table of run, criterion, grader, outcome; or a column per criterion"),
            ("--ratings", "a table with a 'run' column and a column per rating"),
        ]:
            parser.add_argument(option, metavar="FILE", help=meaning)
        parser.add_argument("--dry-run", action="store_true", help="check, and change nothing")

    def handle(self, *arguments: Any, **options: Any) -> None:
        slug, dry_run = options["study"], options["dry_run"]
        try:
            with archives.scratch() as scratch:
                summary = import_study(
                    slug, _sources(options), scratch, actor=None, dry_run=dry_run
                )
        except BadInput as error:
            count = len(error.problems)
            heading = f"Nothing was imported. {count:,} problem{'s' * (count > 1)}:"
            raise BadInput(heading, *(f"- {problem}" for problem in error.problems)) from error
        for warning in summary.warnings:
            self.warn(f"Warning: {warning}")
        self.stdout.write(_result(summary, slug, dry_run))


def _sources(options: dict[str, Any]) -> Sources:
    places: dict[str, Place] = {}
    problems = []
    for name in ("path", "factors", "grades", "ratings"):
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
    return Sources(rubric=_place(rubric) if is_file else rubric, **places)


def _place(text: str) -> Place:
    path = Path(text)
    return on_disk(path.resolve() if path.name in ("", "..") else path)


def _result(summary: Summary, slug: str, dry_run: bool) -> str:
    if not summary.added:
        return f"Nothing to add: {slug} already has all of this."
    lines = [f"{'Would add' if dry_run else 'Added'} to {slug}: {', '.join(summary.phrases)}."]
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
