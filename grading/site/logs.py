"""Log lines for people or for programs. Settings import this, so it must not need them."""

import json
import logging
from datetime import UTC, datetime
from typing import Any

from django.core.exceptions import ImproperlyConfigured

FORMATS = ("text", "json")
LEVELS = ("debug", "info", "warning", "error")


class JsonFormatter(logging.Formatter):
    """One object to a line. A record's `fields` join it."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "process": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def route_for_path(record: logging.LogRecord) -> bool:
    """Django's own line on an error has the path, which may hold a sign-in link."""
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    if match and record.msg == "%s: %s" and isinstance(record.args, tuple):
        record.args = (record.args[0], match.route)
    return True


def configuration(format: str, level: str) -> dict[str, Any]:
    for name, value, known in (("FORMAT", format, FORMATS), ("LEVEL", level, LEVELS)):
        if value.lower() not in known:
            raise ImproperlyConfigured(
                f"FIRSTTRY_LOG_{name} is '{value}'. Choose from: {', '.join(known)}."
            )
    ours = {"level": level.upper()}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
            "json": {"()": JsonFormatter},
        },
        "filters": {"route": {"()": lambda: route_for_path}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": format.lower()}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "benchmark": ours,
            "grading": ours,
            "django": {"handlers": [], "level": "ERROR"},
            "django.request": {"filters": ["route"]},
            # These complain every second of an outage, which we name ourselves.
            "psycopg.pool": {"level": "ERROR"},
            "channels_redis": {"level": "CRITICAL"},
            "celery.worker.consumer": {"level": "CRITICAL"},
        },
    }
