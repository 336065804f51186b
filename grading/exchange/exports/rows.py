"""The rows of the tables, read a batch of runs at a time so that memory stays flat."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from benchmark.artifacts.models import Revision
from benchmark.sandbox.models import Accommodation, Launch, SmokeTest
from benchmark.studies.labels import measures_in
from benchmark.studies.models import Criterion, Run, Study
from benchmark.studies.spend import AMOUNTS, Spend
from grading.exchange import run_fields
from grading.exchange.database import among, plain_rows
from grading.exchange.exports import columns
from grading.exchange.exports.scope import BATCH, Record, Scope
from grading.reports.data.records import primary, submissions_by_run
from grading.reports.data.results import run_results
from grading.scoring.models import Correction, Grading, HistoryEntry, Rating

SUBMITTED = Q(state=Grading.State.SUBMITTED)


def factor_columns(study: Study) -> dict[str, str]:
    """Each factor's column. It never takes the name of another."""
    fixed = {each.name for each in (columns.RUN, columns.TASK, *columns.AFTER_FACTORS)}
    fixed |= {"artifact", "transcript"}  # These mean something else to `import`.
    prefixes = columns.FACTOR_PREFIX, columns.MEASURE_PREFIX
    return {
        name: columns.FACTOR_PREFIX + name
        if name.lower() in fixed or name.lower().startswith(prefixes)
        else name
        for name in study.factors.values_list("name", flat=True)
    }


def measure_columns(study: Study) -> dict[str, str]:
    return {name: columns.MEASURE_PREFIX + name for name in measures_in(study)}


def runs(scope: Scope) -> Iterator[Record]:
    factors, measures = factor_columns(scope.study), measure_columns(scope.study)
    for names in scope.batches():
        batch = Run.objects.filter(pk__in=among(names))
        fields = batch.values("pk", *(field.name for field in run_fields.IN_TABLE))
        fields_of = {row.pop("pk"): row for row in fields}
        results = {result.run_id: result for result in run_results(scope.study, batch)}
        uids = dict(Grading.objects.filter(run__in=among(names)).values_list("pk", "uid"))
        for result in filter(None, map(results.get, names)):
            yield {
                "run": names[result.run_id],
                "task": result.task,
                **{column: result.declared.get(factor) for factor, column in factors.items()},
                "score": result.score,
                "max_score": result.max_score,
                "first_try_perfect": result.first_try_perfect,
                "first_try_failures": result.first_try_failures if result.outcomes else None,
                "corrections": result.corrections,
                "corrections_inferred": (
                    result.corrections_inferred if result.scale.has_corrections else None
                ),
                "left_out": result.left_out and result.left_out.value,
                "contradicted_factors": ", ".join(result.contradicted) or None,
                "primary_grading": scope.grading(uids.get(result.grading_id or 0)),
                **_spend(result.spend),
                **_spend(result.delivery_spend, "delivery_"),
                **{
                    name: (scope.text(value) or None) if isinstance(value, str) else value
                    for name, value in fields_of[result.run_id].items()
                },
                **{column: result.measures.get(name) for name, column in measures.items()},
            }


class Graded(NamedTuple):
    run_id: int
    task_id: int
    fields: Record


def batches(scope: Scope, which: Q) -> Iterator[dict[int, Graded]]:
    """Gradings by id, in the order of their runs, each with the columns that say whose it is."""
    for names in scope.batches():
        gradings = Grading.objects.filter(run__in=among(names))
        eligible = gradings.filter(SUBMITTED).exclude(imported=False, run__final=True)
        primaries = {
            found.id for found in map(primary, submissions_by_run(eligible).values()) if found
        }
        about = ("uid", "grader_name", "blind", "state", "kind", "first_delivery_only", "findings")
        rows = plain_rows(
            gradings.filter(which)
            .order_by()
            .values_list("run", "pk", "run__task", "run__task__key", *about)
        )
        rows.sort(key=lambda row: (names[row[0]], row[1]))
        yield {
            pk: Graded(
                run_id,
                task_id,
                {
                    "run": names[run_id],
                    "task": task,
                    "grader": grader,
                    "grading": scope.grading(uid),
                    "primary": pk in primaries,
                    "blind": blind,
                    "submitted": state == Grading.State.SUBMITTED,
                    "state": state,
                    "kind": kind,
                    "first_delivery_only": first_only,
                    "findings": aid or None,
                },
            )
            for run_id, pk, task_id, task, uid, grader, blind, state, kind, first_only, aid in rows
        }


