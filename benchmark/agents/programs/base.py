"""What it takes to run one agent program, and to read its answer."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from benchmark.agents.base import AgentFault
from benchmark.agents.providers import PROVIDERS, Provider
from benchmark.agents.settings import Settings
from benchmark.artifacts import blobs
from benchmark.artifacts.intake import StoredFile

Record = dict[str, Any]

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class Session:
    """A conversation in the program's own file, which alone is enough to resume it."""

    id: str
    file: StoredFile
    others: Sequence[StoredFile] = ()  # Its subagents' files.


@dataclass(frozen=True)
class Invocation:
    command: list[str]
    input: str
    variables: dict[str, str]
    files: dict[str, str | StoredFile] = field(default_factory=dict)  # By path in the home folder.


@dataclass(frozen=True)
class Ending:
    reply: str
    session_id: str = ""


class Program:
    """The message goes to standard input, so that no shell and no option parser ever sees it."""

    provider = ""
    transcript_folder = ""  # In the home folder.
    needs_session = True

    def provider_for(self, settings: Settings) -> Provider | None:
        return PROVIDERS.get(self.provider or settings.provider)

    def invoke(
        self, settings: Settings, message: str, session: Session | None, token: str
    ) -> Invocation:
        raise NotImplementedError

    def invoke_confined(self, settings: Settings, message: str, token: str) -> Invocation:
        """With no tools but those of its MCP servers, as far as the program allows."""
        return self.invoke(settings, message, None, token)

    def ending(self, output: bytes) -> Ending:
        """Raises AgentFault unless the output shows a turn that ended well."""
        raise NotImplementedError

    def check_servers(self, settings: Settings, output: bytes, offered: Sequence[str]) -> None:
        """Raises LastingFault if the program has gone on without one of its MCP servers.

        That would be another configuration than the one on record.
        """

    def identify(self, record: Record) -> tuple[Any, bool] | None:
        """From a record that opens a session file: its id, and whether it is a subagent's."""
        raise NotImplementedError

    def opening(self, file: StoredFile) -> Iterator[Record]:
        with blobs.path_of(file.blob).open("rb") as content:
            for line in islice(iter(lambda: content.readline(4 << 20), b""), 200):
                yield from records(line)

    def session_in(self, files: Sequence[StoredFile], wanted: str = "") -> Session | None:
        """Of several sessions, the largest: a restarted one is a stub beside the real one."""
        sessions, others = [], []
        for file in files:
            if found := next(filter(None, map(self.identify, self.opening(file))), None):
                session_id, is_subagent = found
                if is_subagent:
                    others.append(file)
                # The id goes into a path and a command.
                elif _UUID.fullmatch(str(session_id)) and wanted in ("", session_id):
                    sessions.append(Session(session_id, file, others))
        return max(sessions, key=lambda session: session.file.size, default=None)


def records(output: bytes) -> Iterator[Record]:
    for line in output.split(b"\n"):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(record, dict):
            yield record


def last(found: Sequence[Record], kind: str) -> Record:
    return next((record for record in reversed(found) if record.get("type") == kind), {})


def unfinished(said: Any) -> AgentFault:
    said = said.get("message", said) if isinstance(said, dict) else said
    return AgentFault(
        f"The agent did not finish its turn{f': {str(said)[:1000]}' if said else '.'}"
    )
