"""What is probed, when, and in which order. No browser runs here."""

from datetime import timedelta

import pytest
from django.utils import timezone

from benchmark.jobs.models import Job
from benchmark.jobs.running import perform
from benchmark.probes import actions, image, pictures, running, starting, upkeep, visit
from benchmark.probes.findings import Found
from benchmark.sandbox import actions as sandbox
from benchmark.sandbox.diagnose.failures import EnvironmentFault, Interrupted
from benchmark.sandbox.launch import attempts
from benchmark.sandbox.runtimes import engine
from benchmark.studies.models import Criterion
from grading.scoring import launches
from grading.scoring.rules import Scorecard
from tests.probes.support import NOTES, findings_of, with_smoke_result
from tests.sandbox.support import revision_of
from tests.support.factories import claim_job, do_jobs, do_next_job, make_submitted, make_task
from tests.support.probes import add_findings, make_probe

AGENT = {"kind": "agent", "agent": "claude-code", "agent_settings": {"model": "m"}}


@pytest.fixture
def task(study, settings, monkeypatch):
    settings.BROWSER_IMAGE = "firsttry-browser"
    monkeypatch.setattr("benchmark.sandbox.work.PAUSE_SECONDS", 0)
    monkeypatch.setattr(engine, "info", dict)
    monkeypatch.setattr(image, "find", lambda: "image")
    study.tasks.all().delete()
    return make_task(study, "notes", "first-try", criteria=3)


@pytest.fixture
def visits(monkeypatch):
    """What each visit does in turn, in place of a launch and a browser."""
    waiting = []

    def probe(visit, faults):
        visit.has_begun, visit.app, visit.mode = True, object(), "container"
        visit.fields["seconds"] = 1.0
        visit.found["3"] = Found("works", "Seen.")
        waiting.pop(0)(visit)
        return True

    monkeypatch.setattr(running, "_probe", probe)
    monkeypatch.setattr("benchmark.probes.fresh_app.remove", lambda key: None)
    return waiting


def raising(error):
    def visit(_):
        raise error

    return visit


def queued(probe):
    return set(probe.probings.filter(status="queued").values_list("revision", flat=True))


def test_upkeep_asks_for_what_is_missing_or_out_of_date_and_for_nothing_else(task):
    probe = make_probe(task, paused=False, version=2)
    paused = make_probe(task, "paused")
    draft = make_probe(task, "draft", script="", paused=False)
    new, current, outdated, retested, faulty, excluded = (with_smoke_result(task) for _ in range(6))
    with_smoke_result(task, "environment-fault")
    with_smoke_result(task, contained=False)
    revision_of(task.study, NOTES)
    corrected = new.run.revisions.create(artifact=new.artifact, number=1, owner="grading")
    corrected.smoke_tests.create(mode="container", status="ready", finished_at=timezone.now())
    add_findings(probe, current, {"3": "works"})
    add_findings(probe, outdated, {"3": "works"}, version=1)
    add_findings(probe, retested, {"3": "works"})
    retested.smoke_tests.update(finished_at=timezone.now() + timedelta(seconds=1))
    add_findings(probe, faulty, {}, status="probe-fault", fault="It hung.")
    task.runs.filter(revisions=excluded).update(excluded_because="A slip")

    upkeep.catch_up()

    assert queued(probe) == {each.pk for each in (new, corrected, outdated, retested)}
    assert (queued(paused), queued(draft)) == (set(), set())
    assert findings_of(outdated.probings.get()) == {"3": ("works", "Criterion 3: works.")}


def test_the_revisions_that_graders_wait_for_go_before_pictures_and_other_probes(task, monkeypatch):
    monkeypatch.setattr(attempts, "await_build", lambda launch: None)
    probe = make_probe(task, paused=False)
    other, later, prepared = (with_smoke_result(task, priority=1) for _ in range(3))
    upkeep.catch_up()
    pictures.ask_for(other.smoke_tests.get(), priority=11)  # As `firsttry smoke` does.
    corrected = other.run.revisions.create(artifact=other.artifact, number=1, owner="grading")
    sandbox.launch(later, "ahead", "container", ahead=2)
    sandbox.launch(prepared, "ahead", "container", ahead=1)
    launch = sandbox.launch(corrected, "grading", "container")

    do_jobs("launch")

    keys = dict(probe.probings.values_list("key", "revision"))
    jobs = [claim_job("browser") for _ in range(5)]
    order = [keys.get(job.arguments.get("probing"), "picture") for job in jobs]
    assert order == [corrected.pk, prepared.pk, later.pk, "picture", other.pk]
    assert 20 < corrected.smoke_tests.get().priority < launch.priority


