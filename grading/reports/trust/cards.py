"""What the probes did catch: the cards of Checks."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest

from benchmark.probes.agent_settings import MODEL_LABELLED
from benchmark.stats.shares import ENOUGH, Share
from grading.reports.checks.data import WithinReach
from grading.reports.data.criteria import CountedCriterion
from grading.reports.render.charts import theme
from grading.reports.render.charts.bars import Bar, Part, bars_chart, hatched
from grading.reports.render.links import Links
from grading.reports.render.tables import Row, Table, names_of
from grading.reports.render.wording import (
    NOTHING,
    Tile,
    capital,
    label,
    percent,
    rate_range,
)
from grading.reports.sections.content import Card
from grading.reports.trust import sentences, wording
from grading.reports.trust.data import Measurement, ProbeTrust
from grading.reports.trust.links import STARTED, LinkTo, to_marks, to_probed
from grading.reports.trust.people import Sample
from grading.reports.trust.tallies import FAILURES, MATCHES, WRONG, Match, Tally

TITLE = "What the probes did catch"
MOST_IN_DETAIL = 4  # Probes that get sentences, and measurements that get cards.
MOST_CRITERIA, MOST_BARS = 50, 20
COLUMNS = [
    *("Runs", "Failures", "Caught", "Missed", "Unknown on a failure", "Catch rate (95%)"),
    *("False alarms", "Agreed passes", "Unknown on a pass", "False alarm rate (95%)"),
]
FIELDS = [
    *("runs", "failures", *MATCHES, "catch_rate", "catch_rate_low", "catch_rate_high"),
    *("too_few_failures", "failures_needed"),
    *("false_alarm_rate", "false_alarm_rate_low", "false_alarm_rate_high"),
]
TOO_FEW = (
    f"A criterion's catch rate takes about {ENOUGH} failures. With too few, only its interval is "
    "given."
)


def tile(found: Measurement, links: Links) -> Tile:
    title = f"Caught by the {f'{MODEL_LABELLED} ' * found.probe.model_labelled}probe"
    catches, link = found.whole.catches, to_marks(links, found, Match.CAUGHT)
    if found.owes_to_starting:
        title += ", once the app starts"
        catches = found.once_started.catches
        link = to_marks(links, found, Match.CAUGHT, once=STARTED)
    link *= bool(catches.hits)
    counts = f"{catches.hits:,} of {catches.cases:,}"
    if catches.is_known:
        detail = f"{counts}; 95%: {rate_range(catches.interval)}"
        return Tile(title, percent(catches.value), detail, link)
    return Tile(title, "Too few", f"{counts}; it takes about {catches.needed:,} failures", link)


def beside_reach(
    table: Table, reaches: list[WithinReach], found: Measurement, links: Links
) -> Table:
    """Adds what the probe caught to the table's first rows, one for each of `reaches`."""
    rows, (fields, *data) = [], [list(each) for each in table.data]
    for row, values, reach in zip_longest(table.rows, data, reaches):
        tally = found.within(reach.keys) if reach else Tally({})
        caught, to_catches = tally.counts[Match.CAUGHT], ""
        if caught:
            to_catches = to_marks(links, found, Match.CAUGHT, reach=reach.check_key)
        numbers = [f"{caught:,} (of {tally.failures:,})", wording.catch_rate(tally)]
        numbers = [*row.numbers, *(numbers if tally.runs else [NOTHING] * 2)]
        rows.append(Row(row.names, numbers, row.link, [*[""] * len(row.numbers), to_catches]))
        values += [found.probe.key, found.sample, *_values(tally)]
    fields += ["probe", "sample", *(f"probe_{each}" for each in FIELDS)]
    columns = [*table.number_columns, f"Caught by {wording.title(found.probe)}", "Catch rate (95%)"]
    return replace(table, number_columns=columns, rows=rows, data=[fields, *data])


