"""The database and Redis, as settings. Settings import this, so it must not need them."""

import os
import socket
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured


def database(url: str, home: Path) -> dict[str, Any]:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": home / "firsttry.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                # A commit is on the disk before it is acknowledged. macOS needs the last for that.
                "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=2; PRAGMA fullfsync=1",
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
            },
        }
    example = "postgres://firsttry:PASSWORD@db.example/firsttry"
    _check("FIRSTTRY_DATABASE_URL", url, ("postgres", "postgresql"), example, "psycopg")
    config: dict[str, Any] = environ.Env.db_url_config(url)
    if not config["NAME"]:
        raise ImproperlyConfigured(f"FIRSTTRY_DATABASE_URL names no database. Write {example}.")
    # Compiling a query pays off only after far longer than ours take.
    options = {"connect_timeout": 5, "options": "-c jit=off", **config.get("OPTIONS", {})}
    # `restore` knows our other processes by this.
    options["application_name"] = f"firsttry {os.getpid()} on {socket.gethostname()}"
    return config | {"OPTIONS": options, "CONN_HEALTH_CHECKS": True}


def redis_url(url: str, database: dict[str, Any]) -> str:
    if url:
        example = "redis://:PASSWORD@redis.example:6379/0"
        _check("FIRSTTRY_REDIS_URL", url, ("redis", "rediss"), example, "channels_redis")
        if "sqlite" in database["ENGINE"]:
            raise ImproperlyConfigured(
                "FIRSTTRY_REDIS_URL is set, and workers cannot share SQLite. "
                "Set FIRSTTRY_DATABASE_URL too, or unset it."
            )
    return url


def channel_layer(url: str, installation_id: str) -> dict[str, Any]:
    if not url:
        return {"BACKEND": "channels.layers.InMemoryChannelLayer"}
    host = {"address": url, "socket_connect_timeout": 2, "socket_keepalive": True}
    return {
        "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
        "CONFIG": {"hosts": [host], "prefix": f"firsttry-{installation_id}"},
    }


def lease_seconds(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise ImproperlyConfigured(f"FIRSTTRY_LEASE_SECONDS is '{text}'. Give 2 or more.")
    return int(text)


def _check(name: str, url: str, schemes: tuple[str, ...], example: str, module: str) -> None:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in schemes and parts.port != 0
    except ValueError:
        is_sound = False
    if not is_sound:  # The message leaves the value out, since it may hold a password.
        raise ImproperlyConfigured(
            f"{name} cannot be read. Write it as {example}, with special characters %-encoded."
        )
    if not find_spec(module):
        raise ImproperlyConfigured(
            f"{name} needs the `team` extra. In First Try's folder, run: pip install '.[team]'"
        )
