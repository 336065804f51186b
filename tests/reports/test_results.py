from dataclasses import asdict
from datetime import timedelta

import pytest
from django.utils import timezone

from benchmark.studies.spend import Spend
from grading.reports.data.results import LeftOut, run_results
from tests.support.factories import make_run, make_study, make_submitted

BLIND = {"imported": False, "blind": True}
UNBLINDED = {"imported": False, "blind": False}


@pytest.fixture
def run(study):
    return make_run(study, "run", {"model": "Alpha", "effort": ""})


def result_of(run, **options):
    [result] = run_results(run.study, run.study.runs.filter(pk=run.pk), **options)
    return result


def spent(run, scope, spend):
    return run.usages.create(scope=scope, **asdict(spend))


def send(grading, *keys, state="answered", spend=None):
    correction = grading.corrections.create(
        number=grading.corrections.count() + 1,
        message="It fails.",
        state=state,
        usage=spend and spent(grading.run, "correction", spend),
    )
    correction.criteria.set(grading.run.task.criteria.filter(key__in=keys))


@pytest.mark.parametrize(
    ("fields", "why"), [({"submitted_at": None}, LeftOut.UNGRADED), ({}, LeftOut.REOPENED)]
)
def test_a_run_with_only_an_open_grading_has_no_figures(run, fields, why):
    make_submitted(run, state="open", **fields)
    result = result_of(run)
    assert result.left_out is why
    assert (result.levels, result.outcomes, result.max_score) == ({"model": "Alpha"}, {}, 42)
    assert result.score is result.first_try_perfect is result.corrections is None


def test_blind_comes_before_imported_and_imported_before_unblinded(run):
    def days_ago(days):
        return timezone.now() - timedelta(days=days)

    make_submitted(run, **UNBLINDED, submitted_at=days_ago(8))
    earliest = make_submitted(run, **UNBLINDED, submitted_at=days_ago(9))
    assert (result_of(run).grading_id, result_of(run).unblinded) == (earliest.pk, True)

    first = make_submitted(run)
    make_submitted(run, submitted_at=days_ago(7))
    assert (result_of(run).grading_id, result_of(run).unblinded) == (first.pk, False)

    make_submitted(run, **BLIND)
    earliest = make_submitted(run, **BLIND, submitted_at=days_ago(1))
    assert result_of(run).grading_id == earliest.pk


def test_of_a_final_artifact_only_imported_gradings_count(study):
    run = make_run(study, "fixed", final=True)
    make_submitted(run, **BLIND)
    assert (result_of(run).left_out, result_of(run).outcomes) == (LeftOut.FINAL, {})

    make_submitted(run, {"2": "after-one-correction"})
    result = result_of(run)
    assert (result.left_out, result.score, result.gradings_set_aside) == (None, 41, 1)
    assert not result.disputed


def test_graders_dispute_only_what_both_judged(run):
    make_submitted(run, {"2": "broken"})
    make_submitted(run, {"2": "broken", "3": "not-judged", "4": ""})
    assert not result_of(run).disputed
    make_submitted(run, {"2": "after-one-correction"})
    assert result_of(run).disputed


@pytest.mark.parametrize("missing", ["", "not-judged"])
def test_a_missing_mark_is_no_failure_and_leaves_no_score(run, missing):
    make_submitted(run, {"2": "broken", "3": missing})
    result = result_of(run)
    assert (result.left_out, result.failed) == (LeftOut.INCOMPLETE, ("2",))
    assert result.score is result.first_try_perfect is None
    assert result_of(run, without=["3"]).score == 37


def test_a_retired_criterion_is_out_of_the_figures(run):
    make_submitted(run, {"2": "after-one-correction"})
    run.task.criteria.filter(key="2").update(retired_at=timezone.now())
    result = result_of(run)
    assert (result.score, result.max_score, result.corrections) == (39, 39, 0)
    assert result.first_try_perfect


def test_scores_use_the_points_and_weights_of_their_own_task(study, second_task):
    run = make_run(study, "todo", task=second_task)
    make_submitted(run, {"2": "after-one-correction"})
    result = result_of(run)
    assert (result.score, result.max_score, result.failed) == (20, 35, ("todo/2",))


def test_corrections_are_the_primary_gradings_sent_messages(run):
    grading = make_submitted(run, {"2": "after-one-correction"}, **BLIND)
    send(grading, "1", "2")
    send(grading, "2")
    send(grading, state="sent")
    for state in ("draft", "queued", "withdrawn"):
        send(grading, "2", state=state)
    send(make_submitted(run, **BLIND), "2")
    assert (result_of(run).corrections, result_of(run).corrections_inferred) == (3, False)
    assert result_of(run, without=["2"]).corrections == 2
    assert result_of(run, without=["Environment"]).corrections == 1


def test_corrections_are_inferred_only_for_an_import_with_no_messages(run):
    outcomes = {"1": "after-one-correction", "2": "after-one-correction", "3": "broken"}
    grading = make_submitted(run, outcomes)
    assert (result_of(run).corrections, result_of(run).corrections_inferred) == (2, True)
    send(grading, "1", "2")
    assert (result_of(run).corrections, result_of(run).corrections_inferred) == (1, False)


def test_a_recorded_total_grows_by_what_is_known_of_corrections(run):
    spent(run, "total", Spend(3.0, output_tokens=100))
    spent(run, "delivery", Spend(2.0))
    grading = make_submitted(run, **BLIND)
    send(grading, "1", "2", spend=Spend(0.5, input_tokens=7))
    send(grading)
    assert result_of(run).spend == Spend(3.5, output_tokens=100)
    assert result_of(run).delivery_spend == Spend(2.0)
    send(grading, spend=Spend(output_tokens=50, cost_at_least=0.25))
    assert result_of(run).spend == Spend(output_tokens=150)


def test_a_delivery_and_its_corrections_are_unknown_if_any_is(run):
    spent(run, "delivery", Spend(2.0, output_tokens=100))
    grading = make_submitted(run, **BLIND)
    send(make_submitted(run, **BLIND), spend=Spend(9.0))
    assert result_of(run).spend == Spend(2.0, output_tokens=100)
    send(grading, spend=Spend(0.5))
    assert result_of(run).spend == Spend(2.5)
    send(grading)
    assert result_of(run).spend == Spend()


def test_an_inferred_correction_is_not_taken_to_be_free(run):
    spent(run, "delivery", Spend(2.0))
    make_submitted(run, {"2": "after-one-correction"})
    assert result_of(run).spend.cost is None


def test_results_follow_the_runs_given_and_stay_in_their_study(graded):
    make_submitted(make_run(make_study("other"), "elsewhere"))
    assert [result.name for result in run_results(graded)] == list("abcd")
    page = graded.runs.order_by("-name")[:2]
    assert [(each.name, each.score) for each in run_results(graded, page)] == [("d", 38), ("c", 42)]


def test_a_grading_with_ratings_and_no_marks_never_stands_for_its_run(run):
    make_submitted(run, grader_name="rater").marks.all().delete()
    marked = make_submitted(run)
    assert result_of(run).grading_id == marked.pk
