from argparse import ArgumentParser
from typing import Any

from grading.reports.options import Selection
from grading.reports.render.formats import FORMATS
from grading.site.command import FirstTryCommand, study_named
from grading.site.report_options import IGNORE, add_list_option, add_report_options


class Command(FirstTryCommand):
    help = "Give a study's figures, as a whole or per group."
    example = "report retro --by model,effort --where tool=None --format json"
    uses_figures = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        by = ("--by", "F[,F]", "group by these factors; `task` is one too")
        add_report_options(parser, by, FORMATS)
        add_list_option(parser, IGNORE)

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["slug"])
        selection = Selection.from_options(study, options)
        self.stdout.write(FORMATS[options["format"]](selection.report(study), selection))
