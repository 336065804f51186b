"""How far a probe can be trusted, in sentences."""

from collections.abc import Iterator
from math import fsum

from benchmark.probes.agent_settings import MODEL_LABELLED
from benchmark.probes.models import Probe
from benchmark.stats.power import ALPHA
from benchmark.stats.shares import Share
from benchmark.wording import count, dollars, some
from grading.reports.render.wording import NOTHING, label, percent, rate_range
from grading.reports.trust.data import Measurement, ProbeTrust
from grading.reports.trust.people import Sample, Seen, Uncounted
from grading.reports.trust.tallies import Apart, Match, Tally

FEWEST_WRONG = 5  # Runs. With fewer, hardly any difference between configurations could show.
MOST_NAMED = 12
GRADED = {
    Sample.WITHHELD: "graded with the findings withheld",
    Sample.OTHER: "graded without a probe",
}
SAMPLES = {Sample.WITHHELD: "Findings withheld", Sample.OTHER: "Graded without a probe"}
MATCHES: dict[str, str] = {
    Match.CAUGHT: "Caught",
    Match.MISSED: "Missed",
    Match.UNKNOWN_FAILURE: "Unknown on a failure",
    Match.FALSE_ALARM: "False alarm",
    Match.AGREED: "Agreed pass",
    Match.UNKNOWN_PASS: "Unknown on a pass",
}
MARKS_LEFT_OUT: dict[str, str] = {
    Seen.BLOCKED: "blocked by another failure",
    Seen.NOT_JUDGED: "missing or not judged",
    Seen.LATER: "first judged after a correction",
    Seen.PARTLY: "between the best outcome and the worst",
    Apart.OTHER_MODE: "judged in another mode than the probe's",
    Apart.UNTRIED_FAILURE: "failed, in a criterion that the probe does not try",
    Apart.UNTRIED_PASS: "passed, in a criterion that the probe does not try",
}
RUNS_LEFT_OUT = {
    Uncounted.EXCLUDED: "excluded",
    Uncounted.UNGRADED: "with no submitted grading",
    Uncounted.ASSISTED: "graded only with findings on show",
    Uncounted.UNSEALED: "graded only by a lead who could look the findings up",
    Uncounted.NOT_PROBED: "not probed yet, or stopped by an environment fault",
    Uncounted.NOTHING_ALIKE: "with no mark to set against a finding",
}
HOW = (
    "Findings on the delivery are set against what people who could not see them saw of it. An "
    "unknown is neither a catch nor a miss, but it lowers the catch rate. The false alarm rate "
    "counts only passes of which the probe said works or fails. Intervals allow for the failures "
    "of one run going alike, and hold for these tasks."
)
NOT_RANDOM = (
    "Runs graded without a probe were imported with their marks, or claimed while graders had "
    "none. They are no random sample, so they are counted apart."
)


def title(probe: ProbeTrust) -> str:
    return f"{probe.key} ({MODEL_LABELLED})" if probe.model_labelled else probe.key


def named(probe: ProbeTrust) -> str:
    return f"the {f'{MODEL_LABELLED} ' * probe.model_labelled}probe “{probe.key}”"


def rate(share: Share) -> str:
    return f"{percent(share.value)} ({rate_range(share.interval)})" if share.cases else NOTHING


def catch_rate(tally: Tally) -> str:
    """Where it is not known, only its interval is given."""
    if tally.catches.is_known:
        return rate(tally.catches)
    return f"too few ({rate_range(tally.catches.interval)})" if tally.failures else "too few"


def _estimate(share: Share) -> str:
    return f"{percent(share.value)}; 95%: {rate_range(share.interval)}"


def _caught(tally: Tally, where: str) -> str:
    rate = f" ({_estimate(tally.catches)})" if tally.catches.is_known else ""
    unknown = tally.counts[Match.UNKNOWN_FAILURE]
    return (
        f"caught {tally.counts[Match.CAUGHT]:,} of the {count(tally.failures, 'failure')} "
        f"{where}{rate}, missed {tally.counts[Match.MISSED]:,}"
        f"{f', said unknown of {unknown:,}' if unknown else ''}"
    )


def _result(tally: Tally, where: str) -> str:
    """Follows the probe as its subject."""
    alarms = f"raised {count(tally.counts[Match.FALSE_ALARM], 'false alarm')}"
    words = (
        f"{_caught(tally, where) if tally.failures else f'met no failure {where}'} and {alarms}."
    )
    if tally.catches.is_known:
        return words
    runs = f", or some {tally.runs_needed:,} runs like these" if tally.runs_needed else ""
    return (
        f"{words} That is too few failures to know its catch rate, which takes about "
        f"{tally.catches.needed:,}{runs}."
    )


