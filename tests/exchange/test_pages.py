import warnings

import pytest
from asgiref.sync import async_to_sync
from django.test import AsyncClient

from tests.support import factories

IMPORT, EXPORT = "/studies/retro/import/", "/studies/retro/export/"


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
