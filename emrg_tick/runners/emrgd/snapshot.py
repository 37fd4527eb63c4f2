"""What emrgd last said about a task, and when the tick has to stand in for its timer."""

from msgspec import field

from emrg_tick.decide import cadence
from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.runner import DueTime
from emrg_tick.model.state import State
from emrg_tick.model.task import Task
from emrg_tick.model.value import Stored
from emrg_tick.model.words import duration
from emrg_tick.state import records

# How far a daemon may be from a slot before the slot counts as lost.
_GRACE = 120


class DaemonSnapshot(Stored):
    # A digest of the token, which tells one start of the daemon from the next.
    daemon: str = ""
    # `last_run_at` and `started_at`, verbatim: they are compared, not interpreted.
    recorded: str = ""
    started: str = ""
    timer: Instant | None = None
    slowed: bool = False
    # The path of the session's history. Whether that could not tell how the last run went, and
    # whether it had no line of that run at all.
    history: str = ""
    is_unjudged: bool = field(default=False, name="unjudged")
    was_traceless: bool = False
    # The messages that a newer daemon has marked as seen, and that no run is yet known to have.
    adopted: tuple[str, ...] = ()
    # The `since` of the shared file. It moves with each good poll.
    since: str | None = None


def remembered(state: State) -> DaemonSnapshot:
    try:
        return records.from_plain(state.runner_memory, DaemonSnapshot)
    except records.DAMAGE:
        return DaemonSnapshot()


def due_time(task: Task, state: State, snapshot: DaemonSnapshot, now: Instant) -> DueTime:
    """Cadence is due only if the daemon has lost the slot."""
    timer = now if snapshot.timer is None else snapshot.timer
    if state.open_run:
        return DueTime(False, "emrgd counts from this run's end", cadence.next_due(task, now, now))
    if snapshot.slowed:
        return DueTime(False, "emrgd has slowed it down", timer, timer)
    if state.last_run is None:
        return DueTime(False, "emrgd is serving its first wait", timer, timer)
    end = state.last_end
    lost = cadence.next_due(task, end + _GRACE + SLACK, now)
    owed = cadence.owed_to_a_window(task, state, min(lost, timer), now)
    if owed and timer - owed.next_run > _GRACE:
        return owed._replace(timer=snapshot.timer)
    # After a sleep, an older daemon says "in 0 seconds" for as long as it slept.
    if abs(timer - lost) <= _GRACE or now - _GRACE <= timer < lost:
        return DueTime(False, f"emrgd's timer fires in {duration(timer - now)}", timer, timer)
    if cadence.is_due(task, end + _GRACE + SLACK, now):
        reason = f"emrgd has lost its slot, {duration(now - end)} after the last run"
        return DueTime(True, reason, now, snapshot.timer)
    return DueTime(False, f"not due for {duration(lost - now)}", lost, snapshot.timer)
