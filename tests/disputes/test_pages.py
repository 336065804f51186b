import io
import re

import pytest
from django.core.management import call_command
from django.http import Http404
from django.urls import reverse

from benchmark.artifacts import absent, blobs, store
from benchmark.sandbox.models import Launch
from grading.access.permissions import launch_for
from grading.accounts.models import Person
from grading.scoring.assignment.pool import Pool
from grading.scoring.disputes import actions
from tests.support.disputes import adjudication_of, choice, decide
from tests.support.factories import make_person, make_run, make_submitted

LIST = "/studies/retro/disputes/"


@pytest.fixture
def client(case, client_of):
    return client_of(case.adjudicator)


@pytest.fixture
def url(case):
    return reverse("dispute", args=[adjudication_of(case.adjudicator, case.run).code])


def screenshot_on(grading, key):
    mark = grading.marks.get(criterion__key=key)
    return mark.screenshots.create(blob=blobs.put(b"GIF89a"), content_type="image/gif")


def launch(client, url, case, grading, revision=0):
    fields = choice(case.run, "2", grading) | {"revision": revision}
    return client.post(f"{url}revision/", fields)


def test_an_invited_adjudicator_is_led_to_the_disputes_and_nowhere_else(case, client_of):
    quiet = {"stdout": io.StringIO(), "stderr": io.StringIO()}
    call_command("invite", "retro", "newcomer", "--role", "adjudicator", **quiet)
    client = client_of(Person.objects.get(username="newcomer"))
    assert client.get("/studies/retro/").url == LIST
    assert f'href="{LIST}">Settle disputes' in client.get("/").text
    assert "2, 7" in client.get(LIST).text
    assert "2 of 2 still to decide" in client.get(f"{LIST}next/", follow=True).text
    for route in ("runs", "report", "export", "people", "my-gradings"):
        assert client.get(reverse(route, args=["retro"])).status_code == 404


def test_the_evidence_is_shown_and_no_name_is(case, client, url, client_of):
    said = "<i>Kestrel</i> in plover-run-9, says Grader-Two"
    case.second.marks.update(note=f"Noted: {said}", reason=f"Because: {said}")
    correction = case.second.corrections.create(
        number=1, message=f"Sent: {said}", state="answered", reply="Agent's reply"
    )
    correction.criteria.add(case.run.task.criteria.get(key="2"))
    case.second.corrections.create(number=2, message="Never sent", state="withdrawn")
    sheet = make_submitted(case.run, grader_name="Sheet author")
    sheet.marks.update(note="From the sheet", reason="From the sheet")
    decide(make_person("another", case.study, "adjudicator"), case.first, "7", reason=said)
    launch(client, url, case, case.second)
    Launch.objects.update(status="start-failed", diagnosis="Kestrel died", telling_lines="Kestrel")

    pages = [LIST, url, f"{url}state/", f"{url}documentation/"]
    received = "".join(client.get(each).text for each in pages)
    for shown in ("Noted: &lt;i&gt;", "Because:", "Sent:", "Grader C", " died", "Made by"):
        assert shown in received
    secrets = ["kestrel", "plover", "grader-one", "grader-two", "sheet author", "from the sheet"]
    secrets += ["s reply", "never sent", case.first.code.lower(), case.second.code.lower()]
    assert [each for each in secrets if each in received.lower()] == []
    as_lead = client_of(make_person("lead", case.study, "lead"))
    run_page = as_lead.get(reverse("run", args=["retro", case.run.pk])).text.lower()
    assert all(each in run_page for each in [*secrets[:6], "decisions", "another"])


def test_neither_letters_nor_the_list_follow_the_order_of_grading(case, client):
    case.study.seed = 1
    case.study.save()
    runs = [make_run(case.study, f"run-{number}") for number in range(16)]
    letters = set()
    for run in runs:
        first = make_submitted(run)
        make_submitted(run, {"2": "broken"}, grader_name="other")
        letters.add(choice(run, "2", first)["letter"])
    assert letters == {"A", "B"}
    codes = re.findall(r'id="open-([\w-]+)"', client.get(LIST).text)
    ids = [case.adjudicator.adjudications.get(code=code).run_id for code in codes]
    assert len(ids) == 17
    assert ids != sorted(ids)


@pytest.mark.parametrize("how", ["submitted", "passed-on", "imported under their name"])
def test_nobody_adjudicates_a_run_that_they_graded(case, client, url, how):
    assert client.get(url).status_code == 200
    fields = choice(case.run, "2", case.second)
    if how.startswith("imported"):
        make_submitted(case.run, grader_name="Settler")
    else:
        make_submitted(case.run, grader=case.adjudicator, state=how)
    assert client.get(url).status_code == 404
    assert client.post(f"{url}decide/", fields).status_code == 404
    page = client.get(LIST).text
    assert "1 open dispute is about a run that you graded" in page
    assert url not in page


