"""Naming the process that holds some work, and telling when it has ended."""

import os
import socket
from functools import cache

import psutil


def this_process() -> str:
    return _name_of(os.getpid())


@cache
def _name_of(pid: int) -> str:
    # The start time tells a process from a later one that was given the same id.
    return f"{socket.gethostname()} {pid} {psutil.Process(pid).create_time():.0f}"


def has_ended(holder: str) -> bool:
    """Known only on the holder's own machine; from elsewhere, its lease has to run out."""
    host, pid, started = holder.rsplit(" ", 2)
    if host != socket.gethostname():
        return False
    try:
        process = psutil.Process(int(pid))
        # Start times shift a little when the clock is set.
        replaced = abs(process.create_time() - float(started)) > 5
        return replaced or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
