"""One turn of an agent: it gets a message and a copy of the files, and gives back both anew."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from django.conf import settings as site
from django.utils.module_loading import import_string

from benchmark.agents import container, container_files
from benchmark.agents.base import Agent, AgentFault, LastingFault, Request
from benchmark.agents.calls import Call
from benchmark.agents.container import Container
from benchmark.agents.key_proxy import KeyProxy
from benchmark.agents.meter import Meter
from benchmark.agents.programs import PROGRAMS
from benchmark.agents.programs.base import Session
from benchmark.agents.running import Runner
from benchmark.agents.sent import CallLog, Row
from benchmark.agents.settings import Settings, read
from benchmark.artifacts import blobs, store, temporary
from benchmark.artifacts.blobs import DamagedFile
from benchmark.artifacts.intake import StoredFile, read_delivery
from benchmark.artifacts.models import Artifact
from benchmark.inputs import BadInput
from benchmark.studies.models import Study
from benchmark.studies.spend import Spend
from benchmark.transcripts.prices import PriceList

# All agents get the same opening, which also keeps a message's first word from being a command.
OPENING = "Reviewer feedback:\n\n"


@dataclass(frozen=True)
class Ask:
    agent: str
    settings: dict[str, Any]
    message: str
    study: Study | None
    artifact: Artifact | None = None  # With none, this is a first attempt.
    conversation: Sequence[StoredFile] = ()
    most_dollars: float | None = None


@dataclass(frozen=True)
class Turn:
    reply: str
    artifact: Artifact | None
    transcripts: Sequence[StoredFile]  # The whole conversation, earlier turns included.
    spend: Spend | None = None  # This turn's, where the transcripts are not the way to know it.
    metered: Spend | None = None  # What the key proxy saw of this turn.
    agent_version: str = ""
    tools: list[str] = field(default_factory=list)
    system_prompt: str = ""
    removed: str = ""  # For `Revision.removed`.
    sent: Sequence[Row] = ()


def take(ask: Ask) -> Turn:
    """Blocks until the agent is done. Raises AgentFault, and no row has then been changed."""
    with temporary.folder() as folder:
        try:
            if ask.agent in site.AGENTS:
                return _take_here(ask, folder)
            return _Contained(ask, read(ask.agent, ask.settings), folder).take()
        except (BadInput, DamagedFile) as error:
            raise LastingFault(str(error)) from error


def _take_here(ask: Ask, workspace: Path) -> Turn:
    if ask.artifact:
        store.check_out(ask.artifact, workspace)
    agent: Agent = import_string(site.AGENTS[ask.agent])()
    reply = agent.correct(Request(workspace, ask.message, ask.settings))
    delivery = read_delivery(workspace)
    transcripts = list(delivery.transcripts)
    if (content := reply.transcript) is not None:
        transcripts.append(StoredFile("transcript.json", blobs.put(content), len(content)))
    return Turn(reply.text, delivery.artifact, transcripts, reply.spend, removed=delivery.removed)


class _Contained:
    def __init__(self, ask: Ask, settings: Settings, scratch: Path) -> None:
        self._ask, self._settings, self._scratch = ask, settings, scratch
        self._program = PROGRAMS[ask.agent]
        self._provider = self._program.provider_for(settings)
        limits = (limit for limit in (settings.most_dollars, ask.most_dollars) if limit is not None)
        prices = PriceList(ask.study.prices.all() if ask.study else ())
        local = bool(self._provider and self._provider.is_local_model())
        self._meter = Meter(min(limits), prices, local=local)
        self._calls = CallLog(known=bool(self._program.provider))

    def take(self) -> Turn:
        try:
            return self._take()
        except (BadInput, DamagedFile) as error:
            raise LastingFault(str(error), self._meter.spend) from error
        except AgentFault as fault:
            fault.spend = self._meter.spend
            raise

    def _take(self) -> Turn:
        ask, program, settings = self._ask, self._program, self._settings
        before = program.session_in(ask.conversation)
        if ask.artifact and program.needs_session and before is None:
            raise LastingFault(f"The run has no session file of {ask.agent} to resume.")
        message = OPENING + ask.message if ask.artifact else ask.message
        with ExitStack() as stack:
            proxy = None
            if self._provider:
                proxy = KeyProxy(self._provider, self._meter, self._calls, network=settings.network)
                stack.enter_context(closing(proxy))
            work = Runner(program, settings, proxy).run(
                message, network=settings.network, session=before, artifact=ask.artifact
            )
            box, ending = stack.enter_context(work)
            if before and ending.session_id != before.id:
                raise LastingFault(
                    "The agent began a new conversation instead of resuming its own."
                )
            transcripts = self._fetch_conversation(box, before, ending.session_id)
            workspace = self._scratch / "workspace.tar"
            found = box.fetch(container.WORKSPACE, workspace)
        delivery = read_delivery(workspace, "The agent's workspace") if found else None
        metered = self._meter.spend if self._provider else None
        leading = self._calls.leading or Call("", {}, b"")
        version = re.search(r"/(\d+\.\d+[\w.-]*)", leading.user_agent) if program.provider else None
        return Turn(
            ending.reply,
            delivery.artifact if delivery else None,
            transcripts,
            spend=None if program.needs_session else metered,
            metered=metered,
            agent_version=version[1] if version else f"image {box.image_id[7:19]}",
            tools=list(leading.tools),
            system_prompt=leading.system_prompt,
            sent=self._calls.rows,
            removed=delivery.removed if delivery else "",
        )

    def _fetch_conversation(
        self, box: Container, before: Session | None, session_id: str
    ) -> list[StoredFile]:
        program, archive = self._program, self._scratch / "transcripts.tar"
        found = box.fetch(f"{container.HOME}/{program.transcript_folder}", archive)
        files = container_files.store_folder(archive) if found else []
        if not program.needs_session:
            return files
        # A program may leave the file that we gave it as it was, and go on in a new one.
        written = [file for file in files if not before or file.blob != before.file.blob]
        after = program.session_in(written, session_id)
        if after is None:
            raise AgentFault("The agent left no session file, so its work could not be resumed.")
        if before is None:
            return [after.file, *after.others]
        return [replace(after.file, name=before.file.name), *before.others, *after.others]
