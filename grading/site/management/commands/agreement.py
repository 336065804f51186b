from argparse import ArgumentParser
from typing import Any

from grading.site.command import FirstTryCommand, study_named


class Command(FirstTryCommand):
    help = "Measure how far a study's graders agree."
    example = "agreement retro --format json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument(
            "--format", choices=["text", "json"], default="text", help="default: text"
        )

    def handle(self, *arguments: Any, **options: Any) -> None:
        # Late: `--help` need not load NumPy.
        from grading.reports.agreement import study_agreement
        from grading.reports.agreement_formats import FORMATS

        found = study_agreement(study_named(options["slug"]))
        self.write_utf8(FORMATS[options["format"]](found))
