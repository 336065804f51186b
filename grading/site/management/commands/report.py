from argparse import ArgumentParser
from collections.abc import Collection
from typing import Any

from grading.reports.criteria import criteria_of
from grading.reports.formats import FORMATS
from grading.reports.report import build_report
from grading.reports.selection import Factors, match, parse_where
from grading.site.command import FirstTryCommand, study_named


class Command(FirstTryCommand):
    help = "Give a study's figures, as a whole or per group."
    example = "report retro --by model,effort --where tool=None --format json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        for option, metavar, meaning in [
            ("--by", "F[,F]", "group by these factors; `task` is one too"),
            ("--where", "F=L[,L]", "only runs with one of these levels; a blank is unknown"),
            ("--without", "KEY_OR_LAYER", "count as if this criterion or layer were not there"),
        ]:
            parser.add_argument(option, action="append", default=[], metavar=metavar, help=meaning)
        parser.add_argument("--format", choices=FORMATS, default="text", help="default: text")

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["slug"])
        factors = Factors(study)
        where = {
            factor: _split(texts, factors.levels[factors.factor_named(factor)])
            for factor, texts in parse_where(options["where"]).items()
        }
        omittable = [name for each in criteria_of(study) for name in (each.key, each.layer)]
        report = build_report(
            study,
            by=list(filter(None, _split(options["by"], factors.levels))),
            where=where,
            without=list(filter(None, _split(options["without"], omittable))),
        )
        self.write_utf8(FORMATS[options["format"]](report))


def _split(texts: list[str], known: Collection[str]) -> list[str]:
    """Splits at commas, but for those inside a known name."""
    names = []
    for text in texts:
        parts = text.split(",")
        while parts:
            lengths = range(len(parts), 1, -1)
            length = next((n for n in lengths if match(",".join(parts[:n]), known)), 1)
            names.append(",".join(parts[:length]).strip())
            del parts[:length]
    return names
