import pytest

from benchmark.studies.models import Criterion
from grading.demo import variants
from tests.support.factories import make_person, make_run, make_study
from tests.support.workbench import Workbench

SERVER = """import os
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

address = "127.0.0.1", int(os.environ["PORT"])
ThreadingHTTPServer(address, SimpleHTTPRequestHandler).serve_forever()
"""


@pytest.fixture
def open_bench(live, page):
    def grade(*faults, files=None, study=None):
        study = study or make_study()
        make_run(study, "only-run", files=files or variants.files("hindsight", faults))
        live.sign_in(page, make_person("grader", study, "grader"))
        page.goto(f"{live.url}/studies/retro/grade/")
        return Workbench(page).grade_next()

    return grade


@pytest.fixture
def open_site(open_bench, monkeypatch):
    """Grades a page of the test's own, which starts as a plain process as the demo's apps do."""
    monkeypatch.setattr(variants, "is_bundled", lambda folder: True)

    def grade(html, others=None, study=None):
        page = f"<!doctype html><meta charset=utf-8>{html}"
        own = {"server.py": SERVER, "index.html": page, **(others or {})}
        study = study or make_study()
        Criterion.objects.update(mode="dev")
        bench = open_bench(files=variants.files("hindsight", ()) | own, study=study)
        bench.wait_for_app()
        return bench

    return grade
