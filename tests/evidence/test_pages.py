"""Evidence in the run's story, in the lists behind figures, and on a mark's own page."""

import re

import pytest
from django.test import Client
from django.urls import reverse

from benchmark.artifacts import blobs
from grading.accounts import tokens
from grading.scoring import history, rubric_changes
from grading.scoring.assignment import seals
from grading.scoring.shown_evidence import IN_A_LIST
from tests.support.disputes import decide
from tests.support.evidence import page_of, record, record_a_correction
from tests.support.factories import make_person, make_run, make_study, make_submitted, make_task
from tests.support.queries import counting_queries
from tests.support.transcripts import PNG

LIST = "/studies/retro/report/runs/"


def words_of(page):
    assert page.status_code == 200
    return " ".join(re.sub(r"<[^>]+>", " ", page.text).replace("&#x27;", "'").split())


def test_each_page_shows_what_was_seen_before_a_correction_and_then_after_it(case, client_of):
    record(case.first, "7", "console", "<img src=x onerror=alert(1)>", round=1)
    story = reverse("run", args=["retro", case.run.pk])
    for address in (story, LIST, f"{LIST}?failed=7", page_of(case.first, "7")):
        page = client_of(case.lead).get(address)
        assert (
            "Before correction 1 Failed When the correction was written "
            "Dragged 'hello' to 'To improve' Console error TypeError: column is null "
            "Failed request PATCH /api/cards/1 answered 500 "
            "After correction 1 Worked At the mark Dragged 'again' to 'Actions' "
            "Downloaded 'board.csv' Console error &lt;img src=x"
        ) in words_of(page)
        assert "2 pictures, 2 steps, 1 download 2 console errors, 1 failed" in words_of(page)
        assert page_of(case.first, "7") in page.text
        assert (page_of(case.first, "5") in page.text) == ("failed" not in address)
        assert all('loading="lazy"' in each for each in re.findall("<img[^>]+>", page.text))


def test_rounds_go_by_the_number_of_the_correction_between_them(case, client_of):
    case.second.corrections.create(number=1, round=1, state="answered")
    case.second.corrections.create(number=2, state="withdrawn")
    case.second.corrections.create(number=3, round=2, state="answered")
    for key, rounds in {"8": [0], "9": [1], "10": [1, 2]}.items():
        for round in rounds:
            record(case.second, key, "step", "Reloaded the page", round=round)
    pages = (client_of(case.lead).get(page_of(case.second, key)).text for key in ("8", "9", "10"))
    assert [re.findall(r'class="round-title">([^<]+)', page) for page in pages] == [
        [],
        ["After correction 1"],
        ["Before correction 3", "After correction 3"],
    ]


def test_a_list_shows_the_evidence_of_the_mark_that_an_adjudicator_chose(case, client_of):
    decide(case.adjudicator, case.second, "7")
    page = client_of(case.exporter).get(LIST)
    assert ("Dragged 'other'" in words_of(page), "Dragged 'hello'" in words_of(page)) == (1, 0)
    assert page_of(case.second, "7") in page.text


def test_a_list_keeps_the_last_steps_and_every_error_and_leads_to_the_rest(case, client_of):
    for number in range(IN_A_LIST + 4):
        record(case.first, "7", "step", f"Clicked 'number {number}'")
    listed, own = (
        words_of(client_of(case.lead).get(each)) for each in (LIST, page_of(case.first, "7"))
    )
    assert re.findall(r"number (\d+)", listed) == [str(4 + n) for n in range(IN_A_LIST)]
    for words in ("5 earlier on the mark", "column is null", f"{IN_A_LIST + 6} steps"):
        assert words in listed
    assert len(re.findall(r"number \d+", own)) == IN_A_LIST + 4


def test_the_standing_marks_pictures_are_large_and_the_others_are_kept(case, client_of):
    for text, pane in [("Slip", 1), ("Slip", 2), ("Standing", 2), ("Standing", 1)]:
        record(case.first, "9", "picture", text, pane=pane)
    record(case.first, "9", "picture", "Extra picture")
    page = client_of(case.lead).get(page_of(case.first, "9")).text.replace("\xa0", " ")
    assert re.findall(r"<figcaption[^>]*>([^<]+)", page) == ["Standing, pane 1", "Standing, pane 2"]
    assert re.findall(r'alt="(Slip[^"]+)', page) == ["Slip, pane 1", "Slip, pane 2"]
    assert 'alt="Extra picture, pane 1"' in page


def test_no_page_makes_a_query_for_each_mark(case, client_of):
    client, story = client_of(case.lead), reverse("run", args=["retro", case.run.pk])

    def queries_of(address):
        client.get(address)
        with counting_queries() as queries:
            client.get(address)
        return len(queries)

    before = queries_of(story), queries_of(LIST)
    for mark in case.first.marks.all():
        record(case.first, mark.criterion.key, "picture", "At the mark")
        mark.screenshots.create(blob=blobs.put(PNG), content_type="image/png")
    for number in range(3):
        run = make_run(case.study, f"more-{number}", {"model": "Kestrel"}, files={"a": "b"})
        record_a_correction(make_submitted(run, grader=case.first.grader), "7")
    assert (queries_of(story), queries_of(LIST)) == before


