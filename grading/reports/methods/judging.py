"""Who judged the runs, how blind they were, and where the apps ran."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Q, TextField
from django.db.models.functions import Cast

from benchmark.sandbox.models import Launch, SmokeTest
from benchmark.wording import count
from grading.reports.agreement import wording as agreement_wording
from grading.reports.agreement.data import StudyAgreement
from grading.reports.data.report import Report
from grading.reports.data.selection import runs_where
from grading.reports.render import wording
from grading.reports.render.tables import Row, Table
from grading.reports.render.wording import some
from grading.reports.sections.content import Card
from grading.scoring.models import Correction, Grading

ROUTES = {
    "automatic": "by resuming the agent's own conversation",
    "relay": "through a lead",
    "recorded": "elsewhere, and recorded by the grader",
}


def graders(report: Report) -> Card:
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


def blinding(report: Report) -> Card:
    title = "How blinding held"
    counts = wording.blinding_counts(report.blinding)
    rows = [Row([label], [f"{gradings:,}"], "") for label, gradings in counts]
    table = Table("blinding", title, ["Grading"], ["Submitted"], rows)
    return Card(
        "blinding", title, tables=[table], text=list(wording.blinding_sentences(report.blinding))
    )


def agreement(report: Report) -> Iterator[str]:
    return agreement_wording.in_brief(StudyAgreement(report))


def environment(report: Report) -> Iterator[str]:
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
