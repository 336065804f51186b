"""A study with telling names planted wherever one can lie, and a person of every kind in it."""

import re
from dataclasses import dataclass, field

from asgiref.sync import async_to_sync
from channels.testing import WebsocketCommunicator
from django.conf import settings

from benchmark.artifacts import blobs
from benchmark.plans.reading import EXAMPLE
from benchmark.sandbox.accommodations import grant_variable
from benchmark.sandbox.actions import smoke_test
from benchmark.sandbox.diagnose.logfile import LogFile
from benchmark.sandbox.models import Launch, SmokeTest
from benchmark.studies.spend import Spend
from grading.plans.actions import create_plan
from grading.scoring import debriefs, history, launches, notes
from grading.scoring.disputes import actions
from grading.site.asgi import application
from tests.blinding.routes import PARTS
from tests.support.disputes import adjudication_of
from tests.support.factories import make_person, make_run, make_study, make_submitted, open_next
from tests.support.transcripts import PNG, claude_turn, lines, stored

# The run's name, its level, what only leads may read, its cost and its tokens.
PLANTED = re.compile(r"quokka|wombat|numbat|77\.31\b|\b918,?273\b", re.IGNORECASE)
README = """# Built by Wombat-9 for quokka_run_7
[API](docs/wombat_9.md), [elsewhere](https://example.test/wombat-9), &#87;ombat 9
![Wombat 9](https://example.test/pixel.png) <script>alert(1)</script>

Score: 3 / 3, numbat

Its token is numbat7Xq2Lm9Rt4Vb8.
"""
FILES = {
    "README.md": README,
    "docs/wombat_9.md": "GET /boards",
    "CLAUDE.md": "numbat",
    ".env": "TOKEN=numbat7Xq2Lm9Rt4Vb8",
    "GRADING_RESULTS.md": "numbat",
    "Dockerfile": "FROM scratch",
}


@dataclass
class Planted:
    study: object
    run: object
    people: dict
    values: dict  # For the arguments of routes.
    own: dict = field(default_factory=dict)  # Per person, the values of what is theirs alone.


def plant():
    study = make_study(graders_per_run=4, show_agent_reply=True)
    run = make_run(
        study,
        "quokka_run_7",
        {"model": "Wombat 9"},
        files=FILES,
        spend=Spend(cost=77.31, output_tokens=918273),
        notes="numbat",
        prompts={"system": "numbat"},
        agent_version="numbat 1",
    )
    make_run(study, "bilby_run_1", {"model": "Dingo 2"}, spend=Spend(cost=1.5))
    people = {
        "anonymous": None,
        "outsider": make_person("outsider", make_study("other"), "lead", "grader"),
        "grader": make_person("grader", study, "grader"),
        "adjudicator": make_person("adjudicator", study, "adjudicator"),
        "exporter": make_person("exporter", study, "exporter"),
        "sealed": make_person("sealed", study, "lead", "grader", "exporter", is_owner=True),
        "lead": make_person("lead", study, "lead"),
    }
    revision = run.revisions.get()
    own = {name: _open_grading(study, people[name]) for name in ("grader", "sealed")}
    own["adjudicator"] = _dispute(run, people["adjudicator"])
    transcript = run.transcripts.create(**vars(stored(lines(*claude_turn(1, image=PNG)))))
    run.transcripts.update(name="numbat.jsonl")
    granted = grant_variable(run, "MODEL", "numbat", reason="numbat", by="lead")
    history.record(study, None, "imported", "numbat.zip")
    smoke_test(revision)
    _fail(Launch.objects.all())
    _fail(SmokeTest.objects.all())

    grading = people["grader"].gradings.get()
    values = {
        "slug": study.slug,
        "run_id": run.pk,
        "revision_id": revision.pk,
        "grading_id": grading.pk,
        "correction_id": grading.corrections.get().pk,
        "transcript_id": transcript.pk,
        "part": 1,
        "person_id": people["grader"].pk,
        "criterion_id": run.task.criteria.last().pk,
        "accommodation_id": granted.pk,
        "price_id": study.prices.create(model="numbat", input=1, output=1).pk,
        "plan_id": create_plan(study, EXAMPLE.read_bytes(), "numbat", actor=None)[0].pk,
        "key": "retro-board",
        "name": "retro-board",
        "mode": "container",
        "token": "none",
        "table": "runs",
        "format": "csv",
        "pane": 1,
        "elsewhere": "sockets/none/",
    }
    planted = Planted(study, run, people, values, own)
    for part in PARTS:
        if hasattr(part, "plant"):
            values |= part.plant(planted)
    return planted


def _open_grading(study, person):
    grading = open_next(study, person, accepts_seal=True)
    notes.add_screenshot(grading, "1", PNG)
    correction = grading.corrections.create(
        number=1,
        message="Hello",
        state="sent",
        route="relay",
        asked_of=grading.revision,
        reply="I am Wombat 9",
        fault="numbat is down",
    )
    correction.transcripts.create(
        run=grading.run,
        owner=grading.owner_key,
        name="numbat.txt",
        blob=blobs.put(b"numbat"),
        size=6,
    )
    if person.username == "grader":  # What one person writes can tell another.
        debriefs.report_could_tell(grading, "It is quokka_run_7")
    return {
        "code": grading.code,
        "number": grading.marks.get().screenshots.get().pk,
        "launch": launches.current(grading)[0].key,
    }


def _dispute(run, adjudicator):
    revision = run.revisions.get()
    make_submitted(run).marks.update(note="numbat", revision=revision)
    second = make_submitted(run, {"7": "broken"}, grader=make_person("second", run.study, "grader"))
    second.marks.update(note="As in Wombat 9", reason="quokka-run-7", revision=revision)
    shot = second.marks.get(criterion__key="7").screenshots.create(
        blob=blobs.put(PNG), content_type="image/png"
    )
    adjudication = adjudication_of(adjudicator, run)
    launch = actions.launch(adjudication, revision, "container")
    return {"code": adjudication.code, "number": shot.pk, "launch": launch.key}


def _fail(attempts):
    attempts.update(
        status="start-failed",
        diagnosis="No module named wombat9.",
        telling_lines="at /quokka-run-7/server.js",
        accommodations=["variable MODEL=numbat"],
    )
    for attempt in attempts:
        LogFile(attempt.key).write(["> WOMBAT_9@1.0.0 start", "numbat7Xq2Lm9Rt4Vb8"])


def over_the_socket(client, path, origin=b"http://testserver"):
    """All that the socket says at first, or None if it refuses."""
    session = client.cookies.get(settings.SESSION_COOKIE_NAME)
    cookie = f"{settings.SESSION_COOKIE_NAME}={session.value if session else ''}".encode()
    headers = [(b"host", b"testserver"), (b"origin", origin), (b"cookie", cookie)]

    async def listen():
        socket = WebsocketCommunicator(application, path, headers)
        accepted, _ = await socket.connect(timeout=30)
        said = [] if accepted else None
        if accepted and re.fullmatch(r"/sockets/(grade|disputes)/[^/]+/", path):
            said.append(await socket.receive_from(timeout=30))
            while not await socket.receive_nothing():
                said.append(await socket.receive_from())
        await socket.disconnect(timeout=30)
        return said

    return async_to_sync(listen)()
