"""A bundle of results: the same report, from no file and nothing that only leads may read."""

import io
import json
import re
import zipfile

import pytest
from django.core.management import CommandError, call_command
from django.test import Client
from django.urls import reverse

from benchmark.artifacts import absent, store
from benchmark.inputs import BadInput
from benchmark.jobs.models import Job
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.accommodations import grant_preparation
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.models import Launch, SmokeTest
from benchmark.studies.models import Study
from benchmark.transcripts.actions import keep_with_run
from grading.accounts import tokens
from grading.blinding.masking import masker_for
from grading.exchange.bundles import results
from grading.exchange.bundles.actions import import_bundle
from grading.exchange.bundles.parts import PARTS
from grading.reports.sections.content import SECTIONS
from grading.scoring import costs, history, rubric_changes
from grading.scoring.assignment.pool import Pool
from grading.scoring.models import Correction
from tests.support.factories import do_jobs, make_person, make_run, make_submitted, make_task
from tests.support.transcripts import claude_turn, lines, stored
from tests.support.whole_study import results_of

PRIVATE = "ForLeadsOnly"


@pytest.fixture
def rich(whole):
    """With smoke results, costs from transcripts, a plan's run and a task on another scale."""
    for number, run in enumerate(whole.runs.exclude(name="B-5")):
        artifact = store.save_contents({f"{PRIVATE}.js": f"{PRIVATE} {number}".encode()})
        test = run.revisions.create(artifact=artifact).smoke_tests.create(
            mode="container",
            status=["ready", "start-failed"][number % 2],
            diagnosis="The app ended." * (number % 2),
            environment={"engine": "Docker 28", "base_images": {"node:24": "sha256:0a"}},
        )
        LogFile(test.key).write([PRIVATE])
        run.usages.all().delete()
        keep_with_run(run, [stored(lines(*claude_turn(number + 1), {"note": PRIVATE}))])
    assert whole.runs.filter(usages__from_transcripts=True, usages__cost__gt=0).count() == 5
    for name in ("High", "low"):
        run = make_run(whole, name, {"effort": name}, task=make_task(whole, name), batch="June")
        make_submitted(run, {"1": "partial"})
    private = {"x": PRIVATE}
    whole.runs.update(notes=PRIVATE, prompts=private, measures={"steps": 3})
    whole.runs.update(agent_settings=private | {"model": "sirocco-2"}, agent_version="1.2")
    for model in (SmokeTest, Launch):
        model.objects.update(telling_lines=PRIVATE, terms=private)
    Correction.objects.update(reply=PRIVATE, unmasked=PRIVATE, fault=PRIVATE)
    plan = whole.plans.get()
    plan.planned_runs.filter(position=1).update(run=run, state="delivered")
    plan.definition["factors"][0]["levels"][0] |= {"prompt": PRIVATE, "settings": private}
    plan.source, plan.definition["prompt"] = PRIVATE, PRIVATE
    plan.save()
    plan.cells.update(prompt=PRIVATE, settings=private)
    history.record(whole, None, "changed a plan", before=plan.definition, after=plan.definition)
    history.record(whole, None, "met a fault", reason=PRIVATE)
    return whole


