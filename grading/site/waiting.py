"""What the commands that work through a study's deliveries share."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from benchmark.artifacts.models import Revision
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from grading.site.progress_bar import progress_bar

Warn = Callable[[str], None]


def deliveries(study: Study, run_name: str | None, warn: Warn) -> list[Revision]:
    runs = study.runs.all() if run_name is None else study.runs.filter(name=run_name)
    if run_name is not None and not runs:
        names = list(study.runs.values_list("name", flat=True))
        near = ", ".join(get_close_matches(run_name, names, cutoff=0))
        cure = f"The nearest are: {near}." if near else "Add runs with `firsttry import`."
        raise BadInput(f"The study '{study.slug}' has no run '{run_name}'. {cure}")
    delivered = Revision.objects.filter(run__in=runs, number=0).select_related("run")
    revisions = list(delivered.order_by("run__name"))
    if not revisions:
        warn("There is no artifact to test. Add some with `firsttry import`.")
    elif bare := runs.count() - len(revisions):
        warn(f"Runs left out, having no artifact: {bare}.")
    return revisions


@contextmanager
def waiting(
    title: str, warn: Warn, *, hidden: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Gives what takes how many are done, and of how many. A signal ends the command with 130."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with progress_bar(title, hidden=hidden) as bar:
            task = bar.add_task("", total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
    except KeyboardInterrupt:
        warn("Stopped. Run it again to go on from here.")
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, before)
