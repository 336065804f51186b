import io
import os
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from benchmark.artifacts import removals, store
from benchmark.artifacts.limits import Limits
from benchmark.artifacts.models import Revision
from benchmark.jobs import queue
from benchmark.jobs.models import Job
from benchmark.sandbox.models import SmokeTest
from grading.exchange.bundles.writing import write_bundle
from grading.exchange.imports import views
from grading.exchange.imports.models import Upload, uploads_folder
from grading.exchange.imports.upload_jobs import tidy_uploads
from grading.scoring.models import Mark
from tests.support import factories
from tests.support.factories import do_next_job
from tests.support.files import write_folder, zip_of

IMPORT = "/studies/retro/import/"


class Killed(BaseException):
    pass


class Lead:
    def __init__(self, client):
        self.client = client

    def send(self, **files):
        uploads = {field: SimpleUploadedFile(*file) for field, file in files.items()}
        self.url = self.client.post(IMPORT, uploads).url
        return self

    def press(self, action, **fields):
        self.client.post(self.url, {"action": action, **fields})
        return self

    def page(self, wait=True):
        Job.objects.update(due_at=timezone.now())
        while wait and do_next_job("exchange"):
            pass
        return self.client.get(self.url).text


@pytest.fixture
def lead(study, client_of):
    return Lead(client_of(factories.make_person("lead", study, "lead")))


@pytest.fixture
def runs(sheet):
    sheets = {"a": sheet({1: "2 |"}, model="Opus 4.7"), "b": sheet(model="Claude Opus 4.7")}
    files = {f"runs/{name}/EVALUATION_RUBRIC.md": text for name, text in sheets.items()}
    files |= {f"runs/{name}/index.html": name for name in ("a", "b", "plots")}
    return "runs.zip", zip_of(files)


def test_discarding_a_table_of_findings_leads_back_to_their_page(study, lead):
    table = SimpleUploadedFile("ci.csv", b"run,criterion,finding\nnone,3,passed")
    url = lead.client.post(f"{IMPORT}?findings", {"findings": table, "probe": "nightly"}).url
    page = lead.client.post(url, {"action": "discard"}, follow=True)
    assert "exchange/import_findings.html" in [each.name for each in page.templates]
    assert 'value="nightly"' in page.text


def test_findings_have_a_page_of_their_own_and_a_preview(study, lead):
    factories.make_run(study, "a", files={"index.html": "A board"})
    assert 'value="nightly"' in lead.client.get(f"{IMPORT}?findings&probe=nightly").text
    assert "Choose a table first" in lead.client.post(f"{IMPORT}?findings", {"probe": ""}).text
    table = SimpleUploadedFile("ci.csv", b"run,criterion,Ergebnis\na,3,passed\na,13,error")
    lead.url = lead.client.post(f"{IMPORT}?findings", {"findings": table, "probe": "nightly"}).url
    assert "there is no &#x27;finding&#x27; column" in lead.page()
    preview = lead.press("folders", **{"column-0-2": "finding"}).page()
    for shown in ("This would add", "See its findings", "findings_probe", "[columns.findings]"):
        assert shown in preview
    assert not study.tasks.get().probes.exists()
    assert "Imported." in lead.press("confirm").page()
    assert study.tasks.get().probes.get(name="nightly").probings.get().findings.count() == 2


def test_an_upload_is_previewed_and_imported_only_once_confirmed(study, lead, runs):
    assert "Waiting to start" in lead.send(path=runs).press("confirm").page(wait=False)
    preview = lead.page()
    for shown in ("This would add", "names them: plots", "Final", "As delivered", ">Marks<"):
        assert shown in preview
    assert "<strong>Opus 4.7</strong> and <strong>Claude Opus 4.7</strong>" in preview
    assert "Ready to import" in lead.client.get(IMPORT).text

    assert "marks are left out" in lead.press("check", no_sheet_marks="on").page()
    assert "--no-sheet-marks" in lead.press("confirm").page()  # From a tab that still showed them.
    assert not study.runs.exists()

    lead.press("confirm", no_sheet_marks="on").press("confirm", no_sheet_marks="on")
    page = lead.press("discard").page()
    assert "Imported." in page
    assert reverse("factors", args=["retro"]) in page
    assert list(study.runs.values_list("name", "final")) == [("a", True), ("b", False)]
    assert not Mark.objects.exists()
    assert study.history.get().actor == "lead"
    assert not Upload.objects.get().folder.exists()


