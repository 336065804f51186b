"""Which configuration delivers?"""

from grading.reports import wording
from grading.reports.charts.groups import groups_chart
from grading.reports.links import Links
from grading.reports.page import Card, Content
from grading.reports.report import Report
from grading.reports.tables import groups_table, spend_table


def content(report: Report, links: Links) -> Content:
    cards = []
    if report.whole.runs:
        tables = [groups_table(report, links), spend_table(report, links)]
        cards.append(Card("groups", "Figures per group", groups_chart(report, links), tables))
    return Content(wording.headline(report), wording.tiles(report.whole), cards)
