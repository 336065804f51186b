"""What all `firsttry` commands share."""

import io
import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from django.conf import settings
from django.core.management.base import (
    BaseCommand,
    CommandError,
    CommandParser,
    DjangoHelpFormatter,
)
from django.db import Error
from django.db.models import QuerySet

from benchmark.artifacts.blobs import DamagedFile
from benchmark.inputs import BadInput
from benchmark.jobs import notices
from benchmark.jobs.models import Job
from benchmark.jobs.outages import outage_in
from benchmark.studies.models import Study
from grading.exchange.progress import Progress, paced, silent
from grading.installation.upgrades import migrate as migrate


class HelpFormatter(DjangoHelpFormatter, RawDescriptionHelpFormatter):
    pass


class FirstTryCommand(BaseCommand):
    """Migrates first, and turns bad input into a message with no traceback."""

    example = ""
    migrates = True
    uses_figures = False  # So it waits for what an upgrade has yet to work out again.
    requires_system_checks = []
    suppressed_base_arguments = {
        "--force-color",
        "--no-color",
        "--pythonpath",
        "--settings",
        "--traceback",
        "--verbosity",
        "--version",
    }

    def create_parser(self, prog_name: str, subcommand: str, **options: Any) -> CommandParser:
        epilog = f"example:\n  firsttry {self.example}"
        return super().create_parser(
            prog_name, subcommand, epilog=epilog, formatter_class=HelpFormatter, **options
        )

    def execute(self, *arguments: Any, **options: Any) -> str | None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # A redirected result must not depend on the system's code page.
            sys.stdout.reconfigure(encoding="utf-8", errors="replace")
        try:
            if self.migrates:
                left = migrate()
                if self.uses_figures and left:
                    self._do_now(left)
            return super().execute(*arguments, **options)
        except (BadInput, DamagedFile) as error:
            raise CommandError(str(error)) from error
        except (Error, OSError) as error:
            if outage := outage_in(error):
                raise CommandError(f"{outage} {error}") from error
            raise
        finally:
            notices.flush()

    def _do_now(self, jobs: QuerySet[Job]) -> None:
        from benchmark.jobs.running import finish_here  # Late: it is needed once.

        self.warn("Working out costs from transcripts again, after the upgrade.")
        for job in finish_here(jobs):
            self.warn(f"Some runs keep the costs that they had, because of a fault: {job.error}")

    def warn(self, message: str) -> None:
        """For progress and warnings, which must stay out of piped results."""
        self.stderr.write(message, style_func=str)

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        """A line that is rewritten and then removed, where a person is watching."""
        if not self.stderr.isatty():
            yield silent
            return
        from rich.console import Console  # Late: scripts have no use for it.
        from rich.text import Text

        with Console(stderr=True).status("Starting") as status:

            def show(stage: str, done: int, total: int) -> None:
                status.update(Text(f"{stage}: {done / total:.0%}" if total else stage))

            yield paced(show, 0.1)


def add_format_option(parser: ArgumentParser, formats: Collection[str] = ("text", "json")) -> None:
    parser.add_argument("--format", choices=formats, default="text", help="default: text")


def add_port_option(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, help="default: the first free one from 8000")


def study_named(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug).first():
        return study
    known = ", ".join(Study.objects.values_list("slug", flat=True))
    cure = f"Choose from: {known}." if known else "Create one with `firsttry import`."
    raise BadInput(f"There is no study '{slug}' in {settings.HOME}. {cure}")


def exit_now(status: int = 0) -> NoReturn:
    """The threads of jobs would hold the exit until their builds end. The jobs resume later."""
    sys.stdout.flush()
    os._exit(status)
