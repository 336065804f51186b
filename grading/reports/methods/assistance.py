"""What graders were shown of a probe's findings, and what that did."""

from collections.abc import Collection, Iterator

from benchmark.inputs import BadInput
from benchmark.probes.agent_settings import MODEL_LABELLED
from benchmark.stats.pace import LONGEST_PAUSE
from benchmark.stats.power import ALPHA
from benchmark.wording import count
from grading.reports.comparing.numbers import p_equals
from grading.reports.data.report import Report
from grading.reports.render.links import Links
from grading.reports.render.tables import Row, Table
from grading.reports.render.wording import MINUS, NOTHING, decimal, percent
from grading.reports.sections.content import Card
from grading.reports.trust.assistance import LATEST, SHOWN, WITHHELD, Arm, Assistance

TITLE = "Findings on show"
FEWEST_RUNS = 5  # Each way, for a verdict.


def assistance(report: Report, links: Links) -> Card:
    found = Assistance(report)
    tables = [_table(found, links)] if found.drawn else []
    hint = _hint(report) if found.drawn else ""
    return Card("assistance", TITLE, tables=tables, hint=hint, text=list(sentences(found)))


def _hint(report: Report) -> str:
    waits = "waits for corrections or " * any(each.has_corrections for each in report.whole.scales)
    return (
        f"Minutes are a grader's active time in the study's latest {LATEST} gradings, without "
        f"{waits}breaks of over {LONGEST_PAUSE.seconds // 60} minutes."
    )


def sentences(found: Assistance) -> Iterator[str]:
    planned = f"The study is set to withhold the findings for {percent(found.planned)} of runs"
    yield (
        f"Of {count(found.marks, 'submitted mark')}, {found.assisted_marks:,} "
        f"{'was' if found.assisted_marks == 1 else 'were'} assisted: given with a probe's finding "
        "on show. Every mark is a person's."
    )
    if agents := found.agents:
        yield f"The findings of {' and '.join(agents)} are an agent's, and so {MODEL_LABELLED}."
    if not found.drawn:
        yield f"{planned}. None of these runs was graded while graders had a probe."
        return
    yield (
        f"{planned}, drawn within each configuration from its seed. They were withheld for "
        f"{len(found.arms[WITHHELD].run_ids):,} of the {count(found.drawn, 'run')} graded while "
        f"graders had a probe ({percent(found.reached)})."
    )
    if not found.assisted_marks:
        return
    if unhelped := len(found.arms[SHOWN].run_ids - found.assisted.keys()):
        yield (
            f"No finding was on show in {count(unhelped, 'run')} drawn to have them. Those stay "
            "with the others so drawn, to keep the comparison random."
        )
    times = [
        f"{_minutes(arm.median_minutes)} minutes {words} (n = {len(arm.minutes):,}{_spread(arm)})"
        for words, arm in [("with findings", found.arms[SHOWN]), ("without", found.arms[WITHHELD])]
        if arm.minutes
    ]
    if times:
        yield f"At the median, a run took {' and '.join(times)}."
    yield _failed_fewer(found)


def _minutes(value: float | None) -> str:
    return NOTHING if value is None else f"{value:,.1f}"


def _spread(arm: Arm) -> str:
    interval = arm.minutes_interval
    return f"; 95%: {' to '.join(map(_minutes, interval))}" if interval else ""


def _signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", MINUS)


def _failed_fewer(found: Assistance) -> str:
    shown, withheld = found.arms[SHOWN], found.arms[WITHHELD]
    if found.difference is None:
        return (
            "Whether graders who see findings fail fewer criteria is unknown: that takes blind "
            "gradings both with and without them."
        )
    (difference, interval), p = found.difference
    means = (
        f"Graders failed {decimal(shown.mean_failed)} criteria a run with findings "
        f"(n = {len(shown.failed):,}) and {decimal(withheld.mean_failed)} without "
        f"(n = {len(withheld.failed):,}), not counting blocked ones"
    )
    if interval is None or p is None:
        return f"{means}. Those are too few runs to compare."
    means += (
        f": a difference of {_signed(difference)} (95%: {' to '.join(map(_signed, interval))}; "
        f"{p_equals(p)})."
    )
    if min(len(shown.failed), len(withheld.failed)) < FEWEST_RUNS:
        return f"{means} Those are too few runs to know whether the findings sway graders."
    if p > ALPHA:
        return (
            f"{means} That does not show that the findings sway graders, nor rule out that with "
            f"them they fail up to {decimal(-interval.low)} fewer a run, or "
            f"{decimal(interval.high)} more."
        )
    if difference < 0:
        return (
            f"{means} So graders who saw the findings failed fewer criteria, and their runs may "
            "look better than they are."
        )
    return (
        f"{means} So graders who saw the findings failed more criteria: the probe shows them "
        "faults that they would overlook, or they follow its false alarms."
    )


def _table(found: Assistance, links: Links) -> Table:
    rows = []
    fields = ["runs", "assisted_marks", "runs_timed", "median_minutes", "runs_blind", "mean_failed"]
    data: list[list[object]] = [["findings", *fields]]
    for name, arm in found.arms.items():
        assisted = sum(found.assisted.get(run, 0) for run in arm.run_ids)
        sizes = {"": len(arm.run_ids), "assisted": assisted, "timed": len(arm.minutes)}
        to = [
            links.to_runs(graded=f"{name}-{part}".strip("-")) * bool(n) for part, n in sizes.items()
        ]
        numbers = [f"{each:,}" for each in sizes.values()]
        numbers += [_minutes(arm.median_minutes), decimal(arm.mean_failed)]
        rows.append(Row([name.capitalize()], numbers, "", to))
        data.append([name, *sizes.values(), arm.median_minutes, len(arm.failed), arm.mean_failed])
    columns = ["Runs", "Assisted marks", "Runs timed", "Median minutes", "Failed per run"]
    return Table("assistance", TITLE, ["Findings"], columns, rows, data)


def runs_graded(report: Report, name: str) -> tuple[Collection[int], str, dict[int, int]]:
    """Those that `graded=` names in an address, the same in words, and any marks that it counts."""
    found = Assistance(report)
    known: dict[str, tuple[Collection[int], str, dict[int, int]]] = {}
    for how, arm in found.arms.items():
        words = f"graded with the findings {how}"
        assisted = {run: marks for run, marks in found.assisted.items() if run in arm.run_ids}
        known[how] = arm.run_ids, words, {}
        known[f"{how}-assisted"] = assisted, words, assisted
        known[f"{how}-timed"] = arm.minutes, f"{words}, and timed", {}
    if name not in known:
        raise BadInput(f"'graded' cannot be '{name}'. Choose from: {', '.join(known)}.")
    return known[name]
