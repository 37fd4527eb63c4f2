"""What keeps a run from starting.

A gate is asked about one cause, and about a run that would start at the instant `at`. It answers
"not until T, because R", or None if it is open.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from emrg_tick.decide import (
    attempts,
    batches,
    budgets,
    check_times,
    conversations,
    holds,
    outbox,
    self_waking,
    wall_time,
)
from emrg_tick.decide.situation import Situation
from emrg_tick.model.instants import NEVER, SLACK, Instant, reached
from emrg_tick.model.run import BOOKED, MANUAL, RETRY, is_a_wake
from emrg_tick.model.state import State
from emrg_tick.model.words import count, dollars, duration

# Back-off keeps an item that has never failed waiting for no more seconds than this.
_MOST_FOR_A_FRESH_ITEM = 3600
# However many items keep coming, a wake waits no more than so many times `settle`.
_MOST_SETTLINGS = 5


class NotUntil(NamedTuple):
    at: Instant
    because: str


Gate = Callable[[Situation, State, str, Instant], NotUntil | None]


def last_closed(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """The last gate to open, or None if all are open at that instant."""
    last = None
    for gate in GATES:
        if closed := gate(situation, state, cause, at):
            last, at = closed, closed.at
        if at == NEVER:
            break
    return last


def pause(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    if not (paused := situation.pause) or not paused.holds(at):
        return None
    return NotUntil(paused.until or NEVER, paused.describe(situation.now, situation.inputs.zone))


def hold(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """It gets no allowance, since a start that is too early is refused again."""
    until = state.held_until
    if not state.hold or not until or until <= at or cause == MANUAL:
        return None
    return NotUntil(until, f"its last run met {holds.what_refused(state.hold)}")


def floor(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    if not (when := situation.task.when.get(cause)) or when.is_collected:
        return None
    seconds = self_waking.floor(state, cause, when.seconds)
    opens = (state.last_run or 0) + seconds
    why = "it keeps waking itself, so its" if seconds > when.seconds else "its"
    return None if reached(opens, at) else NotUntil(opens, f"{why} floor is {duration(seconds)}")


def back_off(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """For a fault of the task's. It counts from the end of the failed run, which may be long."""
    task, failures = situation.task, state.streak.failures
    if not state.streak.backs_off or cause not in task.wakers:
        return None
    if cause == BOOKED and _has_untried_booking(state, at):
        return None
    gap = attempts.back_off(task, cause, failures, situation.now)
    if any(not item.attempts.failures for item in state.waiting(cause).values()):
        gap = min(gap, _MOST_FOR_A_FRESH_ITEM)
    opens = state.last_end + gap
    why = f"it backs off after {count(failures, 'failed run')}"
    return None if reached(opens, at) else NotUntil(opens, why)


def failed_items(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """Closed while every item that waits has failed, and it is too soon to try any again."""
    task, waiting = situation.task, state.waiting(cause).values()
    if not waiting or (cause == BOOKED and _has_untried_booking(state, at)):
        return None
    if cause in task.when and task.when[cause].converses:
        own = (one for one in conversations.waiting(task, state) if one.condition == cause)
        opens, why = min((conversations.opens(task, state, one) for one in own), default=(0, ""))
        return None if reached(opens, at) else NotUntil(opens, why)
    if batches.is_ready(first := batches.first_to_wake(task, waiting), at):
        return None
    why = f"it backs off after {count(state.streak.failures or 1, 'failed run')}"
    if first.attempts.was_last_reported:
        why = f"a {task.wakers[cause].traits.noun} that failed has its next try then"
    return NotUntil(first.not_before or 0, why)


def _has_untried_booking(state: State, at: Instant) -> bool:
    items = state.inbox(BOOKED).open_items.values()
    return any(not item.is_given_back and item.found and item.found <= at for item in items)


def settling(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """Open once a check, long enough after the newest item was found, has found none newer."""
    task, now, inbox = situation.task, situation.now, state.inbox(cause)
    if not (when := task.when.get(cause)) or not when.settle or batches.is_full(task, state):
        return None
    found = [item.found or 0 for item in state.waiting(cause).values()]
    last_good = (inbox.last_check and inbox.last_check.last_good) or 0
    if not found or reached(settled := max(found) + when.settle, last_good):
        return None
    check = max(now, check_times.next_check(task, state, cause, now))
    check += when.seconds * max(0, math.ceil((settled - SLACK - check) / when.seconds))
    latest = min(found) + _MOST_SETTLINGS * when.settle
    # The present instant needs the check to have been made, and a later one only expects it.
    if reached(latest, at) or (at > now and reached(check, at)):
        return None
    why = f"it waits for {duration(when.settle)} with no new {when.traits.noun}"
    return NotUntil(max(now + 1, min(check, latest)), why)


def daily_cap(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    limit = budgets.wake_limit(situation.task, state)
    makes_up_a_wake = cause == RETRY and state.hold and is_a_wake(state.hold.causes)
    if not limit or not (cause in situation.task.wakers or makes_up_a_wake):
        return None
    opens = budgets.wakes_resume(limit, state)
    return None if reached(opens, at) else NotUntil(opens, f"{limit.setting} is {limit.amount:.0f}")


def budget(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """Only a person passes it."""
    if cause == MANUAL and state.is_triggered_by_a_person:
        return None
    own = budgets.overrun(state.costs, budgets.cost_limit(situation.task, state), situation.now)
    overruns = filter(None, (own, situation.inputs.overrun))
    last = max(overruns, key=lambda one: one.until, default=None)
    if not last or reached(last.until, at):
        return None
    return NotUntil(last.until, f"{last.setting} is {dollars(last.limit)}")


def full_outbox(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    why = outbox.why_full(state) if state.outbox else None
    return NotUntil(NEVER, why) if why else None


def hours(situation: Situation, state: State, cause: str, at: Instant) -> NotUntil | None:
    """Hours get no allowance."""
    task = situation.task
    if not task.hours:
        return None
    is_bound = cause in task.wakers or (task.cadence_heeds_hours and cause != MANUAL)
    if not is_bound or wall_time.is_within_hours(task, at):
        return None
    when = "it is" if at == situation.now else "it would be"
    return NotUntil(wall_time.next_opening(task, at), f"{when} {wall_time.outside_hours(task, at)}")


# The hours come last, since they depend on when the others open.
GATES: tuple[Gate, ...] = (
    pause,
    full_outbox,
    hold,
    floor,
    back_off,
    failed_items,
    settling,
    daily_cap,
    budget,
    hours,
)