def answer(found: Measurement) -> str:
    whole = found.whole
    where = "in the criteria that it tries" if _untried(found) else "that people saw"
    runs = f"{count(whole.runs, 'run')} {GRADED[found.sample]}"
    return f"On {runs}, {named(found.probe)} {_result(whole, where)}"


def _untried(found: Measurement) -> int:
    return found.marks_left_out[Apart.UNTRIED_FAILURE]


def within_reach(found: Measurement, keys: frozenset[str], check: str) -> str:
    """The measured answer to whether this check would have caught it."""
    if not (tally := found.within(keys)).runs:
        return f"Within the reach of “{check}”, {named(found.probe)} has not been measured."
    runs = f"{count(tally.runs, 'run')} {GRADED[found.sample]}"
    result = _result(tally, f"within the reach of “{check}”")
    return f"Measured on {runs}, {named(found.probe)} {result}"


def unmeasured(probe: ProbeTrust) -> str:
    return (
        f"There is no measure yet of {named(probe)}. That takes its findings for a run, and the "
        "marks of someone who could not see them."
    )


def about(probe: ProbeTrust) -> Iterator[str]:
    """Paragraphs."""
    if not probe.measured:
        yield unmeasured(probe)
    for found in probe.measured:
        yield " ".join([answer(found), *reservations(found)])
    if facts := [*_hidden(probe), *_cost(probe)]:
        yield " ".join(facts)


def reservations(found: Measurement) -> Iterator[str]:
    if untried := _untried(found):
        yield f"People also saw {count(untried, 'failure')} in criteria that it does not try."
    if found.fitted:
        made = {
            Probe.Kind.SCRIPT.value: "Its script was written or changed",
            Probe.Kind.AGENT.value: "Its agent was set up or changed",
        }.get(found.probe.kind, "Its findings arrived")
        yield (
            f"{made} after the marks of {len(found.fitted):,} of these runs, so it may be fitted "
            "to them, and do worse on new runs."
        )
    if found.outdated:
        yield f"An earlier version of it made the findings of {count(len(found.outdated), 'run')}."
    if found.final:
        yield (
            f"In {count(len(found.final), 'run')} the artifact is final, with the fixes in it, so "
            "findings are set against how each criterion ended, and not against its first try."
        )


def _hidden(probe: ProbeTrust) -> Iterator[str]:
    for waits, until in ((True, "until a lead decides"), (False, "as a lead decided")):
        if keys := [key for key, each in probe.hidden.items() if each is waits]:
            criteria = f"{'criteria' if keys[1:] else 'criterion'} {some(keys, MOST_NAMED)}"
            yield f"After a miss, its findings for {criteria} are hidden from graders, {until}."


def _cost(probe: ProbeTrust) -> Iterator[str]:
    if not probe.model_labelled:
        return
    total = fsum(probe.costs.values())
    if probe.costs:
        yield (
            f"Its findings for {count(len(probe.costs), 'run')} cost {dollars(total)}, or "
            f"{dollars(total / len(probe.costs))} a run. That is in no run's cost."
        )
    else:
        yield "No cost is on record for its findings of these runs."
    if probe.spent - total >= 0.005:
        yield f"In the whole study, with trials and repeats, it has spent {dollars(probe.spent)}."


def by_configuration(found: Measurement) -> str:
    wrong, p = found.whole.wrong_runs, found.p_of_configurations
    if not wrong.cases:
        return "It said only unknown, so nothing can be said of any configuration."
    seen = f"It was wrong about {wrong.hits:,} of {count(wrong.cases, 'run')}"
    if p is not None and p <= ALPHA:
        group, tally = max(
            ((group, tally.wrong_runs) for group, tally in found.configurations),
            key=lambda each: interval.low if (interval := each[1].interval) else 0,
        )
        return (
            f"{seen}, and more often in some configurations than chance explains ({_p(p)}). That "
            f"is clearest for {label(found.report.by_configuration, group)}: {tally.hits:,} of "
            f"{tally.cases:,}, against {wrong.hits - tally.hits:,} of the other "
            f"{wrong.cases - tally.cases:,}. If graders follow it, comparisons are skewed."
        )
    if p is None or wrong.hits < FEWEST_WRONG:
        return f"{seen}. That cannot tell whether it is wrong more often in some configuration."
    return (
        f"{seen}. Chance could explain how those lie over the configurations ({_p(p)}), but that "
        "does not rule out a difference within their intervals."
    )


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