def test_the_preview_reads_the_folders_again_as_the_lead_says(study, lead):
    files = {f"runs/{path}/index.html": path for path in ("a/1", "a/2", "b/1")}
    assert "are read as model/run" in lead.send(path=("runs.zip", zip_of(files))).page()
    refused = lead.press("folders", depth=2, **{"level-0": "x", "level-1": "x"}).page()
    assert "two levels have one name" in refused
    assert "cannot name a batch" in lead.press("folders", batch="\x07").page()
    preview = lead.press("folders", depth=2, batch="June", **{"level-0": "Prompt"}).page()
    assert "--folders prompt/run --batch June" in preview
    lead.press("confirm").page()
    assert list(study.runs.values_list("name", "batch", "levels__factor__name")) == [
        (name, "June", "prompt") for name in ("a-1", "a-2", "b-1")
    ]


def test_a_refused_bundle_joins_the_study_once_its_batch_is_named(study, lead):
    other, packed = factories.make_study("other"), io.BytesIO()
    factories.make_run(other, "theirs")
    factories.make_run(study, "ours")
    write_bundle(other, packed)
    assert "Nothing was imported" in lead.send(path=("other.zip", packed.getvalue())).page()
    assert "This would add" in lead.press("folders", batch="June").page()
    lead.press("confirm").page()
    assert dict(study.runs.values_list("name", "batch")) == {"ours": "", "theirs": "June"}


@pytest.mark.parametrize("where", ["actions.history.record", "follow_up.smoke_test"])
def test_an_import_that_is_cut_off_is_finished_later(study, lead, runs, monkeypatch, where):
    def kill(*arguments, **options):
        raise Killed

    lead.send(path=runs).page()
    with monkeypatch.context() as patch:
        patch.setattr(f"grading.exchange.imports.{where}", kill)
        with pytest.raises(Killed):
            lead.press("confirm").page()
    assert study.runs.count() == (0 if "history" in where else 2)

    Job.objects.update(leased_until=timezone.now())
    queue.recover()
    assert "Imported." in lead.page()
    assert (Mark.objects.count(), study.history.count()) == (28, 1)
    assert SmokeTest.objects.filter(headline=True).count() == 2
    assert not Upload.objects.get().folder.exists()


def test_a_study_that_changed_after_the_preview_is_not_overwritten(study, lead):
    lead.send(path=("runs.csv", b"run,effort\na,High\nb,Low")).page()
    run = factories.make_run(study, "a", {"effort": "Low"})
    assert "but the study has" in lead.press("confirm").page()
    assert study.runs.count() == 1
    run.levels.all().delete()
    assert "This would add" in lead.press("check").page()


def test_a_bundle_is_previewed_and_fills_an_empty_study(study, lead):
    other = factories.make_study("other")
    factories.make_submitted(factories.make_run(other, "run-a", {"effort": "High"}))
    write_bundle(other, written := io.BytesIO())
    bundle = ("other.zip", written.getvalue())
    assert "by itself" in lead.send(path=bundle, grades=("g.csv", b"run")).page()
    preview = lead.send(path=bundle).page()
    assert "<li>run-a</li>" in preview
    assert "<strong>High</strong>" in preview
    assert not study.runs.exists()
    assert "Imported." in lead.press("confirm").page()
    assert Mark.objects.filter(grading__study=study).count() == 14


