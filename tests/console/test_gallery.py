import re

import pytest
from django.utils import timezone

from benchmark.artifacts import blobs
from benchmark.probes import pictures
from benchmark.sandbox import actions
from benchmark.sandbox.models import Launch
from grading.exchange import stored_files
from grading.studies import deleting, gallery
from tests.support.factories import make_person, make_run, make_submitted
from tests.support.pictures import add_picture

GALLERY = "/studies/retro/report/gallery/"
FILES = {"Dockerfile": "FROM scratch"}


@pytest.fixture
def lead(study, client_of):
    return client_of(make_person("lead", study, "lead"))


def delivered(study, name, model="Kestrel", **fields):
    return make_run(study, name, {"model": model}, files=FILES, **fields).revisions.get()


def rate(run, value):
    make_submitted(run).ratings.create(scale=run.task.rating_scales.first(), value=value)


def shelves(response):
    shown = response.context["gallery"].shelves
    return {shelf.title: [app.result.name for app in shelf.apps] for shelf in shown}


def sources(response):
    return re.findall(r'<img [^>]*src="([^"]+)"', response.text)


def test_the_apps_are_grouped_and_filtered_as_in_the_report_with_their_ratings(study, lead):
    first, second = delivered(study, "a"), delivered(study, "b")
    third = delivered(study, "<c>", "Osprey")
    delivered(study, "excluded", excluded_because="A pilot")
    make_run(study, "no files", {"model": "Osprey"})
    taken = [add_picture(each) for each in (first, second, third)]
    rate(first.run, 4), rate(first.run, 5), rate(second.run, 2)

    whole = lead.get(GALLERY)
    narrowed = lead.get(GALLERY, {"where": "model=osprey", "width": "phone"})

    assert shelves(whole) == {"Kestrel": ["a", "b"], "Osprey": ["<c>"]}
    assert "<dt>Polish</dt><dd>4.5</dd>" in whole.text
    assert "Polish <strong>3.3</strong> (n&nbsp;=&nbsp;2)" in whole.text
    assert "Left out: 1 excluded run. Not shown: 1 run with no artifact." in whole.text
    assert "<c>" not in whole.text
    assert [lead.get(each).content for each in sources(whole)] == [
        blobs.read(each.thumbnail) for each in taken
    ]
    assert [lead.get(each).content for each in sources(narrowed)] == [blobs.read(taken[2].phone)]
    assert lead.get(GALLERY, {"where": "model=none"}).status_code == 400
    assert "No app has these levels" in lead.get(GALLERY, {"where": "model="}).text


