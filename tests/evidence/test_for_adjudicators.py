import re
from datetime import UTC, datetime

import pytest
from django.urls import reverse

from grading.blinding.masking import HIDDEN
from grading.studies import deleting
from tests.support.disputes import adjudication_of
from tests.support.evidence import record
from tests.support.transcripts import PNG


@pytest.fixture
def read(case, client_of):
    """The dispute's page, and the content of each file that it leads to, by address."""
    client = client_of(case.adjudicator)
    address = reverse("dispute", args=[adjudication_of(case.adjudicator, case.run).code])

    def page_and_files():
        page = client.get(address).text
        return page, {each: client.get(each) for each in re.findall(r'"(\S+/files/\S+)"', page)}

    page_and_files.client = client
    return page_and_files


def test_they_see_both_sides_masked_with_no_time_id_or_other_mark(case, read):
    record(case.second, "7", "console", "kestrel-app: no user Tomas")
    record(case.second, "7", "download", "Downloaded 'plover-run.csv'", b"by Kestrel for Ingrid")
    case.first.evidence.update(at=datetime(2019, 3, 4, 5, 47, tzinfo=UTC))
    page, files = read()
    for words in ("What grader A saw", "What grader B saw", "After correction 1", "column is null"):
        assert words in page
    assert f"{HIDDEN}: no user {HIDDEN}" in page
    assert {each.content for each in files.values()} == {
        *(PNG + b"before", PNG + b"after", b"card\nagain\n"),
        f"by {HIDDEN} for {HIDDEN}".encode(),
    }
    assert all("sandbox" in each["Content-Security-Policy"] for each in files.values())
    hidden = ["kestrel", "plover", "tomas", "ingrid", "2019", "05:47", "clicked &#x27;add card"]
    hidden += [case.first.uid, *case.first.evidence.exclude(blob="").values_list("blob", flat=True)]
    said = (page + str([each.headers for each in files.values()])).lower()
    assert [each for each in hidden if each in said] == []


def test_a_file_is_served_only_while_its_mark_is_in_dispute(case, read):
    _, files = read()
    case.first.evidence.update(criterion=case.run.task.criteria.get(key="8"))
    assert {read.client.get(each).status_code for each in files} == {404}


@pytest.mark.parametrize("is_deleted", [False, True])
def test_no_picture_is_given_from_the_moment_that_a_grader_typed_their_name(case, read, is_deleted):
    _, before = read()
    last = case.first.evidence.filter(kind="picture", round=1).get()
    record(case.first, "3", "step", "Typed 'Ingrid' in 'Your name'", at=last.at)
    if is_deleted:
        deleting.delete_account(case.first.grader, actor=None)
    page, files = read()
    assert "1 picture is held back" in page
    assert {each.content for each in files.values()} == {PNG + b"before", b"card\nagain\n"}
    [gone] = before.keys() - files.keys()
    assert read.client.get(gone).status_code == 404


def test_a_username_made_of_ordinary_words_hides_nothing_but_itself(case, read):
    case.first.grader_name = "grader-one"
    case.first.save()
    first, last = case.first.evidence.filter(kind="picture", criterion__key="7").order_by("at")
    record(case.first, "7", "step", "Typed 'Card one' in 'New card'", at=first.at)
    page, _ = read()
    assert ("Card one" in page, "held back" in page) == (True, False)
    record(case.first, "7", "step", "Typed 'Grader One' in 'Your name'", at=last.at)
    page, _ = read()
    assert ("Grader One" in page, "1 picture is held back" in page) == (False, True)
