import pytest

from grading.scoring import corrections, gradings, launches, marks, notes
from grading.scoring.corrections import after_one_correction
from grading.scoring.models import HistoryEntry
from grading.scoring.refusals import Refused, Stale
from tests.support.factories import make_person, make_run

PNG = b"\x89PNG\r\n\x1a\n and the rest"


def test_a_mark_records_its_revision_and_mode_and_goes_into_the_history(work):
    work.do(marks.first_try, "3")
    mark = work.mark("3")
    assert (mark.outcome, mark.revision.number, mark.mode) == ("first-try", 0, "container")
    entry = work.grading.history.last()
    assert (entry.actor, entry.subject, entry.before) == ("grader", "3", {})
    assert entry.after == {"outcome": "first-try", "mode": "container", "revision": 0}


def test_what_was_seen_to_fail_is_never_a_first_try(work):
    work.correct("7")
    with pytest.raises(Refused, match="seen to fail"):
        work.do(marks.first_try, "7")
    work.do(marks.clear, "7")
    with pytest.raises(Refused, match="seen to fail"):
        work.do(marks.first_try, "7")
    work.do(after_one_correction, "7")
    assert work.mark("7").outcome == "after-one-correction"


def test_a_slip_of_the_finger_can_be_taken_back_before_any_correction(work):
    work.do(marks.fails, "7")
    work.do(marks.first_try, "7")
    assert (work.mark("7").outcome, work.mark("7").regression) == ("first-try", False)


def test_what_could_be_reached_only_after_a_correction_is_still_a_first_try(work):
    work.correct("7")
    work.do(marks.first_try, "10")
    assert work.mark("10").outcome == "first-try"


def test_a_failure_repaired_by_anothers_message_is_after_one_correction(work):
    work.do(marks.fails, "12")
    with pytest.raises(Refused, match="needs its message"):
        work.do(after_one_correction, "12")
    work.correct("7")
    work.do(after_one_correction, "12")
    assert work.mark("12").outcome == "after-one-correction"


def test_a_side_effect_can_be_named_afterwards(work):
    work.correct("7")
    work.do(after_one_correction, "10", fixed_by=1)
    assert work.mark("10").outcome == "after-one-correction"


def test_after_one_correction_takes_the_message_that_was_sent_elsewhere(work):
    work.do(after_one_correction, "7", message="Dragging does nothing.")
    correction = work.grading.corrections.get()
    assert (correction.message, correction.state) == ("Dragging does nothing.", "answered")
    assert [criterion.key for criterion in correction.criteria.all()] == ["7"]
    assert work.mark("7").outcome == "after-one-correction"


def test_a_second_message_leaves_the_mark_broken_but_worked_in_the_end(work):
    work.correct("7")
    work.correct("7")
    assert work.mark("7").outcome == "broken"
    work.do(after_one_correction, "7")
    assert (work.mark("7").outcome, work.mark("7").worked_in_the_end) == ("broken", True)


def test_a_broken_criterion_must_be_checked_after_a_further_message_to_it(work):
    work.correct("12")
    work.correct("12")
    with pytest.raises(Refused, match="Mark criterion 12"):
        gradings.submit(work.grading)
    work.do(marks.broken, "12")
    gradings.submit(work.grading)


def test_failing_after_its_own_correction_is_final_even_if_another_repairs_it(work):
    work.correct("7")
    work.do(marks.broken, "7")
    work.correct()
    work.do(after_one_correction, "7")
    assert (work.mark("7").outcome, work.mark("7").worked_in_the_end) == ("broken", True)


def test_a_regression_is_recorded_and_gets_its_own_correction(work):
    work.correct("7")
    work.correct("8")
    work.do(after_one_correction, "8")
    assert (work.mark("8").outcome, work.mark("8").regression) == ("after-one-correction", True)


def test_broken_with_no_correction_needs_a_reason(work):
    with pytest.raises(Refused, match="needs a reason"):
        work.do(marks.broken, "13", reason="  ")
    work.do(marks.broken, "13", reason="No README at all.")
    assert (work.mark("13").outcome, work.mark("13").reason) == ("broken", "No README at all.")


def test_only_a_failing_criterion_can_block_another(work):
    with pytest.raises(Refused, match="blocks nothing"):
        work.do(marks.blocked, "10", "7")
    work.do(marks.fails, "7")
    work.do(marks.blocked, "10", "7")
    assert work.mark("10").blocked_by.key == "7"
    with pytest.raises(Refused, match="blocks nothing"):
        work.do(marks.blocked, "7", "10")


