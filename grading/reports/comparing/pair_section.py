"""Did this factor matter? Two of its levels side by side."""

from grading.reports.comparing import sentences, tables
from grading.reports.comparing.detail import Detail
from grading.reports.comparing.forest import forest
from grading.reports.links import Links
from grading.reports.page import Card
from grading.reports.tables import Table


def cards_of(detail: Detail, links: Links) -> list[Card]:
    comparison = detail.comparison
    cards = _matched(detail, links) if comparison.strata else []
    if comparison.left_out:
        hint = "These runs may differ in other factors too, so this is no test of the levels."
        unmatched = _card(tables.unmatched_table(detail, links), hint)
        hint = "The CSV names every one."
        cards += [_card(tables.left_out_table(comparison, links), hint), unmatched]
    return cards


def _matched(detail: Detail, links: Links) -> list[Card]:
    comparison = detail.comparison
    a, b = sentences.names(comparison)
    lines = tables.strata_lines(detail, links)
    strata = tables.strata_table(comparison, lines)
    hint = f"{b} against {a} where all else is alike, with 95% intervals."
    if len(comparison.strata) > tables.MOST_ROWS:
        hint += f" The {tables.MOST_ROWS} largest strata have rows of their own."
    sides = [tables.side_by_side(detail, links)]
    sides += [tables.pooled_table(detail)] if len(comparison.strata) > 1 else []
    matched = "Matched runs only. Cost and tokens include corrections."
    adjusted = "Holm's adjustment is across the layers and criteria on which runs differ."
    failures = [_card(tables.failures_table(detail, links), adjusted)] if detail.failures else []
    return [
        Card("strata", strata.title, forest("strata", lines, a, b), [strata], hint),
        Card(sides[0].key, sides[0].title, tables=sides, hint=matched),
        *failures,
    ]


def _card(table: Table, hint: str) -> Card:
    return Card(table.key, table.title, tables=[table], hint=hint)
