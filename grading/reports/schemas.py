"""The JSON of `report`, `compare` and `agreement`, which the API serves and describes too.

Class names are the API's components, and fields keep their order. Both are a promise: add to them,
and never rename or drop one.
"""

import json
from typing import Annotated

from pydantic import BaseModel, ConfigDict, WithJsonSchema

# A plain `float` would print a whole number of tokens as 4321.0.
Number = Annotated[int | float, WithJsonSchema({"type": "number"})]
Interval = tuple[Number, Number] | None


class Figures(BaseModel):
    """Numbers are unrounded, rates lie in 0..1, intervals are 95% ones, and unknown is null."""

    # We write no field that is not described, but a reader must expect later versions to add some.
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"additionalProperties": True},
        use_attribute_docstrings=True,
    )

    def as_json(self) -> str:
        return json.dumps(self.model_dump(exclude_unset=True), indent=2)


class OfStudy(Figures):
    study: str
    """Its slug."""
    simulated: bool


class Outcomes(Figures):
    first_try: int
    after_one_correction: int
    broken: int


class LayerFailures(Figures):
    first_try_failures: int
    runs_affected: int


class MeanCost(Figures):
    runs: int
    """Those where both parts are known."""
    delivery: Number
    corrections: Number


class MeanRating(Figures):
    mean: Number | None
    runs: int


class MeasureFigures(Figures):
    runs: int
    """Those with a value."""
    mean: Number | None
    median: Number | None
    tasks: int
    ci: Interval
    """Of the mean."""


class Group(Figures):
    levels: dict[str, str | None]
    runs: int
    left_out: dict[str, int]
    """Runs that are not counted, by reason."""
    contradicted: dict[str, int]
    """Runs whose level was not what ran, and so counts as unknown, by factor."""
    open_disputes: int
    decisions: int
    unblinded_runs: int
    mean_score: Number | None
    max_score: Number | None
    mean_score_share: Number | None
    first_try_perfect: int
    """A count of runs."""
    first_try_perfect_rate: Number | None
    first_try_perfect_ci: Interval
    first_try_failures: int
    failures_of_incomplete_runs: int
    """These are in `first_try_failures`, though their runs are not in `runs`."""
    worked_in_the_end: int
    corrections: int | None
    """Null on a scale that has none."""
    runs_with_corrections_inferred: int
    runs_with_cost: int
    median_cost: Number | None
    median_cost_ci: Interval
    median_delivery_cost: Number | None
    runs_with_cost_not_comparable: int
    cost_per_first_try_perfect: Number | None
    cost_per_first_try_perfect_ci: Interval
    mean_cost: MeanCost | None
    median_input_tokens: Number | None
    median_output_tokens: Number | None
    median_cache_read_tokens: Number | None
    median_cache_write_tokens: Number | None
    ratings: dict[str, MeanRating]
    criteria: dict[str, Outcomes | dict[str, int]]
    """On any scale but the default, the counts are by the outcome's key."""
    layers: dict[str, LayerFailures]
    blocked: dict[str, int]
    """By criterion, the broken marks that another criterion's failure caused."""
    points_share: Number | None
    """All points earned over all points possible."""
    measures: dict[str, MeasureFigures]
    """By name, for each measure of which some run in the report has a value."""
    places: dict[str, int] | None = None
    """Only in a report: its place under each counting rule."""


class Guesses(Figures):
    factor: str
    right: int
    wrong: int
    no_idea: int
    right_by_chance: Number
    beat_chance: bool
    index: Number | None
    """James's: 0 if every guess is right, 0.5 at chance, and 1 if nobody has any idea."""
    index_ci: Interval


class Blinding(Figures):
    """Counts are of submitted gradings."""

    blind: int
    unblinded: int
    imported: int
    could_tell: int
    handled_identifying_material: int
    guesses: list[Guesses]


class SmokeSummary(Figures):
    """Counts are of runs."""

    tested: int
    failed: int
    diagnoses: dict[str, int]


class SmokeRecord(Figures):
    """How the smoke test did, by the graders' marks."""

    runs: int
    caught: int
    missed: int
    false_alarms: int
    rightly_passed: int
    catch_rate: Number | None
    catch_rate_ci: Interval
    false_alarm_rate: Number | None
    false_alarm_rate_ci: Interval
    failures_in_reach: int
    failures_caught: int
    left_out: dict[str, int]


