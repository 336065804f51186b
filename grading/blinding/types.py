"""The allow-list: everything that a grader's pages, fragments and sockets are built from.

None of these types may hold a configuration, a run's name or id, a path, a cost, a token count,
an agent's timing, or a model instance through which a template could reach one.
"""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class BlindOutcome:
    """Like a criterion's wording, it is the same for every run of a task."""

    key: str
    label: str
    tone: str


@dataclass(frozen=True)
class BlindCriterion:
    key: str
    title: str
    steps: tuple[str, ...]
    passing: str
    failing: str
    layer: str
    mode: str
    panes: int
    version: int
    outcome: str
    state: str  # The outcome's tone, or for one in between: "failing", "blocked" or "".
    remark: str  # Where it stands, in words.
    reason: str
    note: str
    screenshots: tuple[tuple[str, int, str], ...]  # The grading's code, a number and a digest.
    locked: bool  # The grading was reopened for other criteria.
    needs_attention: bool
    invites_recheck: bool
    can_block: bool
    would_block: tuple[str, ...]  # Its dependents that are not judged yet.
    needs_message: bool  # To be marked after one correction.
    needs_reason: bool  # To be marked broken.
    draft: int | None  # The number of a draft that names it.


@dataclass(frozen=True)
class BlindRating:
    key: str
    title: str
    guidance: str
    value: int | None


@dataclass(frozen=True)
class BlindCorrection:
    number: int
    version: int
    message: str
    keys: list[str]
    state: str
    state_label: str
    reply: str  # Masked, and blank unless the study shows it.
    recorded: bool
    revision: int | None
    transcripts: int
    can_withdraw: bool
    can_attach_artifact: bool


@dataclass(frozen=True)
class BlindLaunch:
    mode: str
    status: str
    starts: int
    contained: bool
    lost_data: bool
    diagnosis: str
    telling_lines: str
    suggestion: str  # A draft correction, where the failure is the artifact's.
    pane_paths: tuple[str, ...]
    is_running: bool  # It can be looked at, which some that have failed can.
    service_pages: tuple[tuple[str, str], ...]  # A mail catcher's, say: its name and its path.


@dataclass(frozen=True)
class BlindGrading:
    code: str
    task_title: str
    state_label: str
    locked: bool
    calibration: bool
    preview: bool
    outcomes: tuple[BlindOutcome, ...]  # The best first.
    has_corrections: bool
    first_delivery_only: bool
    could_tell: str
    blind: bool
    recorded: bool
    records_evidence: bool
    findings_withheld: bool
    revision: int
    round: int
    criteria: list[BlindCriterion]
    ratings: list[BlindRating]
    corrections: list[BlindCorrection]
    rubric_version: str  # An open page that has another must load again.
    reopened: bool  # For added criteria only.
    marked: int
    drafts: int
    waiting: bool
    why_not_send: str
    why_not_submit: str


@dataclass(frozen=True)
class BlindEntry:
    """A piece of the grader's own evidence, masked."""

    id: str
    kind: str
    pane: int
    criterion: str
    round: int
    text: str
    at: datetime
    number: int | None  # None if it is not stored.
    name: str  # A download's, like the content.
    content: str | None


@dataclass(frozen=True)
class BlindPicture:
    address: str
    person: str  # Only where there were two to tell apart.


@dataclass(frozen=True)
class BlindMoment:
    caption: str
    pictures: list[BlindPicture]


@dataclass(frozen=True)
class BlindStep:
    kind: str
    pane: int
    text: str
    name: str = ""  # A download's, like the start of its content and the address of all of it.
    content: str = ""
    address: str = ""

    @property
    def is_table(self) -> bool:
        return self.name.lower().endswith((".csv", ".tsv"))


@dataclass(frozen=True)
class BlindFinding:
    """It has nothing of the probe itself: no name, agent, time or log."""

    key: str
    result: str
    why: str
    label: str  # Says so if a model made it.
    mode: str
    receipt: str  # The page hands it in with the mark.
    name: str  # By which the page has it kept as the mark's evidence.
    moments: list[BlindMoment]
    steps: list[BlindStep]
    steps_left_out: int
    change: str  # After a correction: "regression", "repair", "doubt" or "".
    before: BlindMoment | None  # The probe's last pictures from before that change.
    compared: BlindMoment | None  # One of `moments`, which is shown with the last.

    @property
    def has_two_people(self) -> bool:
        return any(step.pane > 1 for step in self.steps)

    @property
    def download(self) -> BlindStep | None:
        return next((step for step in reversed(self.steps) if step.address), None)


@dataclass(frozen=True)
class BlindFindings:
    revision: int
    round: int
    is_working: bool
    findings: list[BlindFinding]
    looks: list[BlindMoment]
    groundwork: dict[str, dict[str, str]]  # By key, the titles of those that must be done first.


@dataclass(frozen=True)
class BlindDocument:
    number: int
    name: str
    html: str = ""


@dataclass(frozen=True)
class BlindRow:
    code: str
    state: str
    state_label: str
    marked: int
    criteria: int
    corrections: int | None  # None on a scale that has none.
    began: datetime


@dataclass(frozen=True)
class BlindQueue:
    submitted: int
    unfinished: int
    waiting: int
    unclaimed: int
    held_by_others: int
    due_later: int
    debrief_due: bool
    blind: bool
    would_be_sealed: bool
    has_corrections: bool = True
    records_evidence: bool = False


@dataclass(frozen=True)
class BlindFeedback:
    key: str
    title: str
    own: BlindOutcome
    known: BlindOutcome
    why: str


@dataclass(frozen=True)
class BlindDebrief:
    code: str
    factor: str
    choices: list[str]  # Every level of the factor, whichever the run has.
    feedback: list[BlindFeedback]

    @property
    def agreed(self) -> int:
        return sum(row.own == row.known for row in self.feedback)
