"""How far a probe can be trusted, in sentences whose counts lead to their runs."""

from collections.abc import Iterator
from functools import partial
from math import fsum

from benchmark.probes.models import Probe
from benchmark.stats.power import ALPHA
from benchmark.stats.shares import ENOUGH
from benchmark.wording import count, dollars, some
from grading.reports.checks.data import WithinReach
from grading.reports.render.links import Links
from grading.reports.render.sentences import counted, joined, say
from grading.reports.render.wording import label, percent, rate_range
from grading.reports.trust.data import Measurement, ProbeTrust
from grading.reports.trust.links import COSTED, STARTED, LinkTo, to_marks, to_probed
from grading.reports.trust.tallies import Apart, Match, Tally
from grading.reports.trust.wording import GRADED, named

FEWEST_WRONG = 5  # Runs. With fewer, hardly any difference between configurations could show.
MOST_NAMED = 12
# Failures that are in no rate, which would flatter the probe if nothing said so.
UNRATED = {
    Apart.UNTRIED_FAILURE: "that it does not try",
    Apart.REWORDED_FAILURE: "that were reworded, and for which no lead has confirmed it",
}
TRIED = "in the criteria that it tries"


def _caught(tally: Tally, where: str, link_to: LinkTo) -> str:
    def number(match: Match) -> str:
        return counted(tally.counts[match], link_to(match))

    catches, unknown = tally.catches, Match.UNKNOWN_FAILURE
    rate = f" ({percent(catches.value)}; 95%: {rate_range(catches.interval)})"
    return say(
        "caught {} of {}{}{}, missed {}{}",
        number(Match.CAUGHT),
        "the " * (tally.failures > 1),
        counted(tally.failures, link_to("failures"), "failure"),
        where + rate * catches.is_known,
        number(Match.MISSED),
        say(", said unknown of {}", number(unknown)) if tally.counts[unknown] else "",
    )


def _on_its_runs(found: Measurement, tally: Tally, where: str, link_to: LinkTo) -> str:
    runs = counted(tally.runs, link_to("compared"), "run")
    result = _result(tally, f" {where}", link_to)
    return say("{} {}, {} {}", runs, GRADED[found.sample], named(found.probe), result)


def _result(tally: Tally, where: str, link_to: LinkTo) -> str:
    """Follows the probe as its subject."""
    return say(
        "{} and raised {}.",
        _caught(tally, where, link_to) if tally.failures else f"met no failure{where}",
        counted(tally.counts[Match.FALSE_ALARM], link_to(Match.FALSE_ALARM), "false alarm"),
    )


def _unknowns(tally: Tally) -> list[str]:
    """Those on passes are in no rate, so nothing else would show how much it leaves to people."""
    if not (on_passes := tally.counts[Match.UNKNOWN_PASS]):
        return []
    unknown, marks = on_passes + tally.counts[Match.UNKNOWN_FAILURE], sum(tally.counts.values())
    return [f"In all, it said unknown of {unknown:,} of {count(marks, 'mark')}."]


def _too_few(found: Measurement, tally: Tally, where: str = "") -> list[str]:
    if tally.catches.is_known:
        return []
    needed = tally.runs_needed
    runs = f", or some {needed:,} runs {GRADED[found.sample]}" if needed else ""
    shared = " when they share runs as these do" * (tally.catches.needed > ENOUGH)
    return [
        f"That is too few failures to know its catch rate{where}, which takes about "
        f"{tally.catches.needed:,}{shared}{runs}."
    ]


def _unrated(found: Measurement, link_to: LinkTo, keys: frozenset[str] | None = None) -> list[str]:
    return [
        say("{} in criteria {}", counted(marks, link_to(kind), "failure"), words)
        for kind, words in UNRATED.items()
        if (marks := found.marks_of(kind, keys))
    ]


def answer(found: Measurement, links: Links) -> str:
    link_to = partial(to_marks, links, found)
    where = TRIED if _unrated(found, link_to) else "that people saw"
    whole = say("On {}", _on_its_runs(found, found.whole, where, link_to))
    if not found.owes_to_starting:
        return joined(whole, *_too_few(found, found.whole), *_unknowns(found.whole))
    started = _result(found.once_started, "", partial(link_to, once=STARTED))
    started = say("Without the criteria on starting the app, it {}", started)
    too_few = _too_few(found, found.once_started, " there")
    too_few = too_few or _too_few(found, found.whole, " in all")
    return joined(whole, started, *too_few, *_unknowns(found.whole))


def within_reach(found: Measurement, reach: WithinReach, check: str, links: Links) -> str:
    """The measured answer to whether this check would have caught it."""
    if not (tally := found.within(reach.keys)).runs:
        return f"Within the reach of “{check}”, {named(found.probe)} has not been measured."
    link_to = partial(to_marks, links, found, reach=reach.check_key)
    unrated = _unrated(found, link_to, reach.keys)
    where = f"within the reach of “{check}”" + f" {TRIED}" * bool(unrated)
    whole = found.whole
    if (tally.failures, tally.counts[Match.FALSE_ALARM]) == (
        whole.failures,
        whole.counts[Match.FALSE_ALARM],
    ):
        measured = (
            f"The figures above for {named(found.probe)} are the answer, since none of their "
            f"failures or false alarms is out of the reach of “{check}”."
        )
    else:
        measured = say("Measured on {}", _on_its_runs(found, tally, where, link_to))
    return joined(
        measured,
        *(_too_few(found, tally) if whole.catches.is_known else []),  # Or else `answer` says so.
        *(say("Within that reach, people also saw {}.", each) for each in unrated),
    )