def test_a_corrections_revision_is_asked_for_as_it_is_made(task):
    probe, delivered = make_probe(task, paused=False), with_smoke_result(task)
    add_findings(probe, delivered, {"3": "fails"})
    corrected = delivered.run.revisions.create(artifact=delivered.artifact, number=1, owner="own")
    grading = make_submitted(delivered.run, revision=corrected, state="open")

    launches.move_to_new_revision(Scorecard(grading))

    assert queued(probe) == {corrected.pk}
    assert claim_job("browser").priority > 20


def test_looking_at_an_excluded_run_asks_for_no_probe(task):
    probe, revision = make_probe(task, paused=False, **AGENT), with_smoke_result(task)
    task.runs.update(excluded_because="A slip")

    upkeep.hurry(sandbox.launch(revision, "preview", "container"))

    assert not probe.probings.exists()


def test_with_no_engine_a_launch_asks_for_no_probe(task, monkeypatch):
    monkeypatch.setattr(engine, "info", lambda: raising(EnvironmentFault("None."))(None))
    probe = make_probe(task, paused=False)

    upkeep.hurry(sandbox.launch(revision_of(task.study, NOTES), "grading", "container"))

    assert not probe.probings.exists()


def test_stopping_keeps_earlier_findings_and_drops_those_under_way(task, visits):
    probe, earlier, new = make_probe(task, paused=False), *(with_smoke_result(task) for _ in "12")
    add_findings(probe, earlier, {"3": "fails"})
    actions.ask_for(probe, [earlier, new], again=True)
    visits.append(lambda _: visits.append(actions.stop(probe)))

    do_jobs("browser")
    upkeep.catch_up()

    [probing] = probe.probings.all()
    assert (visits, probing.revision, probing.status) == ([2], earlier, "done")
    assert findings_of(probing)["3"][0] == "fails"
    assert not Job.objects.exists()


def test_stopped_smoke_tests_take_their_probings_along(task):
    probe = make_probe(task, paused=False)
    actions.ask_for(probe, [revision_of(task.study, NOTES)])
    do_jobs("browser")
    assert probe.probings.get().status == "queued"

    sandbox.stop_smoke(task.study)
    upkeep.catch_up()
    do_jobs("browser")
    upkeep.catch_up()

    assert not probe.probings.exists()


def test_a_script_that_changes_under_way_starts_again(task, visits):
    probe = make_probe(task)

    def change(visit):
        task.probes.update(version=2)
        visit.checkpoint()

    visits += [change, lambda _: None]
    actions.ask_for(probe, [with_smoke_result(task)])
    do_jobs("browser")

    assert (visits, probe.probings.get().version) == ([], 2)


def test_a_passing_fault_is_tried_three_times_and_again_after_a_rest(task, visits):
    probe, revision = make_probe(task, paused=False), with_smoke_result(task)
    probing = add_findings(probe, revision, {"1": "works", "3": "fails"})
    before = findings_of(probing)
    visits += [raising(EnvironmentFault(visit.TOO_BUSY))] * 3
    actions.ask_for(probe, [revision], again=True)

    do_jobs("browser")
    upkeep.catch_up()

    probing.refresh_from_db()
    assert (visits, probing.status, findings_of(probing)) == ([], "environment-fault", before)
    long_ago = timezone.now() - 2 * upkeep.REST
    probe.probings.update(finished_at=long_ago)
    revision.smoke_tests.update(finished_at=long_ago)
    upkeep.catch_up()
    assert queued(probe) == {revision.pk}


@pytest.mark.parametrize("error", [EnvironmentFault(visit.TOO_BUSY), Interrupted(), KeyError()])
def test_an_agent_that_has_begun_is_not_repeated_unasked(task, visits, error):
    probe, revision = make_probe(task, paused=False, **AGENT), with_smoke_result(task)

    def begin(visit):
        probe.probings.update(status="running")
        raise error

    visits += [begin, begin]
    upkeep.catch_up()
    do_next_job("agent-probe")
    Job.objects.update(due_at=timezone.now())
    do_jobs("agent-probe")
    probe.probings.update(finished_at=timezone.now() - 2 * upkeep.REST)
    upkeep.catch_up()

    assert (len(visits), revision.probings.get().status) == (1, "environment-fault")
    assert not Job.objects.exists()


def test_a_trial_leaves_the_findings_alone(task, visits):
    probe, revision = make_probe(task), with_smoke_result(task)
    kept = add_findings(probe, revision, {"3": "fails"})
    visits.append(lambda _: None)

    trial = actions.try_on(probe, revision, probe.script + "# Unsaved")
    do_jobs("browser")

    assert (findings_of(trial)["3"][0], findings_of(kept)["3"][0]) == ("works", "fails")


