"""The rows of each table, read a batch at a time so that memory stays flat."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.crypto import salted_hmac

from benchmark.studies.models import Criterion, Study
from benchmark.studies.spend import Spend
from grading.blinding.masking import masker_for
from grading.exchange.exports import columns
from grading.reports.records import primary, submissions_by_run
from grading.reports.results import run_results
from grading.scoring.differences import standing_decisions
from grading.scoring.models import Correction, Grading, Mark, Rating, points_of

BATCH = 500
Record = dict[str, Any]


class Lens:
    """How names and free text appear: as they are, or blinded."""

    def __init__(self, study: Study, blinded: bool) -> None:
        self.study, self.blinded = study, blinded
        self._masker = masker_for(study) if blinded else None

    def _stand_in(self, kind: str, pk: int) -> str:
        # Ids follow the order of the names, so they would give the configuration away.
        digest = salted_hmac(f"export {kind}", f"{self.study.seed} {pk}", algorithm="sha256")
        return f"{kind}-{digest.hexdigest()[:12]}"

    def run(self, pk: int, name: str) -> str:
        return self._stand_in("run", pk) if self.blinded else name

    def grading(self, pk: int | None) -> int | str | None:
        return self._stand_in("grading", pk) if self.blinded and pk else pk

    def text(self, text: str) -> str:
        return self._masker.mask(text) if self._masker and text else text

    def json(self, value: Any) -> str | None:
        return None if value is None else json.dumps(self._masked(value), ensure_ascii=False)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._masked(each) for each in value]
        if isinstance(value, dict):
            return {
                key: self._masked(each)
                for key, each in value.items()
                if not (self.blinded and ("cost" in key or "tokens" in key))
            }
        return self.text(value) if isinstance(value, str) else value


def factor_columns(study: Study) -> dict[str, str]:
    """Each factor's column. It never takes the name of another."""
    fixed = {each.name for each in (columns.RUN, columns.TASK, *columns.RUN_RESULTS)}
    fixed |= {"artifact", "transcript"}  # These mean something else to `import`.
    return {
        name: columns.FACTOR_PREFIX + name
        if name.lower() in fixed or name.startswith(columns.FACTOR_PREFIX)
        else name
        for name in study.factors.values_list("name", flat=True)
    }


def runs(lens: Lens) -> Iterator[Record]:
    study = lens.study
    factors = factor_columns(study)
    listed = sorted(
        (lens.run(pk, name), pk, final)
        for pk, name, final in study.runs.values_list("pk", "name", "final")
    )
    for start in range(0, len(listed), BATCH):
        batch = listed[start : start + BATCH]
        found = run_results(study, study.runs.filter(pk__in=[pk for _, pk, _ in batch]))
        results = {result.run_id: result for result in found}
        for name, pk, final in batch:
            result = results[pk]
            yield {
                "run": name,
                "task": result.task,
                **{column: result.levels.get(factor) for factor, column in factors.items()},
                "score": result.score,
                "max_score": result.max_score,
                "first_try_perfect": result.first_try_perfect,
                "first_try_failures": result.first_try_failures if result.outcomes else None,
                "corrections": result.corrections,
                "corrections_inferred": result.corrections_inferred,
                "left_out": result.left_out and result.left_out.value,
                "final": final,
                "primary_grading": lens.grading(result.grading_id),
                **_spend(result.spend),
                **_spend(result.delivery_spend, "delivery_"),
                "cost_comparable": result.cost_comparable,
            }


@dataclass(frozen=True)
class _Graded:
    id: int
    run_id: int
    task_id: int
    fields: Record


def submitted(study: Study) -> QuerySet[Grading]:
    return study.gradings.filter(state=Grading.State.SUBMITTED)


def _batches(lens: Lens, gradings: QuerySet[Grading]) -> Iterator[dict[int, _Graded]]:
    """Gradings in the order of their runs, each with the columns that say whose it is."""
    eligible = submissions_by_run(submitted(lens.study).exclude(imported=False, run__final=True))
    primaries = {found.id for each in eligible.values() if (found := primary(each))}
    tasks = dict(lens.study.tasks.values_list("pk", "key"))
    about = ("grader_name", "blind", "state", "kind", "first_delivery_only")
    rows = gradings.values_list("pk", "run_id", "run__name", "run__task_id", *about)
    listed = [
        _Graded(
            pk,
            run_id,
            task_id,
            {
                "run": lens.run(run_id, run),
                "task": tasks[task_id],
                "grader": grader,
                "grading": lens.grading(pk),
                "primary": pk in primaries,
                "blind": blind,
                "submitted": state == Grading.State.SUBMITTED,
                "kind": kind,
                "first_delivery_only": first_only,
            },
        )
        for pk, run_id, run, task_id, grader, blind, state, kind, first_only in rows
    ]
    listed.sort(key=lambda graded: (graded.fields["run"], graded.id))
    for start in range(0, len(listed), BATCH):
        yield {graded.id: graded for graded in listed[start : start + BATCH]}


