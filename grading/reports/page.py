"""What the report shows, on the site and in a file."""

from typing import Any

from grading.reports import wording
from grading.reports.links import Links
from grading.reports.report import Report
from grading.reports.tables import tables_of


def page_context(report: Report, links: Links) -> dict[str, Any]:
    # Late: only these pages pay for importing Plotly.
    from grading.reports.charts.failures import criteria_chart, layers_chart
    from grading.reports.charts.groups import MOST_ROWS, groups_chart

    whole = report.whole
    charts = []
    if whole.runs:
        charts.append(groups_chart(report, links))
    if whole.first_try_failures:
        charts.append(layers_chart(whole, links))
    if any(tally.marks for tally in whole.criteria.values()):
        charts.append(criteria_chart(whole, links))
    return {
        "report": report,
        "headline": wording.headline(report),
        "tiles": wording.tiles(whole),
        "scope": list(wording.scope(report)),
        "caveats": list(wording.caveats(whole)),
        "tables": tables_of(report, links),
        "charts": {chart.key: chart for chart in charts},
        "most_rows": MOST_ROWS,
    }
