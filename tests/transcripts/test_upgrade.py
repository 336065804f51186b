"""Costs that an earlier version worked out from transcripts are worked out again."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from benchmark.artifacts import blobs
from benchmark.jobs.models import Job
from benchmark.studies.models import Usage
from benchmark.transcripts import index
from grading.exchange.bundles.actions import import_bundle
from tests.promises.kept import EVERY_VERSION
from tests.support.factories import make_run
from tests.support.transcripts import SONNET_TURN, claude_session, stored


def counted_wrongly(study, name, data, **fields):
    run = make_run(study, name)
    run.transcripts.create(**vars(stored(data)))
    return run.usages.create(scope="delivery", cost=9, **{"from_transcripts": True} | fields)


def test_the_first_command_after_an_upgrade_has_the_right_costs(study, capsys):
    damaged = counted_wrongly(study, "damaged", claude_session(3, result="lost"))
    blobs.path_of(damaged.run.transcripts.get().blob).unlink()
    given = counted_wrongly(study, "given", claude_session(1), from_transcripts=False)
    wrong = counted_wrongly(study, "wrong", claude_session(2, result="upgraded"))
    blob = wrong.run.transcripts.get().blob
    old_index = index.path_of(blob).with_name(f"{blob}.3.sqlite3")
    old_index.parent.mkdir(exist_ok=True)
    old_index.touch()
    migration = import_module("benchmark.migrations.0012_lower_bounds")
    migration.queue_recounts(apps, SimpleNamespace(connection=connection))
    call_command("export", study.slug, "--table", "runs")
    assert f",{2 * SONNET_TURN}," in capsys.readouterr().out
    costs = [usage.run.usages.get().cost for usage in (damaged, given, wrong)]
    assert costs == [9, 9, pytest.approx(2 * SONNET_TURN)]
    assert not Job.objects.filter(name="studies.mend-costs").exists()
    assert not old_index.exists()


def test_a_bundle_from_the_first_version_gains_the_costs_that_it_could_not_read(db, monkeypatch):
    monkeypatch.setattr("grading.scoring.costs.FIRST_FORMATS", "text")
    [first] = (kept for kept in EVERY_VERSION if kept.name == "0.1.0")
    import_bundle(first / "bundle.zip", "old")
    assert Usage.objects.get(from_transcripts=True).cost == SONNET_TURN
