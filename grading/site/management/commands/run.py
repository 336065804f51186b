import signal
import sys
from argparse import ArgumentParser
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.management.base import CommandError
from rich.progress import Progress

from benchmark.inputs import BadInput
from benchmark.plans.design import in_words
from benchmark.plans.models import Plan
from benchmark.studies.models import Study
from grading.plans import actions, formats, jobs
from grading.plans.overview import Overview, plans_named
from grading.site.command import FirstTryCommand, add_format_option, study_named
from grading.site.progress_bar import progress_bar


class Command(FirstTryCommand):
    help = "Have agents make a plan's runs, or go on with them."
    example = "run retro --concurrency 2 --max-cost 50"
    uses_figures = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study")
        parser.add_argument("--plan", metavar="NAME", help="needed if several are unfinished")
        parser.add_argument(
            "--concurrency", metavar="N", type=int, help="runs at once; default: as before, or 2"
        )
        parser.add_argument(
            "--max-cost", metavar="DOLLARS", help="cap on all that the plan spends, or 'none'"
        )
        parser.add_argument(
            "--unknown-cost",
            metavar="DOLLARS",
            help="count this against the cap for each attempt whose cost is unknown, or 'none'",
        )
        add_format_option(parser)

    def handle(self, *arguments: Any, **options: Any) -> None:
        study = study_named(options["slug"])
        plan = chosen_plan(study, options["plan"])
        given: dict[str, Any] = {
            name: amount(name, options[name])
            for name in ("max_cost", "unknown_cost")
            if options[name] is not None
        }
        if options["concurrency"] is not None:
            given["concurrency"] = options["concurrency"]
        actions.start(plan, replace(actions.Limits.of(plan), **given), actor=None)
        interrupted = self.run_plan(plan)
        plan.refresh_from_db()
        overview = Overview(plan)
        if options["format"] == "json":
            self.stdout.write(formats.as_json(study, [overview]))
        else:
            self.stdout.write(formats.summary(overview))
        if plan.state == Plan.State.FINISHED:
            return
        if interrupted:
            self.warn("Paused. Run it again to go on from here.")
            sys.exit(130)
        reason = plan.stopped_because or "The plan was paused. Run it again to go on."
        hint = " See --max-cost and --unknown-cost." if "the cap" in reason else ""
        raise CommandError(reason + hint)

    def run_plan(self, plan: Plan) -> bool:
        """Returns whether it was interrupted."""
        signals: list[int] = []

        def note_signal(number: int, frame: object) -> None:
            signals.append(number)

        with progress_bar("Runs") as bar:
            reporter = Reporter(plan, bar)

            def report() -> None:
                if signals and not reporter.pausing:
                    reporter.pausing = True
                    actions.pause(plan, actor=None)
                    if signal.SIGTERM not in signals:
                        bar.console.print("Runs under way will finish. Ctrl+C again abandons them.")
                if len(signals) > 1 or signal.SIGTERM in signals:
                    raise KeyboardInterrupt
                reporter.report()

            before = {
                number: signal.signal(number, note_signal)
                for number in (signal.SIGINT, signal.SIGTERM)
            }
            try:
                # An agent's container ends with this process. The next start finds its attempt.
                with suppress(KeyboardInterrupt):
                    jobs.run_plan(plan, report)
            finally:
                for number, handler in before.items():
                    signal.signal(number, handler)
        return bool(signals)


class Reporter:
    """Keeps the bar true, and prints a line for each delivery and each fault."""

    def __init__(self, plan: Plan, bar: Progress) -> None:
        self.plan, self.bar = plan, bar
        self.task = bar.add_task("", total=None)
        self.pausing, self.checking = False, ""
        self.told = {
            (planned.pk, planned.run_id, planned.faults) for planned in plan.planned_runs.all()
        }

    def report(self) -> None:
        self.plan.refresh_from_db()
        overview = Overview(self.plan)
        for planned in overview.order:
            news = (planned.pk, planned.run_id, planned.faults)
            if news not in self.told and (planned.run or planned.faults):
                self.told.add(news)
                what = f"delivered {planned.run.name}" if planned.run else f"fault: {planned.fault}"
                self.bar.console.print(
                    f"{planned.position} ({in_words(planned.cell.levels)}) {what}"
                )
        if overview.checking and overview.checking != self.checking:
            self.bar.console.print(f"{overview.checking}.")
        self.checking = overview.checking
        self.bar.update(
            self.task,
            completed=overview.delivered,
            total=len(overview.order),
            description=f"{overview.ledger.in_flight} under way, spent: {overview.spent}",
        )


def chosen_plan(study: Study, name: str | None) -> Plan:
    plans = plans_named(study, name)
    if not plans:
        raise BadInput(f"There is no plan yet. Save one with `firsttry plan {study.slug} FILE`.")
    unfinished = [plan for plan in plans if plan.state != Plan.State.FINISHED] or plans[-1:]
    if len(unfinished) > 1:
        names = ", ".join(plan.name for plan in unfinished)
        raise BadInput(f"Several plans are unfinished. Choose one with --plan: {names}.")
    return unfinished[0]


def amount(name: str, given: object) -> float | None:
    text = str(given).strip().removeprefix("$")
    try:
        return None if text.lower() == "none" else float(text)
    except ValueError:
        option = name.replace("_", "-")
        raise BadInput(f"--{option} is '{given}'. Give US dollars, such as 12.50.") from None