def cards(probes: list[ProbeTrust], links: Links) -> Iterator[Card]:
    if not probes:
        return
    measured = [each for probe in probes for each in probe.measured]
    about = partial(sentences.about, links=links, answered=next(iter(measured), None))
    text = [each for probe in probes[:MOST_IN_DETAIL] for each in about(probe)]
    if any(each.sample is Sample.OTHER for each in measured):
        text.append(wording.NOT_RANDOM)
    if max(len(measured), len(probes)) > MOST_IN_DETAIL:
        text.append(
            f"Only the first {MOST_IN_DETAIL} are shown in detail. The report's JSON has them all."
        )
    tables = [_summary(measured, links)] if measured else []
    if (left_out := _left_out(probes, links)).rows:
        tables.append(left_out)
    yield Card("probes", TITLE, tables=tables, text=text, hint=wording.HOW if measured else "")
    for number, found in enumerate(measured[:MOST_IN_DETAIL], 1):
        whose = f"{wording.title(found.probe)}, {wording.SAMPLES[found.sample].lower()}"
        yield _criteria_card(found, f"probe-{number}-criteria", f"Per criterion: {whose}", links)
        if len(found.configurations) > 1:
            key, title = f"probe-{number}-configurations", f"Per configuration: {whose}"
            yield _configurations_card(found, key, title, links)


def _row(names: list[str], tally: Tally, link_to: LinkTo) -> Row:
    def counted(name: str, number: int) -> tuple[str, str]:
        return f"{number:,}", link_to(name) if number else ""

    of_failures, of_passes = MATCHES[: len(FAILURES)], MATCHES[len(FAILURES) :]
    cells = [
        counted("compared", tally.runs),
        counted("failures", tally.failures),
        *(counted(each, tally.counts[each]) for each in of_failures),
        (wording.catch_rate(tally), ""),
        *(counted(each, tally.counts[each]) for each in of_passes),
        (wording.rate(tally.false_alarms), ""),
    ]
    return Row(names, [text for text, _ in cells], "", [link for _, link in cells])


def _estimate(share: Share) -> list[object]:
    return [share.value, *(share.interval or (None, None))]


def _values(tally: Tally) -> list[object]:
    """In the order of FIELDS."""
    catches = tally.catches
    counts = [tally.runs, tally.failures, *tally.counts.values()]
    enough = [not catches.is_known, catches.needed]
    return [*counts, *_estimate(catches), *enough, *_estimate(tally.false_alarms)]


def _summary(measured: list[Measurement], links: Links) -> Table:
    rows = []
    data: list[list[object]] = [["probe", "kind", "model_labelled", "sample", *FIELDS]]
    for found in measured:
        probe = found.probe
        names = [wording.title(probe), wording.SAMPLES[found.sample]]
        rows.append(_row(names, found.whole, partial(to_marks, links, found)))
        data.append(
            [probe.key, probe.kind, probe.model_labelled, found.sample, *_values(found.whole)]
        )
    return Table("probes", TITLE, ["Probe", "Marks"], COLUMNS, rows, data)


def _left_out(probes: list[ProbeTrust], links: Links) -> Table:
    rows = []
    for probe in probes[:MOST_IN_DETAIL]:
        name = wording.title(probe)
        for why, runs in probe.left_out.items():
            if runs:
                names = [name, capital(wording.RUNS_LEFT_OUT[why])]
                rows.append(Row(names, [f"{len(runs):,}", ""], "", [to_probed(links, probe, why)]))
        for found in probe.samples.values():
            for kind, words in wording.MARKS_LEFT_OUT.items():
                if marks := found.marks_left_out[kind]:
                    names = [name, f"{wording.SAMPLES[found.sample]}: {words}"]
                    link = to_marks(links, found, kind)
                    rows.append(Row(names, ["", f"{marks:,}"], "", ["", link]))
    title = "What was left out, and why"
    return Table("probes-left-out", title, ["Probe", "Why"], ["Runs", "Marks"], rows)


