"""Probes and their findings, in whole bundles, batches and bundles of results."""

import io

import pytest
from django.core.management import call_command

from benchmark.inputs import BadInput
from benchmark.jobs.models import Job
from benchmark.probes import actions, upkeep
from benchmark.probes.findings import Found, Recorded
from benchmark.probes.models import Finding, Probe, Probing
from benchmark.studies.models import Study
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.bundles.writing import write_bundle
from grading.scoring import misses
from tests.support.factories import make_run, make_study, make_submitted, make_task
from tests.support.pictures import add_picture
from tests.support.probes import SCRIPT, add_findings, make_probe

KEY = "sk-ant-api03-" + "aB3dE5" * 8
AGENT = {"agent": "codex", "agent_settings": {"model": "gpt-5", "extra_prompt": "ForLeads"}}


@pytest.fixture
def probed(study):
    """A script that has missed a failure, and an agent. The last run has yet to be tried."""
    task = study.tasks.get()
    script = make_probe(task, "ours", script=f"{SCRIPT}# ForLeads\n", version=3)
    agent = make_probe(task, "model", "agent", **AGENT)
    for name in "abc":
        run = make_run(study, name, files={"index.html": name})
        add_picture(revision := run.revisions.get())
        make_submitted(run, {"6": "broken"} if name == "a" else {}, findings="withheld", blind=True)
        if name != "c":
            add_findings(script, revision, {"3": "works", "6": "works"}, evidence=True)
            add_findings(agent, revision, {"6": "fails"}, evidence=True, cost=0.5, log="ForLeads")
    script.probings.filter(revision__run__name="b").update(version=2)
    make_run(study, "d", task=make_task(study, "other"), files={"index.html": "d"})
    return study


def probes_of(slug):
    return Probe.objects.filter(task__study__slug=slug)


def test_a_fault_that_is_being_tried_again_travels_as_that_fault(probed, bundle_of):
    probing = Probing.objects.filter(trial=False, probe__kind="script").exclude(findings=None)[0]
    Probing.objects.filter(pk=probing.pk).update(status="environment-fault")
    actions.ask_for(probing.probe, [probing.revision])
    import_bundle(bundle_of(probed), "copy")
    copied = Probing.objects.filter(probe__in=probes_of("copy"))
    assert copied.filter(status="environment-fault").count() == 1


def test_a_stranger_s_probes_run_nothing_by_themselves(probed, bundle_of, monkeypatch):
    monkeypatch.setattr("benchmark.probes.image.is_wanted", lambda: True)
    probes_of("retro").update(paused=False)
    Probing.objects.filter(revision__run__name="a").update(status="queued")  # Being tried again.
    path = bundle_of(probed)
    probed.tasks.get(key="retro-board").probes.all().delete()
    warnings = " ".join(import_bundle(path, "copy").warnings)
    assert "ours arrives paused" in warnings
    assert "can spend money" in warnings
    assert Finding.objects.count() == 6
    upkeep.catch_up()
    assert not Job.objects.filter(name__startswith="probes.").exists()
    probes_of("copy").update(paused=False)
    upkeep.catch_up()
    assert Job.objects.filter(name="probes.agent").count() == 1


def test_secrets_are_taken_out_of_scripts_logs_and_findings(probed, bundle_of, unpacked):
    probe = probes_of("retro").first()
    probes_of("retro").filter(kind="script").update(script=f'{SCRIPT}KEY = "{KEY}"\n')
    evidence = [
        Recorded("console", KEY),
        Recorded("download", "A file", 1, KEY.encode(), "text/plain"),
    ]
    revision = probed.runs.get(name="c").revisions.get()
    add_findings(probe, revision, {"3": Found("fails", KEY, evidence)}, log=KEY, fault=KEY)
    members = unpacked(path := bundle_of(probed))
    assert [name for name in members if KEY.encode() in members[name]] == []
    assert "lacks the secrets in: probes, probings" in " ".join(
        import_bundle(path, "copy").warnings
    )


