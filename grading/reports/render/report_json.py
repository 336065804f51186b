"""Fills the schema of a report's JSON."""

from benchmark.studies.scales import Scale, field_name
from grading.reports import schemas
from grading.reports.checks.formats import checks_schema
from grading.reports.data.blinding import Blinding
from grading.reports.data.correction_times import correction_times
from grading.reports.data.groups import Group, Sample, split_of
from grading.reports.data.measures import Measure
from grading.reports.data.ranking import ranking, rules_for
from grading.reports.data.report import Report
from grading.reports.data.results import LeftOut
from grading.reports.data.smoke import smoke_of
from grading.reports.data.tallies import Tally
from grading.reports.render import wording
from grading.reports.trust.data import had_probes
from grading.reports.trust.formats import assistance_schema


def report_schema(report: Report) -> schemas.Report:
    whole, smoke = report.whole, smoke_of(report)
    timed = [each for each in correction_times(report) if each.working]
    rules = rules_for(whole)
    places = {
        each.group: {rule: place.rank for rule, place in zip(rules, each.places, strict=True)}
        for each in ranking(report.groups, rules)
    }
    return schemas.Report(
        study=report.study.slug,
        simulated=report.study.simulated,
        runs=whole.runs,
        left_out=_left_out(whole),
        deleted_graded_runs=report.study.deleted_graded_runs,
        by=report.by,
        where=filters_of(report),
        without=[criterion.key for criterion in report.omitted],
        seed=whole.seed,
        notes=list(wording.caveats(whole)),
        blinding=_blinding(report.blinding),
        groups=[group_schema(group, report, places=places.get(group)) for group in report.groups],
        smoke=schemas.SmokeSummary(
            tested=smoke.tested,
            failed=smoke.failed,
            diagnoses={cause.words: len(cause.run_ids) for cause in smoke.causes},
        ),
        measure=report.measure.name,
        checks=checks_schema(report),
        minutes_per_correction=schemas.MinutesPerCorrection(
            corrections=len(timed),
            writing=Sample(each.writing for each in timed).mean,
            rechecking=Sample(each.rechecking for each in timed).mean,
            waiting=Sample(each.waiting for each in timed).mean,
        ),
        **({"assistance": assistance_schema(report)} if had_probes(report.study) else {}),
    )


def group_schema(group: Group, report: Report, **optional: dict[str, int] | None) -> schemas.Group:
    split = split_of(group)
    return schemas.Group(
        levels={factor: level or None for factor, level in group.levels.items()},
        runs=group.runs,
        left_out=_left_out(group),
        contradicted=dict(group.contradicted),
        open_disputes=sum(result.disputed for result in group.marked),
        decisions=sum(len(result.decided) for result in group.marked),
        unblinded_runs=sum(result.unblinded for result in group.marked),
        mean_score=group.score.mean,
        max_score=group.max_score,
        mean_score_share=group.score_share.mean,
        first_try_perfect=group.first_try_perfect,
        first_try_perfect_rate=group.rate,
        first_try_perfect_ci=group.rate_interval,
        first_try_failures=group.first_try_failures,
        failures_of_incomplete_runs=group.failures_of_incomplete_runs,
        worked_in_the_end=group.worked_in_the_end,
        corrections=group.corrections if group.has_corrections else None,
        runs_with_corrections_inferred=group.runs_inferred,
        runs_with_cost=group.cost.n,
        median_cost=group.cost.median,
        median_cost_ci=group.cost_interval,
        median_delivery_cost=group.delivery_cost.median,
        runs_with_cost_not_comparable=len(group.not_comparable),
        cost_per_first_try_perfect=group.cost_per_perfect.value,
        cost_per_first_try_perfect_ci=group.cost_per_perfect.interval,
        mean_cost=(
            schemas.MeanCost(runs=split.n, delivery=split.delivery, corrections=split.corrections)
            if split
            else None
        ),
        median_input_tokens=group.tokens["input_tokens"].median,
        median_output_tokens=group.tokens["output_tokens"].median,
        median_cache_read_tokens=group.tokens["cache_read_tokens"].median,
        median_cache_write_tokens=group.tokens["cache_write_tokens"].median,
        ratings={
            key: schemas.MeanRating(mean=each.mean, runs=each.n)
            for key, each in group.ratings.items()
        },
        criteria={
            each.key: _outcomes(each.scale, group.criteria[each.key]) for each in group.rubric
        },
        layers={
            layer: schemas.LayerFailures.model_validate(tally, from_attributes=True)
            for layer, tally in group.layers.items()
        },
        blocked={key: tally.blocked for key, tally in group.criteria.items() if tally.blocked},
        points_share=group.points_share,
        measures={each.name: _measured(group, each) for each in report.measured},
        **optional,
    )


def _measured(group: Group, measure: Measure) -> schemas.MeasureFigures:
    sample = group.sample_of(measure)
    return schemas.MeasureFigures(
        runs=sample.n,
        mean=sample.mean,
        median=None if sample.median is None else float(sample.median),
        tasks=len(group.tasks_with(measure)),
        ci=group.interval_of(measure),
    )


def _outcomes(scale: Scale, tally: Tally) -> schemas.Outcomes | dict[str, int]:
    if scale.has_corrections:
        return schemas.Outcomes(**{field_name(key): n for key, n in tally.outcomes.items()})
    return dict(tally.outcomes)


def filters_of(report: Report) -> dict[str, list[str | None]]:
    return {factor: [each or None for each in levels] for factor, levels in report.where.items()}


def _left_out(group: Group) -> dict[str, int]:
    return {why.value: group.left_out[why] for why in LeftOut}


def _blinding(blinding: Blinding) -> schemas.Blinding:
    return schemas.Blinding(
        blind=blinding.blind,
        unblinded=blinding.unblinded,
        imported=blinding.imported,
        could_tell=blinding.could_tell,
        handled_identifying_material=blinding.handled_identifying_material,
        guesses=[
            schemas.Guesses(
                factor=each.factor,
                right=each.right,
                wrong=each.wrong,
                no_idea=each.no_idea,
                right_by_chance=each.right_by_chance,
                beat_chance=each.beat_chance,
                index=each.index.value if each.index else None,
                index_ci=each.index.interval if each.index else None,
            )
            for each in blinding.guesses
        ],
    )
