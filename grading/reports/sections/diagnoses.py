"""Why smoke tests failed."""

from collections.abc import Iterator

from benchmark.studies.models import Mode
from benchmark.wording import count
from grading.reports.data.smoke import SmokeSummary
from grading.reports.render.charts import theme
from grading.reports.render.charts.bars import Bar, Part, bars_chart
from grading.reports.render.links import Links
from grading.reports.render.tables import Row, Table
from grading.reports.sections.content import Card

DIAGNOSES = "Why smoke tests failed"
MOST_BARS = 12
DIAGNOSIS_PARTS = [Part("Runs", {"color": theme.ACCENT})]


def diagnoses_card(smoke: SmokeSummary, links: Links) -> Card:
    text = [" ".join(_smoke_sentences(smoke))]
    if not smoke.causes:
        return Card("diagnoses", DIAGNOSES, text=text)
    bars, rows = [], []
    data: list[list[object]] = [["diagnosis", "runs", *Mode.values]]
    for cause in smoke.causes:
        runs, link = len(cause.run_ids), links.to_runs(smoke=cause.words)
        counts = [runs, *(len(cause.runs.get(mode, ())) for mode in Mode.values)]
        bars.append(Bar(cause.words, [runs], f"{runs:,} of {count(smoke.tested, 'run')}", link))
        rows.append(Row([cause.words], [f"{each:,}" for each in counts], link))
        data.append([cause.words, *counts])
    headings = ["Runs", *(f"In {mode} mode" for mode in Mode.values)]
    hint = "The commonest first. A run with two causes is under both."
    if len(bars) > MOST_BARS:
        hint += f" The chart has the first {MOST_BARS}; the table has all."
    chart = bars_chart("diagnoses", "Runs per diagnosis.", DIAGNOSIS_PARTS, bars[:MOST_BARS])
    table = Table("diagnoses", DIAGNOSES, ["Diagnosis"], headings, rows, data)
    return Card("diagnoses", DIAGNOSES, chart, [table], hint, text, folded=True)


def _smoke_sentences(smoke: SmokeSummary) -> Iterator[str]:
    if smoke.tested:
        tested = count(smoke.tested, "artifact")
        failed = f"{smoke.failed:,} failed in some" if smoke.failed else "none failed in any"
        yield f"Of {tested} tested as delivered, {failed} mode."
    else:
        yield "None of these runs has a smoke test of its artifact as delivered."
    if smoke.final:
        yield f"Not counted: {count(smoke.final, 'final artifact')}, with fixes already in."
    if smoke.environment_faults:
        yield (
            f"Not counted: environment faults in {count(smoke.environment_faults, 'run')}, which "
            "say nothing about an artifact."
        )
