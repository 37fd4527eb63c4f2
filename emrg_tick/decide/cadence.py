"""Windows, the interval in force, and when a task is next due."""

from datetime import UTC, datetime

from emrg_tick.model.instants import SLACK, Instant
from emrg_tick.model.runner import Turn
from emrg_tick.model.state import State
from emrg_tick.model.task import WEEK, Task, Window
from emrg_tick.model.words import duration

# Clocks change on a quarter of an hour, in every zone.
_QUARTER = 900


def in_force(task: Task, now: Instant) -> tuple[int, Window | None]:
    """How often the task runs right now, and the window that says so."""
    if task.schedule:
        minute, _ = _wall_time(task, now)
        for window in task.schedule:
            if any((minute - start) % WEEK < window.length for start in window.starts):
                return window.interval, window
    return task.interval, None


def next_due(task: Task, last_run: Instant | None, now: Instant) -> Instant:
    """The first instant from `now` on at which the interval then in force has passed."""
    if last_run is None:
        return now
    if not task.schedule:
        return max(now, last_run + task.interval)
    shortest = min(task.interval, *(window.interval for window in task.schedule))
    at = max(now, last_run + shortest - SLACK)
    while True:
        due = max(at, last_run + in_force(task, at)[0])
        edge = _next_edge(task, at)
        if due < edge:
            return due
        at = edge


def turn(task: Task, state: State, now: Instant) -> Turn:
    if state.last_run is None:
        return Turn(True, "it has never run", now)
    if is_due(task, state.cadence_start, now):
        return Turn(True, f"{duration(now - state.last_run)} since its last run", now)
    due = next_due(task, state.cadence_start, now)
    return owed_turn(task, state, due, now) or Turn(
        False, f"not due for {duration(due - now)}", due
    )


def owed_turn(task: Task, state: State, due: Instant, now: Instant) -> Turn | None:
    """A wake must not cost a faster window its run. If the task would have run in one without
    its wakes, and is now not `due` until that has closed, it is due as the window opens."""
    if not task.schedule or not state.last_run or not (at := follow_unwoken(task, state).unwoken):
        return None
    while (at := next_due(task, at, at)) < due:
        _, window = in_force(task, at)
        if not window or window.interval >= task.interval:
            continue
        minute, _ = _wall_time(task, at)
        opens = (at // 60 - min((minute - start) % WEEK for start in window.starts)) * 60
        if state.last_run < opens and now < opens + window.length * 60 <= due:
            if opens <= now:
                return Turn(True, f"a wake would have cost the window {window.label} its run", now)
            return Turn(False, f"not due for {duration(opens - now)}", opens)
    return None


def follow_unwoken(task: Task, state: State) -> State:
    """Move the rhythm that the task would have had without wakes on, as far as its last run."""
    at, last_run = state.unwoken, state.last_run
    if not task.schedule or at is None or last_run is None:
        return state
    if last_run - at > task.interval + WEEK * 60:
        return state._replace(unwoken=None)
    while (following := next_due(task, at, at)) <= last_run + SLACK:
        at = following
    return state if at == state.unwoken else state._replace(unwoken=at)


def is_due(task: Task, last_run: Instant | None, now: Instant) -> bool:
    return last_run is None or now - last_run >= in_force(task, now)[0] - SLACK


def _next_edge(task: Task, at: Instant) -> Instant:
    """An instant up to which the interval in force cannot change."""
    minute, offset = _wall_time(task, at)
    ahead = min(
        (edge - minute - 1) % WEEK + 1
        for window in task.schedule
        for start in window.starts
        for edge in (start, start + window.length)
    )
    edge = at // 60 * 60 + ahead * 60
    if _wall_time(task, edge)[1] != offset:
        return min(edge, (at // _QUARTER + 1) * _QUARTER)
    return edge


def _wall_time(task: Task, at: Instant) -> tuple[int, object]:
    """Minutes since Monday 00:00 in the task's zone, and that zone's offset."""
    moment = datetime.fromtimestamp(at, UTC).astimezone(task.timezone)
    return moment.weekday() * 1440 + moment.hour * 60 + moment.minute, moment.utcoffset()
