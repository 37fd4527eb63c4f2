"""When a task's cadence is due, and how soon a condition may wake it."""

from emrg_tick import cadence
from emrg_tick.instants import DAY, SLACK, Instant
from emrg_tick.state.model import State, Watch
from emrg_tick.tasks.record import Task
from emrg_tick.words import clock, count, duration

# How far a daemon may be from a slot before the slot counts as lost.
_GRACE = 120

# Whether cadence is due; why or why not; and when the next run is expected.
Turn = tuple[bool, str, Instant]


def own_turn(task: Task, state: State, now: Instant) -> Turn:
    if state.last_run is None:
        return True, "it has never run", now
    if cadence.is_due(task, state.last_run, now):
        return True, f"{duration(now - state.last_run)} since its last run", now
    due = cadence.next_due(task, state.last_run, now)
    return False, f"not due for {duration(due - now)}", due


def daemon_turn(task: Task, state: State, watch: Watch, now: Instant) -> Turn:
    """The daemon's timer rules, unless it has lost the slot."""
    timer = now if watch.timer is None else watch.timer
    if watch.slowed:
        return False, "emrgd has slowed it down", timer
    if state.last_run is None:
        return False, "emrgd is serving its first wait", timer
    end = max(state.last_run, (state.run and state.run.ended) or 0)
    lost = cadence.next_due(task, end + _GRACE + SLACK, now)
    # After a sleep, an older daemon says "in 0 seconds" for as long as it slept.
    if abs(timer - lost) <= _GRACE or now - _GRACE <= timer < lost:
        return False, f"emrgd's timer fires in {duration(timer - now)}", timer
    if cadence.is_due(task, end + _GRACE + SLACK, now):
        return True, f"emrgd has lost its slot, {duration(now - end)} after the last run", now
    return False, f"not due for {duration(lost - now)}", lost


def earliest_wake(task: Task, state: State, name: str, now: Instant) -> tuple[Instant, str]:
    """When a condition that holds may wake the task, and what keeps it until then."""
    floor = task.when[name]
    interval = cadence.in_force(task, now)[0]
    gap = max(floor, min(floor << min(state.failures, 32), interval))
    why = f"its floor is {duration(floor)}"
    if gap > floor:
        why = f"it backs off after {count(state.failures, 'failed run')}"
    at = (state.last_run or 0) + gap
    cap = task.max_wakes_per_day
    if cap and len(state.wakes) >= cap and state.wakes[-cap] + DAY > at:
        at, why = state.wakes[-cap] + DAY, f"max_wakes_per_day is {cap}"
    return at, f"put off until {clock(at, now)}: {why}"
