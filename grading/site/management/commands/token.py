from argparse import ArgumentParser
from typing import Any

from benchmark.inputs import BadInput
from grading.accounts import tokens
from grading.accounts.people import person_named
from grading.site.command import FirstTryCommand


class Command(FirstTryCommand):
    help = "Print a new bearer token for the API, or list or revoke a person's tokens."
    example = "token lead-a --name harness"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username", help="the token has this person's roles")
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument("--name", default="command line", help="what the new token is for")
        choice.add_argument("--list", action="store_true", help="list the person's tokens")
        choice.add_argument("--revoke", type=int, metavar="ID", help="an id that --list shows")

    def handle(self, *arguments: Any, **options: Any) -> None:
        person = person_named(options["username"])
        if person is None:
            raise BadInput(
                f"Nobody is called '{options['username']}'. Add them with `firsttry invite`."
            )
        if options["list"]:
            for each in person.tokens.all():
                used = f"used {each.last_used_at:%Y-%m-%d}" if each.last_used_at else "never used"
                self.stdout.write(f"{each.pk}\t{each.name}\t...{each.ending}\t{used}")
        elif options["revoke"] is not None:
            if not tokens.revoke(person, options["revoke"]):
                raise BadInput(
                    f"{person.username} has no token {options['revoke']}. --list shows the ids."
                )
            self.warn("The token is revoked.")
        else:
            token = tokens.create(person, options["name"])
            self.warn(f"This token acts as {person.username}. It is shown only now:")
            self.stdout.write(token)
