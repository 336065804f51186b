"""What the server keeps of the workbench's evidence, and what it gives back."""

import itertools
import json
import time
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmark.artifacts import blobs
from grading.blinding.masking import HIDDEN
from grading.scoring import evidence
from grading.scoring.assignment import calibration, claims
from grading.scoring.models import Correction, Evidence, Grading, HistoryEntry
from grading.studies.actions import change_settings
from tests.support.factories import make_person, make_run, make_study
from tests.support.routes import client_for
from tests.support.transcripts import PNG

SECRET = "k7Xq2Lm9Rt4Vb8Zp3Hn6"
_keys = itertools.count()


class Grader:
    def __init__(self, grading):
        self.grading, self.client = grading, client_for(grading.grader)
        self.base = f"/grade/{grading.code}/"

    def post(self, *entries, now=None):
        now = now or int(time.time() * 1000)
        usual = {"kind": "step", "text": "Clicked 'Add'", "criterion": "3", "pane": 1, "at": now}
        sent = [{"key": f"k{next(_keys)}", **usual, **each} for each in entries]
        files = {e["key"]: SimpleUploadedFile("blob", e.pop("file")) for e in sent if "file" in e}
        batch = json.dumps({"now": now, "entries": sent})
        return self.client.post(f"{self.base}add-evidence/", {"batch": batch, **files})

    def send(self, *entries, **more):
        return self.post(*entries, **more).json()

    def stored(self):
        return self.client.get(f"{self.base}evidence/").json()["entries"]

    def mark(self, key):
        fields = {"key": key, "revision": 0, "kind": "first-try"}
        return self.client.post(f"{self.base}mark/", fields, headers={"Idempotency-Key": key})


@pytest.fixture
def grader(db):
    study = make_study()
    files = {"Dockerfile": "FROM scratch", ".env": f"TOKEN={SECRET}"}
    make_run(study, "quokka_run_7", {"model": "Wombat 9"}, files=files)
    return Grader(claims.next_grading(study, make_person("grader", study, "grader")))


def texts(**which):
    return list(Evidence.objects.filter(**which).values_list("text", flat=True))


def test_it_is_stored_as_it_came_and_comes_back_masked_now_and_later(grader):
    error = f"Uncaught Error: {SECRET}\n  at /quokka_run_7/app.js:1:2"
    download = {"kind": "download", "text": "Downloaded 'wombat-9.csv' (9 bytes)"}
    answer = grader.send(
        {"kind": "console", "text": error}, download | {"file": b"by,Wombat 9\r\n"}
    )
    assert texts() == [error, download["text"]]
    assert blobs.read(Evidence.objects.last().blob) == b"by,Wombat 9\r\n"
    first, second = answer["entries"]
    assert first["text"] == f"Uncaught Error: SECRET_REMOVED\n  at /{HIDDEN}/app.js:1:2"
    assert (second["name"], second["content"]) == (f"{HIDDEN}.csv", f"by,{HIDDEN}\r\n")
    assert grader.stored() == answer["entries"]


def test_a_secret_stays_hidden_once_a_correction_has_taken_it_out_of_the_app(grader):
    grader.send({"kind": "console", "text": f"Refused {SECRET}"})
    mended = make_run(grader.grading.study, "mended", files={"Dockerfile": "FROM scratch"})
    artifact = mended.revisions.get().artifact
    revision = grader.grading.run.revisions.create(
        number=1, artifact=artifact, owner=grader.grading.owner_key
    )
    Grading.objects.update(revision=revision)
    assert [each["text"] for each in grader.stored()] == ["Refused SECRET_REMOVED"]


def test_what_is_sent_again_is_kept_once_and_crowds_out_no_key_of_a_mark(grader):
    grader.mark("1")
    entries = [{"key": "a"}, {"key": "b", "kind": "picture", "file": PNG}]
    first = grader.send(*entries, {"key": "a"})["entries"]
    for _ in range(40):
        again = grader.send(*entries)["entries"]
    assert [each["number"] for each in again] == [each["number"] for each in first[:2]]
    assert Evidence.objects.count() == 2
    grader.mark("1")
    assert HistoryEntry.objects.filter(action="marked").count() == 1


