"""The probes' parts of a report's JSON."""

from collections.abc import Mapping
from math import fsum
from typing import Any

from grading.reports import schemas
from grading.reports.data.report import Report
from grading.reports.render.links import Links
from grading.reports.trust import wording
from grading.reports.trust.data import Measurement, ProbeTrust
from grading.reports.trust.people import Sample
from grading.reports.trust.sentences import about
from grading.reports.trust.tallies import Tally

Reaches = Mapping[str, frozenset[str]]  # The criteria's keys, by the check's.


def probe_schema(probe: ProbeTrust, reaches: Reaches) -> schemas.ProbeTrust:
    return schemas.ProbeTrust(
        name=probe.name,
        kind=probe.kind,
        model_labelled=probe.model_labelled,
        tasks=list(probe.by_task),
        shown=probe.shown,
        hidden={key: "waiting" if waits else "decided" for key, waits in probe.hidden.items()},
        cost=fsum(probe.costs.values()) if probe.costs else None,
        runs_with_cost=len(probe.costs),
        spent=probe.spent if probe.model_labelled else None,
        left_out={why.value: len(runs) for why, runs in probe.left_out.items()},
        withheld=_sample(probe.samples[Sample.WITHHELD], reaches),
        other=_sample(probe.samples[Sample.OTHER], reaches),
        notes=list(about(probe, Links(probe.report, enabled=False))),
    )


def _fields(tally: Tally) -> dict[str, Any]:
    return {
        "runs": tally.runs,
        "failures": tally.failures,
        **{match.value: number for match, number in tally.counts.items()},
        "catch_rate": tally.catches.value,
        "catch_rate_ci": tally.catches.interval,
        "too_few_failures": not tally.catches.is_known,
        "failures_needed": tally.catches.needed,
        "runs_needed": tally.runs_needed,
        "false_alarm_rate": tally.false_alarms.value,
        "false_alarm_rate_ci": tally.false_alarms.interval,
    }


def _sample(found: Measurement, reaches: Reaches) -> schemas.ProbeSample:
    def counts(tally: Tally) -> schemas.ProbeCounts:
        return schemas.ProbeCounts(**_fields(tally))

    criteria = found.criteria if found.whole.runs else {}
    return schemas.ProbeSample(
        **_fields(found.whole),
        once_started=counts(found.once_started),
        criteria={key: counts(tally) for key, tally in criteria.items()},
        checks={key: counts(found.within(keys)) for key, keys in reaches.items()},
        configurations=[
            schemas.ProbeConfiguration(
                levels={factor: level or None for factor, level in group.levels.items()},
                **_fields(tally),
                runs_wrong=tally.wrong_runs.hits,
                runs_answered=tally.wrong_runs.cases,
                wrong_rate=tally.wrong_runs.value,
                wrong_rate_ci=tally.wrong_runs.interval,
            )
            for group, tally in found.configurations
        ],
        p_configurations=found.p_of_configurations,
        marks_left_out={str(why): found.marks_left_out[why] for why in wording.MARKS_LEFT_OUT},
        runs_marked_before_the_probe=len(found.fitted),
        runs_of_an_earlier_version=len(found.outdated),
        runs_in_dispute=len(found.disputed),
        runs_final=len(found.final),
    )


def assistance_schema(report: Report) -> schemas.Assistance:
    # Late: only a study with a probe pays for importing NumPy here.
    from grading.reports.methods.assistance import sentences
    from grading.reports.trust.assistance import Assistance

    found = Assistance(report)
    arms = {
        name: schemas.GradedOneWay(
            runs=len(arm.run_ids),
            runs_timed=len(arm.minutes),
            median_minutes=arm.median_minutes,
            median_minutes_ci=arm.minutes_interval,
            runs_blind=len(arm.failed),
            mean_failed=arm.mean_failed,
        )
        for name, arm in found.arms.items()
    }
    (difference, interval), p = found.difference or ((None, None), None)
    return schemas.Assistance(
        marks=found.marks,
        assisted_marks=found.assisted_marks,
        withheld_share_planned=found.planned,
        withheld_share=found.reached,
        **arms,
        failed_difference=difference,
        failed_difference_ci=interval,
        p=p,
        notes=list(sentences(found)),
    )
