"""The share of runs that is graded with the findings withheld."""

from collections import Counter

import pytest

from grading.scoring import findings, gradings
from grading.scoring.assignment import withholding
from grading.scoring.models import WithheldShare
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.probes import add_findings, make_probe


@pytest.fixture
def study(db):
    return make_study(seed=3)


def withheld_among(study, runs):
    WithheldShare.objects.all().delete()
    drawn = {run.name: withholding.findings_for(study, run, "regular", None) for run in runs}
    return [name for name, each in drawn.items() if each == "withheld"]


def runs_in(study, configurations, each):
    make_probe(study.tasks.get())
    return [
        make_run(study, f"{cell}-{number}", {"model": f"m{cell}"})
        for number in range(each)
        for cell in range(configurations)
    ]


def test_each_configuration_gives_a_fifth(study):
    withheld = withheld_among(study, runs_in(study, 4, 10))
    assert Counter(name[0] for name in withheld) == dict.fromkeys("0123", 2)


def test_configurations_of_one_run_still_add_up_to_a_fifth(study):
    assert 9 <= len(withheld_among(study, runs_in(study, 50, 1))) <= 11


def test_the_seed_decides_and_every_run_has_the_same_chance(study):
    runs = runs_in(study, 2, 3)
    assert withheld_among(study, runs) == withheld_among(study, runs)
    times = Counter()
    for study.seed in range(100):
        times.update(withheld_among(study, runs))
    assert len(times) == 6
    assert all(10 <= each <= 30 for each in times.values())


@pytest.mark.parametrize(("percent", "expected"), [(0, 0), (50, 5), (100, 10)])
def test_the_lead_sets_the_share(study, percent, expected):
    study.withheld_percent = percent
    assert len(withheld_among(study, runs_in(study, 1, 10))) == expected


def test_a_withheld_run_stays_so_for_whoever_gets_it_next(study, begin):
    study.withheld_percent = 100
    study.save()
    run = make_run(study, "only", files={"a": "b"})
    add_findings(make_probe(run.task), run.revisions.get(), {"3": "works"})
    gradings.pass_on(begin("first").grading, "I would rather have help.")
    study.withheld_percent = 0
    study.save()
    grading = begin("second").grading
    assert grading.findings == "withheld"
    assert not findings.probings_on_show(grading).exists()
    assert not findings.on_show(grading).exists()


def test_a_claim_from_before_there_was_a_probe_never_gets_findings(study, begin):
    run = make_run(study, "only", files={"a": "b"})
    work = begin()
    add_findings(make_probe(run.task), run.revisions.get(), {"3": "works"})
    assert (work.grading.findings, findings.on_show(work.grading).count()) == ("", 0)


def test_calibration_has_no_findings(study):
    [run] = runs_in(study, 1, 1)
    assert withholding.findings_for(study, run, "calibration", None) == ""


def test_a_repeat_is_on_the_terms_of_the_grading_that_it_repeats(study):
    [run] = runs_in(study, 1, 1)
    early, late = (make_person(name, study, "grader") for name in ("early", "late"))
    make_submitted(run, grader=early)
    make_submitted(run, grader=late, findings="shown")
    drawn = [withholding.findings_for(study, run, "repeat", each) for each in (early, late)]
    assert drawn == ["", "shown"]
