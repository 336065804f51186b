"""What one version offers or writes, every later one keeps. See docs/contributor.md."""

import csv
import gzip
import io
import json
import zipfile

import pytest
from django.apps import apps

from benchmark.artifacts import store
from benchmark.sandbox.models import SmokeTest
from benchmark.studies.models import Study
from grading.exchange.backups.restoring import restore_backup
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.exports.actions import export
from tests.promises.figures import differences, figures_of
from tests.promises.installation import make_promised_study
from tests.promises.interface import broken, interface_of
from tests.promises.kept import EVERY_VERSION, SECRET_KEY, THIS_VERSION

each_version = pytest.mark.parametrize("kept", EVERY_VERSION, ids=lambda folder: folder.name)


@pytest.fixture(autouse=True)
def _this_version_is_recorded():
    assert THIS_VERSION.is_dir(), "This version has no samples yet. Run `make promises`."


def promised_by(kept):
    return set((kept / "interface.txt").read_text(encoding="utf-8").splitlines())


def test_commands_json_tables_and_the_api_only_grow(db, tmp_path, monkeypatch):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)
    facts = interface_of(make_promised_study(), tmp_path)
    for kept in EVERY_VERSION:
        gone = "\n".join(broken(promised_by(kept), facts))
        assert not gone, f"Scripts written for {kept.name} rely on these. Put them back:\n{gone}"
    new = "\n".join(sorted(facts - promised_by(THIS_VERSION)))
    assert not new, f"These are new. To promise them, run `make promises` and commit:\n{new}"


@each_version
def test_a_kept_database_is_migrated_and_gives_the_same_figures(
    kept, transactional_db, settings, tmp_path
):
    """If this fails after a change to the models, the change needs a migration of its own."""
    settings.HOME, settings.SECRET_KEY = tmp_path, SECRET_KEY
    assert restore_backup(kept / "backup.zip").warnings == []
    for model in apps.get_models():
        list(model._base_manager.all())  # Fails on a column that no migration has added.
    then = json.loads(gzip.decompress((kept / "figures.json.gz").read_bytes()))
    assert differences(then, figures_of(Study.objects.get())) == {}
    artifact = SmokeTest.objects.get(revision__number=0).revision.artifact
    assert store.read(store.entries(artifact)[0]) == b"#!/bin/sh\n"


@each_version
def test_a_kept_bundle_gives_the_tables_that_it_holds(kept, db):
    import_bundle(kept / "bundle.zip", "old")
    with zipfile.ZipFile(kept / "bundle.zip") as archive:
        for table in ("runs", "marks", "corrections", "ratings", "gradings", "history", "launches"):
            then = rows_in(archive.read(f"tables/{table}.csv"))
            now = rows_in(b"".join(export(Study.objects.get(), table, "csv")))
            now = [row for row in now if row.get("action") != "imported a bundle"]
            assert [{name: row[name] for name in then[0]} for row in now] == then


def rows_in(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline="")))
