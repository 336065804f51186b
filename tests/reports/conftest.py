import io
import json

import pytest
from django.core.management import call_command

from benchmark.studies import rubric
from benchmark.studies.actions import add_task
from benchmark.studies.spend import Spend
from tests.support.factories import make_person, make_run, make_submitted


@pytest.fixture
def lead(study):
    return make_person("lead", study, "lead")


@pytest.fixture
def graded(study):
    """Four runs: two perfect, one corrected, and one broken whose effort and cost are unknown."""
    for name, levels, outcomes, cost in [
        ("a", {"model": "Alpha", "effort": "High"}, {}, 1.0),
        ("b", {"model": "Alpha", "effort": "Low"}, {"2": "after-one-correction"}, 2.0),
        ("c", {"model": "Beta, large", "effort": "High"}, {}, 6.0),
        ("d", {"model": "Beta, large"}, {"2": "broken", "7": "broken"}, None),
    ]:
        make_submitted(make_run(study, name, levels, spend=Spend(cost)), outcomes)
    return study


@pytest.fixture
def second_task(study):
    content = {
        "key": "todo",
        "points": {"first_try": 10, "after_one_correction": 4, "broken": 0},
        "criteria": [{"title": "Starts", "layer": "setup"}, {"title": "Adds", "weight": 2.5}],
    }
    return add_task(study, rubric.from_mapping(content, "todo.toml"))


@pytest.fixture
def report(db):
    """Runs the command. JSON comes back parsed."""

    def run(*arguments, slug="retro", format="json"):
        output = io.StringIO()
        call_command("report", slug, *arguments, format=format, stdout=output)
        return json.loads(output.getvalue()) if format == "json" else output.getvalue()

    return run
