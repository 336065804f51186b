"""The words for probes, their samples and their figures."""

from benchmark.probes.agent_settings import MODEL_LABELLED
from benchmark.stats.shares import Share
from grading.reports.render.wording import NOTHING, percent, rate_range
from grading.reports.trust.data import ProbeTrust
from grading.reports.trust.people import Sample, Seen, Uncounted
from grading.reports.trust.tallies import Apart, Match, Tally

GRADED = {
    Sample.WITHHELD: "graded with the findings withheld",
    Sample.OTHER: "graded without a probe",
}
SAMPLES = {Sample.WITHHELD: "Findings withheld", Sample.OTHER: "Graded without a probe"}
MATCHES: dict[str, str] = {
    Match.CAUGHT: "Caught",
    Match.MISSED: "Missed",
    Match.UNKNOWN_FAILURE: "Unknown on a failure",
    Match.FALSE_ALARM: "False alarm",
    Match.AGREED: "Agreed pass",
    Match.UNKNOWN_PASS: "Unknown on a pass",
}
MARKS_LEFT_OUT: dict[str, str] = {
    Seen.BLOCKED: "blocked by another failure",
    Seen.NOT_JUDGED: "missing or not judged",
    Seen.LATER: "first judged after a correction",
    Seen.PARTLY: "between the best outcome and the worst",
    Apart.OTHER_MODE: "judged in another mode than the probe's",
    Apart.UNTRIED_FAILURE: "failed, in a criterion that the probe does not try",
    Apart.UNTRIED_PASS: "passed, in a criterion that the probe does not try",
    Apart.REWORDED_FAILURE: "failed, in a criterion that was reworded after the probe was made",
    Apart.REWORDED_PASS: "passed, in a criterion that was reworded after the probe was made",
}
RUNS_LEFT_OUT = {
    Uncounted.EXCLUDED: "excluded",
    Uncounted.UNGRADED: "with no submitted grading",
    Uncounted.ASSISTED: "graded only with findings on show",
    Uncounted.UNSEALED: "graded only by a lead who could look the findings up",
    Uncounted.NOT_PROBED: "not probed yet, or stopped by an environment fault",
    Uncounted.NOTHING_ALIKE: "with no mark to set against a finding",
}
HOW = (
    "Findings on the delivery are set against what people who could not see them saw of it. An "
    "unknown is neither a catch nor a miss, but it lowers the catch rate. The false alarm rate "
    "counts only passes of which the probe said works or fails. Intervals allow for the marks "
    "of one run going alike, and hold for these tasks. That takes a more cautious method where a "
    "run has several, so with few runs an interval can be wider than that of one run or criterion."
)
NOT_RANDOM = (
    "Runs graded without a probe were imported with their marks, or claimed while graders had "
    "none. They are no random sample, so they are counted apart."
)


def title(probe: ProbeTrust) -> str:
    return f"{probe.key} ({MODEL_LABELLED})" if probe.model_labelled else probe.key


def named(probe: ProbeTrust) -> str:
    return f"the {f'{MODEL_LABELLED} ' * probe.model_labelled}probe “{probe.key}”"


def rate(share: Share) -> str:
    return f"{percent(share.value)} ({rate_range(share.interval)})" if share.cases else NOTHING


def catch_rate(tally: Tally) -> str:
    """Where it is not known, only its interval is given."""
    if tally.catches.is_known:
        return rate(tally.catches)
    return f"too few ({rate_range(tally.catches.interval)})" if tally.failures else "too few"