def test_a_large_gallery_shows_some_of_each_group_and_leads_to_the_rest(study, lead, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_APPS", 10)
    for number in range(13):
        delivered(study, f"run-{number:02}", "Osprey" if number == 12 else "Kestrel")

    response = lead.get(GALLERY)
    rest = GALLERY + response.context["gallery"].shelves[0].query
    pages = [shelves(lead.get(f"{rest}&page={number}")) for number in (1, 2)]

    assert [len(names) for names in shelves(response).values()] == [5, 1]
    assert [name for page in pages for name in page["All runs"]] == [
        f"run-{number:02}" for number in range(12)
    ]


@pytest.mark.parametrize(
    ("test", "fault", "image", "words"),
    [
        (None, "", "x", "have had no smoke test"),
        ({"status": "ready", "contained": False}, "", "x", "ran without Docker"),
        ({"status": "ready"}, "", "x", "as they are taken"),
        ({"status": "ready"}, "", "none", "No pictures are taken while"),
        ({"status": "build-failed", "diagnosis": "No make."}, "", "x", "No make."),
        ({"status": "environment-fault"}, "", "x", "A fault of the machine"),
        (None, pictures.NO_IMAGE, "x", "The pictures follow once it is there"),
        (None, "It was stopped.", "x", "says nothing against the apps"),
    ],
)
def test_an_app_without_a_picture_says_why(study, lead, settings, test, fault, image, words):
    settings.BROWSER_IMAGE, revision = image, delivered(study, "a")
    if test:
        revision.smoke_tests.create(mode="container", finished_at=timezone.now(), **test)
    if fault:
        add_picture(revision, fault=fault)

    response = lead.get(GALLERY)

    assert words in response.text
    assert not sources(response) + sources(lead.get("/studies/retro/runs/"))


def test_the_picture_is_of_the_delivery_in_the_mode_that_works_and_of_its_latest_test(study, lead):
    revision = delivered(study, "a")
    add_picture(revision.run.revisions.create(artifact=revision.artifact, number=1, owner="x"))
    revision.smoke_tests.create(mode="container", status="build-failed")
    dev = add_picture(revision, "dev", headline=False)

    def shown():
        pages = (lead.get(each) for each in (GALLERY, "/studies/retro/runs/"))
        return {lead.get(source).content for page in pages for source in sources(page)}

    assert shown() == {blobs.read(dev.thumbnail)}
    assert "Shown in dev mode" in lead.get(GALLERY).text
    container = add_picture(revision)
    assert shown() == {blobs.read(container.thumbnail)}
    assert len(sources(lead.get(f"/studies/retro/runs/{revision.run_id}/"))) == 4
    actions.retry_smoke(revision)
    assert not shown()


def test_only_a_lead_of_a_study_with_apps_is_offered_the_gallery(study, lead, client_of):
    exporter, report = client_of(make_person("e", study, "exporter")), "/studies/retro/report/"
    make_run(study, "no files")
    assert GALLERY not in lead.get(report).text
    assert "No apps to show" in lead.get(GALLERY).text

    delivered(study, "a")

    assert f'href="{GALLERY}?by=model"' in lead.get(report, {"by": "model"}).text
    assert GALLERY not in exporter.get(report).text


def test_a_picture_is_reached_only_through_its_own_study(study, client_of):
    picture = add_picture(delivered(study, "a"))
    other = type(study).objects.create(slug="other", name="Other")
    client = client_of(make_person("owner", is_owner=True))

    def status(slug, size):
        return client.get(f"/studies/{slug}/pictures/{picture.pk}/{size}.webp").status_code

    assert status("retro", "phone") == 200
    assert [status(other.slug, "phone"), status("retro", "mode")] == [404, 404]


def test_two_runs_are_launched_for_the_lead_in_the_modes_that_work(study, lead):
    one, two, three = (delivered(study, name) for name in "abc")
    two.smoke_tests.create(mode="container", status="start-failed")
    add_picture(two, "dev", headline=False)

    def running_after(*ids):
        lead.post(f"{GALLERY}live/", {"run": ids})
        return set(Launch.objects.filter(released_at=None).values_list("revision", "mode"))

    assert running_after(one.run_id, two.run_id) == {(one.pk, "container"), (two.pk, "dev")}
    after = {(three.pk, "container"), (two.pk, "dev")}
    assert running_after(three.run_id, two.run_id) == after
    for bad in ([one.run_id], [one.run_id] * 2, [one.run_id, "x"], [one.run_id, 10**30]):
        assert running_after(*bad) == after


def test_a_picture_that_is_taken_again_gives_up_its_files(study):
    revision = delivered(study, "a")
    earlier = add_picture(revision)
    revision.smoke_tests.update(finished_at=timezone.now())

    unused = pictures.give_up(revision.smoke_tests.get().key, KeyError())

    assert unused == {earlier.desktop, earlier.phone, earlier.thumbnail}
    assert "First Try itself failed" in revision.pictures.current().get().fault


def test_pictures_are_verified_and_go_with_their_run(study, django_capture_on_commit_callbacks):
    revision = delivered(study, "a")
    picture = add_picture(revision)
    blobs.path_of(picture.phone).write_bytes(b"changed")

    _, [damage] = stored_files.verify()
    with django_capture_on_commit_callbacks(execute=True):
        deleting.delete_runs(study, study.runs.all(), actor=None)

    assert str(damage).endswith("It belongs to retro, a: the phone picture of revision 0.")
    files = (picture.desktop, picture.phone, picture.thumbnail)
    assert not any(blobs.path_of(each).exists() for each in files)
