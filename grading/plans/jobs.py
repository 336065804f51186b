"""Carries a plan out: its check, then a job for each attempt and a look at what may start next."""

import logging
from collections.abc import Callable

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmark.agents import delivering
from benchmark.agents.base import AgentFault, LastingFault, NotSetUp
from benchmark.artifacts import blobs
from benchmark.contradictions import checking as contradictions
from benchmark.jobs import queue, workers
from benchmark.jobs.models import Job
from benchmark.jobs.notices import announce, study_topic
from benchmark.jobs.outages import retry_during_outage
from benchmark.jobs.registry import handler
from benchmark.jobs.running import run_jobs_until
from benchmark.plans import actions as plans
from benchmark.plans import checking
from benchmark.plans.models import Attempt, Plan, PlannedRun
from benchmark.plans.schedule import TRIES, Step, next_step
from grading.scoring import history

logger = logging.getLogger(__name__)

JOB = "plans.attempt"
CHECK = "plans.check"
QUEUE = "delivery"  # Apart from "agent", so that a grader's correction never waits for a plan.
SECONDS_PER_FAULT = 5


def key_prefix(plan_id: int) -> str:
    return f"plan:{plan_id}:"


def locked(plan_id: int) -> Plan:
    """Changes to one plan take turns."""
    return Plan.objects.select_for_update().get(pk=plan_id)


@transaction.atomic
def advance(plan: Plan) -> None:
    plan = locked(plan.pk)
    announce(study_topic(plan.study_id))
    if plan.state == Plan.State.FINISHED:
        return
    step = next_step(plan)
    if plan.state == Plan.State.RUNNING and step.start:
        if checking.unchecked(plan):
            queue.enqueue(CHECK, key=f"{key_prefix(plan.pk)}check", plan_id=plan.pk)
            return
        step = Step(stop_because=refusal) if (refusal := checking.refusal(plan)) else step
    if step.finished:
        plan.state, plan.stopped_because = Plan.State.FINISHED, ""
        plan.save()
        history.record(plan.study, None, "finished a plan", plan.name)
    elif plan.state == Plan.State.RUNNING and step.stop_because:
        _stop(plan.pk, step.stop_because)
    elif plan.state == Plan.State.RUNNING:
        for planned, allowance in step.start:
            planned.state = PlannedRun.State.UNDER_WAY
            planned.save()
            attempt = planned.attempts.create(allowance=allowance)
            key = f"{key_prefix(plan.pk)}{attempt.pk}"
            pause = SECONDS_PER_FAULT * planned.faults**2
            queue.enqueue(JOB, key=key, pause=pause, attempt_id=attempt.pk)


@transaction.atomic
def _stop(plan_id: int, reason: str) -> None:
    plan = Plan.objects.select_for_update().filter(pk=plan_id, state=Plan.State.RUNNING).first()
    if plan:
        plan.state, plan.stopped_because = Plan.State.STOPPED, reason
        plan.save()
        withdraw_unstarted(plan)
        history.record(plan.study, None, "stopped a plan", plan.name, reason=reason)
        announce(study_topic(plan.study_id))


def _give_up_check(error: Exception, plan_id: int) -> None:
    cause = str(error) if isinstance(error, AgentFault) else repr(error)
    _stop(plan_id, f"The cells could not be checked, so no run was started. {cause}")


@handler(CHECK, queue=QUEUE, gave_up=_give_up_check)
def check_next(plan_id: int) -> None:
    """One configuration a job, so that a pause or a restart loses little."""
    plan = Plan.objects.filter(pk=plan_id, state=Plan.State.RUNNING).first()
    if plan is None:
        return
    if lacking := checking.lacking(plan):
        _stop(plan_id, "\n".join(lacking))
        return
    checking.rehearse_next(plan)
    if Plan.objects.filter(pk=plan_id).exists():
        retry_during_outage(advance, plan)


def run_plan(plan: Plan, report: Callable[[], None]) -> None:
    """For a command. Returns once the plan has stopped running and nothing of it is in flight."""
    in_flight = Attempt.objects.filter(planned__plan=plan, ended_at=None)
    running = Plan.objects.filter(pk=plan.pk, state=Plan.State.RUNNING)

    def is_done() -> bool:
        report()
        return not running.exists() and not in_flight.exists()

    def wanted() -> QuerySet[Job]:
        # In a team, the engine and the keys may be the workers' alone.
        if settings.TEAM and workers.at_work().exists():
            return Job.objects.none()
        # Another plan's attempt would be cut short when this command ends.
        return Job.objects.filter(key__startswith=key_prefix(plan.pk))

    run_jobs_until(is_done, wanted)
    report()


