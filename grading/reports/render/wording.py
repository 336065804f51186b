"""Figures and their caveats in words, the same in every format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from benchmark.stats.intervals import Interval
from benchmark.wording import HALF_UP as HALF_UP
from benchmark.wording import UNKNOWN as UNKNOWN
from benchmark.wording import count
from benchmark.wording import dollars as dollars
from benchmark.wording import some as listed
from grading.reports.data.blinding import Blinding, Guesses
from grading.reports.data.groups import Group
from grading.reports.data.measures import Measure, Unit
from grading.reports.data.report import Report, Scope
from grading.reports.data.results import LeftOut

NOTHING = "\N{EN DASH}"
MINUS = "\N{MINUS SIGN}"
MOST_NAMED = 12
BETWEEN = " · "
SAYS_LITTLE_ALONE = re.compile(r"none|yes|no|on|off|true|false|default|[\d.]+", re.IGNORECASE)
REASONS = {
    LeftOut.EXCLUDED: "excluded",
    LeftOut.UNGRADED: "with no submitted grading",
    LeftOut.REOPENED: "whose grading is reopened (counted again once it is submitted)",
    LeftOut.FINAL: "graded only on a final artifact",
    LeftOut.INCOMPLETE: "with a mark missing or not judged (still counted per criterion)",
    LeftOut.NO_CRITERIA: "with no criterion left to count",
}
TOKENS = {
    "output_tokens": "Output",
    "cache_read_tokens": "Cache reads",
    "cache_write_tokens": "Cache writes",
    "input_tokens": "Uncached input",
}
BLINDING_SCALE = (
    "The index is 0 if every guess is right, 0.5 if guesses are no better than chance, "
    "and 1 if nobody has any idea."
)


def some(names: Sequence[str], most: int = 20) -> str:
    rest = f"; and {len(names) - most:,} more" if len(names) > most else ""
    return "; ".join(names[:most]) + rest


def percent(share: float | None) -> str:
    if share is None:
        return NOTHING
    # Rounding must not make "nearly all" look like all, or "a few" like none.
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{min(max(share, 0.001), 0.999):.1%}"
    return f"{share + HALF_UP:.0%}"


def share(value: float | None) -> str:
    """To a tenth of a point, as benchmarks publish their accuracy."""
    return NOTHING if value is None else f"{value + HALF_UP:.1%}"


def points(value: float) -> str:
    return decimal(value).rstrip("0").removesuffix(".")


def decimal(value: float | None) -> str:
    return NOTHING if value is None else f"{value + HALF_UP:,.2f}"


def whole_number(value: float | None) -> str:
    return UNKNOWN if value is None else f"{value + HALF_UP:,.0f}"


def brief(value: float) -> str:
    size, letter = next(
        (each for each in [(1e9, "G"), (1e6, "M"), (1e3, "k")] if value >= each[0]), (1, "")
    )
    return f"{value / size:g}{letter}"


def minutes(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    return f"{value * 60:.0f} s" if value < 1 else f"{value:,.1f} min"


def ordinal(number: int) -> str:
    endings = {} if 11 <= number % 100 <= 13 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number:,}{endings.get(number % 10, 'th')}"


def rate_range(interval: Interval | None) -> str:
    return " to ".join(percent(_flush(end)) for end in interval) if interval else NOTHING


def _flush(end: float) -> float:
    """An interval of shares that all but reaches 0% or 100% is said to."""
    return round(end) if min(end, 1 - end) < 0.0005 else end


def cost_range(interval: Interval | None) -> str:
    return " to ".join(map(dollars, interval)) if interval else NOTHING


def number(value: float | None) -> str:
    """Of a measure of any size: 0.0031, 0.62, 14.50 or 12,408."""
    if value and abs(value) < 0.1:
        return f"{Decimal(f'{value:#.2g}'):f}"
    return whole_number(value) if value and abs(value) >= 1000 else decimal(value)


def value_of(measure: Measure, value: float | None) -> str:
    """A run's value, a mean, or the size of a difference, in the measure's unit."""
    if value is None:
        return NOTHING
    words = {Unit.DOLLARS: dollars, Unit.NUMBER: number}.get(measure.unit, percent)
    return f"{MINUS if value < 0 else ''}{words(abs(value))}"


def range_of(measure: Measure, interval: Interval | None) -> str:
    if interval is None:
        return NOTHING
    if measure.unit in (Unit.RATE, Unit.SHARE):
        return rate_range(interval)
    # An end that is next to nothing beside the other is not worth its digits.
    least = (interval.high - interval.low) / 1000
    return " to ".join(value_of(measure, end if abs(end) > least else 0) for end in interval)


def mean_title(measure: Measure) -> str:
    """What a group's figure is called, inside a sentence."""
    return measure.title if measure.unit is Unit.RATE else f"mean {measure.title}"


