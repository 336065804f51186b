import asyncio
import re
import socket
from argparse import ArgumentParser, ArgumentTypeError
from typing import Any

from django.conf import settings

from benchmark.inputs import BadInput
from benchmark.jobs import workers
from benchmark.jobs.registry import CAPACITY
from grading.site.command import FirstTryCommand, exit_now


def capacity(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1000:
        raise ArgumentTypeError(f"'{text}' is not a number from 1 to 1000")
    return int(text)


def address(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", text)
    if not found or int(found[2]) > 65535:
        raise ArgumentTypeError(f"'{text}' is not HOST:PORT, such as 10.0.0.5:8701")
    return found[1], int(found[2])


class Command(FirstTryCommand):
    help = "Do a team's builds, launches and corrections on this machine's engine."
    example = "worker --address 10.0.0.5:8701 --builds 2 --apps 12"

    def add_arguments(self, parser: ArgumentParser) -> None:
        host = re.sub(r"[^a-z0-9]+", "-", socket.gethostname().lower())[: workers.LONGEST_NAME]
        parser.add_argument("--name", default=host.strip("-"), help="default: the machine's name")
        parser.add_argument(
            "--address",
            type=address,
            default="127.0.0.1:0",
            metavar="HOST:PORT",
            help="where web processes reach this worker; default: a free port on loopback",
        )
        parser.add_argument(
            "--listen", type=address, metavar="HOST:PORT", help="where to listen, if not there"
        )
        for name, default, what in (
            ("builds", CAPACITY["build"], "builds and smoke tests"),
            ("apps", 12, "running apps"),
            ("agents", CAPACITY["agent"], "automatic corrections"),
        ):
            words = f"{what} at once; default: {default}"
            parser.add_argument(
                f"--{name}", type=capacity, default=default, metavar="N", help=words
            )

    def handle(self, *arguments: Any, **options: Any) -> None:
        if not settings.TEAM:
            raise BadInput(
                "A worker needs FIRSTTRY_DATABASE_URL and FIRSTTRY_REDIS_URL. "
                "Without them, `firsttry serve` does the work itself."
            )
        from grading.site import team  # Late: these need the `team` extra.
        from grading.site.worker import work

        team.join()
        name, (host, port) = options["name"], options["address"]
        listener = self.listen(*(options["listen"] or options["address"]))
        reached_at = f"{host}:{port or listener.getsockname()[1]}"
        workers.enrol(name, reached_at, builds=options["builds"], apps=options["apps"])
        CAPACITY.update(build=options["builds"], agent=options["agents"])

        def announce() -> None:
            self.stdout.write(f"The worker {name} is at {reached_at} (Ctrl+C stops it)")
            self.stdout.flush()

        exit_now(asyncio.run(work(listener, announce)))

    def listen(self, host: str, port: int) -> socket.socket:
        family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
        try:
            return socket.create_server((host.strip("[]"), port), family=family)
        except OSError as error:
            raise BadInput(
                f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --address or, "
                "if that one leads here through another machine, add --listen."
            ) from error