def printed(*words):
    call_command(*words, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return out.getvalue()


def results_bundle(study, folder):
    printed("export", study.slug, "--bundle", "--results-only", "-o", str(folder / "results.zip"))
    return folder / "results.zip"


def reports_of(study):
    calls = [["report", "--by", "effort", "--format", each] for each in ("markdown", "json")]
    calls += [["agreement"], ["compare", "effort", "High", "low"]]
    calls += [["compare", "effort", "High", "low", "--measure", "cost", "--format", "json"]]
    return [printed(name, study.slug, *rest).replace(study.slug, "retro") for name, *rest in calls]


def without_details(line):
    entry = json.loads(line)
    return entry if entry["grading"] else entry | dict.fromkeys(("before", "after", "reason"))


def test_it_gives_the_same_report_and_holds_nothing_for_leads_only(
    rich, unpacked, bundle_of, settings, tmp_path
):
    assert PRIVATE.encode() in b"".join(unpacked(bundle_of(rich)).values())
    reports, figures = reports_of(rich), results_of(rich)
    for words in ("start", "Engine Docker 28", "in a random order", "Agent versions", "$"):
        assert words in reports[0]
    members = unpacked(path := results_bundle(rich, tmp_path))
    assert not [name for name in members if name.startswith("files/")]
    for text in (PRIVATE, "bin/start", ".claude", "fix.txt", "Error: no server.js", "Clicked"):
        assert not [name for name in members if text.encode() in members[name]], text

    assert import_bundle(path, rich.slug).added == {}

    settings.HOME = tmp_path
    assert "with their results only: 6" in " ".join(import_bundle(path, "elsewhere").warnings)
    copy = Study.objects.get(slug="elsewhere")
    assert reports_of(copy) == reports
    for name, found in results_of(copy).items():
        expected = figures[name]
        if name[0] == "history":
            found, expected = [*map(without_details, found)], [*map(without_details, expected)]
        assert found == ([] if name[0] == "evidence" else expected), name
    assert "sirocco" not in masker_for(copy).mask("Made by sirocco-2")

    # Nothing that would work a result out again may lose it.
    costs.recount(copy.runs.all())
    printed("smoke", copy.slug, "--again")
    sandbox.set_limits(copy.tasks.first(), {"build_seconds": 100})
    assert reports_of(copy) == reports
    assert not Job.objects.filter(name__startswith="sandbox.smoke").exists()
    grant_preparation(copy, "node:24-slim", "npm ci", reason="A trial", by="lead")
    assert not SmokeTest.objects.filter(revision__run__study=copy, status="queued").exists()

    assert import_bundle(path, "elsewhere").added == {}
    assert unpacked(bundle_of(copy)).records("artifacts") == [{"id": 1, "files": None}]


def test_its_runs_are_not_handed_out_and_every_page_copes(rich, client_of, bundle_of, tmp_path):
    ann = rich.gradings.first().grader
    rich.runs.get(name="a-0").gradings.create(study=rich, grader=ann, place=3)
    import_bundle(results_bundle(rich, tmp_path), "copy")
    copy = Study.objects.get(slug="copy")
    copy.runs.update(availability="open")
    assert Pool(rich, make_person("new", rich, "grader")).unclaimed
    assert Pool(copy, make_person("newer", copy, "grader")).first() is None
    assert not copy.gradings.filter(state="open").exists()

    run, lead = copy.runs.get(name="B-5"), make_person("lead", copy, "lead")
    client = client_of(lead)
    home = client.get("/studies/copy/", follow=True).text
    pages = {*re.findall(r'href="(/studies/copy/[^"#]*)"', home), f"/studies/copy/runs/{run.pk}/"}
    for page in [*pages, *(reverse(each.route, args=["copy"]) for each in SECTIONS)]:
        assert client.get(page, follow=True).status_code == 200, page
    assert absent.WHY in client.get(f"/studies/copy/runs/{run.pk}/").text
    api = Client(headers={"Authorization": f"Bearer {tokens.create(lead, 'test')}"})
    assert api.get(f"/api/v1/studies/copy/runs/{run.pk}").json()["revision"] is None

    launch = sandbox.launch(run.revisions.get(number=0), "someone", "container")
    Job.objects.exclude(key__endswith=launch.key).delete()
    do_jobs()
    launch.refresh_from_db()
    assert (launch.status, launch.diagnosis) == ("environment-fault", absent.WHY)
    with pytest.raises(BadInput, match="cannot take their files"):
        import_bundle(bundle_of(rich), "copy", batch="Files")


def test_nobody_is_asked_to_test_or_grade_its_runs_again(rich, client_of, tmp_path):
    SmokeTest.objects.filter(status="ready").update(status="environment-fault", diagnosis="No room")
    import_bundle(results_bundle(rich, tmp_path), "copy")
    copy = Study.objects.get(slug="copy")
    for study, has_files in ((rich, True), (copy, False)):
        client = client_of(make_person(f"lead-of-{study.slug}", study, "lead"))
        run, home = study.runs.get(name="B-5"), f"/studies/{study.slug}/"
        revision = reverse("revision", args=[study.slug, run.pk, run.revisions.get(number=0).pk])
        for page in (f"{home}launches/?status=start-failed", revision):
            buttons = re.findall(
                r'id="retry(?:-[a-z]+)?"|Launch in|Grant to', client.get(page).text
            )
            assert bool(buttons) == has_files, (page, buttons)
        retry = reverse("retry-launches", args=[study.slug])
        said = client.post(retry, {"which": "faults"}, follow=True).text
        assert ("Testing 0 revisions" not in said) == has_files

        grading = run.gradings.filter(imported=False, state="submitted").first()
        grading.grader.memberships.get_or_create(study=study, role="grader")
        assert bool(rubric_changes.effect_on(run.task).reopened) == has_files


def test_an_exporter_gets_it_by_page_and_api_but_never_a_whole_bundle(whole, client_of, tmp_path):
    exporter = make_person("exporter", whole, "exporter")
    client, page = client_of(exporter), "/studies/retro/export/"
    assert "Prepare a bundle" not in client.get(page).text
    client.post(f"{page}results/", {"complete": "on"})
    whole.prepared_exports.create(person=exporter, table="bundle", format="zip", state="ready")
    do_jobs("exchange")
    [link] = re.findall(r'href="([^"]*/prepared/\d+/)"', client.get(page).text)
    api = Client(headers={"Authorization": f"Bearer {tokens.create(exporter, 'test')}"})
    for response in (client.get(link), api.get("/api/v1/studies/retro/results.zip")):
        assert "retro-bundle.results.zip" in response["Content-Disposition"]
        with zipfile.ZipFile(io.BytesIO(response.getvalue())) as archive:
            assert archive.read("study/marks.jsonl").count(b"\n") == 168
            assert archive.read("study/transcripts.jsonl") == b""
    assert whole.history.filter(action="downloaded", actor="exporter").count() == 2
    with pytest.raises(CommandError, match="No table holds files"):
        printed("export", "retro", "--table", "runs", "--results-only")


def test_the_allow_list_names_only_what_exists():
    fields = {part.name: {field.name for field in part.fields} for part in PARTS}
    assert [part for part, names in results.CARRIED.items() if set(names) - fields[part]] == []