def the_mean(measure: Measure) -> str:
    """As a sentence's subject. A name such as steps may be a plural."""
    is_plural = measure.title.endswith("s")
    return f"the mean of {measure.title}" if is_plural else f"the {mean_title(measure)}"


def estimate(group: Group, measure: Measure) -> str:
    """Its mean, with the interval if there is one."""
    interval = group.interval_of(measure)
    spread = f" (95%: {range_of(measure, interval)})" if interval else ""
    return value_of(measure, group.sample_of(measure).mean) + spread


def mean_score(group: Group) -> str:
    if group.runs and group.max_score is None:
        return f"{percent(group.score_share.mean)} of max"
    return f"{decimal(group.score.mean)} / {group.max_score:g}" if group.runs else NOTHING


def shows_points(group: Group) -> bool:
    """Whether the share of all points can differ from the mean score."""
    return bool(group.runs) and group.max_score is None


def all_points(groups: Sequence[tuple[str, Group]]) -> str:
    """Takes one or two, with their names."""
    (name, first), *rest = groups
    others = "".join(f" and {other} {share(group.points_share)}" for other, group in rest)
    return (
        f"Of all points, where a task with more of them weighs more, {name} earned "
        f"{share(first.points_share)}{others}."
    )


def level_labels(report: Report, group: Group) -> list[str]:
    """Its levels, each with its factor's name where it would be unclear alone."""

    def named(factor: str, level: str) -> str:
        shared = sum(level in report.factors.levels_of(each) for each in report.by) > 1
        unclear = not level or shared or SAYS_LITTLE_ALONE.fullmatch(level)
        return f"{factor}: {level or UNKNOWN}" if unclear else level

    return [named(*pair) for pair in group.levels.items()] or ["All runs"]


def label(report: Report, group: Group) -> str:
    return BETWEEN.join(level_labels(report, group))


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1].rstrip()}…"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def perfect_runs(group: Group) -> str:
    perfect = "first-try perfect" if group.is_of_tries else "perfect"
    return (
        f"{group.first_try_perfect:,} of {group.runs:,} {perfect}: "
        f"{percent(group.rate)} ({rate_range(group.rate_interval)})"
    )


class Tile(NamedTuple):
    title: str
    value: str
    detail: str
    link: str = ""


def shows_cost(whole: Group) -> bool:
    """On the default scale a missing cost is worth saying. Elsewhere, the study has none."""
    return bool(whole.cost.n or whole.not_comparable) or (
        whole.has_corrections and not whole.unmarked
    )


def cost_tile(group: Group) -> Tile:
    spread = f"; 95%: {cost_range(group.cost_interval)}" if group.cost_interval else ""
    apart = f"; {len(group.not_comparable):,} not comparable" if group.not_comparable else ""
    return Tile("Median cost", dollars(group.cost.median), f"n = {group.cost.n:,}{spread}{apart}")


def scope(report: Scope) -> Iterator[str]:
    """What the reader asked to leave aside, and what a lead has deleted."""
    if deleted := report.study.deleted_graded_runs:
        yield f"Deleted from the study after grading: {count(deleted, 'run')}."
    for factor, levels in report.where.items():
        names = [level or UNKNOWN for level in levels]
        more = f" or one of {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
        yield f"Only runs whose {factor} is {' or '.join(names[:MOST_NAMED])}{more}."
    if report.omitted:
        yield f"Counted without {_omitted(report)}. Cost and tokens are as spent."


def _omitted(report: Scope) -> str:
    """Each criterion, unless they are so many that whole layers are better named as such."""
    omitted, parts = report.omitted, []
    if len(omitted) > MOST_NAMED:
        sizes = Counter(each.layer for each in report.criteria)
        layers = Counter(each.layer for each in omitted)
        whole = [layer for layer, size in layers.items() if size == sizes[layer]]
        omitted = [each for each in omitted if each.layer not in whole]
        if whole:
            parts.append(f"the {listed(whole, MOST_NAMED)} layer{'s' if whole[1:] else ''}")
    if omitted:
        keys = listed([each.key for each in omitted], MOST_NAMED)
        parts.append(f"{'criteria' if omitted[1:] else 'criterion'} {keys}")
    return " and ".join(parts)


