"""How the figures came about, from the record alone."""

from grading.reports.data.report import Report
from grading.reports.methods.assistance import assistance
from grading.reports.methods.counting import counting, seeds
from grading.reports.methods.judging import agreement, blinding, environment, graders
from grading.reports.methods.runs import contradictions, exclusions, runs_and_rubric
from grading.reports.render.links import Links
from grading.reports.sections.content import Card, Content
from grading.reports.trust.data import had_probes


def content(report: Report, links: Links) -> Content:
    graded = (
        []
        if report.whole.unmarked
        else [
            graders(report),
            blinding(report),
            *([assistance(report, links)] if had_probes(report.study) else []),
            Card("method-agreement", "Agreement", text=list(agreement(report))),
            Card("environment", "Environment", text=list(environment(report))),
        ]
    )
    return Content(
        "How these figures came about, from the study's own record.",
        cards=[
            Card(
                "method-runs",
                "Runs and rubric" if report.whole.rubric else "Runs",
                text=list(runs_and_rubric(report)),
            ),
            exclusions(report, links),
            *contradictions(report, links),
            *graded,
            Card("counting", "Counting", text=list(counting(report))),
            Card("seeds", "Randomisation and seeds", text=list(seeds(report))),
        ],
        spending=False,
    )