def _criteria_card(found: Measurement, key: str, title: str, links: Links) -> Card:
    probe, tallies, hint = found.probe, found.criteria, TOO_FEW

    def telling(criterion: CountedCriterion) -> tuple[bool, int, int]:
        tally = tallies[criterion.key]
        wrong = sum(tally.counts[each] for each in WRONG)
        return criterion.key in probe.hidden, wrong, tally.failures

    criteria = probe.tried
    most_telling = sorted(criteria, key=telling, reverse=True)
    if len(criteria) > MOST_CRITERIA:
        criteria = most_telling[:MOST_CRITERIA]
        hint += f" Of its {len(tallies):,} criteria, these have the most errors. The CSV has all."
    rows = [
        _row(
            [each.key, each.title + " (hidden after a miss)" * (each.key in probe.hidden)],
            tallies[each.key],
            partial(to_marks, links, found, criterion=each.key),
        )
        for each in criteria
    ]
    data: list[list[object]] = [["criterion", "title", *FIELDS, "hidden_after_a_miss"]]
    data += [
        [each.key, each.title, *_values(tallies[each.key]), each.key in probe.hidden]
        for each in probe.tried
    ]
    table = Table(key, title, ["Key", "Criterion"], COLUMNS, rows, data)
    drawn = {each.key for each in most_telling[:MOST_BARS] if any(telling(each)[1:])}
    chart = _chart(found, key, title, [each for each in criteria if each.key in drawn], links)
    return Card(key, title, chart, [table], hint=hint)


def _chart(
    found: Measurement, key: str, title: str, criteria: list[CountedCriterion], links: Links
) -> theme.Chart | None:
    markers = {
        Match.CAUGHT: {"color": theme.ACCENT},
        Match.MISSED: {"color": "var(--worst)"},
        Match.UNKNOWN_FAILURE: {"color": theme.FAINT},
        Match.FALSE_ALARM: hatched("var(--middle)"),
    }
    bars = []
    for criterion in criteria:
        tally = found.criteria[criterion.key]
        note = f"caught {tally.counts[Match.CAUGHT]:,} of {tally.failures:,}"
        note = note if tally.failures else "no failure"
        link = to_marks(links, found, "failed-by-either", criterion=criterion.key)
        values = [tally.counts[each] for each in markers]
        bars.append(Bar(f"{criterion.key}. {criterion.title}", values, note, link))
    parts = [Part(wording.MATCHES[match], marker) for match, marker in markers.items()]
    return bars_chart(key, f"{title}.", parts, bars) if bars else None


def _configurations_card(found: Measurement, key: str, title: str, links: Links) -> Card:
    by, rows = found.report.by_configuration.by, []
    wrong_fields = [
        "runs_wrong",
        "runs_answered",
        "wrong_rate",
        "wrong_rate_low",
        "wrong_rate_high",
    ]
    data: list[list[object]] = [[*by, *FIELDS, *wrong_fields]]
    for group, tally in found.configurations:
        link_to, wrong = partial(to_marks, links, found, levels=group.levels), tally.wrong_runs
        row = _row([label(found.report.by_configuration, group)], tally, link_to)
        numbers = [*row.numbers, f"{wrong.hits:,}/{wrong.cases:,}", wording.rate(wrong)]
        rows.append(Row(row.names, numbers, "", [*row.links, link_to("wrong") * bool(wrong.hits)]))
        data.append([*names_of(group), *_values(tally), wrong.hits, wrong.cases, *_estimate(wrong)])
    columns = [*COLUMNS, "Wrong about", "Wrong rate (95%)"]
    table = Table(key, title, ["Configuration"], columns, rows, data)
    hint = "It is wrong about a run if it has a miss or a false alarm there."
    text = [sentences.by_configuration(found, links)]
    return Card(key, title, tables=[table], hint=hint, text=text)
