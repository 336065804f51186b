from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from benchmark.jobs import workers
from grading.accounts.links import owner_link
from grading.installation.addresses import url_for_people
from grading.site.command import FirstTryCommand, add_port_option


class Command(FirstTryCommand):
    help = "Serve the dashboard and, outside a team, do its background work."
    example = "serve --port 8000"

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_port_option(parser)
        parser.add_argument("--host", default="127.0.0.1", help="address to listen on")

    def handle(self, *arguments: Any, **options: Any) -> None:
        from grading.site.server import serve  # Late: `--help` need not load the whole stack.

        serve(options["host"], options["port"], self.announce)

    def announce(self) -> None:
        if link := owner_link():
            self.stdout.write(f"Create the owner account with this link:\n{link}\n\n")
        if settings.TEAM and not workers.at_work().exists():
            self.warn("No worker is running. Apps are launched once `firsttry worker` is.")
        self.stdout.write(f"First Try is at {url_for_people('/')} (Ctrl+C stops it)")
        self.stdout.flush()
