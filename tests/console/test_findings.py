"""Findings on a lead's pages, misses, and what a change of the rubric does to them."""

import re
from dataclasses import replace
from io import StringIO

import pytest
from django.core.management import call_command

from benchmark.artifacts import removals
from benchmark.probes.findings import Found, Recorded
from benchmark.studies.actions import rubric_of
from grading.scoring import findings, misses, rubric_changes
from grading.scoring.assignment import claims
from grading.studies.probes import change_probe
from grading.studies.putting_back import put_back
from tests.console.probe_pages import act, delivery, said, url
from tests.support.evidence import record
from tests.support.factories import make_person, make_run, make_study, make_submitted
from tests.support.files import write_folder
from tests.support.probes import add_findings, make_probe


@pytest.fixture
def probe(study):
    return make_probe(study.tasks.get())


@pytest.fixture
def grading(study, probe):
    """It is open, and is shown the findings for the criteria 3, 4 and 5."""
    revision = delivery(study, "in-hand")
    add_findings(probe, revision, dict.fromkeys("345", "works"))
    return make_submitted(revision.run, state="open", findings="shown")


def on_show(grading):
    return "".join(findings.on_show(grading).values_list("criterion__key", flat=True))


def test_a_runs_page_has_each_revisions_findings_beside_the_marks(as_lead, study, probe):
    first = delivery(study, "one")
    add_findings(probe, first, {"3": "works", "7": "fails"}, evidence=True)
    add_findings(make_probe(probe.task, "second", "agent"), first, {"3": "fails"})
    probe.probings.create(revision=first, trial=True, status="done", log="Only a try")
    shown = make_submitted(first.run, grader=make_person("a"), findings="shown")
    shown.marks.filter(criterion__key="3").update(finding_shown="fails")
    fixed = first.run.revisions.create(artifact=first.artifact, number=1, owner=shown.owner_key)
    shown.corrections.create(number=1, state="answered", round=1, result=fixed)
    add_findings(probe, fixed, {"3": "works", "7": "works"})
    make_submitted(first.run, grader=make_person("b"), findings="withheld")

    page = as_lead.get(url("run", first.run_id))
    a, b = (
        {
            row.criterion.key: [f.result for _, f in row.findings]
            for row in story.marks
            if row.findings
        }
        for story in page.context["stories"]
    )
    assert (a, b) == ({"3": ["works"], "7": ["fails", "works"]}, {"3": ["works"], "7": ["fails"]})
    assert re.findall(r"Findings (\w+)|Probe: (\w+)|(Model)-labelled", said(page)) == [
        ("", "script", ""),
        ("", "second", ""),
        ("", "", "Model"),
        ("shown", "", ""),
        ("", "script", ""),
        ("withheld", "", ""),
    ]
    assert said(page).count("not on show at this mark") == 1
    assert said(page).count("“fails” was on show at this mark") == 1
    bare = make_submitted(delivery(study, "two").run, findings="shown")
    assert "findings" not in said(as_lead.get(url("run", bare.run_id))).lower()
    picture = re.search(r'<img src="([^"]*/probes/files/[^"]*)"', page.text)[1]
    assert as_lead.get(picture)["Content-Type"] == "image/webp"
    make_study("other").memberships.create(person=page.context["user"], role="lead")
    assert as_lead.get(picture.replace("/retro/", "/other/")).status_code == 404


def test_a_finding_stays_text_and_loses_the_apps_secrets(as_lead, study, probe):
    secret = "numbat7Xq2Lm9Rt4Vb8"
    revision = make_run(study, "one", files={".env": f"TOKEN={secret}"}).revisions.get()
    text = f"<script>{secret}"
    file = Recorded("download", text, 1, text.encode(), "text/plain")
    probing = add_findings(probe, revision, {"3": Found("fails", text, [file])})
    blob = probing.findings.get().evidence.get().blob
    page = as_lead.get(url("probing", probe.pk, revision.pk)).text
    assert page.count("&lt;script&gt;") == 2
    assert secret not in page + as_lead.get(url("probe-file", blob)).text


def test_the_run_list_is_filtered_by_what_a_probe_found(as_lead, study, probe):
    other = make_probe(probe.task, "other")
    for name, found in {"a": "works works", "b": "works fails", "c": "unknown works"}.items():
        revision = delivery(study, name)
        add_findings(probe, revision, dict(zip(["3", "14"], found.split(), strict=True)))
    add_findings(other, revision, {"14": "fails"})
    later = revision.run.revisions.create(artifact=revision.artifact, number=1, owner="x")
    add_findings(probe, later, {"14": "fails"})
    delivery(study, "d")

    def listed(address):
        return "".join(row.result.name for row in as_lead.get(address).context["rows"])

    wanted = {"fails": "b", "works": "a", "unknown": "c", "none": "d", "works:14": "ac"}
    assert {found: listed(url("runs", found=found)) for found in wanted} == wanted
    assert listed(url("runs", found="fails", probe="other")) == "c"
    assert as_lead.get(url("runs", found="broken")).status_code == 400
    links = re.findall(
        r'href="([^"]*found=[^"]*)">(\d+)<', as_lead.get(url("probe", probe.pk)).text
    )
    assert [len(listed(each.replace("&amp;", "&"))) for each, _ in links] == [2, 1, 2, 1]
    assert [number for _, number in links] == ["2", "1", "2", "1"]


def miss_on(study, probe, name):
    revision = delivery(study, name)
    add_findings(probe, revision, {"4": "works"}, evidence=True)
    failed = make_submitted(revision.run, {"4": "broken"}, grader=make_person(f"grader-{name}"))
    failed.marks.update(note=f"Nothing happens in {name}.")
    record(failed, "4", "step", "Clicked 'Join'")
    record(failed, "4", "step", "Probe: Clicked 'Add card'")
    misses.record(study.gradings.all())


