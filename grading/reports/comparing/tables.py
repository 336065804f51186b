"""One comparison's tables, for the page and the terminal alike."""

from collections import defaultdict

from benchmark.stats.differences import Estimate, Strata, median_ratio
from grading.reports.comparing import numbers, sentences
from grading.reports.comparing.comparison import CONTRADICTED, UNMATCHED, Comparison, Tested
from grading.reports.comparing.failures import Failures
from grading.reports.comparing.figures import Amount, AmountFigures, ComparisonFigures
from grading.reports.comparing.forest import ForestRow, data_columns
from grading.reports.comparing.links import ALL, LEFT_OUT, MARKED, MATCHED, TESTED, RunLinks
from grading.reports.comparing.numbers import Units, estimate, fraction, p_value
from grading.reports.comparing.strata import Key, Stratum
from grading.reports.data.groups import Group, Sample
from grading.reports.data.measures import COST, FIRST_TRY
from grading.reports.data.results import LeftOut
from grading.reports.render import wording
from grading.reports.render.tables import Row, Table

MOST_ROWS = 40
MOST_CRITERIA = 14  # Of several tasks.
BETWEEN = " · "
P_COLUMNS = ["Exact p", "Fisher p", "Holm p"]
REASONS = {UNMATCHED: "no match", CONTRADICTED: "did not run with this level"}
REASONS |= {why.value: wording.REASONS[why] for why in LeftOut}


def side_by_side(figures: ComparisonFigures, links: RunLinks) -> Table:
    comparison, report = figures.comparison, figures.comparison.report
    groups, rows, repeated = (comparison.a, comparison.b), [], None
    for measure in dict.fromkeys([report.measure, report.measures[FIRST_TRY]]):
        if tested := comparison.tested(measure):
            units, link = Units(report, measure), links.to(TESTED, measure.name)
            line = ForestRow.of(units.heading, link, tested.test, units)
            cells = [*line.cells(units), estimate(line.difference, units.signed)]
            if units.is_perfect:
                cells[1:3] = map(_perfect, line.means, line.runs)
            else:
                repeated = measure.name
            rows.append(Row([line.label], cells, link))
    for amount, a, b, within, _ in _known(figures):
        if amount.same_as != repeated:
            sides = [_amount(amount, *pair) for pair in zip((a, b), groups, strict=True)]
            cells = [f"{a.n + b.n:,}", *sides, estimate(within, amount.change)]
            rows.append(Row([amount.title], cells, links.to(MATCHED, amount.key)))
    columns = ["Runs", *sentences.names(comparison), "Difference within strata (95%)"]
    return Table("side-by-side", "Side by side", ["Measure"], columns, rows)


def pooled_table(figures: ComparisonFigures) -> Table:
    rows = []
    if found := figures.comparison.perfect.pooled_difference:
        title = _perfect_units(figures.comparison).heading
        rows.append(Row([title], [estimate(found, numbers.points)], ""))
    rows += [Row([x.title], [estimate(pooled, x.change)], "") for x, *_, pooled in _known(figures)]
    title = "The matched runs, pooled across strata"
    return Table("pooled", title, ["Measure"], ["Difference (95%)"], rows)


def unmatched_table(figures: ComparisonFigures, links: RunLinks) -> Table:
    comparison, groups, rows = figures.comparison, figures.comparison.unmatched, []
    if runs := sum(group.runs for group in groups):
        cells = [f"{runs:,}", *(_perfect(group.rate, group.runs) for group in groups)]
        rows.append(Row([_perfect_units(comparison).title], cells, links.to(ALL)))
    for amount, *_ in figures.amounts.values():
        samples = [Sample(amount.values(group)) for group in groups]
        if runs := sum(sample.n for sample in samples):
            sides = [_amount(amount, *pair) for pair in zip(samples, groups, strict=True)]
            rows.append(Row([amount.title], [f"{runs:,}", *sides], links.to(ALL, amount.key)))
    title = "All runs of each level, without matching"
    return Table("unmatched", title, ["Measure"], ["Runs", *sentences.names(comparison)], rows)


