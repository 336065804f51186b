import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from benchmark.jobs import queue, workers
from benchmark.jobs.models import Job, Worker
from benchmark.jobs.registry import CAPACITY, handler, handlers
from benchmark.jobs.running import JobLoop
from tests.support.factories import claim_job, do_jobs
from tests.support.servers import wait_for


@pytest.fixture
def done(db):
    """What the test's job did: its number, or how it was given up."""
    done = []

    def gave_up(error, number):
        done.append(f"gave up {number}: {error}")

    @handler("test.count", queue="agent", gave_up=gave_up)
    def count(number):
        if number < 0:
            raise ValueError("negative")
        done.append(number)

    yield done
    del handlers()["test.count"]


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
    first = claim_job("agent")
    assert claim_job("agent") is None
    queue.finish(first)
    assert claim_job("agent") == second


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
    claim_job("agent")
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
    claim_job("agent")
    Job.objects.update(holder="elsewhere 1 0")
    queue.recover()
    assert Job.objects.get().state == "running"

    Job.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    queue.recover()
    assert Job.objects.get().state == "queued"


def test_a_late_message_or_a_holder_that_was_taken_for_lost_changes_nothing(done):
    queue.enqueue("test.count", number=1)
    first = claim_job("agent")
    assert queue.claim(Job.objects.filter(pk=first.pk)) is None

    Job.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    queue.recover(by_lease=False)
    assert claim_job("agent") is None
    queue.recover()
    second = claim_job("agent")
    queue.finish(first)
    assert Job.objects.get().state == "running"
    queue.finish(second)
    assert not Job.objects.exists()


def test_a_worker_whose_engine_fails_takes_new_work_only_if_no_other_can(db, monkeypatch):
    monkeypatch.setattr(workers, "_own_name", "")
    for name in ("other", "own"):
        workers.enrol(name, "127.0.0.1:1", builds=1, apps=1)
    assert workers.should_take_new_work()
    workers.note_fault("No engine answers.")
    assert not workers.should_take_new_work()
    Worker.objects.filter(name="other").update(seen_at=timezone.now() - 2 * workers.lease())
    workers.note_losses()
    assert workers.should_take_new_work()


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


def test_claimants_at_once_take_one_job_of_each_key(transactional_db, done):
    for number in range(24):
        queue.enqueue("test.count", key=f"key-{number // 8}", number=number)
    together = threading.Barrier(8)

    def claim(_):
        together.wait(30)
        try:
            return claim_job("agent")
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        claimed = filter(None, pool.map(claim, range(8)))
    assert sorted(job.key for job in claimed) == ["key-0", "key-1", "key-2"]


def test_the_server_does_jobs_itself(live, done):
    for number in range(12):
        queue.enqueue("test.count", number=number)
    wait_for(lambda: len(done) == 12)
    assert sorted(done) == list(range(12))


@pytest.fixture
def meeting(transactional_db):
    """A loop, and the threads of its jobs. Each job waits until `together` have begun."""
    threads, barriers = [], {}

    @handler("test.meet", queue="delivery")
    def meet(together, number):
        barriers.setdefault(together, threading.Barrier(together)).wait(30)
        threads.append(threading.current_thread())

    def run(together, **options):
        before = len(threads)
        for number in range(together):
            queue.enqueue("test.meet", together=together, number=number, **options)
        wait_for(lambda: len(threads) == before + together and not loop.is_busy())
        return set(threads[before:])

    loop = JobLoop()
    loop.start()
    yield run
    loop.stop()
    del handlers()["test.meet"]
    wait_for(lambda: not any(thread.is_alive() for thread in threads))


def test_the_loop_uses_its_threads_again_and_no_job_waits_for_one(meeting):
    first = meeting(together=1)
    assert meeting(together=1) == first
    assert meeting(together=CAPACITY["delivery"]) > first


def test_the_loop_finds_a_job_that_was_put_off(meeting):
    assert len(meeting(together=1, pause=0.2)) == 1


def test_a_thread_outlives_a_job_whose_end_cannot_be_recorded(meeting, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(queue, "finish", lambda job: 1 / 0)
        first = meeting(together=1, key="first")
    assert meeting(together=1) == first


def test_every_module_that_has_a_handler_is_one_that_workers_load(settings):
    root = Path(__file__).parents[2]
    having = {
        ".".join(path.relative_to(root).with_suffix("").parts)
        for package in ("benchmark", "grading")
        for path in (root / package).rglob("*.py")
        if "\n@handler(" in path.read_text(encoding="utf-8")
    }
    assert having == set(settings.JOB_MODULES)


QUEUED_BY_0_1_0 = [
    ("agents.remove-strays", "upkeep", {}),
    ("exchange.settle", "exchange", {"priced": [1], "delivered": [1]}),
    ("exchange.tidy-uploads", "upkeep", {}),
    ("exchange.upload", "exchange", {"upload_id": 1}),
    ("export.tidy", "upkeep", {}),
    ("export.write", "exchange", {"export_id": 1}),
    ("plans.attempt", "delivery", {"attempt_id": 1}),
    ("sandbox.build", "build", {"row": "a"}),
    ("sandbox.launch", "launch", {"row": "a"}),
    ("sandbox.mind-team", "team", {}),
    ("sandbox.reclaim", "upkeep", {}),
    ("sandbox.smoketest", "build", {"row": "a"}),
    ("sandbox.stop-idle", "upkeep", {}),
    ("scan", "upkeep", {"study_id": 1}),
    ("scoring.ask_agent", "agent", {"correction_id": 1}),
    ("scoring.line-up", "upkeep", {}),
]


def test_every_kind_of_job_that_the_first_release_queued_still_runs(transactional_db, no_engine):
    released = MigrationExecutor(connection).migrate([("benchmark", "0001_initial")])
    try:
        rows = released.apps.get_model("benchmark", "Job").objects
        for name, lane, arguments in QUEUED_BY_0_1_0:
            rows.create(name=name, key=name, lane=lane, arguments=arguments)
    finally:
        call_command("migrate", verbosity=0)
    assert Job.objects.count() == len(QUEUED_BY_0_1_0)
    do_jobs()
    assert list(Job.objects.values_list("name", "error")) == []
