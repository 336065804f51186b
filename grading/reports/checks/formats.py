"""The checks' part of a report's JSON."""

from grading.reports import schemas
from grading.reports.checks.data import Coverage, SmokeRecord, Untested, WithinReach, smoke_records
from grading.reports.data.report import Report
from grading.reports.trust.data import trust_of
from grading.reports.trust.formats import probe_schema


def checks_schema(report: Report) -> schemas.Checks:
    coverage = Coverage(report)
    records = {key: record for key, (_, record) in smoke_records(report.study, coverage).items()}

    def within(reach: WithinReach) -> schemas.WithinReach:
        return schemas.WithinReach(
            criteria=coverage.keys_in(reach),
            first_try_failures=reach.failures,
            share=reach.share,
            runs_affected=reach.runs_affected,
            first_try_perfect_at_best=reach.perfect_at_best,
            first_try_perfect_at_best_ci=coverage.perfect_interval(reach),
        )

    reaches = {check.key: reach.keys for check, reach in coverage.checks}
    probes = {each.key: probe_schema(each, reaches) for each in trust_of(report)}
    return schemas.Checks(
        first_try_failures=coverage.failures,
        blocked=coverage.blocked,
        any_check=within(coverage.any),
        no_check=within(coverage.none),
        each={
            check.key: schemas.Check(
                name=check.name,
                **dict(within(reach)),
                only_this_check=coverage.only_within(check, reach),
                smoke=_smoke(records[check.key]) if check.key in records else None,
            )
            for check, reach in coverage.checks
        },
        **({"probes": probes} if probes else {}),
    )


def _smoke(record: SmokeRecord) -> schemas.SmokeRecord:
    caught, alarms = len(record.caught), len(record.false_alarms)
    return schemas.SmokeRecord(
        runs=record.runs,
        caught=caught,
        missed=len(record.missed),
        false_alarms=alarms,
        rightly_passed=len(record.passed),
        catch_rate=caught / record.failing if record.failing else None,
        catch_rate_ci=record.catch_interval,
        false_alarm_rate=alarms / record.working if record.working else None,
        false_alarm_rate_ci=record.false_alarm_interval,
        failures_in_reach=record.failures,
        failures_caught=record.failures_caught,
        left_out={why.value: record.left_out[why] for why in Untested},
    )