def test_an_app_that_keeps_reporting_keeps_no_claim_alive(grader):
    Grading.objects.update(active_at=(long_ago := timezone.now() - timedelta(days=3)))
    grader.send({"kind": "request"})
    assert (Evidence.objects.count(), Grading.objects.get().active_at) == (1, long_ago)


def test_a_mark_reads_and_writes_no_evidence(grader):
    grader.send({"criterion": "1"})
    with CaptureQueriesContext(connection) as queries:
        assert grader.mark("1").status_code == 200
    assert [each for each in queries if "grading_evidence" in each["sql"]] == []


@pytest.mark.parametrize(
    ("why", "words"),
    [("off", "records no evidence"), ("submitted", "locked"), ("passed-on", "locked")],
)
def test_what_is_refused_is_still_shown_masked(grader, why, words):
    if why == "off":
        change_settings(grader.grading.study, actor=None, records_evidence=False)
    else:
        Grading.objects.update(state=why)
    answer = grader.send({"text": "Clicked 'Wombat 9'"}, {"kind": "picture", "file": PNG})
    assert words in answer["refusal"]
    assert [each["text"] for each in answer["entries"]] == [f"Clicked '{HIDDEN}'"]
    assert not Evidence.objects.exists()
    assert "data-records" not in grader.client.get(grader.base).text


def test_a_preview_keeps_nothing(grader):
    lead = make_person("lead", grader.grading.study, "lead")
    previewer = Grader(calibration.preview(grader.grading.revision, lead))
    assert "preview" in previewer.send({})["refusal"]
    assert not Evidence.objects.exists()


def test_only_a_criterion_that_can_still_be_marked_takes_any(grader):
    Grading.objects.update(reopened_for=["14"])
    given = [{"criterion": key, "text": key} for key in ("3", "14", "gone", "")]
    answer = grader.send(*given, {"criterion": "14", "keep": False})
    assert (texts(), len(answer["entries"])) == (["14"], 5)


def test_a_late_entry_keeps_its_round_and_none_is_from_the_future(grader):
    Grading.objects.update(round=1)
    grader.send({"round": 0}, {"round": 1}, {"round": 7, "revision": 7})
    assert list(Evidence.objects.values_list("round", "revision")) == [(0, 0), (1, 0), (1, 0)]


def test_a_browser_whose_clock_is_wrong_gives_the_right_times(grader):
    last_year = int((time.time() - 365 * 86_400) * 1000)
    grader.send({"at": last_year - 3_600_000}, now=last_year)
    age = timezone.now() - Evidence.objects.get().at
    assert timedelta(minutes=59) < age < timedelta(minutes=62)


def test_a_loud_app_is_cut_off_with_one_line_and_crowds_out_nothing(grader):
    for _ in range(3):
        grader.send(*[{"kind": kind} for kind in ("console", "request") * 20])
    grader.send({"text": "Clicked"}, {"kind": "console", "criterion": "4"})
    grader.send({"kind": "picture", "file": PNG})
    assert len(texts(kind__in=["console", "request"], criterion__key="3")) == 50
    assert texts(kind="step") == [
        "Left out of the record: errors beyond the first 50 of this criterion",
        "Clicked",
    ]
    assert len(texts(criterion__key="4")) == len(texts(kind="picture")) == 1


def test_the_rate_is_bounded_across_criteria(grader):
    now = int(time.time() * 1000)
    for number in range(13):
        grader.send(*[{"criterion": str(number + 1)}] * 50, now=now)
    assert len(texts(pane=1)) == 600
    assert texts(pane=0) == ["Left out of the record: steps beyond 600 in a minute"]


def test_the_bytes_of_a_grading_are_bounded(grader):
    for number in range(28):
        picture = PNG + bytes([number]) * (evidence.LARGEST_PICTURE - 1000)
        grader.send({"kind": "picture", "file": picture, "criterion": str(number % 2 + 1)})
    kept = Evidence.objects.filter(kind="picture").values_list("blob", flat=True)
    assert 9 * 2**20 < sum(len(blobs.read(each)) for each in kept) <= 10 * 2**20
    assert "pictures beyond this grading's first 10 MB" in texts(kind="step")[0]


