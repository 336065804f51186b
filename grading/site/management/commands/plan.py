from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from benchmark.artifacts.locations import on_disk
from benchmark.inputs import BadInput
from benchmark.plans.reading import EXAMPLE
from benchmark.studies.models import Route, Study
from grading.plans import actions, formats
from grading.plans.overview import Overview, plans_named
from grading.site.command import FirstTryCommand, add_format_option, study_named
from grading.studies.actions import create_study


class Command(FirstTryCommand):
    help = "Save a plan of runs, and show its cells, order, power and likely cost."
    example = "plan retro effort.toml --dry-run"
    uses_figures = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study, which is created if need be")
        parser.add_argument(
            "file", metavar="FILE", nargs="?", help="a plan in TOML; without it, show saved plans"
        )
        parser.add_argument("--plan", metavar="NAME", help="show only this saved plan")
        parser.add_argument("--dry-run", action="store_true", help="show the plan, save nothing")
        parser.add_argument(
            "--example", action="store_true", help="print a plan file to start from"
        )
        add_format_option(parser)

    def handle(self, *arguments: Any, **options: Any) -> None:
        slug = options["slug"]
        if options["example"]:
            self.stdout.write(EXAMPLE.read_text(encoding="utf-8"))
        elif options["file"] is None:
            self.stdout.write(self.shown(study_named(slug), options["plan"], options["format"]))
        elif options["plan"]:
            raise BadInput("Give FILE or --plan, not both. A file names its plan in 'name'.")
        else:
            self.save(slug, options["file"], options["format"], options["dry_run"])

    def save(self, slug: str, file: str, form: str, dry_run: bool) -> None:
        if not Path(file).is_file():
            raise BadInput(
                f"{file}: there is no such file. `firsttry plan {slug} --example` prints one."
            )
        data = on_disk(Path(file)).read()
        with transaction.atomic():
            found = Study.objects.filter(slug=slug).first()
            study = found or create_study(slug, slug, actor=None, route=Route.AUTOMATIC)
            plan, change = actions.create_plan(study, data, file, actor=None)
            shown = self.shown(study, plan.name, form)
            transaction.set_rollback(dry_run)
        self.stdout.write(shown)
        if dry_run:
            self.warn("This was a dry run. Nothing is saved.")
        elif change == "unchanged":
            self.warn(f"The plan '{plan.name}' is already saved like this.")
        else:
            place = "" if found else f" in a new study, '{slug}'"
            self.warn(
                f"{change.capitalize()} the plan '{plan.name}'{place}. "
                f"Carry it out with `firsttry run {slug} --plan {plan.name}`."
            )

    def shown(self, study: Study, name: str | None, form: str) -> str:
        overviews = [Overview(plan) for plan in plans_named(study, name)]
        for overview in overviews:
            for warning in overview.warnings:
                self.warn(f"{overview.plan.name}: {warning}")
        if form == "json":
            return formats.as_json(study, overviews)
        if not overviews:
            self.warn(f"There is no plan yet. `firsttry plan {study.slug} --example` prints one.")
        return "\n\n".join(map(formats.as_text, overviews))
