import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from benchmark.wording import some
from grading.exchange.exports.actions import download, export, log_download
from grading.exchange.exports.catalogue import TABLES
from grading.exchange.exports.formats import FORMATS
from grading.exchange.exports.models import BUNDLE, COMPLETE, RESULTS
from grading.installation.output import saving
from grading.reports.options import where_asked_for
from grading.site.command import FirstTryCommand, study_named
from grading.site.report_options import WHERE


class Command(FirstTryCommand):
    help = "Write one of a study's tables, or the whole study as a bundle."
    example = "export retro --table marks -o marks.csv"
    uses_figures = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("--table", choices=TABLES)
        what.add_argument("--bundle", action="store_true", help="the whole study, for `import`")
        kind = parser.add_mutually_exclusive_group()
        kind.add_argument(
            "--complete", action="store_true", help="keep keys and passwords in the bundle"
        )
        kind.add_argument(
            "--results-only",
            action="store_true",
            help="leave artifacts, transcripts, screenshots and evidence out of the bundle",
        )
        parser.add_argument("--format", choices=FORMATS, help="default: by FILE's ending, or csv")
        option, metavar, meaning = WHERE
        parser.add_argument(option, action="append", default=[], metavar=metavar, help=meaning)
        parser.add_argument(
            "--blinded",
            action="store_true",
            help="leave out configuration, run names, measures and costs, and mask free text",
        )
        parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["slug"])
        output = None if options["output"] in (None, "-") else Path(options["output"])
        if options["bundle"]:
            self.bundle(study, output, options)
        elif options["complete"]:
            raise BadInput("No table holds secrets. Leave out --complete, or choose --bundle.")
        elif options["results_only"]:
            raise BadInput("No table holds files. Leave out --results-only, or choose --bundle.")
        else:
            self.table(study, output, options)

    def bundle(self, study: Study, output: Path | None, options: dict[str, Any]) -> None:
        from grading.exchange.bundles.writing import write_bundle  # Late: it loads pydantic.

        if given := [f"--{name}" for name in ("format", "where", "blinded") if options[name]]:
            raise BadInput(
                f"A bundle is the whole study as it is. Leave out {given[0]}, or choose a --table."
            )
        if not output:
            raise BadInput(f"A bundle is a zip file. Add -o {study.slug}.zip.")
        complete, results = options["complete"], options["results_only"]
        with saving(output) as file, self.progress() as progress:
            lacking = write_bundle(study, file, progress, complete=complete, results_only=results)
            format = COMPLETE if complete else RESULTS if results else "zip"
            log_download(study, BUNDLE, format, actor=None)
        if lacking:
            cure = "" if results else " --complete keeps them."
            self.warn(f"Secrets were taken out of: {some(lacking)}.{cure}")

    def table(self, study: Study, output: Path | None, options: dict[str, Any]) -> None:
        ending = output.suffix.lower().lstrip(".") if output else ""
        format = options["format"] or (ending if ending in FORMATS else "csv")
        if not options["format"] and ending in ("zip", "xls", "json", "tsv"):
            raise BadInput(f"{output}: .{ending} is not written. Use {', '.join(FORMATS)}.")
        if not (FORMATS[format].is_text or output) and self.stdout.isatty():
            raise BadInput(f"{format} cannot be shown in a terminal. Add -o FILE.{format}.")
        table = options["table"]
        terms = {"blinded": options["blinded"], "where": where_asked_for(study, options["where"])}
        if output:
            with saving(output) as file, self.progress() as progress:
                file.writelines(export(study, table, format, **terms, progress=progress))
                log_download(study, table, format, **terms, actor=None)
        else:
            # As bytes: the system's code page and line endings must not change the text.
            sys.stdout.buffer.writelines(download(study, table, format, **terms, actor=None))
            sys.stdout.buffer.flush()
