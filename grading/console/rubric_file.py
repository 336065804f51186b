"""A task, written as the rubric file that would create it again."""

from dataclasses import asdict, fields
from typing import Any

import tomli_w

from benchmark.studies.dependencies import active_dependencies
from benchmark.studies.models import Task
from benchmark.studies.rubric import DEFAULT_POINTS, CriterionSpec, RatingSpec, Rubric


def rubric_of(task: Task) -> Rubric:
    """Without its retired criteria."""
    criteria = list(task.criteria.filter(retired_at=None))
    depends_on = active_dependencies(list(task.criteria.all()))
    for criterion in criteria:
        criterion.depends_on = depends_on[criterion.key]
    return Rubric(
        key=task.key,
        title=task.title,
        specification=task.specification,
        points=(task.first_try_points, task.after_one_correction_points, task.broken_points),
        criteria=[CriterionSpec(**_values(row, CriterionSpec)) for row in criteria],
        ratings=[RatingSpec(**_values(row, RatingSpec)) for row in task.rating_scales.all()],
    )


def to_toml(rubric: Rubric) -> str:
    content = {**asdict(rubric), "points": dict(zip(DEFAULT_POINTS, rubric.points, strict=True))}
    # Escaped, since the reader takes a bare no-break space for a slip in pasting.
    return tomli_w.dumps(content).replace("\xa0", "\\u00a0")


def _values(row: object, spec: type[Any]) -> dict[str, Any]:
    return {field.name: getattr(row, field.name) for field in fields(spec)}