def test_the_mode_is_the_one_in_which_most_criteria_are_judged(task):
    revision = with_smoke_result(task)
    revision.smoke_tests.create(mode="dev", status="ready", headline=False)
    probing = add_findings(make_probe(task), revision, {})

    def mode():
        return starting.usable(probing, starting.smoke_tests(probing)).mode

    task.criteria.filter(key="1").update(mode="dev")
    assert mode() == "container"
    task.criteria.filter(key="2").update(mode="dev")
    assert mode() == "dev"


def test_asking_for_many_writes_little_at_once_and_loses_none(task, django_assert_max_num_queries):
    probe = make_probe(task)
    revisions = [revision_of(task.study, NOTES) for _ in range(3 * actions.AT_ONCE)]
    add_findings(probe, revisions[0], {"3": "works"})

    with django_assert_max_num_queries(25 * actions.AT_ONCE):
        assert actions.ask_for(probe, revisions[::-1], again=True) == len(revisions)
    upkeep.queue_the_lost()
    do_jobs("browser")
    while Job.objects.filter(queue="exchange").update(due_at=timezone.now()):
        do_jobs("exchange")

    assert queued(probe) == {each.pk for each in revisions}
    assert all(each.smoke_tests.exists() for each in revisions)


@pytest.mark.parametrize("status", ["environment-fault", "probe-fault", "not-started", "done"])
def test_stopping_a_repeat_leaves_the_status_that_it_had(task, status):
    probe, revision = make_probe(task), with_smoke_result(task)
    fault = "It went wrong." * status.endswith("fault")
    add_findings(probe, revision, {}, status=status, fault=fault, mode="")
    actions.ask_for(probe, [revision], again=True)

    actions.stop(probe)

    assert probe.probings.get().status == status


def test_a_job_that_was_stopped_does_not_queue_its_probing_again(task):
    probe, revision = make_probe(task, **AGENT), with_smoke_result(task)
    add_findings(probe, revision, {"3": "works"})
    actions.ask_for(probe, [revision], again=True)
    as_its_job_has_it = probe.probings.get()
    actions.stop(probe)

    assert not starting.is_built_here(as_its_job_has_it, revision.smoke_tests.get(), 0)

    assert probe.probings.get().status == "done"


def test_the_pictures_that_a_lead_waits_for_go_before_the_probes_of_those_runs(task):
    probe, revision = make_probe(task, paused=False), with_smoke_result(task, priority=11)
    second = revision.smoke_tests.create(mode="dev", status="ready", headline=False, priority=10)
    actions.enqueue(probe.probings.create(revision=revision), 0)

    for test in revision.smoke_tests.all():
        upkeep.after_smoke_test(test)
    pictures.ask_for(second)

    assert claim_job("browser").name == pictures.JOB


@pytest.mark.parametrize(
    ("case", "gives_way"),
    [("recheck", True), ("trial", True)]
    + [(case, False) for case in ("agent", "open", "building", "old", "prepared")],
)
def test_a_script_that_nobody_waits_for_gives_way_to_a_recheck(task, monkeypatch, case, gives_way):
    monkeypatch.setattr(upkeep, "GRACE", timedelta(0))
    monkeypatch.setattr("benchmark.probes.fresh_app.remove", lambda key: None)
    probe = make_probe(task, **AGENT if case == "agent" else {})
    background, order = with_smoke_result(task), []
    awaited = with_smoke_result(task, finished_at=None if case == "building" else timezone.now())
    if case == "open":
        background.launches.create(owner="grading", mode="container", priority=30)
    actions.ask_for(probe, [background], priority=0)
    job = claim_job("browser") or claim_job("agent-probe")

    def recheck():
        if case == "trial":
            actions.try_on(probe, awaited)
        else:
            actions.ask_for(probe, [awaited], priority=16 if case == "prepared" else 26)

    def visit_it(visit, faults):
        if not order and case != "old":
            recheck()
        order.append(visit.probing.revision)
        visit.checkpoint()
        return True

    monkeypatch.setattr(running, "_probe", visit_it)
    if case == "old":  # Nothing has taken it so far, so giving way might go on for ever.
        recheck()
    perform(job)
    do_jobs("browser", "agent-probe")

    assert order == [background, awaited] + [background] * gives_way


def test_a_rubric_in_which_all_depends_on_all_before_it_is_no_trouble():
    keys = list(map(str, range(60)))
    criteria = [Criterion(key=key, depends_on=keys[: int(key)]) for key in keys]

    assert visit.order_for(criteria)["criteria"]["59"]["needs"] == keys[:59]
