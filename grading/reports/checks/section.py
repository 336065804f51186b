"""Would a check have caught it?"""

from benchmark.stats.intervals import Interval
from benchmark.wording import count
from grading.reports.checks.data import Coverage, WithinReach, smoke_records
from grading.reports.checks.definitions import BROWSER
from grading.reports.checks.smoke_card import smoke_cards
from grading.reports.data.measures import FIRST_TRY, SCORE, Measure
from grading.reports.data.report import Report
from grading.reports.render import wording
from grading.reports.render.charts import theme
from grading.reports.render.charts.bars import Bar, Part, bars_chart, hatched
from grading.reports.render.links import Links
from grading.reports.render.sentences import joined
from grading.reports.render.tables import Row, Table
from grading.reports.render.terms import speaks_of_tries, terms_of
from grading.reports.render.wording import NOTHING, Tile, percent, rate_range
from grading.reports.sections.content import Card, Content
from grading.reports.trust import cards as trust_cards
from grading.reports.trust.data import Measurement, trust_of
from grading.reports.trust.sentences import answer, within_reach
from grading.reports.trust.wording import GRADED

REACH = (
    "Within reach means that the check looks where the failure lies, not that it would have "
    "noticed. Failures cluster in runs, so their shares carry no interval."
)
HYPOTHETICAL = (
    "These checks are hypothetical: each stands for what such a tool could see. A probe is none "
    "of them, so it can catch a failure that is out of their reach."
)
AT_BEST = "If every failure within reach had been found and mended, and had hidden no other."


def content(report: Report, links: Links) -> Content:
    coverage, probes = Coverage(report), trust_of(report)
    leading = next((each for probe in probes for each in probe.measured), None)
    reach = Card(
        "reach",
        _reach_title(coverage),
        _reach_chart(coverage, links) if coverage.failures else None,
        [_reach_table(coverage, links, leading), _criteria_table(coverage, links)],
        hint="A failure can be within the reach of several checks.",
        text=[HYPOTHETICAL] * bool(probes)
        + (_browser_check(coverage, leading, links) if leading else []),
    )
    cards = [reach, *trust_cards.cards(probes, links)]
    if coverage.failures and report.whole.runs:
        by_score = report.measure.name == SCORE or (
            report.measure.name != FIRST_TRY and not speaks_of_tries(report)
        )
        best = _best_table(coverage, links, by_score)
        cards.append(Card("at-best", best.title, tables=[best], text=[AT_BEST]))
    cards += smoke_cards(report, smoke_records(report.study, coverage), links)
    extra = {
        "checks": [check for check, _ in coverage.checks],
        "misses_wait": any(any(probe.hidden.values()) for probe in probes),
    }
    headline, tiles = _headline(coverage), _tiles(coverage, links)
    if leading:
        apart = ["Apart from the probe, there are hypothetical checks."] * bool(coverage.failures)
        headline = joined(answer(leading, links), *apart, headline)
        tiles.insert(0, trust_cards.tile(leading, links))
    return Content(headline, tiles, cards, _notes(coverage), spending=False, extra=extra)


def _browser_check(coverage: Coverage, found: Measurement, links: Links) -> list[str]:
    """A probe is a browser check, so here is what one did catch, beside what one could."""
    return [
        joined(
            "Would a browser check have caught it?", within_reach(found, reach, check.name, links)
        )
        for check, reach in coverage.ranked
        if check.key == BROWSER
    ] + [f"The table's last two columns count only runs {GRADED[found.sample]}."]


def _failures_title(coverage: Coverage) -> str:
    return wording.capital(f"{terms_of(coverage.report).failure}s")


def _reach_title(coverage: Coverage) -> str:
    return f"{_failures_title(coverage)} within each check's reach"


def _headline(coverage: Coverage) -> str:
    failure = terms_of(coverage.report).failure
    if not coverage.failures:
        return f"There is no {failure}, so there was nothing for a check to catch."
    failures = count(coverage.failures, failure)
    leading = [(check, reach) for check, reach in coverage.ranked if reach.failures]
    if not leading:
        return f"No check can see where the {failures} lay."
    parts = ", ".join(f"{check.name} {reach.failures:,}" for check, reach in leading)
    within = coverage.any.failures
    return (
        f"Of {failures}, {within:,} {'was' if within == 1 else 'were'} within the reach of a "
        f"check: {parts}."
    )


def _tiles(coverage: Coverage, links: Links) -> list[Tile]:
    def tile(title: str, reach: WithinReach) -> Tile:
        detail = f"{percent(reach.share)} of failures, in {count(reach.runs_affected, 'run')}"
        return Tile(title, f"{reach.failures:,}", detail, _link(reach, links))

    if not coverage.failures:
        return []
    runs, failing = count(len(coverage.group.marked), "run"), links.to_runs(show="failing")
    return [
        Tile(_failures_title(coverage), f"{coverage.failures:,}", f"n = {runs}", failing),
        *(tile(check.name, reach) for check, reach in coverage.ranked[:4]),
        tile("Out of reach", coverage.none),
    ]


