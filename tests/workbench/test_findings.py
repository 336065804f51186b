"""What the server gives a grader of a probe's findings, and what it records of that."""

import json
import re
import time

import pytest
from django.urls import reverse

from benchmark.jobs import notices
from benchmark.probes.findings import Found, Recorded
from grading.blinding.gradings import OwnGrading
from grading.blinding.logs import LogFollower
from grading.blinding.masking import HIDDEN
from grading.scoring import receipts
from grading.scoring.assignment import claims
from grading.scoring.models import Evidence, Grading, Mark
from tests.support.disputes import adjudication_of
from tests.support.evidence import page_of
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.probes import add_findings, make_probe
from tests.support.queries import counting_queries
from tests.workbench.reviewing import answer, picture, pictured

FOUND = {
    "3": pictured("works", "The home page is there."),
    "7": pictured("fails", "The card sprang back.", Recorded("console", "No kestrel-9 here", 1)),
    "8": pictured("works", "The comment shows."),
    "9": "fails",
    "10": "works",
}


class Reviewer:
    def __init__(self, study, client_of, found=FOUND):
        run = make_run(study, "a", {"model": "Kestrel 9"}, files={"Dockerfile": "FROM scratch"})
        self.probe, self.revision = make_probe(run.task), run.revisions.get()
        add_findings(self.probe, self.revision, found)
        person = make_person("grader", study, "grader")
        self.client, self.grading = client_of(person), claims.next_grading(study, person)
        self.address = f"/grade/{self.grading.code}/"

    def shown(self):
        found = OwnGrading(self.grading.grader, self.grading.code).findings()
        return {each.key: each for each in found.findings}

    def get(self, path=""):
        return self.client.get(self.address + path)

    def post(self, action, **fields):
        reply = self.client.post(f"{self.address}{action}/", fields)
        assert reply.status_code == 200, reply.text

    def mark(self, key, kind="first-try", *seen, revision=0, **more):
        handed_in = " ".join(each.receipt for each in seen)
        self.post("mark", key=key, kind=kind, revision=revision, receipts=handed_in, **more)
        return self.grading.marks.get(criterion__key=key).finding_shown

    def record(self, key, kind, text):
        now = int(time.time() * 1000)
        entry = {"key": f"{now} {text}", "kind": kind, "text": text, "at": now, "criterion": key}
        self.post("add-evidence", batch=json.dumps({"now": now, "entries": [entry]}))

    def correct(self, key, **how):
        """All else is a first try, but for what depends on it."""
        self.post("write", number=0, version=0, message="It springs back.", keys=[key])
        for each in {*map(str, range(1, 15))} - {key, "10"}:
            self.mark(each, mode="container")
        self.post("send")
        return answer(self.grading, **how)


@pytest.fixture
def reviewer(db, client_of):
    return Reviewer(make_study(withheld_percent=0, route="relay", graders_per_run=2), client_of)


def test_a_mark_records_the_first_finding_that_was_on_show_for_good(reviewer):
    shown = reviewer.shown()
    assert reviewer.mark("3") == ""
    assert reviewer.mark("3", "clear", shown["3"]) == ""
    assert reviewer.mark("3", "first-try", shown["3"], shown["7"]) == "works"
    assert reviewer.grading.history.last().after["finding_shown"] == "works"
    assert reviewer.mark("3", "clear") == "works"

    reviewer.post("write", number=0, version=0, message="No.", keys=7, receipts=shown["7"].receipt)
    reviewer.post("withdraw", number=1)
    add_findings(reviewer.probe, reviewer.revision, {"7": "works"})
    assert reviewer.mark("7", "first-try", reviewer.shown()["7"]) == "fails"


def test_a_mark_that_waited_keeps_the_finding_that_has_gone_since(reviewer):
    seen = reviewer.shown()["3"]
    reviewer.probe.delete()
    assert reviewer.mark("3", "first-try", seen) == "works"
    reviewer.record("3", "finding", seen.name)
    assert "replaced or deleted" in Evidence.objects.get().text


def test_a_receipt_counts_only_for_its_own_criterion_and_grading(reviewer, client_of):
    shown = reviewer.shown()
    assert reviewer.mark("4", "first-try", shown["3"]) == ""
    study = reviewer.grading.study
    other = claims.next_grading(study, make_person("other", study, "grader"))
    theirs = OwnGrading(other.grader, other.code).findings().findings[0]
    assert (theirs.key, reviewer.mark("3", "first-try", theirs)) == ("3", "")
    assert reviewer.client.get(theirs.moments[0].pictures[0].address).status_code == 404