def failures_shown(figures: ComparisonFigures) -> list[Failures]:
    """Of many tasks' criteria, those on which the levels differ most surely. Layers all stay."""
    layers = [each for each in figures.failures if each.is_layer]
    criteria = [each for each in figures.failures if not each.is_layer]
    if len(criteria) <= MOST_CRITERIA or len({x.key[-1] for x in figures.comparison.marked}) < 2:
        return figures.failures
    # With a run or two of each level, no one criterion can show anything.
    telling = [each for each in criteria if each.rates.could_be_shown and each.rates.varies]
    return layers + sorted(telling, key=lambda each: each.rates.p or 0)[:MOST_CRITERIA]


def failures_table(figures: ComparisonFigures, links: RunLinks) -> Table:
    """Its CSV has every criterion."""
    comparison = figures.comparison

    def row(failures: Failures) -> Row:
        rates, total = failures.rates, failures.rates.total
        sides = [fraction(*total[:2]), fraction(*total[2:])]
        for index, group in enumerate((comparison.a, comparison.b)):
            if not failures.is_layer and (blocked := group.criteria[failures.name].blocked):
                sides[index] += f" ({blocked:,} blocked)"
        ps = (rates.p, rates.p_fisher, failures.p_holm) if rates.varies else (None,) * 3
        failing = total.hits_a + total.hits_b
        link = links.to(MARKED, "", None, ("failed", failures.name)) if failing else ""
        cells = [
            f"{failing:,}",
            *sides,
            estimate(rates.difference, numbers.points),
            *map(p_value, ps),
        ]
        return Row([failures.title], cells, link)

    columns = ["Failing runs", *sentences.names(comparison), "Difference, points (95%)", *P_COLUMNS]
    rows = [*map(row, failures_shown(figures))]
    data: list[list[object]] = [["where", "failing_a", "runs_a", "failing_b", "runs_b"]]
    data[0] += ["difference", "difference_low", "difference_high", "p", "p_fisher", "p_holm"]
    for _, title, _, rates, p_holm in figures.failures:
        value, interval = rates.difference or (None, None)
        data.append(
            [title, *rates.total, value, *(interval or ()), rates.p, rates.p_fisher, p_holm]
        )
    how = "fail on the first try" if comparison.both.is_of_tries else "fall short"
    return Table("failing", f"Runs that {how}", ["Where"], columns, rows, data)


def strata_rows(figures: ComparisonFigures, tested: Tested, links: RunLinks) -> list[ForestRow]:
    """The largest strata, and then all together."""
    comparison, name = figures.comparison, tested.measure.name
    units, has_costs = Units(comparison.report, tested.measure), name != COST
    shown = {}
    for stratum in sorted(comparison.strata, key=lambda each: -each.a.size - each.b.size):
        if test := comparison.test_within(tested, [stratum]):
            shown[stratum.key] = stratum, test
        if len(shown) == MOST_ROWS:
            break
    labels, lines = _labels(comparison, list(shown)), []
    for key, (stratum, test) in sorted(shown.items()):
        link = links.to(TESTED, name, comparison.matching.levels_in(key))
        cost, medians = stratum_cost(comparison, stratum) if has_costs else (None, ())
        line = ForestRow.of(labels[key], link, test, units)
        lines.append(line._replace(cost=cost, medians=medians))
    if len(lines) > 1:
        _, a, b, cost, _ = figures.amounts["median_cost"]
        label = f"All {tested.test.strata:,} strata"
        line = ForestRow.of(label, links.to(TESTED, name), tested.test, units)
        line = line._replace(cost=cost, medians=(a.median, b.median)) if has_costs else line
        lines.append(line._replace(stands_out=True))
    return lines


def stratum_cost(
    comparison: Comparison, stratum: Stratum
) -> tuple[Estimate | None, tuple[float | None, ...]]:
    """The ratio of its median costs, and those of A and of B."""
    a, b = stratum.a.costs, stratum.b.costs
    ratio = median_ratio(Strata.of([(a, b)]), comparison.report.study.seed)
    return ratio, (Sample(a).median, Sample(b).median)


