"""Rows that wait in temporary tables, which no other connection sees or waits for."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any

from django.db import connection
from django.db.models import Model

from grading.exchange.database import insert_rows, snapshot


class Stage:
    def __init__(self) -> None:
        self._targets: dict[str, str] = {}  # By temporary table.

    def add(
        self, model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]
    ) -> None:
        rows = iter(rows)
        if (first := next(rows, None)) is None:
            return
        quote, name = connection.ops.quote_name, f"staged_{secrets.token_hex(8)}"
        table, names = quote(model._meta.db_table), ", ".join(map(quote, columns))
        _execute(f"CREATE TEMPORARY TABLE {name} AS SELECT {names} FROM {table} LIMIT 0")
        self._targets[name] = f"{table} ({names})"
        with snapshot():  # A temporary table may be written even so.
            insert_rows(connection, name, columns, chain([first], rows))

    def publish(self) -> None:
        for name, target in self._targets.items():
            _execute(f"INSERT INTO {target} SELECT * FROM {name}")

    def drop(self) -> None:
        for name in self._targets:
            _execute(f"DROP TABLE IF EXISTS {name}")


@contextmanager
def staging() -> Iterator[Stage]:
    stage = Stage()
    try:
        yield stage
    finally:
        stage.drop()


def _execute(statement: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement)
