"""The script that a lead starts from: a function for each of a task's criteria."""

import json
import textwrap
from collections.abc import Iterable

from django.utils.text import slugify

from benchmark.studies.models import Criterion

WIDTH = 70
HEAD = """\
from firsttry_probe import criterion, fails, unknown, works

# Write a function, try it on a run, and go on to the next. Delete those that
# you leave to the graders: while one gives unknown, so does all that depends
# on it. An error, such as a button that is not found, gives unknown too.
"""


def starter_for(criteria: Iterable[Criterion]) -> str:
    return "\n\n".join([HEAD, *map(_function, criteria)])


def _function(criterion: Criterion) -> str:
    name = "try_" + ("_".join(slugify(criterion.title).split("-")[:5]) or "it")
    notes = [
        criterion.title,
        *(f"{number}. {step}" for number, step in enumerate(criterion.steps, 1)),
        *[f"Works if: {criterion.passing}"] * bool(criterion.passing),
        *[f"Fails if: {criterion.failing}"] * bool(criterion.failing),
    ]
    body = [
        *(f"# {line}" for note in notes for line in _lines(note)),
        *_opening(criterion),
        'return unknown("This is not written yet.")',
    ]
    key = json.dumps(criterion.key, ensure_ascii=False)
    return f"@criterion({key})\ndef {name}(app):\n" + "".join(f"    {line}\n" for line in body)


def _opening(criterion: Criterion) -> list[str]:
    if criterion.layer == "environment" and criterion.mode:
        return [
            "# Its smoke test gives True, False, or None for no answer.",
            f'started = app.started("{criterion.mode}")',
        ]
    return ["page = app.pane(1)", *["other = app.pane(2)"] * (criterion.panes == 2)]


def _lines(text: str) -> list[str]:
    """No line break in a rubric's words can end the comment."""
    return textwrap.wrap(
        " ".join(text.split()), WIDTH, subsequent_indent="   ", break_on_hyphens=False
    )
