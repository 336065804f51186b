"""Where does it fail? A blocked failure is always shown apart from the one that caused it."""

from collections import defaultdict
from collections.abc import Iterator

from benchmark.wording import count
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.groups import Group
from grading.reports.data.measures import FIRST_TRY
from grading.reports.data.report import Report
from grading.reports.data.smoke import smoke_of
from grading.reports.data.tallies import Tally
from grading.reports.render import columns, wording
from grading.reports.render.charts.bars import Bar, Part, bars_chart, hatched
from grading.reports.render.links import Links
from grading.reports.render.tables import Column, Row, Table, per_group
from grading.reports.render.terms import terms_of
from grading.reports.sections.content import Card, Content
from grading.reports.sections.criteria_maps import MOST_TASKS, heat_cards
from grading.reports.sections.diagnoses import diagnoses_card
from grading.reports.sections.outcomes import Legend

MOST_CRITERIA = 60  # With more, and several tasks, only the worst are shown.
WORST_CRITERIA = 20
MOST_LEVEL = 3  # With more criteria level at the top, naming one would mislead.
MOST_LAYERS = 20
MOST_LAYER_COLUMNS = 8


def content(report: Report, links: Links) -> Content:
    whole = report.whole
    # On the default scale the card is there even for one layer, as a place to say that all is well.
    has_layers = report.has_corrections or len(whole.layers) > 1
    cards = [layers_card(report, links)] if has_layers else []
    if whole.first_try_failures:
        cards = [*heat_cards(report, links), *cards, criteria_card(report, links)]
    cards.append(diagnoses_card(smoke_of(report), links))
    return Content(" ".join(_answer(report)), cards=cards, spending=False)


def _answer(report: Report) -> Iterator[str]:
    whole, terms = report.whole, terms_of(report)
    marks = sum(tally.marks for tally in whole.criteria.values())
    if not whole.first_try_failures:
        tries = all(scale.has_corrections for scale in whole.scales)
        best = "are first try" if tries else "have the best outcome"
        yield (
            f"Nothing failed: all {count(marks, 'mark')} {best}."
            if marks
            else "No criterion is judged yet."
        )
        return
    if not whole.is_of_tries:
        yield (
            f"A failure is any mark short of the best outcome: {whole.first_try_failures:,} of "
            f"{count(marks, 'mark')}."
        )
    fails = _most_failing(whole)
    if report.has_corrections or len(whole.layers) > 1:
        layer, tally = next(iter(whole.layers.items()))
        # A layer may have the most failures only because it has the most criteria.
        size = (
            ""
            if report.has_corrections
            else f" in {wording.percent(tally.marks / marks)} of the marks"
        )
        yield (
            f"The {layer} layer has {tally.first_try_failures:,} of "
            f"{count(whole.first_try_failures, terms.failure)}{size}, and {fails}"
        )
    else:
        yield wording.capital(fails)
    if len(report.task_titles) > MOST_TASKS:
        always = sum(0 < each.runs == each.runs_affected for each in whole.criteria.values())
        if always > 1:
            yield f"Of the {len(whole.rubric):,} criteria, {always:,} fail in every run."
    if blocked := sum(each.blocked for each in whole.criteria.values()):
        yield f"{blocked:,} of the failures {'is' if blocked == 1 else 'are'} blocked by another."
    if failures := whole.failures_of_incomplete_runs:
        yield (
            f"This includes {count(failures, 'failure')} in incomplete runs, which are left out "
            f"of the {report.measures[FIRST_TRY].title if report.has_corrections else 'score'}."
        )


def _most_failing(whole: Group) -> str:
    worst = _worst_first(whole)[0]
    tally = whole.criteria[worst.key]
    most = tally.runs_affected - tally.blocked
    level = sum(each.runs_affected - each.blocked == most for each in whole.criteria.values())
    if level > MOST_LEVEL:
        runs = count(most, "run")
        return f"no criterion stands out: {level:,} criteria fail most often, in {runs} each."
    runs = count(tally.runs_affected, "run")
    return f"criterion {worst.key} ({wording.shortened(worst.title, 120)}) fails in {runs}."


def _worst_first(whole: Group) -> list[CountedCriterion]:
    def badness(criterion: CountedCriterion) -> tuple[int, int]:
        tally = whole.criteria[criterion.key]
        # A blocked criterion is never the one to blame.
        own = tally.runs_affected - tally.blocked
        # Among many criteria, many fail in every run. Then it matters how badly.
        return own, 0 if criterion.scale.has_corrections else tally.outcomes[criterion.scale.worst]

    return sorted(whole.rubric, key=badness, reverse=True)


def before_grading(report: Report, links: Links) -> list[Card]:
    """Smoke tests have something to say before any grader has."""
    smoke = smoke_of(report)
    return [diagnoses_card(smoke, links)] if smoke.tested else []


class _Kinds:
    """The kinds of failure: each outcome but the best, and last the blocked marks."""

    def __init__(self, report: Report) -> None:
        self._whole, self._legend = report.whole, Legend(report.whole.scales)
        parts = self._legend.parts
        self._places = [place for place in range(len(parts)) if place not in self._legend.best]
        self.best = parts[0].name if len(self._legend.best) == 1 else "Best outcome"
        self.parts = [parts[place] for place in self._places]
        self._has_blocked = report.has_corrections or any(
            each.blocked for each in self._whole.criteria.values()
        )
        if self._has_blocked:
            self.parts.append(Part("Blocked", hatched(terms_of(report).worst_colour)))
        self.names = [part.name for part in self.parts]

    def counts(self, criteria: list[CountedCriterion]) -> list[int]:
        own = self._legend.own_counts(self._whole, criteria)
        blocked = sum(self._whole.criteria[each.key].blocked for each in criteria)
        return [*(own[place] for place in self._places), *[blocked] * self._has_blocked]