def test_long_text_is_cut_without_leaving_half_a_name(grader):
    text = "x " * 498 + "Wombat 9 \x00 \x1b[31m" + "y" * 100_000
    download = {"kind": "download", "file": b"a," * 24_998 + b"Wombat 9" + b",b" * 99_999}
    step, file = grader.send({"text": text}, download)["entries"]
    assert step["text"] == "x " * 498 + " [cut]"
    assert file["content"] == "a," * 24_998 + " [cut]"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_download_reads_the_same_however_it_was_encoded(grader, encoding):
    [entry] = grader.send({"kind": "download", "file": "café,ü\n".encode(encoding)})["entries"]
    assert entry["content"] == "café,ü\n"


def test_only_an_image_is_kept_as_a_picture_and_only_its_grader_gets_it(grader):
    page = b"<svg xmlns='http://www.w3.org/2000/svg'><script>alert(1)</script></svg>"
    files = [page, PNG + b"0" * evidence.LARGEST_PICTURE, PNG]
    answer = grader.send(*({"kind": "picture", "file": file} for file in files))
    [address] = [each["address"] for each in answer["entries"] if each["kind"] == "picture"]
    served = grader.client.get(address)
    assert (served.content, served["Content-Type"]) == (PNG, "image/png")
    assert [text.partition("a picture ")[2] for text in texts(kind="step")] == [
        "that was no WebP, JPEG or PNG image",
        "of more than 400 KB",
    ]
    study = grader.grading.study
    change_settings(study, actor=None, graders_per_run=2)
    other = Grader(claims.next_grading(study, make_person("other", study, "grader")))
    assert other.client.get(address).status_code == 404
    assert other.client.get(address.replace(grader.base, other.base)).status_code == 404
    assert other.stored() == []


@pytest.mark.parametrize(
    ("entries", "status", "words"),
    [
        ([{"kind": "script"}], 422, "batch.entries.0.kind"),
        ([{"pane": 3}], 422, "batch.entries.0.pane"),
        ([{"at": 1e300}], 422, "batch.entries.0.at"),
        ([{}] * 51, 422, "at most 50"),
        ([{"kind": "picture", "file": b"0" * 3 * 2**20}], 413, "more than 2 MB"),
    ],
)
def test_a_request_out_of_shape_is_refused_with_its_cause(grader, entries, status, words):
    answer = grader.post(*entries)
    assert (answer.status_code, Evidence.objects.count()) == (status, 0)
    assert words in answer.json()["refusal"]


def test_the_agent_gets_quoted_lines_with_their_names_and_without_secrets(grader):
    error = f"Error: wombat9 refused {SECRET}\n  at /quokka_run_7/app.js:1:2"
    grader.send({"text": "Clicked 'Ask Wombat 9'"}, {"kind": "console", "text": error})
    lines = [
        "1. Person 2: Clicked 'Ask {}'",
        "- Error: {} refused SECRET_REMOVED",
        "    at /{}/app.js:1:2",
        "- GET /{} failed",
        "I think {} did this.",
    ]
    draft = "\n".join(lines)
    fields = {"number": 0, "version": 0, "keys": ["3"], "unkept": "GET /wombat-9 failed"}
    grader.client.post(f"{grader.base}write/", {"message": draft.format(*[HIDDEN] * 5), **fields})
    names = ["Wombat 9", "wombat9", "quokka_run_7", "wombat-9", HIDDEN]
    assert Correction.objects.get().for_the_agent == draft.format(*names)


def test_a_lead_turns_it_off_in_the_settings_and_graders_are_told_only_while_it_is_on(grader):
    study = grader.grading.study
    pages = [grader.base, f"/studies/{study.slug}/grade/"]

    def told():
        return ['id="recording' in grader.client.get(page).text for page in pages]

    assert told() == [True, True]
    lead = client_for(make_person("lead", study, "lead"))
    address = f"/studies/{study.slug}/settings/grading/"
    form = lead.get(address).context["form"]
    assert form["records_evidence"].value() is True
    fields = {each.name: each.value() for each in form if each.value() is not None}
    del fields["records_evidence"]
    assert lead.post(address, fields).status_code == 302
    change = HistoryEntry.objects.get(action="changed settings")
    assert (change.actor, change.after) == ("lead", {"records_evidence": False})
    assert told() == [False, False]
