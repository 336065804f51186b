"""Moving all rows between the installation's database and a SQLite file beside it."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.color import no_style
from django.db import connections, models, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.executor import MigrationExecutor
from django.db.utils import ConnectionHandler

from grading.exchange.bundles.values import Incoming, Text, storable
from grading.exchange.database import insert_rows
from grading.exchange.progress import Progress


@contextmanager
def side_database(path: Path) -> Iterator[BaseDatabaseWrapper]:
    """A SQLite file that migrations and queries can name by its alias, in this thread."""
    config = {"ENGINE": "django.db.backends.sqlite3", "NAME": path}
    database = ConnectionHandler({"default": config})["default"]
    database.alias = f"side_{secrets.token_hex(4)}"
    connections[database.alias] = database
    try:
        with database.cursor() as cursor:
            cursor.execute("PRAGMA synchronous=OFF")  # It is thrown away after a crash.
        yield database
    finally:
        database.close()
        del connections[database.alias]


def applied(database: BaseDatabaseWrapper) -> list[tuple[str, str]]:
    """The latest migrations that the database has had."""
    loader = MigrationExecutor(database).loader
    done = loader.applied_migrations.keys() & loader.graph.nodes.keys()
    children = loader.graph.node_map
    return sorted(key for key in done if not any(c.key in done for c in children[key].children))


def copy_rows(
    source: BaseDatabaseWrapper, target: BaseDatabaseWrapper, progress: Progress
) -> list[str]:
    """Replaces all the target's rows, at once. Both have the same schema. Returns warnings."""
    state = MigrationExecutor(source).loader.project_state(applied(source))
    found = state.apps.get_models(include_auto_created=True)
    tables = [model for model in found if model._meta.managed and not model._meta.proxy]
    names = [model._meta.db_table for model in tables]
    notes = Incoming({})
    with transaction.atomic(target.alias):
        target.ops.execute_sql_flush(target.ops.sql_flush(no_style(), names))
        for done, model in enumerate(tables):
            progress("Copying the database", done, len(tables))
            fields = model._meta.concrete_fields
            steps = [_preparing(field, target, notes) for field in fields]
            rows = model._base_manager.using(source.alias).order_by()
            prepared = (
                [
                    each if each is None else step(each)
                    for step, each in zip(steps, row, strict=True)
                ]
                for row in rows.values_list(*(field.attname for field in fields)).iterator()
            )
            insert_rows(target, model._meta.db_table, [f.column for f in fields], prepared)
        with target.cursor() as cursor:
            for statement in target.ops.sequence_reset_sql(no_style(), tables):
                cursor.execute(statement)
    return list(notes.warnings)


def _preparing(field: Any, target: BaseDatabaseWrapper, notes: Incoming) -> Callable[[Any], Any]:
    if isinstance(field, models.IntegerField | models.BooleanField | models.ForeignKey):
        return lambda value: value
    prepare = partial(field.get_db_prep_save, connection=target)
    if target.vendor == "sqlite":
        return prepare
    # SQLite takes what PostgreSQL does not: NUL, and text that is longer than its column.
    if isinstance(field, models.CharField):
        return partial(Text(field.max_length).read, incoming=notes)
    return lambda value: prepare(storable(value, notes))
