"""Naming the process that holds some work, and telling when it has ended."""

import socket

import psutil


def this_process() -> str:
    return _name_of(psutil.Process())


def _name_of(process: psutil.Process) -> str:
    # The start time tells a process from a later one that was given the same id.
    return f"{socket.gethostname()} {process.pid} {process.create_time():.0f}"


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
