import socket
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from benchmark.jobs import queue
from benchmark.jobs.models import Job
from benchmark.jobs.registry import handler, handlers
from tests.support.factories import do_jobs
from tests.support.servers import wait_for


@pytest.fixture
def done(db):
    """What the test's job did: its number, or how it was given up."""
    done = []

    def gave_up(error, number):
        done.append(f"gave up {number}: {error}")

    @handler("test.count", lane="agent", gave_up=gave_up)
    def count(number):
        if number < 0:
            raise ValueError("negative")
        done.append(number)

    yield done
    del handlers["test.count"]


def test_jobs_run_by_priority_and_then_in_order(done):
    queue.enqueue("test.count", number=1)
    queue.enqueue("test.count", number=2)
    queue.enqueue("test.count", number=3, priority=5)
    do_jobs()
    assert done == [3, 1, 2]
    assert not Job.objects.exists()


def test_a_waiting_twin_is_hurried_and_not_doubled(done):
    queue.enqueue("test.count", number=1)
    queue.enqueue("test.count", number=2)
    queue.enqueue("test.count", number=2, priority=5)
    do_jobs()
    assert done == [2, 1]


def test_jobs_of_one_key_run_in_turn(done):
    queue.enqueue("test.count", key="same", number=1)
    second = queue.enqueue("test.count", key="same", number=2)
    first = queue.claim("agent")
    assert queue.claim("agent") is None
    queue.finish(first)
    assert queue.claim("agent") == second


def test_a_failing_job_gets_three_tries_and_is_then_given_up(done):
    queue.enqueue("test.count", number=-1)
    for _ in range(3):
        assert done == []
        Job.objects.update(due_at=timezone.now())
        do_jobs()
    assert done == ["gave up -1: negative"]
    assert Job.objects.get().state == "failed"


def test_the_job_of_an_ended_process_is_recovered_without_waiting_for_its_lease(done):
    queue.enqueue("test.count", number=1)
    queue.claim("agent")
    queue.recover()
    assert Job.objects.get().state == "running"

    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    Job.objects.update(holder=f"{socket.gethostname()} {ended.pid} 0")
    queue.recover()
    do_jobs()
    assert done == [1]


def test_the_job_of_another_machine_is_recovered_when_its_lease_ends(done):
    queue.enqueue("test.count", number=1)
    queue.claim("agent")
    Job.objects.update(holder="elsewhere 1 0")
    queue.recover()
    assert Job.objects.get().state == "running"

    Job.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    queue.recover()
    assert Job.objects.get().state == "queued"


def test_claimants_at_once_never_share_a_job(transactional_db, done):
    for number in range(40):
        queue.enqueue("test.count", number=number)

    def work():
        do_jobs()
        connection.close()

    threads = [threading.Thread(target=work) for _ in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(done) == list(range(40))


def test_the_server_does_jobs_through_celery(live, done):
    for number in range(12):
        queue.enqueue("test.count", number=number)
    wait_for(lambda: len(done) == 12)
    assert sorted(done) == list(range(12))