def test_a_mark_with_a_finding_makes_no_more_queries_than_one_without_a_probe(reviewer):
    fields = {"key": "3", "kind": "first-try", "revision": 0}
    fields["receipts"] = reviewer.shown()["3"].receipt
    with counting_queries() as queries:
        reviewer.post("mark", **fields)
    assert Mark.objects.get().finding_shown == "works"
    assert len(queries) <= 10


def test_a_withheld_grading_gets_nothing_of_the_probe_by_any_address(db, client_of):
    reviewer = Reviewer(make_study(withheld_percent=100), client_of)
    grading, finding = reviewer.grading, reviewer.probe.probings.get().findings.first()
    reviewer.get()

    def all_it_gets():
        texts = [reviewer.get(path).text for path in ("", "state/", "findings/", "evidence/")]
        return re.sub(r'"\w{16,}"', "", "".join(texts))

    before = all_it_gets()
    assert re.findall(r"(?i)[^>]*(?:probe|finding)[^<]*", before) == [
        "This run is graded without the probe\u2019s help."
    ]
    # Even with the names that it would have been given.
    blob = finding.evidence.get(kind="picture").blob
    for name in (receipts.name_for(grading, blob), blob, finding.pk):
        assert reviewer.get(f"findings/{name}/").status_code == 404
    reviewer.probe.probings.update(status="running")
    assert all_it_gets() == before
    add_findings(reviewer.probe, reviewer.revision, {"3": "fails"})
    assert all_it_gets() == before

    handed_in = receipts.receipt(grading, "3", "fails")
    reviewer.post("mark", key=3, kind="first-try", revision=0, receipts=handed_in)
    reviewer.record("3", "finding", receipts.name_for(grading, finding.pk))
    assert (Mark.objects.get().finding_shown, Evidence.objects.count()) == ("", 0)


@pytest.mark.parametrize(("percent", "is_told"), [(0, True), (100, False)])
def test_only_a_grading_that_is_shown_findings_gets_a_notice_of_them(
    db, client_of, monkeypatch, percent, is_told
):
    reviewer, topics = Reviewer(make_study(withheld_percent=percent), client_of), set()
    listening = LogFollower(reviewer.grading.grader, reviewer.grading.code).topics
    monkeypatch.setattr(notices, "announce", lambda topic, *event: topics.add(topic))
    add_findings(reviewer.probe, reviewer.revision, {"3": "fails"})
    assert bool(topics & set(listening)) == is_told


def test_a_study_with_no_probe_has_no_word_or_script_for_one(study, client_of):
    make_run(study, "a", files={"Dockerfile": "FROM scratch"})
    client = client_of(make_person("grader", study, "grader"))
    page = client.post("/studies/retro/grade/next/", follow=True)
    assert "Installs and starts locally" in page.text
    assert re.findall(r"(?i)probe|finding|enlarge", page.text) == []


def test_a_leads_preview_shows_the_findings_as_a_grader_gets_them(reviewer, client_of):
    run = reviewer.grading.run
    lead = make_person("lead", run.study, "lead")
    preview = run.gradings.create(
        study=run.study, grader=lead, kind="preview", revision=reviewer.revision
    )
    assert f"No {HIDDEN} here" in client_of(lead).get(f"/grade/{preview.code}/").text


def test_a_scale_with_no_corrections_has_no_word_of_them(db, client_of):
    study = make_study(scale="pass-fail", withheld_percent=0)
    reviewer = Reviewer(study, client_of, {"1": pictured("fails", "It is blank.")})
    assert "It is blank." in reviewer.get().text
    assert "orrection" not in reviewer.get("findings/").text
    assert reviewer.mark("1", "outcome:fail", reviewer.shown()["1"]) == "fails"


def test_a_criterion_that_is_hidden_after_a_miss_looks_like_one_with_no_finding(reviewer):
    address = reviewer.shown()["7"].moments[0].pictures[0].address
    assert "criterion 7" in reviewer.shown()["10"].why
    assert "sandbox" in reviewer.client.get(address)["Content-Security-Policy"]

    miss = reviewer.probe.misses.create(criterion=reviewer.probe.task.criteria.get(key="7"))
    hidden = reviewer.get("findings/").text
    assert "criterion 7" not in hidden
    assert reviewer.client.get(address).status_code == 404

    miss.criterion.findings.all().delete()
    miss.delete()
    assert reviewer.get("findings/").text == hidden


def test_findings_are_sent_again_only_when_they_have_changed(reviewer):
    def status():
        return reviewer.client.get(f"{reviewer.address}findings/", headers=shown).status_code

    shown = {"Shown-Parts": re.search(r'data-digest="(\w+)"', reviewer.get().text)[1]}
    reviewer.mark("3")
    assert status() == 204
    reviewer.probe.probings.update(status="running")
    assert status() == 200