def marks(lens: Lens) -> Iterator[Record]:
    criteria, keys = defaultdict(list), {}
    for each in Criterion.objects.filter(task__study=lens.study).select_related("task"):
        keys[each.pk] = each.key
        about = {
            "criterion": each.key,
            "layer": each.layer,
            "weight": each.weight,
            "retired": each.retired_at is not None,
        }
        criteria[each.task_id].append((each.pk, about, points_of(each.task)))
    names = ["outcome", "note", "reason", "blocked_by", "worked_in_the_end", "regression"]
    missing = ("", "", "", None, False, False, None, "")
    decisions = standing_decisions(Q(run__study=lens.study))
    decided = {unit: decision.outcome for unit, decision in decisions.items()}
    for batch in _batches(lens, submitted(lens.study)):
        rows = Mark.objects.filter(grading__in=list(batch))
        found = {
            row[:2]: row[2:]
            for row in rows.values_list("grading", "criterion", *names, "revision__number", "mode")
        }
        for graded in batch.values():
            for pk, about, points in criteria[graded.task_id]:
                mark = found.get((graded.id, pk), missing)
                outcome, note, reason, blocker, worked, regression, revision, mode = mark
                yield {
                    **graded.fields,
                    **about,
                    "outcome": outcome or None,
                    "points": points.get(outcome),
                    "note": lens.text(note),
                    "reason": lens.text(reason),
                    "blocked_by": keys.get(blocker),
                    "worked_in_the_end": worked,
                    "regression": regression,
                    "revision": revision,
                    "mode": mode or None,
                    "decided": decided.get((graded.run_id, pk)),
                }


def _spend(spend: Spend, prefix: str = "") -> Record:
    fields = {**vars(spend), "cost_source": spend.cost_source or None}
    return {prefix + name: value for name, value in fields.items()}


def sent(study: Study) -> QuerySet[Correction]:
    return Correction.objects.filter(grading__study=study, state__in=Correction.COUNTED)


def corrections(lens: Lens) -> Iterator[Record]:
    gradings = lens.study.gradings.filter(pk__in=sent(lens.study).values("grading"))
    for batch in _batches(lens, gradings):
        found = defaultdict(list)
        rows = sent(lens.study).filter(grading__in=list(batch)).prefetch_related("criteria")
        for each in rows.select_related("asked_of", "result", "usage"):
            found[each.grading_id].append(each)
        for graded in batch.values():
            for each in found[graded.id]:
                yield {
                    **graded.fields,
                    "number": each.number,
                    "message": lens.text(each.message),
                    "criteria": ", ".join(criterion.key for criterion in each.criteria.all()),
                    "state": each.state,
                    "route": each.route or None,
                    "from_revision": each.asked_of and each.asked_of.number,
                    "to_revision": each.result and each.result.number,
                    "sent_at": each.sent_at,
                    "answered_at": each.answered_at,
                    **_spend(each.usage.spend if each.usage else Spend()),
                }


def ratings(lens: Lens) -> Iterator[Record]:
    for batch in _batches(lens, submitted(lens.study)):
        found = defaultdict(list)
        rows = Rating.objects.filter(grading__in=list(batch)).order_by("scale__position")
        for pk, key, value in rows.values_list("grading", "scale__key", "value"):
            found[pk].append({"rating": key, "value": value})
        for graded in batch.values():
            yield from (graded.fields | rating for rating in found[graded.id])


def history(lens: Lens) -> Iterator[Record]:
    entries = lens.study.history.select_related("grading__run").defer("grading__run__notes")
    last = 0
    while batch := list(entries.filter(pk__gt=last)[:BATCH]):
        last = batch[-1].pk
        for entry in batch:
            run = entry.grading.run if entry.grading else None
            # What leads do to a study is about its configuration, which no mask could hide.
            details = {
                "subject": lens.text(entry.subject),
                "before": lens.json(entry.before),
                "after": lens.json(entry.after),
                "reason": lens.text(entry.reason),
            }
            yield {
                # The time between a correction and its answer is the agent's timing.
                "at": entry.at.date().isoformat() if lens.blinded else entry.at,
                "actor": entry.actor,
                "action": entry.action,
                "run": run and lens.run(run.pk, run.name),
                "grading": lens.grading(entry.grading_id),
                **(dict.fromkeys(details) if lens.blinded and not run else details),
            }
