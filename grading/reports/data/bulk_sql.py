"""SQL for reading a whole study at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from django.db import Error, connection
from django.db.models import Aggregate, BigIntegerField, F, Func, TextField
from django.db.models.functions import Cast

CODES = 4096  # A mark needs one for each outcome of each of a study's scales.


class _Listed(Aggregate):
    template = "STRING_AGG((%(expressions)s)::text, ',')"
    name = "Joined"
    output_field = TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "GROUP_CONCAT(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, **context)


class Joined(_Listed):
    """Packs a group's rows into one text: an id from each, with a code below CODES.

    Most runs have the same marks, levels or ratings as many others. Reading each run's as one text
    lets the database do the per-row work, and lets equal texts be unpacked once.
    """

    def __init__(self, key: str, code: Any = 0) -> None:
        super().__init__(Cast(F(key), BigIntegerField()) * CODES + code)


class JoinedFields(_Listed):
    """For rows that no code can sum up. No field may be null, or have `|` or `;` in it."""

    def __init__(self, *fields: Any) -> None:
        texts = (Cast(each, TextField()) for each in fields)
        super().__init__(Func(*texts, template="%(expressions)s || ';'", arg_joiner=" || '|' || "))


def rows_in(text: str) -> list[str]:
    """Each has its fields with `|` between them."""
    return text.removesuffix(";").split(";,") if text else []


def pairs_in(text: str) -> Iterator[tuple[int, int]]:
    """Each id with its code, in no particular order."""
    return (divmod(int(number), CODES) for number in text.split(",") if number)


@contextmanager
def without_nested_loops() -> Iterator[None]:
    """Keeps PostgreSQL from nesting loops, which takes minutes while its statistics are old."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT current_setting('enable_nestloop')")
        (before,) = cursor.fetchone()
        cursor.execute("SET enable_nestloop = off")
    try:
        yield
    finally:
        with suppress(Error), connection.cursor() as cursor:
            cursor.execute("SELECT set_config('enable_nestloop', %s, false)", [before])
