"""Which windows are watching what. Each board is a room, and so is the home page."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from websocket import WebSocket

HOME = "home"


class Rooms:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._members: dict[WebSocket, str] = {}

    @contextmanager
    def joined(self, room: str, socket: WebSocket) -> Iterator[None]:
        with self._lock:
            self._members[socket] = room
        try:
            yield
        finally:
            with self._lock:
                del self._members[socket]

    def publish(self, room: str, event: str, data: object) -> None:
        message = json.dumps({"event": event, "data": data})
        with self._lock:
            for socket, watched in self._members.items():
                if watched == room:
                    socket.send(message)
