"""Bringing the database up to this version, safely."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection, connections
from django.db.migrations.executor import MigrationExecutor
from django.db.models import QuerySet
from filelock import FileLock

from benchmark.inputs import BadInput
from benchmark.jobs.models import Job

COPIES = "before-migration"
_LOCK_KEY = zlib.crc32(b"firsttry migration")


@contextmanager
def migration_lock() -> Iterator[None]:
    """On PostgreSQL the database holds it, since the processes may be on several machines."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "migration.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [_LOCK_KEY])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [_LOCK_KEY])


@contextmanager
def explaining_faults() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        cause = str(error).strip().partition("\n")[0]
        if connection.vendor == "sqlite":
            cure = "Check the disk, or restore a backup into an empty data folder."
        else:
            cure = "Check FIRSTTRY_DATABASE_URL, and that PostgreSQL is running."
        raise BadInput(f"{_database_name()} cannot be used: {cause}. {cure}") from error


def migrate() -> QuerySet[Job]:
    """Returns the jobs still to be done that migrations have queued, for work on stored files."""
    with explaining_faults(), migration_lock():
        migrate_under_lock()
    return Job.objects.filter(key__startswith="upgrade:").exclude(state=Job.State.FAILED)


def migrate_under_lock() -> None:
    executor = MigrationExecutor(connection)
    refuse_newer(executor)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, skip_checks=True)


def refuse_newer(executor: MigrationExecutor, what: str = "") -> None:
    """Data is newer if it has had a migration that this version does not know."""
    on_disk = executor.loader.disk_migrations
    known = {*on_disk, *(tuple(old) for each in on_disk.values() for old in each.replaces)}
    if unknown := executor.loader.applied_migrations.keys() - known:
        raise BadInput(
            f"{what or _database_name()} is from a newer version of First Try: it has had the "
            f"migration {'.'.join(max(unknown))}, which this version does not know. Nothing was "
            "changed. Upgrade First Try, or restore an earlier backup into an empty data folder."
        )


def _database_name() -> str:
    return f"The database {connection.settings_dict['NAME']}"


def before_migration(using: str, plan: Any, **_: Any) -> None:
    """Hears `pre_migrate`, so that `manage.py migrate` takes the same care."""
    database = connections[using]
    executor = MigrationExecutor(database)
    try:
        refuse_newer(executor)
    except BadInput as error:
        raise CommandError(str(error)) from error
    applied = len(executor.loader.applied_migrations)
    if not (plan and applied and database.vendor == "sqlite"):
        return
    # Named for the schema, so that a migration that fails again and again buries no good copy.
    copy = Path(settings.HOME, COPIES, f"firsttry-after-{applied}-migrations.sqlite3")
    draft = copy.with_suffix(".partial")
    try:
        copy.parent.mkdir(exist_ok=True)
        draft.unlink(missing_ok=True)
        copy_sqlite(Path(database.settings_dict["NAME"]), draft)
        draft.replace(copy)
    except (OSError, sqlite3.Error) as error:
        raise CommandError(
            f"The database must be copied to {copy} before it is migrated, and that failed: "
            f"{error}. Nothing was changed. Make room there."
        ) from error


def copy_sqlite(source: Path, target: Path) -> None:
    """A consistent copy in one private file, whatever is being written meanwhile."""
    target.touch(mode=0o600)
    with (
        closing(sqlite3.connect(source, timeout=30)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)
        copy.execute("PRAGMA journal_mode=DELETE")