def _spend(spend: Spend, prefix: str = "") -> Record:
    fields = {name: getattr(spend, name) for name in AMOUNTS}
    fields["cost_source"] = spend.cost_source or None
    return {prefix + name: value for name, value in fields.items()}


def sent() -> QuerySet[Correction]:
    counted = Correction.objects.filter(state__in=Correction.COUNTED)
    return counted.exclude(grading__kind=Grading.Kind.PREVIEW)


def corrections(scope: Scope) -> Iterator[Record]:
    for batch in batches(scope, Q()):
        found = defaultdict(list)
        rows = sent().filter(grading__in=among(batch)).prefetch_related("criteria")
        for each in rows.select_related("asked_of", "result", "usage"):
            found[each.grading_id].append(each)
        for pk, graded in batch.items():
            for each in found[pk]:
                yield {
                    **graded.fields,
                    "number": each.number,
                    "message": scope.text(each.message),
                    "criteria": ", ".join(criterion.key for criterion in each.criteria.all()),
                    "state": each.state,
                    "route": each.route or None,
                    "from_revision": each.asked_of and each.asked_of.number,
                    "to_revision": each.result and each.result.number,
                    "sent_at": each.sent_at,
                    "answered_at": each.answered_at,
                    **_spend(each.usage.spend if each.usage else Spend()),
                }


def ratings(scope: Scope) -> Iterator[Record]:
    for batch in batches(scope, SUBMITTED):
        found = defaultdict(list)
        rows = Rating.objects.filter(grading__in=among(batch)).order_by("scale__position")
        for pk, key, value in rows.values_list("grading", "scale__key", "value"):
            found[pk].append({"rating": key, "value": value})
        for pk, graded in batch.items():
            yield from (graded.fields | rating for rating in found[pk])


def entries(scope: Scope) -> QuerySet[HistoryEntry]:
    """A filter keeps what was done in its runs' gradings, and what was done to the study."""
    if not scope.filtered:
        return scope.study.history.all()
    return scope.study.history.filter(Q(grading=None) | scope.about("grading__run"))


def history(scope: Scope) -> Iterator[Record]:
    rows = entries(scope).values(
        *("pk", "at", "actor", "action", "subject", "before", "after", "reason"),
        *("grading__uid", "grading__kind", "grading__run__uid", "grading__run__name"),
    )
    last = 0
    while batch := list(rows.filter(pk__gt=last)[:BATCH]):
        last = batch[-1]["pk"]
        for entry in batch:
            # A lead's preview is in no other table, and does not go into a bundle.
            graded = entry["grading__kind"] not in (None, Grading.Kind.PREVIEW)
            run = entry["grading__run__uid"], entry["grading__run__name"]
            # What leads do to a study is about its configuration, which no mask could hide.
            hidden = scope.blinded and not graded
            after = _without_undo(entry["after"])
            yield {
                # The time between a correction and its answer is the agent's timing.
                "at": entry["at"].date().isoformat() if scope.blinded else entry["at"],
                "actor": entry["actor"],
                "action": entry["action"],
                "run": scope.run(*run) if graded else None,
                "grading": scope.grading(entry["grading__uid"]) if graded else None,
                "subject": None if hidden else scope.text(entry["subject"]),
                "before": None if hidden else scope.json(_without_probes_work(entry["before"])),
                "after": None if hidden else scope.json(_without_probes_work(after)),
                "reason": None if hidden else scope.text(entry["reason"]),
            }


def _without_undo(after: Any) -> Any:
    """A bulk change lists all its runs, to be undone. That is more than a cell holds."""
    if isinstance(after, dict) and "undo" in after:
        return {name: value for name, value in after.items() if name != "undo"}
    return after


def _without_probes_work(side: Any) -> Any:
    """Only leads read a probe's script, or its agent's settings."""
    if isinstance(side, list):
        return list(map(_without_probes_work, side))
    if isinstance(side, dict):
        kept = (name for name in side if name not in ("script", "agent_settings"))
        return {name: _without_probes_work(side[name]) for name in kept}
    return side


