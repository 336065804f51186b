"""What every format is read into: events to show, and a summary to count with."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple


class Tokens(NamedTuple):
    """The first four are disjoint. None is not reported, which is not zero."""

    input_uncached: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None  # Part of the output.
    cache_write_1h: int | None = None  # Part of the cache writes, at a higher price.

    @property
    def known(self) -> bool:
        return self[:4] != (None, None, None, None)

    @property
    def context(self) -> int:
        """All that the model was given to read."""
        return (self.input_uncached or 0) + (self.cache_read or 0) + (self.cache_write or 0)

    @property
    def total(self) -> int:
        return self.context + (self.output or 0)


def add_up(parts: Iterable[Tokens]) -> Tokens:
    """A call may say nothing of a cache. If it lacks input or output, the sum would be too low."""
    sums = {}
    known = [part for part in parts if part.known]
    for position, kind in enumerate(Tokens._fields):
        given = [count for part in known if (count := part[position]) is not None]
        if given and (len(given) == len(known) or kind not in ("input_uncached", "output")):
            sums[kind] = sum(given)
    return Tokens(**sums)


class Kind(StrEnum):
    PROMPT = "prompt"
    REPLY = "reply"
    THINKING = "thinking"
    TOOL_CALL = "tool-call"
    TOOL_RESULT = "tool-result"
    CONTEXT = "context"  # Put in by the agent program: instructions, summaries, notices.
    ERROR = "error"
    TEXT = "text"  # A part of a file in no known format.


@dataclass(frozen=True)
class Event:
    number: int  # From 1. A tool's result has the number of its call.
    kind: Kind
    text: str
    tool: str = ""
    images: tuple[str, ...] = ()  # In base64, and not yet checked.
    failed: bool = False
    subagent: bool = False


class Call(NamedTuple):
    """One response of a model. Its id is the same in every file that repeats it."""

    id: str
    model: str
    tokens: Tokens
    event: int = 0  # The number of the first event that it made.
    at: str = ""
    subagent: bool = False
    cost: float | None = None


class Total(NamedTuple):
    """The agent program's own sum, which may hold calls that the file does not show."""

    models: dict[str, Tokens]
    cost: float | None = None
    # Whether it includes earlier invocations. None: that depends on the program's version.
    running: bool | None = True
    at_least: int = 0  # Tokens that this invocation is known to have used.
    with_subagents: bool = True
    calls_before: int = 0

    @property
    def size(self) -> int:
        return sum(tokens.total for tokens in self.models.values())


@dataclass
class Summary:
    """One file."""

    format: str
    session: str = ""  # A subagent's file names its parent's, where it knows it.
    subagent: bool = False
    continues: bool = False  # It takes up a conversation whose start is in another file.
    agent_version: str = ""
    started_at: str = ""
    named_model: str = ""  # The model that the program said it would use.
    events: int = 0
    prompts: int = 0
    replies: int = 0
    damaged_lines: int = 0
    unknown_records: int = 0
    tools: dict[str, str] = field(default_factory=dict)  # Each call's tool, by the call's id.
    calls: list[Call] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Summary":
        summary = cls(**fields)
        summary.calls = [
            Call(id, model, Tokens(*tokens), *rest) for id, model, tokens, *rest in fields["calls"]
        ]
        summary.totals = [
            Total({model: Tokens(*tokens) for model, tokens in models.items()}, *rest)
            for models, *rest in fields["totals"]
        ]
        return summary
