"""Findings, as a harness reads them."""

from datetime import datetime

from grading.api.schemas import Page, Revision
from grading.exchange.pushed.schemas import Schema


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