def about(probe: ProbeTrust, links: Links, answered: Measurement | None = None) -> Iterator[str]:
    """Paragraphs. `answered` has had its answer in the headline."""
    if not probe.measured:
        yield (
            f"There is no measure yet of {named(probe)}. That takes its findings for a run, and "
            "the marks of someone who could not see them."
        )
        if probe.shown and not probe.report.study.withheld_percent:
            yield "No run's findings are withheld, so none will come until a lead changes that."
    for found in probe.measured:
        link_to = partial(to_marks, links, found)
        runs = counted(found.whole.runs, link_to("compared"), "run")
        basis = say("The measure of {} rests on {} {}.", named(probe), runs, GRADED[found.sample])
        opening = basis if found is answered else answer(found, links)
        yield joined(opening, *_reservations(found, link_to))
    if facts := [*_hidden(probe), *_cost(probe, links)]:
        yield joined(*facts)


def _reservations(found: Measurement, link_to: LinkTo) -> Iterator[str]:
    for each in _unrated(found, link_to):
        yield say("People also saw {}.", each)
    if found.disputed:
        yield say(
            "In {} another grader failed what it passed. That counts as a miss only if an "
            "adjudicator agrees.",
            counted(len(found.disputed), link_to("disputed"), "run"),
        )
    if found.fitted:
        made = {
            Probe.Kind.SCRIPT.value: "Its script was written or changed",
            Probe.Kind.AGENT.value: "Its agent was set up or changed",
        }.get(found.probe.kind, "Its findings arrived")
        yield say(
            "{} after the marks of {} of these runs, so it may be fitted to them, and do worse on "
            "new runs.",
            made,
            counted(len(found.fitted), link_to("fitted")),
        )
    if found.outdated:
        runs = counted(len(found.outdated), link_to("earlier-version"), "run")
        yield say("An earlier version of it made the findings of {}.", runs)
    if found.final:
        yield say(
            "In {} the artifact is final, with any fixes in it, so findings are set against how "
            "each criterion ended.",
            counted(len(found.final), link_to("final"), "run"),
        )


def _hidden(probe: ProbeTrust) -> Iterator[str]:
    for waits, until in ((True, "until a lead decides"), (False, "as a lead decided")):
        if keys := [key for key, each in probe.hidden.items() if each is waits]:
            criteria = _listed(keys)
            yield f"After a miss, its findings for {criteria} are hidden from graders, {until}."
    if keys := probe.shown_again:
        yield f"A lead has looked at its misses on {_listed(keys)}, and shows those findings again."


def _listed(keys: list[str]) -> str:
    return f"{'criteria' if keys[1:] else 'criterion'} {some(keys, MOST_NAMED)}"


def _cost(probe: ProbeTrust, links: Links) -> Iterator[str]:
    if not probe.model_labelled:
        return
    total = fsum(probe.costs.values())
    if probe.costs:
        yield say(
            "Its findings for {} cost {}, or {} a run. That is in no run's cost.",
            counted(len(probe.costs), to_probed(links, probe, COSTED), "run"),
            dollars(total),
            dollars(total / len(probe.costs)),
        )
    else:
        yield "No cost is on record for its findings of these runs."
    if probe.spent - total >= 0.005:
        yield f"In the whole study, with trials and repeats, it has spent {dollars(probe.spent)}."


def by_configuration(found: Measurement, links: Links) -> str:
    wrong, p = found.whole.wrong_runs, found.p_of_configurations
    if not wrong.cases:
        return "It said only unknown, so nothing can be said of any configuration."
    seen = say(
        "It was wrong about {} of {}",
        counted(wrong.hits, to_marks(links, found, "wrong")),
        counted(wrong.cases, to_marks(links, found, "answered"), "run"),
    )
    if p is not None and p <= ALPHA:
        group, tally = max(
            ((group, tally.wrong_runs) for group, tally in found.configurations),
            key=lambda each: interval.low if (interval := each[1].interval) else 0,
        )
        return say(
            "{}, and more often in some configurations than chance explains ({}). That is "
            "clearest for {}: {} of {}, against {}. If graders follow it, comparisons are skewed.",
            seen,
            _p(p),
            label(found.report.by_configuration, group),
            counted(tally.hits, to_marks(links, found, "wrong", group.levels)),
            counted(tally.cases, to_marks(links, found, "answered", group.levels)),
            f"{wrong.hits - tally.hits:,} of the other {wrong.cases - tally.cases:,}",
        )
    if p is None or wrong.hits < FEWEST_WRONG:
        return say(
            "{}. That cannot tell whether it is wrong more often in some configuration.", seen
        )
    return say(
        "{}. Chance could explain how those lie over the configurations ({}), but that does not "
        "rule out a difference within their intervals.",
        seen,
        _p(p),
    )


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
