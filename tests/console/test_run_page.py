import io
import stat
import zipfile
from types import SimpleNamespace

import pytest
from django.urls import reverse

from benchmark.artifacts import blobs, store
from benchmark.plans.reading import EXAMPLE
from benchmark.sandbox.accommodations import grant_port
from benchmark.sandbox.actions import smoke_test
from benchmark.sandbox.models import SmokeTest
from grading.console import urls
from grading.plans.actions import create_plan
from grading.scoring import history
from grading.studies import bulk
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.pictures import add_picture
from tests.support.transcripts import PNG, claude_turn, lines, stored

MARKUP = "<b>bold</b>"


@pytest.fixture
def story(study):
    files = {"index.html": MARKUP, "logo.png": b"\x89PNG\0"}
    run = make_run(study, "run/one", {"effort": MARKUP}, files=files, notes=f"notes {MARKUP}")
    grader = make_person("grader-a", study, "grader")
    grading = make_submitted(run, {"2": "broken"}, grader=grader)
    grading.marks.filter(criterion__key="2").update(note=f"note {MARKUP}", reason="No Dockerfile")
    blob = blobs.put(MARKUP.encode())
    mark = grading.marks.get(criterion__key="2")
    mark.screenshots.create(blob=blob, content_type="text/html")
    screenshot = reverse("evidence-file", args=["retro", f"g-{grading.uid}", blob])
    transcript = run.transcripts.create(name="log.html", blob=blob, size=11)
    fixed = store.save([store.Entry("run.sh", blob, 11, True), store.Entry("go", link="run.sh")])
    revision = run.revisions.create(artifact=fixed, number=1, owner=grading.owner_key)
    grading.corrections.create(
        number=1, message=f"message {MARKUP}", reply="Done now", state="answered", result=revision
    )
    grading.ratings.create(scale=run.task.rating_scales.first(), value=4)
    history.record(grading, grader, "marked", "2", after={"outcome": "broken"})
    return SimpleNamespace(**locals(), delivered=run.revisions.get(number=0))


def url(route, story, *rows):
    return reverse(route, args=["retro", story.run.pk, *(row.pk for row in rows)])


def test_the_page_tells_the_whole_story_as_text(as_lead, story):
    page = as_lead.get(url("run", story)).text
    for words in (
        *(f"{each} &lt;b&gt;" for each in ("notes", "note", "message")),
        *("grader-a", "Blind", "No Dockerfile", "Done now", "4 of 5", "outcome: broken"),
        url("revision-zip", story, story.revision),
        story.screenshot,
        url("download-transcript", story, story.transcript),
    ):
        assert words in page
    assert MARKUP not in page


def test_a_failed_smoke_test_shows_its_diagnosis_and_lines(as_lead, story):
    SmokeTest.objects.create(
        revision=story.delivered,
        mode="container",
        headline=True,
        status="build-failed",
        diagnosis="The lock file is missing.",
        telling_lines="npm error EUSAGE",
    )
    assert "Build failed" in as_lead.get("/studies/retro/runs/").text
    for page in (url("run", story), url("revision", story, story.delivered)):
        text = as_lead.get(page).text
        assert "The lock file is missing." in text
        assert "npm error EUSAGE" in text


@pytest.mark.parametrize("final", [True, False])
def test_a_final_run_says_why_its_new_gradings_do_not_count(as_lead, study, story, final):
    study.runs.update(final=final)
    page = as_lead.get(url("run", story)).text
    assert ("stay out of first-try figures" in page) == ("Not counted" in page) == final


def test_stored_files_are_never_served_as_html(as_lead, story):
    file = url("artifact-file", story, story.delivered)
    text = as_lead.get(file, {"path": "index.html"})
    assert text["Content-Type"] == "text/plain; charset=utf-8"
    assert (text.getvalue().decode(), text["X-Content-Type-Options"]) == (MARKUP, "nosniff")
    assert as_lead.get(file, {"path": "missing"}).status_code == 404
    for path in (
        f"{file}?path=logo.png",
        url("download-transcript", story, story.transcript),
        story.screenshot,
    ):
        response = as_lead.get(path)
        assert response.getvalue()
        assert response["Content-Type"] == "application/octet-stream"
        assert response["Content-Disposition"].startswith("attachment")


def test_a_revisions_zip_keeps_contents_modes_and_links(as_lead, story):
    response = as_lead.get(url("revision-zip", story, story.revision))
    assert 'filename="run_one-revision-1.zip"' in response["Content-Disposition"]
    archive = zipfile.ZipFile(io.BytesIO(response.getvalue()))
    members = {
        each.filename: (stat.filemode(each.external_attr >> 16), archive.read(each).decode())
        for each in archive.infolist()
    }
    assert members == {"run.sh": ("-rwxr-xr-x", MARKUP), "go": ("lrw-r--r--", "run.sh")}


def test_reopening_takes_a_reason(as_lead, story):
    reopen = url("reopen-grading", story, story.grading)
    assert "Give a reason" in as_lead.post(reopen, {"reason": " "}, follow=True).text
    assert story.run.gradings.get().state == "submitted"
    assert "Check 7 again" in as_lead.post(reopen, {"reason": "Check 7 again"}, follow=True).text
    assert story.run.gradings.get().state == "open"


def test_every_page_of_a_study_is_for_its_own_leads(as_lead, client_of, study, story):
    others = make_person("other-lead", make_study("other"), "lead")
    refused = [story.grader, make_person("exporter", study, "exporter"), others]
    values = {f"{name}_id": getattr(story, name).pk for name in ("run", "grading", "revision")}
    values |= {"person_id": story.grader.pk, "key": "retro-board", "mode": "container"}
    pictured = story.run.transcripts.create(**vars(stored(lines(*claude_turn(1, image=PNG)))))
    values |= {"transcript_id": pictured.pk, "part": 1}
    values["scale_id"] = story.run.task.rating_scales.first().pk
    values["price_id"] = study.prices.create(model="m", input=1, output=1).pk
    values["criterion_id"] = story.run.task.criteria.last().pk
    values["accommodation_id"] = grant_port(story.run, 3001, reason="Its README", by="lead").pk
    values["plan_id"] = create_plan(study, EXAMPLE.read_bytes(), "plan", actor=None)[0].pk
    values["correction_id"] = story.grading.corrections.get().pk
    values["entry_id"] = bulk.set_order(study, [story.run.pk], "first", actor=None).entry.pk
    level = story.run.levels.first()
    values |= {"factor_id": level.factor_id, "level_id": level.level_id}
    smoke_test(story.revision)
    values |= {"picture_id": add_picture(story.revision, "dev").pk, "size": "desktop"}
    routes = [(each, {"run_id"}) for each in urls.of_a_run]
    routes += [
        (each, set()) for each in urls.of_a_study if getattr(each, "name", "study") != "study"
    ]

    def statuses(client, route, needed, slug):
        arguments = {name: values[name] for name in {*route.pattern.converters, *needed}}
        path = reverse(route.name, kwargs={"slug": slug, **arguments}) + "?path=run.sh"
        responses = [client.get(path), client.post(path)]
        for response in responses:
            response.getvalue()
        return {response.status_code for response in responses}

    clients = [client_of(person) for person in refused]
    for route, needed in routes:
        for client in clients:
            assert statuses(client, route, needed, "retro") == {404}, route
        if (
            needed
            or "plan_id" in route.pattern.converters
            or "person_id" in route.pattern.converters
        ):
            assert statuses(clients[-1], route, needed, "other") - {405} == {404}, route
        assert statuses(as_lead, route, needed, "retro") & {200, 302}, route
