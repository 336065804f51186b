import html
import io
import itertools
import json
import re

import pytest
from django.core.management import call_command

from benchmark.studies.spend import Spend
from tests.support.factories import make_person, make_run, make_submitted


@pytest.fixture
def add(study):
    """Graded runs of one configuration. All but the first `perfect` fail the criteria named."""
    numbers = itertools.count(1)

    def add_runs(levels, perfect, runs, *, failing=("2", "7"), cost=None, task=None, **grading):
        made = []
        for index in range(runs):
            spend = Spend(cost and cost * (1 + index / 100))
            run = make_run(study, f"run-{next(numbers):03}", levels, spend=spend, task=task)
            failed = dict.fromkeys(failing if index >= perfect else (), "after-one-correction")
            make_submitted(run, failed, **grading)
            made.append(run)
        return made

    return add_runs


@pytest.fixture
def compare(db):
    """Runs the command. JSON comes back parsed."""

    def run(*arguments, format="json"):
        output = io.StringIO()
        call_command("compare", "retro", *arguments, format=format, stdout=output)
        return json.loads(output.getvalue()) if format == "json" else output.getvalue()

    return run


@pytest.fixture
def read(db, client_of):
    """The page as its owner reads it: its words, with single spaces between them."""
    client = client_of(make_person("owner", is_owner=True))

    def words(query="", path=""):
        response = client.get(f"/studies/retro/report/compare/{path}?{query}")
        text = re.sub(r"<script.*?</script>|<[^>]+>", " ", response.text, flags=re.DOTALL)
        return " ".join(html.unescape(text).split())

    words.client = client
    return words
