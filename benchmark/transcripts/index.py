"""A transcript's events and summary, in a file that is made again whenever it is missing."""

import base64
import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings

from benchmark.artifacts import blobs
from benchmark.transcripts.events import Event, Summary
from benchmark.transcripts.parsing import parse_file

# Raise it when a parser or the schema changes, so that every transcript is read anew.
VERSION = 4
SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE summary (json);
    CREATE TABLE events (number, kind, tool, failed, subagent, text);
    CREATE INDEX events_by_number ON events (number);
    CREATE TABLE images (event, content);
    CREATE INDEX images_by_event ON images (event);
"""


def path_of(blob: str) -> Path:
    return Path(settings.HOME, "transcript-index", f"{blob}.{VERSION}.sqlite3")


@contextmanager
def opened(blob: str) -> Iterator[sqlite3.Connection]:
    if not _is_sound(path_of(blob)):
        _build(blob)
    with closing(_connect(path_of(blob))) as database:
        yield database


def summary_of(blob: str) -> Summary:
    with opened(blob) as database:
        [text] = database.execute("SELECT json FROM summary").fetchone()
    return Summary.from_json(json.loads(text))


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _is_sound(path: Path) -> bool:
    try:
        with closing(_connect(path)) as database:
            return database.execute("SELECT 1 FROM summary").fetchone() is not None
    except sqlite3.DatabaseError:
        return False


def _build(blob: str) -> None:
    target = path_of(blob)
    target.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=target.parent)
    os.close(handle)
    try:
        with closing(sqlite3.connect(name)) as database:
            database.executescript(SCHEMA)
            summary = parse_file(blobs.checked_path(blob), lambda event: _write(database, event))
            database.execute("INSERT INTO summary VALUES (?)", [json.dumps(vars(summary))])
            database.commit()
        # Windows refuses while another process reads the one that it has just made.
        with suppress(PermissionError):
            Path(name).replace(target)
            for older in range(VERSION):
                target.with_name(f"{blob}.{older}.sqlite3").unlink(missing_ok=True)
    finally:
        Path(name).unlink(missing_ok=True)


def _write(database: sqlite3.Connection, event: Event) -> None:
    row = database.execute(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
        (event.number, event.kind.value, event.tool, event.failed, event.subagent, event.text),
    ).lastrowid
    for image in event.images:
        try:
            content = base64.b64decode(image)
        except ValueError:
            content = b""
        database.execute("INSERT INTO images VALUES (?, ?)", (row, content))
