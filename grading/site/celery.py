"""Celery inside the server's own process, so that running alone needs no broker."""

import threading
from functools import cache

from celery import Celery
from celery.worker import WorkController

from benchmark.jobs.registry import LANES

app = Celery(
    "firsttry", broker="memory://localhost", fixups=[], include=["benchmark.jobs.dispatcher"]
)
app.conf.update(
    broker_transport_options={"polling_interval": 0.05},
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=0,  # The dispatcher sends no more than there are threads for.
)
app.set_default()


@cache
def start_worker() -> None:
    worker = WorkController(
        app=app,
        pool_cls="threads",
        concurrency=sum(LANES.values()),
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