class WithinReach(Figures):
    criteria: list[str]
    first_try_failures: int
    share: Number | None
    """Of all first-try failures."""
    runs_affected: int
    first_try_perfect_at_best: int
    """A count of runs, had all these failures been mended."""
    first_try_perfect_at_best_ci: Interval


class Named(Figures):
    name: str


class Check(WithinReach, Named):  # A later base's fields come first.
    only_this_check: int
    smoke: SmokeRecord | None


class ProbeCounts(Figures):
    """Findings on the delivery, set against the marks of people who could not see them."""

    runs: int
    failures: int
    """Caught, missed and unknown together."""
    caught: int
    missed: int
    unknown_on_failures: int
    false_alarms: int
    agreed_passes: int
    unknown_on_passes: int
    catch_rate: Number | None
    """Of all `failures`, so that an unknown lowers it."""
    catch_rate_ci: Interval
    too_few_failures: bool
    """If so, only the catch rate's interval is worth reading."""
    failures_needed: int
    runs_needed: int | None
    false_alarm_rate: Number | None
    """Of the false alarms and agreed passes."""
    false_alarm_rate_ci: Interval


class OfLevels(Figures):
    levels: dict[str, str | None]


class ProbeConfiguration(ProbeCounts, OfLevels):
    runs_wrong: int
    """Those with a miss or a false alarm."""
    runs_answered: int
    """Those with a finding that is not unknown."""
    wrong_rate: Number | None
    wrong_rate_ci: Interval


class ProbeSample(ProbeCounts):
    once_started: ProbeCounts
    """Without the criteria of the environment layer, which a smoke test answers."""
    criteria: dict[str, ProbeCounts]
    checks: dict[str, ProbeCounts]
    """Within each check's reach."""
    configurations: list[ProbeConfiguration]
    p_configurations: Number | None
    """Tests whether they all have the same wrong rate."""
    marks_left_out: dict[str, int]
    runs_marked_before_the_probe: int
    """Marked before it was last changed, so that it may be fitted to them."""
    runs_of_an_earlier_version: int
    runs_in_dispute: int
    """Another grader failed what it and the primary grading passed, and nobody has decided."""
    runs_final: int


class ProbeTrust(Figures):
    name: str
    kind: str
    model_labelled: bool
    tasks: list[str]
    shown: bool
    hidden: dict[str, str]
    """The criteria that are hidden after a miss: `waiting` for a lead, or `decided`."""
    cost: Number | None
    """An agent's, for its findings of these runs. It is in no run's cost."""
    runs_with_cost: int
    spent: Number | None
    """An agent's, in the whole study, with trials and repeats."""
    left_out: dict[str, int]
    """Runs that are in neither sample, by reason."""
    withheld: ProbeSample
    """The random sample of runs that were graded with the findings withheld."""
    other: ProbeSample
    """Runs whose marks were imported, or claimed while graders had no probe."""
    notes: list[str]


class Checks(Figures):
    first_try_failures: int
    blocked: int
    any_check: WithinReach
    no_check: WithinReach
    each: dict[str, Check]
    probes: dict[str, ProbeTrust] | None = None
    """Only if these runs' tasks have a probe."""


class GradedOneWay(Figures):
    runs: int
    runs_timed: int
    median_minutes: Number | None
    median_minutes_ci: Interval
    runs_blind: int
    mean_failed: Number | None
    """Criteria per run, in `runs_blind`. Blocked ones do not count."""


class Assistance(Figures):
    """What graders were shown of a probe's findings."""

    marks: int
    assisted_marks: int
    withheld_share_planned: Number
    withheld_share: Number | None
    shown: GradedOneWay
    withheld: GradedOneWay
    failed_difference: Number | None
    """`mean_failed` with the findings shown, less that with them withheld."""
    failed_difference_ci: Interval
    p: Number | None
    notes: list[str]


class MinutesPerCorrection(Figures):
    """Means, over the corrections that were timed."""

    corrections: int
    writing: Number | None
    rechecking: Number | None
    waiting: Number | None


class Report(OfStudy):
    runs: int
    left_out: dict[str, int]
    deleted_graded_runs: int
    """Of the whole study, whatever the filter."""
    by: list[str]
    where: dict[str, list[str | None]]
    without: list[str]
    seed: int
    notes: list[str]
    blinding: Blinding
    groups: list[Group]
    smoke: SmokeSummary
    checks: Checks
    minutes_per_correction: MinutesPerCorrection
    measure: str
    """The one that the groups are ranked by."""
    assistance: Assistance | None = None
    """Only in a study that has had a probe."""
