"""The container that an agent works in, and the line to the supervisor inside it."""

import base64
import json
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from docker.errors import NotFound
from docker.types import LogConfig
from docker.utils.socket import SocketError, frames_iter

from benchmark.agents.base import AgentFault, LastingFault, NotSetUp
from benchmark.artifacts.limits import ARTIFACT_LIMITS
from benchmark.jobs import workers
from benchmark.jobs.registry import handler
from benchmark.sandbox.diagnose.failures import EnvironmentFault
from benchmark.sandbox.runtimes import engine, streams

Message = dict[str, Any]

USER = 1000
# Fixed, since some programs find a conversation only from the folder that it began in.
WORKSPACE = "/workspace"
HOME = "/home/agent"
API_PORT = 47_811
API_URL = f"http://127.0.0.1:{API_PORT}"
MEMORY_MIB = 4096
PROCESSES = 2048
# Not the sandbox's key label: what has that and belongs to no launch is reclaimed.
HOLDER_LABEL = "firsttry.agent-of"

_HERE = Path(__file__).resolve().parent
_LONGEST_LINE = 128 << 20


def build_command() -> str:
    packaged = _HERE / "deploy" / "agent.Dockerfile"
    dockerfile = packaged if packaged.exists() else _HERE.parents[1] / "deploy" / packaged.name
    return f"docker build -t {settings.AGENT_IMAGE} - < {dockerfile}"


class Container:
    def __init__(self, container_id: str, image_id: str, stream: Any) -> None:
        self.image_id = image_id
        self._id, self._stream = container_id, stream
        self._sending = threading.Lock()
        # Bounded, so that an agent that floods its output waits for us.
        self._heard: queue.Queue[Message] = queue.Queue(64)
        self._closed = threading.Event()

    def put(self, tar: IO[bytes]) -> None:
        engine.client().api.put_archive(self._id, "/", tar)

    def start(self) -> None:
        engine.client().api.start(self._id)
        threading.Thread(target=self._listen, name="agent-output", daemon=True).start()

    def tell(self, kind: str, **fields: Any) -> None:
        """Any thread may. If the container is gone, `hear` says so."""
        if isinstance(fields.get("data"), bytes):
            fields["data"] = base64.b64encode(fields["data"]).decode()
        line = json.dumps({"kind": kind, **fields}).encode() + b"\n"
        with self._sending, suppress(OSError):
            streams.write(self._stream, line)

    def hear(self, seconds: float) -> Message | None:
        try:
            return self._heard.get(timeout=seconds)
        except queue.Empty:
            return None

    def fetch(self, path: str, target: Path) -> bool:
        """Saves a folder as a tar archive, and says whether it was there."""
        try:
            chunks, _ = engine.client().api.get_archive(self._id, path)
        except NotFound:
            engine.client().api.inspect_container(self._id)  # Raises if it is all gone.
            return False
        with target.open("wb") as copy:
            for chunk in chunks:
                copy.write(chunk)
                if copy.tell() > 2 * ARTIFACT_LIMITS.size:
                    raise LastingFault(f"The agent left more in {path} than can be kept.")
        return True

    def close(self) -> None:
        self._closed.set()
        streams.close(self._stream)

    def _listen(self) -> None:
        pending, complaints = bytearray(), b""
        with suppress(OSError, ValueError, SocketError, AttributeError):
            for channel, data in frames_iter(self._stream, tty=False):  # type: ignore[no-untyped-call]
                if channel != 1:
                    complaints = (complaints + data)[-1000:]
                    continue
                pending += data
                if b"\n" in data:
                    *lines, pending = pending.split(b"\n")
                    for line in lines:
                        self._pass_on(json.loads(line))
                if len(pending) > _LONGEST_LINE:
                    break
        self._pass_on({"kind": "gone", "reason": complaints.decode(errors="replace").strip()})

    def _pass_on(self, message: Message) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                return self._heard.put(message, timeout=0.5)
        return None


@contextmanager
def opened(image_name: str, *, network: bool) -> Iterator[Container]:
    """A container, not yet started. The engine's errors inside the block become faults."""
    image_id = find_image(image_name)
    try:
        with engine.faults():
            container_id = _create(image_id, network)
            try:
                stream = streams.attach(container_id, "stdin", "stdout", "stderr")
                container = Container(container_id, image_id, stream)
                try:
                    yield container
                finally:
                    container.close()
            finally:
                engine.remove_container(container_id)
    except EnvironmentFault as fault:
        raise _as_agent_fault(fault) from fault


def find_image(name: str) -> str:
    """Its id."""
    try:
        image = engine.find_image(name)
    except EnvironmentFault as fault:
        raise _as_agent_fault(fault) from fault
    if image is None:
        cure = f"`{build_command()}`" if name == settings.AGENT_IMAGE else "docker build"
        where = ", where the worker runs" if settings.TEAM else ""
        raise NotSetUp(f"The image {name} is not here. Make it with {cure}{where}.")
    return str(image["Id"])


def _as_agent_fault(fault: EnvironmentFault) -> AgentFault:
    return AgentFault(" ".join([fault.diagnosis, *fault.lines]))


def _create(image_id: str, network: bool) -> str:
    api = engine.client().api
    host = api.create_host_config(
        init=True,
        auto_remove=True,
        network_mode="bridge" if network else "none",
        mem_limit=MEMORY_MIB << 20,
        memswap_limit=MEMORY_MIB << 20,
        pids_limit=PROCESSES,
        shm_size=512 << 20,  # A browser tool crashes in the default 64 MiB.
        cap_drop=["ALL"],
        cap_add=["SETUID", "SETGID", "KILL", "DAC_OVERRIDE"],  # The supervisor's, not the agent's.
        security_opt=["no-new-privileges"],
        log_config=LogConfig(type="none"),
    )
    created = api.create_container(
        image_id,
        entrypoint=["node", "-e", (_HERE / "supervisor.js").read_text(encoding="utf-8")],
        command=[],
        user="0",
        working_dir="/",
        hostname="agent",
        stdin_open=True,  # And not detached: so its input ends when our connection does.
        labels=engine.own_labels() | {HOLDER_LABEL: workers.this_process()},
        host_config=host,
        use_config_proxy=False,  # A proxy's address may hold a password.
    )
    return str(created["Id"])


@handler("agents.remove-strays", queue="upkeep", every=600, on_each_worker=True)
def remove_strays() -> None:
    """For a worker that was killed between making a container and starting it."""
    with suppress(EnvironmentFault), engine.faults():
        ours = {"label": [*engine.ours()["label"], HOLDER_LABEL]}
        for container in engine.client().api.containers(all=True, filters=ours):
            if workers.has_ended(container["Labels"][HOLDER_LABEL]):
                engine.remove_container(container["Id"])
