"""The bar that a command shows while it waits for many pieces of work."""

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn


def progress_bar(title: str, *, hidden: bool = False) -> Progress:
    """What its console prints stays as it is, since that may quote a run's name or a fault."""
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), "{task.description}")
    return Progress(*columns, console=console, disable=hidden)
