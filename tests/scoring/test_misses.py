"""A probe that passes what a person fails stops being shown for that criterion."""

import pytest

from benchmark.artifacts import store
from grading.reports.options import report_asked_for
from grading.reports.trust.data import trust_of
from grading.reports.trust.people import Sample
from grading.scoring import corrections, findings, gradings, marks, misses
from grading.scoring.corrections import Answer
from grading.scoring.models import Grading, Mark
from grading.scoring.refusals import Refused
from tests.support.factories import make_run, make_study, make_submitted
from tests.support.probes import add_findings, make_probe

FOUND = {"7": "works", "8": "works", "14": "fails"}


@pytest.fixture
def study(db):
    study = make_study(withheld_percent=0)
    probe = make_probe(study.tasks.get())
    for name in "abc":
        add_findings(probe, make_run(study, name, files={"a": name}).revisions.get(), FOUND)
    return study


@pytest.fixture
def probe(study):
    return study.tasks.get().probes.get()


def on_show(work):
    return set(findings.on_show(work.grading).values_list("criterion__key", flat=True))


def waiting(study):
    return list(misses.waiting(study).values_list("criterion__key", "revision"))


def submit_with_broken(work, key):
    work.do(marks.broken, key, reason="It does nothing.", blocks_dependents=True)
    work.pass_the_rest()
    gradings.submit(work.grading)


def test_a_miss_hides_that_criterion_alone_from_everyone_once_it_is_submitted(study, begin):
    one, other = begin("one"), begin("other")
    one.do(marks.broken, "7", reason="A slip, perhaps.")
    assert (waiting(study), on_show(other)) == ([], {"7", "8", "14"})
    submit_with_broken(one, "7")
    assert (waiting(study), on_show(other)) == ([("7", 0)], {"8", "14"})


def test_sending_a_correction_is_enough(study, begin):
    work = begin()
    work.draft("8")
    work.pass_the_rest()
    assert waiting(study) == []
    corrections.send(work.grading)
    assert waiting(study) == [("8", 0)]


def test_a_catch_and_a_blocked_criterion_are_no_misses(study, begin):
    submit_with_broken(begin("one"), "14")
    submit_with_broken(begin("other"), "6")
    assert waiting(study) == []


def test_a_failure_in_another_mode_is_no_miss(study, probe, begin):
    probe.probings.update(mode="dev")
    submit_with_broken(begin(), "7")
    assert waiting(study) == []


def test_a_recheck_is_set_against_its_own_revision(study, probe, begin):
    work = begin()
    work.correct("14", answer=Answer(artifact=store.save_contents({"a": b"fixed"})))
    work.do(marks.fails, "14")
    work.do(marks.broken, "8", reason="The fix broke it.")
    add_findings(probe, work.grading.revision, {"8": "fails", "14": "works"})
    assert waiting(study) == [("14", 1)]


@pytest.mark.parametrize(
    ("outcome", "final", "is_miss"),
    [
        ("after-one-correction", False, True),
        ("after-one-correction", True, False),
        ("broken", True, True),
        ("not-judged", False, False),
    ],
)
def test_findings_that_come_after_imported_marks(study, probe, outcome, final, is_miss):
    run = make_run(study, "old", files={"a": "old"}, final=final)
    make_submitted(run, {"7": outcome})
    add_findings(probe, run.revisions.get(), FOUND)
    assert waiting(study) == [("7", 0)] * is_miss


def test_shown_again_until_the_next_miss(study, probe, begin):
    first, second, watcher = begin("first"), begin("second"), begin("watcher")
    seventh = probe.task.criteria.get(key="7")
    submit_with_broken(first, "7")
    seen = probe.misses.get().pk
    misses.decide(probe, seventh, "show", None, up_to=seen)
    misses.record(Grading.objects.all())
    assert (waiting(study), "7" in on_show(watcher)) == ([], True)

    submit_with_broken(second, "7")
    misses.decide(probe, seventh, "show", None, up_to=seen)  # From a stale page.
    assert (waiting(study), "7" in on_show(watcher)) == ([("7", 0)], False)


def test_kept_hidden_the_lead_is_not_asked_again(study, probe, begin):
    first, second, watcher = begin("first"), begin("second"), begin("watcher")
    submit_with_broken(first, "7")
    misses.decide(probe, probe.task.criteria.get(key="7"), "hide", None)
    submit_with_broken(second, "7")
    assert (waiting(study), "7" in on_show(watcher)) == ([], False)
    assert study.history.filter(action="hid a probe's findings").count() == 1


def test_there_is_nothing_to_decide_without_a_miss(probe):
    with pytest.raises(Refused, match="no miss on criterion 7"):
        misses.decide(probe, probe.task.criteria.get(key="7"), "hide", None)


def test_a_reworded_criterion_has_no_finding_on_show(probe, begin):
    probe.outdated_for.add(probe.task.criteria.get(key="8"))
    assert on_show(begin()) == {"7", "14"}


@pytest.mark.parametrize(("probed_in", "missed"), [("container", 1), ("dev", 0)])
def test_a_failure_keeps_its_mode_when_it_is_judged_again_in_another(
    study, probe, begin, probed_in, missed
):
    probe.probings.update(mode=probed_in)
    work = begin()
    corrections.write(work.grading, 1, "It does nothing.", ["8"], mode="container")
    work.pass_the_rest()
    corrections.send(work.grading)
    corrections.attach(work.grading, 1, Answer(artifact=store.save_contents({"a": b"fixed"})))
    with gradings.changing(work.grading) as scorecard:
        marks.works_now(scorecard, scorecard.mark("8"), "dev")
    work.pass_the_rest()
    probe.misses.all().delete()
    gradings.submit(work.grading)
    assert len(waiting(study)) == missed

    Grading.objects.update(findings="withheld")
    Mark.objects.update(finding_shown="")
    [trust] = trust_of(report_asked_for(study, {}))
    cells = trust.samples[Sample.WITHHELD].cells[work.grading.run_id]
    assert cells.by_key["8"] == ("missed" if missed else "other_mode")
