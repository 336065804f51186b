import io
import json
import os
import sqlite3
import stat
import threading
import zipfile
from contextlib import closing

import pytest
from django.core.management import CommandError, call_command, load_command_class
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder

from benchmark.artifacts import store
from benchmark.sandbox.diagnose import logs
from benchmark.sandbox.models import SmokeTest
from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.exchange import checked_zip
from grading.exchange.backups.databases import side_database
from grading.exchange.database import snapshot
from grading.installation import upgrades
from grading.site.cli import command_names
from tests.support.factories import make_run, make_study
from tests.support.probes import make_probe
from tests.support.whole_study import make_whole_study, results_of

# A real migration of a library, to stand for one that a later version brings.
EARLIER, LATEST = ("auth", "0011_update_proxy_permissions"), "0012_alter_user_first_name_max_length"


def run(*words):
    said = io.StringIO()
    call_command(*map(str, words), stdout=said, stderr=said)
    return said.getvalue()


def in_another_thread(work):
    def alone():
        with closing(connection):
            work()

    thread = threading.Thread(target=alone)
    thread.start()
    return thread


def repacked(path, change):
    """The backup with its database changed, and its checksums right."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist() if name != "SHA256SUMS"}
    (database := path.with_name("changed.sqlite3")).write_bytes(members["database.sqlite3"])
    with side_database(database) as side:
        change(side)
    members["database.sqlite3"] = database.read_bytes()
    changed = path.with_name("changed.zip")
    with changed.open("wb") as file, checked_zip.writing(file, "backup") as writer:
        for name, content in members.items():
            writer.add(name, [content])
    return file.name


def test_a_backup_restores_the_installation_and_never_overwrites(
    transactional_db, tmp_path, settings
):
    settings.HOME = old = tmp_path / "old"
    old.mkdir()
    expected = results_of(study := make_whole_study())
    agent = make_probe(study.tasks.get(), "model", "agent", paused=False)
    agent.probings.create(revision=study.runs.get(name="B-5").revisions.first())
    asked = make_probe(study.tasks.get(), "asked", "agent")  # It is paused, and has work waiting.
    asked.probings.create(revision=agent.probings.get().revision)
    path = tmp_path / "backup.zip"
    with transaction.atomic():  # A write that is under way neither holds it up nor gets in.
        make_study("half-made")
        in_another_thread(lambda: run("backup", path)).join(60)
        transaction.set_rollback(True)
    assert os.name == "nt" or stat.S_IMODE(path.stat().st_mode) == 0o600
    assert "is sound.\nStudies: retro\nPeople: 3" in run("restore", path, "--check")
    for words in (["backup", path], ["restore", path]):
        with pytest.raises(CommandError, match="never overwrites"):
            run(*words)

    run("flush", "--no-input")
    settings.HOME = new = tmp_path / "new"
    new.mkdir()
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    (tmp_path / "flipped.zip").write_bytes(content)
    with pytest.raises(CommandError, match="this backup is damaged"):
        run("restore", tmp_path / "flipped.zip")
    newer = repacked(path, lambda side: MigrationRecorder(side).record_applied("grading", "9999_x"))
    with pytest.raises(CommandError, match=r"backup is from a newer version.*grading\.9999_x"):
        run("restore", newer)
    assert not Study.objects.exists()
    assert {each.suffix for each in new.iterdir()} <= {".lock"}

    if connection.vendor == "postgresql":
        as_a_worker = connection.get_connection_params() | {"application_name": "firsttry 7 on b"}
        with (
            connection.Database.connect(**as_a_worker),
            pytest.raises(CommandError, match="7 on b"),
        ):
            run("restore", path)

    def as_an_older_version_had_it(side):
        MigrationExecutor(side).migrate([("axes", None)])
        assert "axes_accessattempt" not in side.introspection.table_names()

    said = run("restore", repacked(path, as_an_older_version_had_it))
    assert "is restored" in said
    assert "The probe model of retro is paused" in said
    agent.refresh_from_db()
    assert (agent.paused, agent.probings.count(), asked.probings.count()) == (True, 0, 0)
    assert "All are sound" in run("verify")
    assert "axes_accessattempt" in connection.introspection.table_names()
    study = Study.objects.get()
    assert results_of(study) == expected
    assert Person.objects.get(username="retro-ann").check_password("a long test password")
    assert json.loads((new / "installation.json").read_text())["secret_key"] == settings.SECRET_KEY
    test = SmokeTest.objects.get(revision__number=0)
    assert store.read(store.entries(test.revision.artifact)[0]) == b"#!/bin/sh\n"
    assert logs.read_all(test)[-1] == "Error: no server.js"
    assert make_run(study, "after").pk > max(study.runs.exclude(name="after").values_list("pk"))[0]


def test_a_snapshot_sees_one_moment_and_holds_up_no_writer(transactional_db):
    with snapshot():
        assert not Study.objects.exists()
        writer = in_another_thread(make_study)
        writer.join(20)
        assert not writer.is_alive()
        assert not Study.objects.exists()
    assert Study.objects.exists()


def test_migrating_takes_a_lock_and_copies_sqlite_first(transactional_db, tmp_path, settings):
    settings.HOME = tmp_path
    make_study()
    MigrationExecutor(connection).migrate([EARLIER])
    done = MigrationRecorder(connection).migration_qs.filter(name=LATEST)
    with upgrades.migration_lock():
        migrating = in_another_thread(upgrades.migrate)
        migrating.join(1.5)
        assert not done.exists()
    migrating.join(60)
    assert done.exists()
    if connection.vendor == "sqlite":
        [copy] = (tmp_path / upgrades.COPIES).iterdir()
        with closing(sqlite3.connect(copy)) as before:
            assert before.execute("SELECT slug FROM benchmark_study").fetchall() == [("retro",)]
            assert (LATEST,) not in before.execute("SELECT name FROM django_migrations").fetchall()


def test_every_command_refuses_data_from_a_newer_version(db, tmp_path):
    MigrationRecorder(connection).record_applied("grading", "9999_later")
    commands = {name: load_command_class("grading.site", name) for name in command_names()}
    assert [name for name, each in commands.items() if not each.migrates] == ["backup", "restore"]
    for words in (["serve"], ["report", "retro"], ["backup", tmp_path], ["migrate"]):
        with pytest.raises(CommandError, match=r"newer version of First Try.*grading\.9999_later"):
            run(*words)
    assert list(tmp_path.iterdir()) == []
