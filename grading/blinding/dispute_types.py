"""The allow-list for adjudicators. It forbids all that `types` does, and people's names."""

from dataclasses import dataclass

from grading.blinding.types import BlindLaunch


@dataclass(frozen=True)
class BlindMessage:
    number: int
    text: str
    keys: list[str]


@dataclass(frozen=True)
class BlindSide:
    """One grader's mark."""

    letter: str
    outcome: str
    label: str
    remarks: list[str]
    imported: bool
    first_delivery_only: bool
    reason: str
    note: str
    messages: list[BlindMessage]  # Those that name the criterion.
    other_messages: list[BlindMessage]
    screenshots: list[int]
    mode: str
    revision: int | None  # The one that it was made on, where that is on record.
    revisions: list[int]  # Those worth launching: that one, and any on which it failed.
    can_be_chosen: bool
    chosen: bool


@dataclass(frozen=True)
class BlindDecision:
    outcome: str
    reason: str
    own: bool


@dataclass(frozen=True)
class BlindQuestion:
    key: str
    title: str
    steps: list[str]
    passing: str
    failing: str
    layer: str
    panes: int
    version: str
    sides: list[BlindSide]
    decision: BlindDecision | None
    lapsed: bool


@dataclass(frozen=True)
class BlindDispute:
    code: str
    task_title: str
    blind: bool
    final: bool
    questions: list[BlindQuestion]
    undecided: int
    revision: int | None  # The one on show.
    revision_of: str  # The letter of the grader whose corrections made it.
    launches: list[BlindLaunch]


@dataclass(frozen=True)
class BlindDisputeRow:
    code: str
    undecided: list[str]
    decided: list[str]


@dataclass(frozen=True)
class BlindDocket:
    open: int
    settled: int
    barred: int  # Open, but of runs that the person graded.
    blind: bool
    next_code: str