def test_problems_show_what_a_file_holds_as_text(lead):
    page = lead.send(path=("runs.csv", b"run,cost,artifact\na,<b>lots</b>,x\0y")).page()
    assert "Nothing was imported. 2 problems" in page
    assert "&lt;b&gt;lots&lt;/b&gt;" in page
    assert "firsttry import runs.csv --study retro" in page


def test_an_upload_over_the_limit_is_not_kept(lead, monkeypatch):
    monkeypatch.setattr(views, "IMPORT_LIMITS", Limits(1, 1 << 20, "one import"))
    response = lead.client.post(IMPORT, {"path": SimpleUploadedFile("a.zip", bytes(3 << 20))})
    assert "more than 2 MiB packed" in response.text
    assert not Upload.objects.exists()


def test_uploads_are_tidied_when_discarded_or_forgotten(lead, runs):
    for _ in range(4):
        lead.send(path=runs)
    discarded, waiting, forgotten, fresh = Upload.objects.all()
    lead.press("discard")
    Upload.objects.exclude(pk=waiting.pk).update(state=Upload.State.READY)
    Upload.objects.exclude(pk=fresh.pk).update(changed_at=timezone.now() - timedelta(days=2))
    for each in (waiting, forgotten, fresh):
        os.utime(each.folder, (0, 0))
    arriving = write_folder(uploads_folder() / "arriving", {"path": ""})
    tidy_uploads()
    assert list(Upload.objects.all()) == [waiting, fresh]
    folders = [each.folder for each in (discarded, waiting, forgotten, fresh)]
    assert [each.exists() for each in (*folders, arriving)] == [False, True, False, True, True]


def test_an_upload_belongs_to_its_study(lead, runs, client_of):
    other = client_of(factories.make_person("other", factories.make_study("other"), "lead"))
    address = lead.send(path=runs).url.replace("retro", "other")
    assert other.get(address).status_code == 404
    assert other.post(address, {"action": "discard"}).status_code == 404


def test_paths_in_an_upload_reach_only_the_upload(study, lead, tmp_path):
    private = write_folder(tmp_path / "private", {"runs.csv": "run\nsecret", "b": ""})
    for outside in (private, "../" * 12 + str(private), "link"):
        table = f"run,artifact,transcript\na,{outside},{outside}/runs.csv".encode()
        toml = f"runs = '{outside}/runs.csv'\n[[tasks]]\nrubric = '{outside}/runs.csv'".encode()
        for name, content in (("runs.csv", table), ("study.toml", toml)):
            packed = zip_of({name: content, "link": str(private)}, {"link": 0o120777})
            for file in ((name, content), ("upload.zip", packed)):
                assert "Nothing was imported. 2 problems" in lead.send(path=file).page()
    assert not study.runs.exists()

    inside = zip_of({"runs.csv": "run,artifact\na,apps/../apps/x", "apps/x/index.html": ""})
    lead.send(path=("upload.zip", inside)).page()
    assert "Imported." in lead.press("confirm").page()
    assert Revision.objects.get().run.name == "a"


@pytest.mark.browser
def test_a_lead_drops_a_folder_and_confirms_its_preview(live, page, sheet, tmp_path, monkeypatch):
    monkeypatch.setattr("grading.exchange.imports.follow_up.smoke_test", lambda revision: None)
    study = factories.make_study()
    live.sign_in(page, factories.make_person("lead", study, "lead"))
    long_name = "src/" + "é" * 80 + ".js"
    files = {"EVALUATION_RUBRIC.md": sheet(), "index.html": "x" * 512, long_name: "y"}
    folder = write_folder(tmp_path / "runs" / "run-a", {**files, ".git/config": ""}).parent

    page.goto(live.url.rstrip("/") + IMPORT)
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.locator("#chosen")).to_contain_text("runs · 4 files")
    page.reload()
    chromium = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        chromium.send("Input.dispatchDragEvent", {"type": step, "x": 9, "y": 300, "data": dragged})
    expect(page.locator("#chosen")).to_contain_text("runs · 4 files")

    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_role("row", name="run-a Opus None As delivered")).to_be_visible()
    assert not study.runs.exists()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("link", name="See the runs")).to_be_visible()
    entries = store.entries(Revision.objects.get().artifact)
    assert {entry.path: entry.size for entry in entries} == {"index.html": 512, long_name: 1}


