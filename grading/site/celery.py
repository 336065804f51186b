"""Celery in a thread of the process that does the jobs. Alone, it needs no broker."""

import threading
from functools import cache

from celery import Celery
from celery.worker import WorkController
from django.conf import settings

from benchmark.jobs.dispatcher import broker_queue
from benchmark.jobs.registry import LANES

app = Celery("firsttry", broker=settings.REDIS_URL or "memory://localhost", fixups=[])
_ON_REDIS = {
    "global_keyprefix": f"firsttry-{settings.INSTALLATION_ID}.",
    "socket_connect_timeout": 2,
    "socket_timeout": 10,
    "max_retries": 0,  # The dispatcher tries again, and has leases to keep meanwhile.
}
app.conf.update(
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options=_ON_REDIS if settings.TEAM else {"polling_interval": 0.05},
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=0,  # The dispatcher sends no more than there are threads for.
)
app.set_default()


@cache
def start_worker() -> None:
    worker = WorkController(
        app=app,
        queues=[broker_queue()],
        pool_cls="threads",
        concurrency=sum(LANES.values()),
        use_eventloop=False,
        without_heartbeat=True,
        without_mingle=True,
        without_gossip=True,
    )
    threading.Thread(target=worker.start, name="celery", daemon=True).start()
