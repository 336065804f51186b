"""The server's side of RFC 6455, for connections on which only the server has things to say."""

import base64
import hashlib
import queue
import struct
import threading
from contextlib import suppress
from io import BufferedIOBase

GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
TEXT, CLOSE, PING, PONG = 0x1, 0x8, 0x9, 0xA
PROTOCOL_ERROR, TOO_BIG = 1002, 1009
MAX_FRAME = 64 * 1024
# Proxies drop connections that stay silent.
PING_SECONDS = 20


def accept_key(key: str) -> str:
    digest = hashlib.sha1((key + GUID).encode(), usedforsecurity=False).digest()
    return base64.b64encode(digest).decode()


def encode(opcode: int, payload: bytes) -> bytes:
    first, size = 0x80 | opcode, len(payload)
    if size < 126:
        return struct.pack("!BB", first, size) + payload
    if size < 1 << 16:
        return struct.pack("!BBH", first, 126, size) + payload
    return struct.pack("!BBQ", first, 127, size) + payload


class WebSocket:
    def __init__(self, reader: BufferedIOBase, writer: BufferedIOBase) -> None:
        self._reader = reader
        self._writer = writer
        # Sending only queues, so that one slow window cannot hold up the others.
        self._outbox: queue.SimpleQueue[tuple[int, bytes]] = queue.SimpleQueue()

    def send(self, text: str) -> None:
        self._outbox.put((TEXT, text.encode()))

    def serve(self) -> None:
        """Block until the connection ends."""
        sender = threading.Thread(target=self._send_queued, daemon=True)
        sender.start()
        status = b""
        with suppress(OSError):
            status = self._receive()
        self._outbox.put((CLOSE, status))
        sender.join(timeout=1)

    def _send_queued(self) -> None:
        opcode = TEXT
        with suppress(OSError):
            while opcode != CLOSE:
                try:
                    opcode, payload = self._outbox.get(timeout=PING_SECONDS)
                except queue.Empty:
                    opcode, payload = PING, b""
                self._writer.write(encode(opcode, payload))

    def _receive(self) -> bytes:
        """Answer pings and discard messages. Returns the status to close with."""
        while True:
            first, second = self._read(2)
            opcode, masked, size = first & 0x0F, second & 0x80, second & 0x7F
            if size >= 126:
                size = int.from_bytes(self._read(2 if size == 126 else 8), "big")
            if not masked:
                return struct.pack("!H", PROTOCOL_ERROR)
            if size > MAX_FRAME:
                return struct.pack("!H", TOO_BIG)
            mask = self._read(4)
            payload = bytes(byte ^ mask[i % 4] for i, byte in enumerate(self._read(size)))
            if opcode == CLOSE:
                return payload[:2]
            if opcode == PING:
                self._outbox.put((PONG, payload))

    def _read(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionResetError
        return data
