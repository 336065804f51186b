"""A team's workers, as the board of launches shows them."""

from collections import Counter
from dataclasses import dataclass

from django.conf import settings

from benchmark.jobs import workers
from benchmark.jobs.models import Job, Worker
from benchmark.sandbox.placement import running_apps


@dataclass(frozen=True)
class WorkerRow:
    worker: Worker
    at_work: bool
    builds: int
    apps: int


def worker_rows() -> list[WorkerRow] | None:
    """None outside a team. The counts are of all studies."""
    if not settings.TEAM:
        return None
    at_work, apps = set(workers.at_work()), running_apps()
    building = Job.objects.filter(state=Job.State.RUNNING, lane="build")
    builds = Counter(building.values_list("holder", flat=True))
    return [
        WorkerRow(each, each in at_work, builds[each.holder], apps.get(each.name, 0))
        for each in Worker.objects.all()
    ]
