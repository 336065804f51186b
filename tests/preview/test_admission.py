import httpx
import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus

from grading.accounts.models import Role
from grading.preview import admissions, cookies, mappings, visits
from grading.preview.panes import pane_path
from tests.preview.support import (
    NAVIGATION,
    Visitor,
    ask_dashboard,
    at,
    change,
)
from tests.support.factories import make_person
from tests.support.servers import wait_for


@pytest.fixture(autouse=True)
def _recheck_often(monkeypatch):
    monkeypatch.setattr(admissions, "RECHECK_SECONDS", 0.05)


def test_only_the_launchs_grader_and_leads_get_a_ticket(live, study, grader, launch, client_of):
    def opened(person, pane=1, headers=None):
        client = client_of(person) if person else Client()
        return ask_dashboard(live, client, pane_path(launch.key, pane), headers)

    people = {role: make_person(role.value, study, role) for role in Role}
    for person in [grader, people[Role.LEAD]]:
        assert f"//{launch.key}-1." in opened(person).headers["location"]
    for person in [people[Role.GRADER], people[Role.EXPORTER]]:
        assert opened(person).status_code == 404
    assert opened(None).headers["location"].startswith(reverse("sign-in"))
    assert opened(grader, pane=3).status_code == 404
    from_an_app = {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"}
    assert opened(grader, headers=from_an_app).status_code == 404


def test_tickets_and_cookies_open_their_own_pane_only(live, grader, launch, visitor, monkeypatch):
    second = Visitor(live, grader, launch, pane=2)
    assert visitor.get("/text").status_code == second.get("/text").status_code == 200
    assert second.get(visitor.entry).status_code == 403
    ticket = visitor.entry.partition("ticket=")[2].partition("&")[0].replace("%3A", ":")
    for cookie in ["", visitor.cookie, f"{second.cookie}x", f"{visits.COOKIE_NAME}={ticket}"]:
        assert second.get("/text", {"Cookie": cookie}).status_code == 403
    assert visitor.get("/text", {"Cookie": f"{visits.COOKIE_NAME}={ticket}"}).status_code == 403
    assert visitor.dashboard.session.session_key not in visitor.entry + visitor.cookie

    assert visitor.get(visitor.entry).status_code == 200
    monkeypatch.setattr(visits, "TICKET_SECONDS", -1)
    assert visitor.get(visitor.entry).status_code == 403


def sign_out(visitor, grader, launch):
    visitor.dashboard.logout()


def lose_the_role(visitor, grader, launch):
    grader.memberships.all().delete()


def change_the_password(visitor, grader, launch):
    grader.set_password("another long password")
    grader.save()


def release_the_launch(visitor, grader, launch):
    change(launch, released_at=timezone.now())


@pytest.mark.parametrize("end", [sign_out, lose_the_role, change_the_password, release_the_launch])
def test_requests_streams_and_sockets_end_with_the_right_to_them(visitor, grader, launch, end):
    lines = visitor.get("/events", stream=True).iter_lines()
    assert next(lines) == "data: first"
    with visitor.socket() as socket:
        socket.recv()
        end(visitor, grader, launch)
        with pytest.raises(ConnectionClosed):
            socket.recv(10)
    with pytest.raises(httpx.RemoteProtocolError):
        list(lines)
    wait_for(lambda: visitor.get("/text").status_code == 403, 10)
    assert "This preview is closed" in visitor.get("/", NAVIGATION).text


def test_another_launchs_requests_are_refused(live, grader, visitor, app, other_launch):
    other = Visitor(live, grader, other_launch).origin
    for headers in [
        {"Origin": other},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Origin": "null", "Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", **NAVIGATION},
        {"Referer": f"{other}/"},
    ]:
        assert visitor.request("POST", "/echo", headers).status_code == 403, headers
    with pytest.raises(InvalidStatus):
        visitor.socket(origin=other)
    assert app.seen == []

    for headers in [
        {"Origin": visitor.origin},
        {"Origin": "null", "Sec-Fetch-Site": "same-origin"},
        {"Sec-Fetch-Site": "none"},
        {"Referer": f"{visitor.origin}/"},
    ]:
        assert visitor.request("POST", "/echo", headers).status_code == 200, headers


def test_an_app_sets_cookies_for_its_pane_alone(visitor):
    lines = [
        "plain=1; Path=/api; HttpOnly",
        "local=1; domain = .LOCALHOST; Secure",
        "parent=1; Domain=firsttry.localhost",
        "both=1; Domain=localhost; Domain=firsttry.localhost",
        f"{visits.COOKIE_NAME} =mine; Path=/; Secure",
        f"={visits.COOKIE_NAME}=mine; Path=/; Secure",
    ]
    reply = visitor.get(at("/text", *(f"Set-Cookie: {line}" for line in lines)))
    assert reply.headers.get_list("set-cookie") == [lines[0], "local=1; Secure"]


def test_on_plain_http_a_secure_cookie_still_works_as_on_localhost(settings):
    settings.SECURE_COOKIES, recorded = False, []
    line = cookies.confined("id=1; Secure; SameSite=None; HttpOnly", recorded.append)
    assert (line, recorded) == ("id=1; HttpOnly", [mappings.SECURE_COOKIE])
