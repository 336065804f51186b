import io
import json

import pyarrow.parquet
import pytest

from benchmark.sandbox.accommodations import grant_port, withdraw
from benchmark.sandbox.actions import smoke_test
from benchmark.sandbox.models import Launch, SmokeTest
from grading.exchange.exports.actions import export
from tests.support.factories import make_person, make_run, open_next


def rows(study, table, **options):
    text = b"".join(export(study, table, "jsonl", **options))
    return [json.loads(line) for line in text.splitlines()]


def test_accommodations_and_environments_are_exported_and_can_be_blinded(study):
    run = make_run(study, "quokka", files={"Dockerfile": "FROM scratch"})
    withdraw(grant_port(run, 3000, reason="A guess", by="lead"))
    grant_port(run, 3001, reason="Quokka's README says so", by="lead")
    smoke_test(run.revisions.get())
    grading = open_next(study, make_person("grader", study, "grader"))
    environment = {"engine": "Docker 27", "base_images": {"node:24": "sha256:abc"}}
    SmokeTest.objects.update(status="start-failed", diagnosis="No quokka", environment=environment)
    Launch.objects.update(accommodations=["port 3001"], mappings=["It forbids framing."])

    granted = rows(study, "accommodations")
    assert [(row["run"], row["value"], bool(row["withdrawn_at"])) for row in granted] == [
        ("quokka", "3000", True),
        ("quokka", "3001", False),
    ]
    test, _, launch, _ = rows(study, "launches")
    assert (test["status"], test["base_images"]) == ("start-failed", '{"node:24": "sha256:abc"}')
    assert (launch["grading"], launch["accommodations"]) == (f"g-{grading.uid}", '["port 3001"]')
    assert launch["mappings"] == '["It forbids framing."]'
    for table in ("accommodations", "launches"):
        assert "quokka" not in str(rows(study, table, blinded=True)).lower()


def test_a_launchs_services_and_first_answer_are_exported(study):
    smoke_test(make_run(study, "a", files={"Dockerfile": "FROM scratch"}).revisions.get())
    SmokeTest.objects.update(environment={"services": ["db: postgres:17"]}, http_status=503)
    found = {(row["services"], row["http_status"]) for row in rows(study, "launches")}
    assert found == {('["db: postgres:17"]', 503)}


@pytest.mark.parametrize(
    ("recorded", "flag"),
    [("allowed", True), ("not blocked", True), ("blocked", False), ("not surely blocked", None)],
)
def test_outbound_network_is_the_flag_that_the_codebook_says(study, recorded, flag):
    smoke_test(make_run(study, "a", files={"Dockerfile": "FROM scratch"}).revisions.get())
    SmokeTest.objects.update(environment={"outbound_network": recorded})
    table = pyarrow.parquet.read_table(io.BytesIO(b"".join(export(study, "launches", "parquet"))))
    assert set(table["outbound_network"].to_pylist()) == {flag}
    assert {row["outbound_network"] for row in rows(study, "launches")} == {flag}