def test_one_action_marks_all_that_a_dead_app_blocks(work):
    work.do(marks.broken, "2", reason="No Dockerfile.", blocks_dependents=True)
    blocked = [key for key, mark in work.progress.marks.items() if mark.blocked_by_id]
    assert blocked == ["3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "14"]


def test_blocked_criteria_are_open_again_once_their_blocker_works(work):
    work.do(marks.broken, "2", reason="It does not build.", blocks_dependents=True)
    work.correct("2")
    work.do(after_one_correction, "2")
    assert work.mark("3").outcome == ""
    work.do(marks.first_try, "3")


def test_with_no_container_on_offer_only_the_criteria_that_ask_for_one_use_it(study, begin):
    make_run(study, "bare", files={"index.html": "<p>Hello"})
    work = begin()
    assert [launches.modes_of(work.progress)[key] for key in "123"] == ["dev", "container", "dev"]


def test_the_rest_are_judged_in_dev_mode_once_the_container_ends_broken(work):
    assert [launches.modes_of(work.progress)[key] for key in "123"] == ["dev", *["container"] * 2]
    work.do(marks.broken, "2", reason="It does not build.")
    assert [launches.modes_of(work.progress)[key] for key in "123"] == ["dev", "container", "dev"]


def test_not_judged_needs_a_reason(work):
    with pytest.raises(Refused, match="Say why"):
        work.do(marks.not_judged, "1", "")
    work.do(marks.not_judged, "1", "The engine was down.")
    assert work.mark("1").outcome == "not-judged"


def test_a_write_from_a_stale_tab_is_refused_and_not_applied(work):
    stale = work.seen("3")
    work.do(marks.broken, "3", reason="Blank page.")
    with pytest.raises(Stale, match="another tab"):
        marks.first_try(work.grading, stale)
    assert work.mark("3").outcome == "broken"


def test_notes_from_two_browsers_are_both_kept_and_neither_is_doubled(work):
    for text, replacing in [("One", ""), ("Two", ""), ("Two more", "Two"), ("One too", "One")]:
        notes.write_note(work.grading, "3", text, replacing=replacing)
    notes.write_note(work.grading, "3", "Two more", replacing="Two")
    assert notes.merged("One\nTwo", "One\nTwo", "One") == "One\nTwo"
    assert work.mark("3").note == "One too\nTwo more"


def test_a_rating_from_a_stale_tab_is_refused(work):
    notes.rate(work.grading, "polish", 4, replacing=None)
    with pytest.raises(Stale):
        notes.rate(work.grading, "polish", 2, replacing=None)
    assert work.grading.ratings.get().value == 4


def test_a_screenshot_must_be_an_image(work):
    with pytest.raises(Refused, match="PNG"):
        notes.add_screenshot(work.grading, "3", b"<svg onload='alert(1)'/>")
    notes.add_screenshot(work.grading, "3", PNG)
    assert work.mark("3").screenshots.get().content_type == "image/png"


def test_submitting_needs_every_mark_and_no_open_correction(work):
    work.do(marks.first_try, "1")
    with pytest.raises(Refused, match=r"Mark criteria 2, 3, .* and 14"):
        gradings.submit(work.grading)
    work.pass_the_rest()
    work.draft()
    with pytest.raises(Refused, match="Send or withdraw correction 1"):
        gradings.submit(work.grading)
    corrections.withdraw(work.grading, 1)
    gradings.submit(work.grading)
    assert work.grading.state == "submitted"


def test_submitting_locks_until_a_lead_reopens_with_a_reason(work, study):
    work.pass_the_rest()
    gradings.submit(work.grading)
    with pytest.raises(Stale, match="submitted"):
        work.do(marks.clear, "1")
    lead = make_person("lead", study, "lead")
    with pytest.raises(Refused, match="reason"):
        gradings.reopen(work.grading, lead, " ")
    gradings.reopen(work.grading, lead, "Look at 1 again.")
    assert work.grading.history.last().reason == "Look at 1 again."
    work.do(marks.clear, "1")
    assert work.mark("1").outcome == ""


def test_the_history_cannot_be_changed(work):
    entry = work.grading.history.get()
    entries = HistoryEntry.objects.all()
    for change in (entry.save, entry.delete, entries.delete, lambda: entries.update(actor="")):
        with pytest.raises(TypeError, match="append-only"):
            change()


def test_a_grading_reopened_for_someone_who_now_leads_is_no_longer_blind(work, study):
    work.pass_the_rest()
    gradings.submit(work.grading)
    work.grading.grader.memberships.create(study=study, role="lead")
    assert work.grading.blind
    gradings.reopen(work.grading, work.grading.grader, "A second look.")
    assert not work.grading.blind
