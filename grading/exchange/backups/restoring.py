"""Checks a backup, and restores it into an empty installation."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import DatabaseError, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.models import Q, QuerySet
from filelock import FileLock, Timeout

from benchmark.artifacts import blobs
from benchmark.inputs import BadInput
from benchmark.plans.models import Plan
from benchmark.probes import actions as probing
from benchmark.probes.models import UNFINISHED, Probe
from benchmark.studies.models import Study
from grading.accounts.models import Person
from grading.exchange import checked_zip, stored_files
from grading.exchange.backups import writing
from grading.exchange.backups.databases import applied, copy_rows, side_database
from grading.exchange.bundles.detect import is_bundle
from grading.exchange.checked_zip import Reader
from grading.exchange.database import refresh_statistics
from grading.exchange.progress import Progress, silent
from grading.installation import upgrades
from grading.installation.output import saving


@dataclass(frozen=True)
class Restored:
    made_at: str
    studies: list[str]
    people: int
    files: int
    warnings: list[str]
    damage: list[stored_files.Damage]  # What was missing or damaged when the backup was taken.


def restore_backup(
    path: Path,
    *,
    check_only: bool = False,
    new_identity: bool = False,
    progress: Progress = silent,
) -> Restored:
    """Nothing is written until the whole backup has been checked and migrated."""
    if is_bundle(path):
        raise BadInput(f"{path}: this is a study's bundle. Read it with `firsttry import`.")
    with checked_zip.reading(path, str(path), "backup") as reader:
        head = reader.head(writing.HEAD, writing.FORMAT, writing.VERSION)
        if not check_only:
            with upgrades.explaining_faults(), upgrades.migration_lock():
                _refuse_to_overwrite()
        reader.check_room()
        reader.verify(progress)
        files = _files_in(reader)
        with writing.scratch_folder() as scratch, _database_in(reader, scratch) as side:
            running = Plan.objects.using(side.alias).filter(state=Plan.State.RUNNING)
            agents = _agents_at_work().using(side.alias).values_list("task__study__slug", "name")
            restored = Restored(
                made_at=str(head.get("made_at")),
                studies=sorted(Study.objects.using(side.alias).values_list("slug", flat=True)),
                people=Person.objects.using(side.alias).count(),
                files=len(files),
                warnings=[
                    f"The plan {plan} of {study} was running. It goes on, and spends money, when "
                    "a server or worker starts."
                    for study, plan in running.values_list("study__slug", "name")
                ]
                + [
                    f"The probe {probe} of {study} is paused, since what its agent has spent after "
                    "the backup is not on record. Resume it on the study's Probes page."
                    for study, probe in agents
                ],
                damage=_damage_in(reader, side),
            )
            if check_only:
                return restored
            with upgrades.explaining_faults(), _alone(), upgrades.migration_lock():
                _refuse_to_overwrite()
                for done, name in enumerate(files):
                    progress("Restoring the files", done, len(files))
                    _unpack(reader, name, settings.HOME / name)
                if not new_identity:
                    with saving(settings.HOME / writing.IDENTITY, private=True) as file:
                        file.writelines(reader.chunks(writing.IDENTITY))
                # Last, and at once: a restore that is cut short can simply be run again.
                restored.warnings.extend(_take_database(side, progress))
                for probe in _agents_at_work():
                    probing.stop(probe)
            return restored


def _agents_at_work() -> QuerySet[Probe]:
    """A paused one may have been asked for some runs."""
    at_work = Q(paused=False) | Q(probings__status__in=UNFINISHED)
    return Probe.objects.filter(pk__in=Probe.objects.filter(at_work, kind=Probe.Kind.AGENT))


def _damage_in(reader: Reader, side: BaseDatabaseWrapper) -> list[stored_files.Damage]:
    def read(digest: str) -> bytes:
        if reader.sums.get(blobs.name_of(digest)) != digest:
            raise blobs.DamagedFile
        return b"".join(reader.chunks(blobs.name_of(digest)))

    return stored_files.damage_among(stored_files.Uses(using=side.alias, read=read), reader.sums)


def _refuse_to_overwrite() -> None:
    upgrades.refuse_newer(MigrationExecutor(connection))
    tables = connection.introspection.table_names()
    if any(m._meta.db_table in tables and m._base_manager.exists() for m in (Study, Person)):
        cure = "Set FIRSTTRY_HOME to a new folder"
        if connection.vendor != "sqlite":
            cure = "Set FIRSTTRY_DATABASE_URL to an empty database"
        raise BadInput(
            f"The database {connection.settings_dict['NAME']} already has studies or people, and "
            f"a restore never overwrites. {cure}, and restore there."
        )


@contextmanager
def _alone() -> Iterator[None]:
    if others := _other_processes():
        raise BadInput(
            f"Other processes of First Try are using this database: {', '.join(others)}. "
            "Stop every server and worker, then restore."
        )
    try:
        lock = FileLock(settings.HOME / "server.lock", blocking=False).acquire()
    except Timeout:
        raise BadInput(f"First Try is serving {settings.HOME}. Stop it, then restore.") from None
    with lock:
        yield


def _other_processes() -> list[str]:
    """A team's take no lock on the data folder, but they name themselves to PostgreSQL."""
    if connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT application_name FROM pg_stat_activity "
            "WHERE datname = current_database() AND application_name LIKE 'firsttry %' "
            "AND application_name <> current_setting('application_name') ORDER BY 1"
        )
        return [name.removeprefix("firsttry ") for (name,) in cursor.fetchall()]