def test_a_lead_is_told_of_a_miss_sees_both_sides_and_can_decide_again(
    as_lead, study, probe, grading
):
    def told():
        return [
            url("misses") in as_lead.get(each).text for each in ("/", url("runs"), url("progress"))
        ]

    def decide(decision):
        form = {"decision": decision, "up_to": page.context["missed"][0].up_to}
        criterion = probe.task.criteria.get(key="4")
        return said(as_lead.post(url("decide-miss", probe.pk, criterion.pk), form, follow=True))

    assert told() == [False] * 3
    miss_on(study, probe, "one")
    assert (told(), on_show(grading)) == ([True] * 3, "35")
    page = as_lead.get(url("misses"))
    for part in ("Criterion 4: works.", "Clicked 'Add card'", "happens in one.", "Clicked 'Join'"):
        assert said(page).count(part) == 1
    assert "/probes/files/" in page.text

    miss_on(study, probe, "two")
    assert "it has missed again" in decide("show")
    page = as_lead.get(url("misses"))
    assert "no longer hidden" in decide("show")
    assert (told(), on_show(grading)) == ([False] * 3, "345")
    assert "Kept hidden" in decide("hide")
    assert (told(), on_show(grading)) == ([False] * 3, "35")
    study.runs.filter(name="one").get().gradings.get().delete()
    assert "1 grading that has since been deleted" in said(as_lead.get(url("misses")))


def test_a_sealed_lead_hears_nothing_of_probes(client_of, study, probe):
    miss_on(study, probe, "one")
    delivery(study, "two")
    lead = make_person("sealed", study, "lead", "grader")
    claims.next_grading(study, lead, accepts_seal=True)
    for address in ("/", url("progress"), url("rubric"), url("people")):
        assert "probe" not in client_of(lead).get(address).text.lower()


def test_findings_for_a_reworded_criterion_are_hidden_until_the_lead_confirms_them(
    as_lead, study, probe, grading
):
    criteria = {each.key: each for each in probe.task.criteria.all()}
    rubric_changes.change(criteria["3"], actor=None, title=f" {criteria['3'].title.upper()}")
    rubric_changes.change(criteria["5"], actor=None, weight=2)
    rubric_changes.change(criteria["9"], actor=None, title="It has no finding or function")
    assert (on_show(grading), probe.outdated_for.count()) == ("345", 0)

    rubric_changes.change(criteria["4"], actor=None, steps=["Do something else."])
    assert on_show(grading) == "35"
    assert "The rubric has changed under a probe" in said(as_lead.get(url("runs")))
    assert said(as_lead.get(url("run", grading.run_id))).count("Of earlier words") == 2
    act(as_lead, probe, f"confirm:{criteria['4'].pk}")
    assert on_show(grading) == "345"
    assert "The rubric has changed" not in said(as_lead.get(url("runs")))

    rubric_changes.retire(criteria["5"], actor=None)
    page = as_lead.get(url("probing", probe.pk, grading.run.revisions.get().pk))
    assert [each.criterion.key for each in page.context["probed"].findings] == ["3", "4"]


def test_findings_that_the_lead_has_set_out_to_replace_cannot_be_confirmed(as_lead, probe, grading):
    criterion = probe.task.criteria.get(key="4")
    rubric_changes.change(criterion, actor=None, steps=["Do something else."])
    change_probe(probe, None, script=f"{probe.script}# For the new steps.\n")
    assert "1 revision still has" in said(act(as_lead, probe, f"confirm:{criterion.pk}"))
    assert on_show(grading) == "35"

    probe.refresh_from_db()
    add_findings(probe, grading.run.revisions.get(), {"4": "fails"})
    act(as_lead, probe, f"confirm:{criterion.pk}")
    assert on_show(grading) == "4"

    change_probe(probe, None, script=f"{probe.script}# Before the next rewording.\n")
    rubric_changes.change(criterion, actor=None, steps=["Do something else now."])
    act(as_lead, probe, f"confirm:{criterion.pk}")
    assert on_show(grading) == "4"


def test_removing_a_task_names_the_probes_that_go_with_it(as_lead, study, probe):
    make_probe(probe.task, "helper", "agent")
    page = as_lead.get(url("edit-task", probe.task.key)).text
    assert "its rubric and its probes “script”, “helper”?" in page
    as_lead.post(url("edit-task", probe.task.key), {"remove": ""})
    assert study.history.last().before["probes"] == "script, helper"


def test_a_script_is_not_taken_to_try_a_new_criterion_with_an_old_key(probe):
    spec = rubric_of(probe.task).criteria[2]
    rubric_changes.remove(probe.task.criteria.get(key="3"), actor=None)
    rubric_changes.add(probe.task, replace(spec, title="Something else"), actor=None)
    assert probe.outdated_for.get().title == "Something else"


def test_findings_go_when_a_path_is_put_back_into_their_revision(study, probe, tmp_path):
    write_folder(tmp_path / "runs" / "one", {"index.html": "Hi", ".cursor/a.md": "Notes"})
    call_command("import", str(tmp_path / "runs"), study="retro", stdout=StringIO())
    revision = study.runs.get().revisions.get()
    add_findings(probe, revision, {"3": "fails"})
    put_back(revision, removals.load(revision.removed).paths[0].path, actor=None)
    assert not probe.probings.exists()


def test_a_graded_run_does_not_read_as_waiting_for_a_grader(as_lead, study):
    run = delivery(study, "graded").run
    assert "Open as no marks were imported" in said(as_lead.get(url("run", run.pk)))
    make_submitted(run, imported=False)
    assert "For graders Graded once, and open if" in said(as_lead.get(url("run", run.pk)))
