from types import SimpleNamespace

import pytest

from benchmark.studies.spend import Spend
from tests.support.factories import make_person, make_run, make_submitted


@pytest.fixture
def case(study):
    """The primary grading is perfect; the second has 2 after one correction and 7 broken."""
    files = {"README.md": "# Made by Kestrel", "server.py": ""}
    run = make_run(study, "plover-run-9", {"model": "Kestrel"}, files=files, spend=Spend(2.0))
    graders = [make_person(name, study, "grader") for name in ("grader-one", "grader-two")]
    return SimpleNamespace(
        study=study,
        run=run,
        first=make_submitted(run, grader=graders[0]),
        second=make_submitted(run, {"2": "after-one-correction", "7": "broken"}, grader=graders[1]),
        adjudicator=make_person("settler", study, "adjudicator"),
    )
