"""A probe's work, while a lead stops or deletes it or its smoke tests end."""

from functools import partial

import pytest
from django.db import connection, transaction
from django.utils import timezone

from benchmark.probes import actions, findings, upkeep
from benchmark.probes.findings import Found
from benchmark.probes.models import Finding
from benchmark.sandbox.launch import attempts
from grading.studies import deleting, probes
from tests.probes.support import with_smoke_result
from tests.scoring.test_side_by_side import overlapping
from tests.support.probes import make_probe


@pytest.mark.parametrize(("action", "kept"), [("stop", 1), ("delete", 0), ("forget", 0)])
def test_findings_that_arrive_at_that_moment_upset_nothing(task, action, kept):
    probe, revision = make_probe(task), with_smoke_result(task)
    probing = probe.probings.create(revision=revision, status="running")

    overlapping(
        partial(findings.store, probing, {"3": Found("works", "Seen.")}),
        {
            "stop": partial(actions.stop, probe),
            "delete": partial(deleting.delete_runs, task.study, task.runs.all(), actor=None),
            "forget": transaction.atomic(partial(probes.forget_findings, revision)),
        }[action],
    )

    assert Finding.objects.count() == kept


def test_a_smoke_result_is_committed_before_probes_are_asked_for(task, settings, monkeypatch):
    """Asking locks the revision's other tests, whose results may be waiting for this one's."""
    settings.BROWSER_IMAGE, asked = "firsttry-browser", []
    monkeypatch.setattr(
        actions, "ask_for", lambda *_, **how: asked.append(connection.in_atomic_block)
    )
    monkeypatch.setattr(attempts, "_follow_ups", [upkeep.after_smoke_test])
    make_probe(task, paused=False)

    attempts.record(with_smoke_result(task).smoke_tests.get(), finished_at=timezone.now())

    assert asked == [False]
