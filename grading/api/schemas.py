"""What is sent and what comes back, but for new runs, findings and figures."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field, create_model

from grading.api.errors import Code
from grading.exchange.pushed.schemas import Schema, Sent, Usage
from grading.exchange.run_fields import FIELDS


class Error(Schema):
    error: Code
    message: str
    """All of the problems, as one text."""
    problems: list[str]
    """Each names the place, the cause and the cure."""


class Page(Schema):
    total: int
    """The number of items on all pages."""
    next: str | None
    """The address of the next page; null on the last."""


class NewName(Sent):
    name: str


class Loss(Schema):
    counts: dict[str, int]
    """How many go of each kind, such as `runs` and `submitted_gradings`."""


class NewResult(Sent):
    """JSON. Its fields are under Schemas, as `NewResult`."""

    asked_of: int
    """The id of the revision that was given to the agent."""
    reply: Annotated[str, Field(max_length=50_000)] = ""
    """The agent's last message. Graders read it, masked, only if the study allows."""
    usage: Usage = Usage()
    """Of this correction alone. Without it, what the transcripts add counts."""


class Standing(Schema):
    slug: str
    name: str
    simulated: bool
    roles: list[str]
    sealed: bool


class Me(Schema):
    username: str
    studies: list[Standing]


class Criterion(Schema):
    key: str
    title: str
    layer: str
    weight: float


class Outcome(Schema):
    key: str
    """As the table `marks` gives it."""
    label: str
    points: float
    """Before a criterion's weight."""


class Task(Schema):
    key: str
    title: str
    specification: str
    criteria: list[Criterion]
    scale: str | None
    """`first-try`, `pass-partial-fail` or `pass-fail`; null for a scale of the rubric's own."""
    outcomes: list[Outcome]
    """The best comes first."""
    has_corrections: bool
    """If not, its runs are graded as delivered."""


class Study(Schema):
    slug: str
    name: str
    description: str
    simulated: bool
    route: str
    """How corrections reach the agent: `recorded`, `relay` or `automatic`."""
    tasks: list[Task]
    factors: dict[str, list[str]]
    """The levels of each."""
    batches: list[str]
    measures: list[str]
    """The names of the numbers that came with its runs."""
    measure: str | None
    """The main measure, if a lead has chosen one."""


class Revision(Schema):
    id: int
    number: int
    """0 is as delivered."""
    digest: str
    """The same for the same files, however they were packed."""
    url: str
    """Of the artifact, as a zip."""


class Transcript(Schema):
    id: int
    name: str
    size: int
    sha256: str
    url: str


class _StoredRun(Schema):
    id: int
    name: str
    task: str
    levels: dict[str, str]


_READ: dict[str, Any] = {
    field.name: (field.shape, Field(description=f"{field.meaning}."))
    for field in FIELDS
    if field.read_by_api
}
_ReadFields: Any = create_model("_ReadFields", __base__=_StoredRun, **_READ)


class Run(_ReadFields):  # type: ignore[misc]
    revision: Revision | None
    """Revision 0; null for a run with no artifact."""
    transcripts: list[Transcript]
    """Of the first delivery."""
    created_at: datetime


class RunPage(Page):
    items: list[Run]


class PushedRun(Run):
    warnings: list[str]


class Correction(Schema):
    id: int
    state: str
    """`sent` while it waits, then `answered` or `withdrawn`."""
    message: str
    """To give to the agent as it is."""
    criteria: list[str]
    run: Run
    asked_of: Revision | None
    """The files to correct."""
    conversation: list[Transcript]
    """The latest transcripts of this grading's line of revisions, to resume from."""
    result: Revision | None
    taken_up_by: str | None
    fault: str | None
    """Why the automatic route handed it over, if it did."""
    sent_at: datetime | None


class CorrectionPage(Page):
    items: list[Correction]


class AnsweredCorrection(Correction):
    warnings: list[str]


class Column(Schema):
    name: str
    meaning: str
    type: str
    """`text`, `integer`, `number`, `boolean` or `time`."""


class Table(Schema):
    name: str
    description: str
    columns: list[Column]


class Tables(Schema):
    tables: list[Table]
    formats: list[str]


class RowPage(Page):
    columns: list[str]
    items: list[dict[str, str | int | float | bool | None]]
