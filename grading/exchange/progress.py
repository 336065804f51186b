"""How a long import says where it is."""

import time
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

Item = TypeVar("Item")
# Gets a stage in words, and how many of its steps are done and in all. With 0 in all, none count.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    pass


def counted(items: Collection[Item], stage: str, progress: Progress) -> Iterator[Item]:
    total = len(items)
    every = total // 1000 + 1
    for done, item in enumerate(items):
        if done % every == 0:
            progress(stage, done, total)
        yield item


def paced(progress: Progress, seconds: float) -> Progress:
    """Passes on each new stage, and steps no more often than this."""
    last_stage, last_time = "", 0.0

    def tell(stage: str, done: int, total: int) -> None:
        nonlocal last_stage, last_time
        if stage != last_stage or time.monotonic() - last_time >= seconds:
            progress(stage, done, total)
            last_stage, last_time = stage, time.monotonic()

    return tell
