"""Every report page on a large study. Run: pytest -m benchmark tests/performance/reports.py"""

import itertools
import time
from functools import partial
from statistics import median

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmark.studies.models import Run, Study
from grading.demo import simulated
from grading.reports.data.results import run_results
from grading.reports.sections.content import SECTIONS
from grading.scoring.models import Mark
from tests.reports.many_tasks import add_runs, add_tasks
from tests.support.factories import make_person, make_study

TARGET_SECONDS = 1
TARGET_WITH_TASKS = 1.5
TARGET_WITH_FINDINGS = {5: TARGET_SECONDS, 1: 1.5}  # By how many runs one is withheld in.
RUNS = 10_000
TASKS = 100
BATCH = 5_000  # Runs held in memory at once.
PAGES = [
    *((section.route, "") for section in SECTIONS),
    ("compare", "factor=effort&a=Standard&b=High"),
    ("report", "by=model&where=tool=None&without=environment"),
    ("report-runs", "failed=2"),
]
PAGES_WITH_FINDINGS = [
    *((route, "") for route in ("checks", "methods", "agreement")),
    ("checks", "by=model&where=tool=None&without=environment"),
    ("report-runs", "probe=simulated-probe&sample=withheld&finding=missed"),
]
PAGES_WITH_TASKS = [
    *((section.route, "") for section in SECTIONS),
    ("compare", "factor=effort&a=Standard&b=High"),
    ("compare", "factor=effort&a=Standard&b=High&measure=steps"),
    ("report", "measure=steps"),
    ("report", "by=task"),
    ("report", "by=model&where=tool=None&without=appearance"),
    ("failures", "by=task"),
    ("report-runs", "failed=interface"),
]
CONFIGURATIONS = [
    ({"model": model, "effort": effort, "tool": tool, "prompt": prompt}, chance + more)
    for model, chance in [("A", 0.25), ("B", 0.35), ("C", 0.4)]
    for effort, more in [("Standard", 0), ("High", 0.1)]
    for tool, prompt in itertools.product(["None", "Browser"], "AB")
]

pytestmark = pytest.mark.benchmark


def grow(study, runs, withheld_every=0):
    """To this many simulated runs in 24 configurations, each graded once, with five ratings.

    With `withheld_every`, each has findings too.
    """
    cells = list(itertools.product(simulated.MODELS, simulated.EFFORTS, simulated.TOOLS, "AB"))
    for start in range(Run.objects.filter(study=study).count(), runs, BATCH):
        simulation = simulated._Simulation(study.tasks.get())
        for number in range(start, min(start + BATCH, runs)):
            *levels, prompt = cells[number % len(cells)]
            simulation.add_run(*levels, number)
            simulation.levels += simulation.book.rows(simulation.runs[-1], {"prompt": prompt})
        simulation.add_guesses()
        simulation.add_times()
        if withheld_every:
            simulation.save_with_probe(lambda index: index % withheld_every == 0)
        else:
            simulation.save()
    analyse()


def grow_in_tasks(study, runs):
    """To this many runs in 24 configurations, of which a fifth are graded twice."""
    for size in [*range(study.runs.count() + BATCH, runs, BATCH), runs]:
        add_runs(study, CONFIGURATIONS, size, graded_twice=0.2)
    analyse()


def analyse():
    if connection.vendor == "postgresql":
        connection.cursor().execute("ANALYZE")  # As autovacuum would have by now.


def seconds_of(work, clock=time.perf_counter):
    def once():
        start = clock()
        work()
        return clock() - start

    return median(once() for _ in range(3))


def pages_of(study, client_of, pages):
    """For each address, a function that fetches it."""
    client = client_of(make_person("lead", study, "lead"))

    def fetch(address):
        assert client.get(address).status_code == 200

    addresses = (f"{reverse(route, args=[study.slug])}?{query}" for route, query in pages)
    return {address: partial(fetch, address) for address in addresses}


def check_pages(pages, grow_to, few_runs, target, capsys):
    def queries_of(fetch):
        with CaptureQueriesContext(connection) as queries:
            fetch()
        return len(queries)

    grow_to(few_runs)
    few = list(map(queries_of, pages.values()))
    grow_to(RUNS)
    many = list(map(queries_of, pages.values()))
    seconds = list(map(seconds_of, pages.values()))
    with capsys.disabled():
        print(f"\n{RUNS:,} runs and {Mark.objects.count():,} marks (target: {target} s)")
        for address, took, before, after in zip(pages, seconds, few, many, strict=True):
            print(f"{took:.2f} s, {after} queries ({before} at {few_runs:,} runs): {address}")
    assert all(after <= before for before, after in zip(few, many, strict=True))
    assert max(seconds) <= target


def study_with_tasks(scale):
    study = Study.objects.create(slug=scale, name=scale, seed=1)
    add_tasks(study, TASKS, scale)
    return study


def test_each_page_is_quick_and_its_queries_do_not_grow(db, client_of, capsys):
    study = make_study(simulated=True)
    pages = pages_of(study, client_of, PAGES)
    check_pages(pages, partial(grow, study), 240, TARGET_SECONDS, capsys)


@pytest.mark.parametrize("withheld_every", [5, 1])
def test_each_page_is_quick_with_findings(db, client_of, capsys, withheld_every):
    study = make_study(simulated=True)
    pages = pages_of(study, client_of, PAGES_WITH_FINDINGS)
    grow_to = partial(grow, study, withheld_every=withheld_every)
    check_pages(pages, grow_to, 240, TARGET_WITH_FINDINGS[withheld_every], capsys)


@pytest.mark.parametrize("scale", ["first-try", "pass-partial-fail"])
def test_each_page_is_quick_with_many_tasks(db, client_of, capsys, scale):
    study = study_with_tasks(scale)
    pages = pages_of(study, client_of, PAGES_WITH_TASKS)
    check_pages(pages, partial(grow_in_tasks, study), 2_400, TARGET_WITH_TASKS, capsys)


def test_pages_with_many_tasks_take_time_in_proportion_to_the_runs(db, client_of, capsys):
    study = study_with_tasks("pass-partial-fail")
    pages, seconds = pages_of(study, client_of, PAGES_WITH_TASKS), []
    for runs in (RUNS, 3 * RUNS):
        grow_in_tasks(study, runs)
        seconds.append([seconds_of(fetch) for fetch in pages.values()])
    growth = [after / before for before, after in zip(*seconds, strict=True)]
    with capsys.disabled():
        print(f"\nFrom {RUNS:,} to {3 * RUNS:,} runs (linear: 3; allowed, for caches: 3.9)")
        for address, times in zip(pages, growth, strict=True):
            print(f"{times:.1f} times as long: {address}")
    assert max(growth) <= 3.9


def test_results_take_time_in_proportion_to_the_runs(db, capsys):
    study = make_study(simulated=True)
    seconds = []
    for runs in (RUNS, 10 * RUNS):
        grow(study, runs)
        seconds.append(seconds_of(lambda: run_results(study)))
    growth = seconds[1] / seconds[0]
    with capsys.disabled():
        print(
            f"\nEvery run's result: {seconds[0]:.2f} s at {RUNS:,} runs and {seconds[1]:.2f} s at "
            f"{10 * RUNS:,}: {growth:.1f} times as long (linear: 10; allowed, for caches: 13)"
        )
    assert growth <= 13
