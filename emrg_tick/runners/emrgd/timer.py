"""The daemon has a timer of its own, and the tick yields to it. Pure."""

from emrg_tick.decide import cadence
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.runner import Turn
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration
from emrg_tick.runners.emrgd.snapshot import DaemonSnapshot

# How far a daemon may be from a slot before the slot counts as lost.
_GRACE = 120


def turn(task: Task, state: State, snapshot: DaemonSnapshot, now: Instant) -> Turn:
    """Cadence is due only if the daemon has lost the slot."""
    timer = now if snapshot.timer is None else snapshot.timer
    if snapshot.slowed:
        return Turn(False, "emrgd has slowed it down", timer, timer)
    if state.last_run is None:
        return Turn(False, "emrgd is serving its first wait", timer, timer)
    end = state.last_end
    lost = cadence.next_due(task, end + _GRACE + SLACK, now)
    owed = cadence.owed_turn(task, state, min(lost, timer), now)
    if owed and timer - owed.next_run > _GRACE:
        return owed._replace(timer=snapshot.timer)
    # After a sleep, an older daemon says "in 0 seconds" for as long as it slept.
    if abs(timer - lost) <= _GRACE or now - _GRACE <= timer < lost:
        return Turn(False, f"emrgd's timer fires in {duration(timer - now)}", timer, timer)
    if cadence.is_due(task, end + _GRACE + SLACK, now):
        reason = f"emrgd has lost its slot, {duration(now - end)} after the last run"
        return Turn(True, reason, now, snapshot.timer)
    return Turn(False, f"not due for {duration(lost - now)}", lost, snapshot.timer)
