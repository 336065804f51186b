import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from django.db import connection
from django.http import HttpResponse
from django.urls import path
from websockets import InvalidStatus
from websockets.sync.client import connect

from benchmark.studies.models import Study
from grading.access.permissions import Need, requires
from grading.site.threads import MOST_IDLE
from tests.support.factories import make_study
from tests.support.servers import wait_for

urlpatterns = []


@pytest.fixture
def serve(live, settings, monkeypatch):
    """Serves a function's text, and gives what sends a request for it."""

    def serve(work):
        view = requires(Need.NOTHING)(lambda request: HttpResponse(work()))
        monkeypatch.setattr(sys.modules[__name__], "urlpatterns", [path("", view)])
        settings.ROOT_URLCONF = __name__

        def send():
            client = HTTPConnection("127.0.0.1", live.port, timeout=60)
            client.request("GET", "/")
            return client

        return send

    return serve


def answer(client):
    text = client.getresponse().read().decode()
    client.close()
    return text


def test_requests_share_threads_and_sqlites_connections_and_see_what_is_new(serve):
    used = []

    def count():
        studies = Study.objects.count()
        used.append((threading.current_thread(), connection.connection))
        return str(studies)

    send = serve(count)
    for number in range(3 * MOST_IDLE):
        assert answer(send()) == str(number)
        make_study(slug=f"study-{number}")

    threads, opened = map(set, zip(*used, strict=True))
    assert len(threads) <= MOST_IDLE
    # PostgreSQL has few connections to give, so an idle thread keeps none.
    assert len(opened) == len(threads if connection.vendor == "sqlite" else used)


def test_no_request_waits_for_another_and_only_a_few_threads_stay(serve):
    crowd, threads = threading.Barrier(3 * MOST_IDLE, timeout=60), []

    def meet():
        threads.append(threading.current_thread())
        return str(crowd.wait())

    send = serve(meet)
    with ThreadPoolExecutor(crowd.parties) as pool:
        places = pool.map(lambda _: int(answer(send())), range(crowd.parties))

    assert sorted(places) == list(range(crowd.parties))
    wait_for(lambda: sum(each.is_alive() for each in threads) == MOST_IDLE)


def test_a_view_whose_client_has_gone_keeps_its_thread_to_itself(serve):
    begun, released = threading.Event(), threading.Event()

    def first_is_slow():
        if not begun.is_set():
            begun.set()
            released.wait(120)
        return "done"

    send = serve(first_is_slow)
    leaving = send()
    assert begun.wait(60)
    leaving.close()
    try:
        assert [answer(send()) for _ in range(5)] == ["done"] * 5
    finally:
        released.set()


def test_a_socket_can_follow_a_large_request_on_one_connection(live, study):
    client = HTTPConnection("127.0.0.1", live.port, timeout=60)
    client.request("POST", "/api/v1/none", bytes(500_000))
    answered = client.getresponse()
    answered.read()

    with pytest.raises(InvalidStatus) as refusal:
        connect(f"ws://127.0.0.1:{live.port}/sockets/studies/{study.slug}/", sock=client.sock)
    assert (answered.status, refusal.value.response.status_code) == (404, 403)  # Not signed in.
