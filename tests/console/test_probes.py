"""What a lead does with probes, with no browser or engine to run them."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from benchmark.agents.providers import PROVIDERS
from benchmark.artifacts import blobs
from benchmark.jobs.models import Job
from benchmark.probes import scripts
from benchmark.probes.models import FindingEvidence, Probe, Probing
from benchmark.studies.models import Criterion
from grading.studies import probes
from grading.studies.starter_script import starter_for
from tests.console.probe_pages import act, delivery, said, url
from tests.support.factories import make_task
from tests.support.probes import SCRIPT, add_findings, make_probe

AGENT = {"name": "agent", "agent": "claude-code", "model": "claude-haiku-4-5"}
AGENT |= {"most_seconds": 600, "most_dollars": 2, "most_cost": 5}


def save(client, probe, script, **more):
    form = {"name": probe.name, "most_seconds": 300, "script": script}
    return client.post(url("edit-probe", probe.pk), form | more, follow=True)


def queued(probe):
    waiting = probe.probings.filter(status="queued", trial=False)
    return sorted(waiting.values_list("revision__run__name", flat=True))


def logged(study):
    return [
        action for action in study.history.values_list("action", flat=True) if "probe" in action
    ]


@pytest.fixture
def task(study, settings):
    settings.BROWSER_IMAGE = "a-browser"
    return study.tasks.get()


def test_a_script_is_a_draft_until_it_is_saved_and_then_probes_every_run(as_lead, study, task):
    one, _ = delivery(study, "one"), delivery(study, "two")
    delivery(study, "excluded", excluded_because="A slip")
    delivery(study, "no-engine", "environment-fault")
    for _ in range(2):
        editor = as_lead.post(url("add-probe", task.key, kind="script"), follow=True)
    probe = task.probes.get()
    assert '@criterion("14")' in html.unescape(editor.text)
    assert (probe.shown, probe.paused, probe.script) == (False, True, "")

    tried = as_lead.post(url("try-probe", probe.pk), {"script": SCRIPT, "revision": one.pk})
    assert "Queued one" in said(tried)
    assert (probe.probings.get().trial_script, queued(probe)) == (SCRIPT, [])
    assert as_lead.get(url("edit-probe", probe.pk)).context["form"]["script"].value() == SCRIPT

    assert "It has begun on 2 revisions" in said(save(as_lead, probe, SCRIPT.replace("\n", "\r\n")))
    probe.refresh_from_db()
    assert (probe.shown, probe.paused, probe.script, probe.version) == (True, False, SCRIPT, 1)
    assert queued(probe) == ["one", "two"]
    assert logged(study) == ["added a probe", "changed a probe"]
    assert "get_by_role" not in str(study.history.values("before", "after"))


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("\n\ndef f(:\n", "Line 3 is not valid Python"),
        (SCRIPT.replace('"3"', '"99"'), "Line 4: the task has no criterion '99'"),
        ("", "The script is empty"),
        ("#" * (scripts.LONGEST + 1), "Keep it to 200,000"),
    ],
    ids=["syntax", "key", "empty", "long"],
)
def test_a_bad_script_is_neither_tried_nor_saved_nor_lost(as_lead, study, task, script, problem):
    probe, revision = make_probe(task), delivery(study, "one")
    tried = as_lead.post(url("try-probe", probe.pk), {"script": script, "revision": revision.pk})
    saved = save(as_lead, probe, script)
    assert problem in said(tried)
    assert problem in said(saved)
    assert saved.context["form"]["script"].value() == script
    assert (Probe.objects.get().script, Probing.objects.count()) == (SCRIPT, 0)


def test_a_script_that_another_lead_has_saved_is_not_replaced_unseen(as_lead, task):
    probe = make_probe(task)
    seen = as_lead.get(url("edit-probe", probe.pk)).context["form"]["changed_at"].value()
    probes.change_probe(probe, None, script=f"{SCRIPT}# Theirs")
    refused = save(as_lead, probe, f"{SCRIPT}# Mine", changed_at=seen)
    assert "Someone else has saved this script" in refused.text
    assert Probe.objects.get().script.endswith("Theirs")
    save(
        as_lead, probe, f"{SCRIPT}# Mine", changed_at=refused.context["form"]["changed_at"].value()
    )
    assert Probe.objects.get().script.endswith("Mine")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_script_file_reads_the_same_however_it_was_saved(as_lead, encoding):
    text = f"# Café\n{SCRIPT}"
    file = SimpleUploadedFile("probe.py", text.replace("\n", "\r\n").encode(encoding))
    assert as_lead.post(url("read-script"), {"file": file}).text == text


@pytest.mark.parametrize(
    ("content", "problem"),
    [(b"", "empty"), (b"PK\3\4\0\0\x08" * 9, "not text"), (b"#" * 900_000, "too long")],
    ids=["empty", "binary", "long"],
)
def test_a_file_that_is_no_script_is_refused(as_lead, content, problem):
    answer = as_lead.post(url("read-script"), {"file": SimpleUploadedFile("probe.py", content)})
    assert (answer.status_code, problem in answer.text) == (409, True)


def test_the_starter_asks_the_smoke_test_whether_an_app_starts():
    starter = starter_for([Criterion(key="1", title="Starts", layer="environment", mode="dev")])
    assert ('app.started("dev")' in starter, "app.pane" in starter) == (True, False)


def test_only_a_run_that_has_failed_to_start_is_offered_as_such(as_lead, study):
    statuses = ["queued", "build-failed", "ready", "environment-fault"]
    for name, status in zip("abcd", statuses, strict=True):
        delivery(study, name, status)
    page = as_lead.get(url("edit-probe", make_probe(study.tasks.get()).pk))
    offered = [(each.run.name, each.fails_to_start) for each in page.context["revisions"]]
    assert offered == [("c", False), ("a", False), ("b", True), ("d", False)]


def test_the_starter_is_a_script_whatever_the_rubric_says():
    odd = Criterion(key='a"b\\', title="日本語", steps=["One\rimport os\x0c\nTwo"], panes=2)
    starter = starter_for([odd, Criterion(key="2", title="Works", passing="It does.")])
    scripts.check(starter, [odd.key, "2"])
    assert scripts.keys_in(starter) == [odd.key, "2"]
    assert "    # 1. One import os Two\n" in starter
    assert "    # Works if: It does.\n" in starter


def test_only_a_change_of_the_work_makes_a_version_and_probes_again(as_lead, study, task):
    revisions = [delivery(study, name) for name in ("one", "two")]
    as_lead.post(url("add-probe", task.key, kind="agent"), AGENT | {"paused": ""})
    probe = task.probes.get()
    assert probe.agent_settings == {"model": "claude-haiku-4-5", "most_dollars": 2}
    assert (
        "on 2 revisions and on each new revision. Within its limits, that may cost up to $4.00"
        in (said(as_lead.get(url("probe", probe.pk))))
    )
    for revision in revisions:
        add_findings(probe, revision, {"3": "works"}, cost=0.75)
    Probe.objects.update(spent=1.5)

    edit = url("edit-probe", probe.pk)
    assert "would cost about $1.50. Its limits allow up to $3.50" in said(as_lead.get(edit))
    as_lead.post(edit, AGENT | {"name": "haiku", "most_dollars": 3, "most_cost": 9})
    limited = task.probes.get()
    assert (limited.version, limited.changed_at, queued(probe)) == (1, probe.changed_at, [])
    page = said(as_lead.post(edit, AGENT | {"model": "claude-opus-4-7"}, follow=True))
    changed = task.probes.get()
    assert (changed.version, changed.spent, queued(probe)) == (2, 1.5, ["one", "two"])
    assert changed.changed_at > probe.changed_at
    assert "Spent $1.50 of $5.00" in page
    assert "Model-labelled" in page

    as_lead.post(edit, AGENT | {"paused": ""})
    assert queued(probe) == []
    assert "2 revisions keep the findings of an earlier" in said(
        as_lead.get(url("probe", probe.pk))
    )


def test_an_agent_with_no_model_and_a_name_that_is_taken_are_refused(as_lead, task):
    make_probe(task, "Mine")
    add = url("add-probe", task.key, kind="agent")
    errors = as_lead.post(add, AGENT | {"model": ""}).context["form"].errors
    assert errors == {"model": ["Give the model that it is to use."]}
    assert "already has a probe called" in said(as_lead.post(add, AGENT | {"name": "mine"}))
    assert "cannot be a probe's name" in said(as_lead.post(add, AGENT | {"name": "a b"}))
    assert task.probes.count() == 1


def test_graders_see_the_first_probe_until_the_lead_chooses_another(as_lead, study, task):
    probes.begin_script(task, None)
    for name in ("first", "second"):
        page = as_lead.post(url("add-probe", task.key, kind="outside"), {"name": name}, follow=True)
    assert "/api/v1/studies/retro/revisions?lacking=second" in page.text
    assert f"{url('import')}?findings&amp;probe=second" in page.text
    draft, _, second = task.probes.all()
    assert "findings of first alone. The others are only measured" in said(
        as_lead.get(url("probes"))
    )
    assert "no script yet" in said(act(as_lead, draft, "show"))
    assert "no script yet" in said(act(as_lead, draft, "resume"))
    act(as_lead, second, "show")
    assert task.probes.get(shown=True) == second
    act(as_lead, second, "hide")
    assert "Graders see no findings for this task" in said(as_lead.get(url("probes")))
    assert logged(study)[-2:] == ["showed a probe to graders", "stopped showing a probe"]


def test_each_count_leads_to_its_revisions_and_faults_can_be_retried(as_lead, study, task):
    probe = make_probe(task)
    statuses = ["done", "done", "not-started", "probe-fault", "environment-fault", "running"]
    for number, status in enumerate(statuses):
        fault = "Mend `this`." * status.endswith("fault")
        add_findings(probe, delivery(study, f"{status}-{number}"), {}, status=status, fault=fault)
    probe.probings.create(revision=delivery(study, "not-probed-9"), trial=True, status="done")
    page = as_lead.get(url("probe", probe.pk))
    assert "2 revisions: Mend this" in said(page)
    for status, _, number in page.context["summary"].tally:
        rows = as_lead.get(url("probe", probe.pk, status=status)).context["rows"]
        names = [row.revision.run.name.rpartition("-")[0] for row in rows]
        assert names == [status.replace("under-way", "running")] * number != []

    act(as_lead, probe, "again:faults")
    assert queued(probe) == ["environment-fault-4", "probe-fault-3"]
    act(as_lead, probe, "again:listed", status="not-probed")
    assert len(queued(probe)) == 3
    assert "It stopped work on 4 revisions" in said(act(as_lead, probe, "pause"))
    assert queued(probe) == []
    act(as_lead, probe, "resume")
    assert queued(probe) == ["not-probed-9"]
    assert logged(study) == [*["ran a probe again"] * 2, "paused a probe", "resumed a probe"]


def test_with_the_browser_switched_off_nothing_is_queued_or_offered(as_lead, study):
    delivery(study, "one")
    probe = probes.add_probe(study.tasks.get(), None, name="mine", kind="script", script=SCRIPT)
    assert "FIRSTTRY_BROWSER_IMAGE is none" in said(act(as_lead, probe, "again:listed"))
    assert not Probing.objects.exists()
    assert not Job.objects.filter(name__startswith="probes.").exists()
    assert "probe" not in said(as_lead.get(url("runs"))).replace("Probes", "", 1).lower()


def test_the_checklist_offers_a_probe_and_never_waits_for_one(as_lead, study, task):
    def checklist():
        return as_lead.get(url("runs")).context["checklist"]

    revision = delivery(study, "one", "environment-fault", levels={"agent": "A"})
    assert not any(item.optional for item in checklist().items)
    revision.smoke_tests.update(status="ready")
    assert [(each.route, each.done) for each in checklist().items if each.optional] == [
        ("probes", False)
    ]
    assert checklist().next.route == "people"
    add_findings(make_probe(task), revision, {"3": "works"})
    assert [each.done for each in checklist().items if each.optional] == [True]


@pytest.mark.parametrize(("given", "kept"), [("0", 0), ("100", 100), ("101", 20), ("-1", 20)])
def test_the_share_that_is_withheld_lies_from_0_to_100(as_lead, study, task, given, kept):
    make_probe(task)
    as_lead.post(url("probes"), {"withheld_percent": given})
    study.refresh_from_db()
    assert study.withheld_percent == kept
    assert study.history.filter(after={"withheld_percent": int(given)}).exists() == (kept != 20)


def test_deleting_says_what_is_lost_and_takes_the_files(
    as_lead, study, task, django_capture_on_commit_callbacks
):
    probe = make_probe(task)
    add_findings(probe, delivery(study, "one"), {"3": "works", "4": "fails"}, evidence=True)
    files = list(
        map(blobs.path_of, FindingEvidence.objects.exclude(blob="").values_list("blob", flat=True))
    )
    address = url("delete-probe", probe.pk)
    assert "1 script 2 findings 2 pictures" in said(as_lead.post(address, {"name": "other"}))
    assert all(each.exists() for each in files)
    with django_capture_on_commit_callbacks(execute=True):
        as_lead.post(url("remove-criterion", task.criteria.get(key="4").pk))
    assert [each.exists() for each in files] == [True, False]
    with django_capture_on_commit_callbacks(execute=True):
        as_lead.post(address, {"name": "script"})
    assert (Probe.objects.count(), files[0].exists()) == (0, False)
    assert logged(study) == ["deleted a probe"]


def test_among_many_tasks_those_with_a_probe_come_first_and_any_can_be_found(as_lead, study):
    tasks = [make_task(study, f"task-{number:02}", criteria=1) for number in range(25)]
    make_probe(tasks[-1])

    def listed(**query):
        return [each.task.key for each in as_lead.get(url("probes", **query)).context["tasks"]]

    assert listed()[:2] == ["task-24", "retro-board"]
    assert (len(listed()), len(listed(page=2)), listed(q="K-07")) == (20, 6, ["task-07"])


def test_one_agent_can_be_given_to_every_task_that_could_use_one(as_lead, study, task):
    bare, empty, probed = (make_task(study, key) for key in ("bare", "empty", "probed"))
    empty.criteria.all().delete()
    make_probe(probed)
    add = url("add-probe", task.key, kind="agent")
    page = as_lead.get(add)
    assert "the 1 other task with no probe" in page.text
    assert re.search(r"<button[^>]*>(Save and \w+)", page.text)[1] == "Save and pause"
    as_lead.post(add, AGENT | {"everywhere": "on"})
    agents = Probe.objects.filter(kind="agent", shown=True, most_cost=5)
    assert [each.task for each in agents] == [task, bare]

    as_lead.post(url("pause-probes"))
    page = as_lead.get(url("probes")).text
    assert "Resume 3 probes? Within their limits, the agents may spend up to $10.00." in page
    probes.begin_script(task, None)
    as_lead.post(url("pause-probes"), {"resume": ""})
    assert Probe.objects.get(paused=True).script == ""


def test_a_missing_key_is_said_before_and_after_saving_an_agent(as_lead, task, monkeypatch):
    for provider in PROVIDERS.values():
        monkeypatch.delenv(provider.key_variable, raising=False)
        monkeypatch.delenv(provider.url_variable, raising=False)
    add, unset = url("add-probe", task.key, kind="agent"), "FIRSTTRY_ANTHROPIC_KEY is not set."
    assert "This server has no key" in said(as_lead.get(add))
    assert f"Its agent cannot run yet. {unset}" in said(as_lead.post(add, AGENT, follow=True))
    page = said(act(as_lead, task.probes.get(), "pause"))
    assert f"It is paused, and cannot run yet. {unset}" in page

    monkeypatch.setenv("FIRSTTRY_ANTHROPIC_KEY", "not-a-real-key")
    for address in (add, url("probe", task.probes.get().pk)):
        assert "cannot run yet" not in said(as_lead.get(address))
