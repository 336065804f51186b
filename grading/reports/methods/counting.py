"""The rules that turn marks into figures, and the seeds."""

from collections import Counter
from collections.abc import Iterator

from django.db.models import Count

from benchmark.plans.models import PlannedRun
from benchmark.stats.intervals import RESAMPLES
from benchmark.studies.spend import Spend
from benchmark.wording import count
from grading.reports.data.measures import FIRST_TRY
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut
from grading.reports.data.selection import runs_where
from grading.reports.render.terms import terms_of


def counting(report: Report) -> Iterator[str]:
    whole, measure = report.whole, report.measure
    if not whole.unmarked:
        yield " ".join(_marks(report))
    if not measure.needs_marks:
        yield (
            f"The measure is “{measure.title}”. Every run with a value counts, marked or not, "
            "unless "
            "it is excluded."
        )
    elif measure.name != FIRST_TRY:
        yield (
            f"The measure is “{measure.title}”. A run's score is its share of its task's highest "
            "score."
        )
    spending = (
        "Corrections are messages sent. Cost and tokens include them, and unknown is never zero."
    )
    yield f"{spending if report.has_corrections else 'Unknown is never zero.'} {_intervals(report)}"
    spends = (each.spend for each in whole.spenders if each.comparable_cost is not None)
    sources = [
        f"{runs:,} {Spend(cost_source=source).source_in_words or 'of no recorded source'}"
        for source, runs in Counter(spend.cost_source for spend in spends).most_common()
    ]
    if sources:
        per_perfect = (
            f" The interval of a cost per {terms_of(report).perfect_run} combines those of the "
            "mean cost and of the rate."
        )
        yield f"Costs are in US dollars: {'; '.join(sources)}.{per_perfect if whole.runs else ''}"


def _marks(report: Report) -> Iterator[str]:
    yield "The unit is the run, and only submitted gradings count."
    if report.has_corrections:
        yield (
            "A run is first-try perfect if every criterion worked on the first try; any other "
            "outcome is a first-try failure."
        )
    if not all(scale.has_corrections for scale in report.whole.scales):
        yield (
            f"{'On the other scales, an' if report.has_corrections else 'An'} artifact is graded "
            "as "
            "delivered. A run is perfect if every criterion has the best outcome; any other "
            "outcome is a failure."
        )
    yield (
        "A run with a missing mark is left out of run-level figures and stays in those per "
        "criterion."
    )


def _intervals(report: Report) -> str:
    if len(report.task_titles) > 1:
        return (
            "Intervals are 95%, and hold for tasks like these: the tasks are the clusters, and the "
            "variance is a jackknife's over them. They are Korn and Graubard's for a rate or a "
            "bounded mean, a gamma interval for a mean amount, and Woodruff's for a median. A "
            "group with a single task treats its runs as independent."
        )
    means = (
        ""
        if report.telling.name == FIRST_TRY
        else "Korn and Graubard's for a bounded mean, a gamma interval for a mean amount, "
    )
    return (
        f"Intervals are 95%: {means}Wilson's for a rate and a percentile bootstrap for a median. "
        "They treat runs as independent."
    )


def seeds(report: Report) -> Iterator[str]:
    runs = runs_where(report.study, report.where).filter(excluded_because="")
    planned = PlannedRun.objects.filter(run__in=runs.values("pk")).order_by("plan")
    sizes = dict(planned.values_list("plan").annotate(Count("pk")))
    for plan in report.study.plans.filter(pk__in=list(sizes)):
        yield (
            f"The plan {plan.name} made {count(sizes[plan.pk], 'run')} in a random order, from "
            f"seed {plan.definition.get('seed') or 0}."
        )
    included = len(report.whole.results) - report.whole.left_out[LeftOut.EXCLUDED]
    if others := included - sum(sizes.values()):
        yield f"For {count(others, 'run')} there is no record that levels were randomised."
    of_one_task = " within one task" if len(report.task_titles) > 1 else ""
    yield (
        f"The study's seed is {report.study.seed}. It fixes the order in which graders get runs, "
        f"and the {RESAMPLES:,} resamples of each median's interval{of_one_task}."
    )
