"""The rows of the table of marks, which is by far the longest."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import Any

from benchmark.studies.models import Criterion
from grading.exchange import as_delivered
from grading.exchange.database import among, plain_rows
from grading.exchange.exports.rows import SUBMITTED, batches
from grading.exchange.exports.scope import Row, Scope
from grading.reports.data.bulk_sql import Joined, pairs_in
from grading.scoring.disputes.differences import standing_decisions
from grading.scoring.models import Mark

_SAID = (
    *("outcome", "note", "reason", "blocked_by", "worked_in_the_end", "regression"),
    *("revision__number", "mode", "finding_shown", "failed_rounds", "passed_rounds"),
)
_MISSING = ("", "", "", None, False, False, None, "", "", "[]", "[]")
_whose = itemgetter(
    *("run", "task", "grader", "grading", "primary", "blind", "kind", "first_delivery_only"),
    "findings",
)


def marks(scope: Scope) -> Iterator[Row]:
    """In the order of `columns.MARKS`. Cells that rows share are made once."""
    criteria, keys = defaultdict(list), {}
    scales = {task.pk: task.scale for task in scope.study.tasks.only("study", "outcomes")}
    for each in Criterion.objects.filter(task__study=scope.study):
        keys[each.pk] = each.key
        about = (each.key, each.layer, each.weight, each.retired_at is not None)
        criteria[each.task_id].append((each.pk, *scope.cells(about)))
    decisions: dict[int, dict[int, Any]] = defaultdict(dict)
    for (run_id, pk), decision in standing_decisions(scope.about()).items():
        (decisions[run_id][pk],) = scope.cells((decision.outcome,))
    (undecided,) = scope.cells((None,))

    @lru_cache(maxsize=256)
    def cells_for(task_id: int, said: Row) -> Row:
        outcome, note, reason, blocker, worked, regression, revision, mode, finding, *rounds = said
        scale = scales[task_id]
        if not scale.has_corrections:
            worked = regression = None
        judged = outcome or None, scale.points.get(outcome), scope.text(note), scope.text(reason)
        how = keys.get(blocker), worked, regression, revision, mode or None
        first = as_delivered.word_for(*map(json.loads, rounds))
        for_probes = bool(finding), finding or None, first or None
        return *scope.cells((*judged, *how)), scope.cells(for_probes)

    for batch in batches(scope, SUBMITTED):
        found = _said_in(batch)
        for grading_id, (run_id, task_id, fields) in batch.items():
            whose = scope.cells(_whose(fields))
            run, task, grader, grading, is_primary, blind, kind, first_only, findings = whose
            own: dict[int, Row] = {}
            for row in found[grading_id]:
                own |= dict.fromkeys(_ids_in(row[-1]), cells_for(task_id, row[1:-1]))
            decided = decisions.get(run_id, {})
            for pk, key, layer, weight, retired in criteria[task_id]:
                mark = own.get(pk) or cells_for(task_id, _MISSING)
                outcome, score, note, reason, blocker, worked, regression, seen, mode, aid = mark
                yield (
                    run,
                    key,
                    grader,
                    outcome,
                    score,
                    note,
                    task,
                    layer,
                    weight,
                    retired,
                    grading,
                    is_primary,
                    blind,
                    reason,
                    blocker,
                    worked,
                    regression,
                    seen,
                    mode,
                    kind,
                    first_only,
                    decided.get(pk, undecided),
                    findings,
                    *aid,
                )


def _said_in(gradings: Iterable[int]) -> dict[int, list[Row]]:
    """By grading. Most of its marks say the same, and come as one row that lists their criteria."""
    alike = Mark.objects.filter(grading__in=among(gradings)).values_list("grading", *_SAID)
    found = defaultdict(list)
    for row in plain_rows(alike.annotate(criteria=Joined("criterion"))):
        found[row[0]].append(row)
    return found


@lru_cache(maxsize=1024)
def _ids_in(text: str) -> list[int]:
    return [pk for pk, _ in pairs_in(text)]
