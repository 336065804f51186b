import pytest

from benchmark.inputs import BadInput
from benchmark.studies.rubric import CriterionSpec
from grading.blinding.present import present
from grading.exchange.rubrics import rubric_of
from grading.reports.data.report import build_report
from grading.reports.render import wording
from grading.scoring import gradings, marks, notes, rubric_changes
from grading.scoring.refusals import Refused
from grading.scoring.rubric_changes import Effect
from grading.scoring.rules import Scorecard
from tests.support.factories import make_person, make_submitted


def add(task, key="15", depends_on=()):
    spec = CriterionSpec(key, "Dark mode", [], "", "", "interface", 1, list(depends_on), "", 1)
    return rubric_changes.add(task, spec, actor=None)


def retire(task, key):
    rubric_changes.retire(task.criteria.get(key=key), actor=None)


def restore(task, key):
    return rubric_changes.restore(task.criteria.get(key=key), actor=None)


@pytest.fixture
def task(study):
    return study.tasks.get()


@pytest.fixture
def submitted(work):
    work.do(marks.broken, "13", reason="No README")
    work.pass_the_rest()
    gradings.submit(work.grading)
    return work


def test_rewording_is_logged_with_what_changed(study, task):
    criterion = task.criteria.get(key="3")
    same = {name: getattr(criterion, name) for name in rubric_changes.WORDING}
    rubric_changes.change(criterion, actor=None, **same)
    rubric_changes.change(criterion, actor=None, **same | {"title": "It opens"})
    entry = study.history.get()
    assert (entry.before, entry.after) == ({"title": criterion.title}, {"title": "It opens"})
    assert task.criteria.get(key="3").title == "It opens"


def test_an_added_criterion_sends_the_grader_back_for_just_that(study, task, submitted):
    first_submitted = submitted.grading.submitted_at
    assert add(task) == Effect(reopened=1, unblinded=0, lacking=0)
    shown = present(Scorecard(submitted.grading))
    assert [each.key for each in shown.criteria if not each.locked] == ["15"]
    assert "1 whose grading is reopened" in " ".join(wording.caveats(build_report(study).whole))
    grading = submitted.grading
    for change in (
        lambda: submitted.do(marks.first_try, "13"),
        lambda: submitted.do(marks.clear, "3"),
        lambda: submitted.draft("15", "3"),
        lambda: notes.write_note(grading, "3", "Second thoughts", replacing=""),
        lambda: notes.add_screenshot(grading, "3", b"GIF8"),
        lambda: notes.remove_screenshot(grading, "digest", "3"),
        lambda: notes.rate(grading, task.rating_scales.first().key, 3, replacing=None),
    ):
        with pytest.raises(Refused, match="stays as you submitted it"):
            change()
    with pytest.raises(Refused, match="Mark criterion 15"):
        gradings.submit(grading)

    submitted.correct("15")
    criteria = present(Scorecard(submitted.grading)).criteria
    assert [each.key for each in criteria if each.needs_attention or each.invites_recheck] == ["15"]
    submitted.do(marks.fails, "15")
    gradings.submit(grading)
    assert (submitted.grading.blind, submitted.grading.submitted_at) == (True, first_submitted)
    assert build_report(study).whole.counted[0].failed == ("13", "15")

    gradings.reopen(grading, make_person("lead", study, "lead"), "Look at 13 again")
    submitted.do(marks.not_judged, "13", "Unsure")
    assert submitted.mark("13").outcome == "not-judged"


def test_gradings_that_nobody_can_go_back_to_just_lack_it(study, task, run):
    make_submitted(run)
    make_submitted(run, grader=make_person("former-grader"))
    make_submitted(run, grader=make_person("grader-b", study, "grader"), kind="repeat")
    assert add(task) == Effect(reopened=0, unblinded=0, lacking=2)
    assert not study.gradings.filter(state="open").exists()
    assert "a mark missing" in " ".join(wording.caveats(build_report(study).whole))


def test_a_grader_who_can_see_by_now_is_unblinded_unless_it_is_called_off(study, task, submitted):
    submitted.grading.grader.memberships.create(study=study, role="lead")
    assert rubric_changes.effect_on(task) == add(task) == Effect(1, 1, 0)
    add(task, "16")
    assert (submitted.grading.blind, submitted.grading.reopened_for) == (False, ["15", "16"])
    retire(task, "15")
    assert submitted.grading.state == "open"
    retire(task, "16")
    assert (submitted.grading.state, submitted.grading.blind) == ("submitted", True)


def test_a_reopened_grading_that_was_worked_on_is_left_for_its_grader_to_submit(task, submitted):
    add(task)
    submitted.do(marks.first_try, "15")
    retire(task, "15")
    assert submitted.grading.state == "open"
    with pytest.raises(Refused):
        submitted.do(marks.first_try, "13")
    gradings.submit(submitted.grading)


def test_a_retired_criterion_leaves_the_figures_and_comes_back_with_its_marks(task, submitted):
    retire(task, "13")
    assert build_report(task.study).whole.first_try_perfect == 1
    assert "13" not in [each.key for each in present(Scorecard(submitted.grading)).criteria]
    assert restore(task, "13") == Effect(0, 0, 0)
    assert build_report(task.study).whole.counted[0].failed == ("13",)


def test_restoring_reopens_the_gradings_submitted_without_it(task, work):
    retire(task, "13")
    work.pass_the_rest()
    gradings.submit(work.grading)
    assert restore(task, "13").reopened == 1
    assert work.grading.reopened_for == ["13"]


def test_dependencies_pass_through_a_retired_criterion_and_its_blocks_stay(task, work):
    add(task, "15", ["13"])
    add(task, "16", ["15"])
    work.do(marks.broken, "15", reason="No switch", blocks_dependents=True)
    retire(task, "15")
    assert present(Scorecard(work.grading)).criteria[-1].remark == "Blocked by 15, which is retired"
    assert rubric_of(task).criteria[-1].depends_on == ["13"]
    work.do(marks.clear, "16")
    work.do(marks.broken, "13", reason="No README", blocks_dependents=True)
    assert work.mark("16").blocked_by.key == "13"


def test_changes_that_would_spoil_the_rubric_are_refused(task):
    for criterion in task.criteria.exclude(key="1"):
        rubric_changes.retire(criterion, actor=None)
    for change, words in (
        (lambda: retire(task, "1"), "the task's last"),
        (lambda: retire(task, "2"), "retired already"),
        (lambda: restore(task, "1"), "not retired"),
        (lambda: add(task, "2"), "restore it"),
        (lambda: add(task, "15", ["15"]), "no criterion 15"),
    ):
        with pytest.raises(BadInput, match=words):
            change()
    assert [each.key for each in task.criteria.filter(retired_at=None)] == ["1"]
