"""The sandbox's part of the data folder, and the processes that are noted in it."""

import shutil
import stat
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import psutil
from django.conf import settings
from filelock import FileLock, Timeout

from benchmark.jobs import workers

Shelf = Literal["work", "logs", "locks", "images", "apps"]

# Windows ignores `start_new_session`. This keeps Ctrl+C from a child there.
OWN_GROUP: int = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)


def shelf(name: Shelf) -> Path:
    """Logs are for all to read. The rest is each worker's own."""
    worker = "" if name == "logs" else workers.own_name()
    path = Path(settings.HOME, "sandbox", *(["workers", worker] if worker else []), name)
    path.mkdir(parents=True, exist_ok=True)
    return path


def delete(folder: Path) -> None:
    def insist(_: Callable[..., Any], path: str, __: object) -> None:
        with suppress(OSError):  # Windows will not delete a read-only file.
            if not Path(path).is_symlink():
                Path(path).chmod(stat.S_IRWXU)
            Path(path).unlink()

    if folder.exists():
        shutil.rmtree(folder, onerror=insist)


def lock(key: str) -> FileLock:
    """Held while a process works on the key. The system lets go of it even after `kill -9`."""
    return FileLock(shelf("locks") / key, thread_local=False)


def is_attended(key: str) -> bool:
    try:
        with lock(key).acquire(blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def scratch(key: str) -> Iterator[Path]:
    """An empty folder for a build. Whatever a killed server left in its place is ended first."""
    folder = shelf("work") / key
    with lock(key):
        clear(folder)
        folder.mkdir()
        try:
            yield folder
        finally:
            clear(folder)


def clear_abandoned_scratch() -> None:
    for folder in shelf("work").iterdir():
        with suppress(Timeout), lock(folder.name).acquire(blocking=False):
            clear(folder)


def clear(folder: Path) -> None:
    end_process(folder)
    delete(folder)


def note_process(folder: Path, pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        started = psutil.Process(pid).create_time()
        (folder / "process").write_text(f"{pid} {started}", encoding="utf-8")


def end_process(folder: Path) -> None:
    """Ends the process noted in the folder, with its children."""
    try:
        pid, started = (folder / "process").read_text(encoding="utf-8").split()
        process = psutil.Process(int(pid))
        # The start time tells it from a later process that was given the same id.
        is_same = abs(process.create_time() - float(started)) < 2
        family = [process, *process.children(recursive=True)] if is_same else []
    except (OSError, ValueError, psutil.Error):
        family = []
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for member in family:
            with suppress(psutil.Error):
                end(member)
        _, family = psutil.wait_procs(family, timeout=3)
    (folder / "process").unlink(missing_ok=True)
