"""Running a program with a browser, in a container beside an app.

The container is given the program and its order, over its input, and nothing else. It shows the
app's pages, so whatever it says is as untrusted as the app.
"""

import json
import queue
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from docker.types import LogConfig

from benchmark.probes.fresh_app import FreshApp
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.limits import LIMITS
from benchmark.sandbox.runtimes import engine, networks, streams
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.sandbox.runtimes.container_app import cpus, forwarder_name

MEMORY_MIB = 1024
PROCESSES = 512
LONGEST_MESSAGE = 12 << 20
MOST_BYTES = 256 << 20
LOG_BYTES = 32 << 10  # Of its start, and as much of its end.

_ROOT = Path(__file__).resolve().parents[2]
_BOOT = """
import importlib, json, os, pathlib
source = os.fdopen(os.dup(0), "rb")
order = json.loads(source.readline())
for name, text in order.pop("files").items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text, encoding="utf-8")
importlib.invalidate_caches()
importlib.import_module("benchmark.probes.programs.line").take_over(source)
importlib.import_module(f"benchmark.probes.programs.{order['program']}").main(order)
"""


class OutOfTime(EnvironmentFault):
    pass


class TooMuch(EnvironmentFault):
    pass


class Talk:
    """The server's side of a conversation. The other is programs/line.py."""

    def __init__(self, name: str, stack: ExitStack, seconds: float, checkpoint: Checkpoint) -> None:
        self.until = time.monotonic() + seconds
        self._seconds, self._checkpoint = seconds, checkpoint
        self._heard: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._log, self._is_too_much = bytearray(), False
        self._readers = []
        # One stream each way, since a named pipe cannot surely be read and written at once.
        self._input = streams.attach(name, "stdin")
        stack.callback(streams.close, self._input)
        for which, read in (("stdout", self._read), ("stderr", self._read_log)):
            stream = streams.attach(name, which)
            stack.callback(streams.close, stream)
            self._readers.append(threading.Thread(target=read, args=[stream], daemon=True))
            self._readers[-1].start()

    @property
    def log(self) -> str:
        """What the program has printed."""
        return self._log.decode(errors="replace")

    def say(self, message: Mapping[str, Any]) -> None:
        with suppress(BrokenPipeError):  # It has ended, which the next `hear` tells.
            streams.write(self._input, json.dumps(message).encode() + b"\n")

    def hear(self) -> bytes:
        """Its next message, unchecked. Empty once it has ended."""
        while True:
            self._checkpoint()
            if self._is_too_much:
                raise TooMuch("The browser answered with more than can be kept.")
            if time.monotonic() > self.until:
                limit = f"{self._seconds:g} seconds"
                raise OutOfTime(f"The browser was stopped at its limit of {limit}.")
            with suppress(queue.Empty):
                if message := self._heard.get(timeout=0.25):
                    return message
                if message is None and not self._is_too_much:
                    self._heard.put(None)
                    self._readers[1].join(2)  # For its last words.
                    return b""

    def _read(self, stream: Any) -> None:
        pending, total = bytearray(), 0
        for chunk in streams.chunks(stream):
            total += len(chunk)
            pending += chunk
            if total > MOST_BYTES or len(pending) > LONGEST_MESSAGE or self._heard.qsize() > 1000:
                self._is_too_much = True
                break
            if b"\n" in chunk:
                *whole, pending = pending.split(b"\n")
                for message in whole:
                    self._heard.put(bytes(message))
        self._heard.put(None)

    def _read_log(self, stream: Any) -> None:
        for chunk in streams.chunks(stream):
            self._log += chunk
            if len(self._log) > 2 * LOG_BYTES:  # Whole lines go, since half a secret is not known.
                start = self._log[:LOG_BYTES].rpartition(b"\n")[0].partition(b"\n[cut]")[0]
                self._log = start + b"\n[cut]\n" + self._log[-LOG_BYTES:].partition(b"\n")[2]
                time.sleep(0.02)  # One that floods its log waits for us.


@contextmanager
def talk(
    image: str,
    key: str,
    app: FreshApp | None,
    order: Mapping[str, Any],
    seconds: float,
    checkpoint: Checkpoint,
) -> Iterator[Talk]:
    """With `main(order)`, of the module in `programs` that `order["program"]` names."""
    name = engine.name_for(key, "browser")
    with ExitStack() as stack:
        stack.callback(engine.remove_container, name)
        with engine.faults():
            _create(name, key, image, app)
            conversation = Talk(name, stack, seconds, checkpoint)
            engine.client().api.start(name)
        conversation.say({**order, "files": _files(), **_whereabouts(app)})
        yield conversation


def run(image: str, app: FreshApp, program: str, seconds: float, checkpoint: Checkpoint) -> bytes:
    """For a program that says one thing."""
    with talk(image, app.watch.key, app, {"program": program}, seconds, checkpoint) as conversation:
        return conversation.hear() or conversation.log[-500:].encode()


def _files() -> dict[str, str]:
    paths = [
        _ROOT / "benchmark/sandbox/runtimes/forwarder_program.py",
        *_ROOT.glob("benchmark/probes/programs/*.py"),
    ]
    return {path.relative_to(_ROOT).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def _whereabouts(app: FreshApp | None) -> Mapping[str, Any]:
    if app is None:
        return {"address": "", "port": 0, "ports": {}, "service_names": [], "outbound": False}
    held = {port: f"{own} {service.name}" for port, (service, own) in app.ports.items()}
    return {
        "address": f"http://localhost:{app.port}/",
        "port": app.port,
        "ports": {} if app.watch.terms.dev else held,
        "service_names": app.service_names,
        "outbound": app.watch.terms.outbound,
    }


def _networks(app: FreshApp | None) -> list[str]:
    """In dev mode the app's loopback is the person's, so the browser shares it.

    Otherwise it is a neighbour, and reaches on its localhost only what Docker would publish.
    """
    if app is None:
        return ["none"]
    key, terms = app.watch.key, app.watch.terms
    if terms.dev:
        return [f"container:{forwarder_name(key, app.ports[app.port][0])}"]
    serving = {service.name: service for service, _ in app.ports.values()}.values()
    return sorted(
        {n for each in serving for n in networks.make(key, each, outbound=terms.outbound)}
    )


def _create(name: str, key: str, image: str, app: FreshApp | None) -> None:
    api, (first, *others) = engine.client().api, _networks(app)
    host = api.create_host_config(
        init=True,
        auto_remove=True,
        network_mode=first,
        read_only=True,
        tmpfs={"/tmp": "size=256m,mode=1777"},
        mem_limit=MEMORY_MIB << 20,
        memswap_limit=MEMORY_MIB << 20,
        nano_cpus=(cpus(engine.info(), app.watch.limits if app else LIMITS) or 0) * 10**9,
        pids_limit=PROCESSES,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        log_config=LogConfig(type="none"),
    )
    api.create_container(
        image,
        name=name,
        entrypoint=["python3", "-u", "-c", _BOOT],
        command=[],
        user="65534",
        working_dir="/tmp",
        environment={"HOME": "/tmp"},
        stdin_open=True,  # And not detached: so its input ends when our connection does.
        labels=engine.labels(key),
        host_config=host,
        use_config_proxy=False,  # A proxy's address may hold a password.
    )
    for network in others:
        api.connect_container_to_network(name, network)
