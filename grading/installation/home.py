"""The data folder. Settings import this, so it must not need them."""

import json
import os
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path


@dataclass(frozen=True)
class Installation:
    id: str  # Labels our containers, so that installations on one engine leave each other alone.
    secret_key: str


def location() -> Path:
    chosen = os.environ.get("FIRSTTRY_HOME")
    return Path(chosen).expanduser().resolve() if chosen else user_data_path("firsttry", False)


def open_installation(home: Path) -> Installation:
    """Creates the folder and its identity on first use."""
    path = home / "installation.json"
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(home / "installation.lock"):
            if not path.exists():
                fresh = Installation(secrets.token_hex(4), secrets.token_urlsafe(50))
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(json.dumps(asdict(fresh)), encoding="utf-8")
                draft.replace(path)
        return Installation(**json.loads(path.read_text(encoding="utf-8")))
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {home} cannot be used: {error.strerror}. "
            "Set FIRSTTRY_HOME to a folder that you can write to."
        ) from error
    except (ValueError, TypeError) as error:
        raise ImproperlyConfigured(
            f"{path} is damaged. Restore it, or delete it; everyone then signs in again."
        ) from error
