from types import SimpleNamespace

import pytest

from tests.support.evidence import record, record_a_correction
from tests.support.factories import make_person, make_run, make_submitted


@pytest.fixture
def case(study):
    """Criterion 7 is in dispute: it needed a correction for the first grader only."""
    run = make_run(study, "plover-run", {"model": "Kestrel"}, files={"server.py": ""})
    first, second = (
        make_submitted(run, grader=make_person(name, study, "grader"))
        for name in ("ingrid.berg", "tomas")
    )
    record_a_correction(first, "7")
    record(first, "5", "step", "Clicked 'Add card'")
    record(first, "5", "picture", "At the mark")
    record(second, "7", "step", "Dragged 'other' to 'Actions'")
    people = {role: make_person(role, study, role) for role in ("lead", "exporter", "adjudicator")}
    return SimpleNamespace(study=study, run=run, first=first, second=second, **people)
