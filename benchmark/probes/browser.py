"""Running a program with a browser, in a container beside an app.

The container is given the program and the app's ports, over its input, and nothing else. It shows
the app's pages, so whatever it answers is as untrusted as the app.
"""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from docker.errors import APIError, NotFound
from docker.types import LogConfig

from benchmark.probes.fresh_app import FreshApp
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.runtimes import engine, networks, streams
from benchmark.sandbox.runtimes.base import Checkpoint
from benchmark.sandbox.runtimes.container_app import cpus, forwarder_name

MEMORY_MIB = 1024
PROCESSES = 512
MOST_BYTES = 8 << 20

_ROOT = Path(__file__).resolve().parents[2]
_SHARED = ("benchmark/sandbox/runtimes/forwarder_program.py", "benchmark/probes/programs/beside.py")
_BOOT = """
import json, os, pathlib, runpy, sys, threading
order = json.loads(sys.stdin.readline())
# It ends with its input, and so with the process that started it, however that ends.
threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
for name, text in order.pop("files").items():
    pathlib.Path(name).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(name).write_text(text, encoding="utf-8")
sys.excepthook = lambda kind, error, _: print(kind.__name__, error, flush=True)
runpy.run_path(order["program"])["main"](order)
"""


def run(image: str, app: FreshApp, program: str, seconds: float, checkpoint: Checkpoint) -> bytes:
    """What `main(order)` prints, in the module of that name in `programs`."""
    path = f"benchmark/probes/programs/{program}.py"
    files = {name: (_ROOT / name).read_text(encoding="utf-8") for name in (*_SHARED, path)}
    order = {"program": path, "files": files, **_whereabouts(app)}
    with engine.faults():
        api, name = engine.client().api, engine.name_for(app.watch.key, "browser")
        try:
            _create(name, image, app)
            stream = streams.attach(name, "stdin", "stdout")
            try:
                api.start(name)
                streams.write(stream, json.dumps(order).encode() + b"\n")
                return _output(stream, seconds, checkpoint)
            finally:
                streams.close(stream)
        finally:
            _remove(name)


def _whereabouts(app: FreshApp) -> Mapping[str, Any]:
    held = {port: f"{own} {service.name}" for port, (service, own) in app.ports.items()}
    return {
        "port": app.port,
        "ports": {} if app.watch.terms.dev else held,
        "service_names": app.service_names,
        "outbound": app.watch.terms.outbound,
    }


def _networks(app: FreshApp) -> list[str]:
    """In dev mode the app's loopback is the person's, so the browser shares it.

    Otherwise it is a neighbour, and reaches on its localhost only what Docker would publish.
    """
    key, terms = app.watch.key, app.watch.terms
    if terms.dev:
        return [f"container:{forwarder_name(key, app.ports[app.port][0])}"]
    serving = {service.name: service for service, _ in app.ports.values()}.values()
    return sorted(
        {n for each in serving for n in networks.make(key, each, outbound=terms.outbound)}
    )


def _create(name: str, image: str, app: FreshApp) -> None:
    api, (first, *others) = engine.client().api, _networks(app)
    host = api.create_host_config(
        init=True,
        auto_remove=True,
        network_mode=first,
        read_only=True,
        tmpfs={"/tmp": "size=256m,mode=1777"},
        mem_limit=MEMORY_MIB << 20,
        memswap_limit=MEMORY_MIB << 20,
        nano_cpus=(cpus(engine.info(), app.watch.limits) or 0) * 10**9,
        pids_limit=PROCESSES,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        log_config=LogConfig(type="none"),
    )
    api.create_container(
        image,
        name=name,
        entrypoint=["python3", "-c", _BOOT],
        command=[],
        user="65534",
        working_dir="/tmp",
        environment={"HOME": "/tmp"},
        stdin_open=True,  # And not detached: so its input ends when our connection does.
        labels=engine.labels(app.watch.key),
        host_config=host,
        use_config_proxy=False,  # A proxy's address may hold a password.
    )
    for network in others:
        api.connect_container_to_network(name, network)


def _output(stream: Any, seconds: float, checkpoint: Checkpoint) -> bytes:
    output = bytearray()

    def read() -> None:
        for chunk in streams.chunks(stream):
            output.extend(chunk)
            if len(output) > MOST_BYTES:
                return

    reader = threading.Thread(target=read, name="browser", daemon=True)
    reader.start()
    until = time.monotonic() + seconds
    while reader.is_alive():
        checkpoint()
        if time.monotonic() > until:
            raise EnvironmentFault(f"The browser was stopped at its limit of {seconds:g} seconds.")
        reader.join(0.25)
    if len(output) > MOST_BYTES:
        raise EnvironmentFault("The browser answered with more than can be kept.")
    return bytes(output)


def _remove(name: str) -> None:
    api = engine.client().api
    with suppress(NotFound):
        try:
            api.remove_container(name, force=True, v=True)
        except APIError:  # It is removing itself, or has.
            api.wait(name, timeout=30, condition="removed")