@pytest.mark.browser
def test_a_lead_changes_the_depth_and_names_a_level(live, page, tmp_path, monkeypatch):
    monkeypatch.setattr("grading.exchange.imports.follow_up.smoke_test", lambda revision: None)
    study = factories.make_study()
    live.sign_in(page, factories.make_person("lead", study, "lead"))
    folder = write_folder(tmp_path / "runs", {"<b>/x/index.html": "1", "long/y/index.html": "2"})

    page.goto(live.url.rstrip("/") + IMPORT)
    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.locator("#chosen")).to_contain_text("runs · 2 files")
    page.get_by_role("button", name="Upload and preview").click()
    expect(page.get_by_role("row", name="long As delivered")).to_be_visible()
    page.get_by_label("These are the runs").nth(1).check()
    page.get_by_label("What level 1 stands for").fill("prompt")
    expect(page.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    page.get_by_role("button", name="Read again").click()
    expect(page.get_by_role("row", name="x <b> As delivered")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("link", name="See the runs")).to_be_visible()
    assert dict(study.runs.values_list("name", "levels__level__name")) == {"x": "<b>", "y": "long"}


@pytest.mark.browser
def test_a_dropped_folder_keeps_what_the_app_needs_and_a_lead_puts_a_path_back(
    live, page, tmp_path, monkeypatch
):
    monkeypatch.setattr("grading.exchange.imports.follow_up.smoke_test", lambda revision: None)
    monkeypatch.setattr("benchmark.sandbox.actions.retry_smoke", lambda revision: None)
    study = factories.make_study()
    live.sign_in(page, factories.make_person("lead", study, "lead"))
    many = {f"node_modules/bulk/{n}.js": "" for n in range(1001)} | {"package.json": "{}"}
    static = {"index.html": '<script src="node_modules/x/x.js">', "node_modules/x/x.js": "x()"}
    write_folder(tmp_path / "runs/static", many | static | {"uploads/": ""})
    write_folder(tmp_path / "runs/built", many | {"a.js": "", ".cursor/<b>rules.md": "Be brief."})
    environment = write_folder(tmp_path / "runs/built/env", {"pyvenv.cfg": "", "bin/": ""})
    (environment / "bin/python").symlink_to(tmp_path / "gone")

    page.goto(live.url.rstrip("/") + IMPORT)
    chromium = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "runs")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        chromium.send("Input.dispatchDragEvent", {"type": step, "x": 9, "y": 300, "data": dragged})
    expect(page.locator("#chosen")).to_contain_text("runs · 1,008 files")
    page.get_by_role("button", name="Upload and preview").click()
    listed = page.get_by_role("region", name="Paths that are left out")
    expect(listed.get_by_role("row", name="built node_modules")).to_contain_text("Not stored")
    expect(listed.get_by_role("row", name=".cursor/<b>rules.md")).to_contain_text("An agent's own")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("link", name="See the runs")).to_be_visible()
    files, folders = store.listing(Revision.objects.get(run__name="static").artifact)
    assert [each.path for each in (*files, *folders)] == [
        *sorted(static),
        "package.json",
        "uploads",
    ]

    built = study.runs.get(name="built")
    page.goto(live.url.rstrip("/") + reverse("run", args=["retro", built.pk]))
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Put back .cursor/<b>rules.md").click()
    expect(page.locator("#left-out")).to_contain_text("Back in the app")
    assert removals.load(built.revisions.get().removed).paths[0].put_back
