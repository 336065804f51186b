"""A comparison's result in plain words."""

from collections.abc import Iterator
from datetime import datetime

from django.utils.dateformat import format as formatted

from benchmark.stats.differences import Estimate
from benchmark.stats.power import ALPHA, POWER
from benchmark.stats.rates import Rates
from benchmark.wording import count, some
from grading.reports.comparing import numbers
from grading.reports.comparing.comparison import Comparison, Tested
from grading.reports.comparing.design import LevelTimes
from grading.reports.comparing.figures import ComparisonFigures
from grading.reports.comparing.numbers import Units, fraction, listed, p_equals
from grading.reports.data.measures import CORRECTIONS, COST, FIRST_TRY, SCORE, Measure
from grading.reports.render import wording
from grading.reports.render.terms import terms_of


def named(factor: str, level: str) -> str:
    """A level, with its factor where it would be unclear alone."""
    unclear = not level or wording.SAYS_LITTLE_ALONE.fullmatch(level)
    return f"{factor}: {level or wording.UNKNOWN}" if unclear else level


def names(comparison: Comparison) -> list[str]:
    return [
        level if named(comparison.factor, level) == level else f"{comparison.factor} {level}"
        for level in comparison.levels
    ]


def subject(measure: Measure) -> str:
    """As it follows "in"."""
    return f"the {measure.title}" if measure.name == FIRST_TRY else measure.title


def headline(figures: ComparisonFigures) -> str:
    comparison = figures.comparison
    if not comparison.strata:
        return " ".join(filter(None, [no_match(comparison), _contradicted(comparison)]))
    leading = comparison.leading
    if leading and leading.test.is_shown:
        parts = [*_difference(figures, leading)]
    elif comparison.striking:
        parts = [*_no_verdict(comparison, comparison.striking[0])]
    elif leaning := [each for each in comparison.others if each.test.is_shown]:
        a, b = names(comparison)
        parts = [f"These runs do not settle whether {b} and {a} differ."]
        parts += _no_verdict(comparison, leaning[0])
    else:
        parts = [*_no_difference(comparison)]
    if comparison.report.measure.name == SCORE:
        parts += _all_points(comparison)
    if comparison.report.measure.name == FIRST_TRY:
        parts += _about_the_rate(comparison)
    parts += [*_cost(figures), timing(figures), _contradicted(comparison)]
    if figures.ignored:
        parts.append(f"This may be the effect of {listed(figures.ignored)}, not matched here.")
    return " ".join(filter(None, parts))


def _contradicted(comparison: Comparison) -> str:
    if not (runs := comparison.contradicted):
        return ""
    return (
        f"This leaves out {count(runs, 'run')} that did not run with the declared "
        f"{comparison.factor}."
    )


def no_match(comparison: Comparison) -> str:
    factor, (a, b) = comparison.factor, comparison.levels
    if confounders := comparison.confounded_with:
        return (
            f"{a} and {b} cannot be compared: {factor} is confounded with "
            f"{numbers.listed(confounders)}. No runs of the two are otherwise alike."
        )
    absent = [level for level in (a, b) if not comparison.matching.runs(level)]
    text = f"There is nothing to compare: no run that counts has {factor} {' or '.join(absent)}."
    report = comparison.report
    known = [x.name for x in report.measures.values() if x.came_with_runs and x != report.measure]
    return f"{text} Try the measure {known[0]}, which needs no marks." if known else text


def _difference(figures: ComparisonFigures, leading: Tested) -> Iterator[str]:
    comparison, main = figures.comparison, figures.comparison.main
    yield f"{_claim(comparison, leading)}{_tasks(leading)}: {_evidence(comparison, leading)}"
    yield from _beyond_these_tasks(comparison, leading)
    among, p_holm = figures.main
    if leading == main and p_holm and p_holm > ALPHA:
        yield f"As one of {among} comparisons, that could be chance (Holm's {p_equals(p_holm)})."
    elif leading != main and among > 1 and leading not in comparison.clear(among):
        yield f"As one of {among} comparisons, that could be chance."
    of_marks = leading.measure.name in (FIRST_TRY, SCORE, CORRECTIONS)
    for other in comparison.clear():
        # Measures of the same marks mostly agree, and only where they do not is it news.
        if other != leading and not (of_marks and other.b_is_better == leading.b_is_better):
            yield f"{_claim(comparison, other)}: {_evidence(comparison, other)}"
    if main != leading:
        yield _not_in_main(comparison)


