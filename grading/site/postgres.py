"""What PostgreSQL needs and SQLite does not."""

from typing import Any


def replace_nuls(connection: Any, **_: Any) -> None:
    """PostgreSQL stores no NUL, and agents' output holds some. Each becomes U+FFFD."""
    if connection.vendor == "postgresql":
        from grading.site.postgres_text import register

        register(connection.connection.adapters)
