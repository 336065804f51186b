"""One process that serves pages, sockets and previews, and does the jobs."""

import asyncio
import logging
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import uvicorn
from django.conf import settings
from filelock import FileLock, Timeout

from benchmark.inputs import BadInput
from benchmark.jobs import notices
from benchmark.jobs.dispatcher import Dispatcher
from benchmark.jobs.registry import shutdown_hooks
from grading.preview.socket_relay import MOST_MESSAGE_BYTES
from grading.site import addresses
from grading.site.asgi import application
from grading.site.celery import start_worker

logger = logging.getLogger(__name__)


class Server(uvicorn.Server):
    def __init__(self, on_ready: Callable[[], None] = lambda: None) -> None:
        config = uvicorn.Config(
            application,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=2,
            ws_max_size=MOST_MESSAGE_BYTES,
            h11_max_incomplete_event_size=2**20,  # Room for all the cookies an app can plant.
        )
        super().__init__(config)
        self._on_ready = on_ready
        self._dispatcher = Dispatcher()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        notices.deliver_on(asyncio.get_running_loop())
        start_worker()
        self._dispatcher.start()
        await super().startup(sockets)
        await asyncio.to_thread(self._on_ready)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        await asyncio.to_thread(self._stop_work)
        notices.deliver_on(None)

    def _stop_work(self) -> None:
        self._dispatcher.stop()
        for hook in shutdown_hooks:
            try:
                hook()
            except Exception:
                logger.exception("Could not tidy up; the next start will.")


def listen(host: str, port: int | None) -> socket.socket:
    """With no port given, takes the first free one from the default on."""
    first = addresses.DEFAULT_PORT
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in range(first, first + 20) if port is None else [port]:
        try:
            listener = socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            problem = f"Cannot listen on {host}, port {candidate}: {str(error).rstrip('.')}."
        else:
            # Accepted sockets inherit this. Without it, each small reply waits 40 ms for an ACK.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            addresses.remember_port(listener.getsockname()[1])
            return listener
    raise BadInput(f"{problem} Choose another with --port.")


def serve(host: str, port: int | None, on_ready: Callable[[], None]) -> NoReturn:
    lock = FileLock(settings.HOME / "server.lock", blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(
            f"First Try is already serving {settings.HOME} at {addresses.dashboard_url()}. "
            "Use that, or stop it first."
        ) from None
    with suppress(KeyboardInterrupt):
        Server(on_ready).run([listen(host, port)])
    # Celery's threads would hold the exit until their builds end. The jobs resume at next start.
    sys.stdout.flush()
    os._exit(0)
