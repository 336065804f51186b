"""Where does it fail?"""

from grading.reports import wording
from grading.reports.charts.failures import criteria_chart, layers_chart
from grading.reports.links import Links
from grading.reports.page import Card, Content
from grading.reports.report import Report
from grading.reports.tables import criteria_table, layers_table


def content(report: Report, links: Links) -> Content:
    whole = report.whole
    layers, criteria = layers_table(report, links), criteria_table(report, links)
    cards = [
        Card("layers", layers.title, layers_chart(whole, links), [layers]),
        Card("criteria", criteria.title, criteria_chart(whole, links), [criteria]),
    ]
    return Content(wording.headline(report), cards=cards)
