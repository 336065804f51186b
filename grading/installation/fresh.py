"""A new database, made straight from the models.

Migrating one takes seconds, since SQLite makes a table anew for each constraint that it gains.
"""

from typing import Any

from django.apps import apps
from django.db.migrations import RunPython, RunSQL
from django.db.migrations.executor import MigrationExecutor


def create_if_empty(executor: MigrationExecutor) -> bool:
    """All or nothing. It declines once a migration of ours does more than the models tell."""
    database, migrations = executor.connection, executor.loader.graph.nodes
    by_hand = any(
        isinstance(operation, RunPython | RunSQL)
        for (app, _), migration in migrations.items()
        if app in ("benchmark", "grading") and migration
        for operation in migration.operations
    )
    if by_hand or database.vendor != "sqlite" or database.introspection.table_names():
        return False
    with database.schema_editor() as editor:
        models: list[Any] = [executor.recorder.Migration, *apps.get_models()]
        for model in models:
            if model._meta.can_migrate(database):
                editor.create_model(model)
        applied = [key for key, each in migrations.items() if each for key in (key, *each.replaces)]
        executor.recorder.migration_qs.bulk_create(
            executor.recorder.Migration(app=app, name=name) for app, name in applied
        )
    return True
