"""How Celery shares out a team's jobs, with real workers on Redis."""

import base64
import json
import sys

import pytest
import redis
from django.utils import timezone

from benchmark.jobs import broker, queue
from benchmark.jobs.models import Job, Worker
from benchmark.jobs.registry import handlers
from tests.support.servers import wait_for
from tests.team import counting

pytestmark = [pytest.mark.team, pytest.mark.engine]

WITH_OUR_JOBS = """
from grading.site import cli
cli._set_up()
from tests.team import counting
counting.register()
cli.main()
"""


@pytest.fixture
def team(team, tmp_path):
    before = dict(handlers())
    counting.register()
    counting.NOTES.write_text("")
    team.program = [sys.executable, "-c", WITH_OUR_JOBS]
    team.gate = tmp_path / "gate"
    yield team
    for name in handlers().keys() - before.keys():
        del handlers()[name]


def counted():
    return [each for each in counting.done() if each[0] not in ("shared", "own")]


def all_done():
    wait_for(lambda: not Job.objects.filter(name="test.count").exclude(state="failed").exists())
    return counted()


def test_a_job_waits_as_a_named_task_in_the_queue_that_all_workers_share(team, settings):
    job = queue.enqueue("test.count", what="any", priority=30)
    with redis.from_url(team.redis.url) as client:
        [message] = map(
            json.loads, client.lrange(f"firsttry-{settings.INSTALLATION_ID}.agent", 0, -1)
        )
    assert message["headers"]["task"] == "test.count"
    assert json.loads(base64.b64decode(message["body"]))[0] == [job.pk]


def test_jobs_go_by_priority_and_once_although_one_was_hurried(team):
    for what, priority in [
        ("least", -1),
        ("last", 0),
        ("hurried", 0),
        ("second", 20),
        ("third", 11),
    ]:
        queue.enqueue("test.count", what=what, priority=priority)
    queue.enqueue("test.count", what="hurried", priority=30)
    team.worker("one", "--agents", "1")
    assert [what for what, _ in all_done()] == ["hurried", "second", "third", "last", "least"]


def test_a_busy_worker_leaves_jobs_to_a_free_one_but_keeps_its_own(team):
    for name in ("one", "two"):
        team.worker(name, "--agents", "1")
    team.wait_until_up()
    queue.enqueue("test.count", what="slow", until=str(team.gate))
    [(_, busy)] = wait_for(counted)
    (free,) = {"one", "two"} - {busy}
    queue.enqueue("test.count", what="held", worker=busy)
    for what in "abc":
        queue.enqueue("test.count", what=what)
    wait_for(lambda: len(counted()) == 4)
    assert broker.length_of(f"agent.{busy}") == 1
    team.gate.touch()
    assert all_done()[1:] == [("a", free), ("b", free), ("c", free), ("held", busy)]


def test_jobs_of_one_key_take_turns_across_workers(team):
    team.worker("one")
    team.worker("two")
    queue.enqueue("test.count", key="same", what="first", until=str(team.gate))
    wait_for(counted)
    queue.enqueue("test.count", key="same", what="second")
    queue.enqueue("test.count", what="other")
    wait_for(lambda: len(counted()) == 2)
    team.gate.touch()
    assert [what for what, _ in all_done()] == ["first", "other", "second"]


def test_a_failing_job_is_retried_by_celery_and_then_given_up(team):
    team.worker("one", FIRSTTRY_LEASE_SECONDS="3000")  # So no message is sent again meanwhile.
    team.wait_until_up()
    queue.enqueue("test.count", what="fails")
    assert [what for what, _ in all_done()] == ["fails"] * 3 + ["given-up"]
    assert Job.objects.get(name="test.count").error == "ValueError: fails"


def test_jobs_run_whose_messages_were_lost_or_never_sent(team):
    queue.enqueue("test.count", what="lost")
    team.redis.stop()
    queue.enqueue("test.count", what="refused")
    team.redis.start()
    assert broker.length_of("agent") == 0
    # As 0.1.0 left them: one waiting, and one in the hands of a worker that is gone.
    old = {"name": "test.count", "queue": "agent"}
    Job.objects.create(**old, key="a", arguments={"what": "waiting"}, worker="gone")
    cut_short = queue.enqueue("test.count", what="running")
    Job.objects.filter(pk=cut_short.pk).update(
        state="running", holder="elsewhere 1 0", leased_until=cut_short.due_at
    )
    team.worker("one")
    assert sorted(what for what, _ in all_done()) == ["lost", "refused", "running", "waiting"]


def test_an_urgent_job_whose_message_was_lost_does_not_wait_for_a_backlog(team):
    for number in range(3 * broker.FRONT):
        queue.enqueue("test.count", what=f"backlog-{number}", until=str(team.gate))
    lost = {"name": "test.count", "queue": "agent", "priority": 30, "sent_at": timezone.now()}
    team.worker("one", "--agents", "1")
    wait_for(counted)
    urgent = Job.objects.create(**lost, key="urgent", arguments={"what": "urgent"})
    wait_for(Job.objects.filter(pk=urgent.pk, sent_at__gt=urgent.sent_at).exists)
    team.gate.touch()
    assert [what for what, _ in all_done()][:3] == ["backlog-0", "urgent", "backlog-1"]


def test_shared_upkeep_is_done_once_and_an_engines_by_each_worker(team):
    for name in ("one", "two", "three"):
        team.worker(name)
    wait_for(lambda: [what for what, _ in counting.done()].count("own") == 3)
    wait_for(lambda: "shared" in dict(counting.done()))  # The leader may queue it after its own.
    wait_for(lambda: not Job.objects.filter(name__startswith="test.").exists())
    assert sorted(what for what, _ in counting.done()) == ["own", "own", "own", "shared"]
    assert {who for what, who in counting.done() if what == "own"} == {"one", "two", "three"}


def test_a_worker_whose_engine_fails_leaves_the_shared_queues_to_the_others(team, tmp_path):
    team.worker("sound", "--agents", "1")
    team.worker("faulty", DOCKER_HOST=f"unix://{tmp_path}/none.sock")
    wait_for(lambda: Worker.objects.exclude(fault="").filter(name="faulty").exists())
    for _ in range(2):  # It acts on the fault in the round after it has met it.
        seen = Worker.objects.get(name="faulty").seen_at
        wait_for(Worker.objects.filter(name="faulty", seen_at__gt=seen).exists)
    queue.enqueue("test.count", what="own", worker="faulty")
    for what in "abcdef":
        queue.enqueue("test.count", what=what)
    assert all_done() == [(what, "sound") for what in "abcdef"]
    assert counting.done().count(("own", "faulty")) == 2  # Its upkeep, and the job above.
