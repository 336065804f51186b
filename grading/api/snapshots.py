"""A table's rows have no lasting order to page by, so its pages come from one copy of it.

Copies lie in the data folder, where every web process finds them.
"""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

from grading.accounts.models import Person
from grading.api.errors import Expired

KEEP_SECONDS = 3600  # Since the last page was read.
MOST_PER_PERSON = 20


class Place(NamedTuple):
    name: str
    total: int
    offset: int = 0


def _folder() -> Path:
    return Path(settings.HOME, "api-pages")


def take(person: Person, json_lines: Iterable[bytes]) -> Place:
    """Equal copies share a file, so a script that polls does not fill the disk."""
    _folder().mkdir(exist_ok=True)
    _tidy(person)
    handle, partial = tempfile.mkstemp(dir=_folder())
    digest, total = hashlib.sha256(), 0
    try:
        with os.fdopen(handle, "wb") as file:
            for chunk in json_lines:
                digest.update(chunk)
                total += chunk.count(b"\n")
                file.write(chunk)
        target = _folder() / f"{person.pk}-{digest.hexdigest()}"
        with suppress(PermissionError):  # On Windows: an equal copy is being read.
            Path(partial).replace(target)
    finally:
        Path(partial).unlink(missing_ok=True)
    return Place(target.name, total)


def read(place: Place, limit: int) -> tuple[list[dict[str, Any]], Place | None]:
    """The rows, and where the next page begins."""
    path = _folder() / place.name
    try:
        os.utime(path)
        with path.open("rb") as file:
            file.seek(place.offset)
            rows = [json.loads(line) for line in islice(file, limit)]
            following = place._replace(offset=file.tell())
            return rows, following if file.read(1) else None
    except FileNotFoundError:
        raise Expired("cursor: this copy of the table is gone. Start at the first page.") from None


def _tidy(person: Person) -> None:
    own = []
    for path in _folder().iterdir():
        with suppress(OSError):  # Another process is tidying too.
            age = time.time() - path.stat().st_mtime
            if age > KEEP_SECONDS:
                path.unlink()
            elif path.name.startswith(f"{person.pk}-"):
                own.append((age, path))
    for _, path in sorted(own)[MOST_PER_PERSON - 1 :]:
        with suppress(OSError):
            path.unlink()
