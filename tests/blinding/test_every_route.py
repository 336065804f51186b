"""Walks every route and socket as every kind of person. A new one fails until it is classified."""

import re
import zipfile
from io import BytesIO

import pytest
from django.db import transaction
from django.test import Client
from django.urls import URLResolver, get_resolver

from benchmark.studies.models import Run, RunLevel, Usage
from grading.blinding.masking import HIDDEN
from grading.site.sockets import socket_patterns
from tests.blinding.planted import PLANTED, over_the_socket, plant
from tests.blinding.routes import CLASS_OF, NAMING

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


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield each.name, prefix + str(each.pattern)


def addresses(planted, route):
    """The route's address, and whose it is: one for each person who has something of their own."""
    is_personal = "<code>" in route or route.startswith("panes/")
    for whose, own in planted.own.items() if is_personal else [(None, None)]:
        values = planted.values | ({**own, "key": own["launch"]} if own else {})
        yield (
            "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda name, v=values: str(v[name[1]]), route),
            whose,
        )


def client_for(person):
    client = Client()
    if person:
        client.force_login(person)
    return client


def answers(client, address):
    """Whether the address lets them in, and all it says. What a request changes is undone."""
    admitted, texts, cookies = False, [], dict(client.cookies)
    partial = {"HX-Request": "true"}
    for method, query, headers in (("GET", "", {}), ("GET", PROBE, partial), ("POST", "", {})):
        with transaction.atomic():
            response = client.generic(method, address + query, headers=headers)
            body = response.getvalue()
            transaction.set_rollback(True)
        client.cookies.clear()
        client.cookies.update(cookies)
        if zipfile.is_zipfile(BytesIO(body)):
            body = str(zipfile.ZipFile(BytesIO(body)).namelist()).encode()
        location = response.get("Location", "")
        refused = response.status_code in (401, 403, 404, 405, 410) or "?next=" in location
        admitted |= not refused
        texts.append(f"{response.status_code} {response.headers} {body.decode(errors='replace')}")
    return admitted, "\n".join(texts)


def walk(planted, who):
    client = client_for(planted.people[who])
    return {
        (name, whose): answers(client, address)
        for name, route in routes()
        for address, whose in addresses(planted, route)
    }


def expected(admits, who, whose):
    return who in admits and whose in (None, who)


@pytest.fixture
def planted(db):
    return plant()


def test_every_route_and_socket_is_classified():
    assert sorted(name or route for name, route in routes()) == sorted(CLASS_OF)
    assert sorted(str(each.pattern) for each in socket_patterns) == sorted(SOCKETS)


@pytest.mark.parametrize("who", [*BLIND, "exporter", "lead"])
def test_each_person_gets_in_only_where_they_should_and_sees_names_only_if_they_may(planted, who):
    wrong, naming = [], set()
    for (name, whose), (admitted, text) in walk(planted, who).items():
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


@pytest.mark.parametrize("who", ["grader", "adjudicator", "sealed"])
def test_nothing_that_they_get_changes_when_two_runs_swap_configurations(planted, who):
    """So no order, count, filter or error tells them anything either."""
    changing = (
        r"[A-Za-z0-9]{64}|\d+\s\w+(?:, \d+\s\w+)? ago|an?\s\w+ ago|\bnow\b|\d\d:\d\d(?::\d\d)?"
        r"|'(?:Content-Length|Expires)': '[^']*'|ticket=[^&']*|/link/[\w-]+"
    )

    def seen():
        return {key: re.sub(changing, "", text) for key, (_, text) in walk(planted, who).items()}

    before = seen()
    first, second = planted.study.runs.all()
    for run, name in ((first, "swapping"), (second, first.name), (first, second.name)):
        Run.objects.filter(pk=run.pk).update(name=name)
    one, other = RunLevel.objects.filter(run__study=planted.study)
    one.level_id, other.level_id = other.level_id, one.level_id
    RunLevel.objects.bulk_update([one, other], ["level"])
    Usage.objects.update(cost=5, output_tokens=5)
    after = seen()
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
