"""Findings, as a harness sends and reads them."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from grading.api.schemas import Page, Revision, Schema, Sent
from grading.exchange.outside import USUAL_NAME
from grading.scoring.evidence import MOST_FOR_A_CRITERION

PROBE_NAME = r"^[-A-Za-z0-9_]{1,60}$"


class NewPicture(Sent):
    file: str
    """The file name of one of the request's `pictures`."""
    caption: str = "At the end"
    """When it was taken. Two panes' pictures with one caption are shown side by side."""
    pane: Literal[1, 2] = 1
    """2 is a second person's browser."""


class NewFinding(Sent):
    finding: Literal["works", "fails", "unknown"]
    """If the harness could not tell, as when it found no control, send `unknown`."""
    why: str = ""
    """A sentence for the grader."""
    steps: Annotated[list[str], Field(max_length=MOST_FOR_A_CRITERION["steps"])] = []
    pictures: Annotated[list[NewPicture], Field(max_length=MOST_FOR_A_CRITERION["pictures"])] = []


class NewFindings(Sent):
    """JSON. Its fields are under Schemas, as `NewFindings`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"criteria": {"3": {"finding": "works"}}}]}
    )

    probe: Annotated[str, Field(pattern=PROBE_NAME)] = USUAL_NAME
    """Your name for the harness. The first findings under a name add the probe to the task."""
    criteria: Annotated[dict[str, NewFinding], Field(min_length=1)]
    """By the criterion's key."""
    mode: Literal["container", "dev"] | None = None
    """How the app was started."""
    seconds: Annotated[float, Field(ge=0, le=10**7)] | None = None
    """How long the harness took over this revision."""


class RunRevision(Revision):
    run: str
    run_id: int
    task: str
    grading: str | None
    """The grading whose correction made it, as the tables name it; null for revision 0."""


class RevisionPage(Page):
    items: list[RunRevision]


class Recorded(Schema):
    kind: str
    """`step`, `console`, `request`, `download` or `picture`."""
    text: str
    pane: int | None
    url: str | None
    """Of the picture, or of the download's text. It opens only for leads."""


class Finding(Schema):
    finding: str
    """`works`, `fails` or `unknown`."""
    why: str
    evidence: list[Recorded]


class Findings(Schema):
    """One probe's, for one revision."""

    run: str
    task: str
    revision: int
    """Its number. 0 is as delivered."""
    revision_id: int
    grading: str | None
    """The grading whose correction made the revision."""
    probe: str
    probe_kind: str
    """`script`, `agent` or `outside`."""
    model_labelled: bool
    """Whether a model made them."""
    probe_version: int
    status: str
    """Of the probe's latest work on the revision, as in the table `findings`."""
    mode: str | None
    seconds: float | None
    cost: float | None
    """An agent's, in US dollars. It is no part of the run's cost."""
    finished_at: datetime | None
    reworded: list[str]
    """The criteria that have changed since the probe was made. Graders see no finding for them."""
    criteria: dict[str, Finding]


class FindingsPage(Page):
    items: list[Findings]


class PostedFindings(Findings):
    warnings: list[str]
