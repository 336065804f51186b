"""How the figures came about, from the record alone."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from django.db.models import Count, Q, TextField
from django.db.models.functions import Cast

from benchmark.contradictions.models import Contradiction
from benchmark.plans.models import PlannedRun
from benchmark.sandbox.models import Launch, SmokeTest
from benchmark.stats.intervals import RESAMPLES
from benchmark.studies.scales import Scale
from benchmark.studies.spend import Spend
from benchmark.wording import count
from benchmark.wording import some as listed
from grading.reports.agreement import wording as agreement_wording
from grading.reports.agreement.data import StudyAgreement
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.measures import FIRST_TRY
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut
from grading.reports.data.selection import runs_where
from grading.reports.render import wording
from grading.reports.render.links import Links
from grading.reports.render.tables import Row, Table
from grading.reports.render.terms import terms_of
from grading.reports.render.wording import some
from grading.reports.sections.content import Card, Content
from grading.scoring.models import Correction, Grading

MOST_TASKS = 5  # That each get a paragraph.
MOST_SCALES = 3
ROUTES = {
    "automatic": "by resuming the agent's own conversation",
    "relay": "through a lead",
    "recorded": "elsewhere, and recorded by the grader",
}


def content(report: Report, links: Links) -> Content:
    graded = (
        []
        if report.whole.unmarked
        else [
            _graders(report),
            _blinding(report),
            Card("method-agreement", "Agreement", text=list(_agreement(report))),
            Card("environment", "Environment", text=list(_environment(report))),
        ]
    )
    return Content(
        "How these figures came about, from the study's own record.",
        cards=[
            Card(
                "method-runs",
                "Runs and rubric" if report.whole.rubric else "Runs",
                text=list(_runs(report)),
            ),
            _exclusions(report, links),
            *_contradictions(report, links),
            *graded,
            Card("counting", "Counting", text=list(_counting(report))),
            Card("seeds", "Randomisation and seeds", text=list(_seeds(report))),
        ],
        spending=False,
    )


def _runs(report: Report) -> Iterator[str]:
    whole = report.whole
    is_short = len(report.task_titles) <= (MOST_TASKS if whole.rubric else 1)
    yield from _each_task(report) if is_short else _all_tasks(report)
    configurations = {id(result.levels): result.levels for result in whole.results}.values()
    for factor in report.factors.levels:
        if levels := sorted({each[factor] for each in configurations if factor in each}):
            yield f"Levels of {factor}: {wording.some(levels)}."
    batches = Counter(result.batch for result in whole.results)
    if any(batches):
        sizes = [f"{name or 'no batch'}, {count(runs, 'run')}" for name, runs in batches.items()]
        yield f"Batches: {some(sizes)}."
    runs = runs_where(report.study, report.where).exclude(agent_version="")
    versions = runs.order_by("agent", "agent_version").values_list("agent", "agent_version")
    if names := [" ".join(each).strip() for each in versions.distinct()]:
        yield f"Agent versions: {wording.some(names)}."


def _each_task(report: Report) -> Iterator[str]:
    sizes = Counter(result.task for result in report.whole.results)
    for key, title in report.task_titles.items():
        rubric = [each for each in report.whole.rubric if each.task == key]
        marks = (
            f"Criteria by layer: {_layers(rubric)}. A mark earns {_earnings(rubric[0].scale)}"
            if rubric
            else "It has no criteria."
        )
        yield f"{title}: {count(sizes[key], 'run')}. {marks}"


def _all_tasks(report: Report) -> Iterator[str]:
    def spread(counts: Collection[int]) -> str:
        least, most = min(counts), max(counts)
        return f"{most:,}" if least == most else f"{least:,} to {most:,}"

    whole = report.whole
    runs = Counter(result.task for result in whole.results)
    yield (
        f"There are {count(runs.total(), 'run')} of {count(len(runs), 'task')}: "
        f"{spread(runs.values())} of each."
    )
    if not whole.rubric:
        return
    criteria = Counter(each.task for each in whole.rubric)
    yield (
        f"The tasks have {len(whole.rubric):,} criteria, {spread([criteria[key] for key in runs])} "
        "each. "
        f"By layer: {_layers(whole.rubric)}."
    )
    scales = Counter({each.task: each.scale for each in whole.rubric}.values()).most_common()
    for scale, tasks in scales[:MOST_SCALES]:
        yield f"In {count(tasks, 'task')}, a mark earns {_earnings(scale)}"
    if others := sum(tasks for _, tasks in scales[MOST_SCALES:]):
        yield f"Other scales are used in {count(others, 'task')}."


def _layers(rubric: list[CountedCriterion]) -> str:
    layers = Counter(each.layer for each in rubric)
    return listed([f"{size:,} {layer}" for layer, size in layers.items()], 20)


def _earnings(scale: Scale) -> str:
    cases = [f"for “{each.label}”" for each in scale.outcomes]
    if scale.has_corrections:
        cases = ["for first try", "after one correction", "if broken"]
    *others, last = (
        f"{each.points:g} {case}" for each, case in zip(scale.outcomes, cases, strict=True)
    )
    return f"{', '.join(others)} and {last}, times its weight."


def _exclusions(report: Report, links: Links) -> Card:
    whole, title = report.whole, "Exclusions"
    excluded = runs_where(report.study, report.where).exclude(excluded_because="")
    rows = [
        Row([reason], [f"{runs:,}"], links.to_runs(show="excluded", reason=reason))
        for reason, runs in Counter(
            excluded.values_list("excluded_because", flat=True)
        ).most_common()
    ]
    text = [wording.left_out_sentence(whole) or "No run was left out."]
    if whole.not_comparable:
        names = wording.some([each.name for each in whole.not_comparable])
        text.append(f"Cost set apart as not comparable: {names}.")
    table = Table("exclusions", title, ["Why runs were excluded"], ["Runs"], rows)
    return Card("exclusions", title, tables=[table] if rows else [], text=text)


def _contradictions(report: Report, links: Links) -> Iterator[Card]:
    runs = runs_where(report.study, report.where).filter(excluded_because="")
    found = Contradiction.objects.current().filter(run__in=runs.values("pk"))
    alike = defaultdict(list)
    for *key, run_id in found.values_list(
        "level__factor__name", "level__name", "ran", "kept_because", "run"
    ):
        alike[tuple(key)].append(run_id)
    rows = [
        Row(
            [f"{factor}: {level}", ran, f"Kept: {why}" if why else "Not settled"],
            [f"{len(ids):,}"],
            links.to_these(ids),
        )
        for (factor, level, ran, why), ids in sorted(alike.items())
    ]
    if rows:
        title, columns = "Contradicted levels", ["Declared", "Ran with", "A lead's word"]
        text = "Each run's levels are set against its transcripts and its calls to the provider."
        table = Table("contradictions", title, columns, ["Runs"], rows)
        yield Card("contradictions", title, tables=[table], text=[text])


def _graders(report: Report) -> Card:
    runs = runs_where(report.study, report.where).filter(excluded_because="")
    gradings = Grading.objects.filter(
        run__in=runs.values("pk"), state=Grading.State.SUBMITTED, kind=Grading.Kind.REGULAR
    )
    tallies = (
        gradings.order_by("grader_name")
        .values_list("grader_name")
        .annotate(
            all=Count("pk"),
            were_blind=Count("pk", filter=Q(blind=True)),
            were_imported=Count("pk", filter=Q(imported=True)),
        )
    )
    rows = [Row([name], [f"{each:,}" for each in counts], "") for name, *counts in tallies]
    text = [
        f"{count(len(rows), 'grader')} judged these runs. Where a run has several gradings, the "
        "earliest submitted blind one counts, else the first imported one. An adjudicator's "
        "decision replaces its mark."
    ]
    sent = Correction.objects.filter(
        grading__in=gradings.values("pk"), state__in=Correction.COUNTED
    )
    routes = sent.order_by("route").values_list("route").annotate(Count("pk"))
    if ways := [
        f"{n:,} {ROUTES.get(route, 'by a route that is not on record')}" for route, n in routes
    ]:
        text.append(f"Corrections sent, in all their gradings: {'; '.join(ways)}.")
    headings = ["Submitted gradings", "Blind", "Imported"]
    table = Table("method-graders", "Graders", ["Grader"], headings, rows)
    return Card("method-graders", "Graders", tables=[table], text=text)


def _blinding(report: Report) -> Card:
    title = "How blinding held"
    counts = wording.blinding_counts(report.blinding)
    rows = [Row([label], [f"{gradings:,}"], "") for label, gradings in counts]
    table = Table("blinding", title, ["Grading"], ["Submitted"], rows)
    return Card(
        "blinding", title, tables=[table], text=list(wording.blinding_sentences(report.blinding))
    )


def _agreement(report: Report) -> Iterator[str]:
    return agreement_wording.in_brief(StudyAgreement(report))


def _counting(report: Report) -> Iterator[str]:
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


def _seeds(report: Report) -> Iterator[str]:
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


def _environment(report: Report) -> Iterator[str]:
    runs = runs_where(report.study, report.where).filter(excluded_because="")
    settings: Counter[str] = Counter()
    images: set[str] = set()
    for model in (SmokeTest, Launch):
        attempts = model.objects.filter(revision__run__in=runs.values("pk")).order_by()
        texts = attempts.annotate(text=Cast("environment", TextField())).values_list("text")
        for text, times in texts.annotate(Count("pk")):
            if "engine" in (environment := json.loads(text)):
                settings[_described(environment)] += times
                images |= {
                    f"{name} ({digest[:19]})" if digest else name
                    for name, digest in environment.get("base_images", {}).items()
                }
    for words, times in settings.most_common():
        yield f"{words}: {times:,} of the launches and smoke tests."
    if not settings:
        yield "None of these runs was launched here, so where they were graded is not on record."
    if images:
        yield f"Base images: {some(sorted(images))}."
    # Not their values: a variable may be a secret.
    granted = report.study.accommodations.values_list("kind", "reason", "withdrawn_at")
    if helps := [
        f"a {kind} ({why}{', since withdrawn' if end else ''})" for kind, why, end in granted
    ]:
        yield f"Leads granted {count(len(helps), 'accommodation')} in this study: {some(helps)}."


def _described(environment: dict[str, Any]) -> str:
    limits = environment.get("limits", {})
    units = {"memory_mib": "MiB", "cpus": "CPUs", "processes": "processes"}
    bounds = [f"{limits[name]:g} {unit}" for name, unit in units.items() if limits.get(name)]
    return (
        f"Engine {environment['engine']} on {environment.get('platform', 'an unknown platform')}"
        f"{', limited to ' if bounds else ''}{', '.join(bounds)}, with the outbound network "
        f"{environment.get('outbound_network', 'not on record')}"
    )
