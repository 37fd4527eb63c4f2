"""When a task runs: the causes that time alone brings, and the first run that any cause gets."""

from collections.abc import Mapping
from typing import NamedTuple

from emrg_tick.decide import bookings, cadence, gates, holds, slots
from emrg_tick.decide.situation import Situation
from emrg_tick.model.inbox import Item
from emrg_tick.model.instants import DAY, NEVER, Instant, reached
from emrg_tick.model.run import BOOKED, CADENCE, CRON, RETRY, Kind
from emrg_tick.model.runner import DueTime
from emrg_tick.model.state import State
from emrg_tick.model.task import Task

CAUSES = (CADENCE, CRON, RETRY)
_FIRST_RETRY = 300
# How many openings are looked through for one at which a cause stands.
_MOST_OPENINGS = 400


class NextRun(NamedTuple):
    at: Instant
    cause: str
    # What it waits for, if not only for its time.
    after: str = ""


def due_times(situation: Situation, state: State) -> dict[str, DueTime]:
    """By cause: the cadence, a slot of `cron`, a retry and the next booking, if it has them."""
    task, now = situation.task, situation.now
    found = {CADENCE: situation.runner.cadence or cadence.due_time(task, state, now)}
    if state.slots and (slot := slots.unserved(task, state, now)) < NEVER:
        # A slot gets no allowance: a job for 09:00 must not start at 08:59:58.
        words = "its slot of {} has come" if slot <= now else "its next slot is at {}"
        found[CRON] = DueTime(slot <= now, words.format(situation.clock(slot)), max(slot, now))
    if state.hold and (until := state.held_until):
        if until <= now and holds.is_owed_a_run(task, state, now):
            found[RETRY] = DueTime(True, f"its last run met {holds.what_refused(state.hold)}", now)
        elif now < until and holds.is_owed_a_run(task, state, until):
            found[RETRY] = DueTime(False, "its last run is to be made up", until)
    elif due := _retry_time(task, state):
        retry = f"retry {state.streak.retries + 1} of {task.retry}"
        if reached(due, now):
            found[RETRY] = DueTime(True, f"its last run failed, and this is {retry}", now)
        else:
            found[RETRY] = DueTime(False, f"{retry} is due at {situation.clock(due)}", due)
    if BOOKED in state.inboxes and (booked := bookings.coming(state)):
        found[BOOKED] = DueTime(False, f"it is booked for {situation.clock(booked[0])}", booked[0])
    return found


def called_for(situation: Situation, state: State) -> dict[str, NextRun]:
    """By cause: the runs that stand in the queue, or that waiting items will put there."""
    waiting = (name for name in situation.task.wakers if state.waiting(name))
    causes = (cause for cause in (*state.requests, *waiting) if cause not in CAUSES)
    return {cause: NextRun(situation.now, cause) for cause in causes}


def next_run(
    situation: Situation,
    state: State,
    calls: Mapping[str, NextRun] | None = None,
    timed: Mapping[str, DueTime] | None = None,
) -> NextRun:
    """The one answer to "when will it run?": the first instant at which any cause stands and all
    of its gates are open. It may be NEVER.

    `calls` are as `called_for` gives them, and `timed` as `due_times` does.
    """
    calls = called_for(situation, state) if calls is None else calls
    timed = due_times(situation, state) if timed is None else timed
    starts = [NextRun(time.next_run, cause) for cause, time in timed.items()]
    return min(_through_gates(situation, state, start) for start in (*starts, *calls.values()))


def _through_gates(situation: Situation, state: State, coming: NextRun) -> NextRun:
    """A cause can lapse behind a gate: a faster window closes, or a slot gets too late."""
    cause = coming.cause
    for _ in range(_MOST_OPENINGS):
        if coming.at == NEVER or not (
            gate := gates.last_closed(situation, state, cause, coming.at)
        ):
            return coming
        at = _stands_from(situation, state, cause, gate.at) if gate.at < NEVER else NEVER
        is_a_pause = situation.pause and situation.pause.until == at
        is_worth_saying = at == gate.at and not is_a_pause
        after = f"it is put off until then, as {gate.because}" if is_worth_saying else ""
        coming = NextRun(at, cause, after)
    return NextRun(NEVER, cause)


def _stands_from(situation: Situation, state: State, cause: str, at: Instant) -> Instant:
    if cause == CADENCE:
        return max(
            at, (situation.runner.cadence or cadence.due_time(situation.task, state, at)).next_run
        )
    if cause == CRON:
        return max(at, slots.unserved(situation.task, state, at))
    is_for_a_hold = cause == RETRY and state.held_until
    return NEVER if is_for_a_hold and not holds.is_owed_a_run(situation.task, state, at) else at


def next_try(task: Task, state: State, item: Item) -> Instant | None:
    """When a failed item's own wait ends. A retry cuts that short, unless it was reported."""
    if not item.not_before or item.attempts.was_last_reported or state.hold:
        return item.not_before
    return min(item.not_before, _retry_time(task, state) or NEVER)


def _retry_time(task: Task, state: State) -> Instant | None:
    streak, result = state.streak, state.result
    # A conversation has tries of its own.
    if streak.retries >= task.retry or not streak.failures or (state.run and state.run.has_turns):
        return None
    if not result or result.kind in (Kind.SUCCEEDED, Kind.STOPPED):
        return None
    if streak.is_for_items and not _has_leftovers(task, state):
        return None
    return result.ended + min(_FIRST_RETRY << min(streak.retries, 10), DAY)


def _has_leftovers(task: Task, state: State) -> bool:
    """Whether a retry would have an item. One that was reported as failed has tries of its own,
    unless it waits for a digest."""
    items = (item for name in task.wakers for item in state.inbox(name).pending.values())
    given_back = (item for item in items if item.is_given_back)
    return any(item.is_collected or not item.attempts.was_last_reported for item in given_back)
