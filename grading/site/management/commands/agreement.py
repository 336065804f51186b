from argparse import ArgumentParser
from typing import Any

from grading.reports.options import Selection
from grading.site.command import FirstTryCommand, add_format_option, study_named
from grading.site.report_options import add_filter_options


class Command(FirstTryCommand):
    help = "Measure how far a study's graders agree."
    example = "agreement retro --format json"
    uses_figures = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        add_filter_options(parser)
        add_format_option(parser)

    def handle(self, *arguments: Any, **options: Any) -> None:
        # Late: `--help` need not load NumPy.
        from grading.reports.agreement.data import StudyAgreement
        from grading.reports.agreement.formats import FORMATS

        study = study_named(options["slug"])
        found = StudyAgreement(Selection.from_options(study, options).scope(study))
        self.stdout.write(FORMATS[options["format"]](found))