def layers_card(report: Report, links: Links) -> Card:
    whole, title = report.whole, "Failures by layer"
    total, plural = whole.first_try_failures, f"{terms_of(report).failure}s"
    if not total:
        return Card("layers", title, text=[f"No {plural} in these runs."])
    kinds, members = _Kinds(report), defaultdict(list)
    for criterion in whole.rubric:
        members[criterion.layer].append(criterion)
    bars, rows = [], []
    data: list[list[object]] = [
        ["layer", _named(plural), "runs_affected", "runs", *map(_named, kinds.names)]
    ]
    for layer, tally in whole.layers.items():
        failures, link = tally.first_try_failures, links.to_failures(layer, tally)
        parts, runs = (
            kinds.counts(members[layer]),
            f"{tally.runs_affected:,} of {count(tally.runs, 'run')}",
        )
        bars.append(Bar(layer, parts, f"{count(failures, 'failure')}, in {runs}", link))
        numbers = [f"{failures:,}", wording.percent(failures / total), _affected(tally)]
        rows.append(Row([layer], [*numbers, *map("{:,}".format, parts)], link))
        data.append([layer, failures, tally.runs_affected, tally.runs, *parts])
    headings = [wording.capital(plural), "Share", "Runs affected", *kinds.names]
    tables = [Table("layers", title, ["Layer"], headings, rows, data)]
    if len(report.groups) > 1:
        layers = list(whole.layers)[:MOST_LAYER_COLUMNS]
        shown = [columns.runs_of_kind("Runs", "marked", lambda group: len(group.marked), links)]
        shown += [_layer_column(layer, links) for layer in layers]
        which = (
            "each layer"
            if len(layers) == len(whole.layers)
            else f"each of the first {len(layers)} layers"
        )
        name = f"Runs with a failure in {which}, per group"
        tables.append(per_group("group-layers", name, report, links, shown))
    chart = bars_chart(
        "layers", f"{wording.capital(plural)} by layer.", kinds.parts, bars[:MOST_LAYERS]
    )
    hint = "The largest first."
    if len(bars) > MOST_LAYERS:
        hint += f" The chart has the first {MOST_LAYERS}; the table has all."
    if any(tally.blocked for tally in whole.layers.values()):
        fails = "is broken" if report.has_corrections else "fails"
        hint += f" A blocked criterion {fails} because another one failed."
    return Card("layers", title, chart, tables, hint, folded=True)


def _layer_column(layer: str, links: Links) -> Column:
    def words(group: Group) -> str:
        return _affected(group.layers[layer]) if layer in group.layers else wording.NOTHING

    def link(group: Group) -> str:
        return links.to_failures(layer, group.layers[layer], group) if layer in group.layers else ""

    def affected(group: Group) -> int | None:
        return group.layers[layer].runs_affected if layer in group.layers else None

    return Column(layer, words, {f"runs_failing_{layer}": affected}, link)


def criteria_card(report: Report, links: Links) -> Card:
    whole, kinds = report.whole, _Kinds(report)
    title, plural = "Failures per criterion", wording.capital(f"{terms_of(report).failure}s")
    tasks = len({each.task for each in whole.rubric})
    is_cut = tasks > 1 and len(whole.rubric) > (
        WORST_CRITERIA if tasks > MOST_TASKS else MOST_CRITERIA
    )
    bars, data = [], []
    rows: list[Row] = []
    for criterion in _worst_first(whole) if is_cut else whole.rubric:
        tally, parts = whole.criteria[criterion.key], kinds.counts([criterion])
        names = [criterion.key, criterion.title, criterion.layer]
        counts = [tally.first_try_failures, tally.runs, tally.best, *parts]
        data.append([*names, *counts])
        if not is_cut or len(rows) < WORST_CRITERIA:
            link = links.to_failures(criterion.key, tally)
            note = f"{tally.first_try_failures:,} of {count(tally.runs, 'run')}"
            bars.append(Bar(f"{criterion.key}. {criterion.title}", parts, note, link))
            rows.append(Row(names, [f"{each:,}" for each in counts], link))
    labels, headings = ["Key", "Criterion", "Layer"], [plural, "Runs", kinds.best, *kinds.names]
    table = Table(
        "criteria", title, labels, headings, rows, [[*map(_named, labels + headings)], *data]
    )
    chart = bars_chart("criteria", f"{plural} per criterion.", kinds.parts, bars)
    hint, text = "In the rubric's order.", []
    if is_cut:
        hint = "The CSV has every criterion."
        text = [f"These {len(rows)} of the {len(data):,} criteria fail most often."]
        if level := sum(each[3] == data[len(rows) - 1][3] for each in data[len(rows) :]):
            text.append(f"The last of them is level with {count(level, 'other')}.")
    if tasks > MOST_TASKS:
        text.append("Choose a task to see all its criteria by configuration.")
    return Card(
        "criteria", title, chart, [table], hint, [" ".join(text)] if text else [], folded=True
    )


def _affected(tally: Tally) -> str:
    return f"{tally.runs_affected:,}/{tally.runs:,}"


def _named(heading: str) -> str:
    return heading.lower().replace(" ", "_").replace("-", "_")
