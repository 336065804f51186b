"""Which of a plan's runs start next, within its concurrency and its spending cap."""

from dataclasses import dataclass, field

from benchmark.plans.costs import Estimator, Ledger, ledger_of
from benchmark.plans.models import Plan, PlannedRun
from benchmark.wording import count, dollars

TRIES = 3
# More than one run's tries, so that a cell which cannot run does not hold up the others.
MOST_FAULTS_IN_A_ROW = 2 * TRIES
LEAST_ALLOWANCE = 0.01


@dataclass(frozen=True)
class Step:
    start: list[tuple[PlannedRun, float | None]] = field(default_factory=list)  # With allowances.
    stop_because: str = ""
    finished: bool = False


def next_step(plan: Plan) -> Step:
    ledger = ledger_of(plan)
    waiting = plan.planned_runs.filter(state=PlannedRun.State.WAITING).select_related("cell")
    upcoming = list(waiting[: max(plan.concurrency - ledger.in_flight, 0)])
    if not upcoming:
        step = _ending(plan)
    elif plan.faults_in_a_row >= MOST_FAULTS_IN_A_ROW:
        step = Step(
            stop_because=f"{plan.faults_in_a_row} attempts in a row ended in a fault. "
            "Mend the cause, then start the plan again."
        )
    elif plan.max_cost is None:
        step = Step([(planned, None) for planned in upcoming])
    else:
        step = _within_cap(plan, plan.max_cost, ledger, upcoming)
    # What is in flight may yet change the answer.
    return Step(step.start) if ledger.in_flight else step


def _ending(plan: Plan) -> Step:
    if faulty := plan.planned_runs.filter(state=PlannedRun.State.FAULT).count():
        return Step(
            stop_because=f"{count(faulty, 'planned run')} ended in a fault. "
            "Mend the cause, then start the plan again."
        )
    return Step(finished=True)


def _within_cap(plan: Plan, cap: float, ledger: Ledger, upcoming: list[PlannedRun]) -> Step:
    """Shares out what is left, so that all in flight together cannot pass the cap."""
    unknown = ledger.unknown_attempts
    if unknown and plan.unknown_cost is None:
        return Step(
            stop_because=f"The cost of {count(unknown, 'attempt')} is unknown, so the "
            f"cap of {dollars(cap)} cannot be kept. Say what to count for each, or remove the cap."
        )
    if ledger.set_aside is None:
        return Step()
    spent = ledger.known + unknown * (plan.unknown_cost or 0)
    left = cap - spent - ledger.set_aside
    estimator = Estimator(plan)
    needs = [estimator.of(planned.cell).room_needed for planned in upcoming]
    needs = [plan.unknown_cost if need is None else need for need in needs]
    if needs[0] is None:
        # With nothing to go by, one run at a time finds out.
        needs = [] if ledger.in_flight else [None]
    rooms = [max(need or 0, LEAST_ALLOWANCE) for need in needs]
    # A dear run is never passed over for a cheap one: that would undo the random order.
    while rooms and sum(rooms) > left + 1e-9:
        rooms.pop()
    if rooms:
        shares = [left * (room / sum(rooms)) for room in rooms]
        return Step(list(zip(upcoming, shares, strict=False)))
    next_run = f", and the next run may cost {dollars(needs[0])}" if needs and needs[0] else ""
    return Step(
        stop_because=f"{dollars(spent)} of the cap of {dollars(cap)} is spent{next_run}. "
        "Raise the cap to go on."
    )
