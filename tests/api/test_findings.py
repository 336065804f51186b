"""A team's own harness: what it has yet to try, what it posts, and who may read that."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from benchmark.artifacts import blobs, store
from benchmark.jobs.models import Job
from benchmark.probes.findings import Found, Recorded
from benchmark.probes.models import Finding, FindingEvidence, Probe
from grading.exchange import stored_files
from grading.scoring import misses
from grading.scoring.assignment import claims
from grading.scoring.evidence import LARGEST_PICTURE
from grading.scoring.findings import on_show
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.pictures import WEBP
from tests.support.probes import add_findings, make_probe

FILES = {"index.html": "A board"}
SEEN = {"steps": ["Clicked 'Add'"], "pictures": [{"file": "end.webp", "pane": 2}]}


@pytest.fixture
def revision(study):
    return make_run(study, "a", files=FILES).revisions.get()


@pytest.fixture
def post(api, revision):
    def send(criteria, pictures=(), to=revision, **fields):
        files = [SimpleUploadedFile(*each) for each in pictures]
        findings = {"criteria": criteria, **fields}
        return api.post(f"revisions/{to.pk}/findings", findings=findings, pictures=files)

    return send


def test_a_harness_tries_what_lacks_findings_and_rechecks_a_correction(study, api, revision, post):
    def lacking(**query):
        items = api.get("revisions", **{"lacking": "CI"} | query).json()["items"]
        return [(each["run"], each["number"], each["grading"]) for each in items]

    make_run(make_study("other"), "theirs", files=FILES)
    assert lacking() == [("a", 0, None)]
    assert post({"6": {"finding": "fails"}}, probe="ci", mode="dev").status_code == 201
    assert lacking() == []

    study.withheld_percent = 0
    study.save()
    grading = claims.next_grading(study, make_person("ann", study, "grader"))
    run, artifact = revision.run, store.save_contents({"index.html": b"Mended"})
    fixed = run.revisions.create(artifact=artifact, number=1, owner=grading.owner_key)
    preview = run.gradings.create(study=study, grader=api.person, kind="preview")
    unseen = run.revisions.create(artifact=artifact, number=1, owner=preview.owner_key)
    assert lacking() == [("a", 1, f"g-{grading.uid}")]
    assert (len(lacking(lacking="other")), lacking(task="none"), lacking(run="b")) == (2, [], [])
    (listed,) = api.get("revisions", lacking="ci").json()["items"]
    assert api.get(listed["url"]).status_code == 200
    assert post({"6": {"finding": "works"}}, to=unseen).status_code == 404
    assert post({"6": {"finding": "works"}}, to=fixed, probe="CI").json()["probe"] == "ci"
    assert lacking() == []
    assert [each.result for each in on_show(grading)] == ["fails", "works"]
    assert not grading.marks.exclude(outcome="").exists()


def test_posting_again_changes_only_what_is_new(study, api, revision, post):
    make_submitted(revision.run, {"13": "broken"})
    first = {"3": {"finding": "works", "why": "It opens.", **SEEN}, "13": {"finding": "works"}}
    first |= {"6": {"finding": "fails"}, "7": {"finding": "works", **SEEN}}
    answer = post(first, [("end.webp", WEBP)], seconds=4.5)
    assert answer.status_code == 201
    assert answer.json()["criteria"]["7"]["finding"] == "unknown"
    assert "criterion 7 counts as unknown" in answer.json()["warnings"][0]
    step, picture = answer.json()["criteria"]["3"]["evidence"]
    assert (step["text"], picture["pane"], api.get(picture["url"]).content) == (
        "Clicked 'Add'",
        2,
        WEBP,
    )
    assert misses.waiting(study).get().criterion.key == "13"
    entries, evidence = study.history.count(), list(FindingEvidence.objects.values())
    assert post(first, [("end.webp", WEBP)], seconds=4.5).status_code == 200
    assert post({"3": {"finding": "works"}}).status_code == 200
    assert (study.history.count(), list(FindingEvidence.objects.values())) == (entries, evidence)

    probe = study.tasks.get().probes.get()
    probe.outdated_for.add(probe.task.criteria.get(key="13"))
    later = post(
        {"3": {"finding": "unknown"}, "6": {"finding": "works"}, "7": {"finding": "works"}}
    )
    assert (answer.json()["reworded"], later.json()["reworded"]) == ([], ["13"])
    assert later.json()["criteria"]["3"] == {"finding": "unknown", "why": "", "evidence": []}
    assert (later.json()["criteria"]["13"]["finding"], later.json()["seconds"]) == ("works", 4.5)
    assert Job.objects.get(name=stored_files.JOB).arguments["digests"] == [evidence[1]["blob"]]


WORKS = {"finding": "works"}


@pytest.mark.parametrize(
    ("criteria", "pictures", "fields", "message"),
    [
        ({}, [], {}, "at least 1 item"),
        ({"99": WORKS}, [], {}, "'99' is not a criterion"),
        ({"3": {"finding": "first-try"}}, [], {}, "'works', 'fails' or 'unknown'"),
        ({"3": WORKS | {"mark": "x"}}, [], {}, "Extra inputs"),
        ({"3": WORKS}, [], {"probe": "a b"}, "findings.probe"),
        ({"3": WORKS}, [], {"seconds": -1}, "findings.seconds"),
        ({"3": WORKS | {"steps": ["x"] * 201}}, [], {}, "at most 200"),
        ({"3": WORKS | {"steps": ["x" * 6000] * 200}}, [], {}, "over 1 MB together"),
        ({"3": WORKS | SEEN}, [], {}, "'end.webp' is not among the files"),
        ({"3": WORKS}, [("end.webp", WEBP)], {}, "no finding names 'end.webp'"),
        ({"3": WORKS | SEEN}, [("end.webp", WEBP)] * 2, {}, "2 files are called"),
        ({"3": WORKS | SEEN}, [("end.webp", b"<svg/>")], {}, "is no WebP"),
        ({"3": WORKS | SEEN}, [("end.webp", WEBP + bytes(LARGEST_PICTURE))], {}, "over 400 KB"),
        ({"3": WORKS | SEEN}, [("end.webp", bytes(11 << 20))], {}, "over 10 MB together"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_wrong_or_too_large_is_refused_whole(post, criteria, pictures, fields, message):
    answer = post(criteria, pictures, **fields)
    assert answer.status_code == 422
    assert message in answer.json()["message"]
    assert not Probe.objects.exists()


def test_a_script_s_findings_are_read_but_never_changed(api, api_as, revision, post):
    probe, text = make_probe(revision.run.task, "ours"), b"Milk"
    download = Recorded("download", "Downloaded 'a.csv'", 1, text, "text/plain")
    results = {"3": "works", "14": Found("works", "A file came.", [download])}
    add_findings(probe, revision, results, evidence=True, log="ForLeads", fault="ForLeads")
    probe.probings.create(revision=revision, trial=True)
    assert post({"3": {"finding": "fails"}}, probe="Ours").status_code == 409
    assert set(Finding.objects.values_list("result", flat=True)) == {"works"}

    (for_lead,) = api.get("findings", run="a", probe="ours").json()["items"]
    address = for_lead["criteria"]["14"]["evidence"][0]["url"]
    assert api.get(address).content == text
    assert api.get(address.replace(address[-64:], blobs.put(b"Another's"))).status_code == 404
    exporter = api_as("exporter", "exporter")
    answer = exporter.get("findings")
    criteria = answer.json()["items"][0]["criteria"]
    seen = [
        (each["kind"], each["url"]) for found in criteria.values() for each in found["evidence"]
    ]
    assert seen == [("step", None), ("download", None)]
    assert "ForLeads" not in answer.text
    assert exporter.get(address).status_code == 404
    assert api.get("findings", probe="other").json()["total"] == 0
