"""Names are planted wherever one can lie, and looked for in all that reaches the grader."""

import json
import re

import pytest
from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.conf import settings

from benchmark.sandbox.logfile import LogFile
from benchmark.sandbox.models import Launch
from benchmark.studies.spend import Spend
from grading.blinding.masking import HIDDEN
from grading.scoring import claims
from grading.scoring.models import Correction
from grading.site.asgi import application
from grading.workbench.urls import urlpatterns
from tests.support.factories import make_person, make_run, make_study

PLANTED = re.compile(r"quokka|wombat|numbat|77\.31|918273", re.IGNORECASE)
README = """# Built by Wombat-9 for quokka_run_7
[API](docs/wombat_9.md), [elsewhere](https://example.test/wombat-9), &#87;ombat 9
![Wombat 9](https://example.test/pixel.png) <script>alert(1)</script>
"""


@pytest.fixture
def grading(transactional_db):
    study = make_study(description="Wombat 9 against the rest")
    files = {
        "README.md": README,
        "docs/wombat_9.md": "GET /boards",
        "CLAUDE.md": "numbat",
        "Dockerfile": "FROM scratch",
    }
    spend = Spend(cost=77.31, output_tokens=918273)
    make_run(study, "quokka_run_7", {"model": "Wombat 9"}, files=files, spend=spend, notes="numbat")
    grading = claims.next_grading(study, make_person("grader", study, "grader"))
    Launch.objects.update(
        status="start-failed",
        diagnosis="No module named wombat9.",
        telling_lines="at /quokka-run-7/server.js",
    )
    for launch in Launch.objects.all():
        log = LogFile(launch.key)
        log.mark("> WOMBAT_9@1.0.0 start")
    correction = Correction.objects.create(
        grading=grading, number=1, message="Hello", reply="I am numbat", fault="numbat is down"
    )
    correction.transcripts.create(run=grading.run, name="numbat.jsonl", blob="0" * 64, size=1)
    return grading


def addresses(grading):
    values = {"<slug:slug>": "retro", "<code>": grading.code, "<int:number>": "1"}
    for pattern in urlpatterns:
        yield "/" + re.sub("<.*?>", lambda name: values[name[0]], str(pattern.pattern))


def over_the_socket(client, path, origin=b"http://testserver"):
    """What the socket says at first, or None if it refuses."""
    cookie = f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}".encode()
    headers = [(b"host", b"testserver"), (b"origin", origin), (b"cookie", cookie)]

    async def listen():
        socket = WebsocketCommunicator(application, path, headers)
        accepted, _ = await socket.connect(timeout=20)
        said = [await socket.receive_json_from(timeout=20) for _ in range(2)] if accepted else None
        await socket.disconnect(timeout=20)
        return said

    return async_to_sync(listen)()


def test_no_page_fragment_or_refusal_names_the_configuration(grading, client_of):
    client = client_of(grading.grader)
    lead_pages = [f"/studies/retro/{page}/" for page in ("runs", "report", "export", "settings")]
    assert {client.get(page).status_code for page in lead_pages} == {404}

    received = ""
    documents = f"/grade/{grading.code}/documentation/?document=1"
    for address in ["/", *addresses(grading), documents, *lead_pages]:
        for response in (client.get(address), client.post(address)):
            received += f"{response.headers} {response.text}"
    assert PLANTED.findall(received) == []
    assert f"No module named {HIDDEN}" in received
    assert "GET /boards" in received

    lead = client_of(make_person("lead", grading.study, "lead"))
    seen = lead.get(f"/studies/retro/runs/{grading.run_id}/").text
    assert {"quokka", "Wombat", "numbat", "77.31"} <= set(PLANTED.findall(seen))


def test_logs_are_masked_on_the_socket(grading, client_of):
    said = over_the_socket(client_of(grading.grader), f"/sockets/grade/{grading.code}/")
    assert f"> {HIDDEN}@1.0.0 start" in said[0]["lines"][0]
    assert PLANTED.findall(json.dumps(said)) == []


def test_the_socket_refuses_other_people_and_the_apps_own_pages(grading, client_of):
    path = f"/sockets/grade/{grading.code}/"
    other = client_of(make_person("other", grading.study, "grader"))
    own = client_of(grading.grader)
    assert over_the_socket(other, path) is None
    assert over_the_socket(own, path, origin=b"http://pane.testserver") is None
    assert over_the_socket(own, "/sockets/studies/retro/") is None
    assert over_the_socket(own, path)


@pytest.mark.parametrize("role", ["grader", "lead", "exporter"])
def test_nobody_else_can_read_or_change_a_grading(grading, client_of, role):
    client = client_of(make_person("other", grading.study, role))
    for address in addresses(grading):
        if grading.code in address:
            statuses = {client.get(address).status_code, client.post(address).status_code}
            assert statuses - {405} == {404}, address


def test_documentation_runs_nothing_and_loads_nothing(grading, client_of):
    html = client_of(grading.grader).get(f"/grade/{grading.code}/documentation/").text
    assert "&lt;script&gt;" in html
    assert re.findall(r"<script|<img|example.test", html) == []