def test_the_recheck_names_what_has_changed_since_the_grader_judged_it(reviewer):
    revision = reviewer.correct("7")
    assert reviewer.shown() == {}
    marks = list(Mark.objects.values())
    again = {"3": "works", "7": "works", "8": pictured("fails", "It is lost."), "9": "fails"}
    add_findings(reviewer.probe, revision, again | {"10": "works", "12": "fails"})

    shown = reviewer.shown()
    changes = {key: each.change for key, each in shown.items() if each.change}
    # The grader overruled 9 before, and passed 12 with no finding.
    assert changes == {"7": "repair", "8": "regression", "12": "regression"}
    assert (shown["8"].before.caption, shown["12"].before) == ("The comment shows.", None)
    assert list(Mark.objects.values()) == marks

    reviewer.mark("7", "after-one-correction", revision=1, mode="container")
    add_findings(reviewer.probe, revision, again, mode="dev")
    assert {(each.mode, each.change) for each in reviewer.shown().values()} == {("dev", "")}


def test_the_recheck_points_to_a_control_that_it_no_longer_finds(reviewer):
    again = {"3": "works", "6": "works", "8": "unknown", "11": "unknown", "12": "unknown"}
    add_findings(reviewer.probe, reviewer.revision, FOUND | {"11": "works", "12": "unknown"})
    add_findings(reviewer.probe, reviewer.correct("7"), again)
    # 11 depends on 8, and 12 was unknown before.
    assert {key: each.change for key, each in reviewer.shown().items() if each.change} == {
        "8": "doubt"
    }


def test_after_a_correction_that_brought_no_revision_the_old_findings_are_not_shown(reviewer):
    assert reviewer.correct("7", with_revision=False) == reviewer.revision
    assert reviewer.shown() == {}


def test_the_agent_gets_the_names_back_in_lines_that_are_quoted_from_a_finding(reviewer):
    error = reviewer.shown()["7"].steps[-1].text
    assert error == f"No {HIDDEN} here"
    reviewer.post("write", number=0, version=0, message=f"- {error}", keys=7)
    assert reviewer.grading.corrections.get().for_the_agent == "- No kestrel-9 here"


def test_pictures_of_two_people_under_one_caption_are_one_moment(reviewer):
    taken = [picture("Before"), picture("Before"), picture("After", 2), picture("After")]
    add_findings(reviewer.probe, reviewer.revision, {"9": Found("works", "Yes.", taken)})
    people = [[one.person for one in each.pictures] for each in reviewer.shown()["9"].moments]
    assert people == [["Person 1"], ["Person 1"], ["Person 1", "Person 2"]]


def test_a_mark_keeps_its_finding_for_leads_and_exporters_but_not_adjudicators(reviewer, client_of):
    grading, seen = reviewer.grading, reviewer.shown()["3"]
    study, run = grading.study, grading.run
    reviewer.mark("3", "first-try", seen)
    reviewer.record("3", "finding", seen.name)
    reviewer.record("3", "finding", seen.name)
    reviewer.record("3", "console", "Probe: the app's own words")
    reviewer.probe.delete()
    assert Evidence.objects.count() == 4

    lead, exporter = (client_of(make_person(role, study, role)) for role in ("lead", "exporter"))
    for reader in (exporter, lead):
        page = reader.get(page_of(grading, "3")).text
        probes, own = page.split('"From the probe"')[1].split('"From the live app"')
        assert "Its finding was “works”. The home page is there." in probes
        assert "own words" in own
        assert ("<img" in probes) == (reader is lead)
    assert lead.get(re.search(r'<img src="([^"]+)"', probes)[1]).status_code == 200
    table = exporter.get(reverse("export-table", args=["retro", "evidence", "csv"]))
    assert "Probe: Clicked 'Add'" in table.getvalue().decode()

    assert [each["kind"] for each in reviewer.get("evidence/").json()["entries"]] == ["console"]
    copy = Evidence.objects.get(kind="picture")
    assert reviewer.get(f"pictures/{copy.pk}/").status_code == 404

    Grading.objects.update(state="submitted", submitted_at=grading.created_at)
    make_submitted(run, {"3": "broken"}, grader=make_person("second", study, "grader"))
    judge = make_person("judge", study, "adjudicator")
    page = client_of(judge).get(reverse("dispute", args=[adjudication_of(judge, run).code])).text
    assert "own words" in page
    assert re.findall(r"inding|is there|Clicked|/files/", page) == []