def level_columns(units: Units, names: list[str]) -> list[str]:
    """Those of `ForestRow.cells`."""
    figure = "Perfect" if units.is_perfect else units.title
    return ["Runs", *(f"{figure}, {name}" for name in names)]


def difference_column(units: Units) -> str:
    return f"Difference{',' if units.unit else ''}{units.unit} (95%)"


def strata_table(comparison: Comparison, units: Units, lines: list[ForestRow]) -> Table:
    names = sentences.names(comparison)
    has_costs = any(each is not None for line in lines for each in line.medians)
    has_costs = has_costs or (units.is_perfect and comparison.report.has_corrections)
    rows = []
    for line in lines:
        cells = [*line.cells(units), estimate(line.difference, units.signed)]
        if has_costs:
            cells += [*map(wording.dollars, line.medians), estimate(line.cost, numbers.change)]
        rows.append(Row([line.label], cells, line.link))
    columns = [*level_columns(units, names), difference_column(units)]
    if has_costs:
        columns += [*(f"Median cost, {name}" for name in names), "Cost change (95%)"]
    data: list[list[object]] = [["stratum", *data_columns(units)]]
    data += [[line.label, *line.data(units)] for line in lines]
    return Table("strata", "Stratum by stratum", ["Stratum"], columns, rows, data)


def left_out_table(comparison: Comparison, links: RunLinks) -> Table:
    """By configuration and reason. Its CSV has every run."""
    names = defaultdict(list)
    for result, level, key, reason in comparison.left_out:
        names[level, key, reason].append(result.name)
    shown = list(names)[:MOST_ROWS]
    keys = [key for _, key, _ in shown] + [each.key for each in comparison.strata[:MOST_ROWS]]
    labels = _labels(comparison, keys)
    rows = []
    for level, key, reason in shown:
        runs = names[level, key, reason]
        some = runs[0] + (f" and {len(runs) - 1:,} more" if runs[1:] else "")
        levels = {comparison.factor: level, **comparison.matching.levels_in(key)}
        link = links.to(LEFT_OUT, reason, levels)
        rows.append(Row([level, labels[key], REASONS[reason], some], [f"{len(runs):,}"], link))
    if more := sum(map(len, list(names.values())[MOST_ROWS:])):
        rows.append(Row(["", "Other configurations", "", ""], [f"{more:,}"], ""))
    data = [["run", comparison.factor, *comparison.matching.others, "reason"]]
    data += [[each.result.name, each.level, *each.key, each.reason] for each in comparison.left_out]
    columns = [comparison.factor, "Other levels", "Why", "Names"]
    return Table("left-out", "Runs left out", columns, ["Runs"], rows, data)


def _known(figures: ComparisonFigures) -> list[AmountFigures]:
    return [each for each in figures.amounts.values() if each.a.n or each.b.n]


def _perfect_units(comparison: Comparison) -> Units:
    return Units(comparison.report, comparison.report.measures[FIRST_TRY])


def _perfect(rate: float | None, runs: int) -> str:
    return f"{fraction(round((rate or 0) * runs), runs)} ({wording.percent(rate)})"


def _amount(amount: Amount, sample: Sample, group: Group) -> str:
    notes = [f"{round(sum(sample.values)):,} in all"] if amount.key.startswith("corr") else []
    notes += [f"n = {sample.n:,}"] if sample.n not in (0, group.runs) else []
    return amount.words(amount.summary(sample)) + (f" ({', '.join(notes)})" if notes else "")


def _labels(comparison: Comparison, keys: list[Key]) -> dict[Key, str]:
    """Each by the levels that tell it from the rest."""
    matching = comparison.matching
    telling = matching.varying(keys) or matching.others[:-1] or matching.others

    def label(key: Key) -> str:
        levels = matching.levels_in(key)
        return BETWEEN.join(sentences.named(name, levels[name]) for name in telling) or "All runs"

    return {key: label(key) for key in keys}
