"""Runs an agent program in its container to the end, and serves its calls meanwhile."""

import base64
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from django.conf import settings as site

from benchmark.agents import container, container_files, tools
from benchmark.agents.base import AgentFault, LastingFault, OverLimit
from benchmark.agents.container import Container
from benchmark.agents.key_proxy import KeyProxy, read_call
from benchmark.agents.programs.base import Ending, Invocation, Program, Session
from benchmark.agents.settings import Settings
from benchmark.agents.tools import Tools
from benchmark.artifacts import temporary
from benchmark.artifacts.models import Artifact
from benchmark.inputs import storable

KEPT_OUTPUT_BYTES = 4 << 20


class Runner:
    def __init__(
        self,
        program: Program,
        settings: Settings,
        proxy: KeyProxy | None,
        lent: Tools | None = None,
    ) -> None:
        """With tools `lent`, the agent has those alone."""
        self._program, self._proxy, self._lent = program, proxy, lent
        self._settings = tools.with_server(settings, lent) if lent else settings
        self._output = {"stdout": bytearray(), "stderr": bytearray()}

    @contextmanager
    def run(
        self,
        message: str,
        *,
        network: bool,
        session: Session | None = None,
        artifact: Artifact | None = None,
    ) -> Iterator[tuple[Container, Ending]]:
        """Yields once the program has ended well, with its container still there."""
        program, settings = self._program, self._settings
        token = self._proxy.token if self._proxy else ""
        if self._lent:
            invocation = program.invoke_confined(settings, message, token)
            invocation.files.update(tools.server_files())
        else:
            invocation = program.invoke(settings, message, session, token)
        with container.opened(settings.image or site.AGENT_IMAGE, network=network) as box:
            with temporary.folder() as scratch, (scratch / "in.tar").open("w+b") as tar:
                container_files.pack(tar, artifact, invocation.files, program.transcript_folder)
                box.put(tar)
            ending = self._ending(self._attend(box, invocation))
            self._check_servers()
            yield box, ending

    def _attend(self, box: Container, invocation: Invocation) -> int | str:
        """Runs the agent and serves its calls. Returns its exit code, or its fatal signal."""
        seconds = self._settings.most_minutes * 60
        box.start()
        box.tell(
            "run",
            command=invocation.command,
            variables={"HOME": container.HOME, **invocation.variables},
            input=invocation.input,
            folder=container.WORKSPACE,
            user=container.USER,
            port=container.API_PORT,
            seconds=seconds + 600,
        )
        deadline = time.monotonic() + seconds
        checked = False
        while time.monotonic() < deadline:
            message = box.hear(0.2) or {"kind": ""}
            if self._proxy:
                self._proxy.stop_if_need_be()
            if self._lent:
                self._lent.checkpoint()
            checked = checked or self._check_servers()  # Early, before a whole run is paid for.
            match message["kind"]:
                case "stdout" | "stderr" as channel:
                    self._hear(channel, base64.b64decode(message["data"]))
                case "call" if self._lent and message["url"] == tools.PATH:
                    tools.serve(self._lent, read_call(message), partial(box.tell, id=message["id"]))
                case "call" if self._proxy:
                    self._proxy.take(message, box.tell)
                case "call":
                    box.tell("break", id=message["id"])
                case "unstarted":
                    raise LastingFault(f"The image cannot run the agent ({message['reason']}).")
                case "gone":
                    raise AgentFault(f"The agent's container ended early. {message['reason']}")
                case "exit":
                    code: int | str = message["code"]
                    return code
        limit = self._settings.most_minutes
        raise OverLimit(f"The agent was stopped at its limit of {limit:g} minutes.")

    def _check_servers(self) -> bool:
        """Says whether the agent had got far enough to tell."""
        leading = self._proxy.calls.leading if self._proxy else None
        if leading is None or not leading.tools:
            return False
        self._program.check_servers(self._settings, bytes(self._output["stdout"]), leading.tools)
        return True

    def _hear(self, channel: str, data: bytes) -> None:
        """Keeps the start, which names the conversation, and the end, which has the outcome."""
        kept = self._output[channel]
        kept += data
        if len(kept) > 4 * KEPT_OUTPUT_BYTES:
            kept[KEPT_OUTPUT_BYTES:-KEPT_OUTPUT_BYTES] = b"\n"

    def _ending(self, code: int | str) -> Ending:
        try:
            ending = self._program.ending(bytes(self._output["stdout"]))
            if code != 0:
                raise AgentFault("The agent failed.")
        except AgentFault as fault:
            complaint = self._output["stderr"][-1000:].decode(errors="replace").strip()
            trouble = self._proxy.last_trouble if self._proxy else ""
            said = [str(fault), f"It exited with {code}.", trouble, complaint]
            raise type(fault)(storable("\n".join(filter(None, said)))) from None
        return replace(ending, reply=storable(ending.reply))