def test_what_no_lead_could_have_stored_is_refused(probed, bundle_of, unpacked):
    path = bundle_of(probed)
    records = unpacked(path).records
    foreign = next(each["id"] for each in records("criteria") if each["task"] == 2)
    twin = {name: records("probings")[0][name] for name in ("probe", "revision")}
    for part, fields, message in [
        ("study", {"withheld_percent": 101}, "from 0 to 100"),
        ("probes", {"name": "OURS"}, "only one with its task and name"),
        ("probes", {"name": "é"}, "'name' must be"),
        ("probes", {"shown": True}, "only one of its task that is shown"),
        ("probes", {"agent": "rm"}, "There is no agent 'rm'"),
        ("probes", {"agent_settings": {"model": "x", "network": True}}, "never has a network"),
        ("probes", {"kind": "outside"}, "of the kind agent"),
        ("probes", {"script": "print(1)"}, "of the kind script"),
        ("probes", {"spent": -100.0}, "'spent' must be a number from 0"),
        ("probes", {"most_seconds": 0}, "'most_seconds' must be"),
        ("probes", {"outdated_for": [foreign]}, "criteria of its own task"),
        ("probes", {"task": 2}, "probe.task is not its revision.run.task"),
        ("probings", {"status": "queued"}, "'status' must be"),
        ("probings", {"cost": -1.0}, "'cost' must be"),
        ("probings", twin, "only one with its probe and revision"),
        ("findings", {"criterion": foreign}, "criterion.task is not its probing.probe.task"),
        ("findings", {"result": "first-try"}, "'result' must be"),
        ("finding_evidence", {"content_type": "text/plain"}, "a picture with the file and"),
        ("finding_evidence", {"pane": 3}, "from 0 to 2"),
        ("misses", {"criterion": foreign}, "criterion.task is not its probe.task"),
    ]:
        with pytest.raises(BadInput, match=message):
            import_bundle(unpacked(path).change(part, **fields).pack(), "copy", dry_run=True)


def test_a_batch_joins_only_the_same_probes(probed, bundle_of):
    miss = misses.waiting(probed).get()
    misses.decide(miss.probe, miss.criterion, "show", None)
    main = make_study("main")
    task = main.tasks.get()
    make_task(main, "other")
    same = make_probe(task, "renamed", script=miss.probe.script, version=7)
    other = make_probe(task, "Model", "agent", agent="codex", agent_settings={"model": "o3"})
    Probe.objects.filter(pk=other.pk).update(paused=False)

    said = " ".join(import_bundle(bundle_of(probed), "main", batch="June").warnings)
    assert "it is added as model-2" in said
    assert "Model will try the new runs" in said
    assert list(same.probings.values_list("version", flat=True)) == [7, 0]
    assert misses.waiting(main).get().probe == same
    added = task.probes.get(name="model-2")
    assert (added.paused, added.shown, added.probings.count()) == (True, False, 2)
    assert not other.probings.exists()

    later = make_run(probed, "later", files={"index.html": "Later"}).revisions.get()
    add_findings(probes_of("retro").get(name="model"), later, {"3": "works"})
    assert import_bundle(bundle_of(probed), "main", batch="July").added["finding"] == 1
    assert (task.probes.count(), added.probings.count()) == (3, 3)


def report_of(slug, format):
    call_command("report", slug, "--format", format, stdout=(printed := io.StringIO()))
    return printed.getvalue()


def test_a_bundle_of_results_has_findings_but_nothing_for_leads_only(
    probed, unpacked, exported, tmp_path, monkeypatch
):
    monkeypatch.setattr("grading.site.command.migrate", lambda: None)
    Probing.objects.filter(revision__run__name="b").update(status="probe-fault", fault="ForLeads")
    with (path := tmp_path / "results.zip").open("wb") as file:
        write_bundle(probed, file, results_only=True)
    members = unpacked(path)
    for text in (b"ForLeads", b"firsttry_probe", b"Clicked", b"RIFF"):
        assert [name for name in members if text in members[name]] == []
    import_bundle(path, "copy")
    copy = Study.objects.get(slug="copy")
    for table in ("findings", "marks", "gradings"):
        assert exported(copy, table) == exported(probed, table) != []
    assert misses.waiting(copy).count() == 1
    for format, words in (("markdown", "model-labelled"), ("json", '"missed": 1')):
        original, copied = (report_of(slug, format) for slug in ("retro", "copy"))
        assert words in original
        assert copied.replace("copy", "retro") == original
