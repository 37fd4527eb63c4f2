"""What keeps a run from starting. Each gate answers "not until T, because R", or None."""

from typing import NamedTuple

from emrg_tick.decide import cadence
from emrg_tick.decide.situation import Situation
from emrg_tick.model.instants import DAY, NEVER, Instant
from emrg_tick.model.state import State
from emrg_tick.model.words import count, duration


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
    """Each failure in a row doubles the floor, up to the interval in force."""
    if not state.failures:
        return None
    interval, _ = cadence.in_force(situation.task, situation.now)
    doubled = situation.task.when[condition].seconds * 2 ** min(state.failures, 32)
    why = f"it backs off after {count(state.failures, 'failed run')}"
    return NotUntil((state.last_run or 0) + min(doubled, interval), why)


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
