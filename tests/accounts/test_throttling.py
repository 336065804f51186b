from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.contrib.auth import get_user
from django.db.models import F
from django.test import Client
from django.urls import reverse

from grading.accounts import links
from tests.support.factories import make_person

RIGHT, HERE = "a long test password", "192.0.2.1"


def sign_in(password, address=HERE, username="lead", **headers):
    data = {"username": username, "password": password}
    return Client(REMOTE_ADDR=address).post("/sign-in/", data, headers=headers)


def let_pass(minutes):
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=minutes))


def test_guessing_stops_one_name_at_one_address_for_a_while(db):
    make_person("lead")
    make_person("grader")
    for number, name in enumerate(["lead", "LEAD", "Lead", " lead"]):
        disguise = {"User-Agent": str(number), "X-Forwarded-For": f"192.0.2.{number + 10}"}
        assert sign_in("guess", username=name, **disguise).status_code == 200
    assert sign_in("guess").status_code == 429
    refused = sign_in(RIGHT)
    assert (refused.status_code, refused["Retry-After"]) == (429, "600")
    assert "Try again in 10 minutes" in refused.text
    assert "guess" not in str(list(AccessAttempt.objects.values()))

    assert sign_in(RIGHT, "192.0.2.2").status_code == 302
    assert sign_in(RIGHT, username="grader").status_code == 302
    let_pass(9)
    assert sign_in("guess").status_code == 429
    let_pass(2)  # The guess in between did not start the wait again.
    assert sign_in(RIGHT).status_code == 302


@pytest.mark.parametrize("address", ["2001:db8::{}", "not an address {}"])
def test_unknown_names_and_a_clients_many_addresses_are_counted_as_one(db, address):
    names = enumerate(["nobody", "Nobody", "NOBODY", "noBody", "nobodY"])
    statuses = [sign_in("guess", address.format(n), name).status_code for n, name in names]
    assert statuses == [200, 200, 200, 200, 429]


def test_the_password_page_is_no_way_to_guess_and_a_link_ends_a_lockout(client_of, db):
    person = make_person("lead")
    client = client_of(person)
    for current in [*["guess"] * 5, RIGHT]:
        page = client.post(reverse("password"), {"current": current, "password": "a new password"})
    assert "Too many wrong passwords" in page.text
    assert "a new password" not in str(list(AccessAttempt.objects.values()))
    assert get_user(client).check_password(RIGHT)
    assert sign_in(RIGHT, "127.0.0.1").status_code == 429
    Client().post(links.sign_in_link(person))
    assert sign_in(RIGHT, "127.0.0.1").status_code == 302
