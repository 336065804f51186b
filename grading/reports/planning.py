"""Keeps PostgreSQL from reading a whole study row by row."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connection


@contextmanager
def in_bulk() -> Iterator[None]:
    """With statistics from before a study's runs came, it nests loops that then take minutes."""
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