def _notes(coverage: Coverage) -> list[str]:
    notes = [REACH] if coverage.failures else []
    if coverage.blocked:
        notes.append(
            f"Blocked by another failure, and so counted for no check: {coverage.blocked:,}."
        )
    if blind := [check.name for check, reach in coverage.checks if not reach.keys]:
        notes.append(f"Set to see none of these criteria: {', '.join(blind)}.")
    return notes


def _reach_table(coverage: Coverage, links: Links, found: Measurement | None) -> Table:
    group = coverage.group
    named = [
        (check.name, check.in_words(group.rubric), reach, coverage.only_within(check, reach))
        for check, reach in coverage.ranked
    ]
    rows = []
    data: list[list[object]] = [
        ["check", "sees", "failures", "share", "only_this_check", "runs_affected"]
    ]
    totals = [("Any check", "", coverage.any, None), ("No check", "", coverage.none, None)]
    for name, sees, reach, only in (*named, *totals):
        numbers = [f"{reach.failures:,}", percent(reach.share)]
        numbers += [wording.NOTHING if only is None else f"{only:,}"]
        numbers += [f"{reach.runs_affected:,}/{len(group.marked):,}"]
        rows.append(Row([name, sees], numbers, _link(reach, links)))
        data.append([name, sees, reach.failures, reach.share, only, reach.runs_affected])
    if coverage.blocked:
        share = coverage.blocked / coverage.failures
        numbers = [f"{coverage.blocked:,}", percent(share), wording.NOTHING, wording.NOTHING]
        rows.append(Row(["Blocked", ""], numbers, links.to_runs(blocked="yes")))
        data.append(["Blocked", "", coverage.blocked, share, None, None])
    columns = ["Failures", "Share", "Only this check", "Runs affected"]
    title = _reach_title(coverage)
    table = Table("reach", title, ["Check", "Can see"], columns, rows, data)
    reaches = [reach for _, _, reach, _ in (*named, *totals)]
    return trust_cards.beside_reach(table, reaches, found, links) if found else table


def _criteria_table(coverage: Coverage, links: Links) -> Table:
    rows = []
    for criterion in coverage.group.rubric:
        seeing = [check.name for check, reach in coverage.checks if criterion.key in reach.keys]
        failures = coverage.by_criterion[criterion.key]
        names = [criterion.key, criterion.title, ", ".join(seeing) or "No check"]
        link = links.to_runs(failed=[criterion.key], blocked="no") if failures else ""
        rows.append(Row(names, [f"{failures:,}"], link))
    columns = ["Key", "Criterion", "Seen by"]
    return Table("seen-by", "Which check sees which criterion", columns, ["Failures"], rows)


def _best_table(coverage: Coverage, links: Links, by_score: bool) -> Table:
    group = coverage.group

    def perfect(runs: int, interval: Interval | None) -> list[str]:
        return [f"{runs:,}/{group.runs:,}", percent(runs / group.runs), rate_range(interval)]

    def score(measure: Measure) -> list[str]:
        return [percent(group.sample_of(measure).mean), rate_range(group.interval_of(measure))]

    def at_best(reach: WithinReach) -> list[str]:
        if by_score:
            return score(coverage.score_at_best(reach))
        return perfect(reach.perfect_at_best, coverage.perfect_interval(reach))

    if by_score:
        columns, as_graded = ["Mean score"], score(coverage.score)
    else:
        columns = [wording.capital(terms_of(coverage.report).perfect), "Rate"]
        as_graded = perfect(group.first_try_perfect, group.rate_interval)
    named = [(check.name, reach) for check, reach in coverage.ranked]
    rows = [Row(["As graded"], [NOTHING, *as_graded], "")]
    for name, reach in (*named, ("All checks", coverage.any)):
        rows.append(Row([name], [f"{reach.runs_affected:,}", *at_best(reach)], _link(reach, links)))
    columns = ["Runs affected", *columns, "95% interval"]
    return Table("at-best", "The most that each check could gain", ["With"], columns, rows)


def _reach_chart(coverage: Coverage, links: Links) -> theme.Chart:
    def bar(label: str, values: list[int], link: str) -> Bar:
        share = wording.percent(sum(values) / coverage.failures)
        return Bar(label, values, f"{sum(values):,} of {coverage.failures:,} ({share})", link)

    worst = terms_of(coverage.report).worst_colour
    parts = [
        Part("Only this check sees it", {"color": theme.ACCENT}),
        Part("Another sees it too", {"color": theme.FAINT}),
        Part("Out of reach", {"color": worst}),
        Part("Blocked by another failure", hatched(worst)),
    ]
    bars = []
    for check, reach in coverage.ranked:
        only = coverage.only_within(check, reach)
        values = [only, reach.failures - only, 0, 0]
        bars.append(bar(check.name, values, _link(reach, links)))
    unseen = coverage.none
    bars.append(bar("No check", [0, 0, unseen.failures, 0], _link(unseen, links)))
    if coverage.blocked:
        bars.append(bar("Blocked", [0, 0, 0, coverage.blocked], links.to_runs(blocked="yes")))
    return bars_chart("reach", f"{_reach_title(coverage)}.", parts, bars)


def _link(reach: WithinReach, links: Links) -> str:
    return links.to_runs(check=reach.check_key) if reach.failures else ""
