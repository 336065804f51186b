"""File contents in the data folder, each kept once under its SHA-256."""

import hashlib
import io
import os
import tempfile
from pathlib import Path
from typing import IO

from django.conf import settings


def path_of(digest: str) -> Path:
    return Path(settings.HOME, "blobs", digest[:2], digest)


def put(source: IO[bytes] | bytes) -> str:
    """Stores the content and returns its digest. A crash leaves it whole or absent."""
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    incoming = Path(settings.HOME, "blobs", "incoming")
    incoming.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=incoming)
    try:
        with os.fdopen(handle, "wb") as copy:
            hasher = hashlib.sha256()
            while chunk := stream.read(1 << 20):
                hasher.update(chunk)
                copy.write(chunk)
        target = path_of(hasher.hexdigest())
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
    return target.name