def test_nobody_is_given_a_run_to_grade_whose_dispute_they_have_opened(case, client, url):
    client.get(LIST)
    assert Pool(case.study, case.adjudicator).unclaimed
    client.get(url)
    assert not Pool(case.study, case.adjudicator).unclaimed


def test_a_code_and_its_launches_serve_one_adjudicator_while_they_have_the_role(
    case, client, url, client_of
):
    launch(client, url, case, case.first)
    key = Launch.objects.get().key
    assert launch_for(case.adjudicator, key)
    others = [case.first.grader, make_person("another", case.study, "adjudicator")]
    case.adjudicator.memberships.update(role="grader")
    for person in [*others, case.adjudicator]:
        assert client_of(person).get(url).status_code == 404
        with pytest.raises(Http404):
            launch_for(person, key)


def test_only_screenshots_of_marks_in_dispute_are_served(case, client, url):
    shot = screenshot_on(case.second, "2")
    [address] = set(re.findall(r'<img src="([^"]+)"', client.get(url).text))
    assert client.get(address).content == b"GIF89a"
    shot.delete()
    screenshot_on(case.second, "3")
    assert client.get(address).status_code == 404


def test_a_marks_own_revision_is_launched_in_its_mode_until_the_dispute_is_settled(
    case, client, url
):
    artifact = store.save_contents({"server.py": b"fixed"})
    fixed = case.run.revisions.create(artifact=artifact, number=1, owner=case.second.owner_key)
    case.second.marks.update(revision=fixed, mode="dev")
    assert launch(client, url, case, case.first, 1).status_code == 422
    assert launch(client, url, case, case.second, 1).status_code == 200
    assert launch(client, url, case, case.first, 0).status_code == 200
    running = Launch.objects.filter(released_at=None)
    assert set(running.values_list("revision__number", "mode")) == {(1, "dev"), (0, "container")}

    client.post(f"{url}decide/", choice(case.run, "2", case.second))
    assert running.count() == 2
    settled = client.post(f"{url}decide/", choice(case.run, "7", case.second))
    assert "This dispute is settled" in settled.text
    assert launch(client, url, case, case.first).status_code == 422
    assert not running.exists()


def test_imported_marks_with_no_artifact_can_be_decided(case, client):
    run = make_run(case.study, "marks-only")
    make_submitted(run)
    other = make_submitted(run, {"2": "broken"}, grader_name="other")
    url = reverse("dispute", args=[adjudication_of(case.adjudicator, run).code])
    assert "There is no app to launch" in client.get(url).text
    assert "no documentation" in client.get(f"{url}documentation/").text
    assert "You decided" in client.post(f"{url}decide/", choice(run, "2", other)).text


def test_launches_go_too_when_the_graders_come_to_agree(case, client, url):
    launch(client, url, case, case.first)
    client.get(LIST)
    assert Launch.objects.get().released_at is None
    case.second.marks.update(outcome="first-try")
    assert "nothing for you to decide" in client.get(LIST).text
    assert Launch.objects.get().released_at
    assert "Nothing is in dispute here now" in client.get(url).text


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"letter": "Z"}, 422),
        ({"letter": ""}, 422),
        ({"reason": "x" * 50_001}, 422),
        ({"key": "3"}, 409),
        ({"version": "old"}, 409),
    ],
)
def test_a_bad_decision_is_refused_in_words(case, client, url, change, status):
    reply = client.post(f"{url}decide/", choice(case.run, "2", case.second) | change)
    assert (reply.status_code, 'id="refusal"' in reply.text) == (status, True)
    assert not actions.questions_of(case.run)["2"].decision


def test_no_part_of_a_graders_name_is_shown(case, client, url):
    case.run.gradings.filter(pk=case.first.pk).update(grader_name="priya.vanDyke@example.org")
    case.run.gradings.filter(pk=case.second.pk).update(grader_name="mark_o")
    case.second.marks.update(note="As PRÍYA said to Mark, I mark it so. Van Dyke agrees.")
    hidden = "\u2039hidden\u203a"
    assert f"As {hidden} said to {hidden}, I mark it so. {hidden} agrees." in client.get(url).text


def test_a_run_from_a_bundle_of_results_offers_no_files_and_no_launch(case, client_of):
    artifact = store.save([], absent.FOLDERS)
    case.run.revisions.update(artifact=artifact)
    code = adjudication_of(case.adjudicator, case.run).code
    page = client_of(case.adjudicator).get(f"/disputes/{code}/").text
    assert ("There is no app to launch" in page, 'data-command="launch"' in page) == (True, False)
    lead = client_of(make_person("lead", case.study, "lead"))
    page = lead.get(f"/studies/retro/runs/{case.run.pk}/").text
    assert (absent.WHY in page, "zip" in page.lower()) == (True, False)
