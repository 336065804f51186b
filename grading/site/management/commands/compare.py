from argparse import ArgumentParser
from typing import Any

from grading.reports.options import Selection
from grading.site.command import FirstTryCommand, study_named
from grading.site.report_options import add_report_options


class Command(FirstTryCommand):
    help = "Compare level B of a factor with level A, where all else is alike."
    example = 'compare retro effort High xHigh --where "model=Opus 4.7"'
    uses_figures = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument("factor", metavar="FACTOR", help="what varies; `task` is one too")
        parser.add_argument("a", metavar="A", help="the level to start from")
        parser.add_argument("b", metavar="B", help="the level to set against it")
        ignore = ("--ignore", "F[,F]", "do not match on these factors")
        add_report_options(parser, ignore, ["text", "json", "markdown", "html"])

    def handle(self, *arguments: Any, **options: Any) -> None:
        # Late: `firsttry --help` loads every command, and need not pay for NumPy.
        from grading.reports.comparing.figures import figures_of
        from grading.reports.comparing.formats import FORMATS
        from grading.reports.comparing.overview import Overview

        study = study_named(options["slug"])
        selection = Selection.from_options(study, options)
        overview = Overview(selection.report(study, grouped=False), selection.ignore)
        figures = figures_of(overview, options["factor"], options["a"], options["b"])
        self.stdout.write(FORMATS[options["format"]](figures, selection))
