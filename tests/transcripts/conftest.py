import io
import json

import pytest
from django.core.management import call_command


@pytest.fixture
def command(monkeypatch):
    """Runs `firsttry transcript`, and returns its results and its warnings."""
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)

    def run(*arguments):
        out, err = io.StringIO(), io.StringIO()
        call_command("transcript", *map(str, arguments), stdout=out, stderr=err)
        return out.getvalue(), err.getvalue()

    return run


@pytest.fixture
def as_json(command):
    return lambda *arguments: json.loads(command(*arguments, "--format", "json")[0])
