"""The daemon has a timer of its own, and a newer one polls too. The tick yields to both. Pure."""

from emrg_tick.decide import cadence
from emrg_tick.model.inbox import LastCheck, Verdict
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.runner import Turn
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.words import duration
from emrg_tick.runners.emrgd.snapshot import DaemonSnapshot
from emrg_tick.state.layout import SHARED_CONDITION

# How far a daemon may be from a slot before the slot counts as lost.
_GRACE = 120


def turn(task: Task, state: State, snapshot: DaemonSnapshot, now: Instant) -> Turn:
    """Cadence is due only if the daemon has lost the slot."""
    timer = now if snapshot.timer is None else snapshot.timer
    if snapshot.slowed:
        return Turn(False, "emrgd has slowed it down", timer, timer)
    if state.last_run is None:
        return Turn(False, "emrgd is serving its first wait", timer, timer)
    end = max(state.last_run, (state.run and state.run.ended) or 0)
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


def own_checks(state: State) -> dict[str, LastCheck]:
    """A good poll that a newer daemon has made, which shows in the keys that it shares."""
    inbox = state.inbox(SHARED_CONDITION)
    ours = inbox.last_check
    if not inbox.checked or not inbox.since:
        return {}
    if ours and (inbox.checked <= ours.at or inbox.since == ours.since):
        return {}
    at = inbox.checked
    theirs = LastCheck(Verdict.ABSENT, "emrgd made this poll", at, last_good=at, since=inbox.since)
    return {SHARED_CONDITION: theirs}
