"""One row per submitted grading and criterion. This is the long table, so it is made for speed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import Any

from benchmark.studies.models import Criterion
from grading.exchange.database import among, plain_rows
from grading.exchange.exports.lens import Lens
from grading.exchange.exports.rows import SUBMITTED, batches
from grading.reports.joined import Joined, pairs_in
from grading.scoring.differences import standing_decisions
from grading.scoring.models import Mark, points_of

Row = tuple[Any, ...]
_SAID = (
    *("outcome", "note", "reason", "blocked_by", "worked_in_the_end", "regression"),
    *("revision__number", "mode"),
)
_MISSING = ("", "", "", None, False, False, None, "")
_whose = itemgetter(
    "run", "task", "grader", "grading", "primary", "blind", "kind", "first_delivery_only"
)


def marks(lens: Lens) -> Iterator[Row]:
    """In the order of `columns.MARKS`."""
    criteria, keys = defaultdict(list), {}
    for each in Criterion.objects.filter(task__study=lens.study).select_related("task"):
        keys[each.pk] = each.key
        points = {str(outcome): value for outcome, value in points_of(each.task).items()}
        retired = each.retired_at is not None
        criteria[each.task_id].append((each.pk, each.key, each.layer, each.weight, retired, points))
    decisions: dict[int, dict[int, str]] = defaultdict(dict)
    for (run_id, pk), decision in standing_decisions(lens.about()).items():
        decisions[run_id][pk] = decision.outcome
    for batch in batches(lens, SUBMITTED):
        found = _said_in(batch)
        for grading_id, graded in batch.items():
            run, task, grader, grading, is_primary, blind, kind, first_only = _whose(graded.fields)
            said, decided = found[grading_id], decisions.get(graded.run_id, {})
            for pk, key, layer, weight, retired, points in criteria[graded.task_id]:
                mark = said.get(pk, _MISSING)
                outcome, note, reason, blocker, worked, regression, revision, mode = mark
                yield (
                    run,
                    key,
                    grader,
                    outcome or None,
                    points.get(outcome),
                    note and lens.text(note),
                    task,
                    layer,
                    weight,
                    retired,
                    grading,
                    is_primary,
                    blind,
                    reason and lens.text(reason),
                    blocker and keys[blocker],
                    worked,
                    regression,
                    revision,
                    mode or None,
                    kind,
                    first_only,
                    decided.get(pk),
                )


def _said_in(gradings: Iterable[int]) -> dict[int, dict[int, Row]]:
    """By grading and criterion. Most marks of a grading say the same, and are read as one row."""
    alike = Mark.objects.filter(grading__in=among(gradings)).values_list("grading", *_SAID)
    found: dict[int, dict[int, Row]] = defaultdict(dict)
    for row in plain_rows(alike.annotate(criteria=Joined("criterion"))):
        found[row[0]] |= dict.fromkeys(_ids_in(row[-1]), row[1:-1])
    return found


@lru_cache(maxsize=1024)
def _ids_in(text: str) -> list[int]:
    return [pk for pk, _ in pairs_in(text)]
