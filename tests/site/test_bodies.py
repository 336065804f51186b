import socket

import httpx

from grading.accounts import tokens
from grading.site import bodies
from tests.support.factories import make_person


def test_only_a_known_person_may_send_much_and_nobody_without_end(live, monkeypatch):
    monkeypatch.setattr(bodies, "FROM_ANYONE", 1 << 20)
    monkeypatch.setattr(bodies, "FROM_PEOPLE", 3 << 20)
    token = tokens.create(make_person("lead"), "harness")

    def answer(mebibytes, bearer, *, declared=True):
        chunks = [bytes(1 << 20)] * mebibytes
        reply = httpx.post(
            f"http://127.0.0.1:{live.port}/api/v1/none",
            content=b"".join(chunks) if declared else iter(chunks),
            headers={"Authorization": f"Bearer {bearer}"},
            trust_env=False,
        )
        return reply.text if reply.status_code == 413 else reply.status_code

    for declared in (True, False):
        assert answer(2, "made-up", declared=declared).startswith("This is over 1 MiB. Sign in")
        assert answer(2, token, declared=declared) == 404
        assert answer(4, token, declared=declared) == "This is over 3 MiB. Split it."

    with socket.create_connection(("127.0.0.1", live.port), 30) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999\r\n\r\n")
        assert connection.recv(12) == b"HTTP/1.1 413"