def _files_in(reader: Reader) -> list[str]:
    try:
        identity = json.loads(next(reader.chunks(writing.IDENTITY), b""))
        is_sound = identity.keys() == {"id", "secret_key"} and all(identity.values())
    except (ValueError, AttributeError):
        is_sound = False
    if not is_sound:
        raise reader.damaged(f"{writing.IDENTITY} holds no identity")
    files = sorted(reader.sums.keys() - {writing.HEAD, writing.DATABASE, writing.IDENTITY})
    for name in files:
        if not writing.KEPT.fullmatch(name):
            raise reader.damaged(f"{name!r} has no place in a data folder")
    return files


def _unpack(reader: Reader, name: str, target: Path) -> None:
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            file.writelines(reader.chunks(name))
    except OSError as error:
        raise BadInput(
            f"{target} cannot be written: {error.strerror}. Mend that, and restore again."
        ) from error


@contextmanager
def _database_in(reader: Reader, scratch: Path) -> Iterator[BaseDatabaseWrapper]:
    """The backup's database, checked, and migrated to this version."""
    _unpack(reader, writing.DATABASE, scratch / writing.DATABASE)
    try:
        with side_database(scratch / writing.DATABASE) as side:
            with side.cursor() as cursor:
                (finding,) = cursor.execute("PRAGMA quick_check(1)").fetchone()
            executor = MigrationExecutor(side)
            upgrades.refuse_newer(executor, f"{reader.label}: this backup")
            if finding != "ok" or not applied(side):
                raise reader.damaged(f"{writing.DATABASE} is not a sound database of First Try's")
            executor.migrate(executor.loader.graph.leaf_nodes())
            side.check_constraints()
            yield side
    except DatabaseError as error:
        raise reader.damaged(f"{writing.DATABASE} cannot be used ({error})") from error


def _take_database(side: BaseDatabaseWrapper, progress: Progress) -> list[str]:
    if connection.vendor != "sqlite":
        upgrades.migrate_under_lock()
        warnings = copy_rows(side, connections["default"], progress)
        refresh_statistics()
        return warnings
    connection.ensure_connection()
    try:
        side.connection.backup(connection.connection)
    except sqlite3.Error as error:
        raise DatabaseError(error) from error
    return []
