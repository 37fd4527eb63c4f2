"""What keeps a run from starting. Each gate answers "not until T, because R", or None."""

from typing import NamedTuple

from emrg_tick.decide import budgets, cadence, wall_time
from emrg_tick.decide.situation import Situation
from emrg_tick.model.instants import DAY, NEVER, Instant, reached
from emrg_tick.model.run import MANUAL
from emrg_tick.model.state import State
from emrg_tick.model.words import count, dollars, duration


class NotUntil(NamedTuple):
    at: Instant
    because: str


def pause(situation: Situation) -> NotUntil | None:
    if not (paused := situation.pause):
        return None
    return NotUntil(paused.until or NEVER, paused.describe(situation.now, situation.inputs.zone))


def floor(situation: Situation, state: State, condition: str) -> NotUntil | None:
    seconds = situation.task.when[condition].seconds
    return NotUntil((state.last_run or 0) + seconds, f"its floor is {duration(seconds)}")


def back_off(situation: Situation, state: State, condition: str) -> NotUntil | None:
    """Each failure in a row doubles the floor, up to the interval in force, or else a day. It
    counts from the end of the failed run, which may have lasted longer than that."""
    if not state.failures:
        return None
    interval, _ = cadence.in_force(situation.task, situation.now)
    doubled = situation.task.when[condition].seconds * 2 ** min(state.failures, 32)
    why = f"it backs off after {count(state.failures, 'failed run')}"
    last_end = (state.run and state.run.ended) or state.last_run or 0
    return NotUntil(last_end + min(doubled, DAY if interval == NEVER else interval), why)


def daily_cap(situation: Situation, state: State, condition: str) -> NotUntil | None:
    cap = situation.task.max_wakes_per_day
    if not cap or len(state.wakes) < cap:
        return None
    return NotUntil(state.wakes[-cap] + DAY, f"max_wakes_per_day is {cap}")


_WAKE_GATES = (floor, back_off, daily_cap)


def earliest_wake(situation: Situation, state: State, condition: str) -> NotUntil:
    """The gate that opens last for a wake by this condition. It may be open already."""
    gates = (gate(situation, state, condition) for gate in _WAKE_GATES)
    return max(filter(None, gates), key=lambda gate: gate.at)


def budget(situation: Situation, state: State) -> NotUntil | None:
    own = budgets.overrun(state.costs, situation.task.max_cost_per_day, situation.now)
    shared = situation.inputs.overrun
    if shared and shared.until > (own.until if own else situation.now):
        return NotUntil(shared.until, f"--max-cost-per-day is {dollars(shared.limit)}")
    return own and NotUntil(own.until, f"max_cost_per_day is {dollars(own.limit)}")


def hours(situation: Situation, at: Instant) -> NotUntil | None:
    """For a run that would start at this instant. Hours get no allowance."""
    task = situation.task
    if wall_time.is_within_hours(task, at):
        return None
    when = "it is" if at == situation.now else "it would be"
    return NotUntil(wall_time.next_opening(task, at), f"{when} {wall_time.outside_hours(task, at)}")


def last_closed(situation: Situation, state: State, cause: str) -> NotUntil | None:
    """The last gate to open for a run with this cause, or None if all are open now."""
    if cause == MANUAL:
        # Only a person passes a budget.
        return budget(situation, state) if state.trigger and state.trigger.sent_by else None
    own = earliest_wake(situation, state, cause) if cause in situation.task.when else None
    timed = (gate for gate in (own, budget(situation, state)) if gate)
    last = max((gate for gate in timed if not reached(gate.at, situation.now)), default=None)
    if not own and not situation.task.cadence_heeds_hours:
        return last
    return hours(situation, last.at if last else situation.now) or last
