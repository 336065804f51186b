"""Which runs there are, what they were held to, and which were left out."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator

from benchmark.contradictions.models import Contradiction
from benchmark.studies.scales import Scale
from benchmark.wording import count
from benchmark.wording import some as listed
from grading.reports.data.criteria import CountedCriterion
from grading.reports.data.report import Report
from grading.reports.data.selection import runs_where
from grading.reports.render import wording
from grading.reports.render.links import Links
from grading.reports.render.tables import Row, Table
from grading.reports.render.wording import some
from grading.reports.sections.content import Card

MOST_TASKS = 5  # That each get a paragraph.
MOST_SCALES = 3


def runs_and_rubric(report: Report) -> Iterator[str]:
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


def exclusions(report: Report, links: Links) -> Card:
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


def contradictions(report: Report, links: Links) -> Iterator[Card]:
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
