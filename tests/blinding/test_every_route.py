"""Walks every route, API operation and socket as every kind of person.

A new one fails until it is classified.
"""

import re
import zipfile
from io import BytesIO

import pytest
from django.db import transaction
from django.urls import get_resolver
from django.utils import timezone

from benchmark.studies.models import Run, RunLevel, Usage
from grading.accounts import tokens
from grading.api.v1 import PREFIX, api
from grading.api.views import OPERATIONS
from grading.blinding.masking import HIDDEN
from grading.site.sockets import socket_patterns
from tests.blinding.planted import PLANTED, over_the_socket, plant
from tests.blinding.routes import CLASS_OF, NAMING
from tests.blinding.routes.api import QUERIES
from tests.support.routes import addresses, client_for, routes

MEMBERS = {"grader", "adjudicator", "exporter", "sealed", "lead"}
GRADERS = {"grader", "sealed"}
ADJUDICATORS = {"adjudicator", "sealed", "lead"}
BLIND = ["anonymous", "outsider", "grader", "adjudicator", "sealed"]

# Who gets in, by the class of a route. An own route admits each person to their own code alone.
ADMITS = {
    "public": {"anonymous", "outsider", *MEMBERS},
    "closed": set(),
    "owner": {"sealed"},  # The sealed lead is the site owner.
    "signed in": {"outsider", *MEMBERS},
    "own token": {"exporter"},
    "any lead": {"outsider", "sealed", "lead"},
    "member": MEMBERS,
    "grader": GRADERS,
    "own grading": GRADERS,
    "adjudicator": ADJUDICATORS,
    "own dispute": {"adjudicator"},
    "own launch": {*GRADERS, "adjudicator", "lead"},
    "manager": {"sealed", "lead"},
    "results": {"exporter", "lead"},
    "configuration": {"lead"},
}
SOCKETS = {
    "sockets/studies/<slug:slug>/": {"exporter", "sealed", "lead"},
    "sockets/studies/<slug:slug>/grade/": GRADERS,
    "sockets/grade/<code>/": GRADERS,
    "sockets/studies/<slug:slug>/disputes/": ADJUDICATORS,
    "sockets/disputes/<code>/": {"adjudicator"},
    "<path:elsewhere>": set(),
}
# Asks any page that searches, sorts or filters to do so by the configuration.
PROBE = "?q=dingo&where=model=Dingo+2&by=model&sort=factor:model&document=1&page=x&path=README.md"
PAGE_REQUESTS = [("GET", "", {}), ("GET", PROBE, {"HX-Request": "true"}), ("POST", "", {})]


def operations():
    """The API has a URL configuration of its own, where one address can hold several."""
    for _, router in api._routers:
        for path, view in router.path_operations.items():
            route = PREFIX + path.lstrip("/").replace("{", "<").replace("}", ">")
            for operation in view.operations:
                for method in operation.methods:
                    yield f"{method}:{operation.view_func.__name__}", route, method


def answers(client, address, requests=PAGE_REQUESTS):
    """Whether the address lets them in, and all it says. What a request changes is undone."""
    admitted, texts, cookies = False, [], dict(client.cookies)
    for method, query, headers in requests:
        with transaction.atomic():
            response = client.generic(method, address + query, headers=headers)
            body = response.getvalue()
            transaction.set_rollback(True)
        client.cookies.clear()
        client.cookies.update(cookies)
        assert response.status_code < 500, (method, address)
        if zipfile.is_zipfile(BytesIO(body)):
            body = str(zipfile.ZipFile(BytesIO(body)).namelist()).encode()
        location = response.get("Location", "")
        refused = response.status_code in (401, 403, 404, 405, 410) or "?next=" in location
        admitted |= not refused
        # The way to the sign-in page repeats the address that they asked for themselves.
        said = str(response.headers).replace(f"?next={address}", "")
        texts.append(f"{response.status_code} {said} {body.decode(errors='replace')}")
    return admitted, "\n".join(texts)


def walk(planted, who):
    person = planted.people[who]
    client = client_for(person)
    found = {
        (name, whose): answers(client, address)
        for name, route in routes()
        for address, whose in addresses(planted, route)
    }
    # The lead's cookie comes along, and must count for nothing.
    client = client_for(planted.people["lead"])
    with transaction.atomic():
        bearer = {"Authorization": f"Bearer {tokens.create(person, 'walk')}"} if person else {}
        for name, route, method in operations():
            requests = [(method, query, bearer) for query in QUERIES.get(name, [""])]
            for address, whose in addresses(planted, route):
                found[name, whose] = answers(client, address, requests)
        transaction.set_rollback(True)
    return found


def expected(admits, who, whose):
    return who in admits and whose in (None, who)


@pytest.fixture
def planted(db):
    return plant()


