import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark.inputs import BadInput
from grading.exchange.exports.actions import export
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.site.command import FirstTryCommand, study_named


class Command(FirstTryCommand):
    help = "Write one of a study's tables."
    example = "export retro --table marks -o marks.csv"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument("--table", required=True, choices=TABLES)
        parser.add_argument("--format", choices=FORMATS, help="default: by FILE's ending, or csv")
        parser.add_argument(
            "--blinded",
            action="store_true",
            help="leave out configuration, run names, costs and tokens, and mask free text",
        )
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["slug"])
        output = None if options["output"] in (None, "-") else Path(options["output"])
        ending = output.suffix.lower().lstrip(".") if output else ""
        format = options["format"] or (ending if ending in FORMATS else "csv")
        if not options["format"] and ending in ("parquet", "zip", "xls", "json", "tsv"):
            raise BadInput(f"{output}: .{ending} is not written. Use {', '.join(FORMATS)}.")
        if format == "xlsx" and not output and self.stdout.isatty():
            raise BadInput("xlsx cannot be shown in a terminal. Add -o FILE.xlsx.")
        chunks = export(study, options["table"], format, blinded=options["blinded"])
        if output:
            _save(chunks, output)
        else:
            # As bytes: the system's code page and line endings must not change the text.
            sys.stdout.buffer.writelines(chunks)
            sys.stdout.buffer.flush()


def _save(chunks: Iterator[bytes], output: Path) -> None:
    """A failure leaves an earlier file as it was. A device or a pipe is written directly."""
    try:
        direct = output.exists() and not output.is_file()
        target = output if direct else output.resolve()
        partial = target if direct else target.with_name(f".export-{os.getpid()}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines(chunks)
            if not direct:
                partial.replace(target)
        finally:
            if not direct:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise BadInput(f"{output}: this cannot be written: {error.strerror}.") from error
