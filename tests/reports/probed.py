"""Runs with findings, and marks that were made with and without them."""

from benchmark.artifacts import store
from tests.support.factories import make_run, make_submitted
from tests.support.probes import add_findings, make_probe

TRIED = ["3", "7", "12", "13", "14"]


def probed(probe, name, results=None, levels=None, **fields):
    """The probe says `works` of all that it tries, but for `results`."""
    run = make_run(probe.task.study, name, levels, task=probe.task, files={"a": "b"}, **fields)
    found = dict.fromkeys(tried_by(probe), "works") | (results or {})
    add_findings(probe, run.revisions.get(), found)
    return run


def tried_by(probe):
    keys = list(probe.task.criteria.values_list("key", flat=True))
    return TRIED if "14" in keys else keys


def graded(run, outcomes=None, findings="withheld", **fields):
    """Blind, and made here. With findings shown, each mark of a tried criterion is assisted."""
    made_here = {"imported": False, "blind": True, "grader_name": f"g{run.gradings.count()}"}
    grading = make_submitted(run, outcomes, findings=findings, **made_here | fields)
    if findings == "shown":
        grading.marks.filter(criterion__key__in=TRIED).update(finding_shown="works")
    return grading


def add_probe_to(study):
    """To a study that is graded: a third of its runs each withheld, shown and imported."""
    artifact = store.save_contents({"a": b"b"})
    for task in study.tasks.all():
        probe, keys = make_probe(task), list(task.criteria.values_list("key", flat=True))[:5]
        for number, run in enumerate(task.runs.order_by("pk")):
            results = ["works", "works", "fails", "works", "unknown", "works", "works"]
            found = {key: results[(number + 3 * n) % 7] for n, key in enumerate(keys)}
            add_findings(probe, run.revisions.create(artifact=artifact), found)
            if findings := ["withheld", "shown", ""][number % 3]:
                run.gradings.update(findings=findings, imported=False, blind=True)
            for grading in run.gradings.filter(findings="shown"):
                grading.marks.filter(criterion__key__in=keys).update(finding_shown="works")
    return study
