import json
import signal
import sys
import textwrap
from argparse import ArgumentParser
from collections import Counter
from difflib import get_close_matches
from typing import Any

from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.probes import pictures
from benchmark.sandbox import batch
from benchmark.sandbox.queries import SmokeResult, smoke_json, smoke_results
from benchmark.studies.models import Study
from grading.site.command import FirstTryCommand, add_format_option, study_named
from grading.site.progress_bar import progress_bar


class Command(FirstTryCommand):
    help = "Build and start each artifact of a study, and say how it went."
    example = "smoke retro --format json"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument("--run", metavar="NAME", help="only this run")
        parser.add_argument("--again", action="store_true", help="also test what has a result")
        add_format_option(parser)

    def handle(self, *arguments: Any, **options: Any) -> None:
        revisions = self.revisions_of(study_named(options["slug"]), options["run"])
        self.test_all(revisions, options["again"])
        found = smoke_results([revision.pk for revision in revisions])
        # A lead may have stopped some meanwhile.
        results = {each.run.name: found[each.pk] for each in revisions if each.pk in found}
        if options["format"] == "json":
            self.stdout.write(json.dumps(smoke_json(results), indent=2))
        elif results:
            self.stdout.write(as_text(results))

    def revisions_of(self, study: Study, name: str | None) -> list[Revision]:
        runs = study.runs.all() if name is None else study.runs.filter(name=name)
        if name is not None and not runs:
            names = list(study.runs.values_list("name", flat=True))
            near = ", ".join(get_close_matches(name, names, cutoff=0))
            cure = f"The nearest are: {near}." if near else "Add runs with `firsttry import`."
            raise BadInput(f"The study '{study.slug}' has no run '{name}'. {cure}")
        delivered = Revision.objects.filter(run__in=runs, number=0).select_related("run")
        revisions = list(delivered.order_by("run__name"))
        if not revisions:
            self.warn("There is no artifact to test. Add some with `firsttry import`.")
        elif bare := runs.count() - len(revisions):
            self.warn(f"Runs left out, having no artifact: {bare}.")
        return revisions

    def test_all(self, revisions: list[Revision], again: bool) -> None:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with progress_bar("Smoke tests", hidden=not revisions) as bar:
                task = bar.add_task("", total=None)
                if not again:
                    pictures.ask_for_missing(revisions)
                batch.run_smoke_tests(
                    revisions,
                    lambda done, total: bar.update(task, completed=done, total=total),
                    pictures.jobs_for,
                    again=again,
                )
        except KeyboardInterrupt:
            self.warn("Stopped. Run it again to go on from here.")
            sys.exit(130)
        finally:
            signal.signal(signal.SIGTERM, before)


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