def _no_verdict(comparison: Comparison, other: Tested) -> Iterator[str]:
    a, b = names(comparison)
    place = "ahead of" if other.b_is_better else "behind"
    opening = f"{b} is {place} {a} in {other.measure.title}{_tasks(other)}"
    yield f"{opening}: {_evidence(comparison, other)}"
    if other.test.is_unanimous and not other.test.is_shown:
        yield "Every matched run agrees, but they are too few for a verdict."
    elif not other.test.has_enough_runs:
        yield "The runs are too few for a verdict."
    else:
        yield (
            f"That is short of a verdict: the measure under test is "
            f"{subject(comparison.report.measure)}, and any other needs a smaller p."
        )
    yield _not_in_main(comparison)


def _not_in_main(comparison: Comparison) -> str:
    if (main := comparison.main) is None:
        return _no_values(comparison)
    opening = f"In {subject(main.measure)}, these runs do not tell them apart"
    return f"{opening}: {_evidence(comparison, main)}"


def _all_points(comparison: Comparison) -> Iterator[str]:
    """Benchmarks publish this as their accuracy, so it must not be taken for the tested score."""
    # It pools the strata, which would mislead if they had different mixes of A and B.
    if comparison.perfect.is_even and wording.shows_points(comparison.both):
        a, b = names(comparison)
        yield wording.all_points([(b, comparison.b), (a, comparison.a)])


def _no_difference(comparison: Comparison) -> Iterator[str]:
    (a, b), main = names(comparison), comparison.main
    if main is None:
        yield _no_values(comparison)
    elif main.test.p is None or _is_powerless(main):
        opening = f"Too few runs match to test {b} against {a} in {subject(main.measure)}"
        yield f"{opening}: {_evidence(comparison, main)}"
    else:
        which = f" in {subject(main.measure)}" if main.measure.name != FIRST_TRY else ""
        opening = f"No difference found between {b} and {a}{which}{_tasks(main)}"
        yield f"{opening}: {_evidence(comparison, main)}"
        if (interval := main.test.difference.interval) and interval.low * interval.high > 0:
            yield "The interval leaves out zero, but it is approximate, so the exact test decides."
        yield detectable(comparison, main)
        yield from _beyond_these_tasks(comparison, main)


def _is_powerless(tested: Tested) -> bool:
    """Whether its means differ, in runs too few to show a difference of any size."""
    test = tested.test
    differs = tested.measure.name != FIRST_TRY and bool(test.difference.value)
    return differs and test.detectable.smallest is None


def _no_values(comparison: Comparison) -> str:
    (a, b), which = names(comparison), subject(comparison.report.measure)
    return f"{b} and {a} cannot be compared in {which}: no runs that match both have a value."


def _claim(comparison: Comparison, tested: Tested) -> str:
    (a, b), measure = names(comparison), tested.measure
    is_higher = tested.test.difference.value > 0
    if measure.name == COST:
        return f"{b} cost {'more' if is_higher else 'less'} than {a}"
    if tested.b_is_better is None:
        return f"{b} was {'higher' if is_higher else 'lower'} than {a} in {measure.title}"
    which = "" if measure.name == FIRST_TRY else f" in {measure.title}"
    return f"{b} did {'better' if tested.b_is_better else 'worse'} than {a}{which}"


def _tasks(tested: Tested) -> str:
    across = tested.test.across_tasks
    return f" on these {across.tasks:,} tasks" if across else ""


def _evidence(comparison: Comparison, tested: Tested) -> str:
    units, test = Units(comparison.report, tested.measure), tested.test
    within = "" if test.is_even else " within strata"
    if units.is_perfect:
        perfect = terms_of(comparison.report).perfect
        sides = f"{_counts(comparison.perfect)} runs were {perfect}{within and ' in all'}"
    else:
        sides = f"{units.mean(test.b)} against {units.mean(test.a)}"
        sides += "" if units.is_share else " a run"
    return f"{sides}, {_estimate(units, test.difference, test.p, within)}."


def _estimate(units: Units, found: Estimate, p: float | None, where: str = "") -> str:
    doubts = [f"95%: {numbers.span(found, units.signed)}"] if found.interval else []
    doubts += [] if p is None else [p_equals(p)]
    brackets = f" ({'; '.join(doubts)})" if doubts else ""
    return f"{units.signed(found.value)}{units.long_unit}{where}{brackets}"


def holds_beyond(tested: Tested) -> bool:
    """Whether the tasks, taken as a sample, show a difference the same way."""
    test, across = tested.test, tested.test.across_tasks
    return bool(across and across.is_shown and across.difference.value * test.difference.value > 0)