def test_every_route_operation_and_socket_is_classified():
    names = [name or route for name, route, *_ in (*routes(), *operations())]
    assert sorted(names) == sorted(CLASS_OF)
    served = {route for _, route in routes(get_resolver(OPERATIONS).url_patterns)}
    assert served - {PREFIX} == {route for _, route, _ in operations()}  # A page has the root.
    assert sorted(str(each.pattern) for each in socket_patterns) == sorted(SOCKETS)


@pytest.mark.parametrize("who", [*BLIND, "exporter", "lead"])
def test_each_person_gets_in_only_where_they_should_and_sees_names_only_if_they_may(planted, who):
    wrong, naming, walked = [], set(), walk(planted, who)
    for (name, whose), (admitted, text) in walked.items():
        leads_it = (name, who) == ("open-pane", "lead")
        if admitted != (leads_it or expected(ADMITS[CLASS_OF[name]], who, whose)):
            wrong.append((name, whose, admitted))
        if whose == who:  # They may read what they wrote themselves.
            text = text.replace("It is quokka_run_7", "") if who == "grader" else text
        if PLANTED.search(text):
            naming.add(name)
    assert wrong == []

    if who == "lead":
        assert naming >= NAMING
    elif who == "exporter":
        assert naming == {name for name in NAMING if CLASS_OF[name] == "results"}
    else:
        assert naming == set()
    if who in MEMBERS and who in BLIND:
        check_that_nothing_changes_when_two_runs_swap_configurations(planted, who, walked)


def check_that_nothing_changes_when_two_runs_swap_configurations(planted, who, walked):
    """So no order, count, filter or error tells them anything either."""
    changing = (
        r"[A-Za-z0-9]{64}|\d+\s\w+(?:, \d+\s\w+)? ago|an?\s\w+ ago|\bnow\b|\d\d:\d\d(?::\d\d)?"
        r"|'(?:Content-Length|Expires)': '[^']*'|ticket=[^&']*|/link/[\w-]+"
        r'|name="once" value="[0-9a-f]+"'
    )

    def seen(walked):
        return {key: re.sub(changing, "", text) for key, (_, text) in walked.items()}

    before = seen(walked)
    first, second = planted.study.runs.all()
    for run, name in ((first, "swapping"), (second, first.name), (first, second.name)):
        Run.objects.filter(pk=run.pk).update(name=name)
    one, other = RunLevel.objects.filter(run__study=planted.study)
    one.level_id, other.level_id = other.level_id, one.level_id
    RunLevel.objects.bulk_update([one, other], ["level"])
    Usage.objects.update(cost=5, output_tokens=5)
    after = seen(walk(planted, who))
    assert [key for key in before if before[key] != after[key]] == []
    assert any(HIDDEN in text for text in after.values())


def test_sockets_admit_only_their_own_people_and_carry_masked_logs(transactional_db):
    planted = plant()
    heard = []
    for who, person in planted.people.items():
        client = client_for(person)
        for route, admits in SOCKETS.items():
            for address, whose in addresses(planted, route):
                said = over_the_socket(client, address)
                assert (said is not None) == expected(admits, who, whose), (who, address)
                heard += said or []
                if said is not None:
                    assert over_the_socket(client, address, b"http://pane.testserver") is None
    assert sum("@1.0.0 start" in each for each in heard) >= 3
    assert PLANTED.findall(str(heard)) == []


def test_documentation_is_masked_and_runs_and_loads_nothing(planted):
    address = f"/grade/{planted.own['grader']['code']}/documentation/"
    html = client_for(planted.people["grader"]).get(address).text
    assert f"Built by {HIDDEN}" in html
    assert "&lt;script&gt;" in html
    assert re.findall(r"<script|<img|example.test", html) == []


def test_a_grader_reads_their_own_evidence_masked(planted):
    """So the walk, which finds no name in it, has had something to read."""
    address = f"/grade/{planted.own['grader']['code']}/evidence/"
    entries = client_for(planted.people["grader"]).get(address).json()["entries"]
    assert [HIDDEN in each["text"] for each in entries] == [True] * 5
    assert entries[-1]["content"] == f"{HIDDEN}, token SECRET_REMOVED"


def test_the_page_after_submitting_names_nothing(planted):
    """The walk cannot see it, since its gradings are open."""
    person = planted.people["grader"]
    person.gradings.update(state="submitted", submitted_at=timezone.now(), could_tell="")
    page = client_for(person).get(f"/grade/{planted.own['grader']['code']}/debrief/")
    assert (page.status_code, PLANTED.findall(page.text)) == (200, [])


def test_a_grader_reads_the_probes_findings_masked(planted):
    """Likewise. The probe's own name, model and log are not there at all."""
    own, client = planted.own["grader"], client_for(planted.people["grader"])
    address = f"/grade/{own['code']}/findings/"
    page = client.get(address).text
    for part in ("why", "step", "console", "request", "picture"):
        assert f"{part}: {HIDDEN}, token SECRET_REMOVED" in page
    assert f"Downloaded &#x27;{HIDDEN}" in page
    download = client.get(f"{address}{own['finding_file']}/").text
    assert download == f"{HIDDEN}, token SECRET_REMOVED\n"
