"""What a harness sends. The docstrings go into the API's reference."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StringConstraints, create_model

from benchmark.studies.spend import AMOUNTS, CostSource, Spend
from grading.exchange.outside import USUAL_NAME
from grading.exchange.run_fields import FIELDS, RunField
from grading.scoring.evidence import MOST_FOR_A_CRITERION

PROBE_NAME = r"^[-A-Za-z0-9_]{1,60}$"


class Schema(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Sent(Schema):
    """A misspelt field is refused, not dropped."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


def _name(longest: int, shortest: int = 1) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=shortest, max_length=longest)


Tokens = Annotated[int, Field(ge=0, le=10**15)] | None


class Usage(Sent):
    """Four disjoint kinds of token. Leave out what is unknown: it is never taken for zero."""

    cost: Annotated[float, Field(ge=0, le=10**9)] | None = None
    """In US dollars."""
    input_tokens: Tokens = None
    """Uncached ones only."""
    output_tokens: Tokens = None
    cache_read_tokens: Tokens = None
    cache_write_tokens: Tokens = None

    def spend(self) -> Spend | None:
        spend = Spend.of([getattr(self, name) for name in AMOUNTS], CostSource.IMPORTED.value)
        return None if spend == Spend() else spend


def _pushed(field: RunField) -> Any:
    shape, longest = field.shape, field.model_field.max_length
    if longest:
        shape = Annotated[str, _name(longest, 0)]
    elif shape == dict[str, str]:
        shape = dict[Annotated[str, _name(100)], str]
    elif shape == dict[str, float]:
        shape = dict[str, StrictFloat]  # Or `true` would pass for 1.
    return shape, Field(field.default, description=f"{field.meaning}.")


class _NamedRun(Sent):
    name: Annotated[str, _name(200)]
    task: str = ""
    """The task's key. A study with one task needs none."""
    levels: dict[Annotated[str, _name(100)], Annotated[str, _name(200, 0)] | None] = {}
    """By factor. New factors and levels are created; null or a blank is unknown."""


_PUSHED = {field.name: _pushed(field) for field in FIELDS if field.pushed}
_PUSHED["agent"] = str, _PUSHED["agent"][1]  # A push holds it to the names of the agents.
_PushedFields: Any = create_model("_PushedFields", __base__=_NamedRun, **_PUSHED)


class NewRun(_PushedFields):  # type: ignore[misc]
    """JSON. Its fields are under Schemas, as `NewRun`."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"name": "high-1", "levels": {"effort": "high"}}]}
    )

    usage: Usage = Usage()
    """Of the first delivery, or the total of a final run. Without it, the transcripts' counts."""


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
