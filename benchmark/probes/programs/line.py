"""A program's side of its conversation with the server: one JSON object a line, each way."""

import json
import os
import queue
import threading
from typing import IO, Any

_heard: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
_sinks: list[IO[bytes]] = []


def take_over(source: IO[bytes]) -> None:
    """Keeps the container's input and output for the conversation. Prints then go to the log."""

    def listen() -> None:
        for text in source:
            _heard.put(json.loads(text))
        os._exit(1)  # It ends with the process that started it, however that ends.

    _sinks.append(os.fdopen(os.dup(1), "wb"))
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=listen, daemon=True).start()


def say(message: dict[str, Any]) -> None:
    # JSON can spell half of a character, which the server's reader refuses.
    _sinks[0].write(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\n")
    _sinks[0].flush()


def hear() -> dict[str, Any]:
    return _heard.get()