def withdraw_unstarted(plan: Plan) -> None:
    unstarted = Attempt.objects.filter(planned__plan=plan, started_at=None, ended_at=None)
    plan.planned_runs.filter(attempts__in=unstarted, run=None).update(
        state=PlannedRun.State.WAITING
    )
    unstarted.delete()


def _give_up(error: Exception, attempt_id: int) -> None:
    if attempt := _open_attempt(attempt_id):
        _end_in_fault(attempt, error, None if attempt.started_at else 0)


@handler(JOB, queue=QUEUE, gave_up=_give_up)
@blobs.storing()
def make_attempt(attempt_id: int) -> None:
    attempt = _begin(attempt_id)
    if attempt is None:
        return
    cell, study = attempt.planned.cell, attempt.planned.plan.study
    cost = None
    try:
        delivered = delivering.deliver(
            cell.agent, cell.settings, cell.prompt, study=study, most_dollars=attempt.allowance
        )
        cost = delivered.spend.cost
        retry_during_outage(_end_in_delivery, attempt, delivered)
    except AgentFault as fault:
        _end_in_fault(attempt, fault, fault.spend.cost if fault.spend else None)
    except Exception as error:
        logger.warning("A planned run failed in First Try itself.", exc_info=True)
        _end_in_fault(attempt, error, cost)


def _open_attempt(attempt_id: int) -> Attempt | None:
    """Locks its plan first."""
    found = Attempt.objects.filter(pk=attempt_id, ended_at=None)
    for plan_id in found.values_list("planned__plan", flat=True):
        locked(plan_id)
    return found.select_related("planned__cell", "planned__plan__study").first()


@transaction.atomic
def _begin(attempt_id: int) -> Attempt | None:
    attempt = _open_attempt(attempt_id)
    if attempt is None:
        return None
    if attempt.started_at or attempt.planned.run_id:
        _end_interrupted(attempt)
        return None
    attempt.started_at = timezone.now()
    attempt.save()
    announce(study_topic(attempt.planned.plan.study_id))
    return attempt


def _end(attempt: Attempt, cost: float | None) -> PlannedRun:
    """Returns its planned run as it now stands."""
    locked(attempt.planned.plan_id)
    attempt.ended_at, attempt.cost = timezone.now(), cost
    attempt.save()
    return PlannedRun.objects.get(pk=attempt.planned_id)


def _end_interrupted(attempt: Attempt) -> None:
    """Its process ended, and took with it what the agent had made and spent. That is no fault."""
    planned = _end(attempt, None if attempt.started_at else 0)
    if planned.run is None:
        planned.state = PlannedRun.State.WAITING
        planned.save()
        history.record(planned.plan.study, None, "lost an attempt to an interruption", _of(planned))
    advance(planned.plan)


@transaction.atomic
def _end_in_delivery(attempt: Attempt, delivered: delivering.Delivered) -> None:
    planned = _end(attempt, delivered.spend.cost)
    # A worker that was taken for lost may come back. The first delivery is the run.
    if planned.run is None:
        run = plans.add_run(planned, delivered)
        contradictions.check(run)
        Attempt.objects.filter(pk=attempt.pk).update(delivered=True)
        Plan.objects.filter(pk=planned.plan_id).update(faults_in_a_row=0)
        after = {"plan": planned.plan.name, "position": planned.position}
        history.record(run.study, None, "delivered a planned run", run.name, after=after)
    advance(planned.plan)


@transaction.atomic
def _end_in_fault(attempt: Attempt, error: Exception, cost: float | None) -> None:
    was_open = _open_attempt(attempt.pk) is not None
    planned = _end(attempt, cost)
    plan = planned.plan
    if was_open and planned.run is None and isinstance(error, NotSetUp):
        planned.state = PlannedRun.State.WAITING  # It is no fault of this run's.
        planned.save()
        _stop(plan.pk, str(error))
    elif was_open and planned.run is None:
        planned.faults += 1
        planned.fault = str(error) if isinstance(error, AgentFault) else repr(error)
        again = planned.faults < TRIES and not isinstance(error, LastingFault)
        planned.state = PlannedRun.State.WAITING if again else PlannedRun.State.FAULT
        planned.save()
        plan.faults_in_a_row += 1
        plan.save()
        history.record(
            plan.study,
            None,
            "met a fault",
            _of(planned),
            after={"cost": cost},
            reason=planned.fault,
        )
    advance(plan)


def _of(planned: PlannedRun) -> str:
    return f"{planned.plan.name}, planned run {planned.position}"
