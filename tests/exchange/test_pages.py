import warnings

import pytest
from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import AsyncClient
from playwright.sync_api import expect

from benchmark.artifacts import store
from benchmark.artifacts.models import Revision
from tests.support import factories
from tests.support.files import write_folder, zip_of

IMPORT, EXPORT = "/studies/retro/import/", "/studies/retro/export/"


@pytest.fixture
def upload(study, client_of):
    client = client_of(factories.make_person("lead", study, "lead"))

    def post(**files):
        uploads = {field: SimpleUploadedFile(*file) for field, file in files.items()}
        return client.post(IMPORT, uploads).text

    return post


@pytest.mark.parametrize(
    ("role", "statuses"),
    [("lead", [200, 200, 200]), ("exporter", [404, 200, 200]), ("grader", [404, 404, 404])],
)
def test_each_role_reaches_only_its_pages(study, client_of, role, statuses):
    client = client_of(factories.make_person("someone", study, role))
    assert [
        client.get(url).status_code for url in (IMPORT, EXPORT, f"{EXPORT}runs.csv")
    ] == statuses
    assert client.post(IMPORT).status_code == statuses[0]


def test_paths_in_an_upload_reach_only_the_upload(study, upload, tmp_path):
    private = (
        write_folder(tmp_path, {"private/runs.csv": "run\nsecret", "private/b": ""}) / "private"
    )
    for outside in (private, "../" * 12 + str(private), "link"):
        table = f"run,artifact,transcript\na,{outside},{outside}/runs.csv".encode()
        toml = f"runs = '{outside}/runs.csv'\n[[tasks]]\nrubric = '{outside}/runs.csv'".encode()
        for name, content in (("runs.csv", table), ("study.toml", toml)):
            packed = zip_of({name: content, "link": str(private)}, {"link": 0o120777})
            for file in ((name, content), ("upload.zip", packed)):
                assert "Nothing was imported. 2 problems" in upload(path=file)
    assert not study.runs.exists()

    inside = zip_of({"runs.csv": "run,artifact\na,apps/../apps/x", "apps/x/index.html": ""})
    assert "Imported." in upload(path=("upload.zip", inside))
    assert Revision.objects.get().run.name == "a"
    assert study.history.get().actor == "lead"


def test_problems_show_what_a_file_holds_as_text(upload):
    page = upload(path=("runs.csv", b"run,cost\na,<b>lots</b>"))
    assert "&lt;b&gt;lots&lt;/b&gt;" in page
    assert "firsttry import runs.csv --study retro" in page


def test_a_download_writes_only_its_history_entry(study, client_of, everything):
    client = client_of(factories.make_person("exporter", study, "exporter"))
    before = everything()
    response = client.get(f"{EXPORT}runs.csv?blinded")
    assert response["Content-Disposition"] == 'attachment; filename="retro-runs-blinded.csv"'
    assert b"cost" not in response.getvalue()
    assert [table for table, rows in everything().items() if rows != before[table]] == [
        "grading_historyentry"
    ]
    entry = study.history.get()
    assert (entry.actor, entry.subject, entry.after["blinded"]) == ("exporter", "runs", True)


def test_a_download_is_sent_in_pieces_under_asgi(study, monkeypatch):
    monkeypatch.setattr("grading.exchange.exports.formats.CHUNK_ROWS", 5)
    factories.make_submitted(factories.make_run(study, "a"))
    client = AsyncClient()
    client.force_login(factories.make_person("exporter", study, "exporter"))

    async def pieces():
        response = await client.get(f"{EXPORT}marks.csv")
        return [piece async for piece in response]

    with warnings.catch_warnings(action="error"):  # Django warns when it has to read it all first.
        assert [piece.count(b"\n") for piece in async_to_sync(pieces)()] == [5, 5, 5]


@pytest.mark.browser
def test_a_lead_checks_and_imports_a_folder_then_downloads_it(
    live, page, sheet, tmp_path, monkeypatch
):
    monkeypatch.setattr("grading.exchange.imports.actions.smoke_test", lambda revision: None)
    study = factories.make_study()
    live.sign_in(page, factories.make_person("lead", study, "lead"))
    long_name = "src/" + "é" * 80 + ".js"
    files = {"EVALUATION_RUBRIC.md": sheet(), "index.html": "x" * 512, long_name: "y"}
    folder = write_folder(tmp_path / "runs" / "run-a", files).parent

    page.goto(live.url.rstrip("/") + IMPORT)
    page.get_by_label("Or a folder").set_input_files(folder)
    page.get_by_role("button", name="Check only").click()
    expect(page.locator("#result")).to_contain_text("Import would add")
    assert not study.runs.exists()
    page.get_by_role("button", name="Import").click()
    expect(page.locator("#result")).to_contain_text("Imported.")
    entries = store.entries(Revision.objects.get().artifact)
    assert {entry.path: entry.size for entry in entries} == {"index.html": 512, long_name: 1}

    page.get_by_role("link", name="Export").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download runs as CSV").click()
    assert "run-a,retro-board,Opus" in download.value.path().read_text()
