from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from benchmark.inputs import BadInput
from grading.exchange.backups.writing import write_backup
from grading.installation.output import saving
from grading.site.command import FirstTryCommand


class Command(FirstTryCommand):
    help = "Copy the whole installation into one file, even while it is serving."
    example = "backup backups/"
    migrates = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "path",
            metavar="PATH",
            nargs="?",
            default=".",
            help="a new file, or a folder for one named by the time; default: this folder",
        )

    def handle(self, *arguments: Any, **options: Any) -> None:
        path = Path(options["path"])
        if path.is_dir() or str(options["path"]).endswith(("/", "\\")):
            path /= f"firsttry-backup-{timezone.now():%Y%m%d-%H%M%S}.zip"
        if path.is_file():
            raise BadInput(
                f"{path}: this exists, and a backup never overwrites. Give another name."
            )
        with saving(path, private=True) as file, self.progress() as progress:
            warnings = write_backup(file, progress)
        for warning in warnings:
            self.warn(warning)
        self.stdout.write(str(path))
