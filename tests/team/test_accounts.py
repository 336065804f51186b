"""What one web process learns of a person holds in the others."""

import socket

import httpx
import pytest
from django.conf import settings
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from grading.accounts import tokens
from tests.support.factories import make_person

pytestmark = pytest.mark.team


def test_a_removal_and_wrong_passwords_count_in_every_web_process(team, study, client_of):
    lead, person = make_person("lead", study, "lead"), make_person("a", study, "exporter")
    webs = [team.web(), team.web()]
    team.wait_until_up()
    first, second = (f"127.0.0.1:{web.port}" for web in webs)
    secret = "a" * 32

    def cookie_of(who):
        session = client_of(who).cookies[settings.SESSION_COOKIE_NAME]
        return f"{session.key}={session.value}"

    def post(host, path, data, cookie="a=b", address="192.0.2.1"):
        headers = {
            "Cookie": f"{settings.CSRF_COOKIE_NAME}={secret}; {cookie}",
            "X-CSRFToken": secret,
            "Origin": f"https://{host}",
            "X-Forwarded-Proto": "https",
            "X-Forwarded-For": address,
        }
        url = f"http://{host}{path}"
        return httpx.post(url, data=data, headers=headers, trust_env=False, timeout=60).status_code

    def read(token):
        headers = {"Authorization": f"Bearer {token}", "X-Forwarded-Proto": "https"}
        url = f"http://{second}/api/v1/studies/retro"
        return httpx.get(url, headers=headers, trust_env=False, timeout=60).status_code

    token = tokens.create(person, "notebook")
    assert read(token) == 200
    with connect(
        f"ws://{second}/sockets/studies/retro/",
        sock=socket.create_connection(("127.0.0.1", webs[1].port)),
        origin=f"http://{second}",
        additional_headers={"Cookie": cookie_of(person)},
    ) as connection:
        path = f"/studies/retro/people/{person.pk}/remove-role/"
        assert post(first, path, {"role": "all"}, cookie_of(lead)) == 302
        with pytest.raises(ConnectionClosed):
            [connection.recv(20) for _ in range(5)]
    assert read(token) == 404

    guess = {"username": "nobody", "password": "guess"}
    hosts = [first, second, first, second, first]
    assert [post(host, "/sign-in/", guess) for host in hosts] == [200, 200, 200, 200, 429]
    assert post(second, "/sign-in/", guess, address="192.0.2.2") == 200
