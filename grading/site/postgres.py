"""What PostgreSQL needs and SQLite does not."""

from typing import Any

from django.conf import settings
from django.db import connection

# Each request has a thread of its own, and would else open a connection of its own.
POOL = {"min_size": 1, "max_size": 16, "max_idle": 60, "timeout": 5, "reconnect_timeout": 2}


def use_pool() -> None:
    """For a team's web processes. Jobs hold connections for too long to share so few."""
    if settings.TEAM:
        connection.close()
        connection.settings_dict["OPTIONS"]["pool"] = POOL


def replace_nuls(connection: Any, **_: Any) -> None:
    """PostgreSQL stores no NUL, and agents' output holds some. Each becomes U+FFFD."""
    if connection.vendor == "postgresql":
        from grading.site.postgres_text import register

        register(connection.connection.adapters)
