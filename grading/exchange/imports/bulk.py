"""Many rows of one table, made ready before the write lock is taken.

`bulk_create` builds an object per row and prepares every value of it, all inside the transaction.
For a large study that keeps graders' marks waiting for ten times as long as the writing takes.
"""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from typing import Any

from django.db import connection, models
from django.utils import timezone

from grading.exchange.database import insert_rows

SAME_FOR_ALL = (models.NOT_PROVIDED, list, dict, timezone.now)
# Within every SQLite's limits on the parameters and the rows of one statement.
MOST_PARAMETERS, MOST_ROWS = 999, 500


class Rows:
    """Rows hold plain text, numbers, booleans and None. Other columns get their defaults."""

    def __init__(
        self,
        model: type[models.Model],
        names: Sequence[str],
        rows: Sequence[Sequence[Any]],
        **constants: Any,
    ) -> None:
        self._model, self._count = model, len(rows)
        self._columns: dict[str, Sequence[Any]] = {
            name: [row[at] for row in rows] for at, name in enumerate(names)
        }
        self._constants: dict[str, Any] = {}
        blank = model(**constants)
        for field in model._meta.fields:
            if field.primary_key or field.attname in names:
                continue
            if callable(field.default) and field.default not in SAME_FOR_ALL:
                defaults = (field.get_default() for _ in rows)
                self._columns[field.attname] = [_prepared(field, each) for each in defaults]
            else:
                self._constants[field.attname] = _prepared(field, field.pre_save(blank, add=True))

    def column(self, name: str) -> Sequence[Any]:
        return self._columns[name]

    def insert(self, **ids: int | Mapping[Any, int | None]) -> None:
        """Ids come last: one for a whole column, or one for each stand-in that its rows hold."""
        if not self._count:
            return
        columns, constants = dict(self._columns), dict(self._constants)
        for name, given in ids.items():
            if isinstance(given, int):
                constants[name] = given
            else:
                columns[name] = list(map(given.__getitem__, columns[name]))
        for name, values in list(columns.items())[1:]:
            if values.count(values[0]) == self._count:
                constants[name] = columns.pop(name)[0]
        table, same = self._model._meta.db_table, tuple(constants.values())
        names = [_field(self._model, name).column for name in (*columns, *constants)]
        if connection.vendor == "postgresql":
            rows = (row + same for row in zip(*columns.values(), strict=True))
            insert_rows(connection, table, names, rows)
        else:
            quote = connection.ops.quote_name
            target = f"{quote(table)} ({', '.join(map(quote, names))})"
            _insert(target, list(columns.values()), same)


def update(model: type[models.Model], names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Each row is an id, and then the new values. `bulk_update` is slower still."""
    if not rows:
        return
    fields, quote = [_field(model, name) for name in names], connection.ops.quote_name
    changes = ", ".join(f"{quote(field.column)} = %s" for field in fields)
    with connection.cursor() as cursor:
        cursor.executemany(
            f"UPDATE {quote(model._meta.db_table)} SET {changes} WHERE id = %s",
            [[*map(_prepared, fields, values), pk] for pk, *values in rows],
        )


def _field(model: type[models.Model], name: str) -> Any:
    return model._meta.get_field(name)


def _prepared(field: "models.Field[Any, Any]", value: Any) -> Any:
    return field.get_db_prep_save(value, connection)


def _insert(target: str, columns: list[Sequence[Any]], constants: tuple[Any, ...]) -> None:
    """Many rows a statement: after each one, a busy server makes this thread wait for its turn."""
    width = len(columns)
    most = min((MOST_PARAMETERS - len(constants)) // width, MOST_ROWS)
    values = chain.from_iterable(zip(*columns, strict=True))
    row = f"({', '.join(['%s'] * width)})"
    select = f"INSERT INTO {target} SELECT *{', %s' * len(constants)} FROM"
    batches, rest = divmod(len(columns[0]), most)
    with connection.cursor() as cursor:
        for times, size in ((batches, most), (bool(rest), rest)):
            if times:
                cursor.executemany(
                    f"{select} (VALUES {', '.join([row] * size)})",
                    [(*constants, *islice(values, size * width)) for _ in range(times)],
                )
