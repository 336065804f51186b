"""File contents in the data folder, each kept once under its SHA-256."""

import hashlib
import io
import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cached_property
from pathlib import Path
from typing import IO

from django.conf import settings
from filelock import FileLock

from benchmark.artifacts import temporary

_KEPT, _NEW, _ALL = "kept", "new", "*"


class DamagedFile(Exception):
    """Graders may be shown its text, so that names no path of the artifact."""

    def __init__(self) -> None:
        super().__init__(
            "A file that First Try stored is missing from its data folder, or no longer matches "
            "its checksum. A lead can repair it by importing the same files again, or a bundle "
            "that holds them, or by restoring a backup."
        )


def name_of(digest: str) -> str:
    """In the data folder."""
    return f"blobs/{digest[:2]}/{digest}"


def path_of(digest: str) -> Path:
    return Path(settings.HOME, name_of(digest))


def _incoming() -> Path:
    folder = Path(settings.HOME, "blobs", "incoming")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _removal_lock() -> FileLock:
    return FileLock(_incoming() / "removing.lock")


class _Batch(ExitStack):
    """Files that are stored before the rows that name them. A list on disk keeps them meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self.lists: dict[str, set[str]] = {_KEPT: set(), _NEW: set()}

    @cached_property
    def folder(self) -> Path:
        return self.enter_context(temporary.folder(_incoming(), tidy=False))

    def note(self, name: str, digest: str) -> None:
        if digest not in self.lists[name]:
            self.lists[name].add(digest)
            with _removal_lock(), (self.folder / name).open("a", encoding="ascii") as listed:
                listed.write(f"{digest}\n")


_batch: ContextVar[_Batch | None] = ContextVar("batch", default=None)


@contextmanager
def storing() -> Iterator[set[str]]:
    """Whatever is stored or found sound inside stays until the end. Gives the new files."""
    with _Batch() as batch:
        token = _batch.set(batch)
        try:
            yield batch.lists[_NEW]
        finally:
            _batch.reset(token)


@contextmanager
def removing_nothing() -> Iterator[None]:
    """For work that reads all the files."""
    with _Batch() as batch:
        batch.note(_KEPT, _ALL)
        yield


@contextmanager
def removing() -> Iterator[Callable[[str], bool]]:
    """Holds up all storing, and tells which files are kept. Read the rows only inside."""
    with _removal_lock():
        kept = _listed(_KEPT, temporary.folders_in(_incoming()))
        yield lambda digest: digest in kept or _ALL in kept


def abandoned() -> set[str]:
    """The files that killed processes had added. Their half-written ones are removed."""
    found = _listed(_NEW, temporary.abandoned_in(_incoming()))
    temporary.remove_abandoned(_incoming())
    for path in _incoming().glob("tmp*"):
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > 24 * 3600:
                path.unlink()
    return found


def _listed(name: str, folders: Iterable[Path]) -> set[str]:
    found = set()
    for folder in folders:
        with suppress(FileNotFoundError):
            found |= set((folder / name).read_text(encoding="ascii").split())
    return found


def put(source: IO[bytes] | bytes) -> str:
    """Stores the content and returns its digest. A crash leaves it whole or absent.

    A damaged copy is replaced.
    """
    stream = io.BytesIO(source) if isinstance(source, bytes) else source
    batch = _batch.get()
    handle, name = tempfile.mkstemp(dir=batch.folder if batch else _incoming())
    try:
        with os.fdopen(handle, "wb") as copy:
            hasher = hashlib.sha256()
            while chunk := stream.read(1 << 20):
                hasher.update(chunk)
                copy.write(chunk)
        target = path_of(hasher.hexdigest())
        if not is_sound(target.name):
            if batch:
                batch.note(_NEW, target.name)
            target.parent.mkdir(exist_ok=True)
            Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)
    return target.name


def put_durably(content: bytes) -> str:
    """For a grader's own work: the file outlasts a power cut, as the row that names it does."""
    digest = put(content)
    with path_of(digest).open("r+b") as stored:
        os.fsync(stored.fileno())
    return digest


def checked_path(digest: str) -> Path:
    for _ in chunks(digest):
        pass
    return path_of(digest)


def is_sound(digest: str) -> bool:
    if batch := _batch.get():
        batch.note(_KEPT, digest)  # The caller will not store it again.
    try:
        return bool(checked_path(digest))
    except DamagedFile:
        return False


def chunks(digest: str) -> Iterator[bytes]:
    """The content, piece by piece. Damage shows only after the last piece."""
    hasher = hashlib.sha256()
    with _opened(digest) as content:
        while chunk := content.read(1 << 20):
            hasher.update(chunk)
            yield chunk
    if hasher.hexdigest() != digest:
        raise DamagedFile


def read(digest: str) -> bytes:
    return b"".join(chunks(digest))


def read_start(digest: str, size: int, most: int) -> bytes:
    """Only the size is checked, since the checksum would take reading it all."""
    with _opened(digest) as content:
        if os.fstat(content.fileno()).st_size != size:
            raise DamagedFile
        return content.read(most)


def _opened(digest: str) -> IO[bytes]:
    try:
        return path_of(digest).open("rb")
    except (FileNotFoundError, NotADirectoryError) as error:
        raise DamagedFile from error
