import pytest
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor

from grading.installation.fresh import create_if_empty
from grading.site.sqlite.base import DatabaseWrapper


def schema_of(database):
    look = database.introspection
    with database.cursor() as cursor:
        return {
            table: (
                {each[:2] + each[6:8] for each in look.get_table_description(cursor, table)},
                sorted(map(repr, look.get_constraints(cursor, table).values())),
            )
            for table in look.table_names()
        }


@pytest.mark.django_db
def test_a_database_made_from_the_models_is_the_one_that_migrations_make(tmp_path):
    own = {"NAME": tmp_path / "fresh.sqlite3", "OPTIONS": {}}
    fresh = connections["fresh"] = DatabaseWrapper(connection.settings_dict | own, "fresh")
    try:
        assert create_if_empty(MigrationExecutor(fresh))
        executor = MigrationExecutor(fresh)
        assert executor.migration_plan(executor.loader.graph.leaf_nodes()) == []
        assert not create_if_empty(executor)
        made, migrated = schema_of(fresh), schema_of(connection)
        assert made == migrated if connection.vendor == "sqlite" else set(made) == set(migrated)
    finally:
        fresh.close()
        del connections["fresh"]
