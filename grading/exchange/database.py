"""Reading and writing whole tables, on either database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.db.models.expressions import RawSQL


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read inside sees the same moment, and holds up no writer. Do not write in it."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "sqlite":
        sqlite: Any = connection
        sqlite.ensure_connection()
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            sqlite.transaction_mode = usual
    else:
        with transaction.atomic():
            with connection.cursor() as cursor:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


def refresh_statistics() -> None:
    """After a bulk write. Until it counts them itself, PostgreSQL plans as if for no such rows."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE (SKIP_LOCKED)")


def among(ids: Iterable[int]) -> RawSQL:
    """For `__in`. Given a list, Django takes longer over each id than the database does."""
    return RawSQL(", ".join(f"{each:d}" for each in ids) or "NULL", [])


def plain_rows(values: QuerySet[Any, Any]) -> list[tuple[Any, ...]]:
    """A `values_list` with none of Django's conversions. For text, numbers and flags only."""
    with connection.cursor() as cursor:
        cursor.execute(*values.query.sql_with_params())
        rows: list[tuple[Any, ...]] = cursor.fetchall()
        return rows


def reserve_ids(model: type[Model], count: int) -> Sequence[int]:
    """Rising ids that nobody else ever gets."""
    if not count:
        return []
    table = model._meta.db_table
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT seq FROM sqlite_sequence WHERE name = %s", [table])
            (last,) = cursor.fetchone() or (0,)
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last + count])
            return range(last + 1, last + 1 + count)
        cursor.execute(
            "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)",
            [table, count],
        )
        return sorted(pk for (pk,) in cursor.fetchall())


def insert_rows(
    into: BaseDatabaseWrapper, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]
) -> None:
    """Values must be as the database takes them. Many times faster than `bulk_create`."""
    quote = into.ops.quote_name
    target = f"{quote(table)} ({', '.join(map(quote, columns))})"
    with into.cursor() as cursor, into.wrap_database_errors:
        if into.vendor == "sqlite":
            places = ", ".join(["%s"] * len(columns))
            cursor.cursor.executemany(f"INSERT INTO {target} VALUES ({places})", rows)
        else:
            with cursor.cursor.copy(f"COPY {target} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
