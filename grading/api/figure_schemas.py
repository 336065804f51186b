"""The fields of the figures that are promised. The commands' own code writes the replies."""

from typing import Any

from pydantic import ConfigDict

from grading.api.schemas import Schema

Interval = tuple[float, float] | None


class Figures(Schema):
    """Numbers are unrounded, rates lie in 0..1, intervals are 95% ones, and unknown is null."""

    model_config = ConfigDict(extra="allow")


class Outcomes(Figures):
    first_try: int
    after_one_correction: int
    broken: int


class LayerFailures(Figures):
    first_try_failures: int
    runs_affected: int


class Group(Figures):
    levels: dict[str, str | None]
    runs: int
    left_out: dict[str, int]
    """Runs that are not counted, by reason."""
    mean_score: float | None
    max_score: float | None
    first_try_perfect: int
    """A count of runs."""
    first_try_perfect_rate: float | None
    first_try_perfect_ci: Interval
    first_try_failures: int
    corrections: int
    median_cost: float | None
    median_output_tokens: float | None
    median_cache_read_tokens: float | None
    criteria: dict[str, Outcomes]
    layers: dict[str, LayerFailures]


class Report(Figures):
    study: str
    simulated: bool
    runs: int
    notes: list[str]
    groups: list[Group]


class RateDifference(Figures):
    difference: float | None
    """B's rate less A's."""
    ci: Interval
    p: float | None
    """Exact, and conditional on the strata."""
    p_fisher: float | None
    detectable_difference: float | None


class Ratio(Figures):
    ratio: float | None
    """B's median over A's."""
    ci: Interval


class Comparison(Figures):
    a: Group
    b: Group
    strata: int
    """Those in which both levels occur."""
    left_out: int
    confounded_with: list[str]
    first_try_perfect: RateDifference
    median_cost: Ratio


class AgreementFigures(Figures):
    runs: int
    raw: float | None
    alpha_ordinal: float | None
    alpha_first_try: float | None


class Agreement(AgreementFigures):
    criteria: dict[str, AgreementFigures]


class SmokeTest(Figures):
    status: str
    """How it ended, such as `ready` or `build-failed`, or how far it has come."""
    diagnosis: str
    telling_lines: str
    port: int | None
    environment: dict[str, Any]


class SmokedRun(SmokeTest):
    run: str
    modes: dict[str, SmokeTest]


class Smoke(Figures):
    runs: list[SmokedRun]
