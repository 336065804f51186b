import json
import textwrap
from argparse import ArgumentParser
from collections import Counter
from typing import Any

from benchmark.probes import pictures
from benchmark.sandbox import batch
from benchmark.sandbox.queries import SmokeResult, smoke_json, smoke_results
from grading.site.command import FirstTryCommand, add_format_option, study_named
from grading.site.waiting import deliveries, waiting


class Command(FirstTryCommand):
    help = "Build and start each artifact of a study, and say how it went."
    example = "smoke retro --format json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument("--run", metavar="NAME", help="only this run")
        parser.add_argument("--again", action="store_true", help="also test what has a result")
        add_format_option(parser)

    def handle(self, *arguments: Any, **options: Any) -> None:
        revisions = deliveries(study_named(options["slug"]), options["run"], self.warn)
        with waiting("Smoke tests", self.warn, hidden=not revisions) as report:
            if not options["again"]:
                pictures.ask_for_missing(revisions)
            batch.run_smoke_tests(revisions, report, pictures.jobs_for, again=options["again"])
        found = smoke_results([revision.pk for revision in revisions])
        # A lead may have stopped some meanwhile.
        results = {each.run.name: found[each.pk] for each in revisions if each.pk in found}
        if options["format"] == "json":
            self.stdout.write(json.dumps(smoke_json(results), indent=2))
        elif results:
            self.stdout.write(as_text(results))


def as_text(results: dict[str, SmokeResult]) -> str:
    lines = []
    for name, result in results.items():
        lines.append(name)
        for each in result.modes.values():
            port = f" on port {each.port}" if each.port else ""
            plain = "" if each.contained else ", as a plain process"
            lines.append(f"  {each.mode:<11}{each.status}{port}{plain}")
            details = [
                *(f"Accommodation: {words}" for words in each.accommodations),
                *textwrap.wrap(each.diagnosis, 86, break_long_words=False, break_on_hyphens=False),
                *(f"| {line[:160]}" for line in each.telling_lines.splitlines()),
            ]
            lines += [f"{'':13}{detail}" for detail in details]
    tally = Counter(result.status for result in results.values()).most_common()
    return "\n".join([*lines, "", ", ".join(f"{count} {status}" for status, count in tally)])