def left_out_sentence(group: Group) -> str:
    left_out = group.not_counted
    parts = [f"{left_out[why]:,} {REASONS[why]}" for why in LeftOut if left_out[why]]
    total = f"{left_out.total():,} of {count(len(group.results), 'run')}"
    return f"Left out, {total}: {'; '.join(parts)}." if parts else ""


def contradicted_sentences(group: Group) -> Iterator[str]:
    for factor, runs in group.contradicted.items():
        yield (
            f"Contradicted: {count(runs, 'run')} did not run with the declared {factor}. That "
            f"level counts as unknown, and in no comparison of {factor}, until a lead settles it "
            "under Runs → Factors. Comparisons of other factors still match by the declared level."
        )


def caveats(group: Group, *, spending: bool = True) -> Iterator[str]:
    """What was left out, and what the rest stands on. `spending` adds score and cost."""
    if group.not_counted:
        yield left_out_sentence(group)
    yield from contradicted_sentences(group)
    if aside := sum(result.gradings_set_aside for result in group.results):
        yield (
            f"Not counted: {count(aside, 'new grading')} of a final artifact. "
            "It already has fixes in it, so it cannot show what worked "
            f"{'on the first try' if group.has_corrections else 'as delivered'}."
        )
    if disputes := sum(result.disputed for result in group.marked):
        yield f"{count(disputes, 'open dispute')}: graders differ, and the primary grading counts."
    if decided := sum(len(result.decided) for result in group.marked):
        seeing = sum(result.decided_unblinded for result in group.marked)
        kept = " Corrections and their cost remain the primary grading's."
        yield (
            f"Decided by an adjudicator: {count(decided, 'outcome')}"
            f"{f', {seeing:,} of them not blind' if seeing else ''}."
            f"{kept if group.has_corrections else ''}"
        )
    if unblinded := sum(result.unblinded for result in group.marked):
        yield f"Unblinded: the grading that counts for {count(unblinded, 'run')} was not blind."
    if spending:
        yield from _spending_caveats(group)
    if spending and shows_points(group):
        yield (
            "A run's score is its share of its task's highest score, so every run weighs the same "
            "in a mean score."
        )


def _spending_caveats(group: Group) -> Iterator[str]:
    if group.runs_inferred:
        yield (
            f"Corrections are inferred for {count(group.runs_inferred, 'run')} imported with no "
            "messages: one for each criterion marked after one correction."
        )
    apart = len(group.not_comparable)
    if shows_cost(group) and (unknown := len(group.spenders) - group.cost.n - apart):
        yield f"Cost is unknown for {count(unknown, 'run')}, and is not taken as zero."
    if apart:
        yield f"The cost of {count(apart, 'run')} is marked as not comparable, and is left out."


def blinding_counts(blinding: Blinding) -> list[tuple[str, int]]:
    return [
        ("Blind", blinding.blind),
        ("Not blind", blinding.unblinded),
        *([("Imported, blinding unknown", blinding.imported)] if blinding.imported else []),
        ("“I could tell”", blinding.could_tell),
        ("Handled identifying material", blinding.handled_identifying_material),
    ]


def blinding_sentences(blinding: Blinding) -> Iterator[str]:
    yield from map(guesses_sentence, blinding.guesses)
    if any(each.index for each in blinding.guesses):
        yield BLINDING_SCALE
    elif not blinding.guesses:
        yield "No guesses are on record, so there is no blinding index."


def guesses_sentence(guesses: Guesses) -> str:
    counts = (
        f"Guesses of {guesses.factor}: {guesses.right:,} right ({guesses.right_by_chance:,.1f} "
        f"expected by chance), {guesses.wrong:,} wrong, {guesses.no_idea:,} with no idea."
    )
    if guesses.index is None:
        return f"{counts} There is no index, since these runs all have the same level."
    low, high = guesses.index.interval
    if high < 0.5:
        verdict = "Graders could tell more often than chance explains."
    elif guesses.beat_chance:
        verdict = "Some had no idea, but those who guessed did better than chance explains."
    elif low > 0.5:
        verdict = "On the whole, graders could not tell."
    else:
        verdict = "That fits guessing at random, but does not rule out that graders could tell."
    index = f"Blinding index {guesses.index.value:.2f} (95%: {low:.2f} to {high:.2f})."
    return f"{counts} {index} {verdict}"