def rubrics(scope: Scope) -> Iterator[Record]:
    for each in Criterion.objects.filter(task__study=scope.study).select_related("task"):
        yield {
            "task": each.task.key,
            "criterion": each.key,
            "title": scope.text(each.title),
            "layer": each.layer,
            "weight": each.weight,
            "retired": each.retired_at is not None,
            "depends_on": ", ".join(each.depends_on),
            "steps": scope.text("\n".join(each.steps)),
            "passing": scope.text(each.passing),
            "failing": scope.text(each.failing),
        }


def outcomes(scope: Scope) -> Iterator[Record]:
    for task in scope.study.tasks.only("study", "key", "outcomes"):
        for rank, each in enumerate(task.scale.outcomes, 1):
            yield {
                "task": task.key,
                "outcome": each.key,
                "label": scope.text(each.label),
                "points": each.points,
                "rank": rank,
            }


def gradings(scope: Scope) -> Iterator[Record]:
    about = ("imported", "handled_identifying_material", "could_tell")
    for batch in batches(scope, Q()):
        rows = Grading.objects.filter(pk__in=among(batch))
        for_each = rows.values("pk", "guessed_factor__name", "guess__name", *about)
        found = {row["pk"]: row for row in for_each}
        for pk, graded in batch.items():
            row = found[pk]
            yield {
                **graded.fields,
                **row,
                "could_tell": bool(row["could_tell"]),
                "could_tell_because": row["could_tell"] or None,
                "guessed_factor": row["guessed_factor__name"],
                "guess": row["guess__name"],
            }


def attempts(which: Q) -> tuple[QuerySet[SmokeTest], QuerySet[Launch]]:
    """Smoke tests, and the launches that graders were given. `which` is a condition on `run`."""
    revisions = Revision.objects.filter(which)
    owners = Grading.objects.filter(which).values("owner_key")
    return (
        SmokeTest.objects.filter(revision__in=revisions),
        Launch.objects.filter(revision__in=revisions, owner__in=owners),
    )


def launches(scope: Scope) -> Iterator[Record]:
    for names in scope.batches():
        which = Q(run__in=list(names))
        uids = dict(Grading.objects.filter(which).values_list("owner_key", "uid"))
        found = chain[SmokeTest | Launch](
            *(some.select_related("revision").order_by("pk") for some in attempts(which))
        )
        for each in sorted(found, key=lambda each: names[each.revision.run_id]):
            yield _launch(scope, each, names[each.revision.run_id], uids)


# What the runtimes record. "not surely blocked" is unknown.
_REACHES_OUT = {"allowed": True, "not blocked": True, "blocked": False}


def _launch(scope: Scope, each: SmokeTest | Launch, run: str, uids: dict[str, str]) -> Record:
    launch = each if isinstance(each, Launch) else None
    revision, environment = each.revision, each.environment
    return {
        "run": run,
        "purpose": "grading" if launch else "smoke test",
        "grading": scope.grading(uids.get(launch.owner if launch else revision.owner)),
        "revision": revision.number,
        "mode": each.mode,
        "status": each.status,
        "diagnosis": scope.text(each.diagnosis),
        "port": each.port,
        "contained": each.contained,
        "engine": environment.get("engine"),
        "platform": environment.get("platform"),
        "base_images": scope.json(environment.get("base_images")),
        "limits": scope.json(environment.get("limits")),
        "outbound_network": _REACHES_OUT.get(environment.get("outbound_network")),
        "recipe": scope.json(environment.get("recipe")),
        "accommodations": scope.json(each.accommodations or None),
        "mappings": scope.json(launch.mappings or None) if launch else None,
        "services": scope.json(environment.get("services") or None),
        "http_status": each.http_status,
    }


def granted(scope: Scope) -> QuerySet[Accommodation]:
    return scope.study.accommodations.filter(Q(run=None) | scope.about())


def accommodations(scope: Scope) -> Iterator[Record]:
    for each in granted(scope).select_related("task", "run"):
        yield {
            "kind": each.kind,
            "run": each.run and scope.run(each.run.uid, each.run.name),
            "task": each.task and each.task.key,
            "name": scope.text(each.name),
            "value": scope.variable(each.name, each.value)
            if each.kind == each.Kind.VARIABLE
            else scope.text(each.value),
            "reason": scope.text(each.reason),
            "granted_by": each.granted_by,
            "granted_at": each.granted_at,
            "withdrawn_at": each.withdrawn_at,
        }