def _beyond_these_tasks(comparison: Comparison, tested: Tested) -> Iterator[str]:
    if (across := tested.test.across_tasks) is None:
        return
    units = Units(comparison.report, tested.measure)
    found = _estimate(units, across.difference, across.p)
    if not tested.test.is_shown:
        yield f"For tasks like them, the estimate is {found}."
    elif holds_beyond(tested):
        yield f"That also holds on tasks like them: {found}."
    else:
        yield f"It is not shown to hold on tasks like them: {found}."


def detectable(comparison: Comparison, tested: Tested) -> str:
    units, test = Units(comparison.report, tested.measure), tested.test
    ways = zip(("rise", "fall"), test.detectable, strict=True)
    sizes = [f"a {way} of {units.size(size)}" for way, size in ways if size is not None]
    if test.spread is None and not units.is_perfect:
        return "All these runs have the same value."
    if not sizes:
        return f"These runs are too few to show any difference with {POWER:.0%} power."
    if not test.is_rate and test.detectable.rise and test.detectable.fall:
        sizes = [f"a change of {units.size(test.detectable.rise)}"]
    return (
        f"From {units.mean(test.a)}, the smallest that these runs could show with "
        f"{POWER:.0%} power is {' or '.join(sizes)}."
    )


def _cost(figures: ComparisonFigures) -> Iterator[str]:
    comparison, (_, in_a, in_b, found, _) = figures.comparison, figures.amounts["median_cost"]
    (a, b), measure = names(comparison), comparison.report.measure
    if measure.name == COST:
        return
    if found is None:
        if in_a.n or in_b.n or measure.name == FIRST_TRY:
            yield "Their costs cannot be compared."
        return
    size = numbers.change(found.value).lstrip(f"+{numbers.MINUS}")
    way = "the same" if found.value == 1 else f"{size} {'more' if found.value > 1 else 'less'}"
    spread = f" (95%: {numbers.span(found, numbers.change)})" if found.interval else ""
    level, costs = b, figures.cost_per_perfect_run[::-1]
    if numbers.is_manyfold(found.value):
        power = 1 if found.value > 1 else -1
        level, costs = (b, costs) if power > 0 else (a, costs[::-1])
        way = f"{numbers.times(found.value**power)} times as much"
        ends = map(numbers.times, sorted(end**power for end in found.interval or ()))
        spread = f" (95%: {' to '.join(ends)} times)" if found.interval else ""
    if measure.name == FIRST_TRY and comparison.perfect.is_shown and all(costs):
        spread += f", and a perfect run {' against '.join(map(wording.dollars, costs))}"
    yield f"With {level}, a run cost {way}{spread}."


def _about_the_rate(comparison: Comparison) -> Iterator[str]:
    if comparison.perfect.is_reversed:
        yield "The totals point the other way, because the levels are mixed unevenly over strata."
    if reliance := comparison.rests_on:
        criterion, rest = reliance
        what = "Much of the result" if rest.is_shown else "The result"
        fisher = f"; Fisher's {p_equals(rest.p_fisher)}" if rest.is_even else ""
        yield (
            f"{what} rests on criterion {criterion.key} ({criterion.title}): "
            f"without it, {_counts(rest)} ({p_equals(rest.p)}{fisher})."
        )


def _counts(rates: Rates) -> str:
    return f"{fraction(*rates.total[2:])} against {fraction(*rates.total[:2])}"


def timing(figures: ComparisonFigures) -> str:
    """Blank unless the levels were graded, or came, at different times."""
    found = figures.timing
    if not found.graded_apart and (found.a.submitted or not found.batches_differ):
        return ""

    days = {time.date() for level in (found.a, found.b) for time in level.submitted or ()}

    def when(level: LevelTimes) -> str:
        batches = some([each or "none" for each in level.batches], 3)
        words = [f"in batch {batches}" if any(level.batches) else "in no batch"]
        words = words if found.batches_differ else []
        if level.submitted and found.graded_apart and not (found.imported and found.batches_differ):
            first, last = level.submitted.first, level.submitted.last
            # Within one day, only the hours tell the levels apart.
            words.insert(0, _span(first, last, "j M Y" if len(days) > 1 else "j M Y, H:i e"))
        return ", ".join(words)

    a, b = names(figures.comparison)
    sides = f"{b} {when(found.b)}; {a} {when(found.a)}"
    if not found.graded_apart:
        return f"The levels came in different batches ({sides}), so more may have changed."
    if found.imported:
        return (
            f"The levels came in separately ({sides}), so they may have been graded at "
            "different times."
        )
    return f"The levels were graded at different times ({sides}), which may explain a difference."


def _span(first: datetime, last: datetime, form: str) -> str:
    start, end = (formatted(each, form) for each in (first, last))
    return f"on {start}" if start == end else f"from {start} to {end}"
