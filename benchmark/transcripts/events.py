"""What every format is read into: events to show, and a summary to count with."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

# What a program prints repeats what its session file holds.
PRINTED = ("-stream", "-json", "-exec")


class Tokens(NamedTuple):
    """The first four are disjoint. None is not reported, which is not zero."""

    input_uncached: int | None = None
    cache_read: int | None = None
    cache_write: int | None = None
    output: int | None = None
    reasoning: int | None = None  # Part of the output.
    cache_write_1h: int | None = None  # Part of the cache writes, at a higher price.
    searches: int | None = None  # Web searches that the provider ran, for a fee.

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
    cost: float | None = None  # The program's guess.
    tier: str = ""  # Words that change its rates, as in `fast`.
    effort: str = ""
    helper: bool = False  # Made beside the conversation, as to advise or to summarise.
    longest: int = 0  # Where the tokens are of several passes, the longest one's context.
    # What tells it from another file's call of the same id. A blank mark fits any.
    marks: tuple[str, ...] = ()
    gap: str = ""  # Why more was billed than these tokens.


class Total(NamedTuple):
    """The agent program's own sum, which may hold calls that the file does not show."""

    models: dict[str, Tokens]
    cost: float | None = None
    # Whether it includes earlier invocations. None: that depends on the program's version.
    running: bool | None = True
    at_least: int = 0  # Tokens that this invocation is known to have used.
    with_subagents: bool = True
    calls_before: int = 0
    firm: bool = False  # The cost is the seller's own figure, and no guess from a table.
    shares: dict[str, float] | None = None  # If the cost is wrong: the models' parts that are not.
    tier: str = ""
    searches: int = 0  # Those of this invocation, where `models` has none.
    id: str = ""  # The same in every file that repeats it, if known.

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
    # Those with files of their own, by the tool call that started each: its session, if known.
    subagents: dict[str, str] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)  # What was billed, and is in no call or total.

    @property
    def is_printed(self) -> bool:
        return self.format.endswith(PRINTED)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Summary":
        summary = cls(**fields)
        summary.calls = [
            Call._make((id, model, Tokens(*tokens), *rest, tuple(marks), gap))
            for id, model, tokens, *rest, marks, gap in fields["calls"]
        ]
        summary.totals = [
            Total({model: Tokens(*tokens) for model, tokens in models.items()}, *rest)
            for models, *rest in fields["totals"]
        ]
        return summary
