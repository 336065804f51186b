"""Keeps Python's cycle collector out of the way of a large report."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """Results hold no cycles, yet making 10,000 of them sets off several scans of the whole heap.

    Whoever turned it off turns it on again, so reports that overlap cannot keep it off for long.
    """
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
