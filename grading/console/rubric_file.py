"""A task, written as the rubric file that would create it again."""

from dataclasses import asdict, replace

import tomli_w

from benchmark.studies import actions
from benchmark.studies.dependencies import active_dependencies
from benchmark.studies.models import Task
from benchmark.studies.rubric import DEFAULT_POINTS, Rubric


def rubric_of(task: Task) -> Rubric:
    """Without its retired criteria."""
    rubric, depends_on = actions.rubric_of(task), active_dependencies(list(task.criteria.all()))
    retired = set(task.criteria.exclude(retired_at=None).values_list("key", flat=True))
    active = [
        replace(spec, depends_on=depends_on[spec.key])
        for spec in rubric.criteria
        if spec.key not in retired
    ]
    return replace(rubric, criteria=active)


def to_toml(rubric: Rubric) -> str:
    content = {**asdict(rubric), "points": dict(zip(DEFAULT_POINTS, rubric.points, strict=True))}
    # Escaped, since the reader takes a bare no-break space for a slip in pasting.
    return tomli_w.dumps(content).replace("\xa0", "\\u00a0")
