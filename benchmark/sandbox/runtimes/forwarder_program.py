"""Many TCP connections over one pair of streams. It uses only the standard library.

This file is also the program of the forwarder's container, which has the other end of the line.
"""

import json
import queue
import re
import shutil
import socket
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

OPEN, DATA, END, DROP, TAKEN = range(5)
HEAD = struct.Struct(">BII")  # The frame's kind, its connection, and the length of what follows.
FRAME_BYTES = 64 << 10
# A connection has this many frames under way at most, so a slow reader holds up only itself.
WINDOW = 16
REPORT = "report"  # In place of a port: asks what listens, and how much disk is free.


def in_thread(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, name="forwarder", daemon=True)
    thread.start()
    return thread


def each_connection(listener: socket.socket, serve: Callable[[socket.socket], object]) -> None:
    """Returns once the listener is closed."""
    while True:
        try:
            near, _ = listener.accept()
        except OSError:
            if listener.fileno() < 0:
                return
            time.sleep(0.1)  # As when the process has no file descriptor to spare just now.
            continue
        with suppress(OSError):  # The caller has left already.
            near.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        serve(near)


def shut(end: socket.socket) -> None:
    """Wakes whichever thread waits on it, which closing alone does not."""
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)


class Connection:
    """One end of a connection. A thread delivers to its socket, and another sends from it."""

    def __init__(self, line: "Line", number: int, connect: Callable[[], socket.socket]) -> None:
        self._line, self._number, self._connect = line, number, connect
        self._frames: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # An empty one ends it.
        self._room = threading.Semaphore(WINDOW)
        self._socket: socket.socket | None = None
        self._is_dropped = False

    def hear(self, kind: int, data: bytes = b"") -> None:
        if kind == TAKEN:
            self._room.release(WINDOW // 2)
        elif kind == DROP:
            self._is_dropped = True
            self._room.release(WINDOW)
            self._frames.put(b"")
            self._stop(socket.SHUT_RD)  # What has come is still delivered.
        else:
            self._frames.put(data)

    def cut(self) -> None:
        self.hear(DROP)
        self._stop(socket.SHUT_RDWR)

    def run(self) -> None:
        try:
            with suppress(OSError), self._connect() as self._socket:
                sending = in_thread(self._send, self._socket)
                with suppress(OSError):
                    self._deliver(self._socket)
                self._stop(socket.SHUT_RDWR if self._is_dropped else socket.SHUT_WR)
                # After a failed write too, since an app may answer before it has read a request.
                sending.join()
        finally:
            self._line.tell(DROP, self._number)
            del self._line.connections[self._number]

    def _deliver(self, end: socket.socket) -> None:
        for taken, data in enumerate(iter(self._frames.get, b""), 1):
            end.sendall(data)
            if taken % (WINDOW // 2) == 0:
                self._line.tell(TAKEN, self._number)

    def _send(self, end: socket.socket) -> None:
        try:
            while (data := end.recv(FRAME_BYTES)) and self._room.acquire() and not self._is_dropped:
                self._line.tell(DATA, self._number, data)
        except OSError:
            self.hear(DROP)
        else:
            self._line.tell(END, self._number)

    def _stop(self, how: int) -> None:
        with suppress(OSError):
            if self._socket:
                self._socket.shutdown(how)


class Line:
    def __init__(self, write: Callable[[bytes], object]) -> None:
        self.connections: dict[int, Connection] = {}
        self.ended = threading.Event()
        self._write, self._writing = write, threading.Lock()
        self._numbers = count()

    def tell(self, kind: int, number: int, data: bytes = b"") -> None:
        with self._writing, suppress(OSError):  # The line's end is noticed by reading it.
            self._write(HEAD.pack(kind, number, len(data)) + data)

    def carry(self, near: socket.socket, target: str) -> None:
        """Joins the socket to the target, which the other end connects to."""
        number = next(self._numbers)
        self.connections[number] = connection = Connection(self, number, lambda: near)
        self.tell(OPEN, number, target.encode())
        if self.ended.is_set():
            connection.cut()
        in_thread(connection.run)

    def listen(self, chunks: Iterable[bytes]) -> None:
        """Returns when the line has ended."""
        pending = bytearray()
        try:
            for chunk in chunks:
                pending += chunk
                while len(pending) >= HEAD.size:
                    kind, number, length = HEAD.unpack_from(pending)
                    if len(pending) < (end := HEAD.size + length):
                        break
                    self._hear(kind, number, bytes(pending[HEAD.size : end]))
                    del pending[:end]
        finally:
            self.ended.set()
            for connection in self.connections.copy().values():
                connection.cut()

    def _hear(self, kind: int, number: int, data: bytes) -> None:
        if connection := self.connections.get(number):
            connection.hear(kind, data)


class FarEnd(Line):
    """The end in the container, which alone opens what the other end names."""

    def _hear(self, kind: int, number: int, data: bytes) -> None:
        if kind == OPEN:
            self.connections[number] = Connection(self, number, lambda: _reach(data.decode()))
            in_thread(self.connections[number].run)
        else:
            super()._hear(kind, number, data)


def _reach(target: str) -> socket.socket:
    """A target is a port and the hosts to try it on. The host "own" is the container's address."""
    if target == REPORT:
        return _report()
    port, *hosts = target.split()
    for host in hosts:
        with suppress(OSError):
            end = socket.create_connection((_own() if host == "own" else host, int(port)))
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return end
    raise ConnectionRefusedError


def _own() -> str:
    return socket.gethostbyname(socket.gethostname())


@lru_cache(maxsize=1)
def _listening(*_unless_changed: object) -> list[str]:
    tables = (path.read_text() for path in Path("/proc/net").glob("tcp*"))
    rows = (line.split() for table in tables for line in table.splitlines())
    return [row[1] for row in rows if row[3] == "0A"][:100]


def _report() -> socket.socket:
    # The tables take the kernel milliseconds to write, and the count of sockets next to nothing.
    counts = "".join(path.read_text() for path in Path("/proc/net").glob("sockstat*"))
    listening = _listening(*re.findall(r"TCP6?: inuse (\d+)", counts), time.monotonic() // 2)
    near, far = socket.socketpair()
    with far:
        report = {"listening": listening, "free_disk": shutil.disk_usage("/").free}
        far.sendall(json.dumps(report).encode())
    return near


def _pass_on(near: socket.socket, target: str) -> None:
    def copy(source: socket.socket, sink: socket.socket) -> None:
        try:
            while data := source.recv(FRAME_BYTES):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)
        except OSError:
            shut(sink)

    with suppress(OSError), near, _reach(target) as far:
        back = in_thread(copy, far, near)
        copy(near, far)
        back.join()


def hold(host: str, port: int, target: str) -> None:
    with suppress(OSError):  # Most engines give a container no IPv6.
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
        in_thread(each_connection, listener, lambda near: in_thread(_pass_on, near, target))


def main() -> None:
    """Its arguments are the ports to hold, with their targets, and the hosts to hold them on."""
    for port, target in json.loads(sys.argv[1]).items():
        for host in sys.argv[2:]:
            hold(host, int(port), target)
    with open(0, "rb", buffering=0) as source, open(1, "wb") as sink:

        def write(data: bytes) -> None:
            sink.write(data)
            sink.flush()

        FarEnd(write).listen(iter(lambda: source.read(1 << 18), b""))


if __name__ == "__main__":
    main()