def test_a_marks_page_tells_its_whole_story(case, client_of):
    mark = case.first.marks.get(criterion__key="7")
    mark.note, mark.mode = "It <b>jumps</b>", "dev"
    mark.save()
    mark.screenshots.create(blob=blobs.put(PNG), content_type="image/png")
    case.first.corrections.create(number=2, round=2, state="answered", message="About the export")
    case.first.corrections.filter(number=1).update(reply="For leads only")
    history.record(case.first, case.first.grader, "wrote a note", "7", after="An earlier note")
    history.record(case.first, case.first.grader, "wrote a note", "8", after="Of another mark")
    decide(case.adjudicator, case.first, "7", reason="I saw it too")
    page = client_of(case.exporter).get(page_of(case.first, "7"))
    for words in (
        *("plover-run", "Model Kestrel", "Grading by ingrid.berg", "Blind", "in dev mode"),
        *("Mark After one correction", "It &lt;b&gt;jumps", "1 screenshot", "Mend the drag"),
        *("An earlier note", "I saw it too", "tomas First try", mark.criterion.steps[0][:20]),
    ):
        assert words in words_of(page)
    for words in ("About the export", "For leads only", "Of another mark", "/retro/runs/"):
        assert words not in page.text
    assert f'data-copy="http://testserver{page_of(case.first, "7")}"' in page.text


def test_a_mark_with_no_evidence_says_why(case, client_of):
    client, imported = client_of(case.lead), make_submitted(case.run)
    unmarked = case.run.gradings.create(study=case.study, grader_name="at-work")
    assert "This mark was imported" in client.get(page_of(imported, "7")).text
    assert "once the grader has worked on" in client.get(page_of(unmarked, "7")).text
    assert "while this criterion was open" in client.get(page_of(case.first, "8")).text
    case.study.records_evidence = False
    case.study.save()
    assert "does not record" in client.get(page_of(case.first, "8")).text


def test_the_address_outlasts_renaming_and_retiring_and_takes_any_key(case, client_of):
    client, criterion = client_of(case.lead), case.run.task.criteria.get(key="7")
    case.study.runs.update(name="renamed")
    rubric_changes.change(criterion, actor=None, title="Reworded")
    rubric_changes.retire(criterion, actor=None)
    assert "Reworded Retired" in words_of(client.get(page_of(case.first, "7")))
    assert "column is null" in client.get(page_of(case.first, "7")).text

    task = make_task(case.study, "second", criteria=1)
    task.criteria.update(key="a/b ?#%é")
    grading = make_submitted(make_run(case.study, "odd", task=task), {"a/b ?#%é": "fail"})
    [address] = re.findall(rf'href="([^"]+{grading.uid}[^"]+)"', client.get(LIST).text)
    assert "Check 1" in words_of(client.get(address))


def test_an_exporter_reads_steps_and_errors_but_gets_no_picture_or_file(case, client_of):
    for key in ("7", "8"):
        mark = case.first.marks.get(criterion__key=key)
        mark.screenshots.create(blob=blobs.put(PNG + key.encode()), content_type="image/png")
    lead, exporter, files = client_of(case.lead), client_of(case.exporter), set()
    for address in (page_of(case.first, "8"), page_of(case.first, "7"), LIST):
        files.update(re.findall(r'"(\S+/files/\S+/)"', lead.get(address).text))
        page = exporter.get(address)
        assert ("Only a lead can open" in words_of(page), "/files/" in page.text) == (True, False)
    for words in ("Dragged 'hello'", "column is null", "Downloaded 'board.csv'"):
        assert words in words_of(page)
    assert len(files) == 6
    token = {"Authorization": f"Bearer {tokens.create(case.exporter, 'test')}"}
    for each in files:
        by_api = Client(headers=token).get(f"/api/v1{each[:-1]}")
        assert [a.status_code for a in (lead.get(each), exporter.get(each), by_api)] == [
            200,
            404,
            404,
        ]


def test_graders_strangers_and_sealed_leads_find_nothing_at_the_address(case, client_of, client):
    picture = case.first.evidence.exclude(blob="").first().blob
    file = reverse("evidence-file", args=["retro", f"g-{case.first.uid}", picture])
    stranger = make_person("stranger", make_study("other"), "lead")
    for address in (page_of(case.first, "7"), file):
        nowhere = address.replace(case.first.uid, "0" * 12)
        assert client_of(case.lead).get(address).status_code == 200
        assert client_of(case.lead).get(nowhere).status_code == 404
        assert client_of(stranger).get(address.replace("retro", "other")).status_code == 404
        for person in (case.first.grader, case.adjudicator, stranger):
            pages = [client_of(person).get(each) for each in (address, nowhere)]
            assert [page.status_code for page in pages] == [404, 404]
            assert len({re.sub(r"\w{64}", "", page.text) for page in pages}) == 1
    assert (
        client_of(case.lead).get(file.replace(case.first.uid, case.second.uid)).status_code == 404
    )

    case.run.gradings.create(study=case.study, grader=case.lead, grader_name="lead")
    seals.put_on(case.study, case.lead)
    for address in (page_of(case.first, "7"), page_of(case.first, "no-such"), file):
        assert client_of(case.lead).get(address).status_code == 403


@pytest.mark.parametrize(
    ("stored", "sent", "disposition"),
    [
        ("image/png", "image/png", "inline"),
        ("text/plain", "text/plain; charset=utf-8", "inline"),
        ("image/svg+xml", "application/octet-stream", "attachment"),
    ],
)
def test_no_file_is_sent_as_something_that_could_run(case, client_of, stored, sent, disposition):
    file = record(case.first, "8", "download", "Downloaded 'a.html'", b"<script>alert(1)</script>")
    case.first.evidence.filter(pk=file.pk).update(content_type=stored)
    address = reverse("evidence-file", args=["retro", f"g-{case.first.uid}", file.blob])
    response = client_of(case.lead).get(address)
    assert (response["Content-Type"], response["X-Content-Type-Options"]) == (sent, "nosniff")
    assert response["Content-Disposition"].startswith(disposition)
    assert {"default-src 'none'", "sandbox"} <= {*response["Content-Security-Policy"].split("; ")}
