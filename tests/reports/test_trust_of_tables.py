"""A probe's figures, in a study that was made from another's exported tables."""

import io

import pytest
from django.core.management import call_command

from grading.exchange.exports.actions import export
from grading.scoring.models import Miss
from tests.reports.probed import graded, probed
from tests.support.probes import make_probe

CORRECTED = "after-one-correction"
COUNTS = ["caught", "missed", "false_alarms", "agreed_passes"]


@pytest.fixture
def copy(study, report, tmp_path, monkeypatch):
    """Gives the probe's figures in the study, and in its copy. A column can be left unread."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)

    def figures(unread=b"none"):
        for name in ("runs", "marks", "findings"):
            table = b"".join(export(study, name, "csv"))
            (tmp_path / f"{name}.csv").write_bytes(table.replace(b"," + unread, b",unread", 1))
        words = "runs.csv --rubric retro-board --grades marks.csv --findings findings.csv"
        said = io.StringIO()
        call_command("import", *words.split(), study="copy", stdout=said, stderr=said)
        return [report(slug=slug)["checks"]["probes"]["ours"] for slug in ("retro", "copy")]

    return figures


@pytest.fixture
def probe(study):
    probe = make_probe(study.tasks.get(), "ours")
    outcomes = {"3": CORRECTED, "12": CORRECTED, "14": CORRECTED}
    marks = graded(probed(probe, "a", {"12": "fails"}), outcomes).marks
    marks.update(passed_rounds=[0])
    for key, failed, passed in (("12", [0], [1]), ("7", [], [1]), ("3", [1], [2])):
        marks.filter(criterion__key=key).update(failed_rounds=failed, passed_rounds=passed)
    regression = {"failed_rounds": [1], "passed_rounds": [0, 2], "regression": True}
    marks.filter(criterion__key="14").update(**regression)
    return probe


def test_what_was_seen_after_a_correction_stays_apart(probe, copy):
    ours, copied = (each["withheld"] for each in copy())

    assert [ours[name] for name in COUNTS] == [1, 0, 0, 2]
    for name in (*COUNTS, "criteria", "marks_left_out"):
        assert copied[name] == ours[name]
    assert not Miss.objects.exists()


def test_a_regression_in_an_older_table_is_no_failure_of_the_delivery(probe, copy):
    _, copied = copy(unread=b"as_delivered")

    assert copied["withheld"]["criteria"]["14"]["missed"] == 0
    assert not Miss.objects.filter(criterion__key="14").exists()


def test_a_lead_who_could_look_the_findings_up_still_does_not_count(probe, copy):
    graded(probed(probe, "b"), {"7": "broken"}, blind=False)

    assert [each["left_out"]["unsealed"] for each in copy()] == [1, 1]


def test_a_fault_of_the_machine_still_does_not_count(probe, copy):
    graded(run := probed(probe, "b", {"7": "unknown"}), {"7": "broken"})
    probe.probings.filter(revision__run=run).update(status="environment-fault")

    assert [each["left_out"]["not_probed"] for each in copy()] == [1, 1]


def test_findings_for_other_words_of_a_criterion_still_do_not_count(probe, copy):
    probe.outdated_for.add(probe.task.criteria.get(key="12"))

    assert copy()[1]["withheld"]["caught"] == 0
